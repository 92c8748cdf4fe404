# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Loops over a column that numpy has no quick call for."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from streamavg._core.clock cimport ROUNDER, ROUNDER_BITS, Instant, earliest_seconds, from_seconds, latest_seconds, read_instant
from streamavg._core.count cimport Count, MOST_WEIGHT, bad_weight, exact, read_weight, rounded
from streamavg._core.memory cimport View, memory, view

import numpy as np

from streamavg._errors import in_row


cdef inline uint64_t bits_of(double x) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &x, 8)
    return bits


cdef int convert(const floating* values, int32_t* out, Py_ssize_t n) noexcept nogil:
    """Returns -1 for failure, or whether there is a NaN. It has no branch, and so is vectorized."""
    cdef uint64_t whole, is_nan, wrong = 0, signs = 0, nans = 0
    cdef double x, shifted
    cdef Py_ssize_t i
    for i in range(n):
        x = values[i]
        shifted = x + ROUNDER
        whole = bits_of(shifted) - ROUNDER_BITS
        is_nan = -((0x7FF0000000000000ULL - (bits_of(x) << 1 >> 1)) >> 63)
        wrong |= (bits_of(shifted - ROUNDER) ^ bits_of(x) | (whole + (1 << 23)) >> 24) & ~is_nan
        signs |= whole & ~is_nan
        nans |= is_nan
        out[i] = <int32_t>(whole | is_nan)
    return -1 if wrong or (nans and signs >> 63) else nans != 0


def whole_numbers(floats):
    """float32 or float64 values as int32, with -1 for NaN, and whether any is NaN.

    None if one is not whole, is 2**23 or more in size, or is negative beside a NaN.
    """
    cdef bint is_double = floats.itemsize == 8
    cdef View given = view(floats, 8 if is_double else 4)
    result = np.empty(given.size, np.int32)
    cdef int32_t* out = <int32_t*>memory(result)
    cdef int status
    with nogil:
        if is_double:
            status = convert(<double*>given.data, out, given.size)
        else:
            status = convert(<float*>given.data, out, given.size)
    return None if status < 0 else (result, status == 1)


def small_codes(integers, missing):
    """int64 values as int32, with -1 where `missing` is set, and the others' bits joined by or."""
    cdef View given = view(integers, 8), gaps = view(missing, 1, given.size)
    result = np.empty(given.size, np.int32)
    cdef int32_t* out = <int32_t*>memory(result)
    cdef const uint64_t* values = <uint64_t*>given.data
    cdef const uint8_t* is_missing = <uint8_t*>gaps.data
    cdef uint32_t gap, low = 0, high = 0
    cdef Py_ssize_t i, n = given.size
    with nogil:
        for i in range(n):
            gap = -(is_missing[i] != 0)
            out[i] = <uint32_t>values[i] | gap
            low |= <uint32_t>values[i] & ~gap
            high |= <uint32_t>(values[i] >> 32) & ~gap
    return result, <uint64_t>high << 32 | low


def rows_by_group(groups, Py_ssize_t count):
    """Row numbers sorted stably by their int64 group in [0, count), and where each group starts."""
    cdef View given = view(groups, 8)
    cdef int64_t* group = <int64_t*>given.data
    cdef Py_ssize_t i
    starts = np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=count))])
    cursors, rows = starts.astype(np.int64), np.empty(given.size, np.int64)
    cdef int64_t* cursor = <int64_t*>memory(cursors)
    cdef int64_t* out = <int64_t*>memory(rows)
    for i in range(given.size):
        out[cursor[group[i]]] = i
        cursor[group[i]] += 1
    return rows, starts


def exact_weights(weights):
    """A float64 array, an int64 array or a list of weights as rows of (whole, fraction) words."""
    cdef Py_ssize_t i, n = len(weights)
    cdef double value
    cdef int64_t whole
    cdef View given
    result = np.empty((n, 2), np.uint64)
    cdef Count* counts = <Count*>memory(result)
    if type(weights) is list:
        for i in range(n):
            try:
                read_weight(weights[i], counts + i)
            except (TypeError, ValueError) as error:
                raise in_row(i, error) from None
            if weights[i] is None:
                raise in_row(i, bad_weight(None))
        return result
    given = view(weights, 8, n)
    if weights.dtype.kind == "f":
        for i in range(n):
            value = (<double*>given.data)[i]
            if not 0 <= value <= <double>MOST_WEIGHT:
                raise in_row(i, bad_weight(value))
            counts[i] = rounded(value)
    else:
        for i in range(n):
            whole = (<int64_t*>given.data)[i]
            if whole < 0:
                raise in_row(i, bad_weight(whole))
            counts[i] = exact(whole, 0)
    return result


def split_seconds(seconds):
    """float64 seconds as whole microseconds and the parts left over, or None if one is no time."""
    cdef View given = view(seconds, 8)
    micros, rest = np.empty(given.size, np.int64), np.empty(given.size)
    cdef int64_t* out = <int64_t*>memory(micros)
    cdef double* left = <double*>memory(rest)
    cdef double* values = <double*>given.data
    cdef double low = earliest_seconds, high = latest_seconds, value, bad = 0
    cdef Py_ssize_t i, n = given.size
    cdef Instant at
    for i in range(n):  # with no early exit, this is vectorized
        value = values[i]
        bad = bad if low <= value else 1.0
        bad = bad if value < high else 1.0
        at = from_seconds(value)
        out[i], left[i] = at.micros, at.rest
    return None if bad else (micros, rest)


def split_time(t):
    """One `t` as whole microseconds, and the part of one that is left over."""
    cdef Instant at
    read_instant(t, &at)
    return at.micros, at.rest
