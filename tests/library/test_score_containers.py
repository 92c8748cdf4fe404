"""Scores and truths as rows of frames, structs, maps and lists."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import Accumulator, ScoreAccumulator
from tests.library.reference import refused

pytestmark = pytest.mark.filterwarnings("error")

DICTS = [{"b": 0.1, "a": 0.9}, {"b": 0.9, "a": 0.1}]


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
