# Loops over a column that numpy has no quick call for.

from streamavg._inputs.labels import plain, unhashable

cdef object with_bools = object()


def factorize(values, list labels, dict codes):
    """Each value's position in `labels`, which grows, or -1 for None and NaN.

    Two columns that share `labels` and `codes` get the same position for the same label.
    """
    cdef Py_ssize_t i = 0, n = len(values)
    result = np.full(n, -1, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    for value in values:
        if i == n:
            break
        key = value
        if type(value) is not str and type(value) is not int:
            if value is None or (isinstance(value, float) and isnan(value)):
                i += 1
                continue
            if type(value).__hash__ is None:
                if getattr(value, "ndim", None) != 0:
                    raise in_row(i, unhashable(value))
                key = value = plain(value)
            if spelled_with_bools(value):  # kept apart from 0 and 1, so that the spelling is seen
                key = (with_bools, value)
            elif isinstance(value, float) and is_large_float(value):  # likewise from its integer
                key = (float, value)
        code = codes.get(key)
        if code is None:
            code = codes[key] = len(labels)
            labels.append(value)
        out[i] = code
        i += 1
    if i != n or len(values) != n:
        raise ValueError("the column changed its length while it was read")
    return result


def rows_by_group(groups, Py_ssize_t count):
    """Row numbers sorted stably by their int64 group in [0, count), and where each group starts."""
    cdef View given = view(groups, 8)
    cdef int64_t* group = <int64_t*>given.data
    cdef Py_ssize_t i
    starts = np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=count))])
    cursors, rows = starts.astype(np.int64), np.empty(given.size, np.int64)
    cdef int64_t* cursor = <int64_t*>memory(cursors)
    cdef int64_t* out = <int64_t*>memory(rows)
    for i in range(given.size):
        out[cursor[group[i]]] = i
        cursor[group[i]] += 1
    return rows, starts
