"""Metrics by name: the table, `metrics()` and `rows()`."""

import math

import numpy as np
import pytest
from sklearn import metrics as sk

from streamavg import Accumulator, Counts, Grouped, ScoreAccumulator
from streamavg._state.names import NAMES, read_name
from tests.library.reference import batch

RNG = np.random.default_rng(0)
TRUE, PRED, WEIGHTS = RNG.integers(0, 4, 300), RNG.integers(0, 5, 300), RNG.random(300)
PER_CLASS = ("precision", "recall", "f1", "jaccard")


def averaged_names(*averages):
    return [f"{metric}_{average}" for metric in PER_CLASS for average in averages]


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_the_default_metrics_are_scikit_learns():
    acc = Accumulator()
    acc.update_many(TRUE, PRED, WEIGHTS)
    whole = {
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "mcc": sk.matthews_corrcoef,
        "kappa": sk.cohen_kappa_score,
    }
    expected = {"n": 300} | {key: f(TRUE, PRED, sample_weight=WEIGHTS) for key, f in whole.items()}
    for name in averaged_names("macro", "micro", "weighted"):
        metric, average = name.split("_")
        expected[name] = getattr(sk, f"{metric}_score")(
            TRUE, PRED, average=average, sample_weight=WEIGHTS, zero_division=0
        )
    for state in (acc, acc.counts()):
        assert state.metrics() == pytest.approx(expected)
        assert list(state.metrics()) == list(expected)
        assert {type(value) for value in state.metrics().values()} == {float}


def test_every_name_of_labels_is_its_methods_value():
    single, multi = batch(TRUE, PRED), Accumulator(multilabel=True)
    multi.update_many([{1, 2}, {2}, {3}], [{1}, {2, 3}, {3}])
    for text, name in NAMES.items():
        if name.metric.needs == "scores":
            with pytest.raises(ValueError, match=f"{text} needs scores.*ScoreAccumulator"):
                single.metrics([text])
            continue
        state = multi if name.average == "samples" else single
        if text.startswith("kappa_"):
            assert state.metrics(text) == {text: state.kappa(weights=text[6:])}
            continue
        value = getattr(state, name.metric.method)
        if callable(value):
            value = value(name.average) if name.average else value()
        assert state.metrics(text, prefix="val/") == {f"val/{text}": value}


def test_binary_names_come_with_pos_label():
    acc = batch(["ok", "spam", "spam"], ["ok", "ok", "spam"])
    extra = acc.metrics(pos_label="spam").items() - acc.metrics().items()
    assert dict(extra) == dict(zip(averaged_names("binary"), [1, 0.5, 2 / 3, 0.5], strict=True))
    for wrong in (None, "Spam"):
        with pytest.raises(ValueError, match="is none of the classes"):
            acc.metrics(["f1_binary"], pos_label=wrong)


def test_the_default_leaves_out_what_has_no_meaning():
    ratios = averaged_names("macro", "micro", "weighted")
    multi = Accumulator(multilabel=True)
    assert list(multi.metrics()) == ["n", "accuracy", *ratios]
    assert list(Counts(["a"], [1], [1], [2]).metrics()) == ratios
    assert Counts(["a"], [1], [1]).metrics() == {"precision_macro": 0.5, "precision_micro": 0.5}
    with pytest.raises(ValueError, match="mcc has no meaning for multilabel"):
        multi.metrics(["mcc"])


def test_zero_division_reaches_the_averages():
    acc = batch(["a", "b"], ["a", "a"])
    assert acc.metrics("precision_macro", zero_division=math.nan) == {"precision_macro": 0.5}


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("f1", "f1_macro"),
        ("macro_f1", "f1_macro"),
        ("MicroF1", "f1_micro"),
        ("f1:weighted", "f1_weighted"),
        ("recal_micro", "recall_micro"),
        ("acc", "accuracy"),
        ("mIoU", "jaccard_macro"),
        ("auroc", "roc_auc_macro"),
        ("neg_log_loss", "log_loss"),
        ("matthews_corrcoef", "mcc"),
        ("top3", "top_3_accuracy"),
        ("top_0_accuracy", "top_5_accuracy"),
    ],
)
def test_a_wrong_name_is_refused_with_the_nearest(wrong, right):
    for call in (Accumulator().metrics, Grouped().rows):
        with pytest.raises(ValueError, match=f"'{wrong}'.*'{right}'"):
            call([wrong])


def test_a_name_is_text_and_top_k_takes_any_k():
    assert read_name("top_12_accuracy").k == 12
    with pytest.raises(TypeError, match="name is text"):
        Accumulator().metrics(Accumulator.f1)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_rows_are_scikit_learns(weights):
    acc = Accumulator()
    acc.update_many(TRUE, PRED, weights)
    options = {"sample_weight": weights, "average": None, "zero_division": 0}
    *ratios, support = sk.precision_recall_fscore_support(TRUE, PRED, **options)
    _, fp, fn, tp = (
        sk.multilabel_confusion_matrix(TRUE, PRED, sample_weight=weights).reshape(5, 4).T
    )
    columns = [range(5), support, tp, fp, fn, *ratios, sk.jaccard_score(TRUE, PRED, **options)]
    rows = acc.rows()
    assert list(rows[0]) == ["class", "support", "tp", "fp", "fn", *PER_CLASS]
    assert np.allclose([list(row.values()) for row in rows], np.transpose(columns))
    assert type(rows[0]["tp"]) is (int if weights is None else float)
    assert Accumulator().rows() == []


def test_a_groups_row_has_its_key_and_its_metrics():
    grouped = Grouped()
    grouped.update_many([("fr", int(i)) for i in np.arange(300) % 3], TRUE, PRED)
    assert grouped.rows() == [{"group": key} | group.metrics() for key, group in grouped.items()]
    assert grouped.rows()[0]["group"] == ("fr", 0)
    assert Grouped().rows() == []


def test_a_group_may_lack_the_positive_class():
    grouped = Grouped()
    grouped.update_many(["de", "de", "fr"], ["ok", "review", "fraud"], ["ok", "review", "fraud"])
    de, fr = grouped.rows(["recall_binary"], pos_label="fraud", zero_division=math.nan)
    assert math.isnan(de["recall_binary"])
    assert fr["recall_binary"] == 1
    with pytest.raises(ValueError, match="'Fraud' is none of the classes"):
        grouped.rows(pos_label="Fraud")


def test_a_group_of_scores_may_lack_the_positive_class():
    grouped = Grouped(ScoreAccumulator())
    grouped.update_many("de", ["ok", "review"], [[0.9, 0.1], [0.2, 0.8]], classes=["ok", "review"])
    grouped.update_many("fr", ["ok", "fraud"], [[0.6, 0.4], [0.3, 0.7]], classes=["ok", "fraud"])
    de, fr = grouped.rows(["roc_auc_binary", "recall_binary"], pos_label="fraud")
    assert math.isnan(de["roc_auc_binary"])
    assert math.isnan(de["recall_binary"])
    assert (fr["roc_auc_binary"], fr["recall_binary"]) == (1, 1)


@pytest.mark.parametrize(
    ("wrong", "hint"),
    [
        ("dice", "'f1_binary'"),
        ("Dice_macro", "'f1_macro'"),
        ("iou", "'jaccard_binary'"),
        ("sensitivity", "'recall_binary'"),
        ("ppv", "'precision_binary'"),
        ("auc", "'roc_auc_binary'"),
        ("auroc_macro", "'roc_auc_macro'"),
        ("auprc", "'average_precision_binary'"),
        ("PR-AUC", "'average_precision_binary'"),
        ("qwk", "'kappa_quadratic'"),
        ("npv", "'npv_binary'"),
        ("fnr", "1 minus recall"),
        ("f2_macro", "call fbeta"),
        ("rmse", "the metrics are n, "),
    ],
)
def test_a_hint_leads_to_the_number_that_was_meant(wrong, hint):
    with pytest.raises(ValueError, match=hint):
        Accumulator().metrics(wrong)
