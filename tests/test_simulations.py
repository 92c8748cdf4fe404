"""Short runs of the simulations behind the manual's claims of verdicts, alarms and intervals."""

import numpy as np
import pytest

from benchmarks import alarms, coverage, verdicts

SETTINGS = [
    ("10 balanced classes", "accuracy"),
    ("10 balanced classes", "precision_macro"),
    ("20 Zipf classes", "recall_macro"),
    ("Phishing", "f1_macro"),
]
POPULATIONS = ["10 balanced classes", "20 Zipf classes", "Phishing"]


def test_equal_models_seldom_have_a_winner_though_a_repeated_test_finds_many():
    results = [
        verdicts.simulate(*setting, gain=0, streams=60, samples=10_000) for setting in SETTINGS
    ]
    assert np.mean([verdicts.ever(result.anytime) for result in results]) <= 0.05
    assert min(verdicts.ever(result.wald) for result in results) >= 0.25


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro"])
def test_a_gain_of_one_point_is_found_at_a_fair_price(metric):
    result = verdicts.simulate("Phishing", metric, gain=0.01, streams=150, samples=12_000)
    anytime, one_look = verdicts.samples_needed(result, power=0.8)
    assert one_look < anytime <= 2.5 * one_look


@pytest.mark.parametrize("name", POPULATIONS)
def test_false_alarms_stay_within_their_bound(name):
    ours, repeated = alarms.false_alarms(name, 40_000, 100, 5000, peers=["Repeated test"])
    assert ours <= 40_000 / 5000 < repeated


@pytest.mark.parametrize("name", POPULATIONS)
def test_a_relapse_is_found(name):
    assert alarms.delays(alarms.relapse(name), streams=3, step=250).max() <= 2000


def test_the_fall_of_a_rare_class_is_found():
    delays = [alarms.delays(alarms.rare_fall(name), 7, 2000, (), True) for name in POPULATIONS]
    assert np.isfinite(delays).mean() >= 0.9


@pytest.mark.parametrize(
    ("sizes", "error_rate", "samples"),
    [(np.ones(5), 0.022, 1000), (1 / np.arange(1, 21), 0.1, 4000)],
    ids=["few errors", "long-tailed"],
)
def test_reliable_intervals_cover(sizes, error_rate, samples):
    cases = coverage.simulate(coverage.population(sizes, error_rate), samples, runs=500)
    for read, case in cases.items():
        assert case.reliable.mean() > 0.9, read
        assert case.held[case.reliable].mean() >= 0.92, read
