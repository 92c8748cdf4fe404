cimport cython
from libc.stdint cimport int32_t

from streamavg._families.scores.bins cimport Bins
from streamavg._families.scores.block cimport Block
from streamavg._families.scores.cells.log cimport Fact, Log
from streamavg._families.scores.planning cimport Change
from streamavg._families.scores.table cimport Table


@cython.final
cdef class Buffer:
    cdef char* data
    cdef Py_ssize_t size, capacity

    cdef void* extend(self, Py_ssize_t size) except NULL


@cython.final
cdef class Sum(Change):
    cdef Table vocabulary
    cdef object new_table
    cdef int32_t* rows  # for each of the vocabulary's rows, 1 more than the table's, or 0
    cdef Buffer listed  # the vocabulary's rows that have one there
    cdef const char* run  # that of `block`, in some log
    cdef Block block  # samples that wait to be counted together
    cdef Buffer truths, weights, scores, marks

    cdef int start_from(self, list tables) except -1
    cdef int add(self, const Log* log) except -1
    cdef Table total(self)
    cdef int32_t row_for(self, int32_t row) except -2
    cdef int32_t list_row(self, int32_t row) except -2
    cdef int open_run(self, const char* run) except -1
    cdef const char* add_samples(self, const char* at, const char* end, const char* run) except NULL
    cdef int flush(self) except -1
    cdef int add_fact(self, Fact fact) except -1
    cdef int add_to_bin(self, Bins* bins, Py_ssize_t limit, Fact fact) except -1
    cdef int reserve_spare(self, Py_ssize_t before) except -1


cdef bint is_exact(Table table) noexcept
cdef int list_facts(Table table, Buffer facts) except -1
