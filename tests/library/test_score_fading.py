"""Scores under `Fading`: what is left of old samples, and of old classes."""

import json
import pickle
from datetime import timedelta

import numpy as np
import pytest

from streamavg import Accumulator, Fading, Grouped, ScoreAccumulator, dumps, loads

SECOND = timedelta(seconds=1)
AREAS = ["roc_auc_macro", "average_precision_macro"]


def with_an_old_class(pairs):
    return [2] + [0, 1] * pairs, [[0.5, 0.4, 0.1]] + [[0.7, 0.1, 0.2], [0.1, 0.7, 0.2]] * pairs


@pytest.mark.parametrize(("pairs", "has_faded"), [(50, False), (51, True), (300, True)])
def test_a_class_leaves_the_averages_of_scores_when_it_leaves_those_of_labels(pairs, has_faded):
    y, rows = with_an_old_class(pairs)
    labels, batched, singly = (
        kind(window=Fading(10)) for kind in (Accumulator, ScoreAccumulator, ScoreAccumulator)
    )
    labels.update_scores(y, rows)
    batched.update_many(y, rows)
    for sample in zip(y, rows, strict=True):
        singly.update(*sample)
    assert labels.classes == [0, 1, 2][: 3 - has_faded]
    for acc in (
        batched,
        singly,
        loads(dumps(batched)),
        pickle.loads(pickle.dumps(singly.counts())),
    ):
        assert acc.at().classes == list(acc.roc_auc(None)) == labels.classes
        assert [row["class"] for row in acc.rows()] == labels.classes
        assert acc.metrics("f1_macro")["f1_macro"] == pytest.approx(labels.f1("macro"))
        assert (min(acc.metrics(AREAS).values()) > 0.999) == has_faded
        assert acc.roc_auc("macro", labels=[2]) == pytest.approx(0, abs=1e-12)


def test_groups_and_shards_of_faded_scores_forget_a_class_as_one_state_does():
    y, rows = with_an_old_class(20)
    t, keys = np.arange(41), np.arange(41) > 0
    whole, old, new = (ScoreAccumulator(window=Fading(SECOND)) for _ in range(3))
    groups = Grouped(whole)
    groups.update_many(keys, y, rows, t=t)
    old.update_many(y[:1], rows[:1], t=t[:1])
    new.update_many(y[1:], rows[1:], t=t[1:])
    new.advance(10**6)
    for state in (groups.total(), old + new, new + old):
        assert state.metrics(["f1_macro", *AREAS]) == pytest.approx(
            dict.fromkeys(["f1_macro", *AREAS], 1)
        )


def test_a_multilabel_class_fades_too():
    acc = ScoreAccumulator(multilabel=True, window=Fading(1))
    acc.update({"a", "old"}, {"a": 0.9, "b": 0.1, "old": 0.1})
    for _ in range(6):
        assert "old" in acc.roc_auc(None)
        acc.update({"a"}, {"a": 0.9, "b": 0.1, "old": 0.2})
        acc.update({"b"}, {"a": 0.1, "b": 0.9, "old": 0.2})
    assert acc.roc_auc(None) == {"a": 1, "b": 1}


@pytest.mark.parametrize("newer", [300, 800, 3000])
@pytest.mark.parametrize("form", ["column", "rows", "multilabel"])
def test_negatives_that_have_almost_faded_away(form, newer):
    y, p = np.array([0] * 100 + [1] * newer), np.array([0.0, 0.9] * 50 + [0.5] * newer)
    scores, is_multilabel = p if form == "column" else np.stack([1 - p, p], 1), form == "multilabel"
    truths = np.eye(2)[y] if is_multilabel else y
    batched, singly = (ScoreAccumulator(window=Fading(10), multilabel=is_multilabel) for _ in "ab")
    batched.update_many(truths, scores)
    for i in range(len(y)):
        singly.update({y[i]} if is_multilabel else y[i], scores[i])
    right = np.nan if is_multilabel and newer > 300 else 1 / (1 + 2**0.1)
    for acc in (batched, loads(dumps(singly))):
        assert acc.roc_auc("binary") == pytest.approx(right, nan_ok=True)
        assert acc.roc_curve()[0][1] == pytest.approx(1 - right, nan_ok=True)
        assert acc.average_precision("binary") == pytest.approx(1)


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_ever_new_classes_do_not_pile_up(is_multilabel):
    acc = ScoreAccumulator(window=Fading(1), multilabel=is_multilabel)
    for i in range(1500):
        acc.update({i} if is_multilabel else i, {i: 0.6, i - 1: 0.4, -5: 0.0})
    assert len(json.loads(dumps(acc))["state"]["classes"]) < 500
    assert len(acc.classes) < 210
    assert -5 in acc.classes
    assert loads(dumps(acc)).metrics() == pytest.approx(acc.metrics())
    assert (acc.roc_auc("macro"), acc.at(0.5).recall("micro")) == pytest.approx((1, 1))
