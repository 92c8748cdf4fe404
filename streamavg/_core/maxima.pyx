# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The argmax of scores, for the shapes at which numpy's is slow."""

from libc.stdint cimport int32_t, int64_t

from streamavg._core.memory cimport View, memory, view

import numpy as np


ctypedef fused Score:
    float
    double

cdef enum:
    STRIP = 1024  # positions at a time, so that their maxima stay in the first-level cache


cdef bint find_maxima(const Score* scores, Py_ssize_t n, Py_ssize_t width, int64_t* out) noexcept nogil:
    """Four rows at a time, since each comparison waits for the one before it in its row."""
    cdef Py_ssize_t i, j, k, block
    cdef Score top[4]
    cdef Score score
    cdef int64_t best[4]
    cdef const Score* rows[4]
    cdef bint has_nan = False
    for block in range((n + 3) // 4):
        i = 4 * block
        for k in range(4):
            rows[k] = scores + min(i + k, n - 1) * width
            top[k], best[k] = rows[k][0], 0
            has_nan |= top[k] != top[k]
        for j in range(1, width):
            for k in range(4):
                score = rows[k][j]
                has_nan |= score != score
                best[k] = max(best[k], j & -<int64_t>(score > top[k]))
                top[k] = score if score > top[k] else top[k]
        for k in range(4):
            out[min(i + k, n - 1)] = best[k]
    return has_nan


cdef bint maxima_of_rows(
    const void* scores, Py_ssize_t itemsize, Py_ssize_t n, Py_ssize_t width, int64_t* out
) noexcept nogil:
    """Write the argmax of each row of floats to `out`. Returns whether any score is NaN."""
    if itemsize == 4:
        return find_maxima(<float*>scores, n, width, out)
    return find_maxima(<double*>scores, n, width, out)


def first_maxima(scores):
    """argmax of each short row of floats, and whether any is NaN. numpy makes a call for each row."""
    cdef Py_ssize_t n = scores.shape[0], width = scores.shape[1], size = scores.itemsize
    cdef View given = view(scores, size, n * width)
    result = np.empty(n, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    cdef bint has_nan
    with nogil:
        has_nan = maxima_of_rows(given.data, size, n, width, out)
    return result, has_nan


cdef bint find_across(
    const Score* scores, int32_t width, Py_ssize_t inner, Py_ssize_t size, int64_t* out
) noexcept nogil:
    """One strip. It has no branch, so that the compiler can work on whole vectors."""
    cdef Score top[STRIP]
    cdef int32_t best[STRIP]
    cdef Score score
    cdef const Score* plane
    cdef Py_ssize_t i
    cdef int32_t k, wins, has_nan = 0
    for i in range(size):
        top[i], best[i] = scores[i], 0
        has_nan |= scores[i] != scores[i]
    for k in range(1, width):
        plane = scores + k * inner
        for i in range(size):
            score = plane[i]
            wins = -<int32_t>(score > top[i])
            best[i] = best[i] & ~wins | k & wins
            top[i] = score if score > top[i] else top[i]
            has_nan |= score != score
    for i in range(size):
        out[i] = best[i]
    return has_nan


def first_maxima_across(scores):
    """argmax along the middle axis of three, and whether any score is NaN."""
    cdef int32_t width = scores.shape[1]
    cdef Py_ssize_t outer = scores.shape[0], inner = scores.shape[2]
    cdef Py_ssize_t itemsize = scores.itemsize, i, strip, at, size
    cdef View given = view(scores, itemsize, outer * width * inner)
    result = np.empty(outer * inner, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    cdef bint has_nan = False
    with nogil:
        for i in range(outer):
            for strip in range((inner + STRIP - 1) // STRIP):
                at, size = i * width * inner + strip * STRIP, min(STRIP, inner - strip * STRIP)
                if itemsize == 4:
                    has_nan |= find_across(<float*>given.data + at, width, inner, size, out)
                else:
                    has_nan |= find_across(<double*>given.data + at, width, inner, size, out)
                out += size
    return result, has_nan
