# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Users' times as instants. What is unusual, or wrong, is left to `times.instant`."""

from cpython.datetime cimport datetime, import_datetime, timedelta
from libc.math cimport fabs
from libc.time cimport time

from datetime import timezone

from streamavg._inputs.times import EARLIEST, LATEST, LOCAL_MARGIN, check_not_local, instant

import_datetime()

cdef int64_t earliest = EARLIEST, latest = LATEST
earliest_seconds, latest_seconds = earliest / 1e6, latest / 1e6
cdef double local_margin = LOCAL_MARGIN
cdef object aware_epoch = datetime(1970, 1, 1, tzinfo=timezone.utc), naive_epoch = datetime(1970, 1, 1)


cdef inline int64_t total_micros(timedelta span) noexcept:
    return (<int64_t>span.day * 86_400 + span.second) * 1_000_000 + span.microsecond


cdef inline bint may_be_local(int64_t micros) noexcept:
    """Whether some zone's wall clock, other than UTC's, shows this time now."""
    return local_margin < fabs(micros / 1e6 - time(NULL)) < 15 * 3600


cdef int read_other_instant(t, Instant* at) except -1:
    cdef bint is_naive
    if type(t) is datetime:
        is_naive = t.utcoffset() is None
        at[0] = Instant(total_micros(t - (naive_epoch if is_naive else aware_epoch)), 0)
        if earliest <= at.micros < latest:
            if is_naive and may_be_local(at.micros):
                check_not_local(at.micros)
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
