# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Finds the entities in sentences of tags, and pairs the true ones with the predicted.

A run is a stretch of tokens of one type, in which each leads on to the next and the next continues
it. It is an entity if its first token may start one and its last may end one. Schemes differ only
in which prefixes have those four roles: see tags.py.
"""

from libc.stdint cimport int32_t, int64_t

from streamavg._core.memory cimport View, memory, view

import numpy as np

cdef enum:  # a tag's code is its type's position times TYPE, plus its roles. O has the code 0.
    UNREADABLE = -2
    IGNORED = -1
    MAY_START = 1
    MAY_END = 2
    LEADS_ON = 4
    CONTINUES = 8
    TYPE = 16

cdef enum:
    REMEMBERED = 1024

ROLES = MAY_START, MAY_END, LEADS_ON, CONTINUES
NO_CODE, IGNORED_CODE, TYPE_STEP = UNREADABLE, IGNORED, TYPE


cdef struct Run:
    int32_t first, last  # the codes of its two ends
    int64_t start


cdef inline bint moves_past_entity(Run* run, int32_t code, int64_t at) noexcept nogil:
    """Take the next token. Returns whether the run before it was an entity that ends there."""
    cdef int32_t roles = run.last & LEADS_ON | code & CONTINUES
    cdef bint goes_on = (roles == LEADS_ON | CONTINUES) & ((run.last ^ code) < TYPE)
    cdef bint is_entity = (run.first & MAY_START | run.last & MAY_END) == MAY_START | MAY_END
    cdef int64_t kept = -<int64_t>goes_on  # a mask, since a branch here cannot be predicted
    run.first, run.start, run.last = run.first & kept | code & ~kept, run.start & kept | at & ~kept, code
    return is_entity & (goes_on ^ 1)


def tag_codes(values, code_of):
    """`code_of` each of these int64 values. It is called about once for each distinct one."""
    cdef View held = view(values, 8)
    result = np.empty(held.size, np.int32)
    cdef int32_t* out = <int32_t*>memory(result)
    cdef int64_t known[REMEMBERED]
    cdef int32_t codes[REMEMBERED]
    cdef Py_ssize_t i, at
    cdef int64_t value
    for at in range(REMEMBERED):
        known[at] = at + 1  # no value that belongs in this place
    for i in range(held.size):
        value = (<int64_t*>held.data)[i]
        at = value & (REMEMBERED - 1)
        if known[at] != value:
            known[at], codes[at] = value, code_of(value)
        out[i] = codes[at]
    return result


def find_entities(true_codes, pred_codes, lengths):
    """The entities of sentences of these lengths, each sentence's in the order of their ends.

    Returns each entity's true type and its predicted type, with -1 on a side that lacks it; where
    each sentence's entities start; and the first token that counts but has no code, or -1.
    """
    cdef View true_view = view(true_codes, 4), pred_view = view(pred_codes, 4, true_view.size)
    cdef View sizes = view(lengths, 8)
    types, starts = np.empty((2, 2 * true_view.size + 1), np.int32), np.zeros(sizes.size + 1, np.int64)
    cdef const int32_t* true = <int32_t*>true_view.data
    cdef const int32_t* pred = <int32_t*>pred_view.data
    cdef int32_t* true_types = <int32_t*>memory(types)
    cdef int32_t* pred_types = true_types + 2 * true_view.size + 1
    cdef int64_t* ends = <int64_t*>memory(starts) + 1
    cdef int64_t row, i, stop = 0, found = 0, length
    cdef int32_t t, p, true_type, pred_type
    cdef bint is_alike, is_true, is_predicted, is_hit
    cdef Run a = Run(0, 0, 0), b = Run(0, 0, 0)
    for row in range(sizes.size):
        length = (<int64_t*>sizes.data)[row]
        if not 0 <= length <= true_view.size - stop:
            raise ValueError("the sentences' lengths do not fit their tokens")
        stop += length
        for i in range(stop - length, stop + 1):
            t = p = 0  # an O closes the sentence
            if i < stop:
                t, p = true[i], pred[i]
            if t == IGNORED:
                continue
            if t | p < 0:
                return types[0, :0], types[1, :0], starts, i
            true_type, pred_type = a.last // TYPE, b.last // TYPE
            is_alike = (true_type == pred_type) & (a.start == b.start)
            is_true, is_predicted = moves_past_entity(&a, t, i), moves_past_entity(&b, p, i)
            is_hit = is_true & is_predicted & is_alike
            true_types[found], pred_types[found] = true_type, true_type | (is_hit - 1)
            found += is_true
            true_types[found], pred_types[found] = -1, pred_type
            found += is_predicted - is_hit
        ends[row] = found
    return types[0, :found], types[1, :found], starts, -1
