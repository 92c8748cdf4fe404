# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Passes over a batch that numpy is slow to start, or slow at for a list."""

from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport int64_t

from streamavg._core.memory cimport View, memory, view

import numpy as np


def packed(list values):
    """A list of ints, or of floats, as an array. Any other list as it is."""
    cdef Py_ssize_t i, n = len(values)
    cdef int overflow = 0
    kind = type(values[0]) if n else None
    if kind is not int and kind is not float:
        return values
    array = np.empty(n, np.int64 if kind is int else np.float64)
    cdef void* data = memory(array)
    for i in range(n):
        value = values[i]
        if type(value) is not kind:
            return values
        if kind is float:
            (<double*>data)[i] = value
        else:
            (<int64_t*>data)[i] = PyLong_AsLongLongAndOverflow(value, &overflow)
            if overflow:
                return values
    return array


def span(times):
    """The least and the greatest of one or more 64-bit integers."""
    cdef View held = view(times, 8)
    cdef int64_t* data = <int64_t*>held.data
    cdef int64_t first = data[0], last = data[0]
    cdef Py_ssize_t i
    for i in range(held.size):
        first, last = min(first, data[i]), max(last, data[i])
    return first, last
