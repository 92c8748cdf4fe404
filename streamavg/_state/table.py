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


class _Census(NamedTuple):
    """What `live_groups` found, when the table had `size` cells."""

    oldest: int
    size: int
    empty: Ints  # the cells that may still get their first sample
    live: NDArray[np.bool_]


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
        self._census: _Census | None = None
        self.oldest = NEVER  # no sample is in a bucket before this one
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
        if group is None:
            cells = np.arange(self.size)
        else:
            cells = np.arange(group * self._folds, (group + 1) * self._folds)
            if self._axes is not None:
                cells = np.concatenate(list(map(self._axes.in_cell, cells.tolist())))
        places = self._places_of(cells)
        live = places.n if oldest == NEVER else places.n * (places.bucket >= oldest)
        return places if np.count_nonzero(live) == len(live) else places.take(live > 0)

    def _places_of(self, cells: Ints) -> Places:
        unused = np.zeros(len(cells), np.int64)
        lines, buckets = (cells, unused) if self._axes is None else self._axes.pairs(cells)
        groups, folds = np.divmod(lines, FOLDS) if self._folds > 1 else (lines, unused)
        return Places(cells, groups, folds, buckets, self.cells.sizes(cells))

    def live_groups(self, oldest: int) -> NDArray[np.bool_]:
        """Whether each group has samples from the bucket `oldest` on. Do not change the result.

        While `oldest` stays the same, this looks only at the cells that are new or were empty.
        """
        census = self._census
        if census is None or census.oldest != oldest:
            census = _Census(oldest, 0, np.empty(0, np.int64), np.empty(0, bool))
        if (census.size, len(census.empty), len(census.live)) == (
            self.size,
            0,
            len(self.keys.listed),
        ):
            return census.live
        places = self._places_of(np.append(census.empty, np.arange(census.size, self.size)))
        live, is_inside = census.live, places.bucket >= oldest
        if len(live) < len(self.keys.listed):
            live = np.append(live, np.zeros(len(self.keys.listed) - len(live), bool))
        live[places.group[is_inside & (places.n > 0)]] = True
        self._census = _Census(oldest, self.size, places.cell[is_inside & (places.n == 0)], live)
        return live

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
