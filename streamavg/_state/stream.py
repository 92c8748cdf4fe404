"""What the public classes that count samples share, whatever their family."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Self, cast

import numpy as np

from streamavg._cached import cached_property
from streamavg._core.commit import Assign, Lock, Plan, Together, commit
from streamavg._core.guard import ClockGuard
from streamavg._core.loops import split_time
from streamavg._inputs.batch import Batch, for_each_sample, joined
from streamavg._inputs.keys import Keys
from streamavg._inputs.labels import Label
from streamavg._inputs.layout import naming_rows
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant, as_datetime, latest, needless_time
from streamavg._inputs.twins import is_recounting
from streamavg._inputs.units import Units, read_units
from streamavg._state.buckets import Buckets
from streamavg._state.cell_state import Folded
from streamavg._state.general import window_history
from streamavg._state.history import History, history_of, with_history
from streamavg._state.mergeable import Mergeable, class_of
from streamavg._state.periods import no_buckets
from streamavg._state.protocols import Family, State, Store
from streamavg._state.small_weights import check_weight, check_weights
from streamavg._state.snapshot import Snapshot
from streamavg._storage.document import Document, Style, field, require


def _new_guard(settings: Settings, now: Instant | None) -> ClockGuard | None:
    return ClockGuard(settings.window, now) if settings.timed else None


class LiveState(Mergeable):
    """One stream, or a `Grouped` of them: what a ledger holds and an engine counts in."""

    _family: Family
    _settings: Settings
    _columns: frozenset[Label]  # the classes that batches have named as columns
    _flattened: bool  # whether some row gave several samples
    _state: Any  # a `State` or, in a `Grouped`, its groups
    _guard: ClockGuard | None  # None without a time window

    @cached_property
    def _lock(self) -> Lock:
        return Lock()

    def _new_state(self) -> object:
        raise NotImplementedError

    def _start(
        self, settings: Settings, state: object = None, columns: frozenset[Label] = frozenset()
    ) -> None:
        with self._lock.writing():
            self._settings, self._columns, self._flattened = settings, columns, False
            self._state = self._new_state() if state is None else state
            self._guard = _new_guard(settings, self._state.now)

    def _blank(self) -> Self:
        """A new object that is ready for `_start`."""
        return type(self).__new__(type(self))

    def _twin(self, state: object = None) -> Self:
        """A new object with the same settings. It is empty, or has this state of its samples."""
        result = self._blank()
        result._start(self._settings, state)
        if state is not None:
            result._columns, result._flattened = self._columns, self._flattened
        return result

    def _read_keys(self, batch: Batch, keys: object) -> Keys | None:
        return None

    def _plan(self, batch: Batch, keys: Keys | None, units: Units | None) -> Plan:
        raise NotImplementedError

    def _plan_one(
        self, key: Label, y_true: object, y_pred: object, w: object, t: object, unit: object = None
    ) -> Plan:
        """Plan a sample, under the lock. Only a `Grouped` uses the key."""
        raise NotImplementedError

    def _samples(self) -> int:
        raise NotImplementedError

    def _stores(self) -> Iterable[Store]:
        """Stores that together hold what is counted, for a caller that holds the lock."""
        raise NotImplementedError

    def _check_unit(self, unit: object) -> None:
        if unit is not None and not self._settings.units:
            raise ValueError(
                "unit was given, but the state keeps no units: make it with units=True"
            )

    def _read_units(self, batch: Batch, unit: object) -> Units | None:
        if unit is None:
            return None
        self._check_unit(unit)
        return for_each_sample(batch, unit, "unit", read_units, Units.take)

    def _plan_batch(self, batch: Batch, keys: object = None, unit: object = None) -> Plan:
        """Plan a batch, under the lock, with its keys and units as the user gave them."""
        return self._plan_read(batch, self._read_keys(batch, keys), self._read_units(batch, unit))

    def _plan_read(self, batch: Batch, keys: Keys | None, units: Units | None) -> Plan:
        if batch.layout is None:
            plan = self._plan(batch, keys, units)
        else:
            plan = naming_rows(batch.layout, self._plan, batch, keys, units)
            if len(batch) > batch.layout.rows or (np.diff(batch.layout.row_of_each()) == 0).any():
                plan = Together(plan, Assign(self, "_flattened", True))
        return Together(plan, self._plan_columns(batch.columns)) if batch.columns else plan

    def _count(self, batch: Batch, keys: object = None, unit: object = None) -> None:
        keys, units = self._read_keys(batch, keys), self._read_units(batch, unit)
        if batch.true.size:
            with self._lock.writing():
                guard = self._guard
                if guard is not None and batch.times is not None:
                    guard.check_many(batch.times[0])
                commit(self._plan_read(batch, keys, units))
                if guard is not None:
                    guard.accept()

    def _plan_columns(self, columns: frozenset[Label]) -> Plan:
        return Assign(self, "_columns", joined(self._columns, columns))

    def _marked(self, snapshot: Snapshot) -> Snapshot:
        """A new snapshot of these samples, with what the state knows of them all."""
        if not self._flattened:
            return snapshot
        return with_history(snapshot, replace(history_of(snapshot), flattened=True))

    def advance(self, t: object) -> None:
        """Move a time window's clock without a sample, so that old samples leave or fade.

        Args:
            t: A datetime, or seconds since the epoch. The clock never moves back.
        """
        with self._lock.writing():
            if self._guard is None:
                self._settings.check_can_have_window("advance")
                raise needless_time()
            now = split_time(t)
            self._guard.reach(now)
            self._state.advance(now)

    def reset(self) -> None:
        """Forget every sample and the clock, and keep the settings."""
        with self._lock.writing():
            commit(
                Assign(self, "_state", self._new_state()),
                Assign(self, "_columns", frozenset()),
                Assign(self, "_flattened", False),
                Assign(self, "_guard", _new_guard(self._settings, None)),
            )

    @property
    def now(self) -> datetime | None:
        """A time window's clock, in UTC. None without one, and before the first time.

        Under `Within` it is the start of the newest bucket.
        """
        with self._lock.reading():
            now = self._state.now
        return None if now is None else as_datetime(self._settings.timing.rounded(now)[0])

    @property
    def late(self) -> int:
        """The number of samples left out for being older than a `Within` window when they came."""
        return int(self._state.late)

    def copy(self) -> Self:
        """Return an independent object with the same settings and counts."""
        with self._lock.reading():
            return self._twin(self._state.copy())

    def _check_like(self, other: Self) -> None:
        """Refuse to merge with a state that was counted in another way."""
        self._settings.check_same(other._settings)
        self._settings.check_mergeable()

    def _absorb(self, other: Self) -> None:
        self._check_like(other)
        source = other.copy()  # so that only one lock is held at a time
        with self._lock.writing():
            commit(*self._plan_absorb(source))

    def _plan_absorb(self, source: Self) -> list[Plan]:
        settings = self._settings.guarded_like(source._settings)
        now = latest(self._state.now, source._state.now)
        guard = _new_guard(settings, now)
        if guard is not None and now is not None and not is_recounting():
            guard.reach(now)
        return [
            self._state.plan_merge(source._state),
            self._plan_columns(source._columns),
            Assign(self, "_flattened", self._flattened or source._flattened),
            Assign(self, "_settings", settings),
            Assign(self, "_guard", guard),
        ]

    def _stored_columns(self) -> frozenset[Label]:
        return self._columns

    def _write_marks(self, style: Style) -> Document:
        document: Document = {"columns": style.written(self._stored_columns())}
        return document | (
            {"flattened": True} if self._flattened and not style.is_comparing else {}
        )

    def _finish_loading(self, document: Document, style: Style) -> None:
        self._guard = _new_guard(self._settings, self._state.now)
        self._columns = frozenset(style.labels(document, "columns"))
        self._flattened = "flattened" in document and field(document, "flattened", bool)
        require(self._settings.multilabel or not self._columns, "only multilabel has columns")

    def _reduce_quickly(self) -> tuple[object, ...] | None:
        """A quicker `__reduce__` for a trip between two workers of one job, if there is one."""
        return None


class Stream(LiveState):
    """The base of a family's public class, such as `Accumulator`.

    A subclass sets `_family` and `_kind`, calls `_start` with its settings, and adds its own
    `update`, `update_many` and metrics.
    """

    _state: State

    def _new_state(self) -> State:
        if self._settings.units:
            return Folded(self._family, self._settings)
        return self._family.new_state(self._settings)

    @property
    def _store(self) -> Any:
        return self._state.store

    def _plan(self, batch: Batch, keys: Keys | None, units: Units | None) -> Plan:
        if isinstance(self._state, Folded):
            return self._state.plan(batch, units)
        check_weights(self._family, self._settings, self._state, batch)
        return self._state.plan(batch)

    def _plan_one(
        self, key: Label, y_true: object, y_pred: object, w: object, t: object, unit: object = None
    ) -> Plan:
        if isinstance(self._state, Folded):
            return self._state.plan_one(y_true, y_pred, w, t, unit)
        self._check_unit(unit)
        check_weight(self._family, self._settings, self._state, y_true, w)
        return self._state.plan_one(y_true, y_pred, w, t)

    def _update(
        self, y_true: object, y_pred: object, w: object, t: object, unit: object = None
    ) -> None:
        with self._lock.writing():
            if (guard := self._guard) is not None:
                guard.check(t)
            if unit is None and type(w) is int:
                self._state.update(y_true, y_pred, w, t)
            else:
                commit(self._plan_one(None, y_true, y_pred, w, t, unit))
            if guard is not None:
                guard.accept()

    def _revert(self, undo: Callable[[Any], object], unit: object = None) -> None:
        """`undo` takes a sample out of a plain store, or raises and changes nothing."""
        self._settings.check_revertible()
        self._check_unit(unit)
        with self._lock.writing():
            if isinstance(self._state, Folded):
                self._state.revert(undo, unit)
            else:
                undo(self._store)

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments: `type(x)(**x.settings)` is an empty twin."""
        return self._settings.arguments()

    @property
    def n(self) -> int:
        """The number of samples counted, whatever their weight."""
        with self._lock.reading():
            return self._state.samples() if isinstance(self._state, Folded) else int(self._store.n)

    def _samples(self) -> int:
        return self.n

    def _stores(self) -> Iterable[Store]:
        return [self._store]

    def counts(self) -> Any:
        """Return an immutable snapshot, which has the same metrics."""
        with self._lock.reading():
            state, snapshot = self._state, self._family.snapshot(self._store, self._columns)
            if isinstance(state, Folded):
                with_history(snapshot, state.history(state.places(), self._columns))
            elif self._settings.window is not None:
                history = cast(History[Snapshot], window_history(self._settings, state))
                with_history(snapshot, history)
            return self._marked(snapshot)

    def periods(self, *, every: timedelta | None = None) -> dict[datetime, Any]:
        """Return the history inside a `Within` window.

        Args:
            every: A multiple of the window's step, to add its buckets up into longer periods.
                They are aligned to the epoch, and weeks to a Monday, so the oldest and the newest
                may be incomplete.

        Returns:
            `{start: snapshot}` for each period with samples, oldest first. Starts are in UTC.

        >>> from streamavg import Accumulator, Within
        >>> acc = Accumulator(window=Within(timedelta(days=1), step=timedelta(hours=1)))
        >>> acc.update_many([1, 1, 1], [1, 1, 0], t=[0, 3600, 3700])
        >>> {start.hour: counts.accuracy() for start, counts in acc.periods().items()}
        {0: 1.0, 1: 0.5}
        """
        with self._lock.reading():
            if not isinstance(self._state, Buckets | Folded):
                raise no_buckets(self._settings)
            periods = self._state.periods(self._columns, every)
            return {start: self._marked(snapshot) for start, snapshot in periods.items()}

    def _write(self, style: Style) -> Document:
        frozen = self.copy()
        return {
            "settings": self._family.write_settings(self._settings, style),
            **frozen._write_marks(style),
            "state": frozen._state.write(style),
        }

    def _load(self, document: Document, style: Style) -> None:
        self._start(self._family.load_settings(document, style))
        self._state.load(field(document, "state", dict), style)
        self._finish_loading(document, style)


def family_called(kind: str) -> Family:
    """The family that documents call `kind`."""
    return class_of(kind, Stream)._family


def settings_of(state: LiveState) -> Settings:
    return state._settings


def samples_in(state: LiveState) -> int:
    return state._samples()


class Inside:
    """What the package's other parts may use of a live state, beyond what users can.

    The attributes are the state's own, and `LiveState` describes them.
    """

    def __init__(self, state: LiveState) -> None:
        self.state, self.family, self.lock = state, state._family, state._lock
        self.count, self.twin = state._count, state._twin
        self.reduce_quickly = state._reduce_quickly
        # For a caller that holds the lock, and commits the plans of several states at once:
        self.plan_one, self.plan_batch = state._plan_one, state._plan_batch
        self.plan_columns, self.stores = state._plan_columns, state._stores

    @property
    def settings(self) -> Settings:
        return self.state._settings

    @property
    def columns(self) -> frozenset[Label]:
        return self.state._columns

    @property
    def contents(self) -> Any:
        """The `State`, or a `Grouped`'s groups. `reset` puts a new one in its place."""
        return self.state._state
