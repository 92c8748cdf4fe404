# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Each cell's ROC AUC of one column of scores, by sorting the samples in its log."""

from libc.math cimport NAN
from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.string cimport memcpy

from streamavg._core.memory cimport View, memory, prefetch, view
from streamavg._families.scores.areas cimport roc_area, roc_of_samples
from streamavg._families.scores.cells.log cimport RUN, Log, Run, int_at, run_size, sample_size
from streamavg._families.scores.cells.log cimport score_in
from streamavg._families.scores.cells.logs cimport MOST_ROWS, CellLogs
from streamavg._families.scores.cells.sums cimport Sum
from streamavg._families.scores.keys cimport TOP_LEVEL, bin_of, key_of, key_of_probability
from streamavg._families.scores.running cimport class_roc
from streamavg._families.scores.table cimport Table

import numpy as np

cdef enum:
    FEW_PAIRS = 1000  # of a positive and a negative, are quicker to compare than to sort


def roc_aucs(CellLogs cells not None, numbers):
    """Returns the values, and how many came from a table, since a log had more than plain samples."""
    cdef View given = view(np.ascontiguousarray(numbers, np.int64), 8)
    cdef const int64_t* listed = <int64_t*>given.data
    label = cells.vocabulary.settings.positive
    cdef int32_t positive = cells.vocabulary.index[label]
    cdef Py_ssize_t limit = cells.vocabulary.limit_for(2), room = MOST_ROWS + 1
    result, keys = np.full(given.size, NAN), np.empty(3 * room, np.int64)
    cdef double* out = <double*>memory(result)
    cdef int64_t* negatives = <int64_t*>memory(keys)
    cdef int64_t* positives = negatives + room
    cdef Py_ssize_t i, j, n, found, slow = 0
    cdef int level = TOP_LEVEL - 12  # a guess, and then the last cell's
    cdef Sum total = cells.new_sum()
    cdef Table table
    for i in range(given.size):
        if i + 4 < given.size and 0 <= listed[i + 4] < cells.count:
            prefetch(cells.logs[listed[i + 4]].items)
        if not 0 <= listed[i] < cells.count:
            continue
        n = cells.logs[listed[i]].n
        found = split_keys(cells.logs + listed[i], positive, negatives, positives) if n < room else -1
        if found < 0:
            table, slow = cells.table_to_read(total, listed[i]), slow + 1
            if label in table.index:
                out[i] = class_roc(table, table.index[label]).value
            continue
        if n <= limit and found * (n - found) <= FEW_PAIRS:
            out[i] = by_pairs(negatives, n - found, positives, found)
            continue
        keys[:n - found].sort()
        keys[room:room + found].sort()
        negatives[n - found] = positives[found] = INT64_MAX
        if n > limit:
            level = finest_level(merged(negatives, positives, n, positives + room), n, limit, level)
            for j in range(n - found):
                negatives[j] = bin_of(negatives[j], level)
            for j in range(found):
                positives[j] = bin_of(positives[j], level)
        out[i] = roc_of_samples(negatives, n - found, positives, found).value
    return result, slow


cdef Py_ssize_t split_keys(
    const Log* log, int32_t positive, int64_t* negatives, int64_t* positives
) noexcept:
    """Returns the number of positives, or -1 unless the log has every sample, with no weights."""
    cdef const char* at = log.items
    cdef const char* end = at + log.size
    cdef Py_ssize_t n = 0, found = 0, size = 0
    cdef double score
    cdef int64_t key
    cdef Run run
    while at < end:
        if int_at(at) >= 0:
            score = score_in(at, &run, 0)
            key = key_of_probability(score) if 0 < score < 1 else key_of(score)
            negatives[n - found] = positives[found] = key  # the next overwrites the wrong one
            n, found, at = n + 1, found + (int_at(at) >> 1 == positive), at + size
        elif int_at(at) == RUN:
            memcpy(&run, at, sizeof(Run))
            at, size = at + run_size(&run), sample_size(&run, False)
            if run.has_weights:
                return -1
        else:
            return -1
    return found if n == log.n else -1


cdef double by_pairs(
    const int64_t* negatives, Py_ssize_t n, const int64_t* positives, Py_ssize_t p
) noexcept:
    cdef int64_t ordered = 0
    cdef Py_ssize_t i, j
    for i in range(p):
        for j in range(n):
            ordered += <int64_t>(negatives[j] < positives[i]) + (negatives[j] <= positives[i])
    return roc_area(ordered, 0, n * p, 0).value


cdef const int64_t* merged(const int64_t* a, const int64_t* b, Py_ssize_t n, int64_t* both) noexcept:
    cdef Py_ssize_t i, from_a = 0
    for i in range(n):
        both[i] = min(a[from_a], b[i - from_a])
        from_a += a[from_a] < b[i - from_a]
    return both


cdef int finest_level(const int64_t* keys, Py_ssize_t n, Py_ssize_t limit, int level) noexcept:
    """The level that a table would give these sorted keys. The search starts from a guess."""
    if fits(keys, n, limit, level):
        while level and fits(keys, n, limit, level - 1):
            level -= 1
        return level
    level += 1
    while not fits(keys, n, limit, level):
        level += 1
    return level


cdef bint fits(const int64_t* keys, Py_ssize_t n, Py_ssize_t limit, int level) noexcept:
    """The key 0 takes no bin."""
    cdef int64_t key, before = 0, bins = 0
    cdef Py_ssize_t i
    for i in range(n):
        key = bin_of(keys[i], level)
        bins, before = bins + ((key != before) & (key != 0)), key
    return bins <= limit or level == TOP_LEVEL
