# An instant of event time, and the arithmetic on it.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy


cdef extern from *:
    """
    #define ROUNDER 6755399441055744.0
    #define ROUNDER_BITS 0x4338000000000000ULL
    """
    const double ROUNDER  # 1.5 * 2**52: adding it rounds a double to a whole number
    const uint64_t ROUNDER_BITS

ctypedef struct Instant:
    int64_t micros
    double rest  # the part of a microsecond that is left over

cdef double earliest_seconds, latest_seconds


cdef inline bint is_later(Instant a, Instant b) noexcept nogil:
    return a.micros > b.micros or (a.micros == b.micros and a.rest > b.rest)


cdef inline double floor_of(double x) noexcept nogil:
    """For |x| < 2**51. Unlike the C library's it can be vectorized on any processor."""
    cdef double nearest = (x + ROUNDER) - ROUNDER
    return nearest + (-1.0 if nearest > x else 0.0)


cdef inline uint64_t as_integer(double whole) noexcept nogil:
    """A whole number below 2**51 in size. Unlike a cast, this too can be vectorized."""
    cdef double shifted = whole + ROUNDER
    cdef uint64_t bits
    memcpy(&bits, &shifted, 8)
    return bits - ROUNDER_BITS


cdef inline Instant from_seconds(double seconds) noexcept nogil:
    cdef double whole = floor_of(seconds), part = (seconds - whole) * 1e6
    cdef double micros = floor_of(part + 0.5)
    return Instant(as_integer(whole) * 1_000_000 + as_integer(micros), part - micros)


cdef int read_other_instant(t, Instant* at) except -1


cdef inline int read_instant(t, Instant* at) except -1:
    if type(t) is float and earliest_seconds <= <double>t < latest_seconds:  # with no Python object
        at[0] = from_seconds(<double>t)
        return 0
    return read_other_instant(t, at)
