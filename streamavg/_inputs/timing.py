"""The arithmetic of a window in event time. All times are in microseconds."""

import math
from datetime import timedelta
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from streamavg._inputs.times import EARLIEST, MICROSECOND, Instant
from streamavg._inputs.windows import REMEMBERED, Fading, Within, allowed_ahead, buckets_of

_Micros = TypeVar("_Micros", int, NDArray[np.int64])


class Timing:
    """Under `Fading` nothing is ever too late, and the methods about buckets have no use."""

    def __init__(self, window: Within | Fading) -> None:
        length = window.period if isinstance(window, Within) else window.half_life
        assert isinstance(length, timedelta)
        self.window, self.micros = window, length // MICROSECOND
        self.drops = isinstance(window, Within)  # whether samples leave it for good
        self.max_ahead = allowed_ahead(window.max_ahead, length)
        # How far behind the clock a sample can be, and still count or stay in the averages
        self.reach = self.micros if self.drops else REMEMBERED * self.micros
        self.buckets = buckets_of(window) if isinstance(window, Within) else 1
        common = math.gcd(self.buckets, self.micros)
        self._rate = self.buckets // common, self.micros // common

    def bucket(self, micros: _Micros) -> _Micros:
        buckets, span = self._rate
        return (micros if buckets == 1 else micros * buckets) // span

    def start(self, bucket: _Micros) -> _Micros:
        buckets, span = self._rate
        return bucket * span if buckets == 1 else -(-bucket * span // buckets)

    def horizon(self, now: _Micros) -> _Micros | int:
        """The earliest time that is in the window when the clock stands at `now`."""
        return self.start(self.bucket(now) - (self.buckets - 1)) if self.drops else EARLIEST

    def rounded(self, now: Instant) -> Instant:
        """The clock as it is stored. Under `Within` only its bucket matters."""
        return (self.start(self.bucket(now[0])), 0.0) if self.drops else now
