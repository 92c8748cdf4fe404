# What one sample adds to the sums. Each term is rounded to fixed point here, once, so that the sums
# do not depend on the order of the samples or on how they were batched.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t

from streamavg._core.count cimport Count, TWO_64, exact
from streamavg._families.scores.block cimport MAPPING, Block, Score
from streamavg._families.scores.keys cimport BITS_OF_ONE, bits_of, from_bits

cdef extern from *:
    """
    #define LOG_GRID 1024.0
    #define SQUARE_GRID 16.0
    #define SLACK 1e-4

    #if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
    #define vectorized __attribute__((target_clones("avx2", "default"))) void
    #else
    #define vectorized void
    #endif
    """
    ctypedef void vectorized  # for a function that is built a second time, for wider registers
    const double SLACK  # how far outside [0, 1] a probability may have been rounded
    const double LOG_GRID  # adding this rounds a log loss to 2**-42
    const double SQUARE_GRID  # and this a square to 2**-48, so that a row's sum is exact


cdef inline Count truncated(double value) noexcept:
    """A value in [0, 2**63) as a count, to 2**-62. Unlike `rounded` it has no branch."""
    cdef int64_t whole = <int64_t>value
    return exact(whole, <uint64_t><int64_t>((value - <double>whole) * (TWO_64 / 4)) << 2)


cdef inline double clipped(double value, double low, double high) noexcept:
    value = value if value > low else low
    return value if value < high else high


@cython.cdivision(True)
cdef inline double natural_log(double x) noexcept:
    """Of a normal float. Unlike the C library's it is vectorized, and the same on every machine.

    With x = m * 2**e and m within a factor of the root of 2 of 1, ln m = 2 atanh((m - 1) / (m + 1)).
    """
    cdef uint64_t e = <uint64_t>(bits_of(x) + (BITS_OF_ONE - bits_of(0.7071067811865476))) >> 52
    cdef double m = from_bits(bits_of(x) + BITS_OF_ONE - (e << 52))
    cdef double exponent = from_bits(bits_of(2.0**52) | e) - (2.0**52 + 1023)
    cdef double s = (m - 1) / (m + 1), z = s * s, zz = z * z
    cdef double even = 2 + zz * (2.0 / 5 + zz * (2.0 / 9 + zz * (2.0 / 13 + zz * (2.0 / 17))))
    cdef double odd = 2.0 / 3 + zz * (2.0 / 7 + zz * (2.0 / 11 + zz * (2.0 / 15)))
    return exponent * 0.6931471805599453 + s * (even + z * odd)


cdef inline double truths_probability(double score, double is_positive, double eps) noexcept:
    return clipped((1 - is_positive) + (2 * is_positive - 1) * score, eps, 1 - eps)


cdef inline double log_loss_of(double probability) noexcept:
    return (LOG_GRID - natural_log(probability)) - LOG_GRID


cdef inline double square(double error) noexcept:
    return (error * error + SQUARE_GRID) - SQUARE_GRID


cdef struct Terms:  # what one sample adds, apart from its weight
    double log_loss, brier, lowest, highest
    Py_ssize_t best  # the column of the first maximum, or -1
    Py_ssize_t rank  # the truth's, or -1 for a miss at every k


cdef inline Terms column_terms(double score, bint is_positive, double eps) noexcept:
    cdef Terms terms
    terms.lowest = terms.highest = score
    terms.log_loss = log_loss_of(truths_probability(score, is_positive, eps))
    terms.brier = square(clipped(score, 0, 1) - is_positive)
    return terms


cdef inline Terms row_terms(Block block, Py_ssize_t i, double eps) noexcept:
    if block.is_float32:
        return terms_of_row(block, <float*>block.scores + i * block.layout.width, i, eps)
    return terms_of_row(block, <double*>block.scores + i * block.layout.width, i, eps)


cdef inline Terms terms_of_row(Block block, const Score* scores, Py_ssize_t i, double eps) noexcept:
    cdef Terms terms
    cdef const int32_t* rows = block.layout.rows
    cdef const int32_t* order = block.layout.order
    cdef int32_t j, width = block.layout.width, truth = block.truths[i] >> 1, own = -1
    cdef int32_t place = 0, rank = 0, from_end = 0
    cdef Score given = 0, lowest = INFINITY, highest = -INFINITY
    cdef double squares = 0
    if truth < width and rows[truth] == truth:  # as when all the samples have the same columns
        own = truth
    else:
        for j in range(width):
            own = max(own, j if rows[j] == truth else -1)
    if own >= 0:
        given, place = scores[own], order[own]
    for j in range(width):
        lowest, highest = min(lowest, scores[j]), max(highest, scores[j])
    for j in range(width):
        from_end = max(from_end, (width - j) & -<int32_t>(scores[j] >= highest))
        rank += (scores[j] > given) | ((scores[j] == given) & (order[j] > place))
    terms.lowest, terms.highest, terms.best = lowest, highest, width - from_end if from_end else -1
    terms.rank = -1 if own < 0 or (given == 0 and block.layout.form == MAPPING) else rank
    if lowest < -SLACK or highest > 1 + SLACK:  # no probabilities, so there are no losses
        return terms
    for j in range(width):
        squares += square(clipped(scores[j], 0, 1))
    terms.brier = squares - square(clipped(given, 0, 1)) + square(1 - clipped(given, 0, 1))
    terms.log_loss = log_loss_of(clipped(given, eps, 1 - eps))
    return terms
