# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""A table that counts: with no window, and under `Last`."""

cimport cython

from streamavg._core.commit cimport Plan
from streamavg._core.count cimport Count, exact, read_weight
from streamavg._core.memory cimport memory
from streamavg._families.scores.bins cimport ADD, REMOVE
from streamavg._families.scores.block cimport IGNORED, MATRIX, WEIGHTLESS, Block, Layout, new_block
from streamavg._families.scores.block cimport score_at, weight_at
from streamavg._families.scores.counting cimport count_block
from streamavg._families.scores.planning cimport Counting, plan_counting, plan_merging, revert_block
from streamavg._families.scores.reading cimport matrix_block, sample_block, sample_blocks
from streamavg._families.scores.reading cimport scores_block
from streamavg._families.scores.table cimport COUNTED, TOP, Table

import numpy as np


cdef class ScoreTable(Table):
    """Each `plan...` method checks its input and reserves memory, and its plan then commits."""

    cdef Plan plan_blocks(self, Block first):
        return plan_counting(self, first)

    def plan_one(self, y_true, score, w, double factor=1.0, /):
        cdef Count weight
        read_weight(w, &weight)
        self.begin()
        return self.plan_blocks(sample_block(self, y_true, score, weight, factor))

    def check_scores(self, score):
        """Refuse a sample's scores if no truth could go with them."""
        self.begin()
        scores_block(self, frozenset(), score)

    def plan_matrix(self, truths, truth_labels, scores, names, weights, factors, rows):
        """Plan to count a batch. `matrix_block` describes the arguments."""
        self.begin()
        return self.plan_blocks(
            matrix_block(self, truths, truth_labels, scores, names, weights, factors, rows)
        )

    def plan_samples(self, list truths, list scores, weights, factors, rows):
        """Plan to count a batch whose samples are each as `plan_one` takes them."""
        self.begin()
        return self.plan_blocks(sample_blocks(self, truths, scores, weights, factors, rows))

    def plan_merge(self, Table other not None):
        return plan_merging(self, other, ADD)

    def plan_subtract(self, Table other not None):
        cdef Py_ssize_t row
        for row in range(TOP, len(self.labels)):
            if self.row_at(row).bins.level:
                return None
        return plan_merging(self, other, REMOVE)

    def revert(self, y_true, score, w):
        """Take a sample out, or return False if it cannot have been counted."""
        cdef Count weight
        read_weight(w, &weight)
        self.begin()
        return revert_block(self, sample_block(self, y_true, score, weight, 1))


cdef class LastScoreTable(ScoreTable):
    """The last n samples. They are kept, oldest first, and each is taken out as it leaves.

    That needs every score to have a bin of its own, so this table is never coarsened.
    """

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

    def copy_from(self, Table source not None):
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

        Each is (form, the columns' rows, whether it came as float32, truth, scores), or None if it
        has no weight. The form is 0 for one column, 1 for a row and 2 for a dict. The truth is
        (its row, whether it was a bool) or, in multilabel, a mark for each column.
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
                weight[len(samples)] = weight_at(block, i)
                if block.truths[i] < 0:
                    samples.append(None)
                    continue
                if block.marks:
                    truth = [block.marks[i * width + j] for j in range(width)]
                else:
                    truth = block.truths[i] >> 1, block.truths[i] & 1 != 0
                scores = [score_at(block, i * width + j) + 0.0 for j in range(width)]
                samples.append((<int>layout.form, columns, block.was_float32, truth, scores))
            block, start = block.next, 0
        return samples, weights

    def plan_stored(self, truths, truth_labels, scores, names, weights, bint is_dict, bint was_float32):
        """Plan to count a run of what `kept` gave, as `plan_samples` or else `plan_matrix` would."""
        self.begin()
        cdef Block block
        if is_dict:
            block = sample_blocks(self, truths, scores, weights, None, None)
        else:
            block = matrix_block(self, truths, truth_labels, scores, names, weights, None, None)
        cdef Block each = block
        while each is not None:
            each.was_float32, each = was_float32, each.next
        return self.plan_blocks(block)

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
