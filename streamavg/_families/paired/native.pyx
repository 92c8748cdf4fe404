# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Counts of (truth, baseline, candidate), for comparing two models.

A triple's key is its three numbers side by side, with the truth in the highest bits.
"""

from streamavg._core.commit cimport Plan

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport INT64_MAX, int16_t, int32_t, int64_t, int8_t, uint32_t, uint64_t, uint8_t

from streamavg._core.count cimport Count, bump, exact, is_zero
from streamavg._core.memory cimport View, copied, memory, prefetch, view, zeroed

import numpy as np

include "../../_core/sparse_counts.pxi"

cdef enum:
    BITS = 21
    MASK = (1 << BITS) - 1
    GRID_BITS = 5  # a counter for each triple of 32 values fits the second-level cache
    PAIR_BITS = 7  # and so do three for each pair of 128
    LANES = 4  # copies of each counter in a grid, so that a run of one triple does not wait on itself
    BLOCK = 256
    LINE = 8  # rows between prefetches

KEY_BITS = BITS


cdef inline uint64_t packed(uint64_t true, uint64_t baseline, uint64_t candidate) noexcept nogil:
    return true << 2 * BITS | baseline << BITS | candidate


cdef inline uint64_t part(uint64_t key, int column) noexcept nogil:
    return key >> (2 - column) * BITS & MASK


cdef struct Source:  # a column of integers
    void* data
    int size  # of an item, in bytes
    bint is_unsigned


cdef const int64_t* widened(Source column, Py_ssize_t start, int n, int64_t* out) noexcept nogil:
    """`n` of a column's values as int64: in place if they are, or else copied to `out`."""
    cdef int i
    if column.size == 8:
        return <int64_t*>column.data + start
    if column.size == 4:
        for i in range(n):
            out[i] = (<int32_t*>column.data)[start + i]
    elif column.size == 2:
        for i in range(n):
            out[i] = (<int16_t*>column.data)[start + i]
    elif column.is_unsigned:
        for i in range(n):
            out[i] = (<uint8_t*>column.data)[start + i]
    else:
        for i in range(n):
            out[i] = (<int8_t*>column.data)[start + i]
    return out


cdef inline Py_ssize_t count_rows(
    Source* columns, Py_ssize_t n, uint64_t low, int bits, bint grid, int64_t* counter, uint64_t* key
) noexcept nogil:
    """Count every triple in a grid, or else only the rows where both models are right.

    Returns how many other rows it wrote to `key`, or -1 if a value is out of range.
    """
    cdef int64_t copies[3][BLOCK]
    cdef const int64_t* values[3]
    cdef Py_ssize_t block, left = 0
    cdef uint64_t cells[BLOCK]
    cdef uint64_t t, b, c, same, seen
    cdef int i, column, size
    for block in range((n + BLOCK - 1) // BLOCK):
        size = min(n - block * BLOCK, <Py_ssize_t>BLOCK)
        for column in range(3):
            values[column] = widened(columns[column], block * BLOCK, size, copies[column])
        seen = 0
        for i in range(size):  # in two loops, since the compiler can vectorise the first
            t, b, c = values[0][i] - low, values[1][i] - low, values[2][i] - low
            seen |= t | b | c
            cells[i] = (t << bits | b) << bits | c if grid else packed(t, b, c)
        if seen >> bits:
            return -1
        for i in range(size):
            if i % LINE == 0:
                for column in range(3):
                    prefetch(<const void*>(<size_t>(values[column] + i) + 8 * BLOCK))
            if grid:
                counter[cells[i] * LANES + (i & (LANES - 1))] += 1
                continue
            t = cells[i] >> 2 * BITS
            same = cells[i] == t * packed(1, 1, 1)  # no branch on this, which cannot be predicted
            counter[t] += same
            key[left] = cells[i]
            left += 1 - same
    return left


def condense(columns, int64_t low, int bits):
    """Three columns as the keys of their values less `low`, and the counts of the last keys.

    The keys before those came once each, and may repeat. Returns None if a value lies outside the
    2**bits from `low`. Each value is read once, so a thread that writes to a column does no harm.
    """
    if not 0 <= bits <= BITS:
        raise ValueError("the span is out of range")
    cdef Py_ssize_t i, singles, n = len(columns[0]), counted = 0, mask = (1 << bits) - 1
    cdef Source sources[3]
    cdef int lane
    cdef int64_t times
    held = []
    for i in range(3):
        values = columns[i]
        if values.dtype.kind == "u" and values.itemsize > 1:
            values = values.astype(np.int64)
        held.append(view(values, values.itemsize, n))
        sources[i] = Source((<View>held[i]).data, values.itemsize, values.dtype.kind == "u")
    cdef bint grid = bits <= GRID_BITS and LANES << 3 * bits <= n
    cdef int lanes = LANES if grid else 1
    cdef Py_ssize_t size = 1 << (3 * bits if grid else bits)
    counters, keys = np.zeros(size * lanes, np.int64), np.empty(size if grid else n, np.int64)
    cdef int64_t* counter = <int64_t*>memory(counters)
    cdef uint64_t* key = <uint64_t*>memory(keys)
    with nogil:
        if grid:
            singles = count_rows(sources, n, low, bits, True, counter, key)
        else:
            singles = count_rows(sources, n, low, bits, False, counter, key)
    if singles < 0:
        return None
    for i in range(size):
        times = 0
        for lane in range(lanes):
            times += counter[i * lanes + lane]
        if times:
            key[singles + counted] = (
                packed(i >> 2 * bits, i >> bits & mask, i & mask) if grid else packed(i, i, i)
            )
            counter[counted] = times
            counted += 1
    if not grid and bits <= PAIR_BITS and 4 << 2 * bits <= singles:
        return with_pairs_counted(keys[:singles + counted], counters[:counted], bits)
    return keys[:singles + counted], counters[:counted]


cdef tuple with_pairs_counted(keys, counts, int bits):
    """The same in fewer keys. Most mistakes hold just two labels, and those fit in a grid."""
    cdef Py_ssize_t i, singles = len(keys) - len(counts), left = 0, counted = 0
    cdef uint64_t t, b, c, wrong, has_three, mask = (1 << bits) - 1
    counters = np.zeros(4 << 2 * bits, np.int64)  # by which models are wrong, truth and wrong label
    cdef int64_t* counter = <int64_t*>memory(counters)
    cdef uint64_t* key = <uint64_t*>memory(keys)
    for i in range(singles):
        t, b, c = part(key[i], 0), part(key[i], 1), part(key[i], 2)
        wrong = (b != t) | (c != t) << 1
        has_three = (wrong == 3) & (b != c)
        counter[(wrong << bits | t) << bits | (c if b == t else b)] += 1 - has_three
        key[left] = key[i]
        left += has_three
    for i in range(4 << 2 * bits):
        if counter[i]:
            wrong, t, b = i >> 2 * bits, i >> bits & mask, i & mask
            key[left + counted] = packed(t, b if wrong & 1 else t, b if wrong & 2 else t)
            counter[counted] = counter[i]
            counted += 1
    return np.append(keys[:left + counted], keys[singles:]), np.append(counters[:counted], counts)


def occurring(keys, Py_ssize_t span):
    """For each of the three columns, whether each number below `span` is in some key."""
    cdef View held = view(keys, 8)
    cdef Py_ssize_t i
    cdef int column
    cdef uint64_t number
    result = np.zeros((3, span), np.bool_)
    cdef uint8_t* found = <uint8_t*>memory(result)
    for i in range(held.size):
        for column in range(3):
            number = part((<uint64_t*>held.data)[i], column)
            if number >= <uint64_t>span:
                raise ValueError("a key is out of range")
            found[column * span + number] = True
    return result


@cython.final
cdef class TripleTable:
    """A count for each key. No key may be 0."""

    cdef SparseCounts cells
    cdef uint64_t revision  # goes up with each change that puts earlier plans out of date
    cdef readonly int64_t n

    def __cinit__(self):
        self.cells = SparseCounts.__new__(SparseCounts)

    def plan(self, keys, counts, codes):
        """Plan to count keys and counts like those of `condense`.

        `codes` is an int64 array with a row for each column, which maps the numbers in `keys` to
        this table's. `keys` is overwritten.
        """
        cdef TriplesPlan plan = TriplesPlan.__new__(TriplesPlan)
        cdef Py_ssize_t i, span = codes.shape[1]
        cdef View held = view(codes, 8, 3 * span)
        cdef uint64_t* code = <uint64_t*>held.data
        cdef uint64_t t, b, c, most = 0
        plan.held = view(keys, 8), view(counts, 8)
        plan.keys, plan.size = <uint64_t*>(<View>plan.held[0]).data, (<View>plan.held[0]).size
        plan.counts = <uint64_t*>(<View>plan.held[1]).data
        plan.singles = max(plan.size - (<View>plan.held[1]).size, 0)
        for i in range(plan.size):
            t, b, c = part(plan.keys[i], 0), part(plan.keys[i], 1), part(plan.keys[i], 2)
            if max(t, b, c) >= <uint64_t>span or code[t] == 0:
                raise ValueError("a key is out of range")
            t, b, c = code[t], code[span + b], code[2 * span + c]
            plan.keys[i], most = packed(t, b, c), most | t | b | c
        return self.prepared(plan, most, plan.singles + sum(counts.tolist()))

    def plan_one(self, uint64_t true, uint64_t baseline, uint64_t candidate):
        """Plan to count one triple of this table's numbers."""
        cdef TriplesPlan plan = TriplesPlan.__new__(TriplesPlan)
        plan.one_key = packed(true, baseline, candidate)
        plan.keys, plan.size, plan.singles = &plan.one_key, 1, 1
        return self.prepared(plan, true | baseline | candidate, 1)

    cdef TriplesPlan prepared(self, TriplesPlan plan, uint64_t most, samples):
        """Reserve room for a plan whose numbers are at most `most`."""
        if most > MASK:
            raise ValueError("a code is out of range")
        if samples > INT64_MAX - self.n:
            raise ValueError("the number of samples would reach 2**63")
        cdef Py_ssize_t new = min(<uint64_t>plan.size, (most + 1) * (most + 1) * (most + 1))
        self.cells.reserve(self.cells.size + new, False)
        self.revision += 1
        plan.table, plan.revision, plan.samples = self, self.revision, samples
        return plan

    def listed(self):
        """The keys and their counts, in no order."""
        cdef View held = self.cells.listed()
        cdef Py_ssize_t i
        cdef Cell* cells = <Cell*>held.data
        result = np.empty((2, held.size), np.int64)
        cdef uint64_t* out = <uint64_t*>memory(result)
        for i in range(held.size):
            out[i], out[held.size + i] = cells[i].key, cells[i].count.whole
        return result[0], result[1]

    def copy(self):
        cdef TripleTable result = TripleTable()
        result.cells, result.n = self.cells.copy(), self.n
        return result


@cython.final
@cython.internal
cdef class TriplesPlan(Plan):
    cdef TripleTable table
    cdef uint64_t revision
    cdef int64_t samples
    cdef tuple held  # the arrays behind `keys` and `counts`
    cdef uint64_t* keys
    cdef uint64_t* counts  # of the keys after the `singles`
    cdef Py_ssize_t size, singles
    cdef uint64_t one_key

    cdef int check(self) except -1:
        if self.table.revision != self.revision:
            raise RuntimeError("this plan is out of date: its store has changed since")
        self.table.revision += 1
        return 0

    cdef void apply(self) noexcept:
        cdef Py_ssize_t i
        cdef uint64_t times
        for i in range(self.size):
            if i + AHEAD < self.size:
                self.table.cells.prefetch_entry(self.keys[i + AHEAD])
            times = 1 if i < self.singles else self.counts[i - self.singles]
            self.table.cells.add(self.keys[i], exact(times, 0), False)
        self.table.n += self.samples

    cdef int clean_up(self) except -1:
        return self.table.cells.trim()
