# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""A sparse table with a count for each (cell, key) that has come.

Items are only ever appended, so their numbers stay good. A plan looks up its items, and may add some
with a count of zero, which readers pass over. Its commit then adds to them, and allocates nothing.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from streamavg._core.count cimport exact
from streamavg._core.memory cimport View, copied, memory, prefetch, resized, use_huge_pages, view, zeroed

import numpy as np

cdef enum:
    AHEAD = 16  # rows between a prefetch and its use
    CACHED = 8192  # items that are near enough without a prefetch
    TRIAL = 1 << 16  # rows, from which to judge how many items a large batch will add


@cython.final
cdef class Tally:
    def __cinit__(self):
        self.reserve(4)

    def __dealloc__(self):
        PyMem_Free(self.items)
        PyMem_Free(self.places)
        PyMem_Free(self.heads)

    cdef int reserve(self, Py_ssize_t items) except -1:
        """Make room for this many items in all."""
        cdef int bits = 3
        cdef uint32_t* places
        if items <= self.room:
            return 0
        if items >= INT32_MAX:
            raise MemoryError("a state cannot hold 2**31 different counts: use fewer groups")
        while (<Py_ssize_t>1 << bits) < 2 * items:
            bits += 1
        self.items = <Item*>resized(self.items, items, sizeof(Item))
        if items >= 1 << 17:
            use_huge_pages(self.items, items * sizeof(Item))
        if self.shift != 64 - bits:
            places = <uint32_t*>zeroed(<Py_ssize_t>1 << bits, 4)
            PyMem_Free(self.places)
            self.places, self.shift, self.mask = places, 64 - bits, (<uint64_t>1 << bits) - 1
            self.rehash()
        self.room = items
        return 0

    cdef void rehash(self) noexcept:
        """Fill the hash table anew, as after a change of keys."""
        cdef Py_ssize_t i
        if self.size:
            memset(self.places, 0, 4 * (self.mask + 1))
        for i in range(self.size):
            if i + AHEAD < self.size:
                prefetch(self.places + home_of(self, self.items[i + AHEAD].cell, self.items[i + AHEAD].key))
            place_item(self, i)

    cdef int32_t append(self, int64_t cell, uint64_t key) except -1:
        cdef Py_ssize_t cells
        if not 0 <= cell < INT32_MAX:
            raise ValueError(f"there is no cell {cell}")
        if self.size == self.room:
            self.reserve(self.room + self.room // 2 + 1)
        if cell >= self.cells:
            cells = max(cell + 1, self.cells + self.cells // 2)
            self.heads = <int32_t*>resized(self.heads, cells, 4)
            memset(self.heads + self.cells, 0xFF, 4 * (cells - self.cells))
            self.cells = cells
        self.items[self.size] = Item(key, cell, self.heads[cell], exact(0, 0))
        self.heads[cell] = self.size
        place_item(self, self.size)
        self.size += 1
        return self.size - 1

    cdef int find_many(self, const int64_t* cells, const uint64_t* keys, Py_ssize_t n, int32_t* out) except -1:
        """`item_of` for each row. Memory is fetched ahead in two steps: the place, then its item."""
        cdef Py_ssize_t i, before = self.size
        cdef uint32_t found
        for i in range(n):
            if i == TRIAL and 4 * (self.size - before) > 3 * TRIAL:  # most rows are new
                self.reserve(self.size + min(n - i, 16 * TRIAL))
            if self.size > CACHED and i + 2 * AHEAD < n:
                prefetch(self.places + home_of(self, cells[i + 2 * AHEAD], keys[i + 2 * AHEAD]))
                found = self.places[home_of(self, cells[i + AHEAD], keys[i + AHEAD])]
                prefetch(self.items + found - (found != 0))
            out[i] = item_of(self, cells[i], keys[i])
        return 0

    def copy(self):
        cdef Tally result = Tally()
        if self.size:
            PyMem_Free(result.items)
            PyMem_Free(result.places)
            result.items, result.places = NULL, NULL
            result.items = <Item*>copied(self.items, self.size, sizeof(Item))
            result.places = <uint32_t*>copied(self.places, self.mask + 1, 4)
            result.heads = <int32_t*>copied(self.heads, self.cells, 4)
            result.size = result.room = self.size
            result.mask, result.shift, result.cells = self.mask, self.shift, self.cells
        return result

    # For a tally that only numbers the pairs that come

    def number(self, int64_t cell, int64_t key):
        """The number of a pair's item."""
        return item_of(self, cell, key)

    def numbers(self, cells, keys):
        """The same for two int64 arrays."""
        cdef View held_cells = view(cells, 8), held_keys = view(keys, 8, held_cells.size)
        result = np.empty(held_cells.size, np.int32)
        self.find_many(<int64_t*>held_cells.data, <uint64_t*>held_keys.data, held_cells.size, <int32_t*>memory(result))
        return result.astype(np.int64)

    def pairs(self, numbers):
        """A row of these items' cells, and a row of their keys."""
        cdef View held = view(numbers, 8)
        cdef Py_ssize_t i, at
        result = np.empty((2, held.size), np.int64)
        cdef int64_t* out = <int64_t*>memory(result)
        for i in range(held.size):
            at = (<int64_t*>held.data)[i]
            if not 0 <= at < self.size:
                raise IndexError(f"there is no item {at}")
            out[i], out[held.size + i] = self.items[at].cell, self.items[at].key
        return result

    def in_cell(self, int64_t cell):
        """The numbers of a cell's items."""
        cdef Py_ssize_t size = 0, at = 0
        cdef int32_t i = first_item(self, cell)
        while i >= 0:
            size, i = size + 1, self.items[i].next
        result = np.empty(size, np.int64)
        cdef int64_t* out = <int64_t*>memory(result)
        i = first_item(self, cell)
        for at in range(size):
            out[at] = i
            i = self.items[i].next
        return result


cdef inline void place_item(Tally tally, Py_ssize_t i) noexcept:
    cdef uint64_t place = home_of(tally, tally.items[i].cell, tally.items[i].key)
    while tally.places[place]:
        place = (place + 1) & tally.mask
    tally.places[place] = i + 1
