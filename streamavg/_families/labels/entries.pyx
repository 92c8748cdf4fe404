# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Samples as entries: the one form in which tables and windows take them.

An entry is (true code << 32 | predicted code). A single-label sample is one entry. A multilabel
sample is an entry for each label, with MISSING on the side that lacks it, or UNKNOWN_CELL as the
prediction where the truth is not known. Then comes a CLOSING entry with the sample's shape: how many
of its labels were tp, fp and fn, in 20 bits each. With unknown cells it is PARTIAL, and has four
numbers of 15 bits.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t

from streamavg._core.clock cimport Instant
from streamavg._core.count cimport Count, Increment, exact, grow_total, is_one, is_zero
from streamavg._core.memory cimport resized, view
from streamavg._core.sparse_counts cimport pair
from streamavg._core.vocabulary cimport (
    Cache, ColumnReader, IGNORED, LabelIndex, MISSING, UNDECLARED, WEIGHTLESS, cached, reader, spelled_with_bools,
)

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.label_lists import check_sample, refuse_indicator_lists
from streamavg._inputs.labels import label_set, quoted, split_sample


cdef object too_many_labels(bint with_unknown):
    if with_unknown:
        return ValueError(
            f"a sample with unknown cells can have at most {PARTIAL_MASK:,} of them, and as many "
            "hits or mistakes: count the columns in several states"
        )
    return ValueError(f"a sample has more than {SHAPE_MASK:,} labels: is it a whole batch?")


cdef object missing_truth():
    return ValueError("the true label is missing (None, NaN or null): drop such samples first")


@cython.final
cdef class Entries:
    """A batch's entries, with each sample's increment and time."""

    def __dealloc__(self):
        PyMem_Free(self.items)

    cdef int64_t counted(self) noexcept:
        cdef int64_t n = self.samples - self.skipped
        cdef Py_ssize_t row
        for row in range(min(self.singles, self.samples), self.samples):
            if self.items[row] != SKIPPED:
                n += self.increment(row).n - 1
        return n

    cdef Count widest_weight(self) noexcept:
        """The weight that takes most room: one with a fraction, else one other than 1, else 1."""
        cdef Count weight, widest = exact(1, 0)
        cdef Py_ssize_t row
        for row in range(self.first_weighted(), self.samples):
            weight = self.increment(row).weight
            if weight.frac:
                return weight
            widest = widest if is_one(weight) else weight
        return widest

    cdef Py_ssize_t mistakes(self, Py_ssize_t most) noexcept:
        """How many single-label entries are mistakes, counting no further than `most`."""
        cdef Py_ssize_t i = 0, found = 0
        while i < self.size and found < most:
            found += is_mistake(self.items[i])
            i += 1
        return found

    cdef Py_ssize_t most_shapes(self) noexcept:
        """A bound on the number of different shapes among multilabel samples."""
        cdef uint64_t parts = 0
        cdef Py_ssize_t i
        for i in range(self.size):
            parts |= self.items[i] if self.items[i] & CLOSING else 0
        if parts & PARTIAL:
            return self.samples
        return min(
            <uint64_t>self.samples,
            (shape_part(parts, 0) + 1) * (shape_part(parts, 1) + 1) * (shape_part(parts, 2) + 1),
        )

    cdef Count total_weight(self) except *:
        cdef Py_ssize_t row, first = self.first_weighted()
        cdef Count total = exact(first, 0)
        for row in range(first if self.skipped else 0):
            total.whole -= self.items[row] == SKIPPED
        for row in range(first, self.samples):
            if not self.skipped or self.items[row] != SKIPPED:
                grow_total(&total, self.increment(row).weight)
        return total

    cdef int read(self, ColumnReader true, ColumnReader pred, rows) except -1:
        """Take in two columns. `rows` has each row's number for a refusal, if that is not its own."""
        try:
            return self.add_sets(true, pred) if self.multilabel else self.add_pairs(true, pred)
        except (TypeError, ValueError) as error:
            raise in_row(self.samples if rows is None else rows[self.samples], error) from error.__cause__

    cdef int add_pairs(self, ColumnReader true, ColumnReader pred) except -1:
        cdef Py_ssize_t i = 0, n = self.capacity
        cdef int32_t t
        while True:
            if true.labels is None and pred.labels is None:
                i = add_known(self, true, pred, i, False, False)
            elif true.known != NULL and pred.known != NULL:
                i = add_known(self, true, pred, i, True, True)
            elif true.labels is None and pred.known != NULL:
                i = add_known(self, true, pred, i, False, True)
            self.size = self.samples = i
            if i == n:
                return 0
            t = true.code(i)
            if t == MISSING:
                raise missing_truth()
            if t == UNDECLARED:
                raise true.index.settings.undeclared(true.label(i))
            self.items[i] = SKIPPED if t == IGNORED else pair(t, max(pred.code(i), MISSING))
            self.skipped += t == IGNORED
            if t == IGNORED and self.counts_excused and pred.names_a_class(i):
                self.excused += self.increment(i).n
            i += 1

    cdef int add_sets(self, ColumnReader true, ColumnReader pred) except -1:
        cdef Py_ssize_t row, first, split
        for row in range(min(true.held_starts.size, pred.held_starts.size) - 1):
            first = self.size
            add_codes(self, true, row, True)
            split = self.size
            add_codes(self, pred, row, False)
            self.close_set(first, split, true.index)
        return 0

    cdef int close_set(self, Py_ssize_t first, Py_ssize_t split, LabelIndex index) except -1:
        """Turn the true codes from `first` and the predicted ones from `split` into a sample."""
        if index.itemized:
            return self.close_items(first, split)
        cdef Py_ssize_t i, end = self.size, out = first
        cdef uint64_t tp = 0, fp = 0, truths = 0, unknown = 0
        cdef bint is_unknown
        cdef uint64_t abstained = ABSTAINED if end == split + 1 and self.items[split] == MISSING else 0
        cdef int64_t code, at
        cdef int64_t base = index.fresh_marks(end - first) - first
        for i in range(first, end - (abstained != 0)):
            code = <int64_t>self.items[i]
            if code == IGNORED or code == UNDECLARED:
                continue
            if code <= WEIGHTLESS:
                if i < split:
                    raise missing_truth()
                raise ValueError("a predicted set holds a missing label: to abstain, give None alone")
            is_unknown, code = code >= NOT_KNOWN, code & ~NOT_KNOWN
            at = index.marks[code >> 1] - base
            if at < first:
                index.marks[code >> 1] = base + out
                self.items[out] = pair(code, is_unknown * UNKNOWN_CELL) if i < split else pair(MISSING, code)
                truths += i < split
                unknown += is_unknown
                fp += i >= split
                out += 1
            elif i >= split and self.items[at] & LOW_HALF == UNKNOWN_CELL:
                continue
            elif i < split or self.items[at] & LOW_HALF:
                refuse_indicator_lists(f"the label {quoted(index.labels[code >> 1])} is repeated")
            else:
                self.items[at] |= code
                tp += 1
        return self.close(out, tp, fp, truths - unknown - tp, unknown, abstained)

    cdef int close_items(self, Py_ssize_t first, Py_ssize_t split) except -1:
        """The same for two lists that pair by position, such as entities, whose classes may repeat."""
        cdef Py_ssize_t i, out = first
        cdef uint64_t tp = 0, fp = 0, fn = 0
        cdef int64_t true, pred
        if self.size - split != split - first:
            raise ValueError("the true and the predicted items do not pair up")
        for i in range(split - first):
            true, pred = max(<int64_t>self.items[first + i], 0), max(<int64_t>self.items[split + i], 0)
            if true == WEIGHTLESS or pred == WEIGHTLESS or (true and pred and true != pred):
                raise ValueError("the true and the predicted items do not pair up")
            if true or pred:
                self.items[out] = pair(true, pred)
                tp, fp, fn, out = tp + (true == pred), fp + (not true), fn + (not pred), out + 1
        return self.close(out, tp, fp, fn, 0, 0)

    cdef set slots_on(self, bint true_side):
        """The slots that get weight as truths, or as predictions."""
        cdef set slots = set()
        cdef Py_ssize_t i, row = 0
        for i in range(self.size):
            if not self.items[i] & CLOSING and not is_zero(self.increment(row).weight):
                slots.add(self.items[i] >> 33 if true_side else (self.items[i] & LOW_HALF) >> 1)
            row += self.closes(i)
        return slots - {0}


cdef inline Py_ssize_t add_known(
    Entries entries, ColumnReader true, ColumnReader pred, Py_ssize_t i,
    bint true_listed, bint pred_listed,
) noexcept:
    """Go on from row `i` while both labels are classes that were looked up before."""
    cdef Cache a = true.cache(true_listed), b = pred.cache(pred_listed)
    cdef Py_ssize_t n = entries.capacity
    cdef uint64_t* items = entries.items
    cdef int32_t t, p
    while i < n:
        t, p = cached(a, i, true_listed), cached(b, i, pred_listed)
        if t <= MISSING or p <= MISSING:
            break
        items[i] = pair(t, p)
        i += 1
    return i


cdef inline int add_codes(Entries entries, ColumnReader side, Py_ssize_t row, bint is_true) except -1:
    cdef int64_t i, code, start = side.starts[row], stop = side.starts[row + 1]
    if not (0 <= start <= stop <= side.held.size and entries.size + stop - start < entries.capacity):
        raise ValueError("the offsets of the label lists are out of order")
    for i in range(start, stop):
        code = side.code(i)
        if is_true and code == UNDECLARED:
            raise side.index.settings.undeclared(side.label(i))
        if side.unknown != NULL and side.unknown[i] and code > WEIGHTLESS:
            code += NOT_KNOWN
        entries.items[entries.size] = code
        entries.size += 1
    return 0


cdef Entries new_entries(Py_ssize_t capacity, bint multilabel):
    cdef Entries result = Entries.__new__(Entries)
    result.items = <uint64_t*>resized(NULL, capacity, 8)
    result.capacity, result.multilabel, result.singles = capacity, multilabel, INT64_MAX
    return result


cdef Entries read_batch(LabelIndex index, batch, increments, bint counts_excused):
    """The entries of a batch whose sides are `Column`s.

    The last rows of a condensed batch each stand for many samples, which `increments` sum up or,
    for samples of weight 1, the batch's `repeats`.
    """
    cdef ColumnReader true = reader(index, batch.true), pred = reader(index, batch.pred)
    cdef Py_ssize_t n = len(batch)
    cdef bint multilabel = index.settings.multilabel
    cdef Entries entries = new_entries(n + (true.held.size + pred.held.size) * multilabel, multilabel)
    if not multilabel and not n == true.held.size == pred.held.size:
        raise ValueError("the columns changed their length")
    if batch.weights is not None:
        entries.weights = view(batch.weights, sizeof(Count), n)
    if batch.repeats is not None:
        increments = np.zeros((len(batch.repeats), 4), np.uint64)
        increments[:, 0] = increments[:, 2] = batch.repeats
    if increments is not None:
        entries.increments = view(increments, sizeof(Increment))
        entries.singles = n - entries.increments.size
    entries.counts_excused = counts_excused
    entries.read(true, pred, batch.rows)
    return entries


cdef Entries one_entry(uint64_t entry, Instant at):
    cdef Entries result = new_entries(1, False)
    result.items[0], result.at = entry, at
    result.size = result.samples = 1
    return result


cdef inline bint is_odd(list labels) except -1:
    """Whether these may be indicators or (label, value) pairs, and not labels."""
    if not labels or type(labels[0]) is str or type(labels[0]) is int:
        return False
    return type(labels[0]) is tuple or spelled_with_bools(labels[0])


cdef list plain_set(sample):
    """The labels of a set or of a dict of bools. None for anything that needs a closer look."""
    if type(sample) is set or type(sample) is frozenset:
        return list(sample)
    if type(sample) is not dict:
        return None
    cdef list labels = []
    for label, mark in (<dict>sample).items():
        if mark is True:
            labels.append(label)
        elif mark is not False:
            return None
    return labels


cdef Entries sample_of_sets(LabelIndex index, y_true, y_pred):
    cdef list true, pred, unknown = []
    cdef int64_t code
    if index.itemized:
        true, pred = index.settings.items_of(y_true, y_pred)
    elif (true := plain_set(y_true)) is None or (pred := plain_set(y_pred)) is None:
        (true, unknown), pred = split_sample(y_true, index.settings.ignore), label_set(y_pred)
        if len(true) > 1 and (len(true) == len(pred) or y_pred is None) or is_odd(true) or is_odd(pred):
            check_sample(y_true, y_pred, index.settings)
    cdef Py_ssize_t known = len(true), split = known + len(unknown)
    cdef Entries entries = new_entries(split + len(pred) + 1, True)
    for label in true + unknown + pred:
        code = index.code(label)
        if entries.size < split and code == UNDECLARED:
            raise index.settings.undeclared(label)
        entries.items[entries.size] = code + NOT_KNOWN * (known <= entries.size < split and code > WEIGHTLESS)
        entries.size += 1
    entries.close_set(0, split, index)
    return entries


cdef set slots_of(Entries entries, Py_ssize_t first=0, Py_ssize_t row=0):
    """The slots that get weight from the entries from `first`, which belongs to the sample `row`."""
    cdef set slots = set()
    cdef Py_ssize_t i
    for i in range(first, entries.size):
        if not entries.items[i] & CLOSING and not is_zero(entries.increment(row).weight):
            slots.add(entries.items[i] >> 33)
            slots.add((entries.items[i] & LOW_HALF) >> 1)
        row += entries.closes(i)
    return slots
