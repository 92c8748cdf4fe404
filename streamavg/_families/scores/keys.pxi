# A score's key is an integer that sorts as the score does. docs/format.md gives the mapping.
#
# Up to 0.5 it is the float's own bits, with its sign. From 0.5 to 2 it comes from the bits of
# |1 - score|, so that probabilities are resolved as finely near 1 as near 0.
#
# At level z a key is rounded to odd: a multiple of 2**(z + 1) keeps a bin of its own, and all the
# keys between two such edges share one. Rounding twice is the same as rounding once to the higher
# level, which is why the bins do not depend on when they were coarsened.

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


cdef inline int64_t key_of(double score) noexcept nogil:
    cdef int64_t bits = bits_of(score), size, mirrored, sign
    if <uint64_t>bits < <uint64_t>BITS_OF_ONE:  # no branch inside, where it would be a coin toss
        mirrored = 2 * KEY_OF_HALF - bits_of(1 - score)
        return bits ^ ((bits ^ mirrored) & -<int64_t>(bits > KEY_OF_HALF))
    if BITS_OF_ONE <= bits < BITS_OF_TWO:
        return KEY_OF_ONE if bits == BITS_OF_ONE else bits_of(score - 1) + PAST_ONE
    size, sign = bits & INT64_MAX, -<int64_t>(bits < 0)
    if size > BITS_OF_HUGE:
        size = BITS_OF_HUGE + 1 if size < BITS_OF_INFINITY else KEY_OF_INFINITY
    return (size ^ sign) - sign + (PAST_TWO & ~sign)


cdef double score_from(int64_t key) noexcept nogil:
    """The lowest score whose key is at least this one."""
    cdef double score
    if key < -BITS_OF_HUGE:
        return -INFINITY if key <= -KEY_OF_INFINITY else -DBL_MAX
    if key <= KEY_OF_HALF:
        return -from_bits(-key) if key < 0 else from_bits(key)
    if key >= KEY_OF_TWO:
        return INFINITY if key - PAST_TWO > BITS_OF_HUGE + 1 else from_bits(key - PAST_TWO)
    if key <= KEY_OF_ONE:
        score = 1 - from_bits(2 * KEY_OF_HALF - key)
    else:
        score = 1 + from_bits(key - PAST_ONE)
    return nextafter(score, INFINITY) if key_of(score) < key else score


cdef inline int64_t bin_of(int64_t key, int level) noexcept nogil:
    cdef int64_t low = (<int64_t>1 << level) - 1
    return (key | ((key & low) + low)) & ~low


cdef inline bint is_shared(int64_t key, int level) noexcept nogil:
    """Whether this bin can hold more than one score."""
    if level:
        return key >> level & 1
    return key < -BITS_OF_HUGE and key != -KEY_OF_INFINITY or key == BITS_OF_HUGE + 1 + PAST_TWO


def bin_key(double score, int level):
    """The key of the bin that holds a score."""
    return bin_of(key_of(score), level)


def bin_scores(keys, int level, bint lowest):
    """The lowest score that each bin can hold, or else the one in its middle."""
    cdef View given = view(keys, 8)
    result = np.empty(given.size)
    cdef double* out = <double*>memory(result)
    cdef int64_t key, reach = (<int64_t>1 << level) - 1 if lowest else 0
    cdef Py_ssize_t i
    for i in range(given.size):
        key = (<int64_t*>given.data)[i]
        out[i] = score_from(key - reach if is_shared(key, level) else key)
    return result


def at_level(keys, int level):
    """Bins' keys at a level that is no finer than their own."""
    result = np.array(keys, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    cdef Py_ssize_t i
    for i in range(len(result)):
        out[i] = bin_of(out[i], level)
    return result
