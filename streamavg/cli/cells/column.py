"""A column of labels or keys, read one distinct cell at a time."""

from collections.abc import Callable, Container
from typing import Any

import pyarrow as pa

from streamavg._inputs.labels import Label
from streamavg.cli.read.chunk import Coded, coded


class LabelColumn:
    """Reads the chunks of one column. With `remember`, each cell is read only when it is new.

    `only` limits that to a closed set's labels, as the junk outside it has no end.
    """

    def __init__(
        self,
        read: Callable[[Any], Label],
        remember: bool = True,
        only: Container[Label] | None = None,
    ) -> None:
        self._read, self._remember, self._only = read, remember, only
        self._known: dict[str, Label] = {}
        self.seen: set[Label] = set()

    def read(self, column: Any) -> Coded:
        cells = coded(column)
        if not self._remember:
            return cells.map(self._read)
        try:
            return Coded(list(map(self._known.__getitem__, cells.values)), cells.codes)
        except (KeyError, TypeError):
            return cells.map(self._learn)

    def _learn(self, cell: Any) -> Label:
        if type(cell) is str and cell in self._known:
            return self._known[cell]
        label = self._read(cell)
        if self._only is not None and label not in self._only:
            return label
        self.seen.add(label)
        if type(cell) is str:  # as keys, 1, 1.0 and True would be one
            self._known[cell] = label
        return label


def for_library(column: Coded) -> Any:
    """The container in which `update_many` takes these labels the quickest."""
    kinds = set(map(type, column.values)) - {type(None)}
    if len(kinds) == 1 and kinds.isdisjoint((tuple, frozenset)):
        try:
            return pa.DictionaryArray.from_arrays(column.codes, pa.array(column.values), safe=False)
        except (OverflowError, UnicodeError):  # past 64 bits, or half a surrogate pair from JSON
            pass
    return column.rows()
