"""One state for each key, on a shared clock."""

import heapq
import itertools
from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from typing import Any, Self

import numpy as np

from streamavg import _states
from streamavg._accumulator import Accumulator
from streamavg._arrays import Ints, check_length
from streamavg._batch import Batch, joined, read_batch
from streamavg._buckets import Buckets, sift, would_count
from streamavg._bulk import shorten
from streamavg._columns import Vocabulary, read_column
from streamavg._core import FadingTable, Lock, Table
from streamavg._counts import Counts, pool
from streamavg._document import Document, Style, field, load_settings, require, write_settings
from streamavg._formulas import read_zero_division
from streamavg._labels import Label, has_bools, in_order, plain, without_bools
from streamavg._mergeable import Mergeable
from streamavg._report import GroupReport
from streamavg._scores import read_scores
from streamavg._settings import Settings
from streamavg._sheet import Sheet
from streamavg._state_codec import load_instant, load_state, write_state
from streamavg._states import Commit, State
from streamavg._times import Instant
from streamavg._windows import Within, positive_int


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
        self._within = settings.window if isinstance(settings.window, Within) else None
        self._groups: dict[Label, tuple[Label, State]] = {}  # each with its key as it is spelled
        self._columns: frozenset[Label] = frozenset()
        self._now: Instant | None = None  # a group catches up with it when it is next used
        self._expiry: list[tuple[int, int, Label]] = []  # a heap: each group's newest known bucket
        self._serial = itertools.count()
        self._late = 0

    # Counting

    def update(self, key: Label, y_true: Any, y_pred: Any, w: float = 1, *, t: Any = None) -> None:
        """Count one sample in the group `key`."""
        key = _read_key(key)
        now = _states.clock_time(self._settings, t) if self._settings.timed else None
        with self._lock.writing():
            if now is not None and self._is_late(now):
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
        """Count a batch, with one key for all its rows or one for each."""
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

    def _count(self, keys: Any, batch: Batch) -> None:
        groups, names = _read_keys(keys, len(batch))
        if not len(batch):
            return
        columns, late, now = batch.columns, 0, None
        if batch.times is not None:
            micros, rest = batch.times
            now = int(micros.max()), float(rest[micros == micros.max()].max())
        with self._lock.writing():
            if self._within is not None:
                rows, _, late, _ = sift(
                    self._settings, self._within, self._bucket(self._now), batch
                )
                if rows is not None:
                    batch, groups = batch.take(rows), groups[rows]
            parts = [(g if names is None else names[g], part) for g, part in batch.split(groups)]
            self._check_room([key for key, _ in parts], now)
            plans = []
            for key, part in parts:
                state = self._state(key)
                commit = _states.plan_update(state, part, shorten(part, self._settings))
                plans.append((key, state, commit))
            self._commit(plans, columns, late, now)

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
        _states.advance(state, self._now)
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
                self._groups[key] = _spelling(held[0], key), state
        elif _states.table_of(state).n:
            self._groups[key] = key, state
            self._watch(key, state)

    def _check_room(self, keys: list[Label], now: Instant | None) -> None:
        if len(self._groups) + len(keys) > self._max_groups:
            staying = {*keys}
            for key, (_, state) in self._groups.items():
                if now is None or not isinstance(state, Buckets) or not state.is_over_at(now[0]):
                    staying.add(key)
            if len(staying) > self._max_groups:
                raise ValueError(
                    f"more than max_groups={self._max_groups:,} groups: is the key a column of "
                    "ids? If not, raise max_groups"
                )

    # The shared clock

    def _bucket(self, now: Instant | None) -> int | None:
        return None if now is None or self._within is None else self._within._bucket(now[0])

    def _is_late(self, time: Instant) -> bool:
        window = self._within
        if window is None or self._now is None:
            return False
        return bool(window._is_over(window._bucket(time[0]), window._bucket(self._now[0])))

    def _watch(self, key: Label, state: State) -> None:
        if isinstance(state, Buckets):
            heapq.heappush(self._expiry, (max(state.buckets), next(self._serial), key))

    def _reach(self, now: Instant | None) -> None:
        if now is None or (self._now is not None and now <= self._now):
            return
        self._now, window = now, self._within
        if window is not None:
            bucket = window._bucket(now[0])
            while self._expiry and window._is_over(self._expiry[0][0], bucket):
                key = heapq.heappop(self._expiry)[2]
                state = self._state(key)
                if _states.table_of(state).n:
                    self._watch(key, state)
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
        return f"<Grouped({', '.join(self._settings.changed())}): {len(self):,} groups>"

    # Merging and storing

    def copy(self) -> Self:
        """An independent `Grouped` with the same settings and counts."""
        result = type(self).__new__(type(self))
        result._start(self._settings, self._max_groups)
        with self._lock:
            for key, _ in self._groups.values():
                result._keep(key, self._state(key).copy())
            result._columns, result._now, result._late = self._columns, self._now, self._late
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
            source._reach(self._now)
            self._check_room(list(source._groups), source._now)
            plans = []
            for key, _ in source._groups.values():
                state = self._state(key)
                plans.append((key, state, _states.plan_merge(state, source._state(key))))
            self._commit(plans, source._columns, source._late, source._now)

    def _write(self, style: Style) -> Document:
        frozen = self.copy()
        groups, now = list(frozen._groups.values()), frozen._now
        if self._within is not None and now is not None:  # only the bucket matters
            now = self._within._start(self._within._bucket(now[0])), 0.0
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
        self._now = load_instant(document, "now")
        require(len(keys) == len(parts) <= limit, "the keys do not match the states")
        require(self._settings.timed or self._now is None, "there is a clock but no time window")
        for key, part in zip(keys, parts, strict=True):
            require(type(part) is dict, "a group is not a state")
            state = load_state(part, self._settings, style)
            if isinstance(state, Buckets):
                require(state.now == self._bucket(self._now), "a group has its own clock")
            elif isinstance(state, FadingTable) and self._settings.timed:
                require(state.clock[2:] == self._now, "a group has its own clock")
            require(_states.table_of(state).n, "a group is empty")
            self._keep(key, state)


def _spelling(a: Label, b: Label) -> Label:
    """Of two equal keys, the one to keep. Like a class, a key is a bool only if it always was."""
    return a if has_bools(a) and has_bools(b) else without_bools(a)


def _read_key(key: Label, row: int | None = None) -> Label:
    name = plain(key)
    if name is None:
        where = "" if row is None else f"row {row}: "
        raise ValueError(
            f"{where}the key is missing (None, NaN or null): give such rows one, such as 'other'"
        )
    return name


def _read_keys(keys: Any, n: int) -> tuple[Ints, list[Label] | None]:
    """Each row's group: an integer key or, with the list, a position in it."""
    if (
        isinstance(keys, str | bytes)
        or not hasattr(keys, "__iter__")
        or getattr(keys, "ndim", 1) == 0
    ):
        return np.zeros(n, np.int64), [_read_key(keys)]
    values, labels, _ = read_column(keys, "keys", Vocabulary())
    check_length("keys", len(values), n)
    groups = values.astype(np.int64)
    if labels is None:
        return groups, None
    labels = [*labels, None]
    groups[groups < 0] = len(labels) - 1
    names: list[Label] = []
    places: dict[Label, int] = {}
    place = np.zeros(len(labels), np.int64)
    for used in np.flatnonzero(np.bincount(groups)).tolist():
        key = plain(labels[used])
        if key is None:
            _read_key(key, int(np.argmax(groups == used)))
        place[used] = at = places.setdefault(key, len(names))
        names[at : at + 1] = [_spelling(names[at], key) if at < len(names) else key]
    return place[groups], names
