# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""ROC AUC and average precision of sorted bins.

Each has bounds that hold whatever the order of the scores inside the shared bins. docs/scores.md
derives them.
"""

from libc.math cimport NAN, log1p
from libc.stdint cimport int64_t

from streamavg._core.count cimport FADED_OUT, Count, bump, faded, to_double
from streamavg._core.memory cimport View, memory, view
from streamavg._families.scores.keys cimport BITS_OF_INFINITY, bits_of, from_bits, is_shared

import numpy as np

cdef double ROUNDING = 1e-12  # added to bounds, so that they also hold a reference's rounded sum


cdef inline Area area(double value, double low, double high, bint is_exact) noexcept:
    cdef Area result
    result.value = result.low = result.high = min(value, 1.0) if value == value else value
    if not is_exact and value == value:
        result.low, result.high = max(low - ROUNDING, 0.0), min(high + ROUNDING, 1.0)
    return result


cdef Area roc_area(double ordered, double unsure, double pairs, int level) noexcept:
    """`ordered` counts 2 for a pair whose positive is higher, and 1 for a tie."""
    if pairs == 0:
        return area(NAN, NAN, NAN, True)
    cdef double value = ordered / (2 * pairs), margin = unsure / (2 * pairs)
    return area(value, value - margin, value + margin, not (level or unsure))


cdef inline void add_up(Count* total, double term) noexcept:
    """A compensated sum, so that a million bins cost no digits."""
    cdef Count by
    by.value, by.error = term, 0
    bump(total, by, True)


cdef Area roc_of(const int64_t* keys, const double* weights, Py_ssize_t n, int level) noexcept:
    """`weights` has the negatives and the positives of each bin in turn."""
    cdef Count ordered = faded(0), unsure = faded(0), below = faded(0), positives = faded(0)
    cdef Py_ssize_t i
    cdef double largest[2]
    largest[0] = largest[1] = FADED_OUT
    for i in range(2 * n):
        largest[i & 1] = max(largest[i & 1], weights[i])
    # Powers of two that keep the products of faded weights from underflowing, and round nothing.
    cdef double negative, negative_scale = 1 / from_bits(bits_of(largest[0]) & BITS_OF_INFINITY)
    cdef double positive, positive_scale = 1 / from_bits(bits_of(largest[1]) & BITS_OF_INFINITY)
    for i in range(n):
        negative, positive = weights[2 * i] * negative_scale, weights[2 * i + 1] * positive_scale
        add_up(&ordered, positive * (2 * to_double(below, True) + negative))
        add_up(&unsure, positive * negative * is_shared(keys[i], level))
        add_up(&below, negative)
        add_up(&positives, positive)
    cdef double pairs = to_double(below, True) * to_double(positives, True)
    return roc_area(to_double(ordered, True), to_double(unsure, True), pairs, level)


cdef Area roc_of_samples(
    const int64_t* negatives, Py_ssize_t n, const int64_t* positives, Py_ssize_t p
) noexcept:
    """From each side's sorted keys at level 0, one for each sample, and then one above them all."""
    cdef int64_t ordered = 0, unsure = 0, key, tied, is_below
    cdef Py_ssize_t i = 0, j = 0, first
    while j < p:
        key = positives[j]
        if negatives[i] != key:  # a merge with no branch on which side is next
            is_below = negatives[i] < key
            ordered += 2 * i & (is_below - 1)
            i, j = i + is_below, j + 1 - is_below
            continue
        first, tied = i, j
        while negatives[i] == key:
            i += 1
        while positives[j] == key:
            j += 1
        ordered += (j - tied) * (first + i)
        unsure += (j - tied) * (i - first) * is_shared(key, 0)
    return roc_area(ordered, unsure, <int64_t>n * p, 0)


cdef Area precision_of(
    const int64_t* keys, const double* weights, Py_ssize_t n, int level, double unit, double least
) noexcept:
    """Average precision. A sample's weight is usually `unit`, and at least `least`."""
    cdef Count value = faded(0), hits = faded(0), misses = faded(0)
    cdef double under = 0, over = 0, negative, positive, a, b, tied, best, worst, likely, middle
    cdef double passed
    cdef bint is_exact = level == 0
    cdef Py_ssize_t i
    if least == 1 and level == 0 and n and not has_huge(keys, n):
        return area(exact_precision(weights, n), 0, 0, True)
    for i in range(n - 1, -1, -1):
        negative, positive = weights[2 * i], weights[2 * i + 1]
        if positive:
            a, b = to_double(hits, True), to_double(misses, True)  # the weights above this bin
            likely = tied = (a + positive) / (a + positive + b + negative)
            if is_shared(keys[i], level):
                is_exact = False
                best, worst = (a + positive) / (a + positive + b), 1
                if b + negative:
                    passed = a + b + negative + least / 2
                    worst -= (b + negative) / positive * log1p(positive / passed)
                if not is_spike(weights, i, n, unit):  # the positives lie evenly through the bin
                    middle = a + (positive + min(positive, unit)) / 2
                    likely = middle / (middle + b + negative / 2)
                under += positive * max(likely - worst, 0.0)
                over += positive * max(best - likely, 0.0)
            add_up(&value, positive * likely)
            add_up(&hits, positive)
        add_up(&misses, negative)
    a, likely = to_double(hits, True), to_double(value, True)
    if a == 0:
        return area(NAN, NAN, NAN, True)
    return area(likely / a, (likely - under) / a, (likely + over) / a, is_exact)


cdef inline bint has_huge(const int64_t* keys, Py_ssize_t n) noexcept:
    """Whether a bin is shared even at level 0. Only one at an end can be, or next to infinity."""
    cdef Py_ssize_t i
    for i in range(min(n, 2)):
        if is_shared(keys[i], 0) or is_shared(keys[n - 1 - i], 0):
            return True
    return False


cdef double exact_precision(const double* weights, Py_ssize_t n) noexcept:
    """The same value for whole weights and no shared bin, with no branch on which have positives."""
    cdef int64_t own[256]
    cdef int64_t passed[256]
    cdef int64_t positive, hits = 0, total = 0
    cdef Count value = faded(0)
    cdef Py_ssize_t i, found
    while n:
        found = 0
        for i in range(n - 1, max(n - 256, 0) - 1, -1):
            positive = <int64_t>weights[2 * i + 1]
            total += positive + <int64_t>weights[2 * i]
            own[found], passed[found] = positive, total
            found += positive != 0
        for i in range(found):
            hits += own[i]
            add_up(&value, own[i] * (<double>hits / <double>passed[i]))
        n = max(n - 256, 0)
    return to_double(value, True) / hits if hits else NAN


cdef inline bint is_spike(const double* weights, Py_ssize_t i, Py_ssize_t n, double unit) noexcept:
    """Whether a bin far outweighs its neighbours, and so most likely holds one repeated score."""
    cdef double own = weights[2 * i] + weights[2 * i + 1], around = unit
    cdef Py_ssize_t j
    for j in range(2 * max(i - 2, 0), 2 * min(i + 3, n)):
        around += weights[j]
    return own > 4 * (around - own)


cdef inline tuple as_tuple(Area result):
    return result.value, result.low, result.high


def roc_auc(keys, weights, int level):
    """The value and its bounds, from sorted keys and each bin's (negative, positive) weights."""
    cdef View held = view(keys, 8), sides = view(weights, 16, held.size)
    return as_tuple(roc_of(<int64_t*>held.data, <double*>sides.data, held.size, level))


def average_precision(keys, weights, int level, double unit, double least):
    """As `roc_auc`. A sample's weight is usually `unit`, and at least `least`."""
    cdef View held = view(keys, 8), sides = view(weights, 16, held.size)
    cdef Py_ssize_t n = held.size
    return as_tuple(precision_of(<int64_t*>held.data, <double*>sides.data, n, level, unit, least))


def as_floats(words, bint is_faded):
    """Counts, each two words on the last axis, as floats."""
    cdef View given = view(np.ascontiguousarray(words), sizeof(Count))
    result = np.empty(words.shape[: words.ndim - 1])
    cdef double* out = <double*>memory(result)
    cdef Py_ssize_t i
    for i in range(given.size):
        out[i] = to_double((<Count*>given.data)[i], is_faded)
    return result


def sums_by(groups, words, Py_ssize_t size, bint is_faded):
    """The sum of the counts in each of `size` groups. A group out of that range is left out."""
    cdef View given = view(np.ascontiguousarray(words), sizeof(Count))
    cdef View held = view(np.ascontiguousarray(groups, np.int64), 8, given.size)
    result = np.zeros((size, 2), np.uint64)
    cdef Count* out = <Count*>memory(result)
    cdef int64_t* group = <int64_t*>held.data
    cdef Py_ssize_t i
    for i in range(given.size):
        if 0 <= group[i] < size:
            bump(out + group[i], (<Count*>given.data)[i], is_faded)
    return result
