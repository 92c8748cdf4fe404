"""`Fading` for any store that can be scaled.

Counts do not shrink at each step. A sample adds its weight times 2 ** ((t - landmark) / half_life),
and a read scales the store back. The landmark moves up before that overflows. Time is in
microseconds or, where the half-life counts samples, is the sample's number.
"""

import copy
from typing import Any, Self, cast

import numpy as np

from streamavg._core.commit import Assign, Plan, Together, commit
from streamavg._core.loops import split_time
from streamavg._inputs.arrays import Floats
from streamavg._inputs.batch import Batch
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import EARLIEST, NEVER, Instant, latest, needless_time
from streamavg._inputs.windows import DEEPEST, HEADROOM
from streamavg._state.protocols import Family, ScalableStore
from streamavg._storage.document import Document, Style, load_instant, optional, require


def write_clock(landmark: int | None, newest: int | None, now: Instant | None) -> Document:
    return {"landmark": landmark, "newest": newest, "now": None if now is None else list(now)}


def load_clock(
    document: Document, settings: Settings, n: int
) -> tuple[int | None, int | None, Instant | None]:
    """The landmark, the newest sample's time and the clock of a stored state with `n` samples."""
    landmark, newest = optional(document, "landmark", int), optional(document, "newest", int)
    now, half_life = load_instant(document, "now"), settings.half_life
    if landmark is None or newest is None or now is None:
        require(landmark is None and newest is None and n == 0, "the clock is missing")
    else:
        require(n and EARLIEST <= landmark <= newest <= now[0], "the clock is out of order")
        require(newest - landmark <= (HEADROOM + 4) * half_life, "the landmark is too far back")
    if not settings.timed:
        require(now == ((n - 1, 0) if n else None), "the clock does not count the samples")
        require(n == 0 or newest == n - 1, "the clock does not count the samples")
    return landmark, newest, now


class Faded:
    late = 0

    def __init__(self, family: Family, settings: Settings) -> None:
        self._settings, self._half_life = settings, settings.half_life
        self._store = cast(ScalableStore, family.new_store(settings))
        self._landmark = self._newest = NEVER  # the second is the newest counted sample's time
        self._now: Instant | None = None

    def _half_lives(self, micros: Any, rest: float | Floats, landmark: int) -> Any:
        return (micros - landmark + rest) / self._half_life

    def _moved_to(self, landmark: int) -> ScalableStore:
        """A copy in the units of a later landmark. In two steps, as one factor could underflow."""
        root = 2 ** (self._half_lives(self._landmark, 0, landmark) / 2)
        return self._store.scaled(root).scaled(root)

    def _with_room(self, newest: int) -> tuple[ScalableStore, int]:
        """The store and its landmark, moved up if a sample at `newest` would weigh too much."""
        if newest > self._landmark and (
            self._landmark == NEVER or self._half_lives(newest, 0, self._landmark) > HEADROOM
        ):
            return self._moved_to(newest), newest
        return self._store, self._landmark

    def _plan_clock(
        self, store: ScalableStore, landmark: int, newest: int, now: Instant | None
    ) -> Plan:
        return Together(
            Assign(self, "_store", store),
            Assign(self, "_landmark", landmark),
            Assign(self, "_newest", max(self._newest, newest)),
            Assign(self, "_now", latest(self._now, now)),
        )

    @property
    def store(self) -> ScalableStore:
        if self._now is None or self._newest == NEVER:
            return self._store
        silent = self._half_lives(self._newest, 0, self._landmark) + DEEPEST
        return self._store.scaled(2 ** -min(self._half_lives(*self._now, self._landmark), silent))

    @property
    def now(self) -> Instant | None:
        return self._now if self._settings.timed else None

    @property
    def expires_at(self) -> int | None:
        return self._newest + self._settings.timing.reach if self._settings.timed else None

    def update(self, y_true: object, y_pred: object, w: object, t: object) -> None:
        commit(self.plan_one(y_true, y_pred, w, t))

    def plan_one(self, y_true: object, y_pred: object, w: object, t: object) -> Plan:
        timed = self._settings.timed
        if t is not None and not timed:
            raise needless_time()
        at = split_time(t) if timed else (self._store.n, 0.0)
        if self._settings.ignores(y_true):
            self._store.plan_one(y_true, y_pred, w)  # for its refusals
            return Assign(self, "_now", latest(self._now, at if timed else None))
        store, landmark = self._with_room(at[0])
        sample = store.plan_one(y_true, y_pred, w, 2 ** self._half_lives(*at, landmark))
        return Together(sample, self._plan_clock(store, landmark, at[0], at))

    def plan(self, batch: Batch) -> Plan:
        if len(batch) and not self._settings.ignore:  # the usual case
            first = self._store.n
            at = batch.newest_time() or (first + len(batch) - 1, 0.0)
            store, landmark = self._with_room(at[0])
            if batch.times is None:
                powers = np.arange(first - landmark, at[0] + 1 - landmark) / self._half_life
            else:
                powers = self._half_lives(*batch.times, landmark)
            clock = self._plan_clock(store, landmark, at[0], at)
            return Together(store.plan(batch, np.exp2(powers)), clock)
        counted = batch.counted(self._settings)
        micros, rest = batch.times or (np.cumsum(counted) + (self._store.n - 1), 0.0)
        newest = int(micros.max(initial=NEVER, where=counted))
        store, landmark = self._with_room(newest)
        factors = np.exp2(np.where(counted, self._half_lives(micros, rest, landmark), 0))
        now = batch.newest_time() or (None if newest == NEVER else (newest, 0.0))
        return Together(store.plan(batch, factors), self._plan_clock(store, landmark, newest, now))

    def plan_merge(self, other: Self) -> Plan:
        landmark = max(self._landmark, other._landmark)
        store = self._store if landmark == self._landmark else self._moved_to(landmark)
        added = store.plan_merge(other._moved_to(landmark))
        return Together(added, self._plan_clock(store, landmark, other._newest, other._now))

    def advance(self, now: Instant) -> None:
        self._now = latest(self._now, now)

    def copy(self) -> Self:
        result = copy.copy(self)
        result._store = self._store.copy()
        return result

    def write(self, style: Style) -> Document:
        landmark, newest = (None if t == NEVER else t for t in (self._landmark, self._newest))
        return write_clock(landmark, newest, self._now) | self._store.write(style)

    def load(self, document: Document, style: Style) -> None:
        self._store.load(document, style)
        *times, self._now = load_clock(document, self._settings, self._store.n)
        self._landmark, self._newest = (NEVER if t is None else t for t in times)
