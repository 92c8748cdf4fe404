"""A column of labels, from any container, as integers that the core can read."""

from collections import deque
from collections.abc import Callable, Iterable, Set
from typing import Any, NamedTuple

import numpy as np

from streamavg._core.loops import factorize
from streamavg._errors import in_row
from streamavg._inputs.arrays import (
    Array,
    Ints,
    as_array,
    as_sequence,
    as_unsigned,
    fits_numpy,
    is_array,
    library,
    sole_column,
)
from streamavg._inputs.labels import Label, plain
from streamavg._inputs.rounding import EXACT_IN_FLOATS, check_large_floats
from streamavg._inputs.settings import Settings

_FEW_CATEGORIES = 2048
_OPEN = Settings()
_FLOATS = frozenset({float, np.float64})
_recent: deque[tuple[Any, list[Label]]] = deque(maxlen=4)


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
        codes = ends if ends and ends[1] - ends[0] < 2 else np.unique(self.values).tolist()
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


def starts_of(sizes: Any) -> Ints:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=starts[1:])
    return starts


class Vocabulary:
    """The distinct objects of a batch. Columns that share one give a label the same position."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or _OPEN
        self._labels: list[Label] = []
        self._codes: dict[Any, int] = {}

    def column(self, values: list[Any] | tuple[Any, ...]) -> Column:
        known = len(self._labels)
        column = Column(factorize(values, self._labels, self._codes), self._labels)
        new = self._labels[known:]
        if not _FLOATS.isdisjoint(map(type, new)):
            self.check_floats([label for label in new if type(label) in _FLOATS])
        return column

    def check_floats(self, labels: Iterable[float], limit: int = EXACT_IN_FLOATS) -> None:
        """Refuse floats from `limit` up, which stand for more than one integer."""
        check_large_floats(labels, self._settings.ignore, limit)

    def check_numpy_text(self, column: Column, name: str) -> None:
        """Refuse the text that numpy makes of a missing value, unless the settings name it."""
        for text in ("nan", "<NA>", b"nan"):
            if text in self._codes and text not in {
                *self._settings.declared,
                *self._settings.ignore,
            }:
                for row in np.flatnonzero(column.values == self._codes[text])[:1]:
                    error = ValueError(
                        f"{name} holds the text {text!r}, which is what numpy makes of a missing "
                        "value among text: give the original values as a list, or in an array with "
                        "dtype=object. If it is a label, give this array's tolist()"
                    )
                    raise in_row(row, error)


def read_column(values: Any, name: str, vocabulary: Vocabulary) -> Column:
    if type(values) is not np.ndarray:
        if isinstance(values, Column):
            return values
        values = sole_column(values)
        source = library(values)
        if source in _READERS and len(getattr(values, "shape", ())) < 2:
            return _READERS[source](values, name, vocabulary)
        if source == "scipy":
            raise _wrong_shape(name, values.shape)
        if not is_array(values):
            values = as_sequence(values, name)
            if not (values and (type(values[0]) is list or getattr(values[0], "ndim", 0))):
                return vocabulary.column(values)
            values = np.array(values, object)
    return _from_numpy(as_array(values), name, vocabulary, getattr(values, "dtype", None))


def _wrong_shape(name: str, shape: tuple[int, ...]) -> ValueError:
    if not shape:
        return ValueError(f"{name} is one value, not a batch: one sample goes to update")
    return ValueError(
        f"{name} has shape {shape}, but needs one label for each row. For scores or one-hot "
        "rows take argmax(axis=1), and for masks ravel(). An Accumulator also takes scores in "
        "update_scores, masks or sequences with flatten=True, and several labels a row with "
        "multilabel=True"
    )


def _from_numpy(array: Array, name: str, vocabulary: Vocabulary, held_as: Any = None) -> Column:
    """`held_as` is the type that the user's container had, which numpy may lack."""
    if array.ndim != 1:
        if array.ndim == 0 or (array.shape[1:] != (1,) and len(array)):
            raise _wrong_shape(name, array.shape)
        array = array.reshape(-1)
    kind = array.dtype.kind
    if kind == "i" or (kind == "u" and (array.itemsize < 8 or array.max(initial=0) < 2**63)):
        if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
            array = array.astype(array.dtype.newbyteorder("="), order="C")
        return Column(array)
    if kind == "b":
        return Column(array.astype(np.uint8), [False, True])
    if kind == "f":
        return _from_floats(array, vocabulary, held_as)
    if kind in "Mm":
        labels, positions = np.unique(array, return_inverse=True)
        return Column(positions, list(labels))
    column = vocabulary.column(array.tolist())
    if kind in "UST" and not hasattr(array.dtype, "na_object"):
        vocabulary.check_numpy_text(column, name)
    return column


def _from_floats(array: Array, vocabulary: Vocabulary, held_as: Any) -> Column:
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    is_whole = (whole == array).all()
    if is_whole and as_unsigned(whole).max(initial=0) < 256:
        return Column(whole)
    limit = 2 ** (np.finfo(array.dtype).nmant + 1)
    if array.itemsize == 4 and held_as is not array.dtype and "bfloat16" in str(held_as):
        limit = 256
    if is_whole and max(int(whole.max()), -int(whole.min())) < min(limit, 2**63 - 1):
        return Column(whole)
    distinct, positions = np.unique(array, return_inverse=True)
    vocabulary.check_floats(labels := distinct.tolist(), limit)
    return Column(positions, list(map(plain, labels)))


def _coded(
    codes: Array, categories: Any, listed: Callable[[Any], list[Label]], vocabulary: Vocabulary
) -> Column:
    """A categorical column. A short one costs its length, not the number of categories."""
    if len(categories) <= max(len(codes), _FEW_CATEGORIES):
        codes, labels = np.ascontiguousarray(codes), listed(categories)
    else:
        take = categories.take if hasattr(categories, "take") else categories.gather  # polars
        used, positions = np.unique(np.append(codes, -1), return_inverse=True)
        codes, labels = positions[:-1] - 1, listed(take(used[1:]))
    if float in map(type, labels[:2]):  # the first may be None
        vocabulary.check_floats([label for label in labels if type(label) is float])
    return Column(codes, labels)


def _listed_pandas(categories: Any) -> list[Label]:
    """The batches of a stream share their categories, and pandas is slow to list them."""
    for known, labels in tuple(_recent):
        if known is categories:
            return labels
    listed: list[Label] = categories.tolist()
    if len(listed) <= _FEW_CATEGORIES:
        _recent.appendleft((categories, listed))
    return listed


def is_short_arrow(values: Any) -> bool:
    """Whether this is an Arrow column that is quicker to read as a list."""
    return library(values) == "pyarrow" and hasattr(values, "null_count") and len(values) < 256


def _from_pandas(values: Any, name: str, vocabulary: Vocabulary) -> Column:
    if isinstance(values.dtype, np.dtype) or getattr(values.dtype, "storage", "") == "python":
        return _from_numpy(np.asarray(values), name, vocabulary)
    array = getattr(values, "array", values)
    if hasattr(values.dtype, "pyarrow_dtype"):
        return _from_arrow(array.__arrow_array__(), name, vocabulary)
    codes, categories = (
        (array.codes, array.categories) if hasattr(array, "codes") else array.factorize()
    )
    return _coded(codes, categories, _listed_pandas, vocabulary)


def _from_polars(values: Any, name: str, vocabulary: Vocabulary) -> Column:
    import polars as pl

    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        if values.dtype != pl.Enum:
            values = values.cast(pl.Enum(values.drop_nulls().unique().cast(pl.String)))
        codes = values.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return _coded(codes, values.dtype.categories, lambda labels: labels.to_list(), vocabulary)
    if values.dtype.is_numeric() and not values.null_count() and fits_numpy(values):
        return _from_numpy(values.to_numpy(), name, vocabulary)
    return read_column(values.to_list(), name, vocabulary)


def _from_arrow(values: Any, name: str, vocabulary: Vocabulary) -> Column:
    import pyarrow as pa

    if not isinstance(values, pa.Array | pa.ChunkedArray):
        raise _wrong_shape(name, ())
    kind = values.type
    if (pa.types.is_integer(kind) or pa.types.is_floating(kind)) and not values.null_count:
        return _from_numpy(values.to_numpy(), name, vocabulary)
    unusual = pa.types.is_nested(kind)
    if pa.types.is_dictionary(kind):  # Arrow cannot join dictionaries that hold a null
        unusual = any(chunk.dictionary.null_count for chunk in getattr(values, "chunks", ()))
    if unusual or pa.types.is_null(kind) or is_short_arrow(values):
        return read_column(values.to_pylist(), name, vocabulary)
    try:
        values = _one_dictionary(
            values if pa.types.is_dictionary(kind) else values.dictionary_encode()
        )
    except pa.ArrowNotImplementedError:  # which types it can encode depends on its version
        return read_column(values.to_pylist(), name, vocabulary)
    codes = values.indices
    if codes.null_count or not pa.types.is_signed_integer(codes.type):
        codes = codes.cast(pa.int64()).fill_null(-1)
    return _coded(
        codes.to_numpy(), values.dictionary, lambda labels: labels.to_pylist(), vocabulary
    )


def _one_dictionary(values: Any) -> Any:
    """An Arrow column of categories as one array."""
    import pyarrow as pa

    if not hasattr(values, "chunks"):
        return values
    if values.num_chunks == 1:
        return values.chunk(0)
    # Each chunk may have categories of its own, and together too many for its narrow codes.
    return values.cast(pa.dictionary(pa.int32(), values.type.value_type)).combine_chunks()


_READERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
