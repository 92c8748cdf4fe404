# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The counts themselves: a row for each class, sparse cells for pairs of classes, and totals.

A class's position among the rows is its slot. A snapshot is a CountStore that is no longer changed.
"""

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from streamavg._core.count cimport Count, bump, exact, is_one, minus, negated
from streamavg._core.memory cimport View, memory, resized, view
from streamavg._core.sparse_counts cimport AHEAD, Cell, SparseCounts, pair
from streamavg._core.vocabulary cimport spelled_with_bools
from streamavg._families.labels.audit cimport full_audit
from streamavg._families.labels.entries cimport LOW_HALF, recoded, shape, shape_fits, shape_part

import numpy as np

from streamavg._inputs.labels import without_bools


cdef class CountStore:
    def __init__(self, settings, bint is_faded=False):
        self.settings, self.is_faded = settings, is_faded
        self.multilabel = settings.multilabel
        self.has_pairs = settings.confusion and not self.multilabel
        self.has_background = bool(settings.background)
        self.labels, self.macros, self.cells = [None], (), SparseCounts.__new__(SparseCounts)
        self.scale, self.horizon = 1, 0 if is_faded else NEVER
        self.add_rows()

    def __dealloc__(self):
        PyMem_Free(self.rows)
        PyMem_Free(self.changed)

    cdef int add_rows(self) except -1:
        """Give every label a row."""
        cdef Py_ssize_t wanted = len(self.labels), capacity = max(wanted, self.capacity * 3 // 2)
        if wanted > self.capacity:
            self.rows = <Row*>resized(self.rows, capacity, sizeof(Row))
            self.changed = <int32_t*>resized(self.changed, capacity, sizeof(int32_t))
            self.capacity = capacity
        while self.slots < wanted:
            memset(self.rows + self.slots, 0, sizeof(Row))
            self.rows[self.slots].seen = NEVER
            if self.has_background:
                self.rows[self.slots].is_background = self.labels[self.slots] in self.settings.background
            self.slots += 1
        return 0

    cdef int lay_out_cells(self, Py_ssize_t size, bint with_fractions) except -1:
        """Choose the smaller layout for `size` cells. A grid gets room for a few more classes."""
        cdef bint narrow = not (
            with_fractions or self.cells.fractions != NULL or self.cells.is_wide or self.weight.whole >> 32
        )
        if self.has_pairs and narrow and self.slots <= WIDEST_GRID and self.slots * self.slots <= 12 * size:
            return self.cells.make_grid(self.slots + self.slots // 16 + 1)
        return self.cells.make_table(size, with_fractions)

    cdef int trim_cells(self) except -1:
        """Give back room that was reserved for keys that turned out to repeat, or that have left.

        A grid stays while it holds many mistakes, even of few pairs, since more batches will want it.
        """
        cdef SparseCounts cells = self.cells
        cdef uint64_t wrong = self.weight.whole - self.correct.whole
        if <uint64_t>(cells.side * cells.side) > 64 * wrong + 1024:
            cells.make_table(2 * cells.size, False)
        return cells.trim()

    def grid(self):
        """A copy of the pairs' counts by slot if they are laid out as a grid, else None."""
        cdef Py_ssize_t i, side = min(self.slots, self.cells.side)
        if self.cells.grid == NULL:
            return None
        result = np.zeros((self.slots, self.slots), np.uint32)
        cdef uint32_t* out = <uint32_t*>memory(result)
        for i in range(side):
            memcpy(out + i * self.slots, self.cells.grid + i * self.cells.side, 4 * side)
        return result

    @property
    def dropped_words(self):
        """The raw tp, fp and fn of the classes that were dropped. Set it before `restore`."""
        result = np.empty((3, 2), np.uint64)
        memcpy(memory(result), self.dropped, 3 * sizeof(Count))
        return result

    @dropped_words.setter
    def dropped_words(self, words):
        cdef View held = view(words, sizeof(Count), 3)
        memcpy(self.dropped, held.data, 3 * sizeof(Count))

    cdef void add_many(
        self, const uint64_t* entries, Py_ssize_t n, const Count* weights, int64_t sign
    ) noexcept:
        """`add` for exact single-label entries, none skipped or with bools, of weight 1 or `weights`.

        Nothing branches on hit or miss, and cells are fetched before they are needed.
        """
        cdef uint64_t missed[BLOCK]
        cdef Count missed_weights[BLOCK]
        cdef Count weight = exact(1, 0) if sign > 0 else negated(exact(1, 0))
        cdef Count total = self.weight, correct = self.correct
        cdef Row* rows = self.rows
        cdef Py_ssize_t i, block, misses, abstained = 0, weighted = 0
        cdef uint64_t true, pred, hit
        for block in range((n + BLOCK - 1) // BLOCK):
            misses = 0
            for i in range(block * BLOCK, min(block * BLOCK + BLOCK, n)):
                true, pred = entries[i] >> 33, (entries[i] & LOW_HALF) >> 1
                hit = true == pred
                abstained += pred == 0
                if weights == NULL:
                    (&rows[true].fn - 2 * hit).whole += sign  # tp lies two before fn
                else:
                    weighted += not is_one(weights[i])
                    weight = weights[i] if sign > 0 else negated(weights[i])
                    bump(&rows[true].fn - 2 * hit, weight, False)
                    bump(&total, weight, False)
                    missed_weights[misses] = weight
                missed[misses] = entries[i]
                misses += 1 - hit
            for i in range(min(misses, AHEAD)):
                self.prefetch_entry(missed[i])
            for i in range(misses):
                if i + AHEAD < misses:
                    self.prefetch_entry(missed[i + AHEAD])
                if weights != NULL:
                    weight = missed_weights[i]
                bump(&rows[(missed[i] & LOW_HALF) >> 1].fp, weight, False)
                correct = minus(correct, weight, False)
                if self.has_pairs:
                    self.cells.add(missed[i], weight, False)
        if weights == NULL:
            total.whole += sign * n
        bump(&correct, minus(total, self.weight, False), False)
        self.weight, self.correct = total, correct
        self.n += sign * n
        self.abstained += sign * abstained
        self.weighted += sign * weighted
        if n > self.slots:
            self.macros = ()  # quicker to compute them again than to update them
        for i in range(n if self.macros else 0):
            self.mark_changed(entries[i] >> 33)
            self.mark_changed((entries[i] & LOW_HALF) >> 1)

    cdef void refresh_scale(self) noexcept:
        """Bring `scale` and `horizon` up to date before a read."""

    cdef object label(self, Py_ssize_t slot):
        label = self.labels[slot]
        if (type(label) is bool or type(label) is tuple) and not self.rows[slot].is_bool:
            return label if self.settings.classes is not None else without_bools(label)
        return label

    cdef View fill(self, CountStore source, bint with_cells):
        """Become a copy of `source` less its weightless slots. Returns each old slot's new code."""
        cdef View result = view(np.zeros(source.slots, np.int32), 4)
        cdef int32_t* codes = <int32_t*>result.data
        cdef Py_ssize_t slot, i
        cdef Cell* cell
        cdef View listed
        for slot in range(1, source.slots):
            if has_weight(source.rows + slot):
                codes[slot] = 2 * len(self.labels)
                self.labels.append(source.label(slot))
        self.add_rows()
        for slot in range(source.slots):
            if codes[slot] or slot == 0:
                self.rows[codes[slot] >> 1] = source.rows[slot]
                self.rows[codes[slot] >> 1].changed = False
        self.n, self.abstained, self.weighted = source.n, source.abstained, source.weighted
        self.weight, self.correct, self.excused = source.weight, source.correct, source.excused
        memcpy(self.dropped, source.dropped, 3 * sizeof(Count))
        self.scale, self.horizon = source.scale, source.horizon
        if with_cells and (self.multilabel or self.slots == source.slots):
            self.cells = source.cells.copy()
        elif with_cells:
            listed = source.cells.listed()
            self.reserve_cells(listed.size, source.cells.fractions != NULL)
            for i in range(listed.size):
                cell = <Cell*>listed.data + i
                if codes[cell.key >> 33]:
                    self.cells.add(recoded(cell.key, codes), cell.count, self.is_faded)
        return result

    def snapshot(self, bint with_cells=True):
        cdef CountStore result = CountStore(self.settings, self.is_faded)
        self.refresh_scale()
        result.fill(self, with_cells)
        return result

    def totals(self):
        """The weight of all samples, correct ones, wrong ones, wrong answers and abstentions."""
        self.refresh_scale()
        cdef Count wrong = minus(self.weight, self.correct, self.is_faded)
        return (
            self.number(self.weight),
            self.number(self.correct),
            self.rest_of(self.weight, self.correct),
            self.rest_of(wrong, self.unanswered()),
            self.number(self.unanswered()),
        )

    def total_weight(self):
        self.refresh_scale()
        return self.number(self.weight) if self.is_faded or self.weight.frac else self.weight.whole

    def classes(self):
        """The label of each row that `tasks` and `words` give."""
        return self.labels[1:self.slots]

    def tasks(self):
        """Six float rows, a column for each class: tp, fp, fn, tn, whether it occurs, and unknown."""
        cdef Py_ssize_t i, size = self.slots - 1
        cdef Row* row
        result = np.empty((6, size))
        cdef double* out = <double*>memory(result)
        for i in range(size):
            row = self.rows + i + 1
            out[i] = self.number(row.tp)
            out[size + i] = self.number(row.fp)
            out[2 * size + i] = self.number(row.fn)
            out[3 * size + i] = self.negatives(row)
            out[4 * size + i] = self.occurs(row)
            out[5 * size + i] = self.number(row.unknown)
        return result

    def cell_arrays(self):
        """Each cell's key, its weight as a float, and its count's two words.

        A key is (true, predicted) as positions in `classes`, with -1 for no prediction or, in
        multilabel, (tp, fp, fn, unknown).
        """
        cdef View listed = self.cells.listed()
        cdef Cell* cells = <Cell*>listed.data
        cdef Py_ssize_t i, size = listed.size
        cdef int part
        keys = np.empty((4 if self.multilabel else 2, size), np.int64)
        weights, words = np.empty(size), np.empty((size, 2), np.uint64)
        cdef int64_t* key = <int64_t*>memory(keys)
        cdef double* weight = <double*>memory(weights)
        cdef Count* word = <Count*>memory(words)
        for i in range(size):
            if self.multilabel:
                for part in range(4):
                    key[part * size + i] = shape_part(cells[i].key, part)
            else:
                key[i] = <int64_t>(cells[i].key >> 33) - 1
                key[size + i] = <int64_t>((cells[i].key & LOW_HALF) >> 1) - 1
            weight[i], word[i] = self.number(cells[i].count), cells[i].count
        return keys, weights, words

    def words(self):
        """Raw counts: (weight, correct, unanswered), each class's (tp, fp, fn), and when it came.

        In multilabel a class has `unknown` as a fourth count.
        """
        cdef Py_ssize_t i, size = self.slots - 1
        totals, counts = np.empty((3, 2), np.uint64), np.empty((size, self.parts(), 2), np.uint64)
        seen = np.empty(size, np.int64)
        cdef Count* out = <Count*>memory(totals)
        out[0], out[1], out[2] = self.weight, self.correct, self.unanswered()
        out = <Count*>memory(counts)
        cdef int64_t* times = <int64_t*>memory(seen)
        for i in range(size):
            memcpy(out + self.parts() * i, self.rows + i + 1, self.parts() * sizeof(Count))
            times[i] = self.rows[i + 1].seen
        return totals, counts, seen

    def restore(self, list labels, samples, totals, counts, keys, cell_words, seen=None, grid=None):
        """Fill a new store with arrays like those above, and refuse them if they disagree.

        The pairs are given either as `keys` and `cell_words`, or as a `grid`. Multilabel counts and
        keys may leave out their fourth part.
        """
        cdef Py_ssize_t i, size = len(labels), cells = len(cell_words)
        cdef int parts = 3 + (self.multilabel and counts.shape[1] == 4)
        cdef int key_parts = 3 + (len(keys) == 4) if self.multilabel else 2
        cdef View held = view(counts, parts * sizeof(Count), size), held_totals = view(totals, 16, 3)
        cdef View held_keys = view(keys, 8, cells * key_parts)
        cdef View held_cells = view(cell_words, sizeof(Count), cells)
        cdef View times = None if seen is None else view(seen, 8, size)
        cdef int64_t* key = <int64_t*>held_keys.data
        self.n, self.abstained, self.weighted = samples
        self.labels += labels
        self.add_rows()
        self.weight, self.correct = (<Count*>held_totals.data)[0], (<Count*>held_totals.data)[1]
        self.rows[0].fp = (<Count*>held_totals.data)[2]
        for i in range(size):
            memcpy(self.rows + i + 1, <Count*>held.data + parts * i, parts * sizeof(Count))
            self.rows[i + 1].is_bool = spelled_with_bools(labels[i])
            if times is not None:
                self.rows[i + 1].seen = (<int64_t*>times.data)[i]
        self.cells.is_wide = cells and int(cell_words[:, 0].max()) >> 32 != 0
        self.reserve_cells(cells, self.is_faded or np.any(cell_words[:, 1]))
        for i in range(cells):
            self.cells.add(
                cell_key(self, key + i, cells, key_parts), (<Count*>held_cells.data)[i], self.is_faded
            )
        if grid is not None:
            held = view(grid, 4, self.slots * self.slots)
            self.cells.make_grid(self.slots)
            memcpy(self.cells.grid, held.data, 4 * held.size)
            self.cells.size = cells = np.count_nonzero(grid)
        fault = "a cell is empty or repeated" if self.cells.size != cells else full_audit(self)
        if fault is not None:
            raise ValueError(fault)


cdef uint64_t cell_key(CountStore store, int64_t* key, Py_ssize_t stride, int parts) except 0:
    cdef int64_t unknown = key[3 * stride] if parts == 4 else 0
    cdef int64_t a = key[0], b = key[stride], classes = store.slots - 1
    if store.multilabel:
        if shape_fits(a, b, key[2 * stride], unknown):
            return shape(a, b, key[2 * stride], unknown)
    elif store.has_pairs and 0 <= a < classes and -1 <= b < classes and a != b:
        return pair(2 * a + 2, 2 * b + 2)
    raise ValueError("a cell's key is out of range")
