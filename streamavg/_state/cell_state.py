"""Counting in a table of cells, with no window or under `Within`: the clock, units and limits."""

import copy
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np

from streamavg._core.commit import Assign, Plan, Together, commit
from streamavg._core.keys import KeyIndex
from streamavg._core.loops import split_time
from streamavg._inputs.arrays import Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.keys import Keys
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import EARLIEST, LATEST, NEVER, Instant, needless_time
from streamavg._inputs.twins import recounting
from streamavg._inputs.units import FOLDS, Units, numbered_folds, read_unit, two_kinds
from streamavg._state.history import History, with_history
from streamavg._state.lateness import count_late, split_by_lateness
from streamavg._state.periods import Periods
from streamavg._state.protocols import Family, Store
from streamavg._state.small_weights import groups_that_round_away, refuse_if_alone, rounds_away
from streamavg._state.snapshot import Snapshot
from streamavg._state.table import Places, Table
from streamavg._storage.document import Document, Style, field, optional, require
from streamavg._storage.numbers import load_ints

_SLACK = 16  # cells that a table may list before anyone asks how many are in use


class CellState:
    """The base of `Groups`, which has keys, and of `Folded`, which has one group.

    Old buckets stay in the table, and reads pass over them. Whenever the table has grown by half,
    it is replaced if many of its cells are old or empty.
    """

    has_keys: bool

    def __init__(self, family: Family, settings: Settings) -> None:
        self._family, self._settings = family, settings
        self._table = Table(family, settings, self.has_keys)
        self.shortcut: KeyIndex | None = None  # see `GroupedPath`
        self._tidy_at = _SLACK
        self._newest = NEVER  # the clock's bucket
        self._ids, self._rows = "", 0  # the type of the units' ids, and the rows that had none
        self._sum: Store | None = None  # of all the cells, while it is up to date
        self.late = 0

    # The clock

    @property
    def now(self) -> Instant | None:
        return None if self._newest == NEVER else (self._settings.timing.start(self._newest), 0.0)

    def advance(self, now: Instant) -> None:
        commit(self._plan_clock(self._settings.timing.bucket(now[0])))

    def _oldest(self, newest: int = NEVER) -> int:
        """The first bucket that is in the window, now or once `newest` has come."""
        newest = max(newest, self._newest)
        return NEVER if newest == NEVER else newest - self._settings.timing.buckets + 1

    def _plan_clock(self, newest: int, late: int = 0) -> Plan:
        if newest <= self._newest and not late:
            return Assign(self, "_sum", None)
        return Together(
            Assign(self, "_newest", max(self._newest, newest)),
            Assign(self, "late", self.late + late),
            Assign(self, "_sum", None),
        )

    def places(self, group: int | None = None) -> Places:
        return self._table.places(self._oldest(), group)

    # Housekeeping

    def _plan_table(self, table: Table) -> Plan:
        return Together(Assign(self, "_table", table), Assign(self, "shortcut", None))

    def _tidy(self) -> None:
        table = self._table
        if table.size + len(table.keys.listed) > self._tidy_at:
            places = self.places()
            has_spare_cells = 4 * len(places.cell) < 3 * table.size
            has_spare_keys = 4 * len(table.groups_in(places)) < 3 * len(table.keys.listed)
            if (self.has_keys and has_spare_keys) or (self._settings.timed and has_spare_cells):
                commit(self._plan_table(table := table.with_only(places)))
            self._tidy_at = (table.size + len(table.keys.listed)) * 3 // 2 + _SLACK

    def _planned(self, plan: Callable[[Table], Plan], newest: int, late: int = 0) -> Plan:
        """Plan a change. Checks of labels look only at what will still be in the window."""
        self._tidy()
        table = self._table
        try:
            change = plan(table)
        except ValueError:
            if self._oldest(newest) <= table.oldest:
                raise
            places = table.places()
            if (staying := places.bucket >= self._oldest(newest)).all():
                table.oldest = self._oldest()
                raise
            table = table.with_only(places.take(staying))
            if newest <= self._newest:  # which no reader can see, and spares the next refusal
                commit(self._plan_table(table))
            change = Together(plan(table), self._plan_table(table))
        return Together(change, self._plan_clock(newest, late))

    # Counting

    def _plan_units(self, ids: str, rows: int) -> Plan:
        if ids and self._ids and ids != self._ids:
            raise two_kinds(self._ids, ids)
        return Together(
            Assign(self, "_ids", ids or self._ids), Assign(self, "_rows", self._rows + rows)
        )

    def _plan_sample(
        self, key: Label, y_true: object, y_pred: object, w: object, t: object, unit: object
    ) -> Plan:
        settings, fold, bucket, newest, units = self._settings, 0, 0, NEVER, Plan()
        if unit is not None:
            fold, ids = read_unit(unit)
            units = self._plan_units(ids, 0)
        elif settings.units:
            fold, units = int(numbered_folds(self._rows, 1)[0]), self._plan_units("", 1)
        if settings.timed:
            newest = bucket = settings.timing.bucket(split_time(t)[0])
            if bucket < self._oldest():
                late = count_late(self._family, settings, y_true, y_pred, w)
                return Together(units, self._plan_clock(NEVER, late))
        elif t is not None:
            raise needless_time()

        def plan(table: Table) -> Plan:
            group = self._number(table, key, y_true, newest)
            counted = table.cells.plan_one(table.cell(group, fold, bucket), y_true, y_pred, w)
            if rounds_away(settings, y_true, w):
                refuse_if_alone(self._family, self._store_of(table, group, newest))
            if self._is_crowded(table):
                self._store_of(table, group, newest).plan_one(y_true, y_pred, w)
            if not self._must_look_at_keys(table) or settings.ignores(y_true):
                return counted
            return Together(counted, self._plan_keys(table, [key], newest))

        return Together(units, self._planned(plan, newest))

    def _plan_rows(self, keys: Keys | None, batch: Batch, units: Units | None) -> Plan:
        settings, folds, numbering = self._settings, None, Plan()
        if units is not None:
            folds, numbering = units.folds, self._plan_units(units.kind, 0)
        elif settings.units:
            rows = len(batch) if batch.layout is None else batch.layout.rows
            folds, numbering = numbered_folds(self._rows, rows), self._plan_units("", rows)
            folds = folds if batch.layout is None else folds[batch.layout.row_of_each()]
        buckets, newest, late = None, NEVER, 0
        if batch.times is not None:
            now, times = (self.now or (EARLIEST,))[0], batch.times[0]
            kept, late, newest = split_by_lateness(self._family, settings, now, batch)
            batch, newest = batch.untimed(), settings.timing.bucket(newest)
            if kept is not None:
                batch, times, keys = batch.take(kept), times[kept], keys and keys.take(kept)
                folds = None if folds is None else folds[kept]
            buckets = settings.timing.bucket(times)

        def plan(table: Table) -> Plan:
            groups = None if keys is None else self._numbers(table, keys)
            counted = table.cells.plan(batch, table.cells_of(groups, folds, buckets))
            self._check_each_group(table, batch, groups, newest)
            if keys is None or not self._must_look_at_keys(table):
                return counted
            coming = keys.take(np.flatnonzero(batch.counted(settings))).distinct()
            return Together(counted, self._plan_keys(table, coming, newest))

        if not len(batch):
            return Together(numbering, self._plan_clock(newest, late))
        return Together(numbering, self._planned(plan, newest, late))

    def plan_merge(self, other: Self) -> Plan:
        source = other._table
        places = source.places(other._oldest(self._newest))
        groups = source.groups_in(places)
        keys = source.keys_of(groups)

        def plan(table: Table) -> Plan:
            added = table.plan_add(source, places, groups, keys)
            for group, own in places.split(places.group).items() if self._is_crowded(table) else ():
                number = table.keys.find(source.keys.listed[group])
                store = self._store_of(table, number, other._newest)
                store.plan_merge(source.cells.store(own.cell))
            if not self._must_look_at_keys(table):
                return added
            return Together(added, self._plan_keys(table, keys, other._newest, are_accepted=True))

        units = self._plan_units(other._ids, other._rows)
        return Together(units, self._planned(plan, other._newest, other.late))

    def _store_of(self, table: Table, group: int, newest: int) -> Store:
        cells = table.places(self._oldest(newest), group).cell
        return self._family.as_part(table.cells.store(cells))

    def _is_crowded(self, table: Table) -> bool:
        """Whether the cells together pass `max_classes`, which limits each group."""
        return self._family.count_classes(table.cells) > self._settings.max_classes

    def _check_each_group(
        self, table: Table, batch: Batch, groups: Ints | None, newest: int
    ) -> None:
        for group in groups_that_round_away(self._settings, batch, groups):
            refuse_if_alone(self._family, self._store_of(table, group, newest))
        if self._is_crowded(table):
            for group, part in [(0, batch)] if groups is None else batch.split(groups):
                self._store_of(table, group, newest).plan(part)

    # What only `Groups` has

    def _number(self, table: Table, key: Label, y_true: object, newest: int) -> int:
        return 0

    def _numbers(self, table: Table, keys: Keys) -> Ints:
        raise NotImplementedError

    def _must_look_at_keys(self, table: Table) -> bool:
        return False

    def _plan_keys(
        self, table: Table, coming: list[Label], newest: int, are_accepted: bool = False
    ) -> Plan:
        raise NotImplementedError

    # Reading

    @property
    def store(self) -> Store:
        """The sum of all the cells in the window. Read it at once, and do not change it."""
        if self._sum is None:
            self._sum = self._table.cells.store(self.places().cell)
        return self._sum

    def samples(self) -> int:
        return sum(self.places().n.tolist())

    def history(self, places: Places, columns: frozenset[Label]) -> History[Snapshot]:
        history = History[Snapshot](ids=self._ids)
        if self._settings.units:
            history = replace(history, make_folds=self._frozen_folds(places, columns))
        if self._newest == NEVER:
            return history
        start = self._settings.timing.start
        oldest = start(int(places.bucket.min())) if len(places.cell) else None
        return replace(history, oldest=oldest, horizon=start(self._oldest()))

    def _frozen_folds(
        self, places: Places, columns: frozenset[Label]
    ) -> Callable[[], dict[int, Snapshot]]:
        """Copy the folds' counts now, and leave what can wait until they are needed."""
        cells, family = self._table.cells, self._family
        if 4 * len(places.cell) < self._table.size:  # so that it costs no pass over the table
            stores = {f: cells.store(own.cell) for f, own in places.split(places.fold).items()}
            return lambda: {f: family.snapshot(store, columns) for f, store in stores.items()}
        copied, folds = self._table.summed(places, places.fold), np.unique(places.fold)
        return lambda: {
            f: family.snapshot(copied.store(np.array([f])), columns) for f in folds.tolist()
        }

    def _snapshot(self, places: Places, columns: frozenset[Label]) -> Snapshot:
        snapshot = self._family.snapshot(self._table.cells.store(places.cell), columns)
        if self._table.has_one_axis and not self._settings.units:
            return snapshot
        return with_history(snapshot, self.history(places, columns))

    def _periods(
        self, places: Places, columns: frozenset[Label], every: timedelta | None
    ) -> dict[datetime, Snapshot]:
        periods = Periods(self._settings, every)
        parts = places.split(periods.first_bucket(places.bucket))
        return {periods.start(first): self._snapshot(own, columns) for first, own in parts.items()}

    # Copying and storing

    def _with_table(self, table: Table) -> Self:
        result = copy.copy(self)
        result._table, result.shortcut, result._sum = table, None, None
        return result

    def copy(self) -> Self:
        return self._with_table(self._table.with_only(self.places()))

    def write(self, style: Style) -> Document:
        """Cells are in the order of their keys, then of their buckets, then of their folds."""
        table, places, settings = self._table, self.places(), self._settings
        groups = table.groups_in(places)
        groups = groups[style.order(table.keys_of(groups))]
        rank = np.zeros(len(table.keys.listed), np.int64)
        rank[groups] = np.arange(len(groups))
        places = places._replace(group=rank[places.group])
        places = places.take(np.lexsort((places.fold, places.bucket, places.group)))
        cells = table.summed(places, np.arange(len(places.cell)))
        document: Document = {}
        if self.has_keys:
            document["keys"] = list(map(style.write, table.keys_of(groups)))
        if self.has_keys and not table.has_one_axis:
            document["group"] = places.group.tolist()
        if settings.timed:
            document["newest"] = None if self._newest == NEVER else self._newest
            document["bucket"] = places.bucket.tolist()
        if settings.units:
            document |= {"ids": self._ids, "rows": self._rows, "fold": places.fold.tolist()}
        return document | {"cells": cells.write(len(places.cell), style)}

    def load(self, document: Document, style: Style) -> None:
        table, settings = self._table, self._settings
        keys = style.labels(document, "keys") if self.has_keys else [0]
        axes: dict[str, Ints] = {}
        if self.has_keys:
            axes["group"] = np.array(list(map(table.keys.number, keys)), np.int64)
            if not table.has_one_axis:
                axes["group"] = load_ints(document, "group", 0, len(keys) - 1)
                require(len(np.unique(axes["group"])) == len(keys), "a group is empty")
        if settings.timed:
            newest, bucket = optional(document, "newest", int), settings.timing.bucket
            is_time = newest is None or bucket(EARLIEST) <= newest <= bucket(LATEST)
            require(is_time, "'newest' is out of range")
            self._newest = NEVER if newest is None else newest
            axes["bucket"] = load_ints(document, "bucket", self._oldest(), self._newest)
            require(newest is not None or not len(axes["bucket"]), "the clock is missing")
        if settings.units:
            self._ids, self._rows = field(document, "ids", str), field(document, "rows", int)
            require(0 <= self._rows < 2**62, "'rows' is out of range")
            axes["fold"] = load_ints(document, "fold", 0, FOLDS - 1)
        require(len(set(map(len, axes.values()))) == 1, "the cells' places differ in length")
        numbers = table.cells_of(*map(axes.get, ("group", "fold", "bucket")))
        require(np.bincount(numbers).max(initial=0) <= 1, "a cell is repeated")
        cells, order = self._family.new_cells(settings.unwindowed), np.arange(len(numbers))
        cells.load(field(document, "cells", dict), len(numbers), style)
        require(cells.sizes(order).all(), "a cell is empty")
        if np.array_equal(numbers, order):
            table.cells = cells
        else:
            commit(table.cells.plan_merge(cells, numbers))


class Folded(CellState):
    """The state of one stream with units: a cell for each fold, and for each bucket."""

    has_keys = False
    expires_at = None

    def update(self, y_true: object, y_pred: object, w: object, t: object) -> None:
        commit(self.plan_one(y_true, y_pred, w, t))

    def plan_one(
        self, y_true: object, y_pred: object, w: object, t: object, unit: object = None
    ) -> Plan:
        plan = self._plan_sample(0, y_true, y_pred, w, t, unit)
        if (total := self._sum) is None or self._settings.timed:
            return plan
        # A read may follow each sample, so the sum that the last one made is kept up to date.
        added = recounting().run(total.plan_one, y_true, y_pred, w)
        return Together(plan, added, Assign(self, "_sum", total))

    def plan(self, batch: Batch, units: Units | None = None) -> Plan:
        return self._plan_rows(None, batch, units)

    def periods(
        self, columns: frozenset[Label], every: timedelta | None
    ) -> dict[datetime, Snapshot]:
        return self._periods(self.places(), columns, every)

    def revert(self, undo: Callable[[Store], object], unit: object) -> None:
        """With no id, the sample leaves the newest row's fold or else any that has its like."""
        rows = self._rows
        if unit is not None:
            fold, ids = read_unit(unit)
            self._plan_units(ids, 0)  # for its refusal
            folds = [fold]
        elif rows:
            rows -= 1
            folds = [int(numbered_folds(rows, 1)[0]), *range(FOLDS)]
        else:
            raise ValueError("no sample without a unit was counted: give the update's unit")
        for tried, fold in enumerate(folds, 1):
            try:
                undo(store := self._table.cells.store(np.array([fold])))
                break
            except ValueError:
                if tried == len(folds):
                    raise
        places = self.places()
        table = self._table.with_only(places.take(places.fold != fold))
        commit(recounting().run(table.cells.plan_store, store, fold))
        commit(self._plan_table(table), Assign(self, "_rows", rows), self._plan_clock(NEVER))
