# Counting a large batch of small integers in private scratch memory, without the GIL.
#
# No loop branches on hit or miss, which cannot be predicted. Each value is read once and checked
# against the scratch's span, so an array that another thread writes to does no harm.

cdef extern from *:
    bint unlikely(bint condition) noexcept nogil  # Cython's own hint

ctypedef fused Small:
    int8_t
    uint8_t
    int16_t
    int32_t
    int64_t

cdef enum Method:
    GRID  # a counter for each pair
    DIAGONAL  # a counter for each class's hits; mistakes stay rows
    MARGINS  # three counters for each class: tp, fp and support

cdef enum:
    LANES = 4  # copies of each counter in a grid, so that a run of one pair does not wait on itself
    LINE = 8  # rows between prefetches

ctypedef struct Job:
    Method method
    Py_ssize_t n
    uint64_t low
    int bits
    uint32_t* counters
    int64_t* true  # the rows that no counter took
    int64_t* pred


cdef inline Py_ssize_t count_row(
    Job* job, Method method, uint64_t true, uint64_t pred, int lane, Py_ssize_t left
) noexcept nogil:
    """Returns the new number of rows left over."""
    cdef uint64_t a = true - job.low, b = pred - job.low, span = <uint64_t>1 << job.bits
    if unlikely(a | b >= span):
        if method != MARGINS:
            job.true[left], job.pred[left] = true, pred
        return left + 1
    if method == GRID:
        job.counters[(a * span + b) * LANES + lane] += 1
    elif method == DIAGONAL:
        job.counters[a] += a == b
        job.true[left], job.pred[left] = true, pred
        left += a != b
    else:
        job.counters[2 * span + a] += 1
        job.counters[2 * b + (a != b)] += 1
    return left


cdef inline Py_ssize_t count_rows(
    Job job, Method method, uint64_t low, const Small* true, const Small* pred
) noexcept nogil:
    cdef Py_ssize_t i = 0, left = 0
    cdef int k
    job.low = low
    while i + LINE <= job.n:
        prefetch(<const void*>(<size_t>(true + i) + 2048))
        prefetch(<const void*>(<size_t>(pred + i) + 2048))
        for k in range(LINE):
            left = count_row(&job, method, true[i + k], pred[i + k], k % LANES, left)
        i += LINE
    while i < job.n:
        left = count_row(&job, method, true[i], pred[i], 0, left)
        i += 1
    return left


cdef Py_ssize_t run_job(Job job, const Small* true, const Small* pred) noexcept nogil:
    """Constant arguments let the compiler make a shorter loop for each usual case."""
    if job.low:
        return count_rows(job, job.method, job.low, true, pred)
    if job.method == GRID:
        return count_rows(job, GRID, 0, true, pred)
    if job.method == DIAGONAL:
        return count_rows(job, DIAGONAL, 0, true, pred)
    return count_rows(job, MARGINS, 0, true, pred)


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
    """tp, fp and support of the 2**bits values from `low`, or None if others occur."""
    cdef Py_ssize_t span = <Py_ssize_t>1 << bits
    counters = np.zeros(3 * span, np.uint32)
    if run(Job(MARGINS, len(true), low, bits, <uint32_t*>memory(counters), NULL, NULL), true, pred):
        return None
    return counters[:2 * span:2], counters[1:2 * span:2], counters[2 * span:]


def condense(true, pred, int64_t low, int bits, bint grid):
    """The same pairs in fewer rows, and how often each of the last rows came."""
    cdef Py_ssize_t i, n = len(true), span = <Py_ssize_t>1 << bits, counted = 0
    cdef Py_ssize_t size = span * span if grid else span
    cdef int lane, lanes = LANES if grid else 1
    cdef int64_t times
    counters, repeats = np.zeros(size * lanes, np.uint32), np.empty(size, np.int64)
    rows = np.empty((2, n), np.int64)
    cdef int64_t* out = <int64_t*>memory(rows)
    cdef int64_t* repeat = <int64_t*>memory(repeats)
    cdef Job job = Job(
        GRID if grid else DIAGONAL, n, low, bits, <uint32_t*>memory(counters), out, out + n
    )
    cdef Py_ssize_t left = run(job, true, pred)
    for i in range(size):
        times = 0
        for lane in range(lanes):
            times += job.counters[i * lanes + lane]
        if times:
            job.true[left + counted] = job.low + (i >> bits if grid else i)
            job.pred[left + counted] = job.low + (i & (span - 1))
            repeat[counted] = times
            counted += 1
    return rows[0, :left + counted], rows[1, :left + counted], repeats[:counted]
