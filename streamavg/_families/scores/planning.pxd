cimport cython
from libc.stdint cimport int64_t, uint64_t

from streamavg._core.commit cimport Plan
from streamavg._core.count cimport Count
from streamavg._families.scores.bins cimport Bins, Mode
from streamavg._families.scores.block cimport Block
from streamavg._families.scores.table cimport Table


cdef class Change(Plan):
    cdef Table table
    cdef uint64_t version
    cdef bint wide
    cdef Py_ssize_t spare_size
    cdef char* spare
    cdef Py_ssize_t limit  # each class's, afterwards
    cdef bint is_column

    cdef int start(self, Table table, int64_t n, Count weight, bint has_fractions) except -1
    cdef int make_room(self, Bins* bins, Py_ssize_t coming, Py_ssize_t limit, int level) except -1
    cdef int set_limit(self, Py_ssize_t live) except -1
    cdef int finish(self) except -1
    cdef void open(self) noexcept


@cython.final
cdef class Counting(Change):
    cdef Block first


cdef Counting plan_counting(Table table, Block first)
cdef Change plan_merging(Table table, Table source, Mode mode)
cdef bint revert_block(Table table, Block block) except -1
