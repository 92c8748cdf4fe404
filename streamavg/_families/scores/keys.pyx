# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Between scores and the keys of their bins. keys.pxd explains the keys."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, nextafter, nextafterf
from libc.stdint cimport int64_t

from streamavg._core.memory cimport View, memory, view

import numpy as np


cdef double score_from(int64_t key) noexcept nogil:
    """The lowest score whose key is at least this one."""
    cdef double score
    if key < -BITS_OF_HUGE:
        return -INFINITY if key <= -KEY_OF_INFINITY else -DBL_MAX
    if key <= KEY_OF_HALF:
        return -from_bits(-key) if key < 0 else from_bits(key)
    if key >= KEY_OF_TWO:
        return INFINITY if key - PAST_TWO > BITS_OF_HUGE + 1 else from_bits(key - PAST_TWO)
    if key <= KEY_OF_ONE:
        score = 1 - from_bits(2 * KEY_OF_HALF - key)
    else:
        score = 1 + from_bits(key - PAST_ONE)
    return nextafter(score, INFINITY) if key_of(score) < key else score


def bin_key(double score, int level):
    """The key of the bin that holds a score."""
    return bin_of(key_of(score), level)


def as_float32(double score):
    """The nearest float32, to which numpy rounds a threshold for an array of that type."""
    return <float>score


def bin_floors(keys, int level, bint of_float32):
    """The lowest score that each bin can hold. With `of_float32`, the lowest of that type."""
    cdef View given = view(keys, 8)
    result = np.empty(given.size)
    cdef double* out = <double*>memory(result)
    cdef int64_t key, reach = (<int64_t>1 << level) - 1
    cdef float rounded
    cdef Py_ssize_t i
    for i in range(given.size):
        key = (<int64_t*>given.data)[i]
        out[i] = score_from(key - reach if is_shared(key, level) else key)
        if of_float32 and level and is_shared(key, level):
            rounded = <float>out[i]
            if rounded < out[i]:
                rounded = nextafterf(rounded, INFINITY)
            if bin_of(key_of(rounded), level) == key:
                out[i] = rounded
    return result


def bin_middles(keys):
    """The score in the middle of each bin."""
    cdef View given = view(keys, 8)
    result = np.empty(given.size)
    cdef double* out = <double*>memory(result)
    cdef Py_ssize_t i
    for i in range(given.size):
        out[i] = score_from((<int64_t*>given.data)[i])
    return result


def at_level(keys, int level):
    """Bins' keys at a level that is no finer than their own."""
    result = np.array(keys, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    cdef Py_ssize_t i
    for i in range(len(result)):
        out[i] = bin_of(out[i], level)
    return result
