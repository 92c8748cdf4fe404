# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Protects a time window from a timestamp in the future, which would throw its clock ahead."""

from time import time_ns

from streamavg._errors import RefusedValueError, warn
from streamavg._inputs.times import MICROSECOND, NEVER, as_datetime
from streamavg._inputs.timing import Timing

cimport cython
from libc.stdint cimport INT64_MAX, int64_t

from streamavg._core.clock cimport Instant, read_instant
from streamavg._core.memory cimport View, view


cdef enum:
    LONG_RUN = 1000  # samples in a row


@cython.final
cdef class ClockGuard:
    """Check times before they are counted, and call `accept` once they have been.

    It refuses a time past `max_ahead`, and warns when a long run of samples is far behind the clock.
    """

    def __cinit__(self, window, now):
        self.timing = Timing(window)
        self.span = self.timing.reach
        self.limit = INT64_MAX if self.timing.max_ahead is None else NEVER
        self.newest, self.warned_at = NEVER if now is None else now[0], NEVER

    cdef int check_time(self, int64_t micros, row) except -1:
        """For a time past `limit`, which is out of date as soon as it is set."""
        self.limit = time_ns() // 1000 + self.timing.max_ahead // MICROSECOND
        if micros <= self.limit:
            return 0
        raise RefusedValueError(
            f"the time {as_datetime(micros)} is more than {self.timing.max_ahead} ahead of this "
            "machine's clock, and would make the samples that follow too old to count. Check its "
            "zone and its unit.",
            "If it is right, raise max_ahead, or set max_ahead=None for a simulation",
            about="max_ahead",
            row=row,
        )

    cdef int warn(self) except -1:
        """Once, until the clock has moved on by a whole window."""
        if self.coming_newest - self.span > self.warned_at:
            self.warned_at = self.coming_newest
            warn(
                f"{LONG_RUN:,} samples in a row are too old to count in {self.timing.window!r}, "
                f"whose clock stands at {as_datetime(self.coming_newest)}. If they are no backlog, "
                "a wrong timestamp threw the clock ahead: count again without it, in order of time",
                RuntimeWarning,
            )
        return 0

    cpdef check(self, t):
        cdef Instant at
        read_instant(t, &at)
        if at.micros > self.limit:
            self.check_time(at.micros, None)
        self.coming_newest = max(self.newest, at.micros)
        self.coming_run = self.run + 1 if at.micros < self.newest - self.span else 0
        if self.coming_run >= LONG_RUN:
            self.warn()

    def check_many(self, times):
        cdef View held = view(times, 8)
        cdef int64_t* micros = <int64_t*>held.data
        cdef int64_t newest = self.newest, run = self.run, span = self.span, limit = self.limit
        cdef Py_ssize_t i
        # A long run cannot hide between these rows, so most batches need no look at the others.
        cdef int64_t top = max(newest, micros[<Py_ssize_t>times.argmax()]), least = micros[held.size - 1]
        for i in range(0, held.size, LONG_RUN):
            least = min(least, micros[i])
        if top > limit:
            limit = self.limit = time_ns() // 1000 + self.timing.max_ahead // MICROSECOND
        if top <= limit and least >= top - span:
            self.coming_newest, self.coming_run = top, 0
            return
        for i in range(held.size):
            if micros[i] > limit:
                self.check_time(micros[i], i)
                limit = self.limit
            newest = max(newest, micros[i])
            if micros[i] >= newest - span:
                run = 0
                continue
            run += 1
            if run == LONG_RUN:
                self.coming_newest = newest
                self.warn()
        self.coming_newest, self.coming_run = newest, run

    def reach(self, now):
        """Check a time that the clock moves to without a sample."""
        if now[0] > self.limit:
            self.check_time(now[0], None)
        self.newest = max(self.newest, now[0])

    cpdef void accept(self) noexcept:
        self.newest, self.run = self.coming_newest, self.coming_run
