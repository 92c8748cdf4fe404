# Columns of weights, times and metric values, converted or summed in one pass.


def exact_weights(weights):
    """A float64 array, an int64 array or a list of weights as rows of (whole, fraction) words."""
    cdef Py_ssize_t i, n = len(weights)
    cdef double value
    cdef int64_t whole
    cdef View given
    result = np.empty((n, 2), np.uint64)
    cdef Count* counts = <Count*>memory(result)
    if type(weights) is list:
        for i in range(n):
            try:
                read_weight(weights[i], counts + i)
            except (TypeError, ValueError) as error:
                raise in_row(i, error) from None
            if weights[i] is None:
                raise in_row(i, bad_weight(None))
        return result
    given = view(weights, 8, n)
    if weights.dtype.kind == "f":
        for i in range(n):
            value = (<double*>given.data)[i]
            if not 0 <= value <= <double>MOST_WEIGHT:
                raise in_row(i, bad_weight(value))
            counts[i] = rounded(value)
    else:
        for i in range(n):
            whole = (<int64_t*>given.data)[i]
            if whole < 0:
                raise in_row(i, bad_weight(whole))
            counts[i] = exact(whole, 0)
    return result


def split_seconds(seconds):
    """float64 seconds as whole microseconds and the parts left over, or None if one is no time."""
    cdef View given = view(seconds, 8)
    micros, rest = np.empty(given.size, np.int64), np.empty(given.size)
    cdef int64_t* out = <int64_t*>memory(micros)
    cdef double* left = <double*>memory(rest)
    cdef double* values = <double*>given.data
    cdef double low = earliest_seconds, high = latest_seconds, value, bad = 0
    cdef Py_ssize_t i, n = given.size
    cdef Instant at
    for i in range(n):  # with no early exit, this is vectorized
        value = values[i]
        bad = bad if low <= value else 1.0
        bad = bad if value < high else 1.0
        at = from_seconds(value)
        out[i], left[i] = at.micros, at.rest
    return None if bad else (micros, rest)


def split_time(t):
    """One `t` as whole microseconds, and the part of one that is left over."""
    cdef Instant at
    read_instant(t, &at)
    return at.micros, at.rest


def mean(values):
    """The mean of float64 values in [0, 1], summed as a MacroCache sums them."""
    cdef View given = view(values, 8)
    cdef Count total = exact(0, 0)
    cdef Py_ssize_t i
    for i in range(given.size):
        bump(&total, rounded((<double*>given.data)[i]), False)
    return to_double(total, False) / given.size
