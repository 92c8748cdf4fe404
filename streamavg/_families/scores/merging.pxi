# Adding one table to another, or taking it out again. An exact table may be added to a faded one.


@cython.final
@cython.internal
cdef class Merging(Change):
    cdef ScoreTable source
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
        cdef ScoreTable table = self.table, source = self.source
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
                table.mention(self.rows[i], source.rows[i].mentions * (1 if self.mode == ADD else -1))
                self.merge_row(table.rows + self.rows[i], source.rows + i, table.limit)
        self.merge_row(&table.top, &source.top, table.top_limit)
        self.merge_bins(&table.pairs, &source.pairs, UNLIMITED, True)

    cdef void merge_row(self, Row* row, const Row* source, Py_ssize_t limit) noexcept:
        put(&row.support, self.converted(source.support), self.mode, self.table.is_faded)
        if self.table.is_faded:
            renew(row, source.recency if self.source.is_faded else 1)
        self.merge_bins(&row.bins, &source.bins, limit, False)

    cdef void merge_bins(self, Bins* bins, const Bins* source, Py_ssize_t limit, bint pairs) noexcept:
        cdef Room room = Room(limit, self.spare, self.table.is_faded)
        cdef Py_ssize_t i
        cdef int64_t key
        cdef Count weight
        cdef int side
        if source.level > bins.level:
            coarsen(bins, source.level, &room)
        for i in range(source.capacity):
            key = slot_at(source, i)[0]
            if not key:
                continue
            if pairs:
                key = pair_key(self.moved((key >> 32) - 1), self.moved((key & 0x7FFFFFFF) - 1))
            for side in range(2):
                weight = weight_in(slot_at(source, i), is_wide(source), side)
                if not is_zero(weight):
                    change(bins, key, side, self.converted(weight), self.mode, &room)
        if self.mode == ADD:
            fit(bins, &room)

    cdef inline int64_t moved(self, int64_t row) noexcept:
        return row if row < 0 else self.rows[row]

    cdef int reserve_for(self, Bins* bins, const Bins* source, Py_ssize_t limit) except -1:
        if source.count or source.level:
            self.wide |= is_wide(source)
            self.make_room(bins, source.count, limit, source.level)
        return 0


cdef Merging plan_merging(ScoreTable table, ScoreTable source, Mode mode):
    assert table is not source and (table.is_faded or not source.is_faded)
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
    for label, row in classes.items():
        plan.rows[row] = table.row_of(label)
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
