"""`Fading`, against the explicit weighted sum."""

import math
from fractions import Fraction

import numpy as np
import pytest
from sklearn.metrics import f1_score, matthews_corrcoef

from streamavg import Accumulator, Fading, ScoreAccumulator, dumps, loads, merge
from tests.library.reference import SECOND, assert_close_reads, batch, in_one_batch, one_by_one

both_ways = pytest.mark.parametrize("count", [one_by_one, in_one_batch])


def assert_weighted_sum(acc, y, p, w):
    assert acc.n == len(y)
    assert acc.total_weight == pytest.approx(math.fsum(w), rel=1e-12)
    for average in ("macro", "micro", "weighted"):
        theirs = f1_score(y, p, sample_weight=w, average=average, labels=acc.classes)
        assert acc.f1(average) == pytest.approx(theirs, abs=1e-12)
    assert acc.mcc() == pytest.approx(matthews_corrcoef(y, p, sample_weight=w), abs=1e-12)


@pytest.mark.parametrize("half_life", [0.5, 3, 7.3, 1e4, 1e300])
def test_in_samples(half_life):
    random = np.random.default_rng(0)
    (y, p), w = random.integers(3, size=(2, 3_000)), random.random(3_000)
    faded = w * np.exp2(-np.arange(3_000)[::-1] / half_life)
    assert_weighted_sum(batch(y, p, w, window=Fading(half_life)), y, p, faded)


@pytest.mark.parametrize("span", [10, 3_000])
@pytest.mark.parametrize("order", [np.sort, np.asarray, lambda t: np.sort(t)[::-1]])
def test_in_event_time_in_any_order_and_in_shards(order, span):
    random, window = np.random.default_rng(1), Fading(2.5 * SECOND)
    (y, p), t = random.integers(3, size=(2, 9_000)), order(1.7e9 + random.random(9_000) * span)
    faded = np.exp2((t - t.max()) / 2.5)
    assert_weighted_sum(batch(y, p, t=t, window=window), y, p, faded)
    parts = np.array_split(np.arange(9_000), 7)
    shards = [batch(y[rows], p[rows], t=t[rows], window=window) for rows in parts]
    assert_weighted_sum(merge(shards), y, p, faded)


def test_100_000_half_lives():
    y, p = np.random.default_rng(2).integers(2, size=(2, 200_000))
    acc = Accumulator(window=Fading(2))
    for rows in np.array_split(np.arange(200_000), 50):
        acc.update_many(y[rows], p[rows], 2.0**62)
        acc = loads(dumps(acc))
    assert_weighted_sum(acc, y, p, np.exp2(62 - np.arange(200_000)[::-1] / 2))


@both_ways
def test_a_class_leaves_the_averages_after_10_half_lives(count):
    window = Fading(SECOND)
    assert count([("old", "old", 1, 0), ("new", "new", 1, 10)], window=window).classes == [
        "new",
        "old",
    ]
    acc = count([("old", "other", 1, 0), ("new", "new", 1, 10.001)], window=window)
    assert (acc.classes, acc.f1("macro"), acc.n) == (["new"], 1, 2)
    acc.update("old", "old", t=10.001)
    assert acc.recall(None)["old"] == pytest.approx(1 / (1 + 2**-10.001), rel=1e-12)


@pytest.mark.parametrize("silence", [3, 400, 2_000, 10**8])
def test_silence_fades_the_weight_and_keeps_the_ratios(silence):
    acc = batch([1, 1, 2], [1, 2, 2], t=0, window=Fading(SECOND))
    before = acc.f1("macro"), acc.f1("weighted"), acc.mcc(), acc.accuracy()
    acc.advance(silence)
    for state in (acc, loads(dumps(acc))):
        after = state.f1("macro"), state.f1("weighted"), state.mcc(), state.accuracy()
        assert after == pytest.approx(before, rel=1e-12)
        assert state.total_weight == pytest.approx(3 * 2.0**-silence, rel=1e-12, abs=1e-140)
    acc.update(3, 3, t=silence)
    assert acc.accuracy() == pytest.approx((1 + 2 * 2.0**-silence) / (1 + 3 * 2.0**-silence))


@pytest.mark.parametrize("later", [3.3, 256.3])
def test_a_dominant_class_keeps_its_true_negatives(later):
    """They are a small difference of large counts, through a merge or a move of the landmark."""
    window, now = Fading(SECOND), math.floor(later)
    early = [(0, 0, 1e8 + 0.1, now), (1, 0, 0.3, now), (1, 1, 0.7, now), (0, 0, 1, 0)]
    late = [(0, 1, 1, later)]
    whole = one_by_one(early[::-1] + late, window=window)
    total = one_by_one(early[::-1], window=window) + one_by_one(late, window=window)
    assert total.specificity(None)[0] == pytest.approx(0.7, abs=1e-12)
    assert whole.specificity(None)[0] == pytest.approx(0.7, abs=1e-12)
    assert_close_reads(total, whole)


@pytest.mark.parametrize("last", [(1, 1), (0, 1), (1, 0), (1, None)])
@pytest.mark.parametrize("run", [300, 450, 800])
def test_true_negatives_outlast_a_long_run_of_one_kind(last, run):
    samples = [(0, 0), (0, 1), (2, 0), (1, 2), (2, None)] * 20 + [last] * run
    acc = batch(*zip(*samples, strict=True), window=Fading(10))
    cells = dict.fromkeys([(0, 0), (0, 1), (1, 0), (1, 1)], 0)
    for i, (y, p) in enumerate(samples):
        cells[y == 1, p == 1] += Fraction(2 ** (i / 10))
    tn, fp, fn, _ = cells.values()
    for counts in (acc, acc.counts(), loads(dumps(acc))):
        assert counts.specificity("binary") == pytest.approx(float(tn / (tn + fp)))
        assert counts.npv("macro", labels=[1]) == pytest.approx(float(tn / (tn + fn)))


def test_agreement_and_scores_after_a_long_run_of_positives():
    y, p = [0, 0] * 50 + [1] * 800, [0, 1] * 50 + [1] * 800
    scores = ScoreAccumulator(window=Fading(10))
    scores.update_many(y, np.array(p, float))
    specificity = 1 / (1 + 2**0.1)
    for counts in (batch(y, p, window=Fading(10)), scores.at(0.5)):
        assert counts.fpr("binary") == pytest.approx(1 - specificity)
        assert counts.mcc() == pytest.approx(math.sqrt(specificity))
        assert counts.kappa() == pytest.approx(2 * specificity / (1 + specificity))


def test_negatives_of_a_label_that_are_lost_to_rounding_read_nan():
    acc = Accumulator(multilabel=True, window=Fading(10))
    acc.update_many([set()] * 100 + [{"a"}] * 800, [set(), {"a"}] * 50 + [{"a"}] * 800)
    assert math.isnan(acc.specificity(None)["a"])
    assert all(math.isnan(acc.fpr(x, pos_label="a")) for x in ("binary", "macro", "micro"))
    assert acc.ovr_accuracy("macro") == pytest.approx(1)
