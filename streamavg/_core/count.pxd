# A count, and users' weights as counts.
#
# An exact count is 64.64 fixed point. Integer addition is associative, which makes merges identical
# in any order and leaves no residue after a subtraction. Faded counts span too many orders of
# magnitude for that, so for them the same 16 bytes hold a double and its rounding error.

from libc.math cimport fma, rint
from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef extern from *:
    """
    typedef union {
        struct { uint64_t whole, frac; };
        struct { double value, error; };
    } Count;
    """
    ctypedef struct Count:
        uint64_t whole
        uint64_t frac
        double value
        double error

ctypedef struct Increment:  # what some samples add to a cell; negative to take them away
    Count weight
    int64_t n
    int64_t weighted  # how many of the n weigh other than 1

ctypedef struct Margins:  # a class's counts in one unweighted batch
    uint32_t tp
    uint32_t fp
    uint32_t fn

cdef extern from *:
    """
    #define TWO_64 18446744073709551616.0
    #define MOST_WEIGHT ((uint64_t)1 << 63)
    #define FADED_OUT 1e-300
    """
    const double TWO_64
    const uint64_t MOST_WEIGHT
    const double FADED_OUT  # a real count below this is zero, which keeps clear of subnormals


cdef inline Count exact(uint64_t whole, uint64_t frac) noexcept nogil:
    cdef Count result
    result.whole = whole
    result.frac = frac
    return result


cdef inline Count faded(double value) noexcept nogil:
    cdef Count result
    result.value = value if value >= FADED_OUT else 0
    result.error = 0
    return result


cdef inline Count scaled(Count count, double factor) noexcept nogil:
    """A real count times a factor. The error is kept, since tn is a difference of counts."""
    cdef Count result = faded(count.value * factor)
    if result.value:
        result.error = fma(count.value, factor, -result.value) + count.error * factor
    return result


cdef inline Count as_faded(Count count) noexcept nogil:
    cdef Count result = faded(<double>count.whole)
    bump(&result, faded(<double>count.frac / TWO_64), True)
    return result


cdef inline bint is_zero(Count count) noexcept nogil:
    return (count.whole | count.frac) == 0


cdef inline bint is_one(Count count) noexcept nogil:
    return (count.whole ^ 1 | count.frac) == 0


cdef inline bint less(Count a, Count b) noexcept nogil:
    return a.whole < b.whole or (a.whole == b.whole and a.frac < b.frac)


cdef inline Count negated(Count count) noexcept nogil:
    return exact(~count.whole + (count.frac == 0), ~count.frac + 1)


cdef inline void bump(Count* count, Count by, bint is_faded) noexcept nogil:
    cdef double total, kept
    if is_faded:
        total = count.value + by.value
        kept = total - count.value
        count.error += (count.value - (total - kept)) + (by.value - kept) + by.error
        count.value = total
    else:
        count.frac += by.frac
        count.whole += by.whole + (count.frac < by.frac)


cdef inline Count minus(Count a, Count b, bint is_faded) noexcept nogil:
    if is_faded:
        b.value, b.error = -b.value, -b.error
    else:
        b = negated(b)
    bump(&a, b, is_faded)
    return a


cdef inline Count rounded(double value) noexcept nogil:
    """The multiple of 2**-64 nearest to a value in [0, 2**63]."""
    if value >= 1e18:
        return exact(<uint64_t>value, 0)
    cdef int64_t whole = <int64_t>value
    cdef double part = value - <double>whole
    if value < 1.0 / 1024 and value > 0:
        return exact(0, <int64_t>rint(part * TWO_64))
    # From 2**-10 up nothing is lost. A conversion to unsigned would branch on the top bit.
    return exact(whole, <uint64_t><int64_t>(part * (TWO_64 / 4)) << 2)


cdef inline double to_double(Count count, bint is_faded) noexcept nogil:
    """The nearest double. Bits that are shifted out leave a last 1, so it is rounded only once."""
    cdef int bits
    cdef int64_t top
    if is_faded:
        return count.value + count.error
    if count.frac == 0:
        return <double>count.whole
    if count.whole == 0:
        return <double>count.frac / TWO_64
    if count.whole >> 55:
        return <double>(count.whole | 1)
    bits = (faded(<double>count.whole).whole >> 52) - 1021  # the whole part's length, and one more
    top = count.whole << (64 - bits) | count.frac >> bits | (count.frac << (64 - bits) != 0)
    return <double>top * (<double>(<int64_t>1 << bits) / TWO_64)


cdef inline int grow_total(Count* total, Count by) except -1:
    bump(total, by, False)
    if less(exact(MOST_WEIGHT, 0), total[0]) or total.whole < by.whole:
        raise ValueError("the total weight would pass 2**63: scale the weights down")
    return 0


cdef object bad_weight(w)
cdef int read_weight(w, Count* weight) except -1
