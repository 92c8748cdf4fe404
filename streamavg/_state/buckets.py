"""The state behind `Within`: a store for each step of event time, and one with their sum."""

import heapq
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from itertools import groupby
from typing import Self, cast

import numpy as np

from streamavg._core.commit import Assign, Plan, Together, commit
from streamavg._core.loops import split_time
from streamavg._inputs.arrays import Ints
from streamavg._inputs.batch import Batch
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import EARLIEST, LATEST, NEVER, Instant
from streamavg._inputs.twins import recounting
from streamavg._state.history import NO_HISTORY, History, with_history
from streamavg._state.lateness import count_late, split_by_lateness
from streamavg._state.periods import Periods
from streamavg._state.protocols import Family, Store
from streamavg._state.snapshot import Snapshot
from streamavg._storage.document import Document, Style, field, optional, require

_Split = Iterable[tuple[int, Batch]]  # each bucket's number, with its rows


class Buckets:
    """The newest `span` buckets.

    A commit only adds samples and moves `_newest`. Buckets that this leaves behind are taken out of
    the sum before the next use, one commit each. A new bucket is listed while it is still empty, so
    a plan that is never committed leaves nothing to see. A sum that cannot subtract is added up
    again only when it is read: until then it serves to check new samples. A bucket has
    seen too little to judge them, so it counts again what the sum has accepted.
    """

    def __init__(self, family: Family, settings: Settings) -> None:
        self._family, self._settings = family, settings
        self._timing, self._span = settings.timing, settings.timing.buckets
        self._sum = self._new_store()
        self._buckets: dict[int, Store] = {}
        self._numbers: list[int] = []  # a heap
        self._newest = NEVER
        self._dropped = NEVER  # buckets up to this number are no longer in the sum
        self._stale = 0  # or this many still are, as the store could not subtract them
        self.late = 0

    def _new_store(self) -> Store:
        return self._family.new_store(self._settings.unwindowed)

    @property
    def store(self) -> Store:
        return self._expired(most_stale=0)

    def _expired(self, most_stale: int) -> Store:
        """The sum, once it holds no more than this many buckets that have left the window."""
        while self._numbers and self._numbers[0] <= self._newest - self._span:
            number = self._numbers[0]
            if number > self._dropped and number in self._buckets:
                plan = None if self._stale else self._sum.plan_subtract(self._buckets[number])
                plan = plan or Assign(self, "_stale", self._stale + 1)
                commit(plan, Assign(self, "_dropped", number))
            self._buckets.pop(number, None)
            heapq.heappop(self._numbers)
        if self._stale > most_stale:
            total = self._added(self.live().values())
            commit(Assign(self, "_sum", total), Assign(self, "_stale", 0))
        return self._sum

    def live(self, newest: int = NEVER) -> dict[int, Store]:
        """The buckets with samples that are in the window, now or once `newest` has come."""
        over = max(newest, self._newest) - self._span
        return {number: b for number, b in self._buckets.items() if number > over and b.n}

    def _added(self, stores: Iterable[Store]) -> Store:
        total, context = self._new_store(), recounting()
        for store in stores:
            commit(context.run(total.plan_merge, store))
        return total

    def _bucket(self, number: int) -> Store:
        if number not in self._buckets:
            heapq.heappush(self._numbers, number)
            self._buckets[number] = self._family.as_part(self._new_store())
        return self._buckets[number]

    def _plan_clock(self, newest: int, late: int = 0) -> Plan:
        if newest <= self._newest and not late:
            return Plan()
        return Together(
            Assign(self, "_newest", max(self._newest, newest)),
            Assign(self, "late", self.late + late),
        )

    def _plan_sum(self, newest: int, plan: Callable[[Store], Plan]) -> Plan:
        """Plan a change to the sum. Limits such as `max_classes` count only what stays in it."""
        try:
            return plan(self._expired(most_stale=self._span))
        except ValueError:
            if not self._stale and (not self._numbers or self._numbers[0] > newest - self._span):
                raise
        rest = self._added(self.live(newest).values())
        dropped = Assign(self, "_dropped", newest - self._span)
        return Together(plan(rest), Assign(self, "_sum", rest), Assign(self, "_stale", 0), dropped)

    def _plan_sample(self, number: int, y_true: object, y_pred: object, w: object) -> Plan:
        total = self._plan_sum(number, lambda store: store.plan_one(y_true, y_pred, w))
        part = recounting().run(self._bucket(number).plan_one, y_true, y_pred, w)
        return Together(total, part, self._plan_clock(number))

    def _plan_rows(self, split: _Split, batch: Batch, newest: int, late: int = 0) -> Plan:
        total = self._plan_sum(newest, lambda store: store.plan(batch))
        parts = [recounting().run(self._bucket(number).plan, part) for number, part in split]
        return Together(total, *parts, self._plan_clock(newest, late))

    def plan_merge(self, other: Self) -> Plan:
        coming = other.live(self._newest)
        added = self._added(coming.values())
        total = self._plan_sum(other._newest, lambda store: store.plan_merge(added))
        parts = [self._bucket(number).plan_merge(store) for number, store in coming.items()]
        return Together(total, *parts, self._plan_clock(other._newest, other.late))

    def copy(self) -> Self:
        result = type(self)(self._family, self._settings)
        result._sum, result._newest, result.late = self.store.copy(), self._newest, self.late
        result._buckets = {number: bucket.copy() for number, bucket in self.live().items()}
        result._numbers = sorted(result._buckets)
        return result

    def write(self, style: Style) -> Document:
        buckets = sorted(self.live().items())
        return {
            "now": None if self._newest == NEVER else self._newest,
            "buckets": [{"bucket": number, **store.write(style)} for number, store in buckets],
        }

    def load(self, document: Document, style: Style) -> None:
        now, bucket_of = optional(document, "now", int), self._timing.bucket
        is_time = now is None or bucket_of(EARLIEST) <= now <= bucket_of(LATEST)
        require(is_time, "'now' is out of range")
        self._newest = NEVER if now is None else now
        for part in field(document, "buckets", list):
            number = field(part, "bucket", int)
            require(now is not None and 0 <= now - number < self._span, "a bucket is out of range")
            require(number not in self._buckets, "a bucket is empty or repeated")
            bucket = self._bucket(number)
            bucket.load(part, style)
            require(bucket.n, "a bucket is empty or repeated")
            commit(self._sum.plan_merge(bucket))

    @property
    def now(self) -> Instant | None:
        return None if self._newest == NEVER else (self._timing.start(self._newest), 0.0)

    @property
    def expires_at(self) -> int:
        return int(self._timing.start(max(self.live(), default=NEVER) + self._span))

    def update(self, y_true: object, y_pred: object, w: object, t: object) -> None:
        number = self._timing.bucket(split_time(t)[0])
        bucket = self._buckets.get(number)
        if bucket is not None and number <= self._newest < self._numbers[0] + self._span:
            # The usual case: the clock stays, and no bucket waits to be dropped.
            try:
                plans = self._sum.plan_one(y_true, y_pred, w), bucket.plan_one(y_true, y_pred, w)
            except ValueError:
                pass  # which may be the bucket's doubt, or that of a stale sum
            else:
                return commit(*plans)
        return commit(self.plan_one(y_true, y_pred, w, t))

    def plan_one(self, y_true: object, y_pred: object, w: object, t: object) -> Plan:
        number = self._timing.bucket(split_time(t)[0])
        if number > self._newest - self._span:
            return self._plan_sample(number, y_true, y_pred, w)
        return self._plan_clock(number, count_late(self._family, self._settings, y_true, y_pred, w))

    def plan(self, batch: Batch) -> Plan:
        now = (self.now or (EARLIEST,))[0]
        kept, late, newest = split_by_lateness(self._family, self._settings, now, batch)
        assert batch.times is not None
        times, batch = batch.times[0], batch.untimed()
        if kept is not None:
            times, batch = times[kept], batch.take(kept)
        return self._plan_rows(self._split(times, batch), batch, self._timing.bucket(newest), late)

    def _split(self, times: Ints, batch: Batch) -> _Split:
        """Rows that are in order of time are cut where each bucket starts, and need no sorting."""
        bucket = self._timing.bucket
        if not len(times) or np.count_nonzero(times[1:] < times[:-1]):
            return batch.split(bucket(times))
        numbers = range(bucket(times.item(0)), bucket(times.item(-1)) + 1)
        if len(numbers) == 1:
            return [(numbers[0], batch)]
        if len(numbers) > len(times):
            return batch.split(bucket(times))
        cuts = [*times.searchsorted(list(map(self._timing.start, numbers))).tolist(), len(times)]
        spans = zip(numbers, cuts, cuts[1:], strict=False)
        return [(n, batch.section(start, stop)) for n, start, stop in spans if start < stop]

    def advance(self, now: Instant) -> None:
        self._newest = max(self._newest, self._timing.bucket(now[0]))

    def history(self, numbers: Iterable[int]) -> History[object]:
        """That of a snapshot of these buckets."""
        if self._newest == NEVER:
            return NO_HISTORY
        first = min(numbers, default=None)
        oldest = None if first is None else self._timing.start(first)
        return History(oldest=oldest, horizon=self._timing.start(self._newest - self._span + 1))

    def periods(
        self, columns: frozenset[Label], every: timedelta | None
    ) -> dict[datetime, Snapshot]:
        periods, live = Periods(self._settings, every), self.live()
        result = {}
        for first, grouped in groupby(sorted(live), periods.first_bucket):
            numbers = list(grouped)
            snapshot = self._family.snapshot(self._added(map(live.__getitem__, numbers)), columns)
            history = cast(History[Snapshot], self.history(numbers))
            result[periods.start(first)] = with_history(snapshot, history)
        return result
