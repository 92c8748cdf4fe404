"""The metrics of scores, against scikit-learn and against cases that others got wrong."""

import math
import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from streamavg import Accumulator, Bounded, ScoreAccumulator
from tests.library.score_cases import (
    SHAPES,
    WEIGHTS,
    binary,
    counted,
    exact,
    multiclass,
    multilabel,
)

AREAS = ("roc_auc", "average_precision")


def close(value):
    return pytest.approx(value, abs=1e-11, rel=1e-11)


def weights(kind, n, seed=1):
    return WEIGHTS[kind](n, np.random.default_rng(seed))


def test_cases_that_other_libraries_got_wrong():
    assert counted([0, 1, 0, 1], [40, 41, 42, 43]).roc_auc("binary") == 3 / 4
    assert (counted([0], [0.9]) + counted([1], [1.5])).roc_auc("binary") == 1
    assert counted([0, 0, 1, 1], [1e-6, 2e-6, 3e-6, 4e-6]).roc_auc("binary") == 1
    tied = counted([1, 0, 0, 0, 0], [0.3] * 5)
    assert (tied.average_precision("binary"), tied.roc_auc("binary")) == (1 / 5, 1 / 2)
    rows = [[0.7, 0.2, 0.1], [0.3, 0.6, 0.1], [0.4, 0.5, 0.1], [0.1, 0.8, 0.1]]
    assert counted([0, 0, 1, 1], rows).roc_auc("macro") == 3 / 4
    assert counted([1, 0], [0.75, 1.0]).calibration_error(2) == 3 / 8
    unsorted = counted(["z", "a"], [[0.8, 0.2], [0.4, 0.6]], classes=["z", "a"])
    assert unsorted.log_loss() == pytest.approx(0.366985, abs=1e-6)
    for kind in (np.float16, np.float32, np.float64, np.int8, bool):
        assert counted([0, 1], np.ones(2, kind)).log_loss() == pytest.approx(18.021827, abs=1e-6)
    assert counted([0, 1, 2, 3], np.full((4, 4), 0.25)).top_k_accuracy(2) == 1 / 2


@pytest.mark.parametrize("weighted", WEIGHTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_bounds_hold_at_every_limit_and_are_exact_while_the_scores_fit(shape, weighted):
    seed = len(shape) * 10 + len(weighted)
    (y, scores), w = binary(700, shape, seed, rate=0.05 + seed % 7 / 8), weights(weighted, 700)
    expected = {metric: exact(metric, y, scores, w) for metric in AREAS}
    distinct = len(np.unique(scores))
    for max_bins in (1, 5, 40, 300, distinct, None):
        acc = counted(y, scores, w, max_bins=max_bins)
        for metric in AREAS:
            value = getattr(acc, metric)("binary")
            assert value.low <= value <= value.high
            if max_bins in (distinct, None) and shape != "huge":
                assert value.low == value.high == close(expected[metric])
            else:
                assert value.low - 1e-14 <= expected[metric] <= value.high + 1e-14


@pytest.mark.parametrize("rate", [0.5, 0.001])
def test_bounds_on_a_million_scores_are_narrow(rate):
    acc = counted(*binary(1_000_000, rate=rate))
    for metric, margin in zip(AREAS, (1e-4, 3e-4), strict=True):
        value = getattr(acc, metric)("binary")
        assert value - margin < value.low < value < value.high < value + margin


def test_infinities_are_ranked():
    acc = counted([0, 1, 0, 1, 0, 1], [-math.inf, -1e308, -0.0, 0.0, 1e308, math.inf])
    assert acc.roc_auc("binary") == acc.roc_auc("binary").high == 5.5 / 9
    assert acc.at(math.inf).tp.tolist() == [3, 1]
    assert acc.best_threshold("precision") == math.inf


@pytest.mark.parametrize("weighted", ["none", "fractions"])
@pytest.mark.parametrize("shape", ["ordinary", "ties", "saturated"])
def test_one_column_equals_scikit_learn(shape, weighted):
    (y, scores), w = binary(500, shape), weights(weighted, 500)
    acc = counted(y, scores, w)
    curve = metrics.roc_curve(y, scores, sample_weight=w, drop_intermediate=False)
    for ours, theirs in zip(acc.roc_curve(), curve, strict=True):
        assert ours == close(theirs)
    curve = metrics.precision_recall_curve(y, scores, sample_weight=w)
    for ours, theirs in zip(acc.pr_curve(), curve, strict=True):
        assert ours == close(theirs)
    assert acc.log_loss() == close(metrics.log_loss(y, scores, sample_weight=w))
    assert acc.brier() == close(metrics.brier_score_loss(y, scores, sample_weight=w))
    assert acc.top_k_accuracy(1) == close(
        metrics.top_k_accuracy_score(y, scores, k=1, sample_weight=w)
    )
    for average in ("macro", "micro", "weighted"):
        assert acc.roc_auc(average) == close(acc.roc_auc(None)[1])
    for threshold in (0, 0.3, 0.5, 1, 2):
        labels = Accumulator()
        labels.update_scores(y, scores, w, threshold=threshold)
        assert acc.at(threshold) == labels.counts()
    if w is None:
        curve = calibration_curve(y, scores, n_bins=10)
        for ours, theirs in zip(acc.calibration_curve(), curve, strict=True):
            assert ours == close(theirs)


@pytest.mark.filterwarnings("ignore:The y_prob")
@pytest.mark.parametrize("weighted", ["none", "whole", "fractions"])
@pytest.mark.parametrize("k", [2, 5])
def test_several_columns_equal_scikit_learn(k, weighted):
    (y, scores), w = multiclass(400, k), weights(weighted, 400)
    scores[:200] = np.random.default_rng(0).multinomial(4, scores[:200]) / 4  # ties and zeros
    acc, marks = counted(y, scores, w), np.eye(k)[y]
    for metric in AREAS:
        for average in ("macro", "micro", "weighted"):
            assert getattr(acc, metric)(average) == close(exact(metric, marks, scores, w, average))
        each = exact(metric, marks, scores, w, None)
        assert getattr(acc, metric)(None) == close(dict(enumerate(each)))
        assert getattr(acc, metric)("binary", pos_label=0) == close(each[0])
        assert getattr(acc, metric)("macro", labels=[1, 0, 9]) == close(each[:2].mean())
    assert acc.log_loss() == close(metrics.log_loss(y, scores, sample_weight=w))
    assert acc.brier() == close(metrics.brier_score_loss(y, scores, sample_weight=w))
    for top in range(1, k * (k > 2)):
        expected = metrics.top_k_accuracy_score(y, scores, k=top, sample_weight=w)
        assert acc.top_k_accuracy(top) == close(expected)
    labels = Accumulator()
    labels.update_scores(y, scores, w)
    assert acc.at() == labels.counts()
    cuts = dict(enumerate(np.linspace(0.25, 0.5, k)))
    tasks = metrics.multilabel_confusion_matrix(marks, scores >= [*cuts.values()], sample_weight=w)
    counts = acc.at(cuts)
    assert close(tasks.reshape(k, 4)) == np.array([counts.tn, counts.fp, counts.fn, counts.tp]).T
    top = counted(scores.argmax(axis=1) == y, scores.max(axis=1), w)
    assert acc.calibration_error(7) == close(top.calibration_error(7))


@pytest.mark.parametrize("weighted", ["none", "fractions"])
def test_multilabel_equals_scikit_learn(weighted):
    (y, scores), w = multilabel(300, 4), weights(weighted, 300)
    acc = counted(y, scores, w, multilabel=True, eps=2**-52)
    for metric in AREAS:
        for average in ("macro", "micro", "weighted"):
            assert getattr(acc, metric)(average) == close(exact(metric, y, scores, w, average))
    flat = {"sample_weight": None if w is None else w.repeat(4)}
    assert acc.log_loss() == close(metrics.log_loss(y.ravel(), scores.ravel(), **flat))
    assert acc.brier() == close(metrics.brier_score_loss(y.ravel(), scores.ravel(), **flat))
    assert acc.at(0.5).f1("macro") == close(
        metrics.f1_score(y, scores >= 0.5, average="macro", sample_weight=w)
    )
    with pytest.raises(ValueError, match="no meaning for multilabel"):
        acc.top_k_accuracy(1)
    with pytest.raises(ValueError, match="need a threshold"):
        acc.at()


def test_averaged_bounds_hold_when_classes_differ_in_level():
    y, scores = multiclass(2000, 4)
    scores[:, 0] = scores[:, 0].round(1)
    acc = counted(y, scores, max_bins=64)
    for metric in AREAS:
        for average in ("macro", "micro", "weighted"):
            value = getattr(acc, metric)(average)
            assert value.low < exact(metric, np.eye(4)[y], scores, None, average) < value.high
            assert value.high - value.low < 0.1


def test_twenty_newsgroups(data):
    import pandas as pd

    y, scores = pd.read_csv(data / "20news.csv").iloc[:, 0], np.load(data / "20news_scores.npy")
    names = sorted(set(y))
    acc, marks = counted(y, scores, classes=names), y.to_numpy(str)[:, None] == names
    for metric in AREAS:
        for average in ("macro", "micro", "weighted"):
            assert getattr(acc, metric)(average) == close(
                exact(metric, marks, scores, None, average)
            )
    scores = scores.astype(np.float64)
    assert acc.log_loss() == close(-np.log(scores[marks].clip(2**-52)).mean())
    assert acc.brier() == close(((scores - marks) ** 2).sum(axis=1).mean())
    assert acc.top_k_accuracy(5) == close(metrics.top_k_accuracy_score(y, scores, k=5))


RATIOS = {
    "f1": metrics.f1_score,
    "jaccard": metrics.jaccard_score,
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
}


@pytest.mark.parametrize("metric", RATIOS)
def test_the_best_threshold_is_the_highest_of_the_best(metric):
    y, scores = binary(60, "ties", seed=len(metric))
    values = {cut: round(RATIOS[metric](y, scores >= cut), 12) for cut in np.unique(scores)}
    best = max(values, key=lambda cut: (values[cut], cut))
    assert counted(y, scores).best_threshold(metric) == best


@pytest.mark.parametrize("shape", SHAPES)
def test_every_threshold_of_shared_bins_is_exact_on_the_raw_scores(shape):
    y, scores = binary(800, shape)
    acc, scores = counted(y, scores, max_bins=30), scores.astype(np.float64)
    false_rates, true_rates, thresholds = (side[1:] for side in acc.roc_curve())
    above = scores >= thresholds[:, None]
    assert above[:, y == 1].mean(axis=1) == close(true_rates)
    assert above[:, y == 0].mean(axis=1) == close(false_rates)
    for cut in (acc.best_threshold(), 0, 0.5, 1):
        assert acc.at(cut).tp[-1] == np.sum(y[scores >= cut])
        assert acc.at(cut).fp[-1] == np.sum(1 - y[scores >= cut])


def test_conditions_on_the_threshold():
    acc = counted([0, 0, 1, 1, 0], [0.1, 0.4, 0.35, 0.8, 0.9])
    assert acc.best_threshold("precision", min_recall=1) == 0.35
    assert acc.best_threshold("recall_binary", min_precision=0.5) == 0.35
    with pytest.raises(ValueError, match=r"precision of 0.9: the highest is 0.5"):
        acc.best_threshold(min_precision=0.9)
    with pytest.raises(ValueError, match="metric must be one of 'precision'"):
        acc.best_threshold("roc_auc")
    with pytest.raises(ValueError, match="no sample so far is a 1"):
        counted([0], [0.5]).best_threshold()


def test_classes_without_a_value_read_nan_and_are_left_out():
    empty = ScoreAccumulator()
    for value in (empty.roc_auc("binary"), empty.average_precision("micro"), empty.log_loss()):
        assert math.isnan(value)
    assert (empty.roc_auc(None), empty.rows(), empty.at(0.5).n, empty.at().n) == ({}, [], 0, 0)
    only_positives = counted([1, 1], [0.2, 0.7])
    assert math.isnan(only_positives.roc_auc("macro"))
    assert only_positives.average_precision("macro") == 1
    assert only_positives.at(0.5).recall(None) == {0: 0, 1: 0.5}
    acc = counted([0, 1], [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1]])
    assert math.isnan(acc.average_precision(None)[2])
    assert acc.average_precision("macro") == acc.roc_auc("weighted") == 1


@pytest.mark.parametrize("read", ["log_loss", "brier", "calibration_error", "calibration_curve"])
def test_logits_are_no_probabilities_while_they_are_counted(read):
    acc = counted([0, 1], [-5e-5, 1.00005])
    before = getattr(acc, read)()
    acc.update(1, 1.001)
    with pytest.raises(ValueError, match=r"softmax.*sigmoid"):
        getattr(acc, read)()
    assert not {"log_loss", "brier", "accuracy"} & set(acc.metrics())
    acc.revert(1, 1.001)
    np.testing.assert_equal(getattr(acc, read)(), before)


def test_eps_clips_and_huge_weights_do_not_overflow_the_sums():
    assert counted([0], [1.0], eps=1e-7).log_loss() == pytest.approx(-math.log(1e-7))
    heavy = counted([0, 1], [1.0, 0.0], [2**62, 2**62])
    assert (heavy.log_loss(), heavy.brier()) == (close(52 * math.log(2)), 1)


def test_names_rows_and_report():
    acc = counted(["ok", "ok", "fraud", "fraud"], [0.1, 0.4, 0.35, 0.8], pos_label="fraud")
    assert acc.metrics(["roc_auc_binary", "recall_binary", "top_2_accuracy", "n"]) == {
        "roc_auc_binary": 0.75,
        "recall_binary": 0.5,
        "top_2_accuracy": 1,
        "n": 4,
    }
    assert {"accuracy", "log_loss", "average_precision_macro"} < set(acc.metrics())
    row = {"support": 2, "roc_auc": 0.75, "average_precision": close(5 / 6)}
    assert acc.rows() == [{"class": "fraud", **row}]
    assert acc.report().to_dict()["fraud"] == row
    assert str(acc.report(target_names={"fraud": "Fraud"})).splitlines() == [
        "       roc_auc  average_precision  support",
        "Fraud   0.7500             0.8333        2",
        "",
        "Log loss is 0.4723, and the Brier score 0.1581.",
    ]
    coarse = counted(*multiclass(500, 3), max_bins=16)
    assert "each exact value is within 0.0" in str(coarse.report())
    assert coarse.report().to_dict()["micro avg"]["roc_auc"] == coarse.roc_auc("micro")


def test_results_pickle():
    acc = counted(*binary(300), max_bins=8)
    value, counts = (pickle.loads(pickle.dumps(x)) for x in (acc.roc_auc("binary"), acc.counts()))
    assert type(value) is Bounded
    assert value.low == counts.roc_auc("binary").low < value
    assert counts == acc.counts()
    assert str(pickle.loads(pickle.dumps(acc.report()))) == str(acc.report())
