# Users' times as instants. What is unusual, or wrong, is left to _times.instant.

cdef int64_t earliest = _times.EARLIEST, latest = _times.LATEST
cdef double earliest_seconds = earliest / 1e6, latest_seconds = latest / 1e6
cdef object aware_epoch = datetime(1970, 1, 1, tzinfo=timezone.utc), naive_epoch = datetime(1970, 1, 1)


cdef inline int64_t total_micros(timedelta span) noexcept:
    return (<int64_t>span.day * 86_400 + span.second) * 1_000_000 + span.microsecond


cdef inline Instant from_seconds(double seconds) noexcept nogil:
    cdef int64_t whole = <int64_t>seconds - (seconds < <int64_t>seconds)
    cdef double part = (seconds - whole) * 1e6
    cdef int64_t micros = <int64_t>(part + 0.5)
    return Instant(whole * 1_000_000 + micros, part - micros)


def split_seconds(seconds):
    """Checked float64 seconds as whole microseconds, and the part of one that is left over."""
    cdef View given = view(seconds, 8)
    micros, rest = np.empty(given.size, np.int64), np.empty(given.size)
    cdef int64_t* out = <int64_t*>memory(micros)
    cdef double* left = <double*>memory(rest)
    cdef Py_ssize_t i
    cdef Instant at
    for i in range(given.size):
        at = from_seconds(max(min((<double*>given.data)[i], latest_seconds), earliest_seconds))
        out[i], left[i] = at.micros, at.rest
    return micros, rest


cdef int read_instant(t, Instant* at) except -1:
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


def split_time(t):
    """One `t` as whole microseconds, and the part of one that is left over."""
    cdef Instant at
    read_instant(t, &at)
    return at.micros, at.rest
