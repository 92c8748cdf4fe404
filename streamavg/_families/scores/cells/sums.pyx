# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""From cells' logs to a plain table, and from a table to the facts that a log can hold."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy

from streamavg._core.count cimport Count, bump, exact, is_zero, less
from streamavg._core.memory cimport resized, zeroed
from streamavg._families.scores.bins cimport ADD, Bins, Room, change, count_score, fit, is_wide
from streamavg._families.scores.bins cimport slot_at, weight_in
from streamavg._families.scores.block cimport WEIGHTLESS, Block, Form, Layout
from streamavg._families.scores.cells.log cimport FACT, MENTIONS, NEGATIVES, OF_SAMPLES, OF_TOTALS
from streamavg._families.scores.cells.log cimport PAIR, RANK, RUN, SUPPORT, UNKNOWN_WEIGHT, Fact, Log
from streamavg._families.scores.cells.log cimport Run, int_at, run_size, sample_size, scores_size
from streamavg._families.scores.cells.log cimport scores_start
from streamavg._families.scores.keys cimport score_from
from streamavg._families.scores.planning cimport plan_counting, plan_merging
from streamavg._families.scores.table cimport BRIER, COUNTED, LOG_LOSS, SAMPLES, TOP, TOTALS
from streamavg._families.scores.table cimport UNLIMITED, WEIGHT, WEIGHTED, Row, Table, is_narrow
from streamavg._families.scores.table cimport mention, pair_key, put_sum, room_in

from streamavg._inputs.twins import recounting

assert <int>OF_TOTALS == SAMPLES and <int>MENTIONS == <int>SAMPLES + <int>TOTALS

cdef enum:
    BLOCK_BYTES = 1 << 19  # of samples that are counted at once


@cython.final
cdef class Buffer:
    """Bytes that grow at their end."""

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef void* extend(self, Py_ssize_t size) except NULL:
        """Add this many bytes, for the caller to fill in."""
        cdef Py_ssize_t capacity = max(self.size + size, 2 * self.capacity, 256)
        if self.size + size > self.capacity or not self.data:
            self.data, self.capacity = <char*>resized(self.data, capacity, 1), capacity
        self.size += size
        return self.data + self.size - size

    def to_bytes(self):
        return self.data[:self.size] if self.size else b""


@cython.final
cdef class Sum(Change):
    """Counts logs in a new table: `start_from`, `add` for each log, then `total`, as often as wanted.

    Samples go through the table's own counting. For facts, it is the plan that makes their room.
    """

    def __init__(self, Table vocabulary not None, new_table):
        self.vocabulary, self.new_table = vocabulary, new_table
        self.rows = <int32_t*>zeroed(len(vocabulary.labels), 4)
        self.listed, self.truths, self.weights = Buffer(), Buffer(), Buffer()
        self.scores, self.marks = Buffer(), Buffer()

    def __dealloc__(self):
        PyMem_Free(self.rows)

    cdef int start_from(self, list tables) except -1:
        """Begin a new table with the sum of these."""
        cdef Py_ssize_t i
        for i in range(self.listed.size // 4):
            self.rows[(<int32_t*>self.listed.data)[i]] = 0
        self.listed.size, self.run, self.block = 0, NULL, None
        self.table, self.wide = self.new_table(self.vocabulary.settings), False
        self.is_column = self.vocabulary.is_column
        if tables:
            self.table.copy_from(tables[0])
            for i in range(1, len(tables)):
                recounting().run(_add_table, self.table, tables[i])
            self.table.begin()
        return 0

    cdef int add(self, const Log* log) except -1:
        cdef const char* at = log.items
        cdef const char* end = at + log.size
        cdef const char* own = NULL
        cdef int32_t tag
        cdef Run run
        cdef Fact fact
        while at < end:
            tag = int_at(at)
            if tag >= 0:
                at = self.add_samples(at, end, own)
            elif tag == RUN:
                memcpy(&run, at, sizeof(Run))
                own, at = at, at + run_size(&run)
                if not (self.run and int_at(self.run + 4) == run.width and not memcmp(self.run, own, at - own)):
                    self.open_run(own)
            elif tag == WEIGHTLESS:
                self.table.samples[COUNTED] += 1
                self.table.samples[WEIGHTED] += 1
                at += 4
            else:
                memcpy(&fact, at, sizeof(Fact))
                self.add_fact(fact)
                at += sizeof(Fact)
        return 0

    cdef Table total(self):
        self.flush()
        return self.table

    cdef inline int32_t row_for(self, int32_t row) except -2:
        """The table's row for one of the vocabulary's. -1 stays as it is."""
        return row if row < 0 else self.rows[row] - 1 if self.rows[row] else self.list_row(row)

    cdef int32_t list_row(self, int32_t row) except -2:
        """As `Table.row_of`, without the checks that the vocabulary has made."""
        cdef Table table = self.table
        label = self.vocabulary.labels[row]
        cdef Py_ssize_t own = table.index[label] if label in table.index else table.add_row(label)
        (<int32_t*>self.listed.extend(4))[0] = row
        self.rows[row] = own + 1
        return own

    # Samples

    cdef int open_run(self, const char* at) except -1:
        """Count the waiting samples, and start a block for those of another run."""
        cdef Layout layout = Layout.__new__(Layout)
        cdef Py_ssize_t j
        cdef Run run
        self.flush()
        memcpy(&run, at, sizeof(Run))
        layout.form, layout.width = <Form>run.form, run.width
        layout.rows = <int32_t*>resized(NULL, 2 * layout.width, 4)
        layout.order = layout.rows + layout.width
        memcpy(layout.rows, at + sizeof(Run), 8 * layout.width)
        for j in range(layout.width):
            layout.rows[j] = self.row_for(layout.rows[j])
        self.run, self.block = at, Block.__new__(Block)
        self.block.layout = layout
        self.block.is_float32, self.block.was_float32 = run.is_float32, run.was_float32
        return 0

    cdef const char* add_samples(self, const char* at, const char* end, const char* own) except NULL:
        """Move the next samples into the block. Returns where it stopped."""
        cdef Run run
        memcpy(&run, own, sizeof(Run))
        cdef bint multilabel = self.table.multilabel
        cdef Py_ssize_t i, n = 0, size = sample_size(&run, multilabel), width = run.width
        cdef Py_ssize_t start = scores_start(&run), scored = scores_size(&run)
        cdef Py_ssize_t most = min((end - at) // size, BLOCK_BYTES // size + 1)
        while n < most and int_at(at + n * size) >= 0:
            n += 1
        cdef int32_t* truths = <int32_t*>self.truths.extend(4 * n)
        cdef char* scores = <char*>self.scores.extend(scored * n)
        cdef char* weights = <char*>self.weights.extend((start - 4) * n)
        cdef char* marks = <char*>self.marks.extend(multilabel * width * n)
        cdef int32_t truth
        for i in range(n):
            truth = int_at(at)
            truths[i] = 0 if multilabel else 2 * self.row_for(truth >> 1) + (truth & 1)
            if run.has_weights:
                memcpy(weights + i * sizeof(Count), at + 4, sizeof(Count))
            if scored == 8:  # a known size needs no call
                memcpy(scores + 8 * i, at + start, 8)
            else:
                memcpy(scores + scored * i, at + start, scored)
            if multilabel:
                memcpy(marks + width * i, at + start + scored, width)
            at += size
        self.block.n += n
        if self.block.n * size >= BLOCK_BYTES:
            self.flush()
        return at

    cdef int flush(self) except -1:
        cdef Block block = self.block
        if block is not None and block.n:
            block.truths, block.scores = <int32_t*>self.truths.data, self.scores.data
            block.weights = <Count*>self.weights.data if self.weights.size else NULL
            block.marks = <uint8_t*>self.marks.data if self.table.multilabel else NULL
            plan_counting(self.table, block).commit()
            block.n = 0
        self.truths.size = self.scores.size = self.weights.size = self.marks.size = 0
        return 0

    # Facts

    cdef int add_fact(self, Fact fact) except -1:
        cdef Table table = self.table
        cdef int kind = FACT - fact.tag, total = kind - OF_TOTALS
        cdef Py_ssize_t row = self.row_for(fact.row), spare = self.spare_size
        if kind < OF_TOTALS:
            table.samples[kind] += fact.count.whole
        elif total == LOG_LOSS or total == BRIER:
            put_sum(table.totals + total, fact.count, 0, ADD, False)
        elif kind < MENTIONS:
            bump(table.totals + total, fact.count, False)
        elif kind == MENTIONS:
            if not table.rows[row].mentions:
                self.limit = table.limit
                if table.limit_if_all_live < table.limit:
                    self.set_limit(table.live + 1)
                    self.reserve_spare(spare)
                self.open()
            mention(table, row, fact.count.whole)
        elif kind == SUPPORT:
            bump(&table.row_at(row).support, fact.count, False)
        elif kind == UNKNOWN_WEIGHT:
            bump(&table.row_at(row).unknown, fact.count, False)
        elif kind == RANK:
            table.grow(fact.key + 1)
            bump(table.ranks + fact.key, fact.count, False)
        elif kind == PAIR:
            fact.tag, fact.key = FACT - NEGATIVES, pair_key(row, self.row_for(fact.key))
            self.add_to_bin(&table.pairs, UNLIMITED, fact)
        elif row == TOP:
            self.add_to_bin(&table.top.bins, table.top_limit, fact)
        else:
            self.add_to_bin(&table.rows[row].bins, table.limit, fact)
        return 0

    cdef int add_to_bin(self, Bins* bins, Py_ssize_t limit, Fact fact) except -1:
        cdef Py_ssize_t spare = self.spare_size
        cdef int side = FACT - fact.tag - NEGATIVES
        self.wide |= fact.count.frac != 0 or not is_narrow(self.table.totals[WEIGHT])
        self.make_room(bins, 1, limit, 0)
        self.reserve_spare(spare)
        cdef Room room = room_in(self.table, limit, self.spare)
        if bins.level:
            count_score(bins, score_from(fact.key), fact.key, side, fact.count, ADD, &room)
        else:
            change(bins, fact.key, side, fact.count, ADD, &room)
        fit(bins, &room)
        if less(bins.stored[side], fact.count):
            raise ValueError("the bins' weights overflow")
        return 0

    cdef inline int reserve_spare(self, Py_ssize_t before) except -1:
        if self.spare_size > before:
            self.spare_size *= 2
            self.spare = <char*>resized(self.spare, self.spare_size, 1)
        return 0


def _add_table(Table table, Table source):
    plan_merging(table, source, ADD).commit()


cdef bint is_exact(Table table) noexcept:
    """Whether no scores share a bin, so that facts can stand for the table."""
    cdef Py_ssize_t row
    for row in range(table.capacity):
        if table.rows[row].bins.level:
            return False
    return not table.top.bins.level


cdef inline int list_fact(Buffer facts, int kind, int32_t row, int64_t key, Count count) except -1:
    if not is_zero(count):
        (<Fact*>facts.extend(sizeof(Fact)))[0] = Fact(FACT - kind, row, key, count)
    return 0


cdef int by_key(const void* a, const void* b) noexcept nogil:
    return ((<Fact*>a).key > (<Fact*>b).key) - ((<Fact*>a).key < (<Fact*>b).key)


cdef int list_facts(Table table, Buffer facts) except -1:
    """Add an exact table's numbers that are not 0, with its own rows. Each row's bins are in order."""
    cdef Py_ssize_t i, j, start, size = len(table.labels)
    cdef const int64_t* slot
    cdef Row* row
    cdef int side
    facts.extend(0)
    for i in range(SAMPLES):
        list_fact(facts, OF_SAMPLES + i, -1, 0, exact(table.samples[i], 0))
    for i in range(TOTALS):
        list_fact(facts, OF_TOTALS + i, -1, 0, table.totals[i])
    for i in range(size):
        list_fact(facts, MENTIONS, i, 0, exact(table.rows[i].mentions, 0))
    for i in range(TOP, size):
        row = table.row_at(i)
        list_fact(facts, SUPPORT, i, 0, row.support)
        list_fact(facts, UNKNOWN_WEIGHT, i, 0, row.unknown)
        start = facts.size
        for j in range(row.bins.capacity):
            slot = slot_at(&row.bins, j)
            for side in range(2 if slot[0] else 0):
                list_fact(facts, NEGATIVES + side, i, slot[0], weight_in(slot, is_wide(&row.bins), side))
        qsort(facts.data + start, (facts.size - start) // sizeof(Fact), sizeof(Fact), by_key)
    for j in range(table.pairs.capacity):
        slot = slot_at(&table.pairs, j)
        if slot[0]:
            list_fact(
                facts, PAIR, (slot[0] >> 32) - 1, (slot[0] & 0xFFFFFFFF) - 1,
                weight_in(slot, is_wide(&table.pairs), 0),
            )
    for i in range(table.capacity):
        list_fact(facts, RANK, -1, i, table.ranks[i])
    return 0
