# The plans that count blocks. They reserve all the memory that counting will need.


@cython.internal
@cython.no_gc
cdef class Change(Plan):
    """A plan for one table, with the memory that coarsening may need."""

    cdef ScoreTable table
    cdef uint64_t version
    cdef bint wide
    cdef Py_ssize_t spare_size
    cdef char* spare
    cdef Py_ssize_t limit  # each class's, afterwards
    cdef bint is_column

    def __dealloc__(self):
        PyMem_Free(self.spare)

    cdef int check(self) except -1:
        if self.version != self.table.version:
            raise RuntimeError("the counts changed after this plan was made")
        return 0

    @cython.final
    cdef int start(self, ScoreTable table, int64_t n, Count weight, bint has_fractions) except -1:
        """`n` samples of this weight are to be added."""
        self.table, self.version, self.limit = table, table.version, table.limit
        cdef Count total = table.totals[WEIGHT]
        if table.samples[COUNTED] + n > MOST_SAMPLES:
            raise ValueError("the number of samples would pass 2**61")
        if not table.is_faded:
            grow_total(&total, weight)
        self.wide = table.is_faded or has_fractions or not is_narrow(total)
        return 0

    @cython.final
    cdef inline int make_room(self, Bins* bins, Py_ssize_t coming, Py_ssize_t limit, int level) except -1:
        """Reserve for this many keys, which come at this level."""
        cdef Room room = Room(limit, NULL, self.table.is_faded)
        cdef Py_ssize_t most = reserve(bins, coming, self.wide, &room)
        if most > limit or level > bins.level:
            self.spare_size = max(self.spare_size, (most + 1) * bins.stride)
        return 0

    @cython.final
    cdef int set_limit(self, Py_ssize_t live) except -1:
        """More classes may leave fewer bins for each."""
        cdef Py_ssize_t row
        self.limit = self.table.limit_for(live)
        if self.limit < self.table.limit:
            for row in range(len(self.table.labels)):
                if self.table.rows[row].bins.count > self.limit:
                    self.make_room(&self.table.rows[row].bins, 0, self.limit, 0)
        return 0

    @cython.final
    cdef inline int finish(self) except -1:
        if self.spare_size:
            self.spare = <char*>resized(NULL, self.spare_size, 1)
        return 0

    @cython.final
    cdef inline void open(self) noexcept:
        """The first step of `apply`."""
        cdef ScoreTable table = self.table
        cdef Room room = Room(self.limit, self.spare, table.is_faded)
        cdef Py_ssize_t row
        if self.limit < table.limit:
            for row in range(table.capacity):
                fit(&table.rows[row].bins, &room)
        table.limit, table.has_unused_labels = self.limit, False
        table.version += 1
        if not table.live:
            table.is_column = self.is_column


@cython.final
@cython.internal
@cython.no_gc
cdef class Counting(Change):
    cdef Block first

    cdef void apply(self) noexcept:
        cdef Block block = self.first
        self.open()
        while block is not None:
            count_block(self.table, block, 0, block.n, ADD, self.spare)
            block = block.next


cdef Counting plan_counting(ScoreTable table, Block first):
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


cdef Py_ssize_t classes_after(ScoreTable table, Block block) except -1:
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


cdef bint revert_block(ScoreTable table, Block block) except -1:
    cdef Py_ssize_t live = table.live
    if not count_block(table, block, 0, 1, CHECK, NULL):
        return False
    count_block(table, block, 0, 1, REMOVE, NULL)
    if not table.adds_up():
        count_block(table, block, 0, 1, ADD, NULL)  # it fitted before, so nothing is coarsened
        return False
    if table.live < live:
        table.limit = table.limit_for(table.live)
    return True
