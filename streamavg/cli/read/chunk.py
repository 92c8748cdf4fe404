"""Some rows of a file, as every format hands them over."""

import bisect
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row, reason_of, row_of
from streamavg._inputs.arrays import Array
from streamavg.cli._messages import InputError, in_option_names
from streamavg.cli.read.names import Wanted

_MOST_JOINED, _ENOUGH_CELLS = 32, 2**22


class Chunk(NamedTuple):
    """The wanted columns of some rows, with their cells as the file has them."""

    columns: dict[Wanted, Any]  # each an Arrow array or a list
    place: Callable[[int], str]  # a row's place in the file, such as "line 7"
    decimal_comma: bool = False  # whether the file's form says that 1,250 is not a thousand

    @property
    def size(self) -> int:
        return len(next(iter(self.columns.values())))

    def of(self, option: str) -> list[Wanted]:
        """The columns that an option asked for."""
        return [column for column in self.columns if column.option == option]

    def one(self, option: str) -> Any:
        """The cells of an option's only column."""
        return self.columns[self.of(option)[0]]


def numbered(noun: str, before: int, row: int) -> str:
    """A row's place in a format that has no lines."""
    return f"{noun} {before + row + 1}"


@contextmanager
def placing_errors(path: str, place: Callable[[int], str]) -> Iterator[None]:
    """Turn a refusal into a message that names the file and, if it is about a row, its place."""
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too
        raise
    except (ValueError, pa.ArrowException) as error:
        where = path if (row := row_of(error)) is None else f"{path}, {place(row)}"
        raise InputError(f"{where}: {in_option_names(reason_of(error))}") from None


def enlarged(chunks: Iterator[Chunk], join: bool) -> Iterator[tuple[Chunk, bool]]:
    """A file's chunks, each with whether it is the last.

    A batch has a cost for each group in it, so `join` makes few large chunks of many small ones.
    """
    held: list[Chunk] = []
    for chunk in chunks:
        cells = sum(one.size * len(one.columns) for one in held)
        if len(held) == (_MOST_JOINED if join else 1) or cells >= _ENOUGH_CELLS:
            yield _joined(held), False
            held = []
        held.append(chunk)
    if held:
        yield _joined(held), True


def _joined(chunks: Sequence[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    starts = [0, *itertools.accumulate(chunk.size for chunk in chunks)]
    places = [chunk.place for chunk in chunks]

    def place(row: int) -> str:
        i = bisect.bisect(starts, row) - 1
        return places[i](row - starts[i])

    columns = {
        one: _end_to_end([chunk.columns[one] for chunk in chunks]) for one in chunks[0].columns
    }
    return Chunk(columns, place, chunks[0].decimal_comma)


def _end_to_end(parts: list[Any]) -> Any:
    if isinstance(parts[0], list):
        return list(itertools.chain.from_iterable(parts))
    if pa.types.is_dictionary(parts[0].type) and any(part.dictionary.null_count for part in parts):
        parts = list(map(decoded, parts))  # Arrow cannot join dictionaries that hold a null
    return pa.concat_arrays(parts)


class Coded(NamedTuple):
    """A column as its distinct values, in order of appearance, and each row's place among them."""

    values: list[Any]
    codes: Array

    def map(self, read: Callable[[Any], Any]) -> "Coded":
        """Call `read` once for each distinct value. A refusal names the first row that has it."""
        values: list[Any] = []
        try:
            values.extend(map(read, self.values))
        except ValueError as error:
            raise in_row(int(np.argmax(self.codes == len(values))), ValueError(error)) from None
        return Coded(values, self.codes)

    def rows(self, dtype: Any = object) -> Array:
        """Each row's value."""
        return np.fromiter(self.values, dtype, len(self.values)).take(self.codes)


def coded(column: Any) -> Coded:
    """A list or an Arrow column in the form in which each distinct cell is read only once."""
    if isinstance(column, list):
        try:
            places = {value: i for i, value in enumerate(dict.fromkeys(column))}
        except TypeError:  # lists of labels
            return Coded(column, np.arange(len(column)))
        codes = np.fromiter(map(places.__getitem__, column), np.int32, len(column))
        return Coded(list(places), codes)
    if pa.types.is_map(column.type):
        return coded([pairs if pairs is None else dict(pairs) for pairs in column.to_pylist()])
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return coded(column.to_pylist())
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode("encode")
    return Coded(_listed(column.dictionary), column.indices.to_numpy())


def _listed(values: Any) -> list[Any]:
    """Python's values. Its times have no nanoseconds, so a time that has some becomes text."""
    if getattr(values.type, "unit", None) != "ns":
        return list(values.to_pylist())
    pairs = zip(values, values.cast(pa.int64()).to_pylist(), strict=True)
    return [(time.cast(pa.string()) if ns and ns % 1000 else time).as_py() for time, ns in pairs]


def decoded(column: Any) -> Any:
    """An Arrow column without its dictionary, or a list of text as an Arrow column."""
    if isinstance(column, list):
        return pa.array(column, pa.string())
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
