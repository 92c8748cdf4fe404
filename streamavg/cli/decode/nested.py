"""Columns of lists, opened so that each item is a row."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row, row_of
from streamavg._inputs.arrays import Array
from streamavg.cli.decode.lists import as_sequence
from streamavg.cli.sources.cells import Cells, coded, taken
from streamavg.cli.sources.chunk import Chunk, reading_column
from streamavg.cli.sources.names import SIDES, Wanted


def opened(column: Cells, wanted: Wanted, like: Array | None = None) -> tuple[Cells, Array]:
    """The items of all the column's lists, and each list's length.

    With `like`, the lengths of the true lists, an empty cell abstains for each of their items.
    """
    is_list = not isinstance(column, list) and hasattr(column, "value_lengths")
    if is_list and not (column.null_count or pa.types.is_map(column.type)):
        return column.flatten(), column.value_lengths().to_numpy()

    def read(cell: object) -> list[object] | None:
        try:
            return None if like is not None and cell in (None, "") else as_sequence(cell)
        except ValueError as error:
            raise ValueError(f"the cell of {wanted.title} {error}") from None

    lists = coded(column).used().map(read).rows()
    if like is not None:
        lists = [[None] * n if x is None else x for x, n in zip(lists, like.tolist(), strict=True)]
    return list(chain.from_iterable(lists)), np.fromiter(map(len, lists), np.int64, len(lists))


@contextmanager
def naming_rows(lengths: Array) -> Iterator[None]:
    """Turn a refusal of an item into one of its row."""
    try:
        yield
    except ValueError as error:
        if (item := row_of(error)) is None:
            raise
        raise in_row(int(lengths.cumsum().searchsorted(item, "right")), error) from None


def tokens(chunk: Chunk) -> tuple[Chunk, Array]:
    """A row for each token, with its own row's weight, group and time; and each row's tokens."""
    columns, truth, like = {}, chunk.of("true")[0], None
    for wanted in [truth, *(one for one in chunk.columns if one.option in SIDES[1:])]:
        with reading_column(wanted):
            columns[wanted], lengths = opened(chunk.columns[wanted], wanted, like)
            like = lengths if like is None else like
            for row in np.flatnonzero(lengths != like)[:1]:
                reason = (
                    f"{truth.title} has {like[row]} items but {wanted.title} has {lengths[row]}: "
                    "give one for each token"
                )
                raise in_row(row, ValueError(reason))
    rows = np.arange(chunk.size).repeat(lengths)
    cells = {
        one: columns[one] if one in columns else taken(x, rows) for one, x in chunk.columns.items()
    }
    return Chunk(cells, {one: origin.take(rows) for one, origin in chunk.origins.items()}), lengths
