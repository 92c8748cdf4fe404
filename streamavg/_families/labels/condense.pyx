# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Counting a large batch of small integers in private scratch memory, without the GIL.

Each function takes the 2**bits values from `low` up, and raises IndexError if another occurs. No loop
branches on hit or miss, which cannot be predicted. Each value is read once and checked against that
range, so an array that another thread writes to does no harm.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from streamavg._core.count cimport Increment, Margins, exact
from streamavg._core.memory cimport View, memory, prefetch, view

import numpy as np


ctypedef fused Small:
    int8_t
    uint8_t
    int16_t
    int32_t
    int64_t

cdef enum Method:
    GRID  # a counter for each pair
    MARGINS  # a counter for each true class, and a list of the mistakes

ctypedef struct Job:
    Method method
    uint64_t low, span
    uint32_t* counters
    Py_ssize_t lane_step  # between the copies of the classes' counters, or 0 if there is only one
    uint64_t* mistakes


cdef object out_of_range():
    return IndexError("a value is outside the range that is counted")


cdef inline bint count_row(Job* job, Method method, uint64_t true, uint64_t pred, int lane) noexcept nogil:
    cdef uint64_t a = true - job.low, b = pred - job.low
    if unlikely(a | b >= job.span):
        return False
    if method == GRID:
        job.counters[(a * job.span + b) * LANES + lane] += 1
    else:
        job.counters[lane * job.lane_step + a] += 1
        job.mistakes[0] = a << 32 | b
        job.mistakes += a != b
    return True


cdef inline Py_ssize_t count_rows(
    Job job, Method method, uint64_t low, const Small* true, const Small* pred, Py_ssize_t n
) noexcept nogil:
    """Returns how many mistakes it listed, or -1 for a value that is out of range."""
    cdef Py_ssize_t i = 0
    cdef uint64_t* first = job.mistakes
    cdef int k
    job.low = low
    while i + LINE <= n:
        prefetch(<const void*>(<size_t>(true + i) + 2048))
        prefetch(<const void*>(<size_t>(pred + i) + 2048))
        for k in range(LINE):
            if not count_row(&job, method, true[i + k], pred[i + k], k % LANES):
                return -1
        i += LINE
    while i < n:
        if not count_row(&job, method, true[i], pred[i], 0):
            return -1
        i += 1
    return job.mistakes - first


cdef Py_ssize_t run_typed(Job job, const Small* true, const Small* pred, Py_ssize_t n) noexcept nogil:
    """Constant arguments let the compiler make a shorter loop for each usual case."""
    if job.low:
        return count_rows(job, job.method, job.low, true, pred, n)
    if job.method == GRID:
        return count_rows(job, GRID, 0, true, pred, n)
    return count_rows(job, MARGINS, 0, true, pred, n)


cdef inline void widen(const Small* values, Py_ssize_t n, int64_t* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = values[i]


@cython.final
cdef class Side:
    """The truths or the predictions: a contiguous array of a `Small` type."""

    def __cinit__(self, values, Py_ssize_t n):
        self.item, self.is_unsigned = values.itemsize, values.dtype.kind == "u"
        self.held = view(values, self.item, n)

    cdef const int64_t* block(self, Py_ssize_t start, Py_ssize_t n, int64_t* room) noexcept nogil:
        """`n` values as int64: in place if they are, or else copied to `room`."""
        cdef void* values = <char*>self.held.data + start * self.item
        if self.item == 8:
            return <int64_t*>values
        if self.is_unsigned:
            widen(<uint8_t*>values, n, room)
        elif self.item == 1:
            widen(<int8_t*>values, n, room)
        elif self.item == 2:
            widen(<int16_t*>values, n, room)
        else:
            widen(<int32_t*>values, n, room)
        return room


cdef Py_ssize_t run(Job job, Side true, Side pred, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    """Count up to CHUNK rows. Sides of one type are read in place."""
    cdef int64_t[2][CHUNK] room
    cdef void* a = <char*>true.held.data + start * true.item
    cdef void* b = <char*>pred.held.data + start * pred.item
    if true.is_unsigned and pred.is_unsigned:
        return run_typed(job, <uint8_t*>a, <uint8_t*>b, n)
    if true.item == pred.item == 1 and not (true.is_unsigned or pred.is_unsigned):
        return run_typed(job, <int8_t*>a, <int8_t*>b, n)
    if true.item == pred.item == 2:
        return run_typed(job, <int16_t*>a, <int16_t*>b, n)
    if true.item == pred.item == 4:
        return run_typed(job, <int32_t*>a, <int32_t*>b, n)
    return run_typed(job, <int64_t*>true.block(start, n, room[0]), <int64_t*>pred.block(start, n, room[1]), n)


def sampled_range(true, pred):
    """The lowest and the highest of some hundreds of the values, the last row's among them."""
    cdef Py_ssize_t n = len(true), i = n - 1
    cdef Side truths = Side(true, n), predictions = Side(pred, n)
    cdef int64_t a, b, room, low = INT64_MAX, high = -INT64_MAX - 1
    while i >= 0:
        a = truths.block(i, 1, &room)[0]
        b = predictions.block(i, 1, &room)[0]
        low, high = min(low, a, b), max(high, a, b)
        i = max(i - (n // 128 | 1), 0) if i else -1
    return low, high


@cython.final
cdef class CellList:
    """The cells of a grid that have samples, as rows: their pairs of values, and their increments."""

    def __cinit__(self, Py_ssize_t room, int64_t low, int bits):
        self.pairs, self.increments = np.empty((2, room), np.int64), np.empty((room, 4), np.uint64)
        self.pair_items = <int64_t*>memory(self.pairs)
        self.increment_items = <Increment*>memory(self.increments)
        self.room, self.low, self.bits = room, low, bits

    cdef tuple arrays(self):
        return self.pairs[:, :self.size], self.increments[:self.size]


def count_grid(true, pred, int64_t low, int bits):
    """The pairs that occur, as a row of truths and a row of predictions, and their increments."""
    cdef Py_ssize_t i, n = len(true), start = 0, listed = 0, cells = 1 << 2 * bits
    cdef Side truths = Side(true, n), predictions = Side(pred, n)
    cdef int64_t times
    cdef int lane
    counters = np.zeros(cells * LANES, np.uint32)
    cdef Job job = Job(GRID, low, 1 << bits, <uint32_t*>memory(counters), 0, NULL)
    with nogil:
        while start < n and listed >= 0:
            listed = run(job, truths, predictions, start, min(<Py_ssize_t>CHUNK, n - start))
            start += CHUNK
    if listed < 0:
        raise out_of_range()
    cdef CellList result = CellList(cells, low, bits)
    for i in range(cells):
        times = 0
        for lane in range(LANES):
            times += job.counters[i * LANES + lane]
        result.append(i, Increment(exact(times, 0), times, 0))
    return result.arrays()


def count_bits(true, pred):
    """`count_grid` for two arrays of bytes that are 0 or 1, in a loop that takes whole vectors."""
    cdef Py_ssize_t i, block, n = len(true)
    cdef View held_true = view(true, 1, n), held_pred = view(pred, 1, n)
    cdef const uint8_t* a = <uint8_t*>held_true.data
    cdef const uint8_t* b = <uint8_t*>held_pred.data
    cdef int64_t truths = 0, predictions = 0, both = 0
    cdef uint8_t[3][64] sums  # of each 64th row, over too few rows to overflow
    cdef uint8_t[64] marks
    cdef uint8_t x, y, seen = 0
    cdef int k
    with nogil:
        for block in range((n + 64 * 255 - 1) // (64 * 255)):
            memset(sums, 0, sizeof(sums))
            memset(marks, 0, sizeof(marks))
            i = block * 64 * 255
            while i + 64 <= min(n, (block + 1) * 64 * 255):
                for k in range(64):
                    sums[0][k] += a[i + k]
                    sums[1][k] += b[i + k]
                    sums[2][k] += a[i + k] & b[i + k]
                    marks[k] |= a[i + k] | b[i + k]
                i += 64
            for k in range(64):
                truths, predictions, both = truths + sums[0][k], predictions + sums[1][k], both + sums[2][k]
                seen |= marks[k]
        for i in range(n - n % 64, n):
            x, y = a[i], b[i]
            truths, predictions, both, seen = truths + x, predictions + y, both + (x & y), seen | x | y
    counts = n - truths - predictions + both, predictions - both, truths - both, both
    if seen > 1 or min(counts) < 0:  # the latter if another thread is writing to the arrays
        raise out_of_range()
    cdef CellList result = CellList(4, 0, 1)
    for i in range(4):
        result.append(i, Increment(exact(counts[i], 0), counts[i], 0))
    return result.arrays()


def count_margins(true, pred, int64_t low, int bits, bint with_pairs):
    """A row of (tp, fp, fn) for each value and, `with_pairs`, the mistakes.

    A mistake is (truth - low) << 32 | (prediction - low).
    """
    cdef Py_ssize_t n = len(true)
    cdef Side truths = Side(true, n), predictions = Side(pred, n)
    cdef Py_ssize_t i, start = 0, listed = 0, kept = 0, span = <Py_ssize_t>1 << bits
    cdef Py_ssize_t lane_step = span if bits <= LANE_BITS else 0
    cdef int lane, lanes = LANES if lane_step else 1
    supports, counts = np.zeros(span * lanes, np.uint32), np.zeros((span, 3), np.uint32)
    mistakes = np.empty(n if with_pairs else CHUNK, np.int64)
    cdef Margins* margins = <Margins*>memory(counts)
    cdef Job job = Job(
        MARGINS, low, span, <uint32_t*>memory(supports), lane_step, <uint64_t*>memory(mistakes)
    )
    with nogil:
        while start < n and listed >= 0:
            listed = run(job, truths, predictions, start, min(<Py_ssize_t>CHUNK, n - start))
            for i in range(listed):
                margins[job.mistakes[i] >> 32].fn += 1
                margins[<uint32_t>job.mistakes[i]].fp += 1
            if with_pairs and listed > 0:
                job.mistakes += listed
                kept += listed
            start += CHUNK
        for i in range(span):
            margins[i].tp = -margins[i].fn
            for lane in range(lanes):
                margins[i].tp += job.counters[lane * span + i]
    if listed < 0:
        raise out_of_range()
    return counts, mistakes[:kept]
