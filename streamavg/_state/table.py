"""A store with many cells, and the axes that give each (group, fold, bucket) its cell."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamavg._core.commit import Plan, commit
from streamavg._core.keys import KeyIndex
from streamavg._core.tally import Tally
from streamavg._inputs.arrays import Ints
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import NEVER
from streamavg._inputs.twins import recounting
from streamavg._inputs.units import FOLDS
from streamavg._state.protocols import Cells, Family


class Places(NamedTuple):
    """Some cells, with where each lies and its number of samples. An unused axis is all 0."""

    cell: Ints
    group: Ints
    fold: Ints
    bucket: Ints
    n: Ints

    def take(self, rows: Ints | NDArray[np.bool_] | slice) -> "Places":
        return Places(*(column[rows] for column in self))

    def split(self, by: Ints) -> dict[int, "Places"]:
        """Each value in `by`, in order, with the cells that have it."""
        order = np.argsort(by, kind="stable")
        ordered, (values, starts) = self.take(order), np.unique(by[order], return_index=True)
        stops = [*starts[1:].tolist(), len(order)]
        spans = zip(values.tolist(), starts.tolist(), stops, strict=False)
        return {value: ordered.take(slice(start, stop)) for value, start, stop in spans}


class Table:
    """Groups and cells are listed while they are still empty, so listing one changes no reading.

    Nothing leaves a table. Its owner replaces it with a new one that has only what it wants.
    """

    def __init__(self, family: Family, settings: Settings, has_keys: bool) -> None:
        self._family, self._settings, self._has_keys = family, settings, has_keys
        self.keys, self.cells = KeyIndex(), family.new_cells(settings.unwindowed)
        self._folds = FOLDS if settings.units else 1
        # With one axis a cell is the group, or the fold. Else cells are numbered as they come.
        self._axes = Tally() if settings.timed or (settings.units and has_keys) else None
        if not has_keys:
            self.keys.number(0)

    @property
    def has_one_axis(self) -> bool:
        return self._axes is None

    @property
    def size(self) -> int:
        """The number of cells that are listed."""
        return len(self.keys.listed) * self._folds if self._axes is None else self._axes.size

    def cell(self, group: int, fold: int, bucket: int) -> int:
        line = group * self._folds + fold
        return line if self._axes is None else self._axes.number(line, bucket)

    def cells_of(self, groups: Ints | None, folds: Ints | None, buckets: Ints | None) -> Ints:
        """Each row's cell. An axis that the table lacks may be None."""
        lines = groups if self._has_keys else None
        if self._folds > 1:
            assert folds is not None
            lines = folds if lines is None else lines * FOLDS + folds
        if lines is None:
            assert buckets is not None
            lines = np.zeros_like(buckets)
        if self._axes is None:
            return lines
        return self._axes.numbers(lines, np.zeros_like(lines) if buckets is None else buckets)

    def places(self, oldest: int = NEVER, group: int | None = None) -> Places:
        """The cells with samples from the bucket `oldest` on, of one group or of all."""
        if self._axes is None:
            first = 0 if group is None else group * self._folds
            cells = lines = np.arange(first, self.size if group is None else first + self._folds)
            buckets = np.zeros_like(cells)
        elif group is None:
            cells, (lines, buckets) = np.arange(self.size), self._axes.pairs()
        else:
            own = range(group * self._folds, (group + 1) * self._folds)
            found = list(map(self._axes.in_cell, own))
            cells, buckets = np.concatenate(found, axis=1)
            lines = np.repeat(own, [part.shape[1] for part in found])
        sizes = self.cells.sizes(cells)
        groups, folds = np.divmod(lines, FOLDS) if self._folds > 1 else (lines, lines * 0)
        places, live = Places(cells, groups, folds, buckets, sizes), sizes > 0
        live &= buckets >= oldest
        return places if live.all() else places.take(live)

    def groups_in(self, places: Places) -> Ints:
        """The distinct groups of these cells, in ascending order."""
        return np.flatnonzero(np.bincount(places.group))

    def keys_of(self, groups: Ints) -> list[Label]:
        return list(map(self.keys.listed.__getitem__, groups.tolist()))

    def plan_add(self, source: "Table", places: Places, groups: Ints, keys: list[Label]) -> Plan:
        """Plan to add the source's cells at `places`, each group of `groups` under its new key.

        Merges, copies, regrouping and the dropping of old buckets are all this one operation.
        """
        numbers = np.zeros(len(source.keys.listed), np.int64)
        numbers[groups] = np.array(list(map(self.keys.number, keys)), np.int64)
        mapping = np.full(source.size, -1)
        mapping[places.cell] = self.cells_of(numbers[places.group], places.fold, places.bucket)
        return self.cells.plan_merge(source.cells, mapping)

    def summed(self, places: Places, targets: Ints) -> Cells:
        """A new store in which each of these cells is added to its target."""
        mapping, cells = np.full(self.size, -1), self._family.new_cells(self._settings.unwindowed)
        mapping[places.cell] = targets
        commit(recounting().run(cells.plan_merge, self.cells, mapping))
        return cells

    def with_only(
        self, places: Places, groups: Ints | None = None, keys: list[Label] | None = None
    ) -> Self:
        """A new table with these cells alone. By default their groups keep their keys."""
        groups = self.groups_in(places) if groups is None else groups
        keys = self.keys_of(groups) if keys is None else keys
        result = type(self)(self._family, self._settings, self._has_keys)
        commit(recounting().run(result.plan_add, self, places, groups, keys))
        return result
