"""Some rows of a file, as every format hands them over, and the place of a bad one."""

import bisect
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from streamavg._errors import RefusedValueError, row_of
from streamavg._inputs.arrays import Array
from streamavg.cli._messages import InputError, in_own_words
from streamavg.cli.sources.cells import Cells, coded, end_to_end, taken
from streamavg.cli.sources.names import Wanted

_THREADS = min(os.cpu_count() or 1, 4)
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Origin(NamedTuple):
    """Where a column's cells come from."""

    path: str
    noun: str  # what the format has, such as "line" or "row"
    number: Callable[[int], int]  # of a row of the chunk, from 1
    decimal_comma: bool = False  # whether the file's form says that 1,250 is not a thousand

    def place(self, row: int) -> str:
        return f"{self.path}, {self.noun} {self.number(row)}"

    def take(self, rows: range | Array) -> "Origin":
        number = self.number
        return self._replace(number=lambda row: number(int(rows[row])))


class Chunk(NamedTuple):
    """The wanted columns of some rows. After a join they come from several files."""

    columns: dict[Wanted, Cells]
    origins: dict[Wanted, Origin]

    @classmethod
    def of_file(
        cls,
        columns: dict[Wanted, Cells],
        path: str,
        noun: str,
        numbers: Sequence[int] | Array,
        decimal_comma: bool = False,
    ) -> "Chunk":
        origin = Origin(path, noun, lambda row: int(numbers[row]), decimal_comma)
        return cls(columns, dict.fromkeys(columns, origin))

    @property
    def size(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def origin(self) -> Origin:
        """That of the first column."""
        return next(iter(self.origins.values()))

    def line(self, row: int) -> int:
        return self.origin.number(row)

    def of(self, option: str) -> list[Wanted]:
        """The columns that an option asked for."""
        return [column for column in self.columns if column.option == option]

    def only(self, wanted: Iterable[Wanted]) -> "Chunk":
        return self.renamed({one: one for one in wanted})

    def beside(self, other: "Chunk") -> "Chunk":
        """With the columns of `other` that this one lacks."""
        return Chunk(
            self.columns | other.columns | self.columns, self.origins | other.origins | self.origins
        )

    def renamed(self, names: dict[Wanted, Wanted]) -> "Chunk":
        """Only these columns, each under its new name."""
        return Chunk(
            {new: self.columns[old] for old, new in names.items()},
            {new: self.origins[old] for old, new in names.items()},
        )

    def take(self, rows: slice | Array) -> "Chunk":
        places = range(self.size)[rows] if isinstance(rows, slice) else rows
        return Chunk(
            {one: taken(cells, rows) for one, cells in self.columns.items()},
            {one: origin.take(places) for one, origin in self.origins.items()},
        )

    def filled(self, option: str) -> Array:
        """Which rows have something in a column of this option."""
        found = np.zeros(self.size, bool)
        for cells in map(self.columns.__getitem__, self.of(option)):
            if isinstance(cells, list) or pa.types.is_dictionary(cells.type):
                found |= coded(cells).map(_is_filled).rows(bool)
            else:
                found |= ~cells.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
        return found


def _is_filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None and cell == cell


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """Chunks of one file, end to end."""
    if len(chunks) == 1:
        return chunks[0]
    starts = [0, *itertools.accumulate(chunk.size for chunk in chunks)]

    def origin(parts: list[Origin]) -> Origin:
        def number(row: int) -> int:
            i = bisect.bisect(starts, row) - 1
            return parts[i].number(row - starts[i])

        return parts[0]._replace(number=number)

    wanted = chunks[0].columns
    return Chunk(
        {one: end_to_end([chunk.columns[one] for chunk in chunks]) for one in wanted},
        {one: origin([chunk.origins[one] for chunk in chunks]) for one in wanted},
    )


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map`, which works a few items ahead while earlier results are counted."""
    waiting: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > _THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class BadCellError(RefusedValueError):
    """A refusal of one column's cell, so that a join can name the file that it is in."""

    column: Wanted


@contextmanager
def reading_column(column: Wanted) -> Iterator[None]:
    try:
        yield
    except BadCellError:
        raise
    except ValueError as error:
        bad = BadCellError(in_own_words(error), row=row_of(error))
        bad.column = column
        raise bad from None


@contextmanager
def placing_errors(chunk: Chunk) -> Iterator[None]:
    """Turn a refusal into a message that names the file and, if it is about a row, its place."""
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too
        raise
    except (ValueError, pa.ArrowException) as error:
        row, columns = row_of(error), [error.column] if isinstance(error, BadCellError) else None
        origins = map(chunk.origins.__getitem__, columns or chunk.origins)
        places = dict.fromkeys(one.path if row is None else one.place(row) for one in origins)
        raise InputError(f"{' and '.join(places)}: {in_own_words(error)}") from None


def sift(chunk: Chunk, work: Callable[[Chunk], object], on_bad: Callable[[int, str], None]) -> None:
    """Give `work` all the rows that it takes, in order, and `on_bad` the line of each other.

    When `work` refuses a part it must change nothing. After a refusal the parts are short, and
    then double, so the time is linear however many rows are bad.
    """
    start, size = 0, chunk.size
    while start < chunk.size:
        part = chunk if size == chunk.size and not start else chunk.take(slice(start, start + size))
        try:
            work(part)
        except ValueError as error:
            row = row_of(error)
            if row == 0 or part.size == 1:
                on_bad(part.line(0), in_own_words(error))
                start += 1
            size = part.size // 2 or 1 if row is None else row or 1
        else:
            start, size = start + part.size, 2 * part.size
