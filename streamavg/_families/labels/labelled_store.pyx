# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""A CountStore that takes labels, and plans its changes.

Planning looks labels up, checks them and reserves memory. All that it can leave behind is rows with no
weight, which no metric sees.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from streamavg._core.clock cimport Instant
from streamavg._core.commit cimport Plan
from streamavg._core.count cimport Count, Increment, Margins, bump, exact, is_zero, less, read_weight
from streamavg._core.memory cimport View, prefetch, view
from streamavg._core.sparse_counts cimport AHEAD, Cell, pair
from streamavg._core.vocabulary cimport LabelIndex, WEIGHTLESS, too_many_classes
from streamavg._families.labels.audit cimport audit_classes, audit_fractions, audit_totals
from streamavg._families.labels.count_store cimport CountStore, NEVER, Row, has_weight, spell
from streamavg._families.labels.entries cimport (
    ABSTAINED, BOOL_BITS, CLOSING, Entries, LOW_HALF, SKIPPED, UNKNOWN_CELL, is_mistake, one_entry,
    one_sample, read_batch, recoded, sample_of_sets, slots_of, undone,
)

from numbers import Number

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._inputs.labels import quoted
from streamavg._inputs.times import needless_time
from streamavg._inputs.twins import check_kinds, object_to_twins


cdef class LabelledStore(CountStore):
    cdef void put(self, uint64_t entry, Increment increment, Instant at) noexcept:
        """Count an entry as the window demands."""
        if entry != SKIPPED:
            self.add(entry, increment, False)

    cdef int reserve_window(self, Py_ssize_t entries, bint weighted) except -1:
        """Make room for a window that keeps its samples to take this many more entries."""
        return 0

    cdef int trim(self) except -1:
        """Give back memory that a commit did not need."""
        self.trim_cells()
        return self.compact_if_needed()

    cdef Py_ssize_t renumber(self, int32_t* codes) noexcept:
        """Recode what the window holds. Returns how much that is."""
        return 0

    cdef int compact(self) except -1:
        """Drop weightless slots, seldom enough that it costs O(1) for each label that came."""
        cdef Py_ssize_t slot, kept = 0, held = 0
        cdef CountStore fresh
        cdef View codes
        self.revision += 1
        self.add_rows()
        for slot in range(1, self.slots):
            kept += has_weight(self.rows + slot)
        if kept + 1 < self.slots:
            fresh = CountStore(self.settings, self.is_faded)
            codes = fresh.fill(self, True)
            held = self.renumber(<int32_t*>codes.data)
            self.rows, fresh.rows = fresh.rows, self.rows
            self.changed, fresh.changed = fresh.changed, self.changed
            self.slots, self.capacity, self.changes = fresh.slots, fresh.capacity, 0
            self.labels, fresh.labels = fresh.labels, self.labels
            self.cells, self.macros, self.index = fresh.cells, fresh.macros, None
        elif self.index is not None:
            self.index.twins.clear()  # all have weight, so they were accepted
            self.index.newly_mixed = False
        self.spare_classes = 0
        self.compact_at = min(
            2 * kept + 1024 + (self.cells.size + held) // 8, self.settings.max_classes * 3 // 2 + 16
        )
        return 0

    cdef int check_new_classes(
        self, set coming, Entries entries, CountStore source=None, int32_t* codes=NULL
    ) except -1:
        """Refuse the slots `coming` if they may not be classes beside those that are.

        They come from `entries` or, in a merge, from `source`, whose slots have these `codes`.
        """
        cdef Py_ssize_t slot, a, b, new = 0, live = 0
        cdef bint has_a, has_b
        for a, b in self.index.twins:
            has_a, has_b = has_weight(self.rows + a), has_weight(self.rows + b)
            if (has_a or a in coming) and (has_b or b in coming):
                were_accepted = (has_a and has_b) or (source is not None and a in coming and b in coming)
                object_to_twins(self.labels[a], self.labels[b], were_accepted)
        if self.index.newly_mixed and not self.is_part:
            refuse_names_against_ids(self, coming, entries)
        if self.slots <= self.index.max_classes + 1:
            return 0
        for slot in coming:
            new += slot != 0 and not has_weight(self.rows + slot)
        if new > self.spare_classes:
            for slot in range(1, self.slots):
                live += has_weight(self.rows + slot)
            self.spare_classes = max(self.index.max_classes - live, 0)
            if new > self.spare_classes:
                if not self.make_room(live + new - self.index.max_classes, entries, source, codes):
                    raise too_many_classes(self.index.max_classes)
        self.spare_classes = max(self.spare_classes - new, 0)
        return 0

    cdef bint make_room(
        self, Py_ssize_t excess, Entries entries, CountStore source, int32_t* codes
    ) except -1:
        """Whether the window will lose `excess` classes with this change. It may plan to drop them."""
        return False

    cdef void drop_doomed(self) noexcept:
        """Drop the classes that `make_room` chose."""

    # One sample

    cdef Entries read_sample(self, y_true, y_pred, Count weight, Instant at):
        cdef Entries entries
        if self.multilabel:
            entries = sample_of_sets(self.begin(), y_true, y_pred)
            if self.may_refuse_classes() and not is_zero(weight):
                entries.at = at
                self.check_new_classes(slots_of(entries), entries)
            self.check_room(1, weight)
            self.reserve(entries.size, 1, weight)
        else:
            entries = one_entry(self.read_pair(y_true, y_pred, weight, at), at)
        return entries

    def update(self, y_true, y_pred, w, t):
        self.count_one(y_true, y_pred, w, t)

    cpdef Plan plan_one(self, y_true, y_pred, w, t=None):
        """Check a sample, and plan to count it."""
        cdef SamplePlan plan = SamplePlan.__new__(SamplePlan)
        read_weight(w, &plan.weight)
        self.read_time(t, &plan.at)
        if self.multilabel:
            plan.entries = self.read_sample(y_true, y_pred, plan.weight, plan.at)
        else:
            plan.entry = self.read_pair(y_true, y_pred, plan.weight, plan.at)
            plan.is_excused = self.excuses(plan.entry, y_pred)
        return plan.made_for(self)

    cdef bint excuses(self, uint64_t entry, y_pred) except -1:
        return entry == SKIPPED and self.counts_excused and self.index.names_a_class(y_pred)

    def revert(self, y_true, y_pred, w):
        cdef Count weight
        cdef Entries entries
        cdef Py_ssize_t i
        read_weight(w, &weight)
        entries = self.read_sample(y_true, y_pred, exact(0, 0), Instant(0, 0))
        if entries.items[0] == SKIPPED:
            self.excused -= self.excused > 0 and self.excuses(SKIPPED, y_pred)
            return
        self.reserve_cells(0, weight.frac != 0)
        cdef Increment increment = one_sample(weight)
        for i in range(entries.size):
            if less(self.held(entries.items[i]), weight):
                raise not_reverted(y_true, y_pred, w, "it was not counted")
        for i in range(entries.size):
            self.add(entries.items[i], undone(increment), False)
        fault = audit_totals(self) or (None if self.has_pairs else audit_classes(self))
        if fault is None and increment.weighted:
            fault = audit_fractions(self)
        if fault is not None:
            for i in range(entries.size):
                self.add(self.spelled(entries.items[i]), increment, False)
            raise not_reverted(
                y_true, y_pred, w, f"after it {fault}. Give the labels and the weight of an earlier update"
            )

    cdef Count held(self, uint64_t entry) noexcept:
        """The most weight that can be taken from an entry."""
        if entry & CLOSING or self.has_pairs and is_mistake(entry):
            return self.cells.get(entry & ~(ABSTAINED if entry & CLOSING else BOOL_BITS))
        cdef Row* true = self.rows + (entry >> 33)
        cdef Row* pred = self.rows + ((entry & LOW_HALF) >> 1)
        if true == pred:
            return true.tp
        if entry & LOW_HALF == UNKNOWN_CELL:
            return true.unknown
        if self.multilabel:
            return pred.fp if true == self.rows else true.fn
        return true.fn if less(true.fn, pred.fp) else pred.fp

    cdef uint64_t spelled(self, uint64_t entry) noexcept:
        """The entry with its classes spelled as they are now."""
        if entry & CLOSING or entry & LOW_HALF == UNKNOWN_CELL:
            return entry
        return entry & ~BOOL_BITS | pair(
            self.rows[entry >> 33].is_bool, self.rows[(entry & LOW_HALF) >> 1].is_bool
        )

    # A batch

    def plan_columns(self, batch, increments=None):
        """Check a batch whose sides are `Column`s, and plan to count it. See `entries.read_batch`."""
        cdef Entries entries
        try:
            entries = read_batch(self.begin(), batch, increments, self.counts_excused)
            if batch.times is not None and self.is_faded:
                entries.micros = view(batch.times[0], 8, entries.samples)
                entries.rest = view(batch.times[1], 8, entries.samples)
            return self.plan_entries(entries)
        except BaseException:
            self.compact_if_needed()
            raise

    cdef BatchPlan plan_entries(self, Entries entries):
        """Check entries that were read since `begin`, and plan to count them."""
        cdef BatchPlan plan = BatchPlan.__new__(BatchPlan)
        cdef int64_t n = entries.counted()
        self.check_room(n, exact(n, 0) if self.is_faded else entries.total_weight())
        if self.may_refuse_classes():
            self.check_new_classes(slots_of(entries), entries)
        self.reserve(entries.size, self.most_new_cells(entries), entries.widest_weight())
        plan.entries = entries
        return <BatchPlan>plan.made_for(self)

    cdef Py_ssize_t most_new_cells(self, Entries entries) noexcept:
        if self.multilabel:
            return entries.most_shapes()
        cdef Py_ssize_t most = min(entries.size, self.unseen_pairs())
        if self.slots <= self.cells.side or 2 * (self.cells.size + most) <= self.cells.capacity:
            return most  # there is room, so a closer look saves nothing
        return entries.mistakes(most)

    cdef void put_batch(self, Entries entries) noexcept:
        if self.multilabel or self.index.saw_bools or entries.skipped:
            self.put_each(entries, 0, 0)
            return
        cdef Py_ssize_t i, singles = min(entries.size, entries.singles)
        self.add_many(entries.items, singles, entries.weights_from(0), 1)
        for i in range(singles, entries.size):
            if i + AHEAD < entries.size:
                prefetch(self.rows + (entries.items[i + AHEAD] >> 33))
            self.add(entries.items[i], entries.increment(i), False)

    cdef void put_each(self, Entries entries, Py_ssize_t first, Py_ssize_t row) noexcept:
        """Count the entries from `first`, which belongs to the sample `row`."""
        cdef Py_ssize_t i
        for i in range(first, entries.size):
            self.put(entries.items[i], entries.increment(row), entries.time(row))
            row += entries.closes(i)

    def plan_margins(self, int64_t low, counts, mistakes):
        """Plan to add what `count_margins` found in a batch of integers from `low` up."""
        cdef LabelIndex index = self.begin()
        cdef MarginsPlan plan = MarginsPlan.__new__(MarginsPlan)
        plan.counts, plan.mistakes = view(counts, sizeof(Margins)), view(mistakes, 8)
        plan.codes = view(np.zeros(plan.counts.size, np.int32), 4)
        cdef Margins* given = <Margins*>plan.counts.data
        cdef int32_t* codes = <int32_t*>plan.codes.data
        cdef Py_ssize_t i, classes = 0
        cdef int64_t n = 0
        for i in range(plan.counts.size):
            classes += given[i].tp | given[i].fp | given[i].fn != 0
            n += given[i].tp + given[i].fn
        index.expect(min(plan.counts.size, 4 * classes))
        for i in range(plan.counts.size):
            if given[i].tp | given[i].fp | given[i].fn:
                codes[i] = index.integer(low + i)
        if self.may_refuse_classes():
            self.check_new_classes({codes[i] >> 1 for i in range(plan.counts.size)}, None)
        self.check_room(n, exact(n, 0))
        self.reserve_cells(min(plan.mistakes.size, self.unseen_pairs()), False)
        return plan.made_for(self)

    # Another store

    def plan_merge(self, CountStore source not None):
        """Check another store's classes, and plan to add its counts. It must not change meanwhile."""
        self.check_room(source.n, source.weight)
        return self.plan_store(source, 1)

    def plan_subtract(self, CountStore source not None):
        """Plan to take away the counts of a store that was added before."""
        return self.plan_store(source, -1)

    cdef Plan plan_store(self, CountStore source, int sign):
        cdef LabelIndex index = self.begin()
        cdef MergePlan plan = MergePlan.__new__(MergePlan)
        cdef Py_ssize_t slot, new_cells = 0
        plan.codes = view(np.zeros(source.slots, np.int32), 4)
        cdef int32_t* codes = <int32_t*>plan.codes.data
        for slot in range(1, plan.codes.size):
            if has_weight(source.rows + slot):
                codes[slot] = index.code(source.label(slot))
                if codes[slot] <= WEIGHTLESS:
                    raise ValueError(f"{quoted(source.label(slot))} cannot be a class here")
        if self.may_refuse_classes() and sign > 0:
            coming = {codes[slot] >> 1 for slot in range(plan.codes.size)}
            self.check_new_classes(coming, None, source, codes)
        if self.has_pairs or self.multilabel:
            if sign > 0:
                new_cells = source.cells.size
                new_cells = new_cells if self.multilabel else min(new_cells, self.unseen_pairs())
            self.reserve(0, new_cells, exact(1, source.cells.fractions != NULL))
            if self.cells.grid == NULL or source.cells.grid == NULL:
                plan.cells = source.cells.listed()
        plan.source, plan.sign = source, sign
        return plan.made_for(self)

    cdef double prepare_merge(self, CountStore source) noexcept:
        """Get ready to merge, and say what one of the source's units is worth here."""
        return source.scale

    cdef int64_t last_seen(self, CountStore source, Row* row) noexcept:
        """When a merged class was seen. Pooled snapshots keep only whether it occurs."""
        return 0 if self.is_faded and source.occurs(row) else NEVER

    cdef void add_store(self, CountStore source, int32_t* codes, View listed, int sign) noexcept:
        cdef double factor = self.prepare_merge(source) if self.is_faded else sign
        cdef Py_ssize_t slot, i
        cdef Row* row
        cdef Row* given
        cdef Cell* cells
        for slot in range(source.slots):
            if codes[slot] or slot == 0:
                row, given = self.mark_changed(codes[slot] >> 1), source.rows + slot
                if sign > 0:
                    spell(row, codes[slot] & 1)
                row.seen = max(row.seen, self.last_seen(source, given))
                for i in range(self.parts()):
                    bump(&row.tp + i, self.converted(source, (&given.tp)[i], factor), self.is_faded)
                codes[slot] &= ~1
        for i in range(3):
            bump(&self.dropped[i], self.converted(source, source.dropped[i], factor), self.is_faded)
        self.n += sign * source.n
        self.excused += sign * source.excused
        self.abstained += sign * source.abstained
        self.weighted += sign * source.weighted
        bump(&self.weight, self.converted(source, source.weight, factor), self.is_faded)
        bump(&self.correct, self.converted(source, source.correct, factor), self.is_faded)
        if listed is None:
            if self.cells.grid != NULL:
                self.cells.add_grid(source.cells, codes, source.slots, sign)
            return
        cells = <Cell*>listed.data
        if not self.multilabel:
            for i in range(listed.size):
                cells[i].key = recoded(cells[i].key, codes)
        for i in range(listed.size):
            if i + AHEAD < listed.size:
                self.cells.prefetch_entry(cells[i + AHEAD].key)
            if cells[i].key >> 32:
                self.cells.add(
                    cells[i].key, self.converted(source, cells[i].count, factor), self.is_faded
                )

    def copy(self):
        cdef LabelledStore result = type(self)(self.settings)
        self.refresh_scale()
        result.is_part = self.is_part
        result.copy_window(self, result.fill(self, True))
        return result

    cdef int copy_window(self, LabelledStore source, View codes) except -1:
        """Copy what the source's window holds."""
        return 0


cdef int refuse_names_against_ids(LabelledStore store, set coming, Entries entries) except -1:
    """For a change that brings a further type of label: one of `entries` or, without them, a merge."""
    cdef list held_true = [], held_predicted = []
    cdef Py_ssize_t slot
    cdef Row* row
    for slot in range(1, store.slots):
        row = store.rows + slot
        if not (is_zero(row.tp) and is_zero(row.fn)):
            held_true.append(store.labels[slot])
        if not (is_zero(row.tp) and is_zero(row.fp)):
            held_predicted.append(store.labels[slot])
    named = store.labels.__getitem__
    if entries is not None:
        truths, predictions = list(map(named, entries.slots_on(True))), list(map(named, entries.slots_on(False)))
        # One word among numbers may be a stray answer, as "unreadable" is among grades.
        may_be_stray = entries.counted() == 1 and any([isinstance(x, Number) for x in held_true])
        if may_be_stray or not (truths and predictions):  # too little to judge alone
            truths, predictions = truths + held_true, predictions + held_predicted
        check_kinds(truths, predictions)
        return 0
    held, added = held_true + held_predicted, list(map(named, coming - {0}))
    try:
        if len(set(held)) > 1 and len(added) > 1:  # one class may be the "other" of a mixed stream
            check_kinds(held, added)
    except RefusedValueError as error:
        raise RefusedValueError(
            f"one side has classes such as {quoted(held[0])} and the other such as {quoted(added[0])}. "
            "Did one count names and the other ids?",
            error.advice,
            about=error.about,
        ) from None
    return 0


cdef object time_refused():
    return needless_time()


cdef object not_reverted(y_true, y_pred, w, str why):
    return ValueError(f"cannot revert ({quoted(y_true)}, {quoted(y_pred)}, w={w!r}): {why}")


cdef class StorePlan(Plan):
    cdef Plan made_for(self, LabelledStore store):
        self.store, self.revision = store, store.revision
        return self

    cdef int check(self) except -1:
        if self.store.revision != self.revision:
            raise RuntimeError("this plan is out of date: its store has changed since")
        self.store.revision += 1
        return 0

    cdef int clean_up(self) except -1:
        return self.store.trim()


@cython.final
cdef class SamplePlan(StorePlan):
    cdef void apply(self) noexcept:
        cdef Py_ssize_t i
        self.store.excused += self.is_excused
        if self.entries is None:
            self.store.put(self.entry, one_sample(self.weight), self.at)
        else:
            for i in range(self.entries.size):
                self.store.put(self.entries.items[i], one_sample(self.weight), self.at)
        self.store.finish()


@cython.final
cdef class BatchPlan(StorePlan):
    cdef void apply(self) noexcept:
        self.store.excused += self.entries.excused
        self.store.put_batch(self.entries)
        self.store.finish()


@cython.final
cdef class MarginsPlan(StorePlan):
    cdef void apply(self) noexcept:
        cdef LabelledStore store = self.store
        cdef Margins* given = <Margins*>self.counts.data
        cdef int32_t* codes = <int32_t*>self.codes.data
        cdef int64_t hits = 0, misses = 0
        cdef Py_ssize_t i
        cdef Row* row
        for i in range(self.counts.size):
            if codes[i]:
                row = store.mark_changed(codes[i] >> 1)
                row.is_bool = False
                row.tp.whole += given[i].tp
                row.fp.whole += given[i].fp
                row.fn.whole += given[i].fn
                hits += given[i].tp
                misses += given[i].fn
        store.n += hits + misses
        store.weight.whole += hits + misses
        store.correct.whole += hits
        store.cells.add_each(<uint64_t*>self.mistakes.data, self.mistakes.size, codes)


@cython.final
cdef class MergePlan(StorePlan):
    cdef void apply(self) noexcept:
        self.store.add_store(self.source, <int32_t*>self.codes.data, self.cells, self.sign)
        self.store.finish()
