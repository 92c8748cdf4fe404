"""`update_scores`: the first maximum, or a threshold."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import Accumulator
from tests.library.reference import WINDOWS, at, batch, refused


def scored(y, scores, settings=None, **options):
    acc = Accumulator(**settings or {})
    acc.update_scores(y, scores, **options)
    return acc


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "i2", "u1", "?", object])
@pytest.mark.parametrize(("n", "width"), [(1, 2), (7, 3), (5_001, 10), (6, 32), (99, 33), (9, 500)])
def test_the_first_maximum_wins(n, width, dtype):
    random = np.random.default_rng(0)
    y, scores = random.integers(width, size=n), random.integers(4, size=(n, width)).astype(dtype)
    expected = batch(y, [row.index(max(row)) for row in scores.tolist()])
    for layout in (scores, np.asfortranarray(scores), scores.repeat(2, axis=1)[:, ::2]):
        assert scored(y, layout) == expected


def test_infinite_scores():
    assert scored([0, 1], [[-math.inf] * 2, [0, math.inf]]).accuracy() == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_who_names_the_columns(frame):
    scores, declared = frame({"b": [0.9], "a": [0.1], "c": [0.0]}), {"classes": ["c", "a", "b"]}
    assert scored(["b"], scores, declared, classes=["a", "b", "c"]).accuracy() == 1
    assert scored(["b"], scores, declared).accuracy() == 1
    assert scored(["c"], np.asarray(scores), declared).accuracy() == 1
    assert scored([0], np.asarray(scores)).accuracy() == 1


@pytest.mark.parametrize(
    "make", [list, iter, np.array, np.float32, np.vstack, pd.Series, pl.Series, pa.array]
)
def test_positive_from_the_threshold_up(make):
    scores = [0.25, 0.5, 0.75]
    assert scored([0, 1, 1], make(scores), threshold=0.5).accuracy() == 1
    assert scored(list("nyy"), make(scores), threshold=0.5, classes=("n", "y")).accuracy() == 1


def test_multilabel_scores():
    y, scores, settings = [{"a"}, {"b"}], [[0.5, 0.6], [0.1, 0.2]], {"multilabel": True}
    expected = batch(y, [{"a", "b"}, set()], **settings)
    frame = pd.DataFrame(np.eye(2), columns=["a", "b"])
    assert scored(y, scores, settings, threshold=0.5, classes=["a", "b"]) == expected
    assert scored(y, pd.DataFrame(scores, columns=["a", "b"]), settings, threshold=0.5) == expected
    assert scored(np.eye(2), scores, settings, threshold=0.5, classes=["a", "b"]) == expected
    assert scored(frame, scores, settings, threshold=0.5) == expected


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_with_weights_times_and_ignore(window):
    settings, more = {"window": window, "ignore": 2}, {"w": [1, 2, 3], **at(window, [0, 9, 4])}
    assert scored([0, 1, 2], np.eye(3)[[0, 2, 1]], settings, **more) == batch(
        [0, 1, 2], [0, None, 1], **settings, **more
    )


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("scores", [[], np.empty((0, 3))], ids=["list", "array"])
def test_no_rows(scores, multilabel):
    assert scored([], scores, {"multilabel": multilabel}).n == 0


@pytest.mark.parametrize("width", [2, 5, 40])
@pytest.mark.parametrize("column", [0, -1])
def test_nan_is_refused_in_any_column(width, column):
    acc, scores = Accumulator(), np.ones((6, width))
    scores[5, column] = math.nan
    with refused(acc, "row 5: a score is NaN"):
        acc.update_scores([0] * 6, scores)


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ([0.1, 0.9], {}, "need a threshold"),
        ([0.1, math.nan], {"threshold": 0}, "row 1: a score is NaN"),
        ([0.1, None], {"threshold": 0}, "row 1: a score is NaN"),
        ([0.1, 0.9], {"threshold": math.nan}, "threshold must be a number"),
        ([0.1, 0.9], {"threshold": "0.5"}, "threshold must be a number"),
        ([0.1, 0.9], {"threshold": 0, "classes": [1, 2, 3]}, r"\(negative, positive\)"),
        ([0.1], {"threshold": 0}, "2 rows but scores has 1"),
        ([], {}, "2 rows but scores has 0"),
        (np.eye(2), {"threshold": 0.5}, "threshold has no use"),
        (np.eye(2), {"classes": [1, 2, 3]}, "2 columns for 3 classes"),
        (np.eye(2), {"classes": []}, "2 columns for 0 classes"),
        (np.eye(2), {"classes": [1, 1]}, "twice"),
        (np.eye(2), {"classes": ["0", "1"]}, "the text '.' and the number"),
        (np.ones((2, 2, 2)), {}, r"shape \(2, 2, 2\)"),
        (np.ones((2, 0)), {}, r"shape \(2, 0\)"),
        ([[1, 2], [1]], {}, "all of one length"),
        (["a", "b"], {"threshold": 0}, "labels go to update_many"),
    ],
)
def test_refusals(scores, options, message):
    acc = batch([1], [1])
    with refused(acc, message):
        acc.update_scores([0, 1], scores, **options)


def test_multilabel_refusals():
    acc = Accumulator(multilabel=True)
    with refused(acc, "need a threshold"):
        acc.update_scores(np.eye(2), np.eye(2))
    with refused(acc, r"need \(n, K\)"):
        acc.update_scores(np.eye(2), [0.1, 0.2], threshold=0)
    with refused(acc, "one column for each class"):
        acc.update_scores(np.eye(2), np.ones((2, 3)), threshold=0)


@pytest.mark.parametrize(
    ("y", "scores", "options", "message"),
    [
        ([0, 1], np.eye(2), {"classes": ["cat", "dog"]}, "such as 0.*named 'cat'"),
        (np.arange(2), np.eye(2), {"classes": ["cat", "dog"]}, "such as 0.*named 'cat'"),
        (["cat", "dog"], np.eye(2), {}, "such as 'cat'.*classes="),
        (["ham", "spam"], [0.1, 0.9], {"threshold": 0.5}, "such as 'ham'.*classes="),
        (np.eye(2), np.arange(2), {}, "truth comes first"),
        ([0, 1], [0.1, 0.9], {"threshold": [0.5, 0.5]}, "one for all classes"),
        (["a", "b"], np.eye(2), {"classes": {"a": 1, "b": 0}}, "order of the columns"),
        (["a", "b"], np.eye(2), {"classes": {"a", "b"}}, "order of the columns"),
    ],
)
def test_scores_that_could_only_be_misread(y, scores, options, message):
    acc = Accumulator()
    with refused(acc, message, (TypeError, ValueError)):
        acc.update_scores(y, scores, **options)


def test_the_threshold_is_not_rounded_to_16_bits():
    acc = Accumulator()
    acc.update_scores([0], np.zeros(1, np.float16), threshold=1e-8)
    assert acc.accuracy() == 1


def test_a_column_may_be_named_like_an_attribute():
    acc = Accumulator()
    acc.update_scores(["b"], pd.DataFrame({"column_names": [0.0], "b": [1.0]}))
    assert acc.recall(None) == {"b": 1.0}


ROWS = [[0.25, 0.75], [0.5, 0.25], [0.0, 1.0]]
LIST_COLUMNS = {
    "pandas lists": pd.Series,
    "pandas arrays": lambda rows: pa.array(rows).to_pandas(),
    "pandas Arrow": lambda rows: pd.Series(rows, dtype=pd.ArrowDtype(pa.list_(pa.float64()))),
    "pandas frame": lambda rows: pd.DataFrame({"p": rows}),
    "polars": pl.Series,
    "polars frame": lambda rows: pl.DataFrame({"p": rows}),
    "Arrow": pa.array,
    "Arrow large": lambda rows: pa.array(rows, pa.large_list(pa.float32())),
    "Arrow sliced": lambda rows: pa.array([[9.0], *rows])[1:],
    "Arrow chunks": lambda rows: pa.chunked_array([rows[:1], rows[1:]], pa.list_(pa.float64())),
    "Arrow table": lambda rows: pa.table({"p": rows}),
}
FIXED_COLUMNS = {
    "polars fixed": lambda rows: pl.Series(rows, dtype=pl.Array(pl.Float64, 2)),
    "Arrow fixed": lambda rows: pa.array([[9, 9], *rows], pa.list_(pa.float64(), 2))[1:],
}


@pytest.mark.parametrize("name", LIST_COLUMNS | FIXED_COLUMNS)
def test_a_column_of_lists(name):
    make = (LIST_COLUMNS | FIXED_COLUMNS)[name]
    assert scored([1, 1, 0], make(ROWS)) == batch([1, 1, 0], [1, 0, 1])
    sets, multilabel = [{1}, {0}, set()], {"multilabel": True}
    assert scored(sets, make(ROWS), multilabel, threshold=0.5) == batch(
        sets, [{1}, {0}, {1}], **multilabel
    )


@pytest.mark.parametrize("name", LIST_COLUMNS)
@pytest.mark.parametrize("last", [[0.5], [], None, [0.5, None], [0.5, math.nan]], ids=str)
def test_a_column_of_lists_with_a_gap(name, last):
    acc = Accumulator()
    with refused(acc, "of one length and none missing|row 3: a score is NaN"):
        acc.update_scores([1, 1, 0, 0], LIST_COLUMNS[name]([*ROWS, last]))


@pytest.mark.parametrize(
    "cuts",
    [
        [0.25, 0.8],
        np.array([0.25, 0.8]),
        pd.Series([0.25, 0.8]),
        {"b": 0.8, "a": 0.25},
        pd.Series({"b": 0.8, "a": 0.25}),
    ],
    ids=lambda cuts: type(cuts).__name__,
)
def test_a_threshold_for_each_column(cuts):
    y, settings = [{"a"}, {"b"}, set()], {"multilabel": True}
    expected = batch(y, [{"a"}, {"a"}, {"b"}], **settings)
    assert scored(y, ROWS, settings, classes=["a", "b"], threshold=cuts) == expected


def test_thresholds_of_columns_compare_as_one_threshold_does():
    scores, settings = np.full((1, 2), 0.7, np.float32), {"multilabel": True}
    each, one = (scored([{0}], scores, settings, threshold=cut) for cut in ([0.7, 0.7], 0.7))
    assert each == one == batch([{0}], [{0, 1}], **settings)


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ([0.5], "1 values for 2 columns"),
        ({"a": 0.5, "B": 0.5}, "lacks 'b'.*'a', 'b'"),
        ({"a": 0.5, "b": 0.5, "c": 0.5}, "has 'c'"),
        ([0.5, math.nan], "each threshold must be a number"),
        ({0.5, 0.6}, "no order"),
    ],
)
def test_wrong_thresholds(cuts, message):
    acc = Accumulator(["a", "b"], multilabel=True)
    with refused(acc, message, (TypeError, ValueError)):
        acc.update_scores([{"a"}] * 3, ROWS, threshold=cuts)


@pytest.mark.parametrize(("y", "scores"), [(1, 0.9), ("a", [0.1, 0.9]), ([1], np.float32(0.9))])
@pytest.mark.filterwarnings("error")
def test_one_sample_of_scores_is_sent_to_a_batch_of_one(y, scores):
    with pytest.raises(TypeError, match=r"batch of one, \[y_true\] and \[scores\]"):
        Accumulator().update_scores(y, scores, threshold=0.5)


@pytest.mark.parametrize("cut", range(4))
def test_scores_are_never_taken_for_logits(cut):
    acc, y, scores = Accumulator(), [1, 1, 0], [0.2, 0.4, -3]
    acc.update_scores(y[:cut], scores[:cut], threshold=0)
    acc.update_scores(y[cut:], scores[cut:], threshold=0)
    assert acc.f1("binary") == 1
