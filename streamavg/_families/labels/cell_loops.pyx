# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Loops over many cells: condensing a large batch, reading each cell's metrics, and auditing each."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from streamavg._core.count cimport Count, exact, grow_total
from streamavg._core.memory cimport View, memory, prefetch, view
from streamavg._core.tally cimport Tally, first_item
from streamavg._families.labels.arithmetic cimport (
    ACCURACY, BALANCED_ACCURACY, BINARY, Factors, KAPPA, MCC, Read, Task,
)
from streamavg._families.labels.audit cimport full_audit
from streamavg._families.labels.cell_table cimport CellTable, samples_in, walk
from streamavg._families.labels.count_store cimport CountStore, NEVER, Row
from streamavg._families.labels.entries cimport shape, shape_fits, shape_part
from streamavg._families.labels.store_reads cimport read_counts, task_of

import numpy as np

ctypedef fused Code:
    uint8_t
    int32_t
    int64_t

cdef enum:
    ABREAST = 16  # cells whose items are fetched at once, since each step of one walk waits for memory


cdef bint count_rows(
    const int64_t* cells, const Code* true, const Code* pred, Py_ssize_t n, uint64_t low, uint64_t span,
    uint64_t cell_span, uint32_t* grid,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t a, b, cell
    for i in range(n):
        cell, a, b = cells[i], <uint64_t>true[i] - low, <uint64_t>pred[i] - low
        if (a >= span) | (b >= span) | (cell >= cell_span):
            return False
        grid[(cell * span + a) * span + b] += 1
    return True


def count_triples(cells, true, pred, Py_ssize_t cell_span, int64_t low, Py_ssize_t span):
    """Rows of the cell, the truth, the prediction and the count of each such triple that occurs.

    The sides are arrays of one `Code` type. Returns None if a value is out of its range.
    """
    cdef Py_ssize_t cell, a, b, at = 0, found = 0, item = true.itemsize
    cdef View held = view(cells, 8), truths = view(true, item, held.size), answers = view(pred, item, held.size)
    cdef int64_t* owners = <int64_t*>held.data
    counters = np.zeros(cell_span * span * span, np.uint32)
    cdef uint32_t* grid = <uint32_t*>memory(counters)
    cdef bint fits
    with nogil:
        if item == 1:
            fits = count_rows(owners, <uint8_t*>truths.data, <uint8_t*>answers.data, held.size, low, span, cell_span, grid)
        elif item == 4:
            fits = count_rows(owners, <int32_t*>truths.data, <int32_t*>answers.data, held.size, low, span, cell_span, grid)
        else:
            fits = count_rows(owners, <int64_t*>truths.data, <int64_t*>answers.data, held.size, low, span, cell_span, grid)
    if not fits:
        return None
    cdef Py_ssize_t room = np.count_nonzero(counters) + 1
    result = np.empty((4, room), np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    for cell in range(cell_span):
        for a in range(span):
            for b in range(span):
                out[found], out[room + found], out[2 * room + found] = cell, low + a, low + b
                out[3 * room + found] = grid[at]
                found += grid[at] != 0
                at += 1
    return result[:, :found]


cdef void fetch(Tally tally, const int64_t* cells, Py_ssize_t n) noexcept:
    """Walk through up to ABREAST cells in step, which brings their items into the cache."""
    cdef int32_t[ABREAST] at
    cdef Py_ssize_t i, step
    for i in range(n):
        at[i] = first_item(tally, cells[i])
    for step in range(24):
        for i in range(n):
            if at[i] >= 0:
                at[i] = tally.items[at[i]].next
                prefetch(tally.items + at[i] + (at[i] < 0))


def read_cells(CellTable table not None, cells, list reads):
    """A row of the cells' weights, and a row for each of the `reads`.

    A read is (Read, Factors, the value of 0 / 0, the slot of the positive class or 0).
    """
    cdef View held = view(np.ascontiguousarray(cells, np.int64), 8)
    cdef int64_t* wanted = <int64_t*>held.data
    cdef Py_ssize_t i, j, size, found, n = held.size
    cdef View held_items = view(np.empty(table.tally.size + 1, np.int32), 4)
    cdef View held_slots = view(np.empty(table.total.slots, np.int32), 4)
    cdef int32_t* items = <int32_t*>held_items.data
    cdef int32_t* slots = <int32_t*>held_slots.data
    result = np.empty((len(reads) + 1, n))
    cdef double* out = <double*>memory(result)
    # One store takes each cell's counts in turn. It has no pairs, and its labels mean nothing.
    cdef CountStore store = CountStore(table.total.settings)
    store.labels = list(table.total.labels)
    store.add_rows()
    table.reserve_codes()
    for i in range(n):
        if i % ABREAST == 0:
            fetch(table.tally, wanted + i, min(n - i, <Py_ssize_t>ABREAST))
        size = walk(table.tally, wanted[i], items)
        found = table.give_codes(items, size, slots)
        memset(store.rows, 0, (found + 1) * sizeof(Row))
        for j in range(found + 1):
            store.rows[j].seen, store.rows[j].changed = NEVER, True
            store.rows[j].is_background = j and table.total.rows[slots[j - 1]].is_background
        store.slots, store.weight, store.correct = found + 1, exact(0, 0), exact(0, 0)
        table.add_items(store, items, size, False)
        store.weighted = samples_in(table, wanted[i]).weighted
        out[i] = store.number(store.weight)
        try:
            for j in range(len(reads)):
                out[(j + 1) * n + i] = read_cell(table, store, reads[j], out[i])
        finally:
            for j in range(found):
                table.codes[slots[j]] = 0
    return result


cdef inline double read_cell(CellTable table, CountStore store, tuple wanted, double weight) except? -2:
    cdef Read read = <Read><int>wanted[0]
    cdef Factors factors = wanted[1]
    cdef double zero_division = wanted[2]
    cdef Py_ssize_t slot
    if weight == 0:  # as in a snapshot with nothing counted
        return 0 if zero_division == 1 or read in (ACCURACY, BALANCED_ACCURACY, MCC, KAPPA) else zero_division
    if read != BINARY:
        return read_counts(store, read, factors, zero_division, False)
    slot = table.codes[<Py_ssize_t>wanted[3]] >> 1
    return factors.ratio(task_of(store, store.rows + slot, True) if slot else Task(0, 0, 0, weight), zero_division)


def audit_cells(CellTable table not None, int64_t count):
    """Refuse the first cell whose counts no stream could have left."""
    cdef int64_t cell, n = 0
    cdef Count weight = exact(0, 0), own
    cdef CountStore store
    cdef View items
    cdef Py_ssize_t i
    for cell in range(count):
        items, store = table.items_in(&cell, 1), CountStore(table.settings)
        for i in range(items.size if not store.multilabel else 0):  # so that no sum can wrap round
            own = table.tally.items[(<int32_t*>items.data)[i]].count
            if not table.splits or table.tally.items[(<int32_t*>items.data)[i]].key >> 32:
                grow_total(&weight, own)
        table.fill(store, &cell, 1, items)
        if store.multilabel:
            grow_total(&weight, store.weight)
            store.rows[0].fp = exact(0, 0)  # which means nothing in multilabel
        n += store.n
        if (fault := full_audit(store)) is not None or not 0 <= store.n <= n:
            raise ValueError(fault or "there are too many samples")


def shape_parts(keys):
    """Rows of the tp, fp, fn and unknown cells of closing entries."""
    cdef View held = view(np.ascontiguousarray(keys), 8)
    cdef Py_ssize_t i, part
    result = np.empty((4, held.size), np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    for part in range(4):
        for i in range(held.size):
            out[part * held.size + i] = shape_part((<uint64_t*>held.data)[i], part)
    return result


def shape_keys(parts):
    """The reverse. The row of unknown cells may be left out."""
    cdef Py_ssize_t i, n = parts.shape[1]
    cdef View held = view(np.vstack([parts, np.zeros((4 - len(parts), n), np.int64)]), 8, 4 * n)
    cdef uint64_t* given = <uint64_t*>held.data
    result = np.empty(n, np.int64)
    cdef uint64_t* out = <uint64_t*>memory(result)
    for i in range(n):
        if not shape_fits(given[i], given[n + i], given[2 * n + i], given[3 * n + i]):
            raise ValueError("a shape is out of range")
        out[i] = shape(given[i], given[n + i], given[2 * n + i], given[3 * n + i])
    return result
