cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from streamavg._core.count cimport Count


ctypedef struct Item:
    uint64_t key
    int32_t cell
    int32_t next  # the cell's item before this one, or -1
    Count count


@cython.final
cdef class Tally:
    cdef Item* items
    cdef readonly Py_ssize_t size
    cdef Py_ssize_t room
    cdef uint32_t* places  # the hash table: an item's number plus 1, or 0
    cdef uint64_t mask
    cdef int shift
    cdef int32_t* heads  # each cell's newest item, or -1
    cdef Py_ssize_t cells

    cdef int reserve(self, Py_ssize_t items) except -1
    cdef int32_t append(self, int64_t cell, uint64_t key) except -1
    cdef int find_many(self, const int64_t* cells, const uint64_t* keys, Py_ssize_t n, int32_t* out) except -1
    cdef void rehash(self) noexcept


cdef inline uint64_t home_of(Tally tally, int64_t cell, uint64_t key) noexcept:
    key = (key ^ key >> 29) * 0xBF58476D1CE4E5B9ULL + <uint64_t>cell
    return (key ^ key >> 32) * 0x9E3779B97F4A7C15ULL >> tally.shift


cdef inline int32_t item_of(Tally tally, int64_t cell, uint64_t key) except -1:
    """The number of the item for this cell and key. A new one has a count of zero."""
    cdef uint64_t place = home_of(tally, cell, key)
    cdef Item* item
    while tally.places[place]:
        item = tally.items + tally.places[place] - 1
        if item.key == key and item.cell == cell:
            return tally.places[place] - 1
        place = (place + 1) & tally.mask
    return tally.append(cell, key)


cdef inline int32_t first_item(Tally tally, int64_t cell) noexcept:
    """Where to start a walk through a cell's items, which `next` continues up to -1."""
    return tally.heads[cell] if 0 <= cell < tally.cells else -1
