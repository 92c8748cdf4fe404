"""Every container gives the state that its values give one by one."""

import array
import math
from collections import deque
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from ml_dtypes import bfloat16
from scipy import sparse

from streamavg import Accumulator, Fading, Grouped, Within, dumps
from tests.library.reference import SECOND, batch, one_by_one, refused


def strided(values):
    return np.repeat(values, 3)[::3]


def backwards(values):
    return np.array(values[::-1])[::-1]


def read_only(values):
    result = np.array(values)
    result.flags.writeable = False
    return result


def unaligned(values):
    return np.frombuffer(b"\0" + np.array(values, np.int64).tobytes(), np.int64, offset=1)


def masked(values):
    filler = next((value for value in values if value is not None), 0)
    data = [filler if value is None else value for value in values]
    return np.ma.array(data, mask=[value is None for value in values])


def chunks(values, change=lambda chunk: chunk):
    whole = pa.array(values)
    return pa.chunked_array([change(part) for part in (whole[:2], whole[2:2], whole[2:])])


def with_unused_categories(values):
    used = {value for value in values if value is not None}
    return pd.Categorical(values, categories=[*(f"unused {i}" for i in range(50)), *used])


def of(make, *kinds):
    """`make(values, kind)` for each kind, by name."""
    library = make.__module__.partition(".")[0]
    return {f"{library}-{kind}": lambda v, kind=kind: make(v, dtype=kind) for kind in kinds}


def arrow(*kinds):
    return {f"arrow-{kind}": lambda v, kind=kind: pa.array(v).cast(kind) for kind in kinds}


ANY_VALUES = {
    "list": list,
    "tuple": tuple,
    "iterator": iter,
    "deque": deque,
    "rows of one": lambda v: [[value] for value in v],
    "objects": lambda v: np.array(v, object),
    "masked": masked,
    "series with an index": lambda v: pd.Series(v, index=range(len(v), 0, -1), dtype=object),
    "pandas array": pd.array,
    "pandas frame": lambda v: pd.DataFrame({"y": pd.array(v)}),
    "pandas index": lambda v: pd.Index(pd.array(v)),
    "categorical": lambda v: pd.Series(pd.Categorical(v)),
    "unused categories": with_unused_categories,
    "pandas on arrow": lambda v: pd.Series(pd.arrays.ArrowExtensionArray(chunks(v))),
    "polars": pl.Series,
    "polars frame": lambda v: pl.DataFrame({"y": v}),
    "arrow": pa.array,
    "arrow slice": lambda v: pa.array(v[:1] + v)[1:],
    "arrow chunks": chunks,
    "arrow scalars": lambda v: list(pa.array(v)),
    "arrow table": lambda v: pa.table({"y": v}),
    "arrow runs": lambda v: pc.run_end_encode(pa.array(v)),
    "dictionary": lambda v: pa.array(v).dictionary_encode(),
    "dictionary with a null": lambda v: pa.array(v).dictionary_encode("encode"),
    "a dictionary for each chunk": lambda v: chunks(v, pc.dictionary_encode),
}
FULL = {
    "numpy": np.array,
    "numpy scalars": lambda v: list(np.array(v)),
    "0-d arrays": lambda v: [np.array(value) for value in v],
    "column": lambda v: np.array(v)[:, None],
    "strided": strided,
    "backwards": backwards,
    "read-only": read_only,
    "series": pd.Series,
}
INTS = (
    of(np.array, "i1", "u1", "i2", "u2", "i4", "u4", "u8", ">i2", ">i4", ">i8", ">u8")
    | of(np.array, "f2", "f4", "f8", ">f8", "g", "c16")
    | of(pd.Series, "uint8", "Sparse[int]")
    | {"unaligned": unaligned, "array.array": lambda v: array.array("h", v)}
)
NULLABLE_INTS = (
    of(pd.Series, "Int8", "UInt64", "Float32", "float64", "int16[pyarrow]")
    | of(pl.Series, pl.Int8, pl.UInt64, pl.Int128, pl.Float32, pl.Decimal(10, 2))
    | arrow(pa.uint8(), pa.uint64(), pa.float16(), pa.float32(), pa.decimal128(30, 2))
)
TEXT = (
    of(pd.Series, "string[python]", "string[pyarrow]", None)
    | of(pl.Series, pl.Categorical, pl.Enum(["z", "", "é", "b", "a"]), pl.Object)
    | arrow(pa.large_string(), pa.dictionary(pa.uint8(), pa.string()))
    | {"arrow-string_view": lambda v: pa.array(v, pa.string_view())}
)
if hasattr(np.dtypes, "StringDType"):
    TEXT |= of(np.array, np.dtypes.StringDType(na_object=None))
DAYS = [datetime(2024, 1, day) for day in (1, 2, 3)]
FAMILIES = {
    "ints": ([0, 1, 5, 100], FULL | INTS, ANY_VALUES | NULLABLE_INTS),
    "long ints": ([-(2**62) - 1, 2**53 + 1, 2**53], FULL, ANY_VALUES),
    "text": (["a", "b", "é", ""], FULL | of(np.array, ">U3"), ANY_VALUES | TEXT),
    "bools": ([False, True], FULL, ANY_VALUES),
    "dates": (DAYS, of(np.array, "M8[D]", "M8[ns]", ">M8[s]"), ANY_VALUES),
}
COLUMNS = [
    pytest.param(labels, make, name in nullable, id=f"{family}-{name}")
    for family, (labels, full, nullable) in FAMILIES.items()
    for name, make in (full | nullable).items()
]
EXPECTED = {}


def stream(labels, n, nullable):
    """Truths, predictions, and the text of their state."""
    key = (*map(repr, labels), n, nullable)
    if key not in EXPECTED:
        y, p = np.random.default_rng(0).integers(len(labels), size=(2, n)).tolist()
        y, p = [labels[i] for i in y], [labels[i] for i in p]
        if nullable:
            p[3::5] = [None] * len(p[3::5])
        EXPECTED[key] = y, p, dumps(one_by_one(zip(y, p, strict=True)))
    return EXPECTED[key]


@pytest.mark.parametrize(("labels", "make", "nullable"), COLUMNS)
def test_labels(labels, make, nullable):
    for n in (9, 5_000):
        y, p, text = stream(labels, n, nullable)
        assert dumps(batch(make(y), make(p))) == text
        assert dumps(batch(y, make(p))) == text
        if nullable:
            acc = Accumulator()
            with refused(acc, "row 3: the true label is missing"):
                acc.update_many(make(p), y)


@pytest.mark.parametrize(("labels", "make", "nullable"), COLUMNS)
def test_keys(labels, make, nullable):
    keys, grouped = stream(labels, 300, nullable)[0], Grouped()
    grouped.update_many(make(keys), [1] * 300, [1] * 300)
    assert repr({key: counts.n for key, counts in grouped.items()}) == repr(
        {key: keys.count(key) for key in sorted(labels)}
    )


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize(
    "empty",
    [
        [],
        (),
        np.empty(0),
        np.empty(0, np.int64),
        np.empty((0, 3)),
        np.empty(0, "U1"),
        pd.Series([], dtype=object),
        pd.Series([], dtype="string"),
        pd.Categorical([]),
        pl.Series([]),
        pl.Series([], dtype=pl.String),
        pa.array([]),
        pa.chunked_array([], pa.int64()),
        pa.chunked_array([], pa.list_(pa.string())),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_empty_batch(empty, multilabel):
    assert batch(empty, empty, [], multilabel=multilabel) == Accumulator(multilabel=multilabel)


@pytest.mark.parametrize(
    "nothing",
    [
        np.full(300, np.nan),
        np.ma.masked_all(300, int),
        pd.Series([pd.NA] * 300, dtype="string"),
        pd.Categorical([None] * 300),
        pl.Series([None] * 300),
        pl.Series([None] * 300, dtype=pl.String),
        pa.nulls(300),
        pa.nulls(300, pa.string()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_column_of_abstentions(nothing):
    assert batch(["a"] * 300, nothing) == batch(["a"] * 300, [None] * 300)


def test_integers_past_int64():
    labels = [0, 2**63, 2**64 - 1]
    for make in (np.array, pd.Series):
        assert batch(make(labels, dtype="uint64"), labels).recall(None) == dict.fromkeys(labels, 1)


def test_records_and_bytes():
    records = np.array([(1, "a"), (2, "b")], [("x", int), ("y", "U1")])
    assert batch(records, pd.MultiIndex.from_tuples([(1, "a"), (2, "b")])).accuracy() == 1
    assert batch(np.array([b"a", b"b"]), pa.array([b"a", b"b"])).accuracy() == 1


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        ("ab", TypeError, "one sample goes to update"),
        (1, TypeError, "one sample goes to update"),
        (None, TypeError, "one sample goes to update"),
        (np.array(1), ValueError, "one sample goes to update"),
        (pa.scalar(1), ValueError, "one sample goes to update"),
        ({1, 2}, TypeError, "pair by position"),
        ({1: 1, 2: 2}, TypeError, "pair by position"),
        (np.zeros((2, 3, 3), int), ValueError, r"shape \(2, 3, 3\).*flatten=True"),
        (np.zeros((1, 2), int), ValueError, r"shape \(1, 2\)"),
        (pd.DataFrame(np.eye(2)), ValueError, "argmax"),
        (pl.DataFrame(np.eye(2)), ValueError, "argmax"),
        (pa.table({"a": [1, 0], "b": [0, 1]}), ValueError, "argmax"),
        (sparse.eye(2), ValueError, "multilabel=True"),
        ([[1], [1, 2]], TypeError, "multilabel=True"),
        ([{1}, {2}], TypeError, "multilabel=True"),
        (pa.array([[1], [1, 2]]), TypeError, "multilabel=True"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_no_column(bad, error, message):
    acc = batch([1], [1])
    with refused(acc, message, error):
        acc.update_many([1, 2], bad)


WEIGHTS = {
    name: make
    for name, make in (ANY_VALUES | FULL | INTS | NULLABLE_INTS).items()
    if name not in ("rows of one", "numpy-c16", "arrow runs")
}


@pytest.mark.parametrize("make", WEIGHTS.values(), ids=WEIGHTS)
def test_weights(make):
    y, w = [1, 2, 3, 4], [3, 0, 1, 100]
    assert batch(y, y, make(w)) == one_by_one(zip(y, y, w, strict=True))


@pytest.mark.parametrize("make", [list, masked, pd.array, pl.Series, pa.array])
def test_a_missing_weight(make):
    acc = Accumulator()
    with refused(acc, "row 1: the weight is"):
        acc.update_many([1, 2], [1, 2], make([1, None]))


@pytest.mark.parametrize("w", [2, 2.0, np.float32(2), np.array(2), Decimal(2)], ids=repr)
def test_one_weight_for_all_rows(w):
    assert batch([1, 2], [1, 1], w) == batch([1, 2], [1, 1], [2, 2])


MOMENTS = [datetime(2024, 3, 1) + timedelta(seconds=s) for s in (0, 3, 1, 12, 2, 7)]
EAST = timezone(timedelta(hours=5, minutes=30))
TIMES = {
    "naive": list,
    "aware": lambda v: [t.replace(tzinfo=UTC).astimezone(EAST) for t in v],
    "seconds": lambda v: [t.replace(tzinfo=UTC).timestamp() for t in v],
    "whole seconds": lambda v: np.array(v, "M8[s]").astype(np.int32),
    "timestamps": lambda v: list(map(pd.Timestamp, v)),
    "pandas in a zone": lambda v: pd.Series(v).dt.tz_localize("UTC").dt.tz_convert(EAST),
    "index in a zone": lambda v: pd.DatetimeIndex(v, tz="UTC").tz_convert(EAST),
    "array in a zone": lambda v: pd.DatetimeIndex(v, tz="UTC").tz_convert(EAST).array,
    "polars in a zone": lambda v: pl.Series(v).dt.convert_time_zone("Asia/Tokyo"),
    "strided": lambda v: strided(np.array(v, "M8[us]")),
    "datetime64 scalars": lambda v: list(np.array(v, "M8[ns]")),
    **arrow(pa.timestamp("ms", "Asia/Tokyo")),
    **of(np.array, "M8[s]", "M8[ns]", ">M8[us]"),
    **{name: ANY_VALUES[name] for name in ("polars", "arrow chunks", "arrow scalars")},
    **{name: ANY_VALUES[name] for name in ("pandas on arrow", "categorical", "pandas frame")},
}


@pytest.mark.parametrize(
    "window", [Within(10 * SECOND), Fading(5 * SECOND)], ids=["within", "fading"]
)
@pytest.mark.parametrize("make", TIMES.values(), ids=TIMES)
def test_times(make, window):
    y = list(range(len(MOMENTS)))
    singly = one_by_one(zip(y, y, [1] * len(y), MOMENTS, strict=True), window=window)
    assert batch(y, y, t=make(MOMENTS), window=window) == singly


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]"])
def test_masked_times_are_not_taken_for_integers(dtype):
    values = np.array([10**9, 2 * 10**9], dtype)
    assert batch(values, np.ma.array(values, mask=[False, True])).accuracy() == 0.5


@pytest.mark.parametrize(
    "column",
    [
        pa.chunked_array(
            [pa.array([name, None] * 100).dictionary_encode("encode") for name in "ab"]
        ),
        pytest.param(
            hasattr(pa, "bool8") and pa.array([0, 1] * 200, pa.bool8()),
            marks=pytest.mark.skipif(not hasattr(pa, "bool8"), reason="new in pyarrow 18"),
        ),
        pl.Series(["7", None], dtype=pl.Enum([f"{i}" for i in range(5_000)])),
    ],
    ids=["null in a dictionary", "extension", "many categories"],
)
def test_unusual_columns(column):
    values = column.to_list() if isinstance(column, pl.Series) else column.to_pylist()
    acc, wanted = Accumulator(), Accumulator()
    acc.update_many([("x",)] * len(values), column, w=[[2]] * len(values))
    wanted.update_many([("x",)] * len(values), values, w=2)
    assert dumps(acc) == dumps(wanted)


FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.filterwarnings("error")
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
@pytest.mark.filterwarnings("error")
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
@pytest.mark.filterwarnings("error")
def test_an_array_that_only_exports_dlpack(make):
    y, p, w, t = [0, 1, 1], [0, 1, 0], [1, 2, 3], [5, 6, 7]
    window = Within(timedelta(minutes=1))
    assert batch(*map(make, (y, p, w, t)), window=window) == batch(y, p, w, t, window=window)
    acc, groups = Accumulator(), Grouped()
    acc.update_scores(make(y), make(np.eye(2)[p]))
    groups.update_many(make([[4, 4, 4]]), make([y]), make([p]), flatten=True)
    assert acc.counts() == groups[4] == batch(y, p).counts()
    assert batch(make(np.eye(2)), make(np.eye(2)), multilabel=True).accuracy() == 1


@pytest.mark.filterwarnings("error")
def test_the_bfloat16_of_jax_and_tensorflow():
    y, scores = np.array([0, 1], bfloat16), np.array([[0.5, 0.25], [0.5, 0.75]], bfloat16)
    acc = Accumulator()
    acc.update_scores(y, scores, scores[:, 1])
    acc.update_scores(y, scores[:, 1], threshold=0.5)
    assert (acc.accuracy(), acc.total_weight) == (1, 3)
    with refused(acc, "may have been rounded"):
        acc.update_many([1, 1], np.array([1, 999], bfloat16))


ONE_HOT = np.eye(5, dtype=int)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], ["1", "2"]), "the text '(.)' and the number \\1"),
        (([1, 2, math.nan], [1, 2, 2]), "row 2: the true label is missing"),
        ((np.array([1, 2, math.nan]), [1, 2, 2]), "row 2: the true label is missing"),
        (([1, 2], [1, 2], [1, math.nan]), "row 1: the weight is nan"),
        (([1, 2], [1, 2], np.array([1, math.inf])), "row 1: the weight is inf"),
        (([1, 2], [1, 2], np.array([1, -2])), "row 1: the weight is -2"),
        (([1, 0], [0.9, 0.2]), "update_scores"),
        (([1, 0], np.array([0.9, 0.2])), "update_scores"),
        (([1, 0], np.array([[0.1, 0.9], [0.8, 0.2]])), "update_scores"),
        (([1, 0], [[0.1, 0.9], [0.8, 0.2]]), "update_scores"),
        (([1, 2, 3], [1, 2]), "3 rows but y_pred has 2"),
        ((np.arange(3), np.arange(2)), "3 rows but y_pred has 2"),
        ((ONE_HOT, ONE_HOT[::-1]), "argmax.*flatten.*multilabel"),
        ((ONE_HOT.tolist(), ONE_HOT.tolist()), "argmax.*flatten.*multilabel"),
    ],
)
def test_columns_that_cannot_be_counted_are_refused(arguments, message):
    acc = batch([7], [8])
    with refused(acc, message):
        acc.update_many(*arguments)
