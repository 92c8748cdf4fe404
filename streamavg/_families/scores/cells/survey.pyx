# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""What many cells' metrics are made of, in one pass over them, with no snapshots."""

from libc.math cimport NAN
from libc.stdint cimport int64_t

from streamavg._core.count cimport Count, bump, exact, minus, to_double
from streamavg._core.memory cimport View, view
from streamavg._families.scores.areas cimport precision_of, roc_of
from streamavg._families.scores.bins cimport is_wide, listed_weights, slot_at, weight_in
from streamavg._families.scores.cells.logs cimport CellLogs
from streamavg._families.scores.cells.sums cimport Buffer, Sum
from streamavg._families.scores.keys cimport KEY_OF_HALF
from streamavg._families.scores.table cimport BRIER, COUNTED, IMPROBABLE, LOG_LOSS, WEIGHT, WEIGHTED
from streamavg._families.scores.table cimport Row, Table

import numpy as np

from streamavg._families.scores.view import Bins, pooled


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
    cdef Sum total = cells.new_sum()
    cdef Py_ssize_t i, row
    cdef Table table
    cdef Sums* own
    cdef Task* task
    cdef Count zero[2]
    cdef dict index = cells.vocabulary.index
    positive = cells.vocabulary.settings.positive
    for i in range(given.size):
        table, parts = cells.table_to_read(total, (<int64_t*>given.data)[i]), {}
        own = <Sums*>sums.extend(sizeof(Sums))
        own.weight = to_double(table.totals[WEIGHT], False)
        own.improbable = to_double(table.totals[IMPROBABLE], False)
        own.log_loss, own.brier = table.loss(LOG_LOSS), table.loss(BRIER)
        own.micro[0] = own.micro[1] = NAN
        for row in range(len(table.labels)):
            label = table.labels[row]
            if not table.rows[row].mentions or (table.is_column and label != positive):
                continue
            task = <Task*>tasks.extend(sizeof(Task))
            task.cell, task.row = i, index[label]
            read_task(table, table.rows + row, task)
            if with_areas:
                keys, weights = listed_weights(
                    &table.rows[row].bins, table.zeros_to_list(table.rows + row, zero), False
                )
                read_areas(table, keys, weights, table.rows[row].bins.level, task.areas)
                if pooling is not None:
                    parts[label] = Bins(keys, weights, table.rows[row].bins.level)
        if parts:
            keys, weights, level = pool(parts, own.weight, pooling[0], pooling[1])
            read_areas(table, keys, weights, level, own.micro)
        list_pairs(table, i, index, pairs)
    return sums.to_bytes(), tasks.to_bytes(), pairs.to_bytes()


cdef void read_task(Table table, const Row* row, Task* task) noexcept:
    cdef const int64_t* slot
    cdef Py_ssize_t i
    cdef Count above
    cdef int side
    task.support, task.unknown = to_double(row.support, False), to_double(row.unknown, False)
    task.areas[0] = task.areas[1] = NAN
    for side in range(2):
        above = exact(0, 0)
        for i in range(row.bins.capacity):
            slot = slot_at(&row.bins, i)
            if slot[0] >= KEY_OF_HALF:  # which is a bin's edge at every level
                bump(&above, weight_in(slot, is_wide(&row.bins), side), False)
        task.outcomes[2 * side] = minus(table.side_weight(row, side), above, False)
        task.outcomes[2 * side + 1] = above
        task.zeros[side] = to_double(table.at_zero(row, side), False)


cdef int read_areas(Table table, keys, weights, int level, double* areas) except -1:
    cdef View held = view(keys, 8), sides = view(weights, 16, held.size)
    cdef double usual = to_double(table.totals[WEIGHT], False) / max(table.samples[COUNTED], 1)
    cdef bint is_unweighted = not table.samples[WEIGHTED]
    areas[0] = roc_of(<int64_t*>held.data, <double*>sides.data, held.size, level).value
    areas[1] = precision_of(
        <int64_t*>held.data, <double*>sides.data, held.size, level, usual, is_unweighted
    ).value
    return 0


cdef object pool(dict parts, double weight, left_out, declared):
    chosen = [bins for label, bins in parts.items() if label not in left_out]
    lacking = len([label for label in declared if label not in parts])
    if lacking:  # every sample is a negative of theirs, with the score 0
        chosen.append(Bins(np.zeros(1, np.int64), np.array([[lacking * weight, 0.0]]), 0))
    return pooled(chosen)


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
