"""Columns of lists, opened so that each item is a row."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row, row_of
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import Label
from streamavg.cli.decode.column import Values, for_library
from streamavg.cli.decode.lists import as_sequence
from streamavg.cli.sources.cells import Cells, coded
from streamavg.cli.sources.chunk import BadCellError, Chunk, reading_column
from streamavg.cli.sources.names import Wanted


def _stored_lists(column: Cells) -> tuple[pa.Array, Array] | None:
    is_typed = isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)
    if not is_typed or isinstance(column, list | pa.MapArray) or column.null_count:
        return None
    return column.flatten(), column.value_lengths().to_numpy()


def plain_sets(column: Cells, read: Callable[[object], Label]) -> "Values | None":
    """Stored lists of labels, with no object for each row. None if any needs a closer look."""
    if (stored := _stored_lists(column)) is None:
        return None
    try:
        labels = coded(stored[0]).used().map(read)
    except (ValueError, TypeError):  # the second for a list among the labels
        return None
    distinct, lengths = set(labels.values), stored[1]
    is_plain = set(map(type, distinct)) in ({int}, {str}) and len(distinct) == len(labels.values)
    if not is_plain or distinct <= {0, 1}:  # which the library would take for indicators
        return None
    pairs = np.arange(len(lengths)).repeat(lengths) * len(distinct) + labels.codes
    return nested(for_library(labels), lengths) if np.diff(np.sort(pairs)).all() else None


def opened(
    column: Cells, wanted: Wanted, like: Array | None = None, nothing: object = None
) -> tuple[Cells, Array]:
    """The items of all the column's lists, and each list's length.

    With `like`, the lengths of the true lists, an empty cell holds `nothing` for each item.
    """
    if (stored := _stored_lists(column)) is not None:
        return stored

    def read(cell: object) -> list[object] | None:
        try:
            return None if like is not None and cell in (None, "") else as_sequence(cell)
        except ValueError as error:
            raise ValueError(f"the cell of {wanted.title} {error}") from None

    lists = coded(column).used().map(read).rows().tolist()
    if like is not None:
        lists = [
            [nothing] * n if x is None else x for x, n in zip(lists, like.tolist(), strict=True)
        ]
    return list(chain.from_iterable(lists)), np.fromiter(map(len, lists), np.int64, len(lists))


@contextmanager
def naming_rows(lengths: Array) -> Iterator[None]:
    """Turn a refusal of an item into one of its row."""
    try:
        yield
    except ValueError as error:
        if (item := row_of(error)) is None:
            raise
        row = int(lengths.cumsum().searchsorted(item, "right"))
        if not isinstance(error, BadCellError):
            raise in_row(row, error) from None
        error.row = row
        raise


def tokens(chunk: Chunk, nothing: object = None) -> tuple[Chunk, Array]:
    """The truths and the model's output with a row for each token, and each row's tokens.

    `nothing` is what a row with no prediction predicts for each token.
    """
    columns, truth = {}, chunk.of("true")[0]
    with reading_column(truth):
        columns[truth], like = opened(chunk.columns[truth], truth)
    for wanted in chunk.of("pred") + chunk.of("score"):
        with reading_column(wanted):
            columns[wanted], lengths = opened(chunk.columns[wanted], wanted, like, nothing)
            for row in np.flatnonzero(lengths != like)[:1]:
                reason = (
                    f"{truth.title} has {like[row]} items but {wanted.title} has {lengths[row]}: "
                    "give one for each token"
                )
                raise in_row(row, ValueError(reason))
    rows = np.arange(chunk.size).repeat(like)
    return Chunk(columns, {one: chunk.origins[one].take(rows) for one in columns}), like


def nested(items: Values, lengths: Array) -> "Values | list[list[object]]":
    """The items in lists again."""
    ends = np.append(0, lengths.cumsum())
    if isinstance(items, np.ndarray) and items.dtype == object:
        return [items[start:end].tolist() for start, end in pairwise(ends.tolist())]
    return pa.LargeListArray.from_arrays(ends, items)
