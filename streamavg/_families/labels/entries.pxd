cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from streamavg._core.clock cimport Instant
from streamavg._core.count cimport Count, Increment, exact, is_one, negated
from streamavg._core.memory cimport View
from streamavg._core.sparse_counts cimport pair
from streamavg._core.vocabulary cimport ColumnReader, LabelIndex


cdef extern from *:
    """
    #define CLOSING ((uint64_t)1 << 63)
    #define ABSTAINED ((uint64_t)1 << 62)
    #define PARTIAL ((uint64_t)1 << 61)
    #define SKIPPED (~(uint64_t)0)
    #define BOOL_BITS ((uint64_t)1 << 32 | 1)
    #define LOW_HALF ((uint64_t)0xFFFFFFFF)
    #define SHAPE_MASK (((uint64_t)1 << 20) - 1)
    #define PARTIAL_MASK (((uint64_t)1 << 15) - 1)
    #define NOT_KNOWN ((int64_t)1 << 40)
    """
    const uint64_t CLOSING, ABSTAINED, PARTIAL, BOOL_BITS, LOW_HALF, SHAPE_MASK, PARTIAL_MASK
    const int64_t NOT_KNOWN  # added to the true code of an unknown cell, until its sample is closed
    const uint64_t SKIPPED  # a sample whose truth is ignored

cdef enum:
    UNKNOWN_CELL = 1  # in place of a multilabel entry's predicted code


cdef inline uint64_t shape(uint64_t tp, uint64_t fp, uint64_t fn, uint64_t unknown) noexcept nogil:
    if unknown:
        return CLOSING | PARTIAL | tp << 45 | fp << 30 | fn << 15 | unknown
    return CLOSING | tp << 40 | fp << 20 | fn


cdef inline uint64_t shape_part(uint64_t entry, int part) noexcept nogil:
    """Part 0 is tp, 1 is fp, 2 is fn and 3 is the unknown cells."""
    if entry & PARTIAL:
        return entry >> (45 - 15 * part) & PARTIAL_MASK
    return entry >> (40 - 20 * part) & SHAPE_MASK if part < 3 else 0


cdef inline bint shape_fits(uint64_t tp, uint64_t fp, uint64_t fn, uint64_t unknown) noexcept nogil:
    return tp | fp | fn | unknown <= (PARTIAL_MASK if unknown else SHAPE_MASK)


cdef inline uint64_t recoded(uint64_t entry, int32_t* codes) noexcept nogil:
    """The entry with each slot's code from `codes`, and without its `BOOL_BITS`."""
    return pair(codes[entry >> 33], codes[(entry & LOW_HALF) >> 1])


cdef inline bint is_mistake(uint64_t entry) noexcept nogil:
    return entry >> 33 != (entry & LOW_HALF) >> 1


cdef inline bint all_correct(uint64_t entry) noexcept nogil:
    return shape_part(entry, 1) == 0 and shape_part(entry, 2) == 0


cdef inline Increment one_sample(Count weight) noexcept nogil:
    return Increment(weight, 1, not is_one(weight))


cdef inline Increment undone(Increment increment) noexcept nogil:
    return Increment(negated(increment.weight), -increment.n, -increment.weighted)


cdef object too_many_labels(bint with_unknown)
cdef object missing_truth()


@cython.final
cdef class Entries:
    cdef uint64_t* items
    cdef Py_ssize_t size, samples, skipped, capacity
    cdef bint multilabel
    cdef bint counts_excused
    cdef int64_t excused  # the skipped samples that were predicted as a class, if they are counted
    cdef View weights, micros, rest
    cdef Instant at  # the time of every row, where there are no `micros`
    cdef View increments  # of the last rows of a condensed batch, each of which stands for many
    cdef Py_ssize_t singles  # the rows before those

    cdef int64_t counted(self) noexcept
    cdef Count widest_weight(self) noexcept
    cdef Py_ssize_t mistakes(self, Py_ssize_t most) noexcept
    cdef Py_ssize_t most_shapes(self) noexcept
    cdef Count total_weight(self) except *
    cdef int read(self, ColumnReader true, ColumnReader pred, rows) except -1
    cdef int add_pairs(self, ColumnReader true, ColumnReader pred) except -1
    cdef int add_sets(self, ColumnReader true, ColumnReader pred) except -1
    cdef int close_set(self, Py_ssize_t first, Py_ssize_t split, LabelIndex index) except -1
    cdef int close_items(self, Py_ssize_t first, Py_ssize_t split) except -1
    cdef set slots_on(self, bint true_side)

    cdef inline bint closes(self, Py_ssize_t i) noexcept:
        return not self.multilabel or self.items[i] & CLOSING != 0

    cdef inline Increment increment(self, Py_ssize_t row) noexcept:
        if row >= self.singles:
            return (<Increment*>self.increments.data)[row - self.singles]
        return one_sample(exact(1, 0) if self.weights is None else (<Count*>self.weights.data)[row])

    cdef inline Count* weights_from(self, Py_ssize_t row) noexcept:
        return NULL if self.weights is None else <Count*>self.weights.data + row

    cdef inline Py_ssize_t first_weighted(self) noexcept:
        """The rows before this one are single samples of weight 1."""
        return min(self.singles, self.samples) if self.weights is None else 0

    cdef inline Instant time(self, Py_ssize_t row) noexcept:
        if self.micros is None:
            return self.at
        return Instant((<int64_t*>self.micros.data)[row], (<double*>self.rest.data)[row])

    cdef inline int close(
        self, Py_ssize_t at, uint64_t tp, uint64_t fp, uint64_t fn, uint64_t unknown, uint64_t flags
    ) except -1:
        if tp + fp + fn > SHAPE_MASK or not shape_fits(tp, fp, fn, unknown):
            raise too_many_labels(unknown)
        self.items[at] = shape(tp, fp, fn, unknown) | flags
        self.size = at + 1
        self.samples += 1
        return 0


cdef Entries new_entries(Py_ssize_t capacity, bint multilabel)
cdef Entries read_batch(LabelIndex index, batch, increments, bint counts_excused)
cdef Entries one_entry(uint64_t entry, Instant at)
cdef list plain_set(sample)
cdef Entries sample_of_sets(LabelIndex index, y_true, y_pred)
cdef set slots_of(Entries entries, Py_ssize_t first=*, Py_ssize_t row=*)
