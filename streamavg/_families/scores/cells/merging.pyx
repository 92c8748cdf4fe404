# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Adding to cells what was counted elsewhere: another store's cells, a plain table, stored facts."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from streamavg._core.count cimport Count, bump, exact, grow_total
from streamavg._core.memory cimport View, view, zeroed
from streamavg._families.scores.audit cimport adds_up
from streamavg._families.scores.block cimport WEIGHTLESS
from streamavg._families.scores.cells.log cimport FACT, MENTIONS, OF_SAMPLES, OF_TOTALS, PAIR, RUN
from streamavg._families.scores.cells.log cimport SUPPORT, Fact, Log, Run, int_at, put_int, run_size
from streamavg._families.scores.cells.log cimport sample_size
from streamavg._families.scores.cells.logs cimport CellLogs, Gain, room_in_log
from streamavg._families.scores.cells.sums cimport Buffer, Sum, is_exact, list_facts
from streamavg._families.scores.table cimport COUNTED, MOST_SAMPLES, WEIGHT, Table

import numpy as np

from streamavg._inputs.twins import Spellings, is_recounting

cdef enum:
    FEW_BINS = 256  # an exact table with no more is kept as facts

FIRST_TAG = FACT


@cython.final
cdef class Intake:
    """One plan in the making. What it takes names its classes as positions in `labels`."""

    cdef CellLogs cells
    cdef list labels, new_labels
    cdef int32_t* rows  # for each label, 1 more than its row in the vocabulary, or 0
    cdef dict tables  # a list for each cell that gets some

    def __init__(self, CellLogs cells not None, list labels not None):
        self.cells, self.labels, self.new_labels, self.tables = cells, labels, [], {}
        self.rows = <int32_t*>zeroed(len(labels), 4)
        cells.vocabulary.begin()
        cells.begin()

    def __dealloc__(self):
        PyMem_Free(self.rows)

    cdef inline int32_t row_for(self, int32_t row) except -2:
        if row >= 0 and not self.rows[row]:
            self.rows[row] = self.row_of(self.labels[row]) + 1
        return row if row < 0 else self.rows[row] - 1

    cdef Py_ssize_t row_of(self, label) except -1:
        """A stored state may hold twins of its own, so `plan` checks for those."""
        cdef Table vocabulary = self.cells.vocabulary
        if label in vocabulary.index:
            return vocabulary.index[label]
        vocabulary.settings.admit_class(label, len(vocabulary.index))
        self.new_labels.append(label)
        return vocabulary.add_row(label)

    cdef inline Log* log_for(self, int64_t cell, int64_t n) except NULL:
        cdef Log* log = self.cells.touch(cell)
        if not 0 < n <= MOST_SAMPLES - self.cells.coming:
            raise ValueError("the number of samples would pass 2**61")
        log.coming, log.run = log.coming + n, 0
        self.cells.coming += n
        return log

    cdef int add_items(self, Log* log, const char* items, Py_ssize_t size) except -1:
        """Copy items, and give them the vocabulary's rows."""
        cdef char* at = <char*>memcpy(room_in_log(log, size), items, size)
        cdef char* end = at + size
        cdef const char* columns = NULL
        cdef int64_t samples = 0  # of the present run
        cdef Py_ssize_t j
        cdef int32_t tag
        cdef Run run = Run(RUN, 0, 0, 0, 0, 0)
        while at < end:
            tag = int_at(at)
            if tag >= 0:
                at, samples = self.take_sample(at, &run, columns), samples + 1
            elif tag == RUN:
                self.mention_columns(&run, columns, samples)
                memcpy(&run, at, sizeof(Run))
                for j in range(run.width):
                    put_int(at + sizeof(Run) + 4 * j, self.row_for(int_at(at + sizeof(Run) + 4 * j)))
                columns, at, samples = at + sizeof(Run), at + run_size(&run), 0
            else:
                at = at + 4 if tag == WEIGHTLESS else self.take_fact(at)
        self.mention_columns(&run, columns, samples)
        log.end += size
        return 0

    cdef inline int mention_columns(self, const Run* run, const char* columns, int64_t times) except -1:
        cdef Py_ssize_t j
        for j in range(run.width):
            self.cells.gain(int_at(columns + 4 * j)).mentions += times
        return 0

    cdef inline char* take_sample(self, char* at, const Run* run, const char* columns) except NULL:
        cdef bint multilabel = self.cells.vocabulary.multilabel
        cdef char* end = at + sample_size(run, multilabel)
        cdef Count weight = exact(1, 0)
        cdef int32_t row, truth = int_at(at)
        cdef Py_ssize_t j
        cdef Gain* gain
        if run.has_weights:
            memcpy(&weight, at + 4, sizeof(Count))
        grow_total(&self.cells.weight, weight)
        if multilabel:
            for j in range(run.width):
                if end[j - run.width] == 1:
                    bump(&self.cells.gain(int_at(columns + 4 * j)).support, weight, False)
            return end
        row = self.row_for(truth >> 1)
        put_int(at, 2 * row + (truth & 1))
        gain = self.cells.gain(row)
        gain.mentions += 1
        bump(&gain.support, weight, False)
        return end

    cdef inline char* take_fact(self, char* at) except NULL:
        cdef Fact fact
        memcpy(&fact, at, sizeof(Fact))
        cdef int kind = FACT - fact.tag
        fact.row = self.row_for(fact.row)
        if kind == PAIR:
            fact.key = self.row_for(fact.key)
        elif kind == <int>OF_TOTALS + <int>WEIGHT:
            grow_total(&self.cells.weight, fact.count)
        elif kind == MENTIONS:
            self.cells.gain(fact.row).mentions += fact.count.whole
        elif kind == SUPPORT and fact.row >= 0:
            bump(&self.cells.gain(fact.row).support, fact.count, False)
        return <char*>memcpy(at, &fact, sizeof(Fact)) + sizeof(Fact)

    cdef int take_table(self, int64_t cell, Table table) except -1:
        """The table must never change."""
        cdef Py_ssize_t row
        cdef Gain* gain
        grow_total(&self.cells.weight, table.totals[WEIGHT])
        for label, row in table.classes().items():
            gain = self.cells.gain(self.row_of(label))
            gain.mentions += table.rows[row].mentions
            bump(&gain.support, table.rows[row].support, False)
        self.tables.setdefault(cell, []).append(table)
        return 0

    def add_facts(self, facts, starts):
        """Add the facts from `starts[i]` up to `starts[i + 1]` to the cell i. They start with its n.

        Their kinds, rows and keys must be in range. `audit` checks the rest.
        """
        cdef View given = view(facts, sizeof(Fact)), ends = view(starts, 8)
        cdef const Fact* listed = <Fact*>given.data
        cdef int64_t cell, start, stop
        for cell in range(ends.size - 1):
            start, stop = (<int64_t*>ends.data)[cell], (<int64_t*>ends.data)[cell + 1]
            if start != stop:
                if not 0 <= start < stop <= given.size or listed[start].tag != FACT - <int>OF_SAMPLES:
                    raise ValueError("a cell has numbers but no samples")
                self.add_items(
                    self.log_for(cell, listed[start].count.whole),
                    <char*>(listed + start),
                    (stop - start) * sizeof(Fact),
                )

    def plan(self, bint is_column):
        """Refuse what could not be pooled with the cells, as a table's `plan_merge` does."""
        cdef CellLogs cells = self.cells
        cdef Table vocabulary = cells.vocabulary
        cdef Sum total
        if cells.gainers.size and vocabulary.live:
            if vocabulary.is_column != is_column:
                raise vocabulary.settings.mixed_forms(vocabulary.is_column)
        if cells.gainers.size and is_column and len(vocabulary.index) > vocabulary.live:
            vocabulary.settings.check_two_classes(vocabulary.index)
        if self.new_labels and vocabulary.live and vocabulary.settings.classes is None and not is_recounting():
            spellings = Spellings(vocabulary.classes())
            for label in self.new_labels:
                spellings.check(label)
        if not self.tables:
            return cells.plan_of(is_column, None)
        tables, total = cells.tables.copy(), cells.new_sum()
        for cell, coming in self.tables.items():
            if cell in tables:
                coming.append(tables[cell])
            if len(coming) > 1:
                total.start_from(coming)
            tables[cell] = total.total() if len(coming) > 1 else coming[0]
        return cells.plan_of(is_column, tables)


def plan_merge(CellLogs cells not None, CellLogs source not None, mapping):
    cdef View targets = view(np.ascontiguousarray(mapping, np.int64), 8)
    assert cells is not source
    cdef Intake intake = Intake(cells, source.vocabulary.labels)
    cdef const Log* given
    cdef int64_t cell, target
    cdef Log* log
    for cell in range(min(targets.size, source.count)):
        given, target = source.logs + cell, (<int64_t*>targets.data)[cell]
        if target >= 0 and given.n:
            log = intake.log_for(target, given.n)
            log.due = max(log.due, given.due)
            if given.size:
                intake.add_items(log, given.items, given.size)
            if source.tables and cell in source.tables:
                intake.take_table(target, source.tables[cell])
    return intake.plan(source.vocabulary.is_column)


def plan_store(CellLogs cells not None, Table table not None, int64_t cell):
    cdef Intake intake = Intake(cells, table.labels)
    cdef Py_ssize_t row, bins = table.top.bins.count + table.pairs.count
    cdef Buffer facts = Buffer()
    assert not table.is_faded
    for row in range(table.capacity):
        bins += table.rows[row].bins.count + 1
    if not table.samples[COUNTED]:
        return intake.plan(False)
    cdef Log* log = intake.log_for(cell, table.samples[COUNTED])
    if bins > FEW_BINS or not is_exact(table):
        copy = cells.new_table(cells.vocabulary.settings)
        copy.copy_from(table)
        intake.take_table(cell, copy)
    else:
        list_facts(table, facts)
        intake.add_items(log, facts.data, facts.size)
    return intake.plan(table.is_column)


def export(CellLogs cells not None, int64_t count):
    """The first `count` cells: the facts of those that are exact, and a table for each of the others.

    Returns the facts as bytes with the vocabulary's rows, how many each cell has, and the tables.
    """
    cdef Buffer facts = Buffer(), rows = Buffer()
    cdef Sum total = cells.new_sum()
    cdef int64_t cell
    cdef Py_ssize_t i, start
    cdef Table table
    cdef Fact* fact
    cdef int32_t* row
    sizes, tables = np.zeros(count, np.int64), {}
    cdef View held = view(sizes, 8)
    for cell in range(min(count, cells.count)):
        table, start = cells.table_to_read(total, cell), facts.size // sizeof(Fact)
        if not is_exact(table):
            tables[cell] = table
            continue
        list_facts(table, facts)
        rows.size = 0
        row = <int32_t*>rows.extend(4 * (len(table.labels) + 1)) + 1
        row[-1] = -1
        for i in range(len(table.labels)):
            row[i] = cells.vocabulary.index.get(table.labels[i], -1)
        for i in range(start, facts.size // sizeof(Fact)):
            fact = <Fact*>facts.data + i
            fact.row = row[fact.row]
            if fact.tag == FACT - PAIR:
                fact.key = row[fact.key]
        (<int64_t*>held.data)[cell] = facts.size // sizeof(Fact) - start
    return facts.to_bytes(), sizes, tables


def audit(CellLogs cells not None, numbers):
    """Whether a stream could have left each of these cells, with no scores that share a bin."""
    cdef View given = view(numbers, 8)
    cdef Sum total = cells.new_sum()
    cdef Table table
    cdef Py_ssize_t i, rank
    positive = cells.vocabulary.settings.positive
    for i in range(given.size):
        table = cells.table_of(total, <int64_t*>given.data + i, 1)
        if not (is_exact(table) and table.live == len(table.labels) and adds_up(table)):
            return False
        if table.live and table.is_column and positive not in table.index:
            return False
        for rank in range(table.live, table.capacity):
            if table.ranks[rank].whole | table.ranks[rank].frac:
                return False
    return True
