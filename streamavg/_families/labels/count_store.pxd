cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from streamavg._core.count cimport Count, Increment, bump, exact, is_zero, minus, to_double
from streamavg._core.memory cimport View, prefetch
from streamavg._core.sparse_counts cimport SparseCounts
from streamavg._core.vocabulary cimport MISSING
from streamavg._families.labels.entries cimport (
    ABSTAINED, BOOL_BITS, CLOSING, LOW_HALF, SKIPPED, UNKNOWN_CELL, all_correct,
)


cdef extern from *:
    """
    #define NEVER (INT64_MIN / 4)
    """
    const int64_t NEVER

cdef enum:
    BLOCK = 1024
    WIDEST_GRID = 2048  # slots: 16 MiB

ctypedef struct Row:
    Count tp
    Count fp  # in row 0, the weight of abstentions
    Count fn
    Count unknown  # of the multilabel samples whose truth for this class is not known
    int64_t seen  # under fading, when the class last came
    uint8_t changed
    uint8_t is_bool
    uint8_t is_background


cdef inline bint was_met(Row* row) noexcept nogil:
    return not (is_zero(row.tp) and is_zero(row.fp) and is_zero(row.fn))


cdef inline bint has_weight(Row* row) noexcept nogil:
    return was_met(row) or not is_zero(row.unknown)


cdef inline void spell(Row* row, bint as_bool) noexcept nogil:
    row.is_bool = as_bool and (row.is_bool or not has_weight(row))


cdef class CountStore:
    cdef readonly object settings
    cdef readonly bint multilabel, has_pairs, is_faded
    cdef readonly int64_t n, abstained, weighted
    cdef public int64_t excused  # the ignored samples that were predicted as a class
    cdef bint has_background
    cdef Count weight, correct
    cdef Count[3] dropped  # the tp, fp and fn of the faded classes that made room for new ones
    cdef list labels  # by slot; may run ahead of the rows while a batch is read
    cdef Row* rows
    cdef Py_ssize_t slots, capacity
    cdef SparseCounts cells  # mistakes by pair of codes or, in multilabel, samples by shape
    cdef double scale  # from a faded count to today's weight
    cdef int64_t horizon  # a class last seen before this does not occur
    cdef int32_t* changed  # rows changed since the cached macro averages were updated
    cdef Py_ssize_t changes
    cdef tuple macros  # see store_reads

    cdef int add_rows(self) except -1
    cdef int lay_out_cells(self, Py_ssize_t size, bint with_fractions) except -1
    cdef int trim_cells(self) except -1
    cdef void add_many(
        self, const uint64_t* entries, Py_ssize_t n, const Count* weights, int64_t sign
    ) noexcept
    cdef void refresh_scale(self) noexcept
    cdef object label(self, Py_ssize_t slot)
    cdef View fill(self, CountStore source, bint with_cells)

    @cython.final
    cdef inline int reserve_cells(self, Py_ssize_t new_cells, bint with_fractions) except -1:
        """Make room for this many more cells, among the slots that there are."""
        if self.cells.grid != NULL:
            if self.slots <= self.cells.side and not with_fractions:
                return 0
        elif self.cells.has_room(self.cells.size + new_cells, with_fractions):
            return 0
        return self.lay_out_cells(self.cells.size + new_cells, with_fractions)

    @cython.final
    cdef inline Row* mark_changed(self, Py_ssize_t slot) noexcept:
        cdef Row* row = self.rows + slot
        if not row.changed:
            row.changed = True
            self.changed[self.changes] = slot
            self.changes += 1
        return row

    @cython.final
    cdef inline void prefetch_entry(self, uint64_t entry) noexcept:
        """Start to fetch what a single-label entry will change."""
        if entry != SKIPPED:
            if self.slots > 4096:
                prefetch(self.rows + (entry >> 33))
                prefetch(self.rows + ((entry & LOW_HALF) >> 1))
            self.cells.prefetch_entry(entry)

    @cython.final
    cdef inline void add(self, uint64_t entry, Increment increment, bint is_faded) noexcept:
        """Count an entry. Every update, revert and expiry of a sample ends here."""
        cdef bint closing = entry & CLOSING != 0
        if closing or not self.multilabel:
            self.n += increment.n
            self.weighted += increment.weighted
            if entry & ABSTAINED if closing else entry & LOW_HALF == MISSING:
                self.abstained += increment.n
            bump(&self.weight, increment.weight, is_faded)
        if is_zero(increment.weight):
            return
        if closing:
            if all_correct(entry):
                bump(&self.correct, increment.weight, is_faded)
            self.cells.add(entry & ~ABSTAINED, increment.weight, is_faded)
            return
        cdef Row* true = self.mark_changed(entry >> 33)
        cdef Row* pred = self.mark_changed((entry & LOW_HALF) >> 1)
        if (entry & BOOL_BITS) | true.is_bool | pred.is_bool:
            if entry & LOW_HALF == UNKNOWN_CELL:
                if increment.n > 0:
                    spell(true, entry >> 32 & 1)
                bump(&true.unknown, increment.weight, is_faded)
                return
            if increment.n > 0 and true == pred:
                spell(true, entry & BOOL_BITS == BOOL_BITS)
            elif increment.n > 0:
                spell(true, entry >> 32 & 1)
                spell(pred, entry & 1)
        if true == pred:
            bump(&true.tp, increment.weight, is_faded)
            if not self.multilabel:
                bump(&self.correct, increment.weight, is_faded)
            return
        bump(&true.fn, increment.weight, is_faded)
        bump(&pred.fp, increment.weight, is_faded)
        if self.has_pairs:
            self.cells.add(entry & ~BOOL_BITS, increment.weight, is_faded)

    @cython.final
    cdef inline double number(self, Count count) noexcept:
        return to_double(count, self.is_faded) * self.scale

    @cython.final
    cdef inline bint occurs(self, Row* row) noexcept:
        return row.seen >= self.horizon and was_met(row)

    @cython.final
    cdef inline Count unanswered(self) noexcept:
        return exact(0, 0) if self.multilabel else self.rows[0].fp

    @cython.final
    cdef inline double rest_of(self, Count whole, Count part) noexcept:
        """whole - part, where faded counts that differ by rounding alone leave nothing."""
        cdef double rest = self.number(minus(whole, part, self.is_faded))
        return 0 if self.is_faded and rest < 1e-14 * self.number(whole) else rest

    @cython.final
    cdef inline double negatives(self, Row* row) noexcept:
        cdef Count involved = row.tp
        bump(&involved, row.fp, self.is_faded)
        bump(&involved, row.fn, self.is_faded)
        if self.multilabel:
            bump(&involved, row.unknown, self.is_faded)
        return self.rest_of(self.weight, involved)

    @cython.final
    cdef inline int parts(self) noexcept:
        """How many counts of a row are in use: `unknown` is only in multilabel."""
        return 3 + self.multilabel
