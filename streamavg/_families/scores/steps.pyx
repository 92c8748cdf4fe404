# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The memory of a class's steps, and what they stand for. steps.pxd explains them."""

from cpython.mem cimport PyMem_Free
from libc.stdint cimport uint32_t

from streamavg._core.count cimport Count, less
from streamavg._core.memory cimport copied, zeroed

import numpy as np


cdef bint holds_score(const Steps* steps, Cuts cuts, double score, int side, Count weight) noexcept:
    """Whether this much can have been added at this score."""
    cdef Py_ssize_t i
    for i in range(cuts.size):
        if less(step_weight(steps, 2 * step_at_cut(cuts, i, score) + side), weight):
            return False
    return not less(step_weight(steps, 2 * step_of(score) + side), weight)


cdef int reserve_steps(Steps* steps, Cuts cuts, bint wide) except -1:
    """Allocate the counts, or widen them."""
    if steps.counts and (steps.is_wide or not wide):
        return 0
    cdef Py_ssize_t at, size = 2 * (OF_CUTS + 3 * cuts.size)
    cdef void* counts = zeroed(size, sizeof(Count) if wide else sizeof(uint32_t))
    for at in range(steps.size):
        (<Count*>counts)[at] = step_weight(steps, at)
    PyMem_Free(steps.counts)
    steps[0] = Steps(counts, size, wide)
    return 0


cdef void free_steps(Steps* steps) noexcept:
    PyMem_Free(steps.counts)
    steps[0] = Steps(NULL, 0, False)


cdef int copy_steps(Steps* steps, const Steps* source) except -1:
    cdef size_t item = sizeof(Count) if source.is_wide else sizeof(uint32_t)
    if source.counts:
        steps[0] = Steps(copied(source.counts, source.size, item), source.size, source.is_wide)
    return 0


def sides_of_decimal(int thousandths, bint of_float32):
    """For each step, whether it is below a threshold of three decimals (0), or reaches it (1)."""
    k = np.arange(AT)
    reached = k >= thousandths
    return np.concatenate([reached, reached, reached if of_float32 else k > thousandths])


def sides_of_cut(Py_ssize_t number, bint of_float32):
    """The same for one of the cuts. A step that has no part in it is -1."""
    return np.concatenate([np.full(OF_CUTS + 3 * number, -1), [0, of_float32, 1]])


def step_scores():
    """A score that lies in each step of the decimals."""
    k = np.arange(AT)
    return np.concatenate([(k + 0.5) / 1000, k / 1000, (k / 1000).astype(np.float32)])
