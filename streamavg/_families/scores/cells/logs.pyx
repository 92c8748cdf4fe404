# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Every cell's log, the tables of the large cells, and the plans that add samples to them."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from streamavg._core.commit cimport Plan
from streamavg._core.count cimport Count, bump, exact, grow_total, is_one, read_weight
from streamavg._core.memory cimport View, memory, prefetch, resized, view
from streamavg._families.scores.block cimport COLUMN, IGNORED, WEIGHTLESS, Block, weight_at
from streamavg._families.scores.cells.log cimport RUN, Log, Run, int_at, put_int, run_size
from streamavg._families.scores.cells.log cimport sample_size, score_in, scores_size, scores_start
from streamavg._families.scores.cells.sums cimport Buffer, Sum
from streamavg._families.scores.keys cimport bits_of
from streamavg._families.scores.planning cimport Change
from streamavg._families.scores.reading cimport sample_block
from streamavg._families.scores.store cimport ScoreTable
from streamavg._families.scores.table cimport COUNTED, WEIGHT, Table, mention

import numpy as np

cdef enum:
    SMALL_LOG = 1 << 14  # bytes: a table is seldom smaller than this
    PROBED = 512  # scores that tell whether many are tied
    AHEAD = 16


cdef class BlockReader(ScoreTable):
    """A table that reads and checks samples, and then hands them over in place of a plan."""

    cdef Plan plan_blocks(self, Block first):
        cdef Checked checked = Checked.__new__(Checked)
        checked.first = first
        return checked


@cython.final
@cython.internal
cdef class Checked(Plan):
    cdef Block first


cdef class CellLogs:
    """The vocabulary is a table with no bins: only the labels, and the sums that its checks read."""

    def __init__(self, Table vocabulary not None, new_table):
        self.vocabulary, self.new_table, self.tables = vocabulary, new_table, {}
        self.touched, self.met, self.gains, self.gainers = Buffer(), Buffer(), Buffer(), Buffer()

    def __dealloc__(self):
        cdef Py_ssize_t cell
        for cell in range(self.count):
            PyMem_Free(self.logs[cell].items)
        PyMem_Free(self.logs)

    # Reading

    def sizes(self, cells):
        cdef View given = view(np.ascontiguousarray(cells, np.int64), 8)
        result = np.empty(given.size, np.int64)
        cdef int64_t* out = <int64_t*>memory(result)
        cdef Py_ssize_t i, cell
        for i in range(given.size):
            cell = (<int64_t*>given.data)[i]
            out[i] = self.logs[cell].n if 0 <= cell < self.count else 0
        return result

    def store(self, cells):
        cdef View given = view(np.ascontiguousarray(cells, np.int64), 8)
        return self.table_of(self.new_sum(), <int64_t*>given.data, given.size)

    @property
    def large(self):
        """The cells that have a table."""
        return sorted(self.tables)

    cdef Sum new_sum(self):
        return Sum(self.vocabulary, self.new_table)

    cdef Table table_of(self, Sum total, const int64_t* cells, Py_ssize_t count):
        cdef Py_ssize_t i
        tables = []
        for i in range(count if self.tables else 0):
            if cells[i] in self.tables:
                tables.append(self.tables[cells[i]])
        total.start_from(tables)
        for i in range(count):
            if i + AHEAD < count and 0 <= cells[i + AHEAD] < self.count:
                prefetch(self.logs[cells[i + AHEAD]].items)
            if 0 <= cells[i] < self.count:
                total.add(self.logs + cells[i])
        return total.total()

    cdef Table table_to_read(self, Sum total, int64_t cell):
        """One cell's table, which the caller must not change."""
        if self.tables and cell in self.tables and not self.logs[cell].size:
            return self.tables[cell]
        return self.table_of(total, &cell, 1)

    # Planning

    cdef int begin(self) except -1:
        """Forget what the last plan wrote, unless it was committed."""
        cdef Py_ssize_t i
        cdef Log* log
        for i in range(self.touched.size // 8):
            log = self.logs + (<int64_t*>self.touched.data)[i]
            log.end, log.wanted, log.coming, log.run = log.size, 0, 0, 0
        for i in range(self.gainers.size // 8):
            memset(<Gain*>self.gains.data + (<int64_t*>self.gainers.data)[i], 0, sizeof(Gain))
        self.touched.size = self.gainers.size = 0
        self.coming, self.weight = 0, exact(0, 0)
        return 0

    cdef Log* touch(self, int64_t cell) except NULL:
        """The log of a cell that is to get samples. The caller adds them to its `coming`."""
        cdef Py_ssize_t count = max(cell + 1, self.count + self.count // 4)
        if not 0 <= cell < <int64_t>1 << 48:
            raise IndexError(f"there is no cell {cell}")
        if cell >= self.count:
            self.logs = <Log*>resized(self.logs, count, sizeof(Log))
            memset(self.logs + self.count, 0, (count - self.count) * sizeof(Log))
            self.count = count
        if not self.logs[cell].coming:
            (<int64_t*>self.touched.extend(8))[0] = cell
        return self.logs + cell

    cdef Gain* gain(self, Py_ssize_t row) except NULL:
        """The caller adds to its `mentions`."""
        cdef Py_ssize_t lacking = (row + 1) * sizeof(Gain) - self.gains.size
        if lacking > 0:
            memset(self.gains.extend(lacking), 0, lacking)
        if not (<Gain*>self.gains.data)[row].mentions:
            (<int64_t*>self.gainers.extend(8))[0] = row
        return <Gain*>self.gains.data + row

    def plan_one(self, int64_t cell, y_true, y_pred, w):
        cdef Count weight
        read_weight(w, &weight)
        self.vocabulary.begin()
        cdef Block block = sample_block(self.vocabulary, y_true, y_pred, weight, 1)
        self.begin()
        self.write_block(block, &cell)
        return self.plan_of(block.layout.form == COLUMN, None)

    def plan_checked(self, Checked checked not None, cells):
        """Plan to count a batch that the vocabulary, a `BlockReader`, has just read."""
        cdef View given = view(np.ascontiguousarray(cells, np.int64), 8)
        cdef Block block = checked.first
        cdef Py_ssize_t row = 0
        self.begin()
        while block is not None:
            if row + block.n > given.size:
                raise ValueError("the batch has more rows than cells")
            self.write_block(block, <int64_t*>given.data + row)
            row, block = row + block.n, block.next
        return self.plan_of(checked.first is not None and checked.first.layout.form == COLUMN, None)

    cdef int write_block(self, Block block, const int64_t* cells) except -1:
        cdef bint has_weights = block.weights and (block.n != 1 or not is_one(block.weights[0]))
        cdef Run run = Run(
            RUN, block.layout.width, block.layout.form, block.is_float32, block.was_float32, has_weights
        )
        if block.layout is not self.layout or memcmp(&run, &self.run, sizeof(Run)):
            self.layout, self.run, self.runs = block.layout, run, self.runs + 1
        cdef Py_ssize_t i, size = sample_size(&run, block.marks != NULL), n = block.n
        cdef const int32_t* truths = block.truths
        cdef Log* log
        self.count_gains(block)
        self.met.size = 0
        for i in range(n):  # first the room that each log needs
            if i + AHEAD < n and <uint64_t>cells[i + AHEAD] < <uint64_t>self.count:
                prefetch(&self.logs[cells[i + AHEAD]].wanted)
            if truths[i] == IGNORED:
                continue
            if <uint64_t>cells[i] >= <uint64_t>self.count or not self.logs[cells[i]].wanted:
                self.touch(cells[i])
                (<int64_t*>self.met.extend(8))[0] = cells[i]
            log = self.logs + cells[i]
            log.wanted += 4 if truths[i] == WEIGHTLESS else size
            log.coming += 1
        for i in range(self.met.size // 8):
            log = self.logs + (<int64_t*>self.met.data)[i]
            room_in_log(log, log.wanted + run_size(&run) * (log.run != self.runs))
            log.wanted = 0
        if size == 12 and not block.marks:  # the usual sample, whose loop then needs no call
            write_samples(self, block, cells, 4, 8)
        else:
            write_samples(self, block, cells, scores_start(&run), scores_size(&run))
        return 0

    cdef int count_gains(self, Block block) except -1:
        """What the vocabulary would count of a block."""
        cdef Py_ssize_t i, j, width = block.layout.width
        cdef int64_t counted = 0, weighed = 0, positives = 0
        cdef int32_t truth, positive = block.layout.rows[0] if width else -1, negative = 0, other
        cdef bint is_plain = block.layout.form == COLUMN and not block.weights
        cdef Gain* gain
        for i in range(block.n):  # it is vectorized
            truth = block.truths[i]
            counted += truth != IGNORED
            weighed += truth >= 0
            positives += truth >> 1 == positive
            other = (truth >= 0) & (truth >> 1 != positive)
            negative |= truth >> 1 & -other
        self.coming += counted
        for j in range(width if weighed else 0):
            self.gain(block.layout.rows[j]).mentions += weighed
        if is_plain:
            grow_total(&self.weight, exact(weighed, 0))
            add_truths(self, positive, positives, exact(positives, 0))
            return add_truths(self, negative, weighed - positives, exact(weighed - positives, 0))
        for i in range(block.n):
            if block.truths[i] >= 0:
                grow_total(&self.weight, weight_at(block, i))
                if not block.marks:
                    add_truths(self, block.truths[i] >> 1, 1, weight_at(block, i))
                for j in range(width if block.marks else 0):
                    if block.marks[i * width + j] == 1:
                        gain = <Gain*>self.gains.data + block.layout.rows[j]
                        bump(&gain.support, weight_at(block, i), False)
        return 0

    cdef Plan plan_of(self, bint is_column, dict tables):
        """The plan to keep what has been written and, if they are given, to have these tables."""
        cdef Keeping plan = Keeping.__new__(Keeping)
        plan.start(self.vocabulary, self.coming, self.weight, False)
        plan.cells, plan.is_column, plan.tables = self, is_column, tables
        return plan

    # Housekeeping

    cdef int settle(self) except -1:
        """Count the logs that have outgrown their tables, of the cells in `met`."""
        cdef Sum total = None
        cdef int64_t cell
        cdef Table table
        cdef Log* log
        while self.met.size:
            self.met.size -= 8
            cell = (<int64_t*>(self.met.data + self.met.size))[0]
            if not self.needs_table(cell):
                self.logs[cell].due = self.logs[cell].size + self.logs[cell].size // 4
                continue
            total = self.new_sum() if total is None else total
            self.tables[cell] = table = self.table_of(total, &cell, 1)
            log = self.logs + cell
            PyMem_Free(log.items)
            log.items, log.due = NULL, bytes_in(table) // 3
            log.size = log.end = log.capacity = log.run = 0
        return 0

    cdef bint needs_table(self, int64_t cell) except -1:
        """A bin takes about three times the room of a score in a log.

        A cell that one batch has filled may get no more, so it is given longer.
        """
        cdef Table vocabulary = self.vocabulary
        cdef Py_ssize_t limit = min(vocabulary.limit_for(vocabulary.live), MOST_ROWS // 4)
        if cell in self.tables or self.logs[cell].n > (2 if self.logs[cell].due else 4) * limit:
            return True
        return repeats_itself(self.logs + cell, vocabulary.multilabel)


cdef inline int add_truths(CellLogs cells, Py_ssize_t row, int64_t n, Count weight) except -1:
    cdef Gain* gain
    if n:
        gain = cells.gain(row)
        gain.mentions += n
        bump(&gain.support, weight, False)
    return 0


cdef inline void write_samples(
    CellLogs store, Block block, const int64_t* cells, Py_ssize_t start, Py_ssize_t scored
) noexcept:
    """Into logs that have the room. A sample's scores have this start and this size."""
    cdef Py_ssize_t i, n = block.n, width = block.layout.width, marked = width if block.marks else 0
    cdef const int32_t* truths = block.truths
    cdef const char* scores = <char*>block.scores
    cdef int64_t runs = store.runs
    cdef Log* logs = store.logs
    cdef Log* log
    cdef char* at
    for i in range(n):
        if i + 2 * AHEAD < n and truths[i + AHEAD] != IGNORED:
            prefetch(logs + cells[i + 2 * AHEAD])
            log = logs + cells[i + AHEAD]
            prefetch(log.items + log.end + 32)
        if truths[i] == IGNORED:
            continue
        log = logs + cells[i]
        at = log.items + log.end
        if truths[i] == WEIGHTLESS:
            put_int(at, WEIGHTLESS)
            log.end += 4
            continue
        if log.run != runs:
            memcpy(at, &store.run, sizeof(Run))
            memcpy(at + sizeof(Run), block.layout.rows, 4 * width)
            memcpy(at + sizeof(Run) + 4 * width, block.layout.order, 4 * width)
            log.run, at = runs, at + run_size(&store.run)
        log.end = at - log.items + start + scored + marked
        put_int(at, truths[i])
        if start > 4:
            memcpy(at + 4, block.weights + i, sizeof(Count))
        memcpy(at + start, scores + i * scored, scored)
        if marked:
            memcpy(at + start + scored, block.marks + i * width, width)


cdef char* room_in_log(Log* log, Py_ssize_t size) except NULL:
    """Where the plan can write this many more bytes. It then moves `end`."""
    cdef Py_ssize_t capacity = max(log.end + size, log.capacity + log.capacity // 4 + 24)
    if log.end + size > log.capacity or not log.items:
        log.items, log.capacity = <char*>resized(log.items, capacity, 1), capacity
    return log.items + log.end


cdef Py_ssize_t bytes_in(Table table) noexcept:
    cdef Py_ssize_t row, size = table.top.bins.capacity * table.top.bins.stride
    for row in range(table.capacity):
        size += sizeof(table.rows[0]) + table.rows[row].bins.capacity * table.rows[row].bins.stride
    return size + table.pairs.capacity * table.pairs.stride


cdef bint repeats_itself(const Log* log, bint multilabel) noexcept:
    """Whether most of a log's first scores are tied, or it holds facts, which a table adds up."""
    cdef int64_t seen[4 * PROBED]
    cdef const char* at = log.items
    cdef Py_ssize_t j, place, probed = 0, tied = 0
    cdef int64_t bits
    cdef Run run
    memset(seen, 0, sizeof(seen))
    while at < log.items + log.size and probed < PROBED:
        if int_at(at) == RUN:
            memcpy(&run, at, sizeof(Run))
            at += run_size(&run)
        elif int_at(at) < 0:
            if int_at(at) != WEIGHTLESS:
                return True
            at += 4
        else:
            for j in range(run.width):
                bits = bits_of(score_in(at, &run, j))
                place = <uint64_t>bits * <uint64_t>0x9E3779B97F4A7C15ULL >> 53
                tied += seen[place] == bits
                seen[place] = bits
            probed += run.width
            at += sample_size(&run, multilabel)
    return 2 * tied >= probed


@cython.final
@cython.internal
@cython.no_gc
cdef class Keeping(Change):
    """Moves the ends of the logs past what the plan wrote. Its table is the vocabulary."""

    cdef CellLogs cells
    cdef dict tables  # the new ones, and after the commit the old ones, or None for no change

    cdef int check(self) except -1:
        Change.check(self)
        self.cells.met.size = 0
        self.cells.met.extend(self.cells.touched.size)  # room to list the cells that are due
        self.cells.met.size = 0
        return 0

    cdef void apply(self) noexcept:
        cdef CellLogs cells = self.cells
        cdef Table vocabulary = self.table
        cdef Py_ssize_t i
        cdef int64_t at
        cdef Log* log
        cdef Gain* gain
        self.open()
        for i in range(cells.touched.size // 8):
            at = (<int64_t*>cells.touched.data)[i]
            log = cells.logs + at
            log.size, log.n, log.coming = log.end, log.n + log.coming, 0
            if log.size > max(log.due, <Py_ssize_t>SMALL_LOG):
                (<int64_t*>(cells.met.data + cells.met.size))[0] = at
                cells.met.size += 8
        cells.touched.size = 0
        for i in range(cells.gainers.size // 8):
            at = (<int64_t*>cells.gainers.data)[i]
            gain = <Gain*>cells.gains.data + at
            mention(vocabulary, at, gain.mentions)
            bump(&vocabulary.rows[at].support, gain.support, False)
        vocabulary.samples[COUNTED] += cells.coming
        bump(&vocabulary.totals[WEIGHT], cells.weight, False)
        if self.tables is not None:
            cells.tables, self.tables = self.tables, cells.tables

    cdef int clean_up(self) except -1:
        return self.cells.settle()
