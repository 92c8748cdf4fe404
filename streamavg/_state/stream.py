"""What the public classes that count samples share, whatever their family."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Self

from streamavg._cached import cached_property
from streamavg._core.commit import Assign, Lock, Plan, Together, commit
from streamavg._core.guard import ClockGuard
from streamavg._core.loops import split_time
from streamavg._inputs.batch import Batch, joined
from streamavg._inputs.labels import Label
from streamavg._inputs.layout import naming_rows
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant, as_datetime, latest, needless_time
from streamavg._state.mergeable import Mergeable
from streamavg._state.periods import periods
from streamavg._state.protocols import Family, State
from streamavg._state.small_weights import check_weight, check_weights
from streamavg._storage.document import Document, Style, field, require


def _new_guard(settings: Settings, now: Instant | None) -> ClockGuard | None:
    return ClockGuard(settings.window, now) if settings.timed else None


class LiveState(Mergeable):
    """One stream, or a `Grouped` of them: what a ledger holds and an engine counts in."""

    _family: Family
    _settings: Settings
    _columns: frozenset[Label]  # the classes that batches have named as columns
    _state: Any  # a `State` or, in a `Grouped`, its `Groups`
    _guard: ClockGuard | None  # None without a time window

    @cached_property
    def _lock(self) -> Lock:
        return Lock()

    def _new_state(self) -> Any:
        raise NotImplementedError

    def _start(
        self, settings: Settings, state: Any = None, columns: frozenset[Label] = frozenset()
    ) -> None:
        with self._lock.writing():
            self._settings, self._columns = settings, columns
            self._state = self._new_state() if state is None else state
            self._guard = _new_guard(settings, self._state.now)

    def _twin(self, state: Any = None, columns: frozenset[Label] = frozenset()) -> Self:
        """A new object with the same settings. It is empty, unless it is given a state."""
        result = type(self).__new__(type(self))
        result._start(self._settings, state, columns)
        return result

    def _plan(self, batch: Batch, keys: Any) -> Plan:
        raise NotImplementedError

    def _plan_one(self, key: Label, y_true: Any, y_pred: Any, w: Any, t: Any) -> Plan:
        """Plan a sample, under the lock. Only a `Grouped` uses the key."""
        raise NotImplementedError

    def _samples(self) -> int:
        raise NotImplementedError

    def _stores(self) -> Iterable[Any]:
        """The live store, or every group's, for a caller that holds the lock."""
        raise NotImplementedError

    def _update(self, *sample: Any) -> None:
        """Count a sample, given as the state's `update` takes it. Its time comes last."""
        with self._lock.writing():
            if (guard := self._guard) is None:
                self._state.update(*sample)
            else:
                guard.check(sample[-1])
                self._state.update(*sample)
                guard.accept()

    def _count(self, batch: Batch, keys: Any = None) -> None:
        if batch.true.size:
            with self._lock.writing():
                guard = self._guard
                if guard is not None and batch.times is not None:
                    guard.check_many(batch.times[0])
                plan = naming_rows(batch.layout, self._plan, batch, keys)
                commit(Together(plan, self._plan_columns(batch.columns)) if batch.columns else plan)
                if guard is not None:
                    guard.accept()

    def _plan_columns(self, columns: frozenset[Label]) -> Plan:
        return Assign(self, "_columns", joined(self._columns, columns))

    def advance(self, t: Any) -> None:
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
                Assign(self, "_guard", _new_guard(self._settings, None)),
            )

    @property
    def now(self) -> datetime | None:
        """A time window's clock, in UTC. None without one, and before the first time.

        Under `Within` it is the start of the newest bucket.
        """
        with self._lock.reading():
            now = self._state.now
        return None if now is None else as_datetime(self._settings.time_window._rounded(now)[0])

    @property
    def late(self) -> int:
        """The number of samples left out for being older than a `Within` window when they came."""
        return int(self._state.late)

    def copy(self) -> Self:
        """Return an independent object with the same settings and counts."""
        with self._lock.reading():
            return self._twin(self._state.copy(), self._columns)

    def _check_like(self, other: Self) -> None:
        """Refuse to merge with a state that was counted in another way."""
        self._settings.check_same(other._settings)
        self._settings.check_mergeable()

    def _absorb(self, other: Self) -> None:
        self._check_like(other)
        source = other.copy()  # so that only one lock is held at a time
        with self._lock.writing():
            settings = self._settings.guarded_like(other._settings)
            guard = _new_guard(settings, latest(self._state.now, source._state.now))
            commit(
                self._state.plan_merge(source._state),
                self._plan_columns(source._columns),
                Assign(self, "_settings", settings),
                Assign(self, "_guard", guard),
            )

    def _finish_loading(self, document: Document, style: Style) -> None:
        self._guard = _new_guard(self._settings, self._state.now)
        self._columns = frozenset(style.labels(document, "columns"))
        require(self._settings.multilabel or not self._columns, "only multilabel has columns")

    def _reduce_quickly(self) -> tuple[Any, ...] | None:
        """A quicker `__reduce__` for a trip between two workers of one job, if there is one."""
        return None


class Stream(LiveState):
    """The base of a family's public class, such as `Accumulator`.

    A subclass sets `_family` and `_kind`, calls `_start` with its settings, and adds its own
    `update`, `update_many` and metrics.
    """

    _state: State

    def _new_state(self) -> State:
        return self._family.new_state(self._settings)

    @property
    def _store(self) -> Any:
        return self._state.store

    def _plan(self, batch: Batch, keys: Any) -> Plan:
        check_weights(self._family, self._settings, self._state, batch)
        return self._state.plan(batch)

    def _plan_one(self, key: Label, y_true: Any, y_pred: Any, w: Any, t: Any) -> Plan:
        if type(w) is not int:
            check_weight(self._family, self._settings, self._state, y_true, w)
        return self._state.plan_one(y_true, y_pred, w, t)

    def _update(self, *sample: Any) -> None:
        y_true, _, w, _ = sample
        if type(w) is not int:
            with self._lock.reading():
                check_weight(self._family, self._settings, self._state, y_true, w)
        super()._update(*sample)

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments: `type(x)(**x.settings)` is an empty twin."""
        return self._settings.arguments()

    @property
    def n(self) -> int:
        """The number of samples counted, whatever their weight."""
        with self._lock.reading():
            return int(self._store.n)

    def _samples(self) -> int:
        return self.n

    def _stores(self) -> Iterable[Any]:
        return [self._store]

    def counts(self) -> Any:
        """Return an immutable snapshot, which has the same metrics."""
        with self._lock.reading():
            return self._family.snapshot(self._store, self._columns)

    def periods(self, *, every: timedelta | None = None) -> dict[datetime, Any]:
        """Return the history inside a `Within` window.

        Args:
            every: A multiple of the window's step, to add its buckets up into longer periods.
                They are aligned to the epoch, so the oldest and the newest may be incomplete.

        Returns:
            `{start: snapshot}` for each period with samples, oldest first. Starts are in UTC.

        >>> from streamavg import Accumulator, Within
        >>> acc = Accumulator(window=Within(timedelta(days=1), step=timedelta(hours=1)))
        >>> acc.update_many([1, 1, 1], [1, 1, 0], t=[0, 3600, 3700])
        >>> {start.hour: counts.accuracy() for start, counts in acc.periods().items()}
        {0: 1.0, 1: 0.5}
        """
        with self._lock.reading():
            return periods(self._family, self._settings, [self._state], self._columns, every)

    def _stored_columns(self) -> frozenset[Label]:
        return self._columns

    def _write(self, style: Style) -> Document:
        frozen = self.copy()
        return {
            "settings": self._family.write_settings(self._settings, style),
            "columns": style.written(frozen._stored_columns()),
            "state": frozen._state.write(style),
        }

    def _load(self, document: Document, style: Style) -> None:
        self._start(self._family.load_settings(document, style))
        self._state.load(field(document, "state", dict), style)
        self._finish_loading(document, style)
