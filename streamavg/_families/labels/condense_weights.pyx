# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""As `condense.count_grid`, for int64 labels with weights, given or faded."""

from libc.math cimport exp2, fabs
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from streamavg._core.clock cimport Instant, is_later
from streamavg._core.count cimport (
    Count, Increment, MOST_WEIGHT, bump, exact, is_one, is_zero, scaled, to_double,
)
from streamavg._core.memory cimport View, memory, prefetch, view
from streamavg._families.labels.condense cimport CellList, LINE, out_of_range, unlikely

import numpy as np


cdef enum:
    STEP_BITS = 10
    REACH = 256  # half-lives, either way from a reference time, over which factors are summed

ctypedef struct FadedCell:
    Increment increment
    Instant newest

cdef double[1 << STEP_BITS] steps  # the powers of 2 between 1 and 2

for _step in range(1 << STEP_BITS):
    steps[_step] = exp2(_step / <double>(1 << STEP_BITS))


cdef inline double power_of_two(double x) noexcept nogil:
    """exp2 within 1e-15, for |x| < 1000. Unlike the C library's it is inlined, and has no branch."""
    cdef Count nearest, step
    cdef double shift = 1.5 * (<int64_t>1 << (52 - STEP_BITS))  # adding this rounds to a step
    nearest.value = x + shift
    cdef double r = x - (nearest.value - shift), ln2 = 0.6931471805599453
    step.value = steps[nearest.whole & ((1 << STEP_BITS) - 1)]
    step.whole += nearest.whole >> STEP_BITS << 52
    return step.value * (1 + r * (ln2 + r * (ln2 * ln2 / 2 + r * (ln2 * ln2 * ln2 / 6))))


def weigh_grid(true, pred, int64_t low, int bits, weights):
    """The pairs that occur and their increments, or None for weights so large that a sum could wrap."""
    cdef Py_ssize_t i, n = len(true), cells = 1 << 2 * bits
    cdef View held_true = view(true, 8, n), held_pred = view(pred, 8, n)
    cdef View held_weights = view(weights, sizeof(Count), n)
    sums = np.zeros((cells, 4), np.uint64)
    cdef Increment* grid = <Increment*>memory(sums)
    cdef Increment* cell
    cdef uint64_t* truths = <uint64_t*>held_true.data
    cdef uint64_t* predictions = <uint64_t*>held_pred.data
    cdef Count* given = <Count*>held_weights.data
    cdef uint64_t a = 0, b = 0, wholes = 0, span = 1 << bits
    cdef Count weight
    with nogil:
        for i in range(n):
            a, b, weight = truths[i] - low, predictions[i] - low, given[i]
            if unlikely(a | b >= span):
                break
            cell = grid + a * span + b
            bump(&cell.weight, weight, False)
            cell.n += 1
            cell.weighted += not is_one(weight)
            wholes |= weight.whole
    if a | b >= span:
        raise out_of_range()
    if wholes >= MOST_WEIGHT // n:
        return None
    cdef CellList result = CellList(cells, low, bits)
    for i in range(cells):
        result.append(i, grid[i])
    return result.arrays()


ctypedef struct FadeJob:
    uint64_t* true
    uint64_t* pred
    Count* weights  # NULL where all are 1
    int64_t* micros  # NULL where a row's time is its number
    double* rest
    Py_ssize_t n
    uint64_t low, span
    double rate  # half-lives in a unit of time
    FadedCell* grid  # a second one follows it, for weightless rows, which do not renew their classes


cdef inline Py_ssize_t fade_rows(
    FadeJob job, Py_ssize_t i, int64_t reference, bint weighted, bint timed
) noexcept nogil:
    """Sum the rows from `i` while they are within reach. Returns the next, or -1 if out of range."""
    cdef uint64_t a, b
    cdef Instant at
    cdef FadedCell* cell
    cdef double half_lives, weight, total
    while i < job.n:
        if timed and <size_t>i % LINE == 0:
            prefetch(<const void*>(<size_t>(job.true + i) + 2048))
            prefetch(<const void*>(<size_t>(job.pred + i) + 2048))
            prefetch(<const void*>(<size_t>(job.micros + i) + 2048))
            prefetch(<const void*>(<size_t>(job.rest + i) + 2048))
        a, b = job.true[i] - job.low, job.pred[i] - job.low
        if unlikely(a | b >= job.span):
            return -1
        at = Instant(job.micros[i], job.rest[i]) if timed else Instant(i, 0)
        half_lives = (<double>(at.micros - reference) + at.rest) * job.rate
        if unlikely(not fabs(half_lives) <= <double>REACH):
            break
        cell = job.grid + a * job.span + b
        weight = power_of_two(half_lives)
        if weighted:
            weight *= to_double(job.weights[i], False)
            cell += is_zero(job.weights[i]) * job.span * job.span
            cell.increment.weighted += not is_one(job.weights[i])
        total = cell.increment.weight.value + weight  # Kahan's sum, since no weight is negative
        cell.increment.weight.error += weight - (total - cell.increment.weight.value)
        cell.increment.weight.value = total
        cell.increment.n += 1
        if is_later(at, cell.newest):
            cell.newest = at
        i += 1
    return i


def fade_grid(true, pred, int64_t low, int bits, weights, times, double half_life):
    """The pairs that occur, their increments, and the times of their newest rows.

    An increment's weight is a faded count, as of that time. Without `times`, a row's time is its number.
    A pair comes again for each stretch of some hundred half-lives. With too many of those, returns None.
    """
    cdef Py_ssize_t i, n = len(true), done = 0, cells = 1 << 2 * bits
    cdef Py_ssize_t size = cells if weights is None else 2 * cells, stretches = min(n // (4 * size), 64)
    cdef View held_true = view(true, 8, n), held_pred = view(pred, 8, n)
    cdef View held_weights, micros, rest
    cdef CellList result = CellList(stretches * size, low, bits)
    sums = np.empty(size * sizeof(FadedCell), np.uint8)
    newest = np.empty(result.room, np.int64), np.empty(result.room)
    cdef int64_t* newest_micros = <int64_t*>memory(newest[0])
    cdef double* newest_rest = <double*>memory(newest[1])
    cdef FadeJob job = FadeJob(
        <uint64_t*>held_true.data, <uint64_t*>held_pred.data,
        NULL, NULL, NULL, n, low, 1 << bits, 1 / half_life, <FadedCell*>memory(sums),
    )
    if weights is not None:
        held_weights = view(weights, sizeof(Count), n)
        job.weights = <Count*>held_weights.data
    if times is not None:
        micros, rest = view(times[0], 8, n), view(times[1], 8, n)
        job.micros, job.rest = <int64_t*>micros.data, <double*>rest.data
    cdef FadedCell* cell
    cdef int64_t reference
    cdef double back
    with nogil:
        while 0 <= done < n and stretches:
            stretches -= 1
            for i in range(size):
                job.grid[i] = FadedCell(Increment(exact(0, 0), 0, 0), Instant(-INT64_MAX, 0))
            reference = done if job.micros == NULL else job.micros[done]
            if job.weights != NULL:
                done = fade_rows(job, done, reference, True, job.micros != NULL)
            elif job.micros != NULL:
                done = fade_rows(job, done, reference, False, True)
            else:
                done = fade_rows(job, done, reference, False, False)
            for i in range(size):
                cell = job.grid + i
                if cell.increment.n:
                    back = (<double>(reference - cell.newest.micros) - cell.newest.rest) * job.rate
                    cell.increment.weight = scaled(cell.increment.weight, exp2(back))
                    newest_micros[result.size] = cell.newest.micros
                    newest_rest[result.size] = cell.newest.rest
                    result.append(i % cells, cell.increment)
    if done < 0:
        raise out_of_range()
    if done < n:
        return None
    return *result.arrays(), (newest[0][:result.size], newest[1][:result.size])
