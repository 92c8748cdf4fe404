# Counting a large batch of small integers in private scratch memory, without the GIL.
#
# No loop branches on hit or miss, which cannot be predicted. Each value is read once and checked
# against the scratch's span, so an array that another thread writes to does no harm.

ctypedef fused Small:
    int8_t
    uint8_t
    int16_t
    int32_t
    int64_t

cdef enum Method:
    GRID  # a counter for each pair
    DIAGONAL  # a counter for each class's hits; mistakes stay rows
    MARGINS  # three counters for each class: hits, misses and predictions

ctypedef struct Job:
    Method method
    Py_ssize_t n
    uint64_t low
    int bits
    int64_t* counters
    int64_t* true  # the rows that no counter took
    int64_t* pred


cdef Py_ssize_t run_job(Job job, const Small* true, const Small* pred) noexcept nogil:
    cdef Py_ssize_t i, left = 0
    cdef uint64_t a, b, span = <uint64_t>1 << job.bits
    if job.method == GRID:
        for i in range(job.n):
            a, b = <uint64_t>true[i] - job.low, <uint64_t>pred[i] - job.low
            if a | b < span:
                job.counters[a * span + b] += 1
            else:
                job.true[left], job.pred[left] = a + job.low, b + job.low
                left += 1
    elif job.method == DIAGONAL:
        for i in range(job.n):
            a, b = <uint64_t>true[i] - job.low, <uint64_t>pred[i] - job.low
            job.true[left], job.pred[left] = a + job.low, b + job.low
            if a < span:
                job.counters[a] += a == b
                left += a != b
            else:
                left += 1
    else:
        for i in range(job.n):
            a, b = <uint64_t>true[i] - job.low, <uint64_t>pred[i] - job.low
            if a | b >= span:
                return -1
            job.counters[2 * a + (a != b)] += 1
            job.counters[2 * span + b] += 1
    return left


cdef Py_ssize_t run(Job job, true, pred) except -2:
    cdef Py_ssize_t size = true.itemsize
    cdef bint unsigned = true.dtype.kind == "u"
    cdef View a = view(true, size, job.n), b = view(pred, size, job.n)
    with nogil:
        if unsigned:
            return run_job(job, <uint8_t*>a.data, <uint8_t*>b.data)
        if size == 1:
            return run_job(job, <int8_t*>a.data, <int8_t*>b.data)
        if size == 2:
            return run_job(job, <int16_t*>a.data, <int16_t*>b.data)
        if size == 4:
            return run_job(job, <int32_t*>a.data, <int32_t*>b.data)
        return run_job(job, <int64_t*>a.data, <int64_t*>b.data)


def count_margins(true, pred, int64_t low, int bits):
    """Hits, misses and predictions of the 2**bits values from `low`, or None if others occur."""
    cdef Py_ssize_t span = <Py_ssize_t>1 << bits
    counters = np.zeros(3 * span, np.int64)
    cdef Job job = Job(MARGINS, len(true), low, bits, <int64_t*>memory(counters), NULL, NULL)
    if run(job, true, pred) < 0:
        return None
    return counters[:2 * span:2], counters[1:2 * span:2], counters[2 * span:]


def condense(true, pred, int64_t low, int bits, bint grid):
    """The same pairs in fewer rows, and how often each of the last rows came."""
    cdef Py_ssize_t i, n = len(true), span = <Py_ssize_t>1 << bits, counted = 0
    counters, rows = np.zeros(span * span if grid else span, np.int64), np.empty((2, n), np.int64)
    cdef int64_t* out = <int64_t*>memory(rows)
    cdef Job job = Job(
        GRID if grid else DIAGONAL, n, low, bits, <int64_t*>memory(counters), out, out + n
    )
    cdef Py_ssize_t left = run(job, true, pred)
    for i in range(len(counters)):
        if job.counters[i]:
            job.true[left + counted] = job.low + (i >> bits if grid else i)
            job.pred[left + counted] = job.low + (i & (span - 1))
            job.counters[counted] = job.counters[i]
            counted += 1
    return rows[0, :left + counted], rows[1, :left + counted], counters[:counted]


def count_indicators(true, pred):
    """Of two boolean matrices, the (both, true, predicted) sums of each column and of each row."""
    cdef Py_ssize_t i, j, n = true.shape[0], width = true.shape[1]
    cdef View held_true = view(true, 1, n * width), held_pred = view(pred, 1, n * width)
    by_column, by_row = np.zeros((3, width), np.int32), np.empty((3, n), np.int32)
    cdef int32_t* columns = <int32_t*>memory(by_column)
    cdef int32_t* rows = <int32_t*>memory(by_row)
    cdef uint8_t* a = <uint8_t*>held_true.data
    cdef uint8_t* b = <uint8_t*>held_pred.data
    cdef int32_t x, y, both, truths, predictions
    with nogil:
        for i in range(n):
            both = truths = predictions = 0
            for j in range(width):
                x, y = a[j] != 0, b[j] != 0
                columns[j] += x & y
                columns[width + j] += x
                columns[2 * width + j] += y
                both += x & y
                truths += x
                predictions += y
            rows[i], rows[n + i], rows[2 * n + i] = both, truths, predictions
            a += width
            b += width
    return by_column, by_row
