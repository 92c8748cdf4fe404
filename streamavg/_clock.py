"""The clock that all the groups of a `Grouped` share."""

import heapq
import itertools
from collections.abc import Iterator

from streamavg._buckets import Buckets
from streamavg._core import FadingTable
from streamavg._labels import Label
from streamavg._settings import Settings
from streamavg._states import State
from streamavg._times import Instant
from streamavg._windows import Within


class SharedClock:
    """A group catches up with it when it is next used, so a tick does not visit every group."""

    def __init__(self, settings: Settings) -> None:
        self._timed = settings.timed
        self.within = settings.window if isinstance(settings.window, Within) else None
        self.now: Instant | None = None
        self._expiry: list[tuple[int, int, Label]] = []  # a heap: each group's newest known bucket
        self._serial = itertools.count()  # breaks ties, since keys need not be comparable

    @property
    def bucket(self) -> int | None:
        """The number of the newest bucket of a `Within` window."""
        if self.now is None or self.within is None:
            return None
        return self.within._bucket(self.now[0])

    def is_late(self, time: Instant) -> bool:
        window = self.within
        if window is None or self.now is None:
            return False
        return bool(window._is_over(window._bucket(time[0]), self.bucket))

    def watch(self, key: Label, state: State) -> None:
        """Have `reach` name this group once all that it now holds has expired."""
        if isinstance(state, Buckets):
            heapq.heappush(self._expiry, (max(state.buckets), next(self._serial), key))

    def reach(self, now: Instant) -> Iterator[Label]:
        """Move to `now`, never back. Yields the groups that may have emptied, now unwatched."""
        if self.now is None or now > self.now:
            self.now = now
            bucket = self.bucket
            while self.within and self._expiry and self.within._is_over(self._expiry[0][0], bucket):
                yield heapq.heappop(self._expiry)[2]

    def stored(self) -> Instant | None:
        """The time to write down. Under `Within` only its bucket matters."""
        if self.within is None or self.bucket is None:
            return self.now
        return self.within._start(self.bucket), 0.0

    def agrees_with(self, state: State) -> bool:
        if isinstance(state, Buckets):
            return state.now == self.bucket
        return not (self._timed and isinstance(state, FadingTable)) or state.clock[2:] == self.now
