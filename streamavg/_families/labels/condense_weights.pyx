# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""As `condense.count_grid`, with weights, given or faded."""

from libc.math cimport exp2, fabs
from libc.stdint cimport INT64_MAX, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from streamavg._core.clock cimport ROUNDER, Instant, as_integer, is_later
from streamavg._core.count cimport (
    Count, Increment, bump, exact, is_one, is_zero, scaled, to_double,
)
from streamavg._core.memory cimport View, memory, prefetch, view
from streamavg._families.labels.condense cimport CellList, LINE, Side, out_of_range, unlikely

import numpy as np


cdef enum:
    STRIP = 64  # rows whose weights are split at a time
    STEP_BITS = 10
    REACH = 256  # half-lives, either way from a reference time, over which factors are summed

ctypedef fused Real:
    float
    double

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


ctypedef struct Sums:  # of a cell's weights, each as coarse * 2**-28 + fine * 2**-64
    uint64_t coarse, fine  # They wrap: `fine` may be negative, and weights are checked afterwards.
    uint64_t samples  # and in its high half, how many of them do not weigh 1


ctypedef struct Strip:  # the same for each of some rows, by column
    uint64_t[STRIP] coarse, fine, samples


cdef inline uint64_t split_weights(const Real* weights, Py_ssize_t n, Strip* out) noexcept nogil:
    """Round as `rounded` does, but in whole vectors. Returns a bound on the coarse parts.

    That is 2**50 or more for a weight that is NaN, negative, or 2**22 or more.
    """
    cdef Py_ssize_t i
    cdef double weight, scaled, coarse
    cdef uint64_t raw, bound = 0
    for i in range(n):
        weight = weights[i]
        memcpy(&raw, &weight, 8)
        scaled = weight * 2.0**28
        coarse = (scaled + ROUNDER) - ROUNDER
        out.coarse[i], out.fine[i] = as_integer(scaled), as_integer((scaled - coarse) * 2.0**36)
        bound |= as_integer(scaled) | raw >> 63 << 63
        raw ^= 0x3FF0000000000000ULL  # now 0 for a weight of 1
        out.samples[i] = (raw | -raw) >> 63 << 32 | 1
    return bound


def weigh_grid(true, pred, int64_t low, int bits, weights, bint hits_only):
    """The pairs that occur, their increments, and the numbers of the rows that are left.

    With `hits_only`, the mistakes are left. Returns None unless the float weights are all in order, and
    small enough for these sums.
    """
    cdef Py_ssize_t i, size, n = len(true), start = 0, left = 0, item = weights.itemsize
    cdef uint64_t a, b, span = <uint64_t>1 << bits, cells = span if hits_only else span * span
    cdef uint64_t outside = 0, largest = 0
    cdef Side truths = Side(true, n), predictions = Side(pred, n)
    cdef View given = view(weights, item, n)
    sums, rows = np.zeros((cells + 1, 3), np.int64), np.empty(n if hits_only else 0, np.int64)
    cdef Sums* grid = <Sums*>memory(sums)
    cdef int64_t* mistakes = <int64_t*>memory(rows)
    cdef int64_t[2][STRIP] room
    cdef uint64_t[STRIP] places
    cdef Strip parts
    cdef Sums* cell
    cdef const int64_t* true_block
    cdef const int64_t* pred_block
    with nogil:
        while start < n:
            size = min(<Py_ssize_t>STRIP, n - start)
            true_block, pred_block = truths.block(start, size, room[0]), predictions.block(start, size, room[1])
            for i in range(STRIP // LINE):
                prefetch(<const void*>(<size_t>(true_block + LINE * i) + 2048))
                prefetch(<const void*>(<size_t>(pred_block + LINE * i) + 2048))
                prefetch(<const void*>(<size_t>given.data + (start + LINE * i) * item + 2048))
            if item == 4:
                largest |= split_weights(<float*>given.data + start, size, &parts)
            else:
                largest |= split_weights(<double*>given.data + start, size, &parts)
            for i in range(size):
                a, b = true_block[i] - <uint64_t>low, pred_block[i] - <uint64_t>low
                outside |= (a | b) >> bits
                places[i] = a << bits | b
            if outside:
                break
            for i in range(size if hits_only else 0):  # a mistake goes to a spare cell
                a, b = places[i] >> bits, places[i] & (span - 1)
                places[i] = a ^ ((a ^ cells) & -<uint64_t>(a != b))
                mistakes[left] = start + i
                left += a != b
            for i in range(size):
                cell = grid + places[i]
                cell.coarse += parts.coarse[i]
                cell.fine += parts.fine[i]
                cell.samples += parts.samples[i]
            start += size
    if outside:
        raise out_of_range()
    if n >> 27 or largest >> 50 or largest >= <uint64_t>INT64_MAX // n:
        return None
    cdef CellList result = CellList(cells, low, bits)
    cdef Count weight
    for i in range(<Py_ssize_t>cells):
        cell = grid + i
        weight = exact(cell.coarse >> 28, cell.coarse << 36)
        bump(&weight, exact(-(cell.fine >> 63), cell.fine), False)
        result.append(
            i * (span + 1) if hits_only else i, Increment(weight, <uint32_t>cell.samples, cell.samples >> 32)
        )
    return *result.arrays(), rows[:left]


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
