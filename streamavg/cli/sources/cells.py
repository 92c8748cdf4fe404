"""A column of cells as the file has them: an Arrow array, or a list where their types differ.

The usual files never import `pyarrow.compute`, which takes as long as reading a million rows.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array
from streamavg.cli.sources.texts import TextTable

Cells: TypeAlias = "pa.Array | list[object]"
_Value = TypeVar("_Value")
_Read = TypeVar("_Read")


class Coded(NamedTuple, Generic[_Value]):
    """A column as its distinct values, and each row's place among them."""

    values: list[_Value]
    codes: Array

    def map(self, read: Callable[[_Value], _Read]) -> "Coded[_Read]":
        """Call `read` once for each distinct value. A refusal names the first row that has it."""
        values: list[_Read] = []
        try:
            values.extend(map(read, self.values))
        except ValueError as error:
            raise in_row(self.row_of(len(values)), error) from None
        return Coded(values, self.codes)

    def row_of(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def used(self) -> "Coded[_Value]":
        """Without the values that no row has, as in a slice or a stored dictionary."""
        is_used = np.bincount(self.codes, minlength=len(self.values)) > 0
        if is_used.all():
            return self
        values = list(itertools.compress(self.values, is_used))
        return Coded(values, (is_used.cumsum() - 1).take(self.codes))

    def rows(self, dtype: DTypeLike = object) -> Array:
        """Each row's value."""
        return np.fromiter(self.values, dtype, len(self.values)).take(self.codes)


def coded(column: Cells) -> Coded[object]:
    """The form in which each distinct cell is read only once. It may hold unused values."""
    if isinstance(column, list):
        try:
            places = {value: i for i, value in enumerate(dict.fromkeys(column))}
        except TypeError:  # lists of labels
            return Coded(column, np.arange(len(column)))
        codes = np.fromiter(map(places.__getitem__, column), np.int32, len(column))
        return Coded(list(places), codes)
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return coded(listed(column))
    column = encoded(column)
    if column.null_count or len(column.dictionary) > len(column):
        used = column.indices.dictionary_encode("encode")
        return Coded(listed(column.dictionary.take(used.dictionary)), used.indices.to_numpy())
    return Coded(listed(column.dictionary), column.indices.to_numpy())


def listed(column: Cells) -> list[object]:
    """Python's values. Its times have no nanoseconds, so a time that has some becomes text."""
    if isinstance(column, list):
        return column
    if pa.types.is_map(column.type):
        return [pairs if pairs is None else dict(pairs) for pairs in column.to_pylist()]
    if getattr(column.type, "unit", None) != "ns":
        return list(column.to_pylist())
    pairs = zip(column, column.cast(pa.int64()).to_pylist(), strict=True)
    return [(time.cast(pa.string()) if ns and ns % 1000 else time).as_py() for time, ns in pairs]


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string())


def text_buffers(column: pa.Array) -> tuple[Array, Array]:
    """The offsets and the bytes of a column of text."""
    _, offsets, data = column.buffers()
    kind = np.dtype(np.int32 if column.type == pa.string() else np.int64)
    ends = np.frombuffer(offsets, kind, len(column) + 1, column.offset * kind.itemsize)
    return ends, np.frombuffer(data or b"\0", np.uint8)


def texts_of(table: TextTable) -> pa.Array:
    return pa.LargeStringArray.from_buffers(table.size, *map(pa.py_buffer, table.buffers()))


def encoded(column: pa.Array) -> pa.Array:
    """An Arrow column with a dictionary."""
    if pa.types.is_dictionary(column.type):
        return column
    if not is_text(column) or column.null_count:
        return column.dictionary_encode()
    table = TextTable()
    codes = table.codes(*text_buffers(column), True)
    values = pa.concat_arrays([texts_of(table)])  # a copy, without the table's spare room
    return with_dictionary(codes, values)


def with_dictionary(codes: Array, values: pa.Array) -> pa.Array:
    """pyarrow would import `numpy.ma` to convert the codes."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(codes))]
    indices = pa.Array.from_buffers(pa.from_numpy_dtype(codes.dtype), len(codes), buffers)
    return pa.DictionaryArray.from_arrays(indices, values, safe=False)


def whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def decoded(column: Cells) -> pa.Array:
    """An Arrow column without its dictionary, or a list of text as an Arrow column."""
    if isinstance(column, list):
        return pa.array(column, pa.string())
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def taken(column: Cells, rows: slice | Array) -> Cells:
    if isinstance(rows, slice):
        return column[rows]
    return [column[i] for i in rows.tolist()] if isinstance(column, list) else column.take(rows)


def end_to_end(parts: Sequence[Cells]) -> Cells:
    kinds = {None if isinstance(part, list) else part.type for part in parts}
    if None in kinds or len(kinds) > 1:
        return list(itertools.chain.from_iterable(map(listed, parts)))
    return pa.concat_arrays(parts)
