# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Cells: a map from a non-zero key to a count, in one of two layouts.

The general one is a hash table with open addressing, which a cell leaves when it reaches zero. A large
table spends its time waiting for memory. So the counts' second words, which only weights and fading
use, lie apart and are allocated when the first one is needed.

The other is a square grid of 32-bit counts, for keys that are pairs of codes. It is quicker, and is
also smaller once about one pair in twelve occurs. The owner chooses between them.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, uint32_t, uint64_t

from streamavg._core.count cimport Count, exact
from streamavg._core.memory cimport View, copied, prefetch, view, zeroed

import numpy as np


cdef inline uint64_t looked_up(uint64_t key, const int32_t* codes) noexcept nogil:
    return pair(codes[key >> 32], codes[<uint32_t>key])


@cython.final
cdef class SparseCounts:
    def __dealloc__(self):
        PyMem_Free(self.slots)
        PyMem_Free(self.fractions)
        PyMem_Free(self.grid)

    cdef Count get(self, uint64_t key) noexcept:
        if self.grid != NULL:
            return exact(self.in_grid(key)[0], 0)
        return self.count_at(self.find(key)) if self.capacity else exact(0, 0)

    cdef int make_table(self, Py_ssize_t size, bint with_fractions) except -1:
        """Become a hash table with room for `size` cells in all."""
        cdef int bits = 3
        while (<Py_ssize_t>1 << bits) < 2 * size:
            bits += 1
        cdef SparseCounts new = SparseCounts.__new__(SparseCounts)
        new.capacity, new.shift = <Py_ssize_t>1 << bits, 64 - bits
        new.slots = <Slot*>zeroed(new.capacity, sizeof(Slot))
        if with_fractions or self.fractions != NULL:
            new.fractions = <uint64_t*>zeroed(new.capacity, 8)
        return self.move_into(new)

    cdef int make_grid(self, Py_ssize_t side) except -1:
        """Become a grid for the pairs of `side` slots."""
        cdef SparseCounts new = SparseCounts.__new__(SparseCounts)
        new.grid, new.side = <uint32_t*>zeroed(side * side, 4), side
        return self.move_into(new)

    cdef int move_into(self, SparseCounts new) except -1:
        """Put every cell into the empty `new`, and take over its memory."""
        cdef Py_ssize_t i, j
        for i in range(self.capacity):
            if self.slots[i].key and new.grid != NULL:
                new.in_grid(self.slots[i].key)[0] = self.slots[i].whole
            elif self.slots[i].key:
                new.put_at(new.find(self.slots[i].key), self.slots[i].key, self.count_at(i))
        for i in range(self.side):
            for j in range(self.side):
                if self.grid[i * self.side + j]:
                    new.add(pair(2 * i, 2 * j), exact(self.grid[i * self.side + j], 0), False)
        self.slots, new.slots = new.slots, self.slots
        self.fractions, new.fractions = new.fractions, self.fractions
        self.grid, new.grid = new.grid, self.grid
        self.capacity, self.shift, self.side = new.capacity, new.shift, new.side
        return 0

    cdef void add_each(self, const uint64_t* keys, Py_ssize_t n, const int32_t* codes) noexcept:
        """Add 1 to each of these pairs, whose halves are positions in `codes`."""
        cdef uint32_t* grid = self.grid
        cdef uint32_t* cells[64]
        cdef uint64_t key
        cdef Py_ssize_t i, block, size, side = self.side, new = 0
        if grid == NULL:
            for i in range(n):
                if i + AHEAD < n:
                    self.prefetch_entry(looked_up(keys[i + AHEAD], codes))
                self.add(looked_up(keys[i], codes), exact(1, 0), False)
            return
        for block in range((n + 63) // 64):  # each block's cells are fetched together
            size = min(n - 64 * block, 64)
            for i in range(size):
                key = keys[64 * block + i]
                cells[i] = grid + (codes[key >> 32] >> 1) * side + (codes[<uint32_t>key] >> 1)
                prefetch(cells[i])
            for i in range(size):
                new += cells[i][0] == 0
                cells[i][0] += 1
        self.size += new

    cdef void add_grid(self, SparseCounts source, int32_t* codes, Py_ssize_t slots, int sign) noexcept:
        """Add one grid to another. `codes` gives this grid's code for each of the source's slots."""
        cdef Py_ssize_t i, j, size = self.size, side = min(slots, source.side)
        cdef uint32_t* row
        cdef uint32_t* given
        cdef uint32_t old
        for i in range(side):
            if codes[i]:
                row, given = self.grid + (codes[i] >> 1) * self.side, source.grid + i * source.side
                for j in range(side):
                    old = row[codes[j] >> 1]
                    row[codes[j] >> 1] = old + sign * given[j]
                    size += (old == 0) - (<uint32_t>(old + sign * given[j]) == 0)
        self.size = size

    cdef void remove(self, Py_ssize_t hole) noexcept:
        """Close the hole with later cells of its run, so that no marker stays behind."""
        cdef Py_ssize_t mask = self.capacity - 1, i = (hole + 1) & mask
        while self.slots[i].key:
            if (i - self.home(self.slots[i].key)) & mask >= (i - hole) & mask:
                self.put_at(hole, self.slots[i].key, self.count_at(i))
                hole = i
            i = (i + 1) & mask
        self.put_at(hole, 0, exact(0, 0))
        self.size -= 1

    cdef SparseCounts copy(self):
        cdef SparseCounts result = SparseCounts.__new__(SparseCounts)
        if self.size and self.grid != NULL:
            result.grid = <uint32_t*>copied(self.grid, self.side * self.side, 4)
            result.size, result.side = self.size, self.side
        elif self.size:
            result.slots = <Slot*>copied(self.slots, self.capacity, sizeof(Slot))
            if self.fractions != NULL:
                result.fractions = <uint64_t*>copied(self.fractions, self.capacity, 8)
            result.size, result.capacity, result.shift = self.size, self.capacity, self.shift
        return result

    cdef View listed(self):
        """The cells side by side. Copying every slot is quicker than a branch on each."""
        cdef View result = view(np.empty((self.size + 1, 3), np.uint64), sizeof(Cell))
        cdef Cell* out = <Cell*>result.data
        cdef Py_ssize_t i, j
        for i in range(self.side):
            for j in range(self.side):
                out.key, out.count = pair(2 * i, 2 * j), exact(self.grid[i * self.side + j], 0)
                out += out.count.whole != 0
        for i in range(self.capacity):
            out.key, out.count = self.slots[i].key, self.count_at(i)
            out += self.slots[i].key != 0
        result.size = self.size
        return result
