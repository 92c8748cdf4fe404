# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The formulas of all the metrics of labels, on plain numbers. Every kind of read ends here.

A `Task` is one class against the rest. A function that takes an array of them uses it as scratch. No
result depends on their order: macro averages are summed in fixed point, and other sums are rounded
only once.
"""

cimport cython
from libc.math cimport fabs, isnan, sqrt

from streamavg._core.count cimport Count, bump, exact, rounded, to_double
from streamavg._core.memory cimport View, memory, view

from functools import lru_cache
from math import fsum

import numpy as np


@cython.final
cdef class Factors:
    """A `Ratio`, where compiled code can read it."""

    def __cinit__(self, ratio):
        self.tp, self.fp, self.fn, self.tn = ratio.tp, ratio.fp, ratio.fn, ratio.tn
        self.of_positives = ratio.of_positives


@lru_cache(maxsize=64)
def factors_of(ratio):
    """The same object each time, by which a store finds its cached average."""
    return Factors(ratio)


cdef inline double rounding_error(double a, double b, double total) noexcept nogil:
    cdef double kept = total - a
    return (a - (total - kept)) + (b - kept)


cdef Task summed(const Task* tasks, Py_ssize_t n) except *:
    return first_sums(tasks, n, 4)


cdef inline Task first_sums(const Task* tasks, Py_ssize_t n, int fields) except *:
    """The sums of the first fields, as by math.fsum, which is asked only if a last bit is in doubt."""
    cdef double[4] high = [0, 0, 0, 0]
    cdef double[4] low = [0, 0, 0, 0]
    cdef double[4] slack = [0, 0, 0, 0]
    cdef const double* terms = <const double*>tasks
    cdef double total, error, margin
    cdef Py_ssize_t i
    cdef int k
    for i in range(n):
        for k in range(fields):
            total = high[k] + terms[4 * i + k]
            error = rounding_error(high[k], terms[4 * i + k], total)
            high[k] = total
            total = low[k] + error
            slack[k] += fabs(rounding_error(low[k], error, total))
            low[k] = total
    for k in range(fields):
        margin = 2 * slack[k] + fabs(low[k]) * 1e-15
        if slack[k] and high[k] + (low[k] - margin) != high[k] + (low[k] + margin):
            column = []
            for i in range(n):
                column.append(terms[4 * i + k])
            high[k], low[k] = fsum(column), 0
    return Task(high[0] + low[0], high[1] + low[1], high[2] + low[2], high[3] + low[3])


cdef double mean(Task* items, Py_ssize_t n, bint is_weighted, double zero_division) except? -1:
    """The mean of the values in `tp` that are not NaN, by the weights in `fp` unless all are 0."""
    cdef Py_ssize_t i, kept = 0
    cdef Count total = exact(0, 0)
    cdef Task sums
    for i in range(n):
        if not isnan(items[i].tp):
            items[kept] = Task(items[i].tp * items[i].fp, items[i].fp, items[i].tp, 0)
            kept += 1
    if is_weighted:
        sums = first_sums(items, kept, 2)
        if sums.fp:
            return sums.tp / sums.fp
    for i in range(kept):
        bump(&total, rounded(items[i].fn), False)
    return to_double(total, False) / kept if kept else zero_division


cdef double average(Read read, Factors factors, Task* tasks, Py_ssize_t n, double zero_division) except? -1:
    """The MICRO, MACRO or WEIGHTED average of a ratio."""
    cdef Py_ssize_t i
    if read == MICRO:
        return factors.ratio(summed(tasks, n), zero_division)
    for i in range(n):
        tasks[i] = Task(factors.ratio(tasks[i], zero_division), tasks[i].tp + tasks[i].fn, 0, 0)
    return mean(tasks, n, read == WEIGHTED, zero_division)


cdef double agreement(Read read, Task* tasks, Py_ssize_t n, double weight, double unanswered) except? -2:
    """Matthews' correlation or Cohen's KAPPA, with abstentions as one more predicted column.

    They are written as sums of products of counts, which lose less to rounding than the usual
    differences of large squares.
    """
    cdef Py_ssize_t i
    cdef double tp, fp, fn, tn
    for i in range(n):
        tp, fp = tasks[i].tp / weight, tasks[i].fp / weight
        fn, tn = tasks[i].fn / weight, tasks[i].tn / weight
        if read == KAPPA:  # the covariance, and the disagreement by chance
            tasks[i] = Task(tp * tn - fp * fn, (tp + fn) * (fn + tn), 0, 0)
        else:  # the covariance, the spread of the truths and of the predictions, and the answers
            tasks[i] = Task(tp * tn - fp * fn, (tp + fn) * (fp + tn), (tp + fp) * (fn + tn), tp + fp)
    cdef Task sums
    if read == KAPPA:
        sums = first_sums(tasks, n, 2)
        return sums.tp / sums.fp if sums.fp else 0
    sums = summed(tasks, n) if unanswered else first_sums(tasks, n, 3)
    cdef double spread = sqrt(sums.fp * (sums.fn + unanswered / weight * sums.tn))
    return max(-1.0, min(sums.tp / spread, 1.0)) if spread else 0


# The same for Python, which has a float array for each count, or None for one that is not needed.


cdef View as_tasks(arrays):
    cdef Py_ssize_t i, k, n = len(arrays[0])
    cdef View given, result = view(bytearray(n * sizeof(Task)), sizeof(Task))
    for k, array in enumerate(arrays):
        if array is not None:
            given = view(np.ascontiguousarray(array, np.float64), 8, n)
            for i in range(n):
                (<double*>result.data)[4 * i + k] = (<double*>given.data)[i]
    return result


def ratios(Factors factors not None, counts, double zero_division):
    """The ratio of each task. `counts` is (tp, fp, fn, tn)."""
    cdef View tasks = as_tasks(counts)
    cdef Py_ssize_t i
    result = np.empty(tasks.size)
    cdef double* out = <double*>memory(result)
    for i in range(tasks.size):
        out[i] = factors.ratio((<Task*>tasks.data)[i], zero_division)
    return result


def average_of(Read read, Factors factors not None, counts, double zero_division):
    cdef View tasks = as_tasks(counts)
    return average(read, factors, <Task*>tasks.data, tasks.size, zero_division)


def agreement_of(Read read, counts, double weight, double unanswered):
    cdef View tasks = as_tasks(counts)
    return agreement(read, <Task*>tasks.data, tasks.size, weight, unanswered)


def mean_of(values, weights, double zero_division):
    cdef View items = as_tasks((values, weights))
    return mean(<Task*>items.data, items.size, weights is not None, zero_division)
