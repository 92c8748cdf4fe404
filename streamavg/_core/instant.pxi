# Users' times as instants. What is unusual, or wrong, is left to `times.instant`.

from cpython.datetime cimport datetime, import_datetime, timedelta

from datetime import timezone

from streamavg._inputs.times import EARLIEST, LATEST, instant

import_datetime()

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

cdef int64_t earliest = EARLIEST, latest = LATEST
cdef double earliest_seconds = earliest / 1e6, latest_seconds = latest / 1e6
cdef object aware_epoch = datetime(1970, 1, 1, tzinfo=timezone.utc), naive_epoch = datetime(1970, 1, 1)


cdef inline bint is_later(Instant a, Instant b) noexcept nogil:
    return a.micros > b.micros or (a.micros == b.micros and a.rest > b.rest)


cdef inline int64_t total_micros(timedelta span) noexcept:
    return (<int64_t>span.day * 86_400 + span.second) * 1_000_000 + span.microsecond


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


cdef int read_instant(t, Instant* at) except -1:
    if type(t) is float and earliest_seconds <= <double>t < latest_seconds:  # with no Python object
        at[0] = from_seconds(<double>t)
        return 0
    if type(t) is datetime:
        since = t - (naive_epoch if t.utcoffset() is None else aware_epoch)
        at[0] = Instant(total_micros(since), 0)
        if earliest <= at.micros < latest:
            return 0
    if not isinstance(t, (float, int)) or t is True or t is False or not (
        earliest_seconds <= t < latest_seconds
    ):
        t = instant(t)
        if type(t) is tuple:
            at.micros, at.rest = t
            return 0
    at[0] = from_seconds(t)
    return 0
