"""A column of labels, from any container, as integers that the core can read."""

import re
import threading
from collections import deque
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from streamavg._core.distinct import Distinct, factorize, integers
from streamavg._core.loops import small_codes, whole_numbers
from streamavg._errors import in_row
from streamavg._inputs.arrays import (
    Array,
    Ints,
    arrow_backed,
    as_array,
    as_sequence,
    contiguous,
    exact_limit,
    is_array,
    library,
    shape_of,
    sole_column,
    with_shape,
)
from streamavg._inputs.arrow import FEW_CATEGORIES, Coded, Numbers, read_arrow
from streamavg._inputs.labels import Label, plain
from streamavg._inputs.rounding import (
    EXACT_IN_FLOATS,
    LOST_IN_TEXT,
    check_large_floats,
    check_not_lost,
    lost_in_text,
)
from streamavg._inputs.settings import Settings

_OPEN = Settings()
_MAY_BE_LOST = frozenset({float, np.float64, np.float32, np.float16, np.str_, np.bytes_})
_TEXT_OR_FLOAT = re.compile(r"(large_)?str(ing)?(_view)?|[<|][US]\d+|float\d*|double", re.I)
_THREAD_ROWS = 2**17  # from here up, a second thread saves more than it costs
_MANY_LABELS = 64
_recent: deque[tuple[object, list[Label]]] = deque(maxlen=4)


class Column(NamedTuple):
    """Integer labels or, with `labels`, positions in that list, where -1 is a missing label.

    In multilabel, sample i has the values from `starts[i]` up to `starts[i + 1]`. In a truth,
    `unknown` may mark some of them as labels that the sample may or may not have.
    """

    values: Array
    labels: list[Label] | None = None
    starts: Ints | None = None
    unknown: Array | None = None

    @property
    def size(self) -> int:
        return len(self.values) if self.starts is None else len(self.starts) - 1

    def take(self, rows: Ints) -> "Column":
        if self.starts is None:
            return Column(self.values.take(rows), self.labels)
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = starts_of(sizes)
        picked = np.arange(starts[-1]) + (self.starts[rows] - starts[:-1]).repeat(sizes)
        unknown = None if self.unknown is None else self.unknown[picked]
        return Column(self.values[picked], self.labels, starts, unknown)

    def label(self, at: int) -> Label:
        """The plain label that a value stands for."""
        value = int(self.values[at])
        return value if self.labels is None else None if value < 0 else plain(self.labels[value])

    def distinct(self) -> set[Label]:
        """The plain labels that occur. A missing one is not among them."""
        ends = [int(self.values.min()), int(self.values.max())] if len(self.values) else []
        if not ends or ends[1] - ends[0] < 2:
            codes = ends
        elif ends[1] - ends[0] < len(self.values):  # which needs no sorting
            offsets = np.subtract(self.values, ends[0], dtype=np.int64, casting="unsafe")
            codes = (np.flatnonzero(np.bincount(offsets)) + ends[0]).tolist()
        else:
            codes = np.unique(self.values).tolist()
        if self.labels is None:
            return set(codes)
        return {plain(self.labels[code]) for code in codes if code >= 0} - {None}

    def is_in(self, chosen: Set[Label]) -> Array:
        """Whether each value stands for one of these plain labels."""
        codes, positions = np.unique(self.values, return_inverse=True)
        labels = codes.tolist()
        if self.labels is not None:
            labels = [None if code < 0 else plain(self.labels[code]) for code in labels]
        return np.array([label in chosen for label in labels], bool)[positions]


def starts_of(sizes: Array | Sequence[int]) -> Ints:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=starts[1:])
    return starts


class Vocabulary:
    """The distinct objects of a batch. Columns that share one give a label the same position."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or _OPEN
        self._labels: list[Label] = []
        self._codes: dict[Label, int] = {}

    def fresh(self) -> "Vocabulary":
        return Vocabulary(self._settings)

    def column(self, values: Sequence[object] | Array) -> Column:
        known = len(self._labels)
        column = Column(factorize(values, self._labels, self._codes), self._labels)
        new = self._labels[known:]
        if not _MAY_BE_LOST.isdisjoint(map(type, new)):
            for label in new:
                if not (isinstance(label, np.character) and label in self._settings.declared):
                    check_not_lost(label, self._settings.ignore)
        return column

    def check_floats(self, labels: Iterable[float], limit: int = EXACT_IN_FLOATS) -> None:
        """Refuse floats from `limit` up, which stand for more than one integer."""
        check_large_floats(labels, self._settings.ignore, limit)

    def check_numpy_text(self, column: Column, name: str) -> None:
        """Refuse the text that numpy makes of a missing value, unless the settings name it."""
        for text in LOST_IN_TEXT.intersection(column.labels or ()) - self._settings.ignore:
            if text not in self._settings.declared and (rows := column.is_in({text})).any():
                raise in_row(int(rows.argmax()), lost_in_text(name, text))


def read_columns(given: Mapping[str, object], vocabulary: Vocabulary) -> list[Column]:
    """Several columns of one batch, by name. A second thread may read the last."""
    *others, (last_name, last) = given.items()
    if not (_is_slow_to_read(last) and any(_is_slow_to_read(values) for _, values in others)):
        return [read_column(values, name, vocabulary) for name, values in given.items()]
    aside: list[Column] = []

    def read_last() -> None:
        with suppress(Exception):  # this thread will meet it again, in its turn
            aside.append(read_column(last, last_name, vocabulary.fresh()))

    thread = threading.Thread(target=read_last)
    with suppress(RuntimeError):  # no thread can start
        thread.start()
    try:
        columns = [read_column(values, name, vocabulary) for name, values in others]
    finally:
        if thread.ident is not None:
            thread.join()
    return _coded_alike([*columns, *(aside or [read_column(last, last_name, vocabulary)])])


def _is_slow_to_read(values: object) -> bool:
    """Whether this is a long column that takes a pass, which frees the GIL, to become integers."""
    source = library(values)
    if source == "pyarrow" and hasattr(values, "null_count") and isinstance(values, Sized):
        shape: tuple[int, ...] = (len(values),)
    else:
        shape = shape_of(values) if source in ("numpy", "pandas", "polars") else ()
    if len(shape) != 1 or shape[0] < _THREAD_ROWS:
        return False
    kind = getattr(values, "type" if source == "pyarrow" else "dtype", None)
    return getattr(kind, "storage", "") != "python" and bool(
        _TEXT_OR_FLOAT.fullmatch(str(kind).removesuffix("[pyarrow]"))
    )


def _coded_alike(columns: list[Column]) -> list[Column]:
    """With many labels, hits are counted more quickly where both sides have one code for them."""
    if not all(_MANY_LABELS < len(each.labels or ()) < each.size // 8 for each in columns):
        return columns
    shared, result = Vocabulary(), []
    for column in columns:
        places, labels, *_ = shared.column(column.labels or ())
        is_same = (places == np.arange(len(places))).all()
        codes = column.values if is_same else np.append(places, np.int32(-1)).take(column.values)
        result.append(Column(codes, labels))
    return result


def read_column(values: object, name: str, vocabulary: Vocabulary) -> Column:
    if type(values) is np.ndarray:
        return _from_numpy(as_array(values), name, vocabulary)
    if isinstance(values, Column):
        return values
    source = library(values)
    if source == "arrow" and (found := read_arrow(values)) is not None:
        return _from_buffers(found, name, vocabulary)
    if source not in ("pandas", "polars") or len(shape := shape_of(values)) != 1:
        values = sole_column(with_shape(values))
        source, shape = library(values), shape_of(values)
    if source == "pandas" and len(shape) < 2:
        return _from_pandas(values, name, vocabulary)
    if source in ("polars", "pyarrow") and len(shape) < 2:
        return _from_arrow(values, name, vocabulary)
    if source == "scipy":
        raise _wrong_shape(name, shape)
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "iub" and len(shape) == 1:
        return _from_buffers(Numbers(values.data, np.ma.getmaskarray(values)), name, vocabulary)
    if not is_array(values):
        listed = as_sequence(values, name)
        if (whole := integers(listed)) is not None:
            return Column(whole)
        if not (listed and (type(listed[0]) is list or shape_of(listed[0]))):
            return vocabulary.column(listed)
        values = np.array(listed, object)
    return _from_numpy(as_array(values), name, vocabulary)


def _wrong_shape(name: str, shape: tuple[int, ...]) -> ValueError:
    if not shape:
        return ValueError(f"{name} is one value, not a batch: one sample goes to update")
    return ValueError(
        f"{name} has shape {shape}, but needs one label for each row. For scores or one-hot "
        "rows take argmax(axis=1). An Accumulator also takes scores in update_scores, masks or "
        "sequences with flatten=True, and several labels a row with multilabel=True"
    )


def _from_numpy(array: Array, name: str, vocabulary: Vocabulary) -> Column:
    if array.ndim != 1:
        if array.ndim == 0 or (array.shape[1:] != (1,) and len(array)):
            raise _wrong_shape(name, array.shape)
        array = array.reshape(-1)
    kind = array.dtype.kind
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = array.copy() if array.dtype.isnative else array.astype(array.dtype.newbyteorder())
    if kind == "i" or (kind == "u" and (array.itemsize < 8 or array.max(initial=0) < 2**63)):
        return Column(array)
    if kind == "b":
        codes = array.view(np.uint8)  # a bool that is itself a view may be any byte
        return Column(codes if codes.max(initial=0) < 2 else codes.clip(0, 1), [False, True])
    if kind == "f":
        return _from_floats(array, vocabulary)
    if kind in "uUSMm" and array.itemsize:
        column = _by_bytes(array)
    else:
        column = vocabulary.column(array if kind == "O" else array.tolist())
    if kind in "UST" and not hasattr(array.dtype, "na_object"):
        vocabulary.check_numpy_text(column, name)
    return column


def _by_bytes(array: Array, missing: Array | None = None) -> Column:
    distinct = Distinct(len(array))
    distinct.add_items(contiguous(array, array.dtype), missing)
    values = array[distinct.first_rows()]
    return Column(distinct.codes, list(values) if array.dtype.kind in "Mm" else values.tolist())


def _from_floats(array: Array, vocabulary: Vocabulary) -> Column:
    limit = exact_limit(array.dtype)
    if limit >= 2**24 and array.itemsize <= 8 and (found := whole_numbers(array)) is not None:
        whole, has_nan = found
        if not has_nan:
            return Column(whole)
        if (top := int(whole.max())) < max(len(whole) // 8, FEW_CATEGORIES):
            return Column(whole, list(range(top + 1)))
    codes, labels, *_ = _by_bytes(array)
    vocabulary.check_floats(labels or (), limit)
    return Column(codes, list(map(plain, labels or ())))


def _from_buffers(found: Numbers | Coded, name: str, vocabulary: Vocabulary) -> Column:
    if isinstance(found, Coded):
        return Column(*found)
    values, missing = found
    if missing is None or not missing.any():
        return _from_numpy(values, name, vocabulary)
    if values.dtype.kind == "f":
        return _from_floats(np.where(missing, values.dtype.type("nan"), values), vocabulary)
    missing = np.ascontiguousarray(missing)
    codes, top = small_codes(contiguous(values, np.int64), missing)
    if top >= max(len(values) // 8, FEW_CATEGORIES):
        return _by_bytes(values, missing)
    return Column(codes, [False, True] if values.dtype.kind == "b" else list(range(top + 1)))


def _from_pandas(values: Any, name: str, vocabulary: Vocabulary) -> Column:
    dtype = values.dtype
    if isinstance(dtype, np.dtype) or getattr(dtype, "storage", "") == "python":
        return _from_numpy(np.asarray(getattr(values, "values", values)), name, vocabulary)
    if hasattr(dtype, "storage") and (held := arrow_backed(values)) is not values:
        return _from_arrow(held, name, vocabulary)
    array = getattr(values, "array", values)
    if isinstance(
        mask := getattr(array, "_mask", None), np.ndarray
    ):  # no public view takes no copy
        return _from_buffers(Numbers(array._data, mask), name, vocabulary)
    codes, categories = (
        (array.codes, array.categories) if hasattr(array, "codes") else array.factorize()
    )
    if len(categories) <= max(len(codes), 8 * FEW_CATEGORIES):
        codes, labels = np.ascontiguousarray(codes), _listed(categories)
    else:  # a short column costs its length, not the number of categories
        used, positions = np.unique(np.append(codes, -1), return_inverse=True)
        codes, labels = positions[:-1] - 1, categories.take(used[1:]).tolist()
    if labels and type(labels[0]) is float:
        vocabulary.check_floats(label for label in labels if type(label) is float)
    return Column(codes, labels)


def _listed(categories: Any) -> list[Label]:
    """The batches of a stream share their categories, and pandas is slow to list them."""
    for known, labels in tuple(_recent):
        if known is categories:
            return labels
    listed: list[Label] = categories.tolist()
    if len(listed) <= 8 * FEW_CATEGORIES:
        _recent.appendleft((categories, listed))
    return listed


def _from_arrow(values: Any, name: str, vocabulary: Vocabulary) -> Column:
    """A column of polars or pyarrow."""
    if not hasattr(values, "null_count"):
        raise _wrong_shape(name, ())
    if library(values) == "pyarrow":
        found = read_arrow(values, lambda rows: values.take(rows).to_pylist())
    elif (
        (dtype := values.dtype).is_integer() and "128" not in str(dtype) and not values.null_count()
    ):
        found = Numbers(values.to_numpy(), None)  # a view, at less cost than an export
    elif type(dtype).__name__ != "Object" and hasattr(values, "__arrow_c_stream__"):
        found = read_arrow(values, lambda rows: values.gather(rows).to_list())
    else:
        found = None
    if found is not None:
        return _from_buffers(found, name, vocabulary)
    listed = values.to_pylist() if library(values) == "pyarrow" else values.to_list()
    return read_column(listed, name, vocabulary)
