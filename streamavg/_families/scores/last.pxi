# The last n samples. They are kept, oldest first, and each is taken out of the table as it leaves.
# That needs every score to have a bin of its own, so this table is never coarsened.


cdef class LastScoreTable(ScoreTable):
    cdef Py_ssize_t span
    cdef Block oldest, newest
    cdef Py_ssize_t gone  # how many samples of the oldest block have left

    def __init__(self, settings, bint is_faded=False):
        ScoreTable.__init__(self, settings)
        self.span = settings.window.n

    cdef Plan plan_blocks(self, Block first):
        cdef Sliding plan = Sliding.__new__(Sliding)
        cdef Block block
        cdef Py_ssize_t left = self.span
        if first is not None and first.next is None and first.borrowed is None:  # one sample
            if first.truths[0] != IGNORED:
                plan.last, left = first, left - 1
            else:
                first = None
        else:
            blocks = []
            while first is not None:
                blocks.append(first)
                first = first.next
            while blocks and left:
                block = (<Block>blocks.pop()).newest(left)
                if block.n:
                    block.next, first, left = first, block, left - block.n
                    if plan.last is None:
                        plan.last = block
        plan.table, plan.counting, plan.oldest = self, plan_counting(self, first), self.oldest
        plan.leaving = max(self.samples[COUNTED] - left, 0)
        return plan

    def copy_from(self, ScoreTable source not None):
        ScoreTable.copy_from(self, source)
        cdef Block block = (<LastScoreTable?>source).oldest, copy
        cdef Py_ssize_t gone = (<LastScoreTable>source).gone
        while block is not None:
            copy = block.newest(block.n - gone)
            self.append(copy, copy)
            block, gone = block.next, 0

    @cython.final
    cdef inline void append(self, Block first, Block last) noexcept:
        if self.oldest is None:
            self.oldest = first
        else:
            self.newest.next = first
        self.newest = last

    def kept(self):
        """The samples, oldest first, and their weights.

        Each is (form, the columns' rows, truth, scores), or None if it has no weight. The form is
        0 for one column, 1 for a row and 2 for a dict. The truth is (its row, whether it was a
        bool) or, in multilabel, a 0 or 1 for each column.
        """
        cdef Block block = self.oldest
        cdef Layout layout = None
        cdef Py_ssize_t i, j, width, start = self.gone
        weights = np.empty((self.samples[COUNTED], 2), np.uint64)
        cdef Count* weight = <Count*>memory(weights)
        samples, columns = [], ()
        while block is not None:
            width = block.layout.width
            if block.layout is not layout:
                layout = block.layout
                columns = tuple([layout.rows[j] for j in range(width)])
            for i in range(start, block.n):
                weight[len(samples)] = block.weight(i)
                if block.truths[i] < 0:
                    samples.append(None)
                    continue
                if block.marks:
                    truth = [int(block.marks[i * width + j] != 0) for j in range(width)]
                else:
                    truth = block.truths[i] >> 1, block.truths[i] & 1 != 0
                scores = [block.score(i * width + j) + 0.0 for j in range(width)]
                samples.append((<int>layout.form, columns, truth, scores))
            block, start = block.next, 0
        return samples, weights

    def plan_weightless(self, Py_ssize_t n):
        """Plan to count samples of which nothing is known but that they had no weight."""
        self.begin()
        cdef Block block = new_block(Layout.__new__(Layout), n, False)
        cdef Py_ssize_t i
        block.layout.form, block.borrowed = MATRIX, ()
        for i in range(n):
            block.truths[i], block.weights[i] = WEIGHTLESS, exact(0, 0)
        return self.plan_blocks(block)


@cython.final
@cython.internal
@cython.no_gc
cdef class Sliding(Plan):
    cdef LastScoreTable table
    cdef Counting counting
    cdef Block last  # of the new blocks
    cdef Block oldest  # held, so that no block is freed inside the commit
    cdef Py_ssize_t leaving

    cdef int check(self) except -1:
        return self.counting.check()

    cdef void apply(self) noexcept:
        cdef LastScoreTable table = self.table
        cdef Py_ssize_t stop, leaving = self.leaving
        while leaving:
            stop = min(table.oldest.n, table.gone + leaving)
            count_block(table, table.oldest, table.gone, stop, REMOVE, NULL)
            leaving -= stop - table.gone
            table.gone = stop
            if stop == table.oldest.n:
                table.oldest, table.gone = table.oldest.next, 0
        self.counting.apply()
        if self.last is not None:
            table.append(self.counting.first, self.last)
