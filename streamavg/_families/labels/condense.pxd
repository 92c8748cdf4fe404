cimport cython
from libc.stdint cimport int64_t

from streamavg._core.count cimport Increment
from streamavg._core.memory cimport View


cdef extern from *:
    bint unlikely(bint condition) noexcept nogil  # Cython's own hint

cdef enum:
    LANES = 4  # copies of each counter, so that a run of one pair does not wait on itself
    LANE_BITS = 11  # with more classes than this, copies cost more in cache misses than they save
    LINE = 8  # rows between prefetches
    CHUNK = 4096  # rows whose mistakes are still in the first-level cache when they are counted

cdef object out_of_range()


@cython.final
cdef class Side:
    cdef View held
    cdef Py_ssize_t item
    cdef bint is_unsigned

    cdef const int64_t* block(self, Py_ssize_t start, Py_ssize_t n, int64_t* room) noexcept nogil


@cython.final
cdef class CellList:
    cdef object pairs, increments
    cdef int64_t* pair_items
    cdef Increment* increment_items
    cdef Py_ssize_t size, room
    cdef int64_t low
    cdef int bits

    cdef tuple arrays(self)

    cdef inline void append(self, Py_ssize_t cell, Increment increment) noexcept nogil:
        if increment.n:
            self.pair_items[self.size] = self.low + (cell >> self.bits)
            self.pair_items[self.room + self.size] = self.low + (cell & ((1 << self.bits) - 1))
            self.increment_items[self.size] = increment
            self.size += 1
