# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Counts of (truth, baseline, candidate) by cell, for comparing two models."""

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t

from streamavg._core.commit cimport Lock, Plan, acquire, release
from streamavg._core.memory cimport View, memory, prefetch, view
from streamavg._core.tally cimport Item, Tally, first_item, item_of
from streamavg._core.vocabulary cimport IGNORED, MISSING, ColumnReader, LabelIndex, reader
from streamavg._families.paired.keys cimport BITS, packed

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.labels import without_bools
from streamavg._inputs.twins import check_kinds, is_recounting, object_to_twins

KEY_BITS = BITS
MAX_CLASSES = 2_000_000  # which a key's three numbers have room for

cdef enum:
    AHEAD = 16  # rows between a prefetch and its use


@cython.final
cdef class TripleTable:
    """A key holds the slots of three labels. Slot 0 is an abstention."""

    cdef LabelIndex index
    cdef list labels  # by slot. Those from `accepted` on came with a plan that was not committed.
    cdef Py_ssize_t accepted
    cdef bytearray came  # for each code, whether it was counted. An odd one is spelled with bools.
    cdef Tally tally
    cdef uint64_t revision  # goes up with each change that puts earlier plans out of date
    cdef bint has_groups  # stored ones may hold labels that could not have been counted together
    cdef readonly int64_t n

    def __init__(self, settings, has_groups=False):
        self.has_groups = has_groups
        self.labels, self.accepted, self.came = [None], 1, bytearray(2)
        self.index, self.tally = LabelIndex(settings, self.labels), Tally()

    @property
    def size(self):
        """The number of different (cell, triple)s."""
        return self.tally.size

    cdef inline int start(self) except -1:
        """Before each plan: forget the labels that an earlier one left."""
        cdef list labels
        self.revision += 1
        if len(self.labels) > self.accepted:
            labels = self.labels[:self.accepted]
            self.index, self.labels = LabelIndex(self.index.settings, labels), labels
        return 0

    cdef inline bint read(self, y_true, baseline, candidate, int32_t* codes) except -1:
        """Write a sample's three codes, unless its truth is ignored."""
        self.start()
        codes[0] = self.index.code(y_true)
        if codes[0] == IGNORED:
            return False
        if codes[0] == MISSING:
            raise missing_truth()
        codes[1] = codes[0] if baseline is y_true else max(self.index.code(baseline), MISSING)
        codes[2] = codes[1] if candidate is baseline else max(self.index.code(candidate), MISSING)
        return True

    cdef int count(self, y_true, baseline, candidate) except -1:
        """Count a sample in cell 0."""
        cdef int32_t codes[3]
        cdef int32_t item
        if not self.read(y_true, baseline, candidate, codes):
            return 0
        if len(self.labels) > self.accepted or self.n == INT64_MAX:
            return self.plan_codes(0, codes).commit()
        item = item_of(self.tally, 0, key_of(codes))
        self.tally.items[item].count.whole += 1
        mark(PyByteArray_AS_STRING(self.came), codes)
        self.n += 1
        return 0

    def plan_one(self, int64_t cell, y_true, baseline, candidate):
        cdef int32_t codes[3]
        return self.plan_codes(cell, codes) if self.read(y_true, baseline, candidate, codes) else Plan()

    cdef TriplesPlan plan_codes(self, int64_t cell, int32_t* codes):
        cdef TriplesPlan plan = TriplesPlan.__new__(TriplesPlan)
        plan.codes, plan.items, plan.counts = plan.one_codes, &plan.one_item, &plan.samples
        plan.codes[0], plan.codes[1], plan.codes[2] = codes[0], codes[1], codes[2]
        plan.size = plan.samples = 1
        self.prepare(plan)
        plan.one_item = item_of(self.tally, cell, key_of(codes))
        return plan

    def plan(self, columns, repeats=None, cells=None, rows=None):
        """Plan to count three `Column`s, each row in its cell or else in cell 0.

        `repeats` says how often each of the last rows came, and `rows` what a refusal calls each.
        """
        self.start()
        cdef ColumnReader true = reader(self.index, columns[0])
        cdef ColumnReader baseline = reader(self.index, columns[1])
        cdef ColumnReader candidate = reader(self.index, columns[2])
        cdef Py_ssize_t i = 0, n = true.size(), size = 0
        cdef View times = None if repeats is None else view(repeats, 8)
        cdef View given_cells = None if cells is None else view(cells, 8, n)
        cdef Py_ssize_t singles = n if times is None else n - times.size
        if baseline.size() != n or candidate.size() != n or singles < 0:
            raise ValueError("the columns differ in length")
        cdef TriplesPlan plan = TriplesPlan.__new__(TriplesPlan)
        plan.held = np.empty(4 * n, np.int32), np.empty(n, np.int64)
        plan.codes, plan.counts = <int32_t*>memory(plan.held[0]), <int64_t*>memory(plan.held[1])
        plan.items = plan.codes + 3 * n
        places = np.empty(2 * n, np.int64)
        cdef int64_t* cell = <int64_t*>memory(places)
        cdef uint64_t* key = <uint64_t*>cell + n
        cdef int32_t* codes
        try:
            for i in range(n):
                codes = plan.codes + 3 * size
                codes[0] = true.code(i)
                if codes[0] == IGNORED:
                    continue
                if codes[0] == MISSING:
                    raise missing_truth()
                codes[1], codes[2] = max(baseline.code(i), MISSING), max(candidate.code(i), MISSING)
                key[size] = key_of(codes)
                cell[size] = 0 if given_cells is None else (<int64_t*>given_cells.data)[i]
                plan.counts[size] = 1 if i < singles else (<int64_t*>times.data)[i - singles]
                if not 0 < plan.counts[size] <= INT64_MAX - plan.samples:
                    raise too_many_samples()
                plan.samples += plan.counts[size]
                size += 1
        except (TypeError, ValueError) as error:
            raise in_row(None if times is not None else i if rows is None else rows[i], error) from None
        plan.size = size
        self.prepare(plan)
        self.tally.find_many(cell, key, size, plan.items)
        return plan

    cdef int prepare(self, TriplesPlan plan) except -1:
        if plan.samples > INT64_MAX - self.n:
            raise too_many_samples()
        if len(self.labels) > self.accepted:
            self.check_new_labels(plan)
            self.came.extend(bytes(max(2 * len(self.labels) - len(self.came), 0)))
        plan.table, plan.revision, plan.slots = self, self.revision, len(self.labels)
        return 0

    cdef int check_new_labels(self, TriplesPlan plan) except -1:
        cdef Py_ssize_t i, column
        if len(self.labels) - 1 > MAX_CLASSES:
            raise ValueError(
                f"a comparison takes at most {MAX_CLASSES:,} classes: is this a column of ids?"
            )
        for a, b in self.index.twins:
            if max(a, b) >= self.accepted and not (self.has_groups and is_recounting()):
                object_to_twins(self.labels[a], self.labels[b])
        if self.index.newly_mixed:
            sides = [[], [], []]
            for i in range(plan.size):
                for column in range(3):
                    sides[column].append(self.labels[plan.codes[3 * i + column] >> 1])
            for predictions in sides[1:]:
                check_kinds(sides[0], predictions, self.labels[1:self.accepted])
            self.index.newly_mixed = False
        return 0

    cdef object spelled(self, Py_ssize_t slot):
        """A label keeps its bools only if it always came with them."""
        label = self.labels[slot]
        is_mixed = self.index.saw_bools and not self.index.closed and self.came[2 * slot]
        return without_bools(label) if is_mixed else label

    def labels_of(self, slots):
        return [self.spelled(slot) for slot in slots.tolist()]

    def classes(self):
        return [self.spelled(slot) for slot in range(1, self.accepted)]

    def listed(self, cells=None):
        """A row each of the cells, keys and counts in these cells, or in all. They are in no order."""
        cdef View held = view(np.arange(self.tally.cells) if cells is None else cells, 8)
        cdef int64_t* cell = <int64_t*>held.data
        cdef Py_ssize_t i, size = 0
        cdef int32_t at
        cdef Item* item
        for i in range(held.size):
            at = first_item(self.tally, cell[i])
            while at >= 0:
                size, at = size + (self.tally.items[at].count.whole != 0), self.tally.items[at].next
        result = np.empty((3, size), np.int64)
        cdef int64_t* out = <int64_t*>memory(result)
        for i in range(held.size):
            at = first_item(self.tally, cell[i])
            while at >= 0:
                item = self.tally.items + at
                if item.count.whole:
                    out[0], out[size], out[2 * size] = item.cell, item.key, item.count.whole
                    out += 1
                at = item.next
        return result

    def copy(self):
        cdef TripleTable result = TripleTable.__new__(TripleTable)
        result.labels, result.accepted = self.labels[:self.accepted], self.accepted
        result.index = LabelIndex(self.index.settings, result.labels)
        result.came, result.n, result.tally = self.came[:], self.n, self.tally.copy()
        return result

    def sizes(self, cells):
        """The number of samples in each of these cells."""
        cdef View held = view(cells, 8)
        result = np.zeros(held.size, np.int64)
        cdef int64_t* out = <int64_t*>memory(result)
        cdef Py_ssize_t i
        cdef int32_t at
        for i in range(held.size):
            at = first_item(self.tally, (<int64_t*>held.data)[i])
            while at >= 0:
                out[i] += self.tally.items[at].count.whole
                at = self.tally.items[at].next
        return result


cdef inline uint64_t key_of(int32_t* codes) noexcept:
    return packed(codes[0] >> 1, codes[1] >> 1, codes[2] >> 1)


cdef inline void mark(char* came, int32_t* codes) noexcept:
    came[codes[0]] = came[codes[1]] = came[codes[2]] = True


cdef object missing_truth():
    return ValueError("the true label is missing (None, NaN or null): drop such samples first")


cdef object too_many_samples():
    return ValueError("the number of samples would reach 2**63")


@cython.final
@cython.internal
cdef class TriplesPlan(Plan):
    cdef TripleTable table
    cdef uint64_t revision
    cdef Py_ssize_t size, slots
    cdef int64_t samples
    cdef tuple held  # the arrays behind the pointers, in the plan of a batch
    cdef int32_t* codes  # three for each row
    cdef int32_t* items
    cdef int64_t* counts
    cdef int32_t one_codes[3]
    cdef int32_t one_item

    cdef int check(self) except -1:
        if self.table.revision != self.revision:
            raise RuntimeError("this plan is out of date: its store has changed since")
        self.table.revision += 1
        return 0

    cdef void apply(self) noexcept:
        cdef Item* items = self.table.tally.items
        cdef char* came = PyByteArray_AS_STRING(self.table.came)
        cdef Py_ssize_t i
        for i in range(self.size):
            if i + AHEAD < self.size:
                prefetch(items + self.items[i + AHEAD])
            items[self.items[i]].count.whole += self.counts[i]
            mark(came, self.codes + 3 * i)
        self.table.n += self.samples
        self.table.accepted = self.slots


cdef class PairedFastPath:
    """The call that is too short to afford a Python frame. `Comparison` inherits it."""

    cdef readonly Lock _lock
    cdef object state
    cdef TripleTable table

    def __cinit__(self):
        self._lock = Lock.__new__(Lock)

    @property
    def _state(self):
        return self.state

    @_state.setter
    def _state(self, state):
        self.state, self.table = state, state.store.table

    def update(self, y_true, baseline, candidate):
        """Count one sample.

        Args:
            y_true: The true label: any hashable value.
            baseline, candidate: Each model's predicted label, or None if it abstained.
        """
        if self.table is None:
            raise RuntimeError("this Comparison was not initialised")
        acquire(self._lock, True)
        try:
            self.table.count(y_true, baseline, candidate)
        finally:
            release(self._lock)
