# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The argmax of scores, for the shapes at which numpy's is slow."""

include "memory.pxi"

ctypedef fused Score:
    float
    double

cdef enum:
    STRIP = 1024  # positions at a time, so that their maxima stay in the first-level cache


cdef bint find_across(
    const Score* scores, Py_ssize_t width, Py_ssize_t inner, Py_ssize_t size, int64_t* out
) noexcept nogil:
    """One strip. The class is held as a float, so that the compiler can work on whole vectors."""
    cdef Score top[STRIP]
    cdef Score best[STRIP]
    cdef Score score, position, found
    cdef const Score* plane
    cdef Py_ssize_t i, k
    cdef bint has_nan = False
    for i in range(size):
        top[i], best[i] = scores[i], 0
    for k in range(1, width):
        plane, position = scores + k * inner, k
        for i in range(size):
            score = plane[i]
            found = position if score > top[i] else 0
            best[i] = found if found > best[i] else best[i]
            top[i] = score if (score > top[i]) | (score != score) else top[i]  # a NaN stays
    for i in range(size):
        out[i] = <int32_t>best[i]
        has_nan |= top[i] != top[i]
    return has_nan


def first_maxima_across(scores):
    """argmax along the middle axis of three, shorter than 2**24, and whether any score is NaN."""
    cdef Py_ssize_t outer = scores.shape[0], width = scores.shape[1], inner = scores.shape[2]
    cdef Py_ssize_t itemsize = scores.itemsize, i, strip, at, size
    cdef View given = view(scores, itemsize, outer * width * inner)
    result = np.empty(outer * inner, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    cdef bint has_nan = False
    with nogil:
        for i in range(outer):
            for strip in range((inner + STRIP - 1) // STRIP):
                at, size = i * width * inner + strip * STRIP, min(STRIP, inner - strip * STRIP)
                if itemsize == 4:
                    has_nan |= find_across(<float*>given.data + at, width, inner, size, out)
                else:
                    has_nan |= find_across(<double*>given.data + at, width, inner, size, out)
                out += size
    return result, has_nan
