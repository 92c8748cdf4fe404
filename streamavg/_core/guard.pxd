cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class ClockGuard:
    cdef object timing
    cdef int64_t span  # a sample further than this behind the clock hardly counts
    cdef int64_t limit  # the latest time that `max_ahead` allowed when it was last worked out
    cdef int64_t newest, run  # the clock, and how many samples in a row were far behind it
    cdef int64_t coming_newest, coming_run  # the same, once what was checked has been counted
    cdef int64_t warned_at

    cdef int check_time(self, int64_t micros, row) except -1
    cdef int warn(self) except -1
    cpdef check(self, t)
    cpdef void accept(self) noexcept
