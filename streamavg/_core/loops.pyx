# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Loops over a column that numpy has no quick call for."""

from libc.math cimport isnan
from libc.stdint cimport int64_t

from streamavg._core.clock cimport Instant, earliest_seconds, from_seconds, latest_seconds, read_instant
from streamavg._core.count cimport Count, MOST_WEIGHT, bad_weight, exact, read_weight, rounded
from streamavg._core.memory cimport View, memory, view
from streamavg._core.vocabulary cimport is_large_float, spelled_with_bools

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.labels import plain, unhashable


cdef object with_bools = object()


def factorize(values, list labels, dict codes):
    """Each value's position in `labels`, which grows, or -1 for None and NaN.

    Two columns that share `labels` and `codes` get the same position for the same label.
    """
    cdef Py_ssize_t i = 0, n = len(values)
    result = np.full(n, -1, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    for value in values:
        if i == n:
            break
        key = value
        if type(value) is not str and type(value) is not int:
            if value is None or (isinstance(value, float) and isnan(value)):
                i += 1
                continue
            if type(value).__hash__ is None:
                if getattr(value, "ndim", None) != 0:
                    raise in_row(i, unhashable(value))
                key = value = plain(value)
            if spelled_with_bools(value):  # kept apart from 0 and 1, so that the spelling is seen
                key = (with_bools, value)
            elif isinstance(value, float) and is_large_float(value):  # likewise from its integer
                key = (float, value)
        code = codes.get(key)
        if code is None:
            code = codes[key] = len(labels)
            labels.append(value)
        out[i] = code
        i += 1
    if i != n or len(values) != n:
        raise ValueError("the column changed its length while it was read")
    return result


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
