# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""What many cells' metrics are made of, in one pass over them, with no snapshots."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from streamavg._core.count cimport Count, bump, exact, minus, to_double
from streamavg._core.memory cimport View, memory, view
from streamavg._families.scores.areas cimport precision_of, roc_of
from streamavg._families.scores.bins cimport Bins, is_wide, slot_at, weight_in
from streamavg._families.scores.cells.logs cimport CellLogs
from streamavg._families.scores.cells.sums cimport Buffer, Sum
from streamavg._families.scores.keys cimport KEY_OF_HALF, bin_of
from streamavg._families.scores.table cimport BRIER, COUNTED, IMPROBABLE, LOG_LOSS, WEIGHT, WEIGHTED
from streamavg._families.scores.table cimport Row, Table

import numpy as np

cdef enum:
    FEW_BINS = 32  # are sorted with no call to numpy


cdef struct Sums:  # of one cell. values.py has the same fields, as it has those of Task.
    double weight, improbable, log_loss, brier
    double micro[2]  # ROC AUC and average precision


cdef struct Task:  # one class of one cell
    int64_t cell, row
    double areas[2]
    double support, unknown
    double zeros[2]  # the negatives and positives with the score 0
    Count outcomes[4]  # at 0.5: tn, fp, fn and tp


cdef struct Pair:
    int64_t cell, truth, highest
    Count weight


def survey(CellLogs cells not None, numbers, bint with_areas, pooling):
    """The `Sums` of these cells, their classes' `Task`s and their `Pair`s, each as bytes.

    A cell is its position in `numbers`, and a row is the vocabulary's. One column has one task.
    `pooling`, unless it is None, asks for micro areas. It has the labels that those leave out, and
    those that they include even in a cell that never named them.
    """
    cdef View given = view(np.ascontiguousarray(numbers, np.int64), 8)
    cdef Buffer sums = Buffer(), tasks = Buffer(), pairs = Buffer()
    cdef Curve curve = Curve(), micro = Curve()
    cdef Sum total = cells.new_sum()
    cdef Py_ssize_t i, row, lacking
    cdef Table table
    cdef Sums* own
    cdef Task* task
    cdef dict index = cells.vocabulary.index
    positive = cells.vocabulary.settings.positive
    for i in range(given.size):
        table = cells.table_to_read(total, (<int64_t*>given.data)[i])
        lacking = 0 if pooling is None else len(pooling[1])
        own = <Sums*>sums.extend(sizeof(Sums))
        own.weight = to_double(table.totals[WEIGHT], False)
        own.improbable = to_double(table.totals[IMPROBABLE], False)
        own.log_loss, own.brier = table.loss(LOG_LOSS), table.loss(BRIER)
        for row in range(len(table.labels)):
            label = table.labels[row]
            if not table.rows[row].mentions or (table.is_column and label != positive):
                continue
            task = <Task*>tasks.extend(sizeof(Task))
            task.cell, task.row = i, index[label]
            read_task(table, table.rows + row, task)
            if with_areas:
                curve.add_class(&table.rows[row].bins, task.zeros)
            curve.finish(table, task.areas)
            if pooling is not None and label not in pooling[0]:
                micro.add_class(&table.rows[row].bins, task.zeros)
                lacking -= label in pooling[1]
        micro.add(0, lacking * own.weight, 0)  # each sample is their negative, with the score 0
        micro.finish(table, own.micro)
        list_pairs(table, i, index, pairs)
    return sums.to_bytes(), tasks.to_bytes(), pairs.to_bytes()


cdef void read_task(Table table, const Row* row, Task* task) noexcept:
    cdef const int64_t* slot
    cdef Py_ssize_t i
    cdef Count above
    cdef int side
    task.support, task.unknown = to_double(row.support, False), to_double(row.unknown, False)
    for side in range(2):
        above = exact(0, 0)
        for i in range(row.bins.capacity):
            slot = slot_at(&row.bins, i)
            if slot[0] >= KEY_OF_HALF:  # which is a bin's edge at every level
                bump(&above, weight_in(slot, is_wide(&row.bins), side), False)
        task.outcomes[2 * side] = minus(table.side_weight(row, side), above, False)
        task.outcomes[2 * side + 1] = above
        task.zeros[side] = to_double(table.at_zero(row, side), False)


cdef int list_pairs(Table table, int64_t cell, dict index, Buffer pairs) except -1:
    cdef const int64_t* slot
    cdef Py_ssize_t i, highest
    cdef Pair* pair
    for i in range(table.pairs.capacity):
        slot = slot_at(&table.pairs, i)
        if slot[0]:
            pair, highest = <Pair*>pairs.extend(sizeof(Pair)), (slot[0] & 0xFFFFFFFF) - 1
            pair.cell, pair.truth = cell, index[table.labels[(slot[0] >> 32) - 1]]
            pair.highest = -1 if highest < 0 else index[table.labels[highest]]
            pair.weight = weight_in(slot, is_wide(&table.pairs), 0)
    return 0


@cython.final
@cython.internal
cdef class Curve:
    """Gathers the bins of one class or of several, at the coarsest of their levels."""

    cdef Buffer keys, weights, order, in_order
    cdef int level

    def __init__(self):
        self.keys, self.weights, self.order, self.in_order = Buffer(), Buffer(), Buffer(), Buffer()

    cdef inline int add(self, int64_t key, double negatives, double positives) except -1:
        cdef double* sides
        if negatives or positives:
            (<int64_t*>self.keys.extend(8))[0] = key
            sides = <double*>self.weights.extend(16)
            sides[0], sides[1] = negatives, positives
        return 0

    cdef int add_class(self, const Bins* bins, const double* zeros) except -1:
        cdef const int64_t* slot
        cdef Py_ssize_t i
        for i in range(bins.capacity):
            slot = slot_at(bins, i)
            if slot[0]:
                self.add(
                    slot[0],
                    to_double(weight_in(slot, is_wide(bins), 0), False),
                    to_double(weight_in(slot, is_wide(bins), 1), False),
                )
        self.level = max(self.level, bins.level)
        return self.add(0, zeros[0], zeros[1])

    cdef const int64_t* sort(self, Py_ssize_t n) except NULL:
        """The positions of the keys, from the lowest."""
        cdef const int64_t* keys = <int64_t*>self.keys.data
        cdef Py_ssize_t i, j
        self.order.size = 0
        cdef int64_t* order = <int64_t*>self.order.extend(8 * n)
        if n > FEW_BINS:
            positions = np.frombuffer(self.keys.to_bytes(), np.int64).argsort().astype(np.int64)
            return <int64_t*>memcpy(order, memory(positions), 8 * n)
        for i in range(n):
            j = i
            while j and keys[order[j - 1]] > keys[i]:
                order[j], j = order[j - 1], j - 1
            order[j] = i
        return order

    cdef int finish(self, Table table, double* areas) except -1:
        """Give the ROC AUC and the average precision, and start again."""
        cdef Py_ssize_t i, size = 0, n = self.keys.size // 8
        cdef const int64_t* order = self.sort(n)
        self.in_order.size = 0
        cdef int64_t* keys = <int64_t*>self.in_order.extend(24 * n)
        cdef double* weights = <double*>memset(keys + n, 0, 16 * n)
        cdef int64_t key
        for i in range(n):
            key = bin_of((<int64_t*>self.keys.data)[order[i]], self.level)
            size += not size or key != keys[size - 1]
            keys[size - 1] = key
            weights[2 * size - 2] += (<double*>self.weights.data)[2 * order[i]]
            weights[2 * size - 1] += (<double*>self.weights.data)[2 * order[i] + 1]
        cdef double usual = to_double(table.totals[WEIGHT], False) / max(table.samples[COUNTED], 1)
        cdef double least = table.samples[WEIGHTED] == 0
        areas[0] = roc_of(keys, weights, size, self.level).value
        areas[1] = precision_of(keys, weights, size, self.level, usual, least).value
        self.keys.size = self.weights.size = self.level = 0
        return 0
