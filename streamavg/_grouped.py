"""One state for each key, on a shared clock."""

from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from typing import Any, Self

import numpy as np

from streamavg import _states
from streamavg._accumulator import Accumulator
from streamavg._batch import Batch, joined, read_batch
from streamavg._buckets import Buckets, sift, would_count
from streamavg._bulk import shorten
from streamavg._clock import SharedClock
from streamavg._columns import Column
from streamavg._core import Lock, Table
from streamavg._counts import Counts, pool
from streamavg._document import Document, Style, field, load_settings, require, write_settings
from streamavg._formulas import read_zero_division
from streamavg._keys import Keys, read_key, read_keys, spelling
from streamavg._labels import Label, in_order, plain
from streamavg._mergeable import Mergeable
from streamavg._report import GroupReport
from streamavg._scores import read_scores
from streamavg._settings import Settings
from streamavg._sheet import Sheet
from streamavg._state_codec import load_instant, load_state, write_state
from streamavg._states import Commit, State
from streamavg._text import counted
from streamavg._times import Instant
from streamavg._windows import positive_int


class Grouped(Mergeable, Mapping[Label, Counts]):
    """A read-only mapping from a key, such as a country or a fold, to that group's `Counts`.

    Args:
        template: An accumulator whose settings every group takes. Its counts are not used.
        max_groups: More groups than this are refused, as likely a column of ids.

    >>> by_country = Grouped()
    >>> by_country.update_many(["fr", "de", "fr"], [1, 1, 0], [1, 0, 0])
    >>> {key: counts.accuracy() for key, counts in by_country.items()}
    {'de': 0.0, 'fr': 1.0}
    """

    _kind = "grouped"

    def __init__(self, template: Accumulator | None = None, *, max_groups: int = 1_000_000) -> None:
        if template is not None and not isinstance(template, Accumulator):
            raise TypeError(f"template must be an Accumulator with the settings, not {template!r}")
        settings = Settings() if template is None else template._settings
        self._start(settings, positive_int(max_groups, "max_groups"))

    def _start(self, settings: Settings, max_groups: int) -> None:
        self._settings, self._max_groups, self._lock = settings, max_groups, Lock()
        self._groups: dict[Label, tuple[Label, State]] = {}  # each with its key as it is spelled
        self._columns: frozenset[Label] = frozenset()
        self._clock, self._late = SharedClock(settings), 0

    # Counting

    def update(self, key: Label, y_true: Any, y_pred: Any, w: float = 1, *, t: Any = None) -> None:
        """Count one sample in the group `key`."""
        key = read_key(key)
        now = _states.clock_time(self._settings, t) if self._settings.timed else None
        with self._lock.writing():
            if now is not None and self._clock.is_late(now):
                self._late += would_count(self._settings, y_true, y_pred, w)
                return
            state = self._state(key)
            state.update(y_true, y_pred, w, t)
            if key not in self._groups:  # then `state` is new, and a refusal discards it
                self._check_room([key] if _states.table_of(state).n else [], now)
            self._keep(key, state)
            self._reach(now)

    def update_many(
        self, keys: Any, y_true: Any, y_pred: Any, w: Any = None, *, t: Any = None
    ) -> None:
        """Count a batch, with one key for all its rows or one for each.

        A tuple is read as a column, so give a tuple key for each row: `[key] * n`.
        """
        self._count(keys, read_batch(self._settings, y_true, y_pred, w, t))

    def update_scores(
        self,
        keys: Any,
        y_true: Any,
        scores: Any,
        w: Any = None,
        *,
        classes: Iterable[Label] | None = None,
        threshold: float | None = None,
        t: Any = None,
    ) -> None:
        """Count a batch of scores, as `Accumulator.update_scores` does."""
        self._count(keys, read_scores(self._settings, y_true, scores, w, classes, threshold, t))

    def _count(self, given: Any, batch: Batch) -> None:
        keys = read_keys(given, len(batch))
        if not len(batch):
            return
        columns, late, now = batch.columns, 0, None
        if batch.times is not None:
            micros, rest = batch.times
            now = int(micros.max()), float(rest[micros == micros.max()].max())
        with self._lock.writing():
            window = self._clock.within
            if window is not None:
                rows, _, late, _ = sift(self._settings, window, self._clock.bucket, batch)
                if rows is not None:
                    batch, keys = batch.take(rows), keys.take(rows)
            if len(self._groups) + keys.at_most() > self._max_groups:
                self._check_room(self._counted(keys, batch).distinct(), now)
            plans = []
            for group, part in batch.split(keys.groups):
                key = keys.name(group)
                state = self._state(key)
                commit = _states.plan_update(state, part, shorten(part, self._settings))
                plans.append((key, state, commit))
            self._commit(plans, columns, late, now)

    def _counted(self, keys: Keys, batch: Batch) -> Keys:
        """The keys of the rows whose truth is not ignored."""
        true, ignore = batch.true, self._settings.ignore
        if not ignore or self._settings.multilabel or not isinstance(true, Column):
            return keys
        return keys.take(np.flatnonzero(~true.is_in(ignore)))

    def advance(self, t: Any) -> None:
        """Move every group's clock to `t` without a sample. It never moves back."""
        now = _states.clock_time(self._settings, t)
        with self._lock.writing():
            self._reach(now)

    @property
    def late(self) -> int:
        """The number of samples left out for being older than a `Within` window when they came."""
        return self._late

    def _state(self, key: Label) -> State:
        """The group's state, or a new one, at the shared time."""
        state = self._groups[key][1] if key in self._groups else _states.new_state(self._settings)
        _states.advance(state, self._clock.now)
        return state

    def _commit(
        self,
        plans: list[tuple[Label, State, Commit]],
        columns: frozenset[Label],
        late: int,
        now: Instant | None,
    ) -> None:
        for key, state, commit in plans:
            commit()
            self._keep(key, state)
        self._columns = joined(self._columns, columns)
        self._late += late
        self._reach(now)

    def _keep(self, key: Label, state: State) -> None:
        held = self._groups.get(key)
        if held is not None:
            if held[0] is not key and type(held[0]) in (bool, tuple):
                self._groups[key] = spelling(held[0], key), state
        elif _states.table_of(state).n:
            self._groups[key] = key, state
            self._clock.watch(key, state)

    def _check_room(self, keys: list[Label], now: Instant | None) -> None:
        """Refuse these distinct keys if too many groups would be left at the time `now`."""
        excess = len(self._groups) + sum(key not in self._groups for key in keys) - self._max_groups
        if excess > 0 and now is not None:
            coming = set(keys)
            excess -= sum(
                isinstance(state, Buckets) and key not in coming and state.is_over_at(now[0])
                for key, state in self._groups.values()
            )
        if excess > 0:
            raise ValueError(
                f"more than max_groups={self._max_groups:,} groups: is the key a column of ids? "
                "If not, raise max_groups"
            )

    def _reach(self, now: Instant | None) -> None:
        if now is not None:
            for key in self._clock.reach(now):
                state = self._state(key)
                if _states.table_of(state).n:
                    self._clock.watch(key, state)
                else:
                    del self._groups[key]

    # Reading

    def _snapshot(self, key: Label) -> Counts:
        return Counts._of(Sheet(_states.table_of(self._state(key)).snapshot(), self._columns))

    def _snapshots(self) -> dict[Label, Counts]:
        with self._lock:
            return {key: self._snapshot(key) for key in self}

    def __getitem__(self, key: Label) -> Counts:
        with self._lock:
            if key not in self:
                raise KeyError(key)
            return self._snapshot(plain(key))

    def __contains__(self, key: object) -> bool:
        with self._lock:
            return plain(key) in self._groups

    def __iter__(self) -> Iterator[Label]:
        with self._lock:
            return iter(in_order([key for key, _ in self._groups.values()]))

    def __len__(self) -> int:
        with self._lock:
            return len(self._groups)

    def items(self) -> ItemsView[Label, Counts]:
        """Every key and its counts, all of one moment."""
        return self._snapshots().items()

    def values(self) -> ValuesView[Counts]:
        """Every group's counts, all of one moment."""
        return self._snapshots().values()

    def total(self) -> Counts:
        """The groups' pooled counts."""
        snapshots = list(self.values())
        return pool(snapshots) if snapshots else Counts._of(Sheet(Table(self._settings).snapshot()))

    def report(self, *, zero_division: float = 0.0) -> GroupReport:
        """A row for each group, lowest macro-F1 first."""
        sheets = {key: counts._sheet() for key, counts in self.items()}
        return GroupReport(sheets, read_zero_division(zero_division))

    def tasks(self, pos_label: Label) -> Counts:
        """One binary task for each group, `pos_label` against the rest, named by its key."""
        snapshots = self._snapshots()
        if not snapshots:
            return Counts([], [], [], [], [])
        pool(list(snapshots.values()))._sheet().positive(pos_label)  # refuses a wrong pos_label
        tasks = [counts._sheet().select([pos_label])[1:] for counts in snapshots.values()]
        return Counts(snapshots, *np.array(tasks)[:, :, 0].T)

    def __repr__(self) -> str:
        return f"<Grouped({', '.join(self._settings.changed())}): {counted(len(self), 'group')}>"

    # Merging and storing

    def copy(self) -> Self:
        """An independent `Grouped` with the same settings and counts."""
        result = type(self).__new__(type(self))
        result._start(self._settings, self._max_groups)
        with self._lock:
            for key, _ in self._groups.values():
                result._keep(key, self._state(key).copy())
            result._columns, result._late = self._columns, self._late
            result._clock.now = self._clock.now
        return result

    def _absorb(self, other: Self) -> None:
        self._settings.check_same(other._settings)
        self._settings.check_mergeable()
        if self._max_groups != other._max_groups:
            raise ValueError(
                f"cannot merge max_groups={self._max_groups} with max_groups={other._max_groups}: "
                "count every part with the same max_groups"
            )
        source = other.copy()
        with self._lock.writing():
            source._reach(self._clock.now)
            self._check_room(list(source._groups), source._clock.now)
            plans = []
            for key, _ in source._groups.values():
                state = self._state(key)
                plans.append((key, state, _states.plan_merge(state, source._state(key))))
            self._commit(plans, source._columns, source._late, source._clock.now)

    def _write(self, style: Style) -> Document:
        frozen = self.copy()
        groups, now = list(frozen._groups.values()), frozen._clock.stored()
        order = style.order([key for key, _ in groups])
        return {
            "settings": write_settings(self._settings, style),
            "max_groups": self._max_groups,
            "columns": style.written(frozen._columns),
            "now": None if now is None else list(now),
            "keys": [style.write(groups[i][0]) for i in order],
            "states": [write_state(groups[i][1], style) for i in order],
        }

    def _load(self, document: Document, style: Style) -> None:
        limit = positive_int(field(document, "max_groups", int), "max_groups")
        self._start(load_settings(document, style), limit)
        keys, parts = style.labels(document, "keys"), field(document, "states", list)
        self._columns = frozenset(style.labels(document, "columns"))
        self._clock.now = now = load_instant(document, "now")
        require(len(keys) == len(parts) <= limit, "the keys do not match the states")
        require(self._settings.timed or now is None, "there is a clock but no time window")
        require(self._settings.multilabel or not self._columns, "only multilabel has columns")
        for key, part in zip(keys, parts, strict=True):
            require(type(part) is dict, "a group is not a state")
            state = load_state(part, self._settings, style)
            require(self._clock.agrees_with(state), "a group has its own clock")
            require(_states.table_of(state).n, "a group is empty")
            self._keep(key, state)
