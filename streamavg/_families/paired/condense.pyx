# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Counts up the rows of a large batch of triples that repeat, so that few reach the table."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t

from streamavg._core.memory cimport View, memory, prefetch, view
from streamavg._families.paired.keys cimport BITS, packed, part

import numpy as np

cdef enum:
    GRID_BITS = 5  # a counter for each triple of 32 values fits the second-level cache
    PAIR_BITS = 7  # and so do three for each pair of 128
    LANES = 4  # copies of each counter in a grid, so that a run of one triple does not wait on itself
    BLOCK = 256
    LINE = 8  # rows between prefetches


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
