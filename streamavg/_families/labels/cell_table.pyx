# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Confusion counts for many cells: a tally of each cell's entries, in one vocabulary.

A plain store counts every sample too. It owns the vocabulary and makes every check, so that cells
refuse just what one accumulator would.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from streamavg._core.clock cimport Instant
from streamavg._core.commit cimport Plan
from streamavg._core.count cimport Count, Increment, bump, exact, is_zero, read_weight
from streamavg._core.memory cimport View, memory, prefetch, resized, view
from streamavg._core.sparse_counts cimport AHEAD, Cell, pair
from streamavg._core.tally cimport Item, Tally, first_item, item_of
from streamavg._core.vocabulary cimport MISSING
from streamavg._families.labels.count_store cimport CountStore, Row, has_weight, spell
from streamavg._families.labels.entries cimport (
    ABSTAINED, BOOL_BITS, CLOSING, Entries, LOW_HALF, SKIPPED, UNKNOWN_CELL, all_correct, is_mistake,
    one_sample, read_batch, recoded,
)
from streamavg._families.labels.labelled_store cimport LabelledStore, StorePlan

from dataclasses import replace

import numpy as np

from streamavg._core.commit import Together
from streamavg._inputs.twins import is_recounting


@cython.final
cdef class Total(LabelledStore):
    cdef object label(self, Py_ssize_t slot):
        """With its bools, if it ever had them. Each cell's entries say how that cell spells it."""
        return self.labels[slot]

    cdef Py_ssize_t renumber(self, int32_t* codes) noexcept:
        cdef Py_ssize_t i
        cdef Item* item
        for i in range(self.tally.size):
            item = self.tally.items + i
            if is_zero(item.count):
                item.key = SKIPPED - 1 - i  # its labels may be gone, so it must never be found again
            elif not item.key & CLOSING:
                item.key = recoded(item.key, codes) | item.key & BOOL_BITS
        self.tally.rehash()
        return self.tally.size

    cdef int check_new_classes(
        self, set coming, Entries entries, CountStore source=None, int32_t* codes=NULL
    ) except -1:
        """Stored groups may hold labels that could not have been counted together."""
        return 0 if is_recounting() else LabelledStore.check_new_classes(self, coming, entries, source, codes)


cdef inline int keys_of(CellTable table, uint64_t entry, uint64_t* keys) noexcept:
    """The one or two keys under which the tally keeps an entry. Returns how many."""
    if entry & CLOSING:
        keys[0] = entry if entry == SKIPPED else entry & ~ABSTAINED
    elif table.splits and is_mistake(entry):
        keys[0], keys[1] = entry & ~LOW_HALF, entry & LOW_HALF
        return 2
    else:
        keys[0] = entry
    return 1


cdef inline void add_samples(Samples* samples, uint64_t entry, Increment increment) noexcept:
    """For the entry that ends a sample."""
    samples.n += increment.n
    samples.weighted += increment.weighted
    if entry & ABSTAINED if entry & CLOSING else entry & LOW_HALF == MISSING:
        samples.abstained += increment.n


cdef inline void count_one(CellTable table, int64_t cell, uint64_t entry, int32_t item, Count weight) noexcept:
    if entry != SKIPPED:
        table.total.add(entry, one_sample(weight), False)
        add_samples(table.samples + cell, entry, one_sample(weight))
        bump(&table.tally.items[item].count, weight, False)


cdef class CellTable:
    def __init__(self, settings):
        self.settings, self.tally = settings, Tally()
        limit = max(settings.max_classes, type(settings).max_classes)
        self.total = Total(replace(settings, confusion=False, max_classes=limit))
        self.total.tally = self.tally
        self.splits = not (settings.confusion or settings.multilabel)

    def __dealloc__(self):
        PyMem_Free(self.samples)
        PyMem_Free(self.codes)

    def labels(self):
        """The vocabulary, by slot. Slot 0 is no class, and other slots may have no weight."""
        return self.total.labels

    cdef int reserve(self, int64_t cell) except -1:
        cdef Py_ssize_t room = max(cell + 1, self.room + self.room // 2)
        if cell >= self.room:
            self.samples = <Samples*>resized(self.samples, room, sizeof(Samples))
            memset(self.samples + self.room, 0, (room - self.room) * sizeof(Samples))
            self.room = room
        return 0

    def sizes(self, cells):
        return self.sample_counts(cells)[0]

    def sample_counts(self, cells):
        """A row each of the cells' samples, of those with no prediction, and of weighted ones."""
        cdef View held = view(np.ascontiguousarray(cells, np.int64), 8)
        cdef Py_ssize_t i, n = held.size
        cdef Samples samples
        result = np.empty((3, n), np.int64)
        cdef int64_t* out = <int64_t*>memory(result)
        for i in range(n):
            samples = samples_in(self, (<int64_t*>held.data)[i])
            out[i], out[n + i], out[2 * n + i] = samples.n, samples.abstained, samples.weighted
        return result

    # Counting

    def update(self, int64_t cell, y_true, y_pred):
        """Commit `plan_one` for a weight of 1, with no plan in the usual case."""
        if self.splits or self.total.multilabel:
            (<Plan>self.plan_one(cell, y_true, y_pred, 1)).commit()
            return
        cdef uint64_t entry = self.total.read_pair(y_true, y_pred, exact(1, 0), Instant(0, 0))
        cdef int32_t item = item_of(self.tally, cell, entry)
        if cell >= self.room:
            self.reserve(cell)
        count_one(self, cell, entry, item, exact(1, 0))

    def plan_one(self, int64_t cell, y_true, y_pred, w):
        cdef Count weight
        cdef uint64_t[2] keys
        read_weight(w, &weight)
        if self.total.multilabel:
            entries = self.total.read_sample(y_true, y_pred, weight, Instant(0, 0))
            entries.weights = view(bytearray(sizeof(Count)), sizeof(Count))
            entries.weights_from(0)[0] = weight
            return planned(self, entries, view(np.array([cell]), 8))
        cdef OnePlan plan = OnePlan.__new__(OnePlan)
        plan.entry = self.total.read_pair(y_true, y_pred, weight, Instant(0, 0))
        plan.table, plan.cell, plan.weight, plan.other = self, cell, weight, -1
        if keys_of(self, plan.entry, keys) == 2:
            plan.other = item_of(self.tally, cell, keys[1])
        plan.item = item_of(self.tally, cell, keys[0])
        if cell >= self.room:
            self.reserve(cell)
        return plan.made_for(self.total)

    def plan_columns(self, batch, cells):
        """Plan to count a batch whose sides are `Column`s."""
        cdef Entries entries
        try:
            entries = read_batch(self.total.begin(), batch, None, False)
            self.total.plan_entries(entries)  # for its checks and its memory
        except BaseException:
            self.total.compact_if_needed()
            raise
        return planned(self, entries, view(np.ascontiguousarray(cells, np.int64), 8, entries.samples))

    def plan_merge(self, CellTable other not None, mapping):
        cdef View targets = view(np.ascontiguousarray(mapping, np.int64), 8)
        sources = np.flatnonzero(np.asarray(mapping) >= 0)
        cdef View cells = view(sources, 8), items = other.items_in(<int64_t*>cells.data, cells.size)
        cdef CountStore coming = CountStore(self.total.settings)
        other.fill(coming, <int64_t*>cells.data, cells.size, items)
        total = self.total.plan_merge(coming)
        cdef int32_t* codes = self_codes(self, other, items, scratch := np.zeros(other.total.slots, np.int32))
        cdef AddPlan plan = new_add_plan(self, items.size, other.sample_counts(sources), np.asarray(mapping)[sources])
        cdef Py_ssize_t i
        cdef Item* item
        for i in range(items.size):
            item = other.tally.items + (<int32_t*>items.data)[i]
            plan.put(i, (<int64_t*>targets.data)[item.cell], with_codes(item.key, codes), item.count)
        return Together(total, plan.found())

    def plan_store(self, CountStore store not None, int64_t cell):
        cdef CountStore source = store.snapshot()
        cdef View listed = source.cells.listed()
        cdef Py_ssize_t slot, i, n = 0
        cdef uint64_t code
        cdef Row* row
        cdef Cell* given
        total = self.total.plan_merge(source)
        counts = np.array([[source.n], [source.abstained], [source.weighted]])
        cdef AddPlan plan = new_add_plan(self, 4 * source.slots + listed.size, counts, np.array([cell]))
        cdef View held = view(np.zeros(source.slots, np.int32), 4)
        cdef int32_t* codes = <int32_t*>held.data
        for slot in range(source.slots):
            code = codes[slot] = self.total.index.code(source.label(slot)) if slot else MISSING
            row = source.rows + slot
            n += plan.put(n, cell, pair(code, code), row.tp)
            n += plan.put(n, cell, pair(code, UNKNOWN_CELL), row.unknown)
            if self.splits or (source.multilabel and slot):
                n += plan.put(n, cell, pair(code, MISSING), row.fn if slot else exact(0, 0))
                n += plan.put(n, cell, pair(MISSING, code), row.fp)
        for i in range(0 if self.splits else listed.size):
            given = <Cell*>listed.data + i
            n += plan.put(n, cell, with_codes(given.key, codes), given.count)
        plan.size = n
        return Together(total, plan.found())

    # Reading

    cdef View items_in(self, const int64_t* cells, Py_ssize_t n):
        """The numbers of these cells' items that have weight."""
        cdef Tally tally = self.tally
        cdef Py_ssize_t i, size = 0
        cdef int32_t at
        cdef View result
        cdef uint8_t* wanted
        if 8 * n > tally.cells and n > 8:  # then one pass over all is quicker than walks
            result, marks = view(np.empty(tally.size + 1, np.int32), 4), np.zeros(tally.cells, np.uint8)
            wanted = <uint8_t*>memory(marks)
            for i in range(n):
                if 0 <= cells[i] < tally.cells:
                    wanted[cells[i]] = True
            for i in range(tally.size):
                (<int32_t*>result.data)[size] = i
                size += wanted[tally.items[i].cell] & (not is_zero(tally.items[i].count))
        else:
            for i in range(n):
                at = first_item(tally, cells[i])
                while at >= 0:
                    size, at = size + 1, tally.items[at].next
            result, size = view(bytearray(4 * size + 4), 4), 0
            for i in range(n):
                size += walk(tally, cells[i], <int32_t*>result.data + size)
        result.size = size
        return result

    cdef int reserve_codes(self) except -1:
        cdef Py_ssize_t room = 2 * self.total.slots
        if self.total.slots > self.codes_room:
            self.codes = <int32_t*>resized(self.codes, room, 4)
            memset(self.codes, 0, 4 * room)
            self.codes_room = room
        return 0

    cdef Py_ssize_t give_codes(self, const int32_t* items, Py_ssize_t n, int32_t* slots) noexcept:
        """Number the items' classes in `codes`, and list their slots. The caller must clear them."""
        cdef Py_ssize_t i, found = 0
        cdef uint64_t key, slot
        cdef int side
        for i in range(n):
            key = self.tally.items[items[i]].key
            for side in range(0 if key & CLOSING else 2):
                slot = (key & LOW_HALF) >> 1 if side else key >> 33
                if slot and not self.codes[slot]:
                    slots[found] = slot
                    found += 1
                    self.codes[slot] = 2 * found
        return found

    cdef void add_items(self, CountStore store, const int32_t* items, Py_ssize_t n, bint with_cells) noexcept:
        """Add the items' weights to a store that has a row for each of `codes`."""
        cdef Py_ssize_t i
        cdef Item* item
        cdef uint64_t entry
        cdef Row* row
        for i in range(n):
            item = self.tally.items + items[i]
            entry = with_codes(item.key, self.codes)
            if self.splits and (entry >> 32 == MISSING or entry & LOW_HALF == MISSING):
                row = store.rows + ((entry >> 32 | entry & LOW_HALF) >> 1)
                spell(row, entry & BOOL_BITS != 0)
                bump(&row.fn if entry >> 32 else &row.fp, item.count, False)
                bump(&store.weight, item.count if entry >> 32 else exact(0, 0), False)
            elif entry & CLOSING and not with_cells:
                bump(&store.weight, item.count, False)
                bump(&store.correct, item.count if all_correct(entry) else exact(0, 0), False)
            else:
                store.add(entry, Increment(item.count, 1, 0), False)

    cdef int fill(self, CountStore store, const int64_t* cells, Py_ssize_t n, View items) except -1:
        """Make an empty store the sum of these cells, which have these items."""
        cdef View held = view(bytearray(4 * min(2 * items.size, self.total.slots) + 4), 4)
        cdef int32_t* slots = <int32_t*>held.data
        cdef Py_ssize_t i, found, pairs
        cdef Samples samples
        cdef bint has_fractions = False
        self.reserve_codes()
        found = self.give_codes(<int32_t*>items.data, items.size, slots)
        try:
            for i in range(found):
                store.labels.append(self.total.labels[slots[i]])
            store.add_rows()
            for i in range(items.size if self.total.weighted else 0):
                has_fractions |= self.tally.items[(<int32_t*>items.data)[i]].count.frac != 0
            store.cells.is_wide = self.total.weight.whole >> 32 != 0
            if store.multilabel or store.has_pairs:
                pairs = self.total.cells.size if store.multilabel else store.slots * store.slots
                store.reserve_cells(min(items.size, pairs), has_fractions)
            self.add_items(store, <int32_t*>items.data, items.size, True)
        finally:
            for i in range(found):
                self.codes[slots[i]] = 0
        store.n = store.abstained = store.weighted = 0
        for i in range(n):
            samples = samples_in(self, cells[i])
            store.n += samples.n
            store.abstained += samples.abstained
            store.weighted += samples.weighted
        return 0

    def fill_store(self, CountStore store not None, cells):
        """Make an empty store the sum of these distinct cells."""
        cdef View held = view(np.ascontiguousarray(cells, np.int64), 8)
        self.fill(store, <int64_t*>held.data, held.size, self.items_in(<int64_t*>held.data, held.size))

    # Storing

    def listed(self):
        """The cell, the key and the count's two words of each item that has weight."""
        cdef Py_ssize_t i, n = 0
        cdef Item* item
        result = np.empty((self.tally.size + 1, 4), np.uint64)
        cdef uint64_t* out = <uint64_t*>memory(result)
        for i in range(self.tally.size):
            item = self.tally.items + i
            out[4 * n], out[4 * n + 1], out[4 * n + 2], out[4 * n + 3] = item.cell, item.key, item.count.whole, item.count.frac
            n += not is_zero(item.count)
        return result[:n, 0].view(np.int64), result[:n, 1], result[:n, 2:]

    def restore(self, list labels, samples, cells, keys, words):
        """Fill a new table with unchecked items, whose slots are positions in `labels`, plus 1.

        Its total stays empty, so it is only fit to be audited, and then merged into another.
        """
        cdef View held_cells = view(cells, 8), held_keys = view(keys, 8, held_cells.size)
        cdef View counts = view(words, sizeof(Count), held_cells.size)
        cdef AddPlan plan = new_add_plan(self, counts.size, samples, np.arange(samples.shape[1]))
        cdef Py_ssize_t i
        self.total.labels += labels
        self.total.add_rows()
        for i in range(counts.size):
            if not plan.put(i, (<int64_t*>held_cells.data)[i], (<uint64_t*>held_keys.data)[i], (<Count*>counts.data)[i]):
                raise ValueError("a count is zero")
        plan.found().commit()
        if self.tally.size != counts.size:
            raise ValueError("a count is repeated")
        # What `fill` asks of the total, at its most cautious
        self.total.weighted, self.total.weight = 1, exact(<uint64_t>1 << 32, 0)
        self.total.cells.size = counts.size


cdef inline uint64_t with_codes(uint64_t key, int32_t* codes) noexcept:
    return key if key & CLOSING else recoded(key, codes) | key & BOOL_BITS


cdef int32_t* self_codes(CellTable table, CellTable other, View items, scratch) except NULL:
    """The table's code for each of the other's slots that these items have."""
    cdef int32_t* codes = <int32_t*>memory(scratch)
    cdef Py_ssize_t i, found
    cdef View held = view(np.empty(other.total.slots, np.int32), 4)
    cdef int32_t* slots = <int32_t*>held.data
    found = other.give_codes(<int32_t*>items.data, items.size, slots)
    for i in range(found):
        other.codes[slots[i]] = 0
    for i in range(found):
        codes[slots[i]] = table.total.index.code(other.total.labels[slots[i]]) & ~1
    return codes


@cython.final
@cython.internal
cdef class OnePlan(StorePlan):
    """The plan to count a single-label sample."""

    cdef CellTable table
    cdef int64_t cell
    cdef uint64_t entry
    cdef int32_t item, other
    cdef Count weight

    cdef void apply(self) noexcept:
        count_one(self.table, self.cell, self.entry, self.item, self.weight)
        if self.other >= 0:
            bump(&self.table.tally.items[self.other].count, self.weight, False)

    cdef int clean_up(self) except -1:
        return 0  # the next plan drops spare labels


@cython.final
@cython.internal
cdef class RowsPlan(StorePlan):
    cdef CellTable table
    cdef Entries entries
    cdef View cells  # of the rows
    cdef View items  # for each of the entries' keys

    cdef void apply(self) noexcept:
        cdef Entries entries = self.entries
        cdef Item* items = self.table.tally.items
        cdef int32_t* found = <int32_t*>self.items.data
        cdef int64_t* cells = <int64_t*>self.cells.data
        cdef Py_ssize_t i, k, at = 0, row = 0
        cdef uint64_t[2] keys
        cdef uint64_t entry
        cdef Increment increment
        self.store.put_batch(entries)
        for i in range(entries.size):
            entry, increment = entries.items[i], entries.increment(row)
            if at + AHEAD < self.items.size and row + AHEAD < entries.samples:
                prefetch(items + found[at + AHEAD])
                prefetch(self.table.samples + cells[row + AHEAD])
            for k in range(keys_of(self.table, entry, keys)):
                if entry != SKIPPED:
                    bump(&items[found[at]].count, increment.weight, False)
                at += 1
            if entries.closes(i):
                if entry != SKIPPED:
                    add_samples(self.table.samples + cells[row], entry, increment)
                row += 1


cdef Plan planned(CellTable table, Entries entries, View cells):
    """The plan to count entries that the total has checked, each row in its cell."""
    cdef RowsPlan plan = RowsPlan.__new__(RowsPlan)
    cdef int64_t* row_cells = <int64_t*>cells.data
    cdef int64_t* owners = row_cells
    cdef uint64_t* keys = entries.items
    cdef Py_ssize_t i, k, row = 0, size = entries.size
    cdef int64_t last = 0
    if table.splits or entries.multilabel:
        spread = np.empty((2, 2 * entries.size), np.int64)
        owners = <int64_t*>memory(spread)
        keys, size = <uint64_t*>owners + 2 * entries.size, 0
        for i in range(entries.size):
            for k in range(keys_of(table, entries.items[i], keys + size)):
                owners[size] = row_cells[row]
                size += 1
            row += entries.closes(i)
    plan.table, plan.entries, plan.cells = table, entries, cells
    plan.items = view(np.empty(size, np.int32), 4)
    table.tally.find_many(owners, keys, size, <int32_t*>plan.items.data)
    for i in range(cells.size):
        last = max(last, row_cells[i])
    table.reserve(last)
    return plan.made_for(table.total)


@cython.final
@cython.internal
cdef class AddPlan(Plan):
    """The plan to add counts to the tally. It goes together with a plan for the total."""

    cdef CellTable table
    cdef Py_ssize_t size
    cdef View owners, keys, counts, items
    cdef View samples, cells  # as `sample_counts` gives them, and the cell that each is added to

    cdef inline bint put(self, Py_ssize_t i, int64_t cell, uint64_t key, Count count) noexcept:
        """Returns whether the count has weight."""
        (<int64_t*>self.owners.data)[i], (<uint64_t*>self.keys.data)[i] = cell, key
        (<Count*>self.counts.data)[i] = count
        return not is_zero(count)

    cdef Plan found(self):
        self.items = view(np.empty(self.size, np.int32), 4)
        if not self.table.tally.size:
            self.table.tally.reserve(min(self.size, 4 * self.cells.size))
        self.table.tally.find_many(
            <int64_t*>self.owners.data, <uint64_t*>self.keys.data, self.size, <int32_t*>self.items.data
        )
        return self

    cdef void apply(self) noexcept:
        cdef Item* items = self.table.tally.items
        cdef int32_t* found = <int32_t*>self.items.data
        cdef int64_t* given = <int64_t*>self.samples.data
        cdef Py_ssize_t i, n = self.cells.size
        cdef Samples* samples
        for i in range(self.size):
            if i + AHEAD < self.size:
                prefetch(items + found[i + AHEAD])
            bump(&items[found[i]].count, (<Count*>self.counts.data)[i], False)
        for i in range(n):
            samples = self.table.samples + (<int64_t*>self.cells.data)[i]
            samples.n += given[i]
            samples.abstained += given[n + i]
            samples.weighted += given[2 * n + i]


cdef AddPlan new_add_plan(CellTable table, Py_ssize_t size, samples, cells):
    cdef AddPlan plan = AddPlan.__new__(AddPlan)
    plan.table, plan.size = table, size
    plan.owners, plan.keys = view(np.empty(size + 1, np.int64), 8), view(np.empty(size + 1, np.uint64), 8)
    plan.counts = view(np.empty((size + 1, 2), np.uint64), sizeof(Count))
    plan.cells = view(np.ascontiguousarray(cells, np.int64), 8)
    plan.samples = view(np.ascontiguousarray(samples, np.int64), 8, 3 * plan.cells.size)
    table.reserve(cells.max(initial=0))
    return plan
