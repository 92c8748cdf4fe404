"""Short runs of the simulations behind the manual's claims of intervals, verdicts and alarms."""

import numpy as np
import pytest

from benchmarks import alarms, coverage, verdicts
from benchmarks.populations import population

SEED = 101  # not that of the manual's figures


@pytest.mark.parametrize(
    ("kind", "shape", "units"),
    [
        ("labels", "heavy-tailed", True),
        ("weights", "equal", True),
        ("scores", "equal", True),
        ("pixels", "single", True),
        ("labels", "single", False),
    ],
)
def test_reliable_intervals_cover_and_are_not_wide(kind, shape, units):
    found = coverage.simulate(population(kind, shape), 150, 80, SEED, units, bootstrapped=3)
    assert found.reliable.mean() > 0.7
    assert found.coverage >= 0.89
    assert np.median(found.widths) <= 1.6


def test_equal_models_seldom_have_a_winner():
    sources = population("labels", "heavy-tailed"), population("scores", "equal")
    assert np.mean([verdicts.false_winners(each, 50, 60, SEED) for each in sources]) <= 0.08
    assert max(verdicts.on_few_rows(rows, 200, SEED).max() for rows in (5, 12, 30)) <= 0.06


def test_looking_again_and_again_needs_anytime():
    anytime, one_look = verdicts.ever_a_winner(15, SEED, looks=15, rows=5000).mean(axis=1)
    assert anytime <= 0.05 < one_look


def test_worst_lists_the_bad_groups_alone():
    source = population("labels", "equal")
    assert verdicts.listed_groups(source, "accuracy", 8, SEED, groups=60)[0] <= 1 / 8
    assert verdicts.listed_groups(source, "accuracy", 3, SEED, bad=3, groups=60)[1] == 1


@pytest.mark.parametrize(
    ("kind", "detector"),
    [
        ("Each sample three times", "default"),
        ("Bursts of geometric length, 10 on average", "default"),
        ("Bursts of 10, spread over 10,000 samples", "with units"),
        ("Bursts of lognormal length", "with units"),
    ],
)
def test_false_alarms_stay_within_their_bound(kind, detector):
    stream = alarms.steady(np.random.default_rng(SEED), kind, 200_000)
    ours, naive = (
        len(list(alarms.alarms(each, stream, 1000, 100_000)))
        for each in (detector, "independent=True")
    )
    assert ours <= 2 < naive


@pytest.mark.parametrize("case", [(alarms.relapse, 10_000, 250), (alarms.rare_fall, 30_000, 2000)])
def test_learning_the_clumps_costs_little_delay(case):
    naive, ours = alarms.delays(*case, alarms.MONITORS[:2], 10, SEED)
    assert np.median(ours) <= 1.2 * np.median(naive) < np.inf
