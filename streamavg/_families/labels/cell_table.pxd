cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from streamavg._core.count cimport is_zero
from streamavg._core.memory cimport View
from streamavg._core.tally cimport Tally, first_item
from streamavg._families.labels.count_store cimport CountStore
from streamavg._families.labels.labelled_store cimport LabelledStore


ctypedef struct Samples:
    int64_t n, abstained, weighted


@cython.final
cdef class Total(LabelledStore):
    cdef Tally tally


cdef class CellTable:
    cdef readonly object settings
    cdef Total total
    cdef Tally tally
    cdef bint splits  # whether a mistake is kept as two halves, as with confusion=False
    cdef Samples* samples
    cdef Py_ssize_t room
    cdef int32_t* codes  # for each of the total's slots, its code in the store that is being filled
    cdef Py_ssize_t codes_room

    cdef int reserve(self, int64_t cell) except -1
    cdef int reserve_codes(self) except -1
    cdef View items_in(self, const int64_t* cells, Py_ssize_t n)
    cdef Py_ssize_t give_codes(self, const int32_t* items, Py_ssize_t n, int32_t* slots) noexcept
    cdef void add_items(self, CountStore store, const int32_t* items, Py_ssize_t n, bint with_cells) noexcept
    cdef int fill(self, CountStore store, const int64_t* cells, Py_ssize_t n, View items) except -1


cdef inline Samples samples_in(CellTable table, int64_t cell) noexcept:
    return table.samples[cell] if 0 <= cell < table.room else Samples(0, 0, 0)


cdef inline Py_ssize_t walk(Tally tally, int64_t cell, int32_t* out) noexcept:
    """List a cell's items that have weight, and return how many. It may write one place further."""
    cdef Py_ssize_t size = 0
    cdef int32_t at = first_item(tally, cell)
    while at >= 0:
        out[size] = at
        size += not is_zero(tally.items[at].count)
        at = tally.items[at].next
    return size
