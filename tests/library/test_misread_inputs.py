"""Input that would give a wrong number is objected to, and ordinary input is counted."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ml_dtypes import bfloat16

from streamavg import Accumulator, Comparison, Grouped, ScoreAccumulator, Within
from tests.library.reference import WINDOWS, at, batch, refused

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = [list, tuple, np.array, pd.Series, pd.Categorical, pl.Series, pa.array]
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def warned(state, match):
    """The block warns before its commit: as an error, the warning leaves the state as it was."""
    return refused(state, match, UserWarning)


# Truths that the columns of scores cannot meet


@pytest.mark.parametrize("make", [*COLUMNS, np.int8, np.float32])
def test_one_column_of_scores_with_other_truths(make):
    y, scores = make([1, -1, -1, -1]), [2.0, -2.0, -1.0, -3.0]
    acc, groups = Accumulator(), Grouped()
    with refused(acc, r"classes=\(-1, 1\)"):
        acc.update_scores(y, scores, threshold=0)
    with refused(groups, r"such as 2.*classes=\(negative, positive\)"):
        groups.update_scores("key", make([1, 2]), np.c_[[0.1, 0.9]], threshold=0.5)
    acc.update_scores(y, scores, threshold=0, classes=(-1, 1))
    assert acc.accuracy() == 1


@pytest.mark.parametrize("make", COLUMNS)
def test_other_truths_that_do_not_count_are_fine(make):
    y, scores = make([-100, 0, 1]), [0.9, 0.1, 0.9]
    for acc, w in ((Accumulator(ignore=-100), None), (Accumulator(), [0, 1, 1])):
        acc.update_scores(y, scores, w, threshold=0.5)
        acc.update_scores(y, np.eye(2)[[1, 0, 1]], w)
        assert acc.accuracy() == 1


@pytest.mark.parametrize("classes", [["ok", "fraud"], ["fraud", "ok"], [2, 1]])
def test_declared_order_never_picks_the_positive_class(classes):
    acc = Accumulator(classes)
    with refused(acc, r"classes=\(negative, positive\)"):
        acc.update_scores(classes, [0.1, 0.9], threshold=0.5)


@pytest.mark.parametrize("make", COLUMNS)
def test_an_ignored_first_row_hides_nothing(make):
    acc, scores = Accumulator(ignore=[-100, "pad"]), np.eye(2)[[0, 0, 1]]
    with refused(acc, "such as 0.*named 'a'"):
        acc.update_scores(make([-100, 0, 1]), scores, classes=["a", "b"])
    with refused(acc, "such as 'a'.*named 0"):
        acc.update_scores(make(["pad", "a", "b"]), scores)


def test_an_unused_category_hides_nothing():
    acc = Accumulator()
    with refused(acc, "such as 'a'.*named 0"):
        acc.update_scores(pd.Categorical(["a", "b"], categories=[0, "a", "b"]), np.eye(2))
    with refused(acc, "named 'a'"):
        acc.update_scores(np.array([False, True]), np.eye(2), classes=["a", "b"])


@pytest.mark.parametrize("make", COLUMNS)
def test_truths_without_a_column(make):
    acc = Accumulator()
    with warned(acc, "y_true has 3, for which scores has no column"):
        acc.update_scores(make([1, 2, 3]), np.eye(3))
    with warned(acc, "y_true has 'a', 'b'.*'p_a', 'p_b'"):
        acc.update_scores(make(["a", "b"]), pd.DataFrame(np.eye(2), columns=["p_a", "p_b"]))
    with warned(acc, "y_true has 'No', 'Yes'"):
        acc.update_scores(make(["No", "Yes"]), [0, 1], classes=("no", "yes"), threshold=0.5)
    acc.update_scores(make(["new"] * 99 + ["a"]), np.ones((100, 2)), classes=["a", "b"])
    assert acc.accuracy() == 0.01


@pytest.mark.parametrize("frame", FRAMES)
def test_multilabel_columns_that_cannot_meet(frame):
    acc = Accumulator(multilabel=True)
    y, p = frame({"a": [1, 0], "b": [0, 1]}), frame({"pred_a": [1, 0], "pred_b": [0, 1]})
    for truth, pred in [
        (y, p),
        (y, frame({"a": [1, 0], "B": [0, 1]})),
        (pd.DataFrame(np.eye(2)), p),
        ([{"a"}, {"b"}], p),
        ([{"a"}, {"b"}], np.eye(2)),
    ]:
        with warned(acc, "y_true has .* for which y_pred has no column"):
            acc.update_many(truth, pred)
        with warned(acc, "for which scores has no column"):
            acc.update_scores(truth, pred, threshold=0.5)
    with warned(acc, "y_pred has 'a', 'b', for which y_true has no column"):
        acc.update_many(np.eye(2), [{"a"}, {"b"}])
    with pytest.warns(UserWarning, match="no column") as caught:
        acc.update_many(y, p)
    assert (acc.n, caught[0].filename) == (2, __file__)


# Indicator rows and maps


LISTS = {
    "tuples": lambda rows: [row and tuple(row) for row in rows],
    "Arrow": pa.array,
    "Arrow of floats": lambda rows: pa.array(rows).cast(pa.list_(pa.float32())),
    "polars": pl.Series,
    "pandas from Parquet": lambda rows: pa.array(rows).to_pandas(),
    "pandas on Arrow": lambda rows: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(rows))),
}


@pytest.mark.parametrize("make", LISTS.values(), ids=LISTS)
def test_indicator_rows_in_a_column_of_lists(make):
    acc, rows = Accumulator(multilabel=True), [[1, 0], [0, 1]]
    with warned(acc, "lists in y_true .* not as indicators"):
        acc.update_many(make(rows), make(rows[::-1]))
    with warned(acc, "lists in y_pred"):
        acc.update_many([{0}, {1}, {1}], make([*rows, None]))
    with refused(acc, "indicators"):
        acc.update_many(make([[1, 0, 0]]), make([[0, 1, 0]]))
    scores = ScoreAccumulator(multilabel=True)
    with refused(scores, "indicators"):
        scores.update_many(make([[1, 0, 0]]), [[0.9, 0.1, 0.1]])
    acc.update_many(make([*rows, [1]]), make([*rows, [0, 2]]))
    assert batch(make(rows), make(rows), multilabel=True, classes=range(3)).accuracy() == 1


@pytest.mark.parametrize("make", [list, *LISTS.values()], ids=["lists", *LISTS])
def test_indicator_rows_with_ignored_cells(make):
    acc, scores = Accumulator(multilabel=True, ignore=-1), [[0.9, 0.1, 0.2], [0.1, 0.2, 0.9]]
    with refused(acc, "ignore names labels, not cells"):
        acc.update_scores(make([[1, 0, -1], [0, -1, 1]]), scores, threshold=0.5)
    with warned(acc, "not as indicators"):  # or lists of labels, padded
        acc.update_scores(make([[0, -1, -1], [1, 0, -1]]), scores, threshold=0.5)
    acc.update_scores(make([[0, -1, -1], [2, -1, -1]]), scores, threshold=0.5)
    assert acc.accuracy() == 1


def test_indicator_rows_of_text():
    acc = Accumulator(multilabel=True)
    with warned(acc, "not as indicators"):
        acc.update_many([["1", "0"]], [["0", "1"]])


def test_one_sample_that_may_be_indicators_or_a_map():
    acc = Accumulator(multilabel=True, ignore=-1)
    with warned(acc, "not as indicators"):
        acc.update((1, 0), (0, 1))
    with refused(acc, "not cells"):
        acc.update([0, -1, 1], [1, -1, 0])
    with warned(acc, "as a Parquet map does"):
        acc.update([("a", False)], [("a", True)])
    acc.update({("a", True)}, {("a", True)})
    assert acc.classes == [("a", True)]


def test_a_parquet_map_through_pandas(tmp_path):
    y = [[("a", True), ("b", False)], [("a", False), ("b", True)], []]
    p, kind = [y[0], None, y[1]], pa.map_(pa.string(), pa.bool_())
    pq.write_table(pa.table({"y": pa.array(y, kind), "p": pa.array(p, kind)}), tmp_path / "maps")
    expected = batch([{"a"}, {"b"}, set()], [{"a"}, None, {"b"}], multilabel=True)
    frame = pd.read_parquet(tmp_path / "maps")
    assert batch(frame["y"], frame["p"], multilabel=True) == expected
    acc = Accumulator(multilabel=True)
    for pairs in (y, pd.Series([[("a", 1)]] * 3), pd.Series([[("a", 0.7)]] * 3)):
        with warned(acc, "as a Parquet map does"):
            acc.update_many(pairs, [set()] * 3)
    assert batch([[("a", 3)]], [[("a", 3)]], multilabel=True).classes == [("a", 3)]


def test_a_nan_that_numpy_made_text_of():
    acc = Accumulator()
    with warned(acc, "y_pred holds the text 'nan'"):
        acc.update_many(["a", "b"], np.array(["a", np.nan]))
    assert batch(["nan", "en"], np.array(["en", "en"])).classes == ["en", "nan"]


# Rounding


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("make", [np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_integers_that_became_floats(make, sign):
    label = sign * (2**53 + 1)
    acc, y, floats = Accumulator(), make([label, 3]), make(np.array([label, np.nan]))
    with refused(acc, f'{label} is also there as the float.*dtype="Int64"'):
        acc.update_many(y, floats)
    with pytest.raises(ValueError, match="also there as the float"):
        Comparison().update_many(y, y, floats)
    with warned(acc, "may have been rounded"):
        acc.update_many(make(np.array([label, 3.0])), floats)
    assert batch(y, pd.Series([label, None], dtype="Int64")).accuracy() == 0.5


@pytest.mark.parametrize(("dtype", "limit"), [("f2", 2**11), ("f4", 2**24), ("f8", 2**53)])
def test_each_float_type_has_its_limit(dtype, limit):
    groups = Grouped()
    with warned(groups, "may have been rounded"):
        groups.update_many(np.array([limit], dtype), [1], [1])
    assert batch([limit - 1], np.array([limit - 1], dtype)).accuracy() == 1


def test_a_large_float_beside_its_own_integer():
    acc = Accumulator()
    with warned(acc, "may have been rounded"):
        acc.update(2**53, 2.0**53)
    for repeats in (1, 5000):
        with refused(acc, "as the float|been rounded", (ValueError, UserWarning)):
            acc.update_many([2**53, 2**53 + 1] * repeats, [2.0**53] * 2 * repeats)


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("tiny", [1e-30, 1e-19])
def test_weights_that_are_all_lost_to_rounding(tiny, window):
    acc, when = Accumulator(window=window, ignore=9), at(window, 0)
    for w in (tiny, [tiny, 0, 1], np.float32([0, tiny, 1]), pa.array([tiny] * 3)):
        with warned(acc, "scale the weights up"):
            acc.update_many([1, 2, 9], [1, 1, 1], w, **when)
    for w in (tiny, np.float32(tiny)):
        with warned(acc, "scale the weights up"):
            acc.update(1, 1, w, **when)
    acc.update_many([1, 2], [1, 1], 0, **when)
    acc.update_many([1, 2], [1, 2], [tiny, 1], **when)
    acc.update(1, 1, tiny, **when)
    acc.update_many([1], [1], [tiny], **when)
    assert (acc.n, acc.accuracy()) == (6, 1)


def test_tiny_weights_in_one_group_or_on_scores():
    groups, scores = Grouped(), ScoreAccumulator()
    groups.update("a", 1, 1)
    with warned(groups, "scale the weights up"):
        groups.update_many(["a", "b"], [1, 1], [1, 1], [1, 1e-30])
    with warned(groups, "scale the weights up"):
        groups.update("b", 1, 1, 1e-30)
    groups.update_many(["a", "b", "b"], [1, 1, 1], [1, 1, 1], [1e-30, 1e-30, 1])
    with warned(scores, "scale the weights up"):
        scores.update_many([0, 1], [0.1, 0.9], 1e-30)
    with warned(scores, "scale the weights up"):
        scores.update(1, 0.9, 1e-30)


# Ordinary input


@pytest.mark.parametrize("ordered", [False, True])
def test_shards_with_different_categories(tmp_path, ordered):
    shards = [[f"{shard}{i}" for i in range(100)] * 2 for shard in "ab"]
    for number, labels in enumerate(shards):
        frame = pd.DataFrame({"y": pd.Categorical(labels, ordered=ordered)})
        frame.to_parquet(tmp_path / f"{number}.parquet")
    column, labels = pq.read_table(tmp_path)["y"], shards[0] + shards[1]
    assert batch(column, pd.Series(pd.arrays.ArrowExtensionArray(column))) == batch(labels, labels)
    groups = Grouped()
    groups.update_many(column, labels, labels)
    assert len(groups) == 200
    lists = pa.chunked_array([pa.ListArray.from_arrays(range(201), part) for part in column.chunks])
    assert batch(lists, [{label} for label in labels], multilabel=True).accuracy() == 1


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_with_one_column_of_lists(frame):
    tags, acc = frame({"tags": [["a"], ["a", "b"]]}), Accumulator(multilabel=True)
    acc.update_many(tags, tags)
    acc.update_scores(tags, [[1, 0], [1, 1]], classes=["a", "b"], threshold=1)
    acc.update_many(frame({"c": [1, 0]}), [{"c"}, set()])
    assert acc.recall(None) == dict.fromkeys("abc", 1)


class OnlyDLPack:
    def __init__(self, values):
        self._array = np.array(values)

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


class OnDevice(OnlyDLPack):
    """Keeps to what the array API asks of a GPU array: it reaches the CPU only on request."""

    def __dlpack__(self, *, dl_device=None, stream=None, max_version=None, copy=None):
        if dl_device != (1, 0):
            raise BufferError("the memory is on the device")
        return self._array.__dlpack__()

    def __dlpack_device__(self):
        return 2, 0


@pytest.mark.parametrize("make", [OnlyDLPack, OnDevice])
def test_an_array_that_only_exports_dlpack(make):
    y, p, w, t = [0, 1, 1], [0, 1, 0], [1, 2, 3], [5, 6, 7]
    window = Within(timedelta(minutes=1))
    assert batch(*map(make, (y, p, w, t)), window=window) == batch(y, p, w, t, window=window)
    acc, groups = Accumulator(), Grouped()
    acc.update_scores(make(y), make(np.eye(2)[p]))
    groups.update_many(make([[4, 4, 4]]), make([y]), make([p]), flatten=True)
    assert acc.counts() == groups[4] == batch(y, p).counts()
    assert batch(make(np.eye(2)), make(np.eye(2)), multilabel=True).accuracy() == 1


def test_the_bfloat16_of_jax_and_tensorflow():
    y, scores = np.array([0, 1], bfloat16), np.array([[0.5, 0.25], [0.5, 0.75]], bfloat16)
    acc = Accumulator()
    acc.update_scores(y, scores, scores[:, 1])
    acc.update_scores(y, scores[:, 1], threshold=0.5)
    assert (acc.accuracy(), acc.total_weight) == (1, 3)
    with warned(acc, "may have been rounded"):
        acc.update_many([1, 1], np.array([1, 999], bfloat16))


@pytest.mark.parametrize(
    "make",
    [
        list,
        pa.array,
        pl.Series,
        lambda days: pa.array(days).to_pandas(),
        lambda d: list(pa.array(d)),
    ],
)
def test_a_date_is_its_midnight(make):
    window, days = Within(timedelta(days=2)), [1, 4, 3]
    expected = batch(days, days, t=[datetime(2024, 3, day) for day in days], window=window)
    assert (
        batch(days, days, t=make([date(2024, 3, day) for day in days]), window=window) == expected
    )
    expected.advance(date(2024, 3, 5))
    assert expected.classes == [4]


@pytest.mark.parametrize(("y", "scores"), [(1, 0.9), ("a", [0.1, 0.9]), ([1], np.float32(0.9))])
def test_one_sample_of_scores_is_sent_to_a_batch_of_one(y, scores):
    with pytest.raises(TypeError, match=r"batch of one, \[y_true\] and \[scores\]"):
        Accumulator().update_scores(y, scores, threshold=0.5)
