# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The hashes of units' ids, and the folds of many."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t

from streamavg._core.memory cimport View, memory, view

import numpy as np

SHIFT = FOLD_SHIFT


def of_integer(number):
    """The hash of an integer modulo 2**64."""
    return mixed(number & 0xFFFFFFFFFFFFFFFF)


def of_bytes(bytes data):
    return bytes_hash(<const uint8_t*><const char*>data, len(data))


def integer_folds(ids):
    """The fold of each int64 or uint64."""
    cdef View given = view(ids, 8)
    result = np.empty(given.size, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    cdef const uint64_t* values = <const uint64_t*>given.data
    cdef Py_ssize_t i, n = given.size
    with nogil:
        for i in range(n):
            out[i] = mixed(values[i]) >> FOLD_SHIFT
    return result


def text_folds(list ids):
    """The fold of each id, or None unless all are text that UTF-8 can hold."""
    cdef Py_ssize_t i, size, n = len(ids)
    cdef const char* data
    result = np.empty(n, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    try:
        for i in range(n):
            text = ids[i]
            if type(text) is not str:
                return None
            data = PyUnicode_AsUTF8AndSize(text, &size)
            out[i] = bytes_hash(<const uint8_t*>data, size) >> FOLD_SHIFT
    except UnicodeEncodeError:
        return None
    return result
