# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The order of each row's scores, with no table. terms.pxd has what a sample adds to one."""

from libc.stdint cimport int32_t, int64_t

from streamavg._core.memory cimport View, memory, view
from streamavg._families.scores.block cimport Score

import numpy as np

from streamavg._errors import in_row
from streamavg._families.scores.samples import nan_score


cdef vectorized find_ranks(
    const Score* scores, const int64_t* truths, Py_ssize_t n, int32_t width, int64_t* ranks
) noexcept:
    cdef Py_ssize_t i
    cdef int32_t j, before
    cdef const Score* row
    cdef Score given
    for i in range(n):
        ranks[i], row, before = -1, scores + i * width, 0
        if 0 <= truths[i] < width:
            given = row[truths[i]]
            for j in range(truths[i]):
                before += row[j] > given
            for j in range(truths[i] + 1, width):
                before += row[j] >= given
            ranks[i] = before


def truth_ranks(truths, scores):
    """How many classes come before each row's truth, and the first of each row's highest scores.

    `truths` are int64 columns of `scores`, a contiguous matrix of floats. One that is out of range
    has the rank -1. Among equal scores the later column comes first, as in scikit-learn.
    """
    cdef Py_ssize_t i, n = len(truths), width = scores.shape[1], size = scores.itemsize
    ranks, best = np.empty(n, np.int64), scores.argmax(1).astype(np.int64, copy=False)
    cdef View values = view(scores, size, n * width), true = view(truths, 8, n)
    cdef int64_t* out = <int64_t*>memory(ranks)
    cdef int64_t* first = <int64_t*>memory(best)
    cdef double highest
    for i in range(n):  # argmax takes a NaN for the highest
        if size == 4:
            highest = (<float*>values.data)[i * width + first[i]]
        else:
            highest = (<double*>values.data)[i * width + first[i]]
        if highest != highest:
            raise in_row(i, nan_score())
    if size == 4:
        find_ranks(<float*>values.data, <int64_t*>true.data, n, width, out)
    else:
        find_ranks(<double*>values.data, <int64_t*>true.data, n, width, out)
    return ranks, best
