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
    TYPE_BITS = 4

cdef enum:
    REMEMBERED = 1024

ROLES = MAY_START, MAY_END, LEADS_ON, CONTINUES
NO_CODE, IGNORED_CODE, TYPE_STEP = UNREADABLE, IGNORED, TYPE


cdef struct Token:
    int32_t truth, pred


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


cdef inline int64_t telling_tokens(
    const int32_t* true, const int32_t* pred, int64_t length, Token* tokens
) noexcept nogil:
    """Copy a sentence less its ignored tokens, with one O for each stretch of O on both sides.

    An O closes it. Returns how many tokens that makes, or -1 if one of them is unreadable.
    """
    cdef int64_t i, size = 0
    cdef int32_t counts, both, before = 0, seen = 0
    for i in range(length):
        counts = -<int32_t>(true[i] != IGNORED)
        both = (true[i] | pred[i]) & counts
        tokens[size] = Token(true[i], pred[i])
        size += (both | before) & counts != 0
        before, seen = both | before & ~counts, seen | both
    tokens[size] = Token(0, 0)
    return -1 if seen < 0 else size + (before != 0)


def listed_codes(sentences, lengths, code_of):
    """`code_of` each token in lists of these lengths. It is called once for each text or integer."""
    cdef View sizes = view(lengths, 8, len(sentences))
    result = np.empty(lengths.sum(), np.int32)
    cdef int32_t* out = <int32_t*>memory(result)
    cdef dict known = {}
    cdef Py_ssize_t row, i
    cdef int32_t code = 0
    previous = known  # which is no token
    for row in range(sizes.size):
        sentence = sentences[row]
        for i in range((<int64_t*>sizes.data)[row]):
            token = sentence[i]
            if token is previous:
                pass
            elif type(token) is not str and type(token) is not int:
                code = code_of(token)
            elif (found := known.get(token)) is not None:
                code = found
            else:
                known[token] = code = code_of(token)
            out[0], out, previous = code, out + 1, token
    return result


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

    Returns each entity's true type and its predicted type, with -1 on a side that lacks it, and
    where each sentence's entities start. Returns None if a token that counts is unreadable.
    """
    cdef View true_view = view(true_codes, 4), pred_view = view(pred_codes, 4, true_view.size)
    cdef View sizes = view(lengths, 8)
    types, starts = np.empty((2, 2 * true_view.size + 1), np.int32), np.zeros(sizes.size + 1, np.int64)
    scratch = np.empty(true_view.size + 1, np.int64)
    cdef const int32_t* true = <int32_t*>true_view.data
    cdef const int32_t* pred = <int32_t*>pred_view.data
    cdef int32_t* true_types = <int32_t*>memory(types)
    cdef int32_t* pred_types = true_types + 2 * true_view.size + 1
    cdef int64_t* ends = <int64_t*>memory(starts) + 1
    cdef Token* tokens = <Token*>memory(scratch)
    cdef int64_t row, i, size, stop = 0, found = 0, length
    cdef int32_t true_type, pred_type
    cdef bint is_alike, is_true, is_predicted, is_hit
    cdef Run a = Run(0, 0, 0), b = Run(0, 0, 0)
    for row in range(sizes.size):
        length = (<int64_t*>sizes.data)[row]
        if not 0 <= length <= true_view.size - stop:
            raise ValueError("the sentences' lengths do not fit their tokens")
        size = telling_tokens(true + stop, pred + stop, length, tokens)
        if size < 0:
            return None
        for i in range(size):
            true_type, pred_type = a.last >> TYPE_BITS, b.last >> TYPE_BITS
            is_alike = (true_type == pred_type) & (a.start == b.start)
            is_true = moves_past_entity(&a, tokens[i].truth, i)
            is_predicted = moves_past_entity(&b, tokens[i].pred, i)
            is_hit = is_true & is_predicted & is_alike
            true_types[found], pred_types[found] = true_type, true_type | (is_hit - 1)
            found += is_true
            true_types[found], pred_types[found] = -1, pred_type
            found += is_predicted - is_hit
        ends[row], stop = found, stop + length
    return types[0, :found], types[1, :found], starts
