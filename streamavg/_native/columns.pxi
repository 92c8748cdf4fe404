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


ctypedef fused Score:
    float
    double


cdef bint find_maxima(const Score* scores, Py_ssize_t n, Py_ssize_t width, int64_t* out) noexcept nogil:
    """Four rows at a time, since each comparison waits for the one before it in its row."""
    cdef Py_ssize_t i, j, k, block
    cdef Score top[4]
    cdef Score score
    cdef int64_t best[4]
    cdef const Score* rows[4]
    cdef bint has_nan = False
    for block in range((n + 3) // 4):
        i = 4 * block
        for k in range(4):
            rows[k] = scores + min(i + k, n - 1) * width
            top[k], best[k] = rows[k][0], 0
            has_nan |= top[k] != top[k]
        for j in range(1, width):
            for k in range(4):
                score = rows[k][j]
                has_nan |= score != score
                best[k] = max(best[k], j & -<int64_t>(score > top[k]))
                top[k] = score if score > top[k] else top[k]
        for k in range(4):
            out[min(i + k, n - 1)] = best[k]
    return has_nan


def first_maxima(scores):
    """argmax of each short row of floats, and whether any is NaN. numpy makes a call for each row."""
    cdef Py_ssize_t n = scores.shape[0], width = scores.shape[1], size = scores.itemsize
    cdef View given = view(scores, size, n * width)
    result = np.empty(n, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    cdef bint has_nan
    with nogil:
        if size == 4:
            has_nan = find_maxima(<float*>given.data, n, width, out)
        else:
            has_nan = find_maxima(<double*>given.data, n, width, out)
    return result, has_nan
