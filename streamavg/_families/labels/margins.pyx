# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The sums that a large multilabel batch comes down to, counted without the GIL."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from streamavg._core.memory cimport View, memory, view

import numpy as np


def count_indicators(true, pred):
    """Of two boolean matrices, the (both, true, predicted) sums of each column and of each row."""
    cdef Py_ssize_t i, j, n = true.shape[0], width = true.shape[1]
    cdef View held_true = view(true, 1, n * width), held_pred = view(pred, 1, n * width)
    by_column, by_row = np.zeros((3, width), np.int32), np.empty((3, n), np.int32)
    cdef int32_t* columns = <int32_t*>memory(by_column)
    cdef int32_t* rows = <int32_t*>memory(by_row)
    cdef uint8_t* a = <uint8_t*>held_true.data
    cdef uint8_t* b = <uint8_t*>held_pred.data
    cdef int32_t x, y, both, truths, predictions
    with nogil:
        for i in range(n):
            both = truths = predictions = 0
            for j in range(width):
                x, y = a[j] != 0, b[j] != 0
                columns[j] += x & y
                columns[width + j] += x
                columns[2 * width + j] += y
                both += x & y
                truths += x
                predictions += y
            rows[i], rows[n + i], rows[2 * n + i] = both, truths, predictions
            a += width
            b += width
    return by_column, by_row


def count_lists(true, true_starts, pred, pred_starts, Py_ssize_t width):
    """The same sums for lists of int64 columns, or None if one is out of range or repeated."""
    cdef Py_ssize_t i, j, n = len(true_starts) - 1
    cdef View a = view(true, 8), b = view(pred, 8)
    cdef View held_a = view(true_starts, 8, n + 1), held_b = view(pred_starts, 8, n + 1)
    by_column, by_row = np.zeros((3, width), np.int32), np.empty((3, n), np.int32)
    last_rows = np.full((width, 2), -1, np.int32)  # where each column last came, on either side
    cdef int32_t* columns = <int32_t*>memory(by_column)
    cdef int32_t* rows = <int32_t*>memory(by_row)
    cdef int32_t* last = <int32_t*>memory(last_rows)
    cdef int64_t* a_starts = <int64_t*>held_a.data
    cdef int64_t* b_starts = <int64_t*>held_b.data
    cdef int64_t column, a_start, a_stop = 0, b_start, b_stop = 0
    cdef int32_t both, hit
    with nogil:
        for i in range(n):
            a_start, a_stop, b_start, b_stop = a_stop, a_starts[i + 1], b_stop, b_starts[i + 1]
            if not (a_start <= a_stop <= a.size and b_start <= b_stop <= b.size):
                with gil:
                    return None
            both = 0
            for j in range(a_start, a_stop):
                column = (<int64_t*>a.data)[j]
                if <uint64_t>column >= <uint64_t>width or last[2 * column] == i:
                    with gil:
                        return None
                last[2 * column] = i
                columns[width + column] += 1
            for j in range(b_start, b_stop):
                column = (<int64_t*>b.data)[j]
                if <uint64_t>column >= <uint64_t>width or last[2 * column + 1] == i:
                    with gil:
                        return None
                last[2 * column + 1] = i
                hit = last[2 * column] == i
                columns[column] += hit
                columns[2 * width + column] += 1
                both += hit
            rows[i], rows[n + i], rows[2 * n + i] = both, a_stop - a_start, b_stop - b_start
    return by_column, by_row
