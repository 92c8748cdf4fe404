"""Columns of lists, opened so that each item is a row."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row, reason_of, row_of
from streamavg._inputs.arrays import Ints
from streamavg._inputs.layout import Layout
from streamavg.cli.cells.lists import as_sequence
from streamavg.cli.read.chunk import Chunk, coded, decoded
from streamavg.cli.read.names import Wanted


def holds_lists(column: Any) -> bool:
    """Whether the first cell is a list, or the text of one."""
    if not isinstance(column, list):
        column = column[:1].to_pylist()
    return isinstance(column[0], list) or str(column[0]).lstrip().startswith(("[", "("))


def opened(chunk: Chunk, wanted: Wanted) -> tuple[Any, Ints]:
    """The items of all the column's lists, and each list's length."""
    column = chunk.columns[wanted]
    if hasattr(column, "value_lengths") and not (column.null_count or pa.types.is_map(column.type)):
        return decoded(column.flatten()), column.value_lengths().to_numpy()

    def read(cell: Any) -> list[Any]:
        try:
            return as_sequence(cell)
        except ValueError as error:
            raise ValueError(f"the cell of {wanted.title} {error}") from None

    lists = coded(column).map(read).rows()
    return list(chain.from_iterable(lists)), np.fromiter(map(len, lists), np.int64, len(lists))


def of_items(chunk: Chunk, columns: dict[Wanted, Any], rows: Ints) -> Chunk:
    """A chunk of items, each of which keeps the place of its row in `rows`."""
    return Chunk(columns, lambda item: chunk.place(int(rows[item])), chunk.decimal_comma)


@contextmanager
def naming_rows(rows: Ints) -> Iterator[None]:
    """Turn a refusal of an item into one of its row."""
    try:
        yield
    except ValueError as error:
        if (item := row_of(error)) is None:
            raise
        raise in_row(int(rows[item]), ValueError(reason_of(error))) from None


def tokens(chunk: Chunk) -> Chunk:
    """For `--flatten`: a row for each token, with its own row's weight, group and time."""
    columns, layout = {}, None
    for wanted in chunk.columns:  # the truth comes first
        if wanted.option in ("true", "pred", "score"):
            columns[wanted], lengths = opened(chunk, wanted)
            layout = layout or Layout((chunk.size, lengths))
            layout.check_same(Layout((chunk.size, lengths)), wanted.title)
    assert layout is not None
    rows = layout.row_of_each()
    for wanted, column in chunk.columns.items():
        if wanted not in columns:
            columns[wanted] = (
                [column[i] for i in rows] if type(column) is list else column.take(rows)
            )
    return of_items(chunk, columns, rows)
