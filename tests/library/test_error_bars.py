"""Intervals and `compare` on states with units, against scikit-learn on the same folds."""

import math
import pickle
from datetime import timedelta

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from streamavg import Accumulator, Grouped, ScoreAccumulator, Within, compare, dumps, loads
from streamavg._insight.intervals import intervals
from streamavg._state.history import history_of
from streamavg._state.names import NAMES
from tests.library.test_intervals import ends_of, plain_jackknife


def counted(template, y_true, output, unit=None, w=None, **settings):
    state = template(units=True, **settings)
    state.update_many(y_true, output, w, unit=unit)
    return state


def fold_of(unit):
    [fold] = history_of(counted(Accumulator, [0], [0], unit).counts()).folds
    return fold


FOLDS = np.array([fold_of(unit) for unit in range(200)])
ONE_A_FOLD = np.unique(FOLDS, return_index=True)[1]


def patients(seed=0, skill=1.0):
    """200 patients of five images: their ids, truths, and a model's scores."""
    ids, y_true = np.arange(200).repeat(5), np.random.default_rng(0).integers(2, size=1000)
    rng = np.random.default_rng(seed + 1)
    margins = skill + rng.normal(size=200)[ids] / 2 + rng.normal(size=1000)
    return ids, y_true, 1 / (1 + np.exp((1 - 2 * y_true) * margins))


def test_the_worked_accuracy():
    rows, hits = [10, 20, 10, 30, 10], [9, 18, 4, 28, 7]
    y_pred = np.concatenate([np.arange(n) < k for n, k in zip(rows, hits, strict=True)]) * 1
    result = counted(Accumulator, [1] * 80, y_pred, ONE_A_FOLD[:5].repeat(rows)).interval(
        "accuracy"
    )
    assert ends_of(result) == pytest.approx((0.825, 0.478479, 0.969030), abs=1e-6)
    assert not result.reliable


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("roc_auc_binary", metrics.roc_auc_score),
        ("average_precision_binary", metrics.average_precision_score),
        ("f1_macro", lambda y, s, **w: metrics.f1_score(y, s >= 0.5, average="macro", **w)),
    ],
)
def test_each_fold_is_left_out_with_its_weights(name, reference):
    ids, y_true, scores = patients()
    w = np.random.default_rng(5).integers(1, 4, 1000)
    kept = [FOLDS[ids] != fold for fold in np.unique(FOLDS)]
    others = [reference(y_true[k], scores[k], sample_weight=w[k]) for k in kept]
    result = counted(ScoreAccumulator, y_true, scores, ids, w).interval(name)
    assert ends_of(result) == plain_jackknife(reference(y_true, scores, sample_weight=w), others)
    assert result.reliable


def test_every_metric_by_name_has_an_interval():
    ids, y_true, scores = patients()
    acc = counted(ScoreAccumulator, y_true, scores, ids)
    names = {name for name in NAMES if "samples" not in name} - {"n", "total_weight", "abstained"}
    found = intervals(acc, names)
    assert {name: result.value for name, result in found.items()} == acc.metrics(names)
    assert all(0 < each.high - each.low < 0.25 for each in found.values())
    assert all(each.low <= each.value <= each.high and each.reliable for each in found.values())
    assert found["log_loss"] == acc.interval("log_loss")


def test_any_cut_of_the_stream_gives_the_same_interval():
    ids, y_true, scores = patients()
    whole, first, second = (
        counted(Accumulator, y_true[rows], scores[rows].round(), ids[rows])
        for rows in (slice(None), slice(333), slice(333, None))
    )
    groups = Grouped(Accumulator(units=True))
    groups.update_many(np.arange(1000) % 3, y_true, scores.round(), unit=ids)
    recent = Accumulator(units=True, window=Within(timedelta(seconds=60)))
    recent.update_many([0] * 50, [1] * 50, t=0, unit=7)
    recent.update_many(y_true, scores.round(), t=1000, unit=ids)
    states = first + second, first.counts() + second.counts(), loads(dumps(whole)), groups.total()
    for state in (*states, recent, pickle.loads(pickle.dumps(whole.counts()))):
        assert state.interval("mcc") == whole.interval("mcc")
    assert (whole.counts() - first.counts()).interval("mcc") == second.interval("mcc")


def test_a_flattened_row_is_one_unit():
    acc, y_pred = Accumulator(units=True), np.repeat([[1]] * 40 + [[0]] * 10, 1000, axis=1)
    acc.update_many(np.ones_like(y_pred), y_pred, flatten=True)
    assert acc.interval("accuracy").low < 0.72


def test_the_decisions_of_multilabel_scores_keep_their_folds():
    ids, y_true, scores = patients()
    y_true, scores = np.stack([y_true, y_true[::-1]], 1), np.stack([scores, scores[::-1]], 1)
    decided = counted(ScoreAccumulator, y_true, scores, ids, multilabel=True).at(0.3)
    plain = counted(Accumulator, y_true, (scores >= 0.3) * 1, ids, multilabel=True)
    for name in ("f1_macro", "f1_micro"):
        assert ends_of(decided.interval(name)) == pytest.approx(ends_of(plain.interval(name)))


def test_counts_with_and_without_units_have_no_interval_together():
    with pytest.raises(ValueError, match="some were not"):
        (counted(Accumulator, [1], [1], "ann").counts() + Accumulator().counts()).interval("mcc")


def test_no_error_yet_is_no_certainty():
    result = counted(Accumulator, [1] * 200, [1] * 200, np.arange(200)).interval("accuracy")
    expected = stats.binomtest(len(ONE_A_FOLD), len(ONE_A_FOLD)).proportion_ci(method="wilson")
    assert (*ends_of(result), result.reliable) == pytest.approx((1, *expected, True))


@pytest.mark.parametrize("rows", [0, 50])
@pytest.mark.parametrize("name", ["accuracy", "roc_auc_binary", "log_loss"])
def test_one_unit_or_none_could_be_anything(rows, name):
    _, y_true, scores = patients()
    result = counted(ScoreAccumulator, y_true[:rows], scores[:rows], "ann").interval(name)
    highest = math.inf if name == "log_loss" else 1
    assert (result.low, result.high, result.reliable) == (0, highest, False)
    assert "not reliable" in repr(result)


def test_too_little_of_a_class_is_not_reliable():
    ids, y_true, scores = patients()
    y_true, y_pred = np.where(ids < 5, 2, y_true), np.where(ids < 3, 2, scores.round())
    acc = counted(Accumulator, y_true, y_pred, ids)
    assert [acc.interval(x).reliable for x in ("accuracy", "f1_macro")] == [True, False]
    assert not acc.interval("recall_binary", pos_label=2).reliable
    assert counted(Accumulator, y_true, y_pred, ids, background=2).interval("f1_macro").reliable
    w = np.where(np.arange(1000) == 500, 1000, 1)
    assert not counted(Accumulator, y_true, y_pred, ids, w).interval("accuracy").reliable


def test_a_calibrated_model_may_have_no_calibration_error():
    rng = np.random.default_rng(0)
    scores = rng.random(5000)
    acc = counted(ScoreAccumulator, (rng.random(5000) < scores) * 1, scores)
    assert acc.interval("calibration_error").low == 0


def two_models(skill=1.5):
    ids, y_true, old = patients()
    return [counted(ScoreAccumulator, y_true, x, ids) for x in (old, patients(1, skill)[2])]


def test_compare_is_the_jackknife_of_the_difference():
    (ids, y_true, old), new = patients(), patients(1, 1.5)[2]

    def gain(rows):
        before, after = (metrics.roc_auc_score(y_true[rows], x[rows]) for x in (old, new))
        return after - before

    others = np.array([gain(FOLDS[ids] != fold) for fold in np.unique(FOLDS)])
    error = others.std() * math.sqrt(len(others) - 1)
    result = compare(*two_models(), "roc_auc_binary")
    assert result.value == pytest.approx(gain(ids >= 0))
    assert 2.03 * error <= (result.high - result.low) / 2 <= 2.2 * error
    assert (result.winner, result.reliable) == ("candidate", True)
    assert str(result).startswith("The candidate is better in roc_auc of class 1 on 1,000 samples")


def test_a_lower_loss_wins():
    old, new = two_models()
    result = compare(old, new.counts(), "log_loss")
    assert (result.high < 0, result.winner) == (True, "candidate")
    assert compare(new, old, "log_loss").winner == "baseline"
    assert compare(new, old, "log_loss").low == pytest.approx(-result.high)


def test_the_p_value_of_compare_is_the_least_alpha_with_a_winner():
    models = two_models(1.2)
    p_value = compare(*models, "brier").p_value
    winners = [compare(*models, "brier", level=1 - p_value * x).winner for x in (0.99, 1.01)]
    assert winners == [None, "candidate"]


@pytest.mark.parametrize("name", ["accuracy", "log_loss"])
def test_a_model_does_not_beat_itself(name):
    model = two_models()[0]
    result = compare(model, model, name)
    assert (result.value, result.winner, result.p_value) == (0, None, 1)
    assert "Neither" in str(result)


@pytest.mark.parametrize(("units", "reliable"), [(10, False), (30, True)])
def test_five_units_that_differ_are_too_few_for_a_verdict(units, reliable):
    ids, right = ONE_A_FOLD[:units], np.ones(units, int)
    models = (counted(Accumulator, right, x, ids) for x in (right, (np.arange(units) >= 5) * 1))
    result = compare(*models)
    assert (result.winner, result.p_value, result.reliable) == (None, 1 / 16, reliable)


def test_compare_refuses_other_rows():
    ids, y_true, scores = patients()
    base = counted(ScoreAccumulator, y_true, scores, ids)
    for other, fault in (
        ((y_true[1:], scores[1:], ids[1:]), "1,000 samples and the candidate 999"),
        ((y_true, scores, ids + 1000), "not counted on the same rows"),
        ((y_true[::-1], scores, ids), "not counted on the same rows"),
        ((y_true, scores, ids, np.full(1000, 2)), "not counted on the same rows"),
    ):
        with pytest.raises(ValueError, match=fault):
            compare(base, counted(ScoreAccumulator, *other))
    with pytest.raises(ValueError, match="same background"):
        compare(base, counted(ScoreAccumulator, y_true, scores, ids, background=0), "f1_micro")
    with pytest.raises(ValueError, match="units=True"):
        compare(base, ScoreAccumulator())
    with pytest.raises(TypeError, match=r"total\(\)"):
        compare(Grouped(), base)


@pytest.mark.parametrize("labels", [("fraud", "ok"), (0, 1), (1, -1)])
def test_decisions_of_a_fold_that_has_no_negative(labels):
    y = [labels[0]] * 95 + [labels[1]] * 5
    scores = ScoreAccumulator(pos_label=labels[0], units=True)
    scores.update_many(y, np.arange(100) % 10 / 10)
    assert scores.at(0.5).interval("f1_macro") == scores.interval("f1_macro")
