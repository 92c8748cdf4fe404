import csv
import dataclasses
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from streamavg import Accumulator, Counts, Fading

METRICS = ("precision", "recall", "f1")
SKEWED = Counts.from_matrix([[880, 15, 5], [25, 60, 5], [6, 2, 2]], ["ok", "warn", "fail"])

streams = st.lists(
    st.tuples(st.integers(0, 9), st.integers(0, 9), st.sampled_from([1, 1, 0.25, 40])),
    min_size=1,
    max_size=40,
)


def counted(y_true, y_pred, w=None, **settings):
    acc = Accumulator(**settings)
    acc.update_many(list(y_true), list(y_pred), w)
    return acc


def said(state, *args, **options):
    return " ".join(str(state.explain(*args, **options)).split())


def test_the_worked_example():
    result = SKEWED.explain()
    values = {"fail": Fraction(4, 22), "warn": Fraction(120, 167), "ok": Fraction(1760, 1811)}
    assert list(result.shares) == list(values)
    assert result.shares == pytest.approx(
        {label: float((Fraction(942, 1000) - value) / 3) for label, value in values.items()}
    )
    assert [round(share, 3) for share in result.shares.values()] == [0.253, 0.074, -0.010]
    assert round(result.gap, 3) == 0.318
    assert said(SKEWED).startswith(
        "Micro F1 (0.942) is 0.318 above macro F1 (0.624). The small classes do worse: mean F1 is "
        "0.450 in the 2 smallest and 0.972 in the rest. Classes 'fail' and 'warn' (10% of the "
        "samples) score furthest below micro, and add 0.328 to the gap. Class 'fail' is mistaken "
        "for class 'ok' in 6 of its 10 samples."
    )


@given(
    streams,
    st.sampled_from(METRICS),
    st.sampled_from([0.0, 1.0, math.nan]),
    st.none() | st.lists(st.integers(0, 11), min_size=1, unique=True),
)
def test_shares_sum_to_scikit_learns_gap(samples, metric, fill, labels):
    y_true, y_pred, w = zip(*samples, strict=True)
    result = counted(y_true, y_pred, w).explain(metric, labels=labels, zero_division=fill)
    macro, micro = (
        precision_recall_fscore_support(
            y_true, y_pred, sample_weight=w, labels=labels, average=average, zero_division=fill
        )[METRICS.index(metric)]
        for average in ("macro", "micro")
    )
    assert (result.macro, result.micro, result.gap) == pytest.approx(
        (macro, micro, micro - macro), nan_ok=True
    )
    assert set(result.shares) == set(labels or y_true + y_pred)
    assert "nan" not in str(result).split("\n\n")[0].replace("zero_division=nan", "")
    if not math.isnan(macro):
        assert math.fsum(result.shares.values()) == pytest.approx(result.gap, abs=1e-12)
        assert list(result.shares.values()) == sorted(
            result.shares.values(), reverse=result.gap >= 0
        )


@given(streams, st.sampled_from(METRICS))
def test_who_does_worse_is_true(samples, metric):
    counts = counted(*zip(*samples, strict=True)).counts()
    text, values = said(counts, metric), list(getattr(counts, metric)(None).values())
    claims = {
        "small": counts.support,
        "large": -counts.support,
        "rarely predicted": counts.tp + counts.fp,
        "often predicted": -counts.tp - counts.fp,
    }
    made = [kind for kind in claims if f"{kind} classes do worse" in text]
    assert len(made) == (abs(counts.explain(metric).gap) >= 0.005)
    assert all(np.cov(claims[kind], values)[0, 1] > 0 for kind in made)


@given(streams, st.sampled_from(METRICS))
def test_the_order_of_the_stream_changes_no_word(samples, metric):
    forward, backward = (counted(*zip(*s, strict=True)) for s in (samples, samples[::-1]))
    assert str(forward.explain(metric)) == str(backward.explain(metric))
    assert forward.explain(metric) == backward.explain(metric)


@pytest.mark.parametrize(
    ("b", "macro", "micro", "words"),
    [
        ((10, 90), 0.4, 13 / 106, "Micro is pulled down most by class 'B' (94% of the predictions"),
        ((90, 10), 0.6, 93 / 106, "Classes 'A', 'C' and 'D' (6% of the predictions) score"),
    ],
)
def test_the_four_classes(b, macro, micro, words):
    counts = Counts(list("ABCD"), tp=[1, b[0], 1, 1], fp=[1, b[1], 1, 1])
    result = counts.explain("precision")
    assert (result.macro, result.micro) == pytest.approx((macro, micro))
    assert words in said(counts, "precision")
    with pytest.raises(ValueError, match="f1 needs fn"):
        counts.explain()


@pytest.mark.parametrize(
    ("state", "metric", "words"),
    [
        (Accumulator(), "f1", "Nothing with any weight has been counted"),
        (counted("a", "b", 0), "f1", "Nothing with any weight has been counted"),
        (Counts([], [], [], []), "f1", "Nothing with any weight has been counted"),
        (counted("aa", ["a", None]), "recall", "'a', is averaged, so macro and micro recall are"),
        (counted("ab", [None, None]), "precision", "No class is ever predicted"),
        (counted([set()], [set()], multilabel=True), "f1", "No class is ever the truth or"),
        (counted("aabb", "aaab"), "recall", "(0.750) agree, with no gap worth explaining"),
        (counted("aabb", "aaab"), "recall", "the classes range from 0.500 ('b') to 1.000 ('a')."),
        (counted("aabb", "aaaa"), "f1", "Class size is not the cause: each class has 2 samples."),
        (counted("aabb", "aaaa", 0.25), "f1", "each class has a weight of 0.5."),
        (counted("aaaab", "abbab"), "recall", "The large classes do worse"),
        (counted("aaab", ["a", "a", "a", None]), "recall", "'b' gets no prediction in 1 of its 1"),
        (
            counted("aaaaaab", "aaaabbb"),
            "precision",
            "'b' is really class 'a' in 2 of its 3 predic",
        ),
        (counted("aabb", "aaab", [9, 9, 3, 1]), "recall", "in 75% of its samples, by weight."),
        (counted([{1}, {1}, {1, 2}], [{1}] * 3, multilabel=True), "f1", "25% of the true labels"),
    ],
)
def test_a_true_sentence_for_each_case(state, metric, words):
    assert words in said(state, metric)


def test_zero_division_fills_are_pointed_out():
    acc = counted([0, 0, 1, 2], [0, 0, 1, 0])
    assert (
        "never predicted (2) has no precision, and counts as the zero_division fill, 0. "
        "With zero_division=nan, macro is 0.833."
    ) in said(acc, "precision")
    assert "is left out of macro" in said(acc, "precision", zero_division=math.nan)
    assert acc.explain("precision", zero_division=math.nan).shares[2] == 0
    assert "zero_division" not in said(acc, "recall")


def test_without_pairs_only_the_mistakes_are_missing():
    full, lean = (counted("aaaab", "aaaaa", confusion=keep) for keep in (True, False))
    assert lean.explain() == full.explain()
    assert "mistake" in said(full)
    assert "mistake" not in said(lean)


def test_a_faded_class_has_no_share():
    acc = counted("x" + "aaab" * 20, "a" + "aaaa" * 20, window=Fading(4))
    result = acc.explain()
    assert list(result.shares) == ["b", "a"]
    assert (result.macro, result.micro) == (acc.f1("macro"), acc.f1("micro"))
    assert "'b' is mistaken for class 'a' in 100% of its samples, by weight" in said(acc)


def test_imagenet_has_equal_classes_and_still_a_gap(data):
    with (data / "imagenet.csv").open() as file:
        acc = counted(
            *zip(*((r["y_true"], r["y_pred"]) for r in csv.DictReader(file)), strict=True)
        )
    text = said(acc)
    assert "is 0.007 above" in text
    assert "Class size is not the cause: each class has 50 samples." in text
    assert "994 more" in text
    assert "agree" in said(acc, "recall")


def test_an_explanation_is_a_plain_value():
    result = SKEWED.explain()
    assert list(dataclasses.asdict(result)) == ["macro", "micro", "gap", "shares"]
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert {type(v) for v in (result.macro, result.gap, *result.shares.values())} == {float}


@pytest.mark.parametrize("metric", ["accuracy", "macro", None, ["f1"]])
def test_other_metrics_are_refused(metric):
    with pytest.raises(ValueError, match="one of 'precision', 'recall', 'f1'"):
        SKEWED.explain(metric)
