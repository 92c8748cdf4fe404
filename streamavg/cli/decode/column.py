"""A column of labels or keys, read one distinct cell at a time."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import Label
from streamavg.cli.sources.cells import Cells, Coded, coded, with_dictionary

Values: TypeAlias = "Array | pa.Array"  # a column as the library takes it
_MOST_KEPT, _LONGEST_KEPT = 2**20, 200  # cells, and characters in one: free text has no end


class LabelColumn:
    """Reads the chunks of one column. With `remember`, a cell is read only when it is new."""

    def __init__(self, read: Callable[[object], Label], remember: bool = True) -> None:
        self._read, self._remember = read, remember
        self._known: dict[object, Label] = {}

    def read(self, column: Cells) -> Coded[Label]:
        check_floats(column)
        cells = coded(column)
        if not self._remember:
            return cells.used().map(self._read)
        try:
            return Coded(list(map(self._known.__getitem__, cells.values)), cells.codes)
        except (KeyError, TypeError):
            return cells.used().map(self._learn)

    def _learn(self, cell: object) -> Label:
        if type(cell) is not str:  # as keys, 1, 1.0 and True would be one
            return self._read(cell)
        if cell in self._known:
            return self._known[cell]
        label = self._read(cell)
        is_junk = label is None and cell.strip()
        if len(self._known) < _MOST_KEPT and len(cell) <= _LONGEST_KEPT and not is_junk:
            self._known[cell] = label
        return label


def check_floats(column: Cells) -> None:
    """Refuse stored floats that are too large to be whole numbers as they were meant."""
    if not isinstance(column, list) and pa.types.is_floating(column.type):
        values = column.to_numpy(zero_copy_only=False)
        for row in np.flatnonzero(np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1))[:1]:
            reason = (
                f"{values[row]} is a float too large for its type to tell neighbouring integers "
                "apart. Write the column as integers or as text"
            )
            raise in_row(row, ValueError(reason))


def integers(column: Cells) -> Array | None:
    """A column that the file stores as integers, which need no reading."""
    if isinstance(column, list) or not pa.types.is_integer(column.type) or column.null_count:
        return None
    values: Array = column.to_numpy()
    return values


def for_library(column: Coded[Label]) -> Values:
    """The container in which `update_many` takes these labels the quickest."""
    kinds = set(map(type, column.values)) - {type(None)}
    if len(kinds) == 1 and kinds.isdisjoint((tuple, frozenset)):
        try:
            if kinds == {int} and None not in column.values:
                return column.rows(np.int64)
            return with_dictionary(column.codes, pa.array(column.values))
        except (OverflowError, UnicodeError):  # past 64 bits, or half a surrogate pair from JSON
            pass
    return column.rows()
