"""The arguments of the reads, and what is refused for having no meaning."""

import math

import numpy as np
import pytest

from streamavg import Accumulator, Grouped
from tests.library.reference import RATIOS, WINDOWS, at, batch, one_by_one, reads

acc_and_snapshot = pytest.mark.parametrize("view", [Accumulator.copy, Accumulator.counts])


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_an_empty_accumulator_reads_zero(window, multilabel):
    acc = Accumulator(window=window, multilabel=multilabel)
    for state in (acc, acc.counts()):
        answers = reads(state, fills=(0.0, 1.0))
        assert not any(answers.values())
        assert answers["f1", "macro", "1.0"] == answers["f1", "binary", "1.0"] == 0.0
        assert state.f1(None, labels=[1], zero_division=1) == {1: 0.0}


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("weightless", [False, True])
def test_nothing_to_measure_reads_nan_if_that_is_asked_for(window, multilabel, weightless):
    label = {1} if multilabel else 1
    acc = one_by_one([(label, label, 0, 5)] * weightless, window=window, multilabel=multilabel)
    averages = ["macro", "micro", "weighted", "binary"] + ["samples"] * multilabel
    for state in (acc, acc.counts()):
        answers = reads(state, fills=(math.nan,))
        assert {answers[ratio, how, "nan"] for ratio in RATIOS for how in averages} == {"nan"}
        assert math.isnan(state.f1(None, labels=[1], zero_division=math.nan)[1])
        assert math.isnan(state.report(zero_division=math.nan).to_dict()["macro avg"]["recall"])
        assert "are both nan" in " ".join(str(state.explain(zero_division=math.nan)).split())
        assert state.accuracy() == state.f1_of_averages() == 0


@pytest.mark.parametrize("fill", [0.0, 1.0, math.nan])
@pytest.mark.parametrize("window", ["last", "within"])
def test_a_declared_positive_class_may_leave_the_window(window, fill):
    samples = [("fraud", "fraud", 1, 0), *[("ok", "review", 1, 60)] * 7]
    acc = one_by_one(samples, classes=["ok", "review", "fraud"], window=WINDOWS[window])
    groups = Grouped(acc)
    groups.update("de", "ok", "review", **at(WINDOWS[window], 0))
    for state in (acc, acc.counts(), acc.counts() + acc.counts(), groups["de"], groups.total()):
        assert repr(state.recall("binary", pos_label="fraud", zero_division=fill)) == repr(fill)
        assert state.specificity("binary", pos_label="fraud") == 1
        with pytest.raises(ValueError, match="'Fraud' is none of the classes"):
            state.recall("binary", pos_label="Fraud")
    assert groups.tasks("fraud").tn.tolist() == [1]
    with pytest.raises(ValueError, match="declare it in classes"):
        one_by_one(samples, window=WINDOWS[window]).recall("binary", pos_label="fraud")


def test_an_indicator_column_with_no_ones_may_be_the_positive_class():
    rows = np.array([[1, 0, 0], [0, 0, 1]])
    assert batch(rows, rows, multilabel=True).recall("binary", pos_label=1, zero_division=1) == 1


def test_results_are_plain_python_values():
    acc = batch(np.array([1, 2], np.int8), np.array([1, 1], np.int8))
    values = [value for value in reads(acc, fills=(0,)).values() if np.isscalar(value)]
    assert {type(value) for value in values} == {int, float}
    assert repr(acc.f1(None)) == f"{{1: {2 / 3}, 2: 0.0}}"
    assert repr(acc.confusions()) == "[(2, 1, 1)]"
    assert type(acc.n) is int


@pytest.mark.parametrize("name", RATIOS)
def test_average_is_required(name):
    with pytest.raises(TypeError, match="average"):
        getattr(Accumulator(), name)()


@acc_and_snapshot
@pytest.mark.parametrize("make", [list, tuple, iter, np.array])
def test_labels_choose_and_order_the_classes(make, view):
    state = view(batch([1, 2, 2], [1, 2, 1]))
    assert list(state.recall(None, labels=make([2, 9, 1])).items()) == [(2, 0.5), (9, 0), (1, 1)]
    assert state.recall("macro", labels=make([2, 9]), zero_division=1) == 0.75
    assert state.specificity("macro", labels=make([9])) == 1


@acc_and_snapshot
@pytest.mark.parametrize(
    ("average", "options", "message"),
    [
        ("mean", {}, "average must be one of"),
        ("samples", {}, "for multilabel"),
        ("macro", {"zero_division": "warn"}, "zero_division must be"),
        ("macro", {"zero_division": 0.5}, "zero_division must be"),
        ("macro", {"labels": []}, "labels is empty"),
        ("macro", {"labels": [2, 2]}, "twice"),
        ("macro", {"labels": [None]}, "missing"),
        ("macro", {"labels": ["2"]}, "'2' and the number 2"),
        ("binary", {}, r"pos_label=1 is none of the classes \(2, 3\)"),
        ("binary", {"pos_label": None}, "none of the classes"),
    ],
)
def test_bad_arguments(average, options, message, view):
    with pytest.raises(ValueError, match=message):
        view(batch([2, 3], [2, 2])).f1(average, **options)


@pytest.mark.parametrize("beta", [-1, math.nan, "2", None])
def test_bad_beta(beta):
    with pytest.raises(ValueError, match="beta must be"):
        Accumulator().fbeta("macro", beta=beta)


@acc_and_snapshot
def test_binary(view):
    assert view(batch([0], [0])).f1("binary", zero_division=1) == 1  # no positive has come yet
    assert view(batch(["no"], ["no"])).f1("binary", pos_label="yes") == 0
    assert view(batch([True, False], [True, True])).precision("binary") == 0.5
    assert view(batch([0, 1, 2], [2, 1, 2])).precision("binary", pos_label=np.int8(2)) == 0.5
    with pytest.raises(ValueError, match=r"none of the classes \('no'\)"):
        view(batch(["no"], ["no"])).f1("binary")


@acc_and_snapshot
def test_reads_with_no_meaning_for_multilabel(view):
    state = view(batch([{1}], [{1}], multilabel=True))
    for name in ("mcc", "kappa", "balanced_accuracy", "confusion_matrix", "confusions"):
        with pytest.raises(ValueError, match=f"{name} has no meaning for multilabel"):
            getattr(state, name)()
    with pytest.raises(ValueError, match="cannot take labels"):
        state.f1("samples", labels=[1])


@acc_and_snapshot
def test_without_pairs_only_the_reads_of_pairs_are_lost(view):
    y, p = [0, 0, 1, 2, 2], [0, None, 2, 2, 1]
    state = view(batch(y, p, confusion=False))
    assert reads(state) == reads(batch(y, p)) | {"matrix": None, "confusions": None}
    for read in (state.confusion_matrix, state.confusions):
        with pytest.raises(ValueError, match="confusion=False"):
            read()


def test_an_undefined_kappa_is_zero():
    assert batch([1, 1], [1, 1]).kappa() == 0


def test_confusions_are_heaviest_first_without_abstentions():
    acc = one_by_one([("c", "a", 2), ("b", "a", 2), ("a", "b", 3.5), ("a", None, 9), ("a", "a", 9)])
    assert acc.confusions() == [("a", "b", 3.5), ("b", "a", 2), ("c", "a", 2)]
    assert acc.confusions(2) == acc.confusions()[:2]
    assert acc.confusions(0) == []
    assert len(batch(range(20), range(1, 21)).confusions()) == 10
    with pytest.raises(ValueError, match="top"):
        acc.confusions(-1)


def test_a_matrix_that_is_too_large():
    acc = batch(range(10_001), range(10_001))
    with pytest.raises(ValueError, match=r"labels=.*confusions"):
        acc.confusion_matrix()
    assert acc.confusion_matrix(labels=[5, -1]).tolist() == [[1, 0], [0, 0]]
    with pytest.raises(ValueError, match="normalize must be"):
        acc.confusion_matrix(normalize="rows")


def test_many_quick_reads_stay_fresh():
    acc, random = Accumulator(), np.random.default_rng(0)
    for y, p, beta in random.integers(12, size=(300, 3)).tolist():
        acc.update(y, p)
        assert acc.fbeta("macro", beta=beta) == acc.counts().fbeta("macro", beta=beta)


def test_updates_return_none_and_reset_keeps_the_settings():
    acc = Accumulator([0, 1], ignore=9)
    assert acc.update(y_true=1, y_pred=1, w=2) is None
    assert acc.update_many([1], [0]) is acc.update_scores([1], [[0, 1]]) is acc.revert(1, 0) is None
    assert acc.f1("macro") == 1
    acc.reset()
    assert acc == Accumulator([0, 1], ignore=9)
    assert acc.f1("macro") == 0


@acc_and_snapshot
def test_kappa_against_the_majority(view):
    acc = batch([1, 1, 0, 0, 0, 1, 0, 0], [1, 1, 0, 0, 0, 0, 0, 0])
    assert view(acc).kappa(baseline="majority") == 2 / 3
    assert view(batch([0, 0], [0, 1])).kappa(baseline="majority") == 0  # the baseline never errs
    assert view(Accumulator()).kappa(baseline="majority") == 0
    with pytest.raises(ValueError, match="'chance' or 'majority'"):
        view(acc).kappa(baseline="prior")
    with pytest.raises(ValueError, match="multilabel"):
        view(Accumulator(multilabel=True)).kappa(baseline="majority")


def test_the_majority_is_by_weight_and_abstentions_are_mistakes():
    acc = batch(list("aaabc"), ["a", "a", None, "b", "b"], [1, 1, 1, 5, 2])
    accuracy, majority = 7 / 10, 5 / 10
    expected = (accuracy - majority) / (1 - majority)
    assert acc.kappa(baseline="majority") == pytest.approx(expected)
