# A score's key is an integer that sorts as the score does. docs/format.md gives the mapping.
#
# Up to 0.5 it is the float's own bits, with its sign. From 0.5 to 2 it comes from the bits of
# |1 - score|, so that probabilities are resolved as finely near 1 as near 0.
#
# At level z a key is rounded to odd: a multiple of 2**(z + 1) keeps a bin of its own, and all the
# keys between two such edges share one. Rounding twice is the same as rounding once to the higher
# level, which is why the bins do not depend on when they were coarsened.

from libc.stdint cimport INT64_MAX, int64_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #define EXPONENT(e) ((int64_t)(e) << 52)
    #define KEY_OF_HALF EXPONENT(1022)
    #define KEY_OF_ONE EXPONENT(1076)
    #define KEY_OF_TWO EXPONENT(1130)
    #define BITS_OF_ONE EXPONENT(1023)
    #define BITS_OF_TWO EXPONENT(1024)
    #define BITS_OF_HUGE EXPONENT(1924)
    #define BITS_OF_INFINITY EXPONENT(2047)
    #define PAST_ONE (KEY_OF_TWO - BITS_OF_ONE)
    #define PAST_TWO (KEY_OF_TWO - BITS_OF_TWO)
    #define KEY_OF_INFINITY EXPONENT(1926)
    """
    const int64_t KEY_OF_HALF, KEY_OF_ONE, KEY_OF_TWO, BITS_OF_ONE, BITS_OF_TWO, BITS_OF_INFINITY
    const int64_t BITS_OF_HUGE  # 2**901. There are too few keys left to tell larger scores apart.
    const int64_t PAST_ONE, PAST_TWO  # what is added to the bits of score - 1, and of the score
    const int64_t KEY_OF_INFINITY  # before PAST_TWO or the sign

cdef enum:
    TOP_LEVEL = 52  # past it, 0.5 would be no edge
    TOP_LEVEL_BINS = 4096  # more than there are at that level


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double from_bits(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline int64_t either(int64_t condition, int64_t if_so, int64_t if_not) noexcept nogil:
    """A choice with no branch, for a condition of 0 or 1 that would be a coin toss.

    Both values are computed. Where the one that is dropped can overflow, compute it unsigned.
    """
    return if_not ^ ((if_so ^ if_not) & -condition)


cdef inline int64_t key_of(double score) noexcept nogil:
    cdef int64_t bits = bits_of(score), size = bits & INT64_MAX, gap = bits_of(1 - score) & INT64_MAX
    cdef int64_t huge = either(size < BITS_OF_INFINITY, BITS_OF_HUGE + 1, KEY_OF_INFINITY)
    size = either(size > BITS_OF_HUGE, huge, size)
    cdef int64_t key = either(bits < BITS_OF_TWO, <uint64_t>gap + PAST_ONE, size + PAST_TWO)
    key = either(bits == BITS_OF_ONE, KEY_OF_ONE, key)
    key = either(bits < BITS_OF_ONE, key_of_probability(score), key)
    return either(bits < 0, -size, key)


cdef inline int64_t key_of_probability(double score) noexcept nogil:
    """The same in fewer steps, for a score from 0 to under 1."""
    cdef int64_t bits = bits_of(score)
    return either(bits > KEY_OF_HALF, 2 * KEY_OF_HALF - <uint64_t>bits_of(1 - score), bits)


cdef inline int64_t bin_of(int64_t key, int level) noexcept nogil:
    cdef int64_t low = (<int64_t>1 << level) - 1
    return (key | ((key & low) + low)) & ~low


cdef inline bint is_shared(int64_t key, int level) noexcept nogil:
    """Whether this bin can hold more than one score."""
    if level:
        return key >> level & 1
    return key < -BITS_OF_HUGE and key != -KEY_OF_INFINITY or key == BITS_OF_HUGE + 1 + PAST_TWO


cdef double score_from(int64_t key) noexcept nogil
