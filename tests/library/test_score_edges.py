"""Scores that once gave a plausible wrong number, each with the right answer."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import Accumulator, Fading, Grouped, Monitor, ScoreAccumulator, dumps, loads
from tests.library.reference import refused

pytestmark = pytest.mark.filterwarnings("error")

SECOND = timedelta(seconds=1)
AREAS = ["roc_auc_macro", "average_precision_macro"]
DICTS = [{"b": 0.1, "a": 0.9}, {"b": 0.9, "a": 0.1}]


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


def test_a_negative_class_that_was_only_assumed_is_not_pooled_with_the_real_one():
    positives, zeros, minus_ones = (ScoreAccumulator() for _ in range(3))
    for acc, truth in ((positives, 1), (zeros, 0), (minus_ones, -1)):
        acc.update_many([truth] * 2, [0.1, 0.9])
    with pytest.raises(ValueError, match="has seen no negative"):
        positives.at(0.5) + minus_ones.at(0.5)
    assert (positives.at(0.5) + zeros.at(0.5)).f1("macro") == 0.5
    for negatives in (zeros, minus_ones):
        monitor = Monitor()
        assert monitor.check(positives.at(0.5)) is None
        assert monitor.check((positives + negatives).at(0.5)) is None


@pytest.mark.parametrize("row", [list, tuple, np.array])
def test_one_row_of_indicators_with_an_ignored_cell_is_not_read_as_labels(row):
    acc = ScoreAccumulator(multilabel=True, ignore=-1)
    with refused(acc, "indicators"):
        acc.update(row([0, -1, 1]), [0.1, 0.2, 0.9])
    with refused(acc, "indicators"):
        acc.update(row([1, 0, -1]), [0.9, 0.1, 0.2])


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_rows_of_frames_as_a_multilabel_sample(names):
    y, scores = pd.DataFrame(np.eye(len(names), dtype=int), columns=[*names]), [0.9, 0.1, 0.2]
    acc, whole = ScoreAccumulator(multilabel=True), ScoreAccumulator(multilabel=True)
    acc.update(y.iloc[0], pd.Series(scores[: len(names)], [*names]))
    whole.update({"a"}, dict(zip(names, scores, strict=False)))
    assert acc == whole


def structs(dicts):
    """With the dicts' order of fields. Left to infer the type, an older pyarrow sorts them."""
    return pa.array(dicts, pa.struct(dict.fromkeys(dicts[0], pa.float64())))


@pytest.mark.parametrize("column", [pl.Series, structs, lambda x: pa.chunked_array([structs(x)])])
def test_a_column_of_structs_is_read_by_name(column):
    labels, scores = Accumulator(["a", "b"]), ScoreAccumulator()
    labels.update_scores(["a", "b"], column(DICTS))
    scores.update_many(["a", "b"], column(DICTS))
    assert labels.accuracy() == scores.roc_auc("macro") == 1
    numbered = Accumulator()
    numbered.update_scores([1, 0], column(DICTS))  # names that are no classes go by position
    assert numbered.accuracy() == 1


def test_an_arrow_map_of_scores():
    acc = ScoreAccumulator()
    acc.update_many(["a", "b"], pa.array(DICTS, pa.map_(pa.string(), pa.float64())))
    assert acc.roc_auc("macro") == 1


@pytest.mark.parametrize("classes", [(0, 1), (1, 0), ("no", "yes")])
def test_a_third_truth_beside_the_two_classes_of_one_column_is_refused(classes):
    acc, other = Accumulator(), -1 if 0 in classes else "maybe"
    with refused(acc, "no column"):
        acc.update_scores([classes[1], other], [0.9, 0.1], classes=classes, threshold=0.5)
    acc.update_scores([classes[1], other], [0.9, 0.1], [1, 0], classes=classes, threshold=0.5)
    assert acc.accuracy() == 1


def test_multilabel_accuracy_of_scores_names_the_way_out():
    acc = ScoreAccumulator(multilabel=True)
    acc.update_many(np.eye(2), np.eye(2))
    with pytest.raises(ValueError, match="with update_scores"):
        acc.metrics("accuracy")
