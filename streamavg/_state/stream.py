"""What the public classes that count samples share, whatever their family."""

from typing import Any, Self

from streamavg._cached import cached_property
from streamavg._inputs.batch import Batch, joined
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant, needless_time
from streamavg._native.commit import Assign, Lock, Plan, commit
from streamavg._native.loops import split_time
from streamavg._state.document import Document, Style, field, require
from streamavg._state.mergeable import Mergeable
from streamavg._state.protocols import Family, State


class LiveState(Mergeable):
    """One stream, or a `Grouped` of them: what a ledger holds and an engine counts in."""

    _family: Family
    _settings: Settings
    _columns: frozenset[Label]  # the classes that batches have named as columns
    _state: Any  # a `State` or, in a `Grouped`, its `Groups`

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

    def _twin(self, state: Any = None, columns: frozenset[Label] = frozenset()) -> Self:
        """A new object with the same settings. It is empty, unless it is given a state."""
        result = type(self).__new__(type(self))
        result._start(self._settings, state, columns)
        return result

    def _count(self, batch: Batch, keys: Any = None) -> None:
        raise NotImplementedError

    def _commit(self, plan: Plan, columns: frozenset[Label]) -> None:
        commit(plan, Assign(self, "_columns", joined(self._columns, columns)))

    def _read_time(self, t: Any) -> Instant:
        if not self._settings.timed:
            raise needless_time()
        return split_time(t)

    @property
    def late(self) -> int:
        """The number of samples left out for being older than a `Within` window when they came."""
        return int(self._state.late)

    def copy(self) -> Self:
        """Return an independent object with the same settings and counts."""
        with self._lock:
            return self._twin(self._state.copy(), self._columns)

    def _check_like(self, other: Self) -> None:
        """Refuse to merge with a state that was counted in another way."""
        self._settings.check_same(other._settings)
        self._settings.check_mergeable()

    def _absorb(self, other: Self) -> None:
        self._check_like(other)
        source = other.copy()  # so that only one lock is held at a time
        with self._lock.writing():
            self._commit(self._state.plan_merge(source._state), source._columns)

    def _load_columns(self, document: Document, style: Style) -> None:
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

    def _count(self, batch: Batch, keys: Any = None) -> None:
        if len(batch):
            with self._lock.writing():
                self._commit(self._state.plan(batch), batch.columns)

    @property
    def n(self) -> int:
        """The number of samples counted, whatever their weight."""
        with self._lock:
            return int(self._store.n)

    def counts(self) -> Any:
        """Return an immutable snapshot, which has the same metrics."""
        with self._lock:
            return self._family.snapshot(self._store, self._columns)

    def advance(self, t: Any) -> None:
        """Move a time window's clock without a sample, so that old samples leave or fade.

        Args:
            t: A datetime, or seconds since the epoch. The clock never moves back.
        """
        now = self._read_time(t)
        with self._lock.writing():
            self._state.advance(now)

    def reset(self) -> None:
        """Forget every sample, and keep the settings."""
        with self._lock.writing():
            commit(Assign(self, "_state", self._new_state()), Assign(self, "_columns", frozenset()))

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
        self._load_columns(document, style)
        self._state.load(field(document, "state", dict), style)
