# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The plans that count blocks or merge tables. They reserve all the memory that will be needed."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint64_t

from streamavg._core.commit cimport Plan
from streamavg._core.count cimport Count, as_faded, exact, faded, grow_total, is_zero
from streamavg._core.memory cimport resized, zeroed
from streamavg._families.scores.audit cimport adds_up
from streamavg._families.scores.bins cimport ADD, CHECK, REMOVE, Bins, Mode, Room, add_bins, change
from streamavg._families.scores.bins cimport fit, is_wide, reserve, slot_at, weight_in
from streamavg._families.scores.block cimport COLUMN, IGNORED, Block
from streamavg._families.scores.counting cimport count_block
from streamavg._families.scores.steps cimport reserve_steps
from streamavg._families.scores.table cimport COUNTED, FLOAT32, LOG_LOSS, MOST_SAMPLES, TOTALS
from streamavg._families.scores.table cimport UNLIMITED, WEIGHT, Row, Table, is_narrow, mention
from streamavg._families.scores.table cimport pair_key, put, put_totals, room_in


@cython.no_gc
cdef class Change(Plan):
    """A plan for one table, with the memory that coarsening may need."""

    def __dealloc__(self):
        PyMem_Free(self.spare)

    cdef int check(self) except -1:
        if self.version != self.table.version:
            raise RuntimeError("the counts changed after this plan was made")
        return 0

    cdef int start(self, Table table, int64_t n, Count weight, bint has_fractions) except -1:
        """`n` samples of this weight are to be added."""
        self.table, self.version, self.limit = table, table.version, table.limit
        cdef Count total = table.totals[WEIGHT]
        if table.samples[COUNTED] + n > MOST_SAMPLES:
            raise ValueError("the number of samples would pass 2**61")
        if not table.is_faded:
            grow_total(&total, weight)
        self.wide = table.is_faded or has_fractions or not is_narrow(total)
        return 0

    cdef int make_room(self, Bins* bins, Py_ssize_t coming, Py_ssize_t limit, int level) except -1:
        """Reserve for this many keys, which come at this level."""
        cdef Room room = room_in(self.table, limit, NULL)
        cdef Py_ssize_t most = reserve(bins, coming, self.wide, &room)
        if most > limit or level > bins.level:
            self.spare_size = max(self.spare_size, (most + 1) * bins.stride)
            if not bins.level:
                reserve_steps(&bins.steps, room.cuts, is_wide(bins))
        return 0

    cdef int set_limit(self, Py_ssize_t live) except -1:
        """More classes may leave fewer bins for each."""
        cdef Py_ssize_t row
        self.limit = self.table.limit_for(live)
        if self.limit < self.table.limit:
            for row in range(len(self.table.labels)):
                if self.table.rows[row].bins.count > self.limit:
                    self.make_room(&self.table.rows[row].bins, 0, self.limit, 0)
        return 0

    cdef int finish(self) except -1:
        if self.spare_size:
            self.spare = <char*>resized(NULL, self.spare_size, 1)
        return 0

    cdef void open(self) noexcept:
        """The first step of `apply`."""
        cdef Table table = self.table
        cdef Room room = room_in(table, self.limit, self.spare)
        cdef Py_ssize_t row
        if self.limit < table.limit:
            for row in range(table.capacity):
                fit(&table.rows[row].bins, &room)
        table.limit, table.has_unused_labels = self.limit, False
        table.version += 1
        if not table.live:
            table.is_column = self.is_column


@cython.final
@cython.no_gc
cdef class Counting(Change):
    cdef void apply(self) noexcept:
        cdef Block block = self.first
        self.open()
        while block is not None:
            count_block(self.table, block, 0, block.n, ADD, self.spare)
            block = block.next


cdef Counting plan_counting(Table table, Block first):
    cdef Counting plan = Counting.__new__(Counting)
    cdef Count weight = exact(0, 0)
    cdef uint64_t fractions = 0
    cdef Py_ssize_t i, n = 0, n_before
    cdef Block block = first
    cdef Bins* bins
    while block is not None:
        n_before = n
        for i in range(block.n):
            n += block.truths[i] != IGNORED
        if not block.weights:
            grow_total(&weight, exact(n - n_before, 0))
        elif not table.is_faded:
            for i in range(block.n):
                if block.truths[i] >= 0:
                    grow_total(&weight, block.weights[i])
                    fractions |= block.weights[i].frac
        for i in range(block.layout.width):
            table.rows[block.layout.rows[i]].bins.coming = 0
        block = block.next
    plan.start(table, n, weight, fractions != 0)
    plan.first, plan.is_column = first, first is not None and first.layout.form == COLUMN
    if table.limit_if_all_live < table.limit:
        plan.set_limit(classes_after(table, first))
    block = first
    while block is not None:
        for i in range(block.layout.width):
            bins = &table.rows[block.layout.rows[i]].bins
            bins.coming += block.n
            plan.make_room(bins, bins.coming, plan.limit, 0)
        block = block.next
    if not plan.is_column:
        plan.make_room(&table.top.bins, n, table.top_limit, 0)
        if not table.multilabel:
            plan.make_room(&table.pairs, min(n, (len(table.labels) + 1) ** 2), UNLIMITED, 0)
    plan.finish()
    return plan


cdef Py_ssize_t classes_after(Table table, Block block) except -1:
    cdef Py_ssize_t i
    rows = set(table.classes().values())
    while block is not None:
        has_weight = False
        for i in range(block.n):
            if block.truths[i] >= 0:
                has_weight = True
                if not table.multilabel:
                    rows.add(block.truths[i] >> 1)
        for i in range(block.layout.width if has_weight else 0):
            rows.add(block.layout.rows[i])
        block = block.next
    return len(rows)


cdef bint revert_block(Table table, Block block) except -1:
    cdef Py_ssize_t live = table.live
    cdef int64_t narrow = table.samples[FLOAT32]  # the same score may come back in another type
    block.was_float32 = narrow > 0 and (block.was_float32 or narrow == table.samples[COUNTED])
    if not count_block(table, block, 0, 1, CHECK, NULL):
        return False
    count_block(table, block, 0, 1, REMOVE, NULL)
    if not adds_up(table):
        count_block(table, block, 0, 1, ADD, NULL)  # it fitted before, so nothing is coarsened
        return False
    if table.live < live:
        table.limit = table.limit_for(table.live)
    return True


@cython.final
@cython.internal
cdef class Merging(Change):
    """Adds one table to another, or takes it out. An exact table may be added to a faded one."""

    cdef Table source
    cdef uint64_t source_version
    cdef Mode mode
    cdef int32_t* rows  # where each of the source's rows goes

    def __dealloc__(self):
        PyMem_Free(self.rows)

    cdef int check(self) except -1:
        if self.source_version != self.source.version:
            raise RuntimeError("the counts changed after this plan was made")
        return Change.check(self)

    cdef inline Count converted(self, Count count) noexcept:
        return as_faded(count) if self.table.is_faded and not self.source.is_faded else count

    cdef void apply(self) noexcept:
        cdef Table table = self.table, source = self.source
        cdef Count totals[TOTALS]
        cdef Py_ssize_t i
        self.open()
        for i in range(TOTALS):
            totals[i] = self.converted(source.totals[i])
        if table.is_faded and not source.is_faded:
            for i in range(LOG_LOSS, TOTALS, 2):
                totals[i] = faded(source.loss(i))
        put_totals(table, source.samples, totals, self.mode)
        for i in range(source.live):
            put(table.ranks + i, self.converted(source.ranks[i]), self.mode, table.is_faded)
        for i in range(source.capacity):
            if source.rows[i].mentions:
                mention(table, self.rows[i], source.rows[i].mentions * (1 if self.mode == ADD else -1))
                self.merge_row(table.rows + self.rows[i], source.rows + i, table.limit)
        self.merge_row(&table.top, &source.top, table.top_limit)
        self.change_each(&table.pairs, &source.pairs, True)

    cdef void merge_row(self, Row* row, const Row* source, Py_ssize_t limit) noexcept:
        put(&row.support, self.converted(source.support), self.mode, self.table.is_faded)
        put(&row.unknown, self.converted(source.unknown), self.mode, self.table.is_faded)
        if self.table.is_faded:
            row.recency = max(row.recency, source.recency if self.source.is_faded else 1.0)
            row.named = max(row.named, source.named if self.source.is_faded else 1.0)
        cdef Room room = room_in(self.table, limit, self.spare)
        if self.mode == ADD:
            add_bins(&row.bins, &source.bins, room.is_faded and not self.source.is_faded, &room)
        else:
            self.change_each(&row.bins, &source.bins, False)

    cdef void change_each(self, Bins* bins, const Bins* source, bint are_pairs) noexcept:
        """For bins at level 0, with no limit."""
        cdef Room room = room_in(self.table, UNLIMITED, NULL)
        cdef Py_ssize_t i
        cdef int64_t key
        cdef Count weight
        cdef int side
        for i in range(source.capacity):
            key = slot_at(source, i)[0]
            if not key:
                continue
            if are_pairs:
                key = pair_key(self.moved((key >> 32) - 1), self.moved((key & 0x7FFFFFFF) - 1))
            for side in range(2):
                weight = weight_in(slot_at(source, i), is_wide(source), side)
                if not is_zero(weight):
                    change(bins, key, side, self.converted(weight), self.mode, &room)

    cdef inline int64_t moved(self, int64_t row) noexcept:
        return row if row < 0 else self.rows[row]

    cdef int reserve_for(self, Bins* bins, const Bins* source, Py_ssize_t limit) except -1:
        if source.count or source.level:
            self.wide |= is_wide(source)
            self.make_room(bins, source.count, limit, source.level)
        return 0


cdef Change plan_merging(Table table, Table source, Mode mode):
    assert table is not source and (table.is_faded or not source.is_faded)
    assert table.settings.exact_at == source.settings.exact_at
    table.begin()
    cdef Merging plan = Merging.__new__(Merging)
    cdef Py_ssize_t row, live = table.live
    classes = source.classes()
    if live and classes:
        if table.is_column != source.is_column:
            raise table.settings.mixed_forms(table.is_column)
        if table.is_column:
            table.settings.check_two_classes(table.classes() | classes)
    plan.source, plan.source_version, plan.mode = source, source.version, mode
    plan.is_column = source.is_column
    plan.rows = <int32_t*>zeroed(source.capacity, sizeof(int32_t))
    for label in classes:  # before any is listed, since a stored table may hold twins of its own
        if label not in table.index:
            table.check_new(label)
    for label, row in classes.items():
        plan.rows[row] = table.index[label] if label in table.index else table.add_row(label)
        live += not table.rows[plan.rows[row]].mentions
    if mode == REMOVE:
        plan.start(table, 0, exact(0, 0), False)
        for row in classes.values():
            live -= table.rows[plan.rows[row]].mentions == source.rows[row].mentions
        plan.set_limit(live)
        return plan
    plan.start(table, source.samples[COUNTED], source.totals[WEIGHT], False)
    plan.set_limit(live)
    for row in classes.values():
        plan.reserve_for(&table.rows[plan.rows[row]].bins, &source.rows[row].bins, plan.limit)
    plan.reserve_for(&table.top.bins, &source.top.bins, table.top_limit)
    plan.reserve_for(&table.pairs, &source.pairs, UNLIMITED)
    plan.finish()
    return plan
