"""The state behind `Within`: a table for each bucket of time, and one that holds their sum."""

import heapq
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from streamavg._arrays import Ints
from streamavg._batch import Batch
from streamavg._bulk import plan_batch, shorten
from streamavg._core import Plan, Table, split_time
from streamavg._settings import Settings
from streamavg._windows import Within


class Sifted(NamedTuple):
    rows: Ints | None  # those that are in the window once the batch is over; None for all
    buckets: Ints  # of those rows
    late: int
    now: int


def sift(settings: Settings, window: Within, now: int | None, batch: Batch) -> Sifted:
    """Sort a batch's rows by fate, as if they came one by one. Those left out are checked too."""
    assert batch.times is not None
    buckets = window._bucket(batch.times[0])
    newest = int(buckets.max()) if now is None else max(int(buckets.max()), now)
    if not window._is_over(buckets.min(), newest):
        return Sifted(None, buckets, 0, newest)
    clock = np.maximum.accumulate(buckets if now is None else np.maximum(buckets, now))
    late, kept = window._is_over(buckets, clock), ~window._is_over(buckets, newest)
    untimed = replace(batch, times=None)
    _plan(_scratch(settings), untimed)
    counted_late = _plan(_scratch(settings), untimed.take(np.flatnonzero(late))).n
    rows = np.flatnonzero(kept)
    return Sifted(rows, buckets[rows], counted_late, newest)


def would_count(settings: Settings, y_true: Any, y_pred: Any, w: Any) -> int:
    """Check a late sample. Returns 0 if its truth is ignored, else 1."""
    return _scratch(settings).plan_one(y_true, y_pred, w).n


def _scratch(settings: Settings) -> Table:
    return Table(settings.unwindowed)


def _plan(table: Table, batch: Batch) -> Plan:
    return plan_batch(table, batch, shorten(batch, table.settings))


class Buckets:
    """Expiry is planned first and committed first, so that it leaves the other plans valid."""

    def __init__(self, settings: Settings, window: Within) -> None:
        self.settings, self.window = settings, window
        self.table = _scratch(settings)
        self.buckets: dict[int, Table] = {}
        self._ages: list[int] = []  # a heap of the buckets' numbers
        self.now: int | None = None  # the newest bucket's number
        self.late = 0

    def update(self, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        number = self.window._bucket(split_time(t)[0])
        bucket = self.buckets.get(number)
        if bucket is not None:  # then it is in the window, and the clock stays
            total, part = self.table.plan_one(y_true, y_pred, w), bucket.plan_one(y_true, y_pred, w)
            total()
            part()
        elif self.now is not None and self.window._is_over(number, self.now):
            self.late += would_count(self.settings, y_true, y_pred, w)
        else:
            expire, bucket = self._plan_expiry(number), self._bucket(number)
            total, part = self.table.plan_one(y_true, y_pred, w), bucket.plan_one(y_true, y_pred, w)
            self._commit(expire, total, [(number, bucket, part)], 0)()

    def plan(self, batch: Batch) -> Callable[[], None]:
        rows, numbers, late, now = sift(self.settings, self.window, self.now, batch)
        batch = replace(batch, times=None)
        kept = batch if rows is None else batch.take(rows)
        expire, total, plans = self._plan_expiry(now), _plan(self.table, kept), []
        for number, part in kept.split(numbers):
            bucket = self._bucket(number)
            plans.append((number, bucket, _plan(bucket, part)))
        return self._commit(expire, total, plans, late)

    def plan_merge(self, other: "Buckets") -> Callable[[], None]:
        if other.now is None:
            return lambda: None
        now = other.now if self.now is None else max(self.now, other.now)
        expire, pooled, plans = self._plan_expiry(now), _scratch(self.settings), []
        for number, source in other.buckets.items():
            if not self.window._is_over(number, now):
                pooled.plan_merge(source)()
                bucket = self._bucket(number)
                plans.append((number, bucket, bucket.plan_merge(source)))
        return self._commit(expire, self.table.plan_merge(pooled), plans, other.late)

    def _plan_expiry(self, now: int) -> Callable[[], None]:
        """Plan to move the clock up to the bucket `now`."""
        plans, places = [], [0]
        for place in places:  # down the heap, as far as its buckets are over
            if place < len(self._ages) and self.window._is_over(self._ages[place], now):
                plans.append(self.table.plan_merge(self.buckets[self._ages[place]], -1))
                places += 2 * place + 1, 2 * place + 2

        def commit() -> None:
            self.now = now if self.now is None else max(self.now, now)
            for subtract in plans:
                del self.buckets[heapq.heappop(self._ages)]
                subtract()

        return commit

    def _bucket(self, number: int) -> Table:
        return self.buckets.get(number) or _scratch(self.settings)

    def _commit(
        self,
        expire: Callable[[], None],
        total: Plan,
        plans: list[tuple[int, Table, Plan]],
        late: int,
    ) -> Callable[[], None]:
        def commit() -> None:
            expire()
            total()
            for number, bucket, plan in plans:
                plan()
                self._keep(number, bucket)
            self.late += late

        return commit

    def _keep(self, number: int, bucket: Table) -> None:
        if bucket.n and number not in self.buckets:
            self.buckets[number] = bucket
            heapq.heappush(self._ages, number)

    def add_bucket(self, number: int, bucket: Table) -> None:
        self.table.plan_merge(bucket)()
        self._keep(number, bucket)

    def is_over_at(self, micros: int) -> bool:
        """Whether every bucket will have left the window by then."""
        return all(self.window._is_over(n, self.window._bucket(micros)) for n in self.buckets)

    def advance(self, micros: int, rest: float) -> None:
        self.reach(self.window._bucket(micros))

    def reach(self, number: int) -> None:
        if self.now is None or number > self.now:
            self._plan_expiry(number)()

    def copy(self) -> "Buckets":
        result = Buckets(self.settings, self.window)
        result.table, result.now, result.late = self.table.copy(), self.now, self.late
        result.buckets = {number: bucket.copy() for number, bucket in self.buckets.items()}
        result._ages = self._ages.copy()
        return result
