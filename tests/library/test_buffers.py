"""Columns that are read straight from their buffers give what their own library lists."""

import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import Accumulator, Grouped, ScoreAccumulator, Within
from streamavg._inputs import columns
from streamavg._inputs.arrow import read_arrow
from streamavg._inputs.columns import Vocabulary, read_column, read_columns
from streamavg._inputs.labels import plain
from tests.library.reference import batch, refused


def listed(column):
    return [column.label(at) for at in range(column.size)]


def read(values):
    return listed(read_column(values, "y", Vocabulary()))


def near_twins(letters):
    """Texts of every length around the readers' limits, which differ in one letter."""
    texts = [letters[0] * size for size in range(70)]
    for size in (1, 8, 12, 13, 32, 33, 48, 49, 69):
        texts += [texts[at] + x + texts[size - at - 1] for at in range(size) for x in letters[1:]]
    return np.random.default_rng(0).choice(np.array(texts, object), 5000).tolist()


def in_chunks(array):
    return pa.chunked_array([array[3:700], array[:0], array[700:]])


TEXT = {
    "list": list,
    "objects": lambda v: np.array(v, object),
    "polars": pl.Series,
    "polars categories": lambda v: pl.Series(v, dtype=pl.Categorical),
    "pandas": lambda v: pd.Series(v, dtype="string[pyarrow]"),
    "string": lambda v: in_chunks(pa.array(v[:3] + v)),
    "large": lambda v: in_chunks(pa.array(v[:3] + v, pa.large_string())),
    "view": lambda v: in_chunks(pa.array(v[:3] + v, pa.string_view())),
    "dictionary": lambda v: in_chunks(pa.array(v[:3] + v).dictionary_encode()),
}


@pytest.mark.parametrize("letters", ["ab\0", "aéĀ", "\x01ā\U00010101"], ids=ascii)
@pytest.mark.parametrize("make", TEXT.values(), ids=TEXT)
def test_texts_that_differ_in_one_letter(make, letters):
    texts = near_twins(letters)
    assert read(make(texts)) == texts
    texts[5::7] = [None] * len(texts[5::7])
    assert read(make(texts)) == texts


@pytest.mark.parametrize("make", [list, pa.array, np.array])
def test_more_texts_than_the_caches_hold(make):
    texts = [f"{'user' * (i % 11)}{i}" for i in range(20_000)] * 2
    column = read_column(make(texts), "y", Vocabulary())
    assert column.labels == texts[:20_000]
    assert column.values.tolist() == [*range(20_000)] * 2


@pytest.mark.parametrize("longest", [1, 8, 31, 32, 33, 69])
def test_numpy_text(longest):
    texts = near_twins("aéb") + near_twins("aéĀ")[:100]
    array = np.array(texts, f"U{longest}")
    assert read(array) == array.tolist()
    array = np.array([text.encode() for text in texts], f"S{longest}")
    assert read(array) == array.tolist()


OTHER_TYPES = [
    pa.array([date(2024, 1, 1), None, date(2024, 1, 2)]),
    pa.array([datetime(2024, 1, 1), None, datetime(2024, 1, 2)], pa.timestamp("ms", "Asia/Tokyo")),
    pa.array([timedelta(1), None, timedelta(2)]),
    pa.array([Decimal("1.0"), None, Decimal("20.0")]),
    pa.array([b"a", None, b"\xff"]),
    pa.array([True, None, False]),
    pa.array([-100, None, 2**40]),
    pa.array([-1, None, 3], pa.int8()),
    pa.array([200, None, 3], pa.uint8()),
    pa.array([-1.0, None, 3.0]),
    pa.array([7, None, 3]).dictionary_encode(),
]
if hasattr(pa, "json_"):
    OTHER_TYPES += [
        pa.array([UUID(int=1).bytes, None, UUID(int=2).bytes], pa.uuid()),
        pa.array([2, None, 0], pa.bool8()),
        pa.array(['"a"', None, "{}"], pa.json_()),
    ]


@pytest.mark.parametrize("values", OTHER_TYPES, ids=lambda values: str(values.type))
def test_other_types_are_read_from_buffers_too(values):
    column = in_chunks(values.take(np.arange(1000) % 3))
    assert read_arrow(column, lambda rows: column.take(rows).to_pylist()) is not None
    assert repr(read(column)) == repr(list(map(plain, column.to_pylist())))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("other", [0.0, -0.0, -1, 0.5, 2**23 - 1, 2**23, -(2**23) - 1, np.inf])
def test_floats_at_the_edges_of_the_quick_way(dtype, other):
    for gap in (5, np.nan, -np.nan):
        floats = np.array([1, gap, 2, other] * 9, dtype)
        assert read(floats) == list(map(plain, floats.tolist()))


def test_a_slice_of_many_categories():
    names = [f"class {i}" for i in range(3000)]
    column = pl.Series(names, dtype=pl.Enum(names))[1000:1300]
    for values in (column, column.to_arrow(), pa.chunked_array(column)):
        assert read(values) == read_column(values, "y", Vocabulary()).labels == names[1000:1300]


@pytest.mark.parametrize("classes", [5, 500])
@pytest.mark.parametrize("make", [pa.array, pl.Series, pd.Series, np.array])
def test_a_second_thread_reads_long_text(make, classes, monkeypatch):
    monkeypatch.setattr(columns, "_THREAD_ROWS", 100)
    y, p = np.random.default_rng(0).integers(classes, size=(2, 9000)).astype(str).tolist()
    if make is pd.Series:
        y, p = (pd.array(side, "string[pyarrow]") for side in (y, p))
    assert columns._is_slow_to_read(make(p))
    true, pred = read_columns({"y": make(y), "p": make(p)}, Vocabulary())
    assert (listed(true), listed(pred)) == (list(y), list(p))
    assert (true.labels is pred.labels) == (classes == 500)
    acc = Accumulator()
    with refused(acc, "row 8999: y_pred holds the text 'nan'"):
        acc.update_many(make(y), np.array([*p[1:], "nan"]))


def test_a_list_that_a_label_empties():
    class Meddler:
        def __hash__(self):
            values.clear()
            return 0

    values = ["a", Meddler(), "b"] * 100
    with pytest.raises(ValueError, match="changed its length"):
        read(values)


class OnlyStream:
    def __init__(self, values):
        self._values = values if isinstance(values, pa.Table) else pa.chunked_array([values])

    def __arrow_c_stream__(self, requested_schema=None):
        return self._values.__arrow_c_stream__(requested_schema)


def test_an_object_that_only_exports_a_stream(monkeypatch):
    y, p, w, t = ["a", "b", "b"], ["a", None, "b"], [1, 2, 3], [datetime(2024, 1, 1)] * 3
    window, scores = Within(timedelta(1)), pa.table({"b": [0.1, 0.9, 0.8], "a": [0.9, 0.1, 0.2]})
    assert batch(*map(OnlyStream, (y, p, w, t)), window=window) == batch(y, p, w, t, window=window)
    assert batch(OnlyStream(pa.table({"y": y})), pa.table({"p": p}).to_reader()) == batch(y, p)
    assert batch(OnlyStream([y[:2]]), [set(y)], multilabel=True).accuracy() == 1
    groups, ranked = Grouped(), ScoreAccumulator()
    groups.update_scores(OnlyStream(pa.table({"y": y, "w": w})), OnlyStream(y), OnlyStream(scores))
    ranked.update_many(OnlyStream(y), OnlyStream(scores))
    assert groups["b", 2].accuracy() == ranked.roc_auc("macro") == 1
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert read(pl.Series(p)) == p


def test_a_stream_that_fails():
    def batches():
        yield pa.record_batch({"y": [1]})
        raise KeyError("the disk is gone")

    acc = Accumulator()
    with refused(acc, "the disk is gone", Exception):
        acc.update_many(
            [1], pa.RecordBatchReader.from_batches(pa.schema({"y": pa.int64()}), batches())
        )


def test_a_column_of_tensors():
    tensors, acc = pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(3)), Accumulator()
    acc.update_scores([0, 1, 2], pa.chunked_array([tensors[:1], tensors[1:]]))
    assert acc.accuracy() == batch(tensors, np.eye(3), multilabel=True).accuracy() == 1
