"""Groups as an axis of one table, with no window or under `Within`."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Self

import numpy as np

from streamavg._core.commit import Assign, Plan, commit
from streamavg._errors import RefusedValueError
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.keys import Keys, spelling
from streamavg._inputs.labels import Label, has_bools, sort_order
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import NEVER
from streamavg._inputs.twins import Spellings, is_recounting, object_to_twins
from streamavg._inputs.units import Units
from streamavg._state.cell_state import CellState
from streamavg._state.protocols import Cells, Family, Read, Store
from streamavg._state.small_weights import rounds_away
from streamavg._state.snapshot import Snapshot
from streamavg._state.table import Places, Table
from streamavg._storage.document import Document, Style, require

_MANY = 4096
_UNCOUNTED = 2**20  # keys past the limit that a batch may list, as their rows may all be ignored


def too_many_groups(limit: int) -> ValueError:
    return RefusedValueError(
        f"more than max_groups={limit:,} groups: is the key a column of ids?",
        "If not, raise max_groups",
        about="max_groups",
    )


def _in_order(keys: Keys) -> Ints | None:
    """A batch's distinct integer keys, if many. Listed in this order, they are quicker to read."""
    values = keys.groups
    are_many = keys.names is None and values[:256].max() > _MANY
    if are_many and values.min() >= 0 and values.max() < 2 * len(values):
        return np.flatnonzero(np.bincount(values))
    return None


def _update(cells: Cells, cell: int, y_true: object, y_pred: object) -> None:
    """For cells that have no quicker `update` of their own."""
    commit(cells.plan_one(cell, y_true, y_pred, 1))


class Groups(CellState):
    has_keys = True

    def __init__(self, family: Family, settings: Settings, limit: int) -> None:
        super().__init__(family, settings)
        self.limit = limit
        self._spelled: tuple[Table | None, int, Spellings] = None, 0, Spellings()

    # Counting

    def update(
        self, key: Label, y_true: object, y_pred: object, w: object, t: object, unit: object
    ) -> None:
        table, settings = self._table, self._settings
        is_usual = table.has_one_axis and settings.max_classes >= type(settings).max_classes
        keys = table.keys
        if (
            is_usual
            and t is None
            and unit is None
            and len(keys.listed) <= keys.room
            and keys.find(key) >= 0
            and not rounds_away(settings, y_true, w)
        ):
            group = keys.number(key)  # which notes a key of another type
            if not keys.is_mixed:
                return commit(table.cells.plan_one(group, y_true, y_pred, w))
        commit(self.plan_one(key, y_true, y_pred, w, t, unit))
        if is_usual:
            table = self._table
            table.keys.update = getattr(table.cells, "update", partial(_update, table.cells))
            table.keys.plan_one = table.cells.plan_one
            table.keys.room = min(self.limit, self._tidy_at // 2)
            self.shortcut = table.keys if self._family.outputs == 1 else None
        return None

    def plan_one(
        self, key: Label, y_true: object, y_pred: object, w: object, t: object, unit: object
    ) -> Plan:
        return self._plan_sample(key, y_true, y_pred, w, t, unit)

    def plan(self, keys: Keys, batch: Batch, units: Units | None) -> Plan:
        return self._plan_rows(keys, batch, units)

    def _number(self, table: Table, key: Label, y_true: object, newest: int) -> int:
        """A key with no room is not even listed, since empty groups slow `live_groups` down."""
        is_beyond = len(table.keys.listed) >= self.limit and table.keys.find(key) < 0
        if (
            is_beyond
            and not self._settings.ignores(y_true)
            and self._count(table, newest) >= self.limit
        ):
            raise too_many_groups(self.limit)
        return table.keys.number(key)

    def _count(self, table: Table, newest: int = NEVER) -> int:
        return int(np.count_nonzero(table.live_groups(self._oldest(newest))))

    def _numbers(self, table: Table, keys: Keys) -> Ints:
        room = len(table.keys.listed) + min(self.limit, 2**62) + _UNCOUNTED
        values = np.ascontiguousarray(keys.groups)
        if len(values) > _MANY and not table.keys.listed and (first := _in_order(keys)) is not None:
            table.keys.numbers_of(first, keys.names, room)
        numbers = table.keys.numbers_of(values, keys.names, room)
        if numbers is None:
            raise too_many_groups(self.limit)
        return numbers

    def _must_look_at_keys(self, table: Table) -> bool:
        return table.keys.is_mixed or len(table.keys.listed) > self.limit

    def _plan_keys(
        self, table: Table, coming: list[Label], newest: int, are_accepted: bool = False
    ) -> Plan:
        """Check the keys that are about to get samples, and plan how results will spell them."""
        index, live = table.keys, table.live_groups(self._oldest(newest))
        new = {key for key in coming if not live[index.find(key)]}
        if new and np.count_nonzero(live) + len(new) > self.limit:
            raise too_many_groups(self.limit)
        if not index.is_mixed:
            return Plan()
        spellings = self._spellings(table)
        for key in new:
            twin = spellings.twin_of(key)
            if twin is not None and (live[index.find(twin)] or (twin in new and not are_accepted)):
                object_to_twins(key, twin, is_recounting(), "groups")
        listed = index.listed
        for key in coming:
            held = listed[group := index.find(key)]
            if held is not key and (has_bools(held) or key in new):
                wanted = key if key in new else spelling(held, key)
                if repr(wanted) != repr(held):
                    listed = listed.copy() if listed is index.listed else listed
                    listed[group] = wanted
        return Assign(index, "listed", listed)

    def _spellings(self, table: Table) -> Spellings:
        """Those of the table's listed keys, kept from call to call."""
        known, done, spellings = self._spelled
        if known is not table:
            done, spellings = 0, Spellings()
        for key in table.keys.listed[done:]:
            spellings.add(key)
        self._spelled = table, len(table.keys.listed), spellings
        return spellings

    def add(self, key: Label, store: Store, bucket: int = 0) -> None:
        """Add counts that were accepted before."""
        cell = self._table.cell(self._table.keys.number(key), 0, bucket)
        commit(self._table.cells.plan_store(store, cell))

    # Reading

    def _places_of(self, key: Label) -> Places:
        group = self._table.keys.find(key)
        if group < 0 or not len((places := self.places(group)).cell):
            raise KeyError(key)
        return places

    def __contains__(self, key: Label) -> bool:
        table = self._table
        group = table.keys.find(key)
        if group >= 0 and table.has_one_axis:
            return bool(table.cells.sizes(np.array([group]))[0])
        return group >= 0 and len(self.places(group).cell) > 0

    def __len__(self) -> int:
        return self._count(self._table)

    def _in_order(self, places: Places) -> tuple[Ints, list[Label]]:
        groups = self._table.groups_in(places)
        order = sort_order(keys := self._table.keys_of(groups))
        return groups[order], list(map(keys.__getitem__, order))

    def keys(self) -> list[Label]:
        return self._in_order(self.places())[1]

    def stores(self) -> Iterable[Store]:
        return [self._table.cells.store(self.places().cell)]

    def snapshot(self, keys: Iterable[Label] | None, columns: frozenset[Label]) -> Snapshot:
        if keys is None:
            return self._snapshot(self.places(), columns)
        if len(keys := list(keys)) == 1:
            return self._snapshot(self._places_of(keys[0]), columns)
        places = self.places()
        wanted = np.isin(places.group, list(map(self._table.keys.find, keys)))
        return self._snapshot(places.take(wanted), columns)

    def snapshots(self, columns: frozenset[Label]) -> dict[Label, Snapshot]:
        places = self.places()
        (groups, keys), parts = self._in_order(places), places.split(places.group)
        pairs = zip(keys, groups.tolist(), strict=True)
        return {key: self._snapshot(parts[group], columns) for key, group in pairs}

    def _by_group(self) -> tuple[list[Label], Cells, Ints]:
        """The keys in order, a store with a cell for each group, and those cells."""
        table, places = self._table, self.places()
        groups, keys = self._in_order(places)
        if table.has_one_axis:
            return keys, table.cells, groups
        return keys, table.summed(places, places.group), groups

    def values(
        self, reads: Sequence[Read], columns: frozenset[Label]
    ) -> tuple[list[Label], list[Floats | None], Iterable[Snapshot]]:
        keys, cells, groups = self._by_group()
        stores = (cells.store(groups[i : i + 1]) for i in range(len(groups)))
        snapshots = (self._family.snapshot(store, columns) for store in stores)
        return keys, cells.values(reads, groups, columns), snapshots

    def any_snapshot(self, columns: frozenset[Label]) -> Snapshot:
        return self._family.snapshot(self._table.cells.store(self.places().cell[:1]), columns)

    def total(self, columns: frozenset[Label]) -> Snapshot:
        return self._family.snapshot(self._table.cells.store(self.places().cell), columns)

    def periods(
        self, key: Label, columns: frozenset[Label], every: timedelta | None
    ) -> dict[datetime, Snapshot]:
        return self._periods(self.places() if key is None else self._places_of(key), columns, every)

    def regrouped(self, new_keys: Callable[[list[Label]], list[Label]]) -> Self:
        table, places = self._table, self.places()
        groups, keys = self._in_order(places)
        keys = new_keys(keys)
        groups = groups[[key is not None for key in keys]]
        places = places.take(np.isin(places.group, groups))
        return self._with_table(table.with_only(places, groups, [k for k in keys if k is not None]))

    def load(self, document: Document, style: Style) -> None:
        super().load(document, style)
        require(len(self._table.keys.listed) <= self.limit, "there are more keys than max_groups")
