# Samples as entries: the one form in which tables and windows take them.
#
# An entry is (true code << 32 | predicted code). A single-label sample is one entry. A multilabel
# sample is an entry for each label, with MISSING on the side that lacks it, and then a CLOSING entry
# that holds the sample's shape: how many of its labels were tp, fp and fn, 20 bits each.

cdef extern from *:
    """
    #define CLOSING ((uint64_t)1 << 63)
    #define ABSTAINED ((uint64_t)1 << 62)
    #define SKIPPED (~(uint64_t)0)
    #define BOOL_BITS ((uint64_t)1 << 32 | 1)
    #define LOW_HALF ((uint64_t)0xFFFFFFFF)
    #define SHAPE_MASK (((uint64_t)1 << 20) - 1)
    """
    const uint64_t CLOSING, ABSTAINED, BOOL_BITS, LOW_HALF, SHAPE_MASK
    const uint64_t SKIPPED  # a sample whose truth is ignored


cdef inline uint64_t shape(uint64_t tp, uint64_t fp, uint64_t fn) noexcept nogil:
    return CLOSING | tp << 40 | fp << 20 | fn


cdef inline uint64_t shape_part(uint64_t entry, int part) noexcept nogil:
    """Part 0 is tp, 1 is fp and 2 is fn."""
    return entry >> (40 - 20 * part) & SHAPE_MASK


cdef inline bint is_mistake(uint64_t entry) noexcept nogil:
    return entry >> 33 != (entry & LOW_HALF) >> 1


cdef inline bint all_correct(uint64_t entry) noexcept nogil:
    return shape_part(entry, 1) == 0 and shape_part(entry, 2) == 0


cdef inline Increment one_sample(Count weight) noexcept nogil:
    return Increment(weight, 1, not is_one(weight))


cdef inline Increment undone(Increment increment) noexcept nogil:
    return Increment(negated(increment.weight), -increment.n, -increment.weighted)


cdef object missing_truth():
    return ValueError("the true label is missing (None, NaN or null): drop such samples first")


ctypedef struct Cache:  # a ColumnReader's fields, where the compiler can keep them in registers
    int64_t* values
    int32_t* known
    Memo* memo
    uint64_t size


cdef inline int32_t cached(Cache cache, Py_ssize_t i, bint listed) noexcept:
    cdef int64_t value = cache.values[i]
    if listed:
        return cache.known[value] + UNKNOWN if <uint64_t>value < cache.size else UNKNOWN
    cdef Memo* memo = cache.memo + memo_place(value, cache.size)
    return memo.code if memo.value == value else UNKNOWN


@cython.final
@cython.internal
cdef class ColumnReader:
    """Gives the code of each value in a column, and looks each distinct label up once."""

    cdef LabelIndex index
    cdef View held, held_starts
    cdef int64_t* values  # NULL where `labels` is the column itself
    cdef int64_t* starts
    cdef list labels  # None where the values are the labels
    cdef Py_ssize_t count  # of labels
    cdef int32_t* known

    def __dealloc__(self):
        PyMem_Free(self.known)

    cdef inline Py_ssize_t size(self) except -1:
        return len(self.labels) if self.values == NULL else self.held.size

    cdef object label(self, Py_ssize_t i):
        if self.values == NULL:
            return self.labels[i]
        return self.values[i] if self.labels is None else self.labels[self.values[i]]

    cdef inline Cache cache(self, bint listed) noexcept:
        cdef uint64_t size = self.count if listed else self.index.memo_size
        return Cache(self.values, self.known, self.index.memo, size)

    cdef inline int32_t code(self, Py_ssize_t i) except -2:
        if self.values == NULL:
            label = self.labels[i]
            if type(label) is float and is_large_float(label):
                raise ValueError("a short batch leaves a large float to the general path")
            return self.index.code(label)
        cdef int64_t value = self.values[i]
        if self.labels is None:
            return self.index.integer(value)
        if value < 0:
            return MISSING
        if value >= self.count:
            raise ValueError(f"the code {value} is not among the column's categories")
        if self.known == NULL:
            return self.index.code(self.labels[value])
        if self.known[value] == 0:
            self.known[value] = self.index.code(self.labels[value]) - UNKNOWN
        return self.known[value] + UNKNOWN


cdef ColumnReader reader(LabelIndex index, column):
    values, labels, starts = column
    cdef ColumnReader result = ColumnReader.__new__(ColumnReader)
    result.index, result.labels = index, labels
    result.held = view(np.ascontiguousarray(values, np.int64), 8)
    result.values = <int64_t*>result.held.data
    result.count = 0 if labels is None else len(labels)
    if 0 < result.count <= 4 * result.held.size:  # a small batch never costs O(K)
        result.known = <int32_t*>zeroed(result.count, sizeof(int32_t))
    if starts is not None:
        result.held_starts = view(starts, 8)
        result.starts = <int64_t*>result.held_starts.data
    return result


@cython.final
@cython.internal
cdef class Entries:
    """A batch's entries, with each sample's increment and time."""

    cdef uint64_t* items
    cdef Py_ssize_t size, samples, skipped, capacity
    cdef bint multilabel
    cdef View weights, micros, rest
    cdef Instant at  # the time of every row, where there are no `micros`
    cdef View increments  # of the last rows of a condensed batch, each of which stands for many
    cdef Py_ssize_t singles  # the rows before those

    def __dealloc__(self):
        PyMem_Free(self.items)

    cdef inline bint closes(self, Py_ssize_t i) noexcept:
        return not self.multilabel or self.items[i] & CLOSING != 0

    cdef inline Increment increment(self, Py_ssize_t row) noexcept:
        if row >= self.singles:
            return (<Increment*>self.increments.data)[row - self.singles]
        return one_sample(exact(1, 0) if self.weights is None else (<Count*>self.weights.data)[row])

    cdef inline Count* weights_from(self, Py_ssize_t row) noexcept:
        return NULL if self.weights is None else <Count*>self.weights.data + row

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

    cdef inline Py_ssize_t first_weighted(self) noexcept:
        """The rows before this one are single samples of weight 1."""
        return min(self.singles, self.samples) if self.weights is None else 0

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

    cdef inline Instant time(self, Py_ssize_t row) noexcept:
        if self.micros is None:
            return self.at
        return Instant((<int64_t*>self.micros.data)[row], (<double*>self.rest.data)[row])

    cdef int add_pairs(self, ColumnReader true, ColumnReader pred) except -1:
        cdef Py_ssize_t i = 0, n = self.capacity
        cdef int32_t t
        while True:
            if true.labels is None and pred.labels is None:
                i = self.add_known(true, pred, i, False, False)
            elif true.known != NULL and pred.known != NULL:
                i = self.add_known(true, pred, i, True, True)
            elif true.labels is None and pred.known != NULL:
                i = self.add_known(true, pred, i, False, True)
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
            i += 1

    cdef inline Py_ssize_t add_known(
        self, ColumnReader true, ColumnReader pred, Py_ssize_t i, bint true_listed, bint pred_listed
    ) noexcept:
        """Go on from row `i` while both labels are classes that were looked up before."""
        cdef Cache a = true.cache(true_listed), b = pred.cache(pred_listed)
        cdef Py_ssize_t n = self.capacity
        cdef uint64_t* items = self.items
        cdef int32_t t, p
        while i < n:
            t, p = cached(a, i, true_listed), cached(b, i, pred_listed)
            if t <= MISSING or p <= MISSING:
                break
            items[i] = pair(t, p)
            i += 1
        return i

    cdef int add_sets(self, ColumnReader true, ColumnReader pred) except -1:
        cdef Py_ssize_t row, first, split
        for row in range(min(true.held_starts.size, pred.held_starts.size) - 1):
            first = self.size
            self.add_codes(true, row, True)
            split = self.size
            self.add_codes(pred, row, False)
            self.close_set(first, split, true.index)
        return 0

    cdef inline int add_codes(self, ColumnReader side, Py_ssize_t row, bint is_true) except -1:
        cdef int64_t i, start = side.starts[row], stop = side.starts[row + 1]
        if not (0 <= start <= stop <= side.held.size and self.size + stop - start < self.capacity):
            raise ValueError("the offsets of the label lists are out of order")
        for i in range(start, stop):
            self.items[self.size] = <int64_t>side.code(i)
            if is_true and <int64_t>self.items[self.size] == UNDECLARED:
                raise side.index.settings.undeclared(side.label(i))
            self.size += 1
        return 0

    cdef int close_set(self, Py_ssize_t first, Py_ssize_t split, LabelIndex index) except -1:
        """Turn the true codes from `first` and the predicted ones from `split` into a sample."""
        cdef Py_ssize_t i, end = self.size, out = first
        cdef uint64_t tp = 0, fp = 0, truths = 0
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
            at = index.marks[code >> 1] - base
            if at < first:
                index.marks[code >> 1] = base + out
                self.items[out] = pair(code, MISSING) if i < split else pair(MISSING, code)
                truths += i < split
                fp += i >= split
                out += 1
            elif i < split or self.items[at] & LOW_HALF:
                refuse_indicator_lists(f"the label {index.labels[code >> 1]!r} is repeated")
            else:
                self.items[at] |= code
                tp += 1
        if <uint64_t>(out - first) > SHAPE_MASK:
            raise ValueError(f"a sample has more than {SHAPE_MASK:,} labels: is it a whole batch?")
        self.items[out] = shape(tp, fp, truths - tp) | abstained
        self.size = out + 1
        self.samples += 1
        return 0


cdef Entries new_entries(Py_ssize_t capacity, bint multilabel):
    cdef Entries result = Entries.__new__(Entries)
    result.items = <uint64_t*>resized(NULL, capacity, 8)
    result.capacity, result.multilabel, result.singles = capacity, multilabel, INT64_MAX
    return result


cdef Entries one_entry(uint64_t entry, Instant at):
    cdef Entries result = new_entries(1, False)
    result.items[0], result.at = entry, at
    result.size = result.samples = 1
    return result


cdef inline bint starts_with_tuple(list labels) except -1:
    return len(labels) != 0 and type(labels[0]) is tuple


cdef Entries sample_of_sets(LabelIndex index, y_true, y_pred):
    cdef list true = label_set(y_true), pred = label_set(y_pred)
    if type(y_true) is not set and (len(true) == len(pred) > 1 or starts_with_tuple(true or pred)):
        check_sample(y_true, y_pred, index.settings)
    cdef Entries entries = new_entries(len(true) + len(pred) + 1, True)
    for label in true + pred:
        entries.items[entries.size] = <int64_t>index.code(label)
        if entries.size < len(true) and <int64_t>entries.items[entries.size] == UNDECLARED:
            raise index.settings.undeclared(label)
        entries.size += 1
    entries.close_set(0, len(true), index)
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
