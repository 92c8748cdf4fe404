# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The numbers of a stream of scores, and how they are read out."""

# Code that an update reaches, here and in the modules around, has no comprehension and no starred
# list: with those, Cython 3.3 frees an object twice if memory runs out.

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from streamavg._core.count cimport TWO_64, Count, bump, faded, is_zero, minus, scaled, to_double
from streamavg._core.memory cimport memory, resized
from streamavg._families.scores.bins cimport Bins, copy_bins, free_bins, listed, listed_weights
from streamavg._families.scores.bins cimport scale_bins, slot_at, vacate
from streamavg._families.scores.steps cimport Cuts, step_weight

import numpy as np

from streamavg._families.scores.settings import FEW_CLASSES
from streamavg._inputs.labels import without_bools
from streamavg._inputs.twins import Spellings

TOP_ROW = TOP
cdef double NOISE = 1e-22  # of a faded count, the share that its rounding can reach
cdef double FAINT = 1e-12  # a smaller share of one cannot be told well from that noise
cdef double FORGOTTEN = 2.0**-200  # what is left of a sample that no count or sum can show


cdef class Table:
    """Each class's bins, and the sums that the other metrics need.

    A plan lists a new class at once. Until a commit mentions it, no reader can see it.
    """

    def __init__(self, settings, bint is_faded=False):
        self.settings, self.is_faded = settings, is_faded
        self.multilabel, self.ignore, self.eps = settings.multilabel, settings.ignore, settings.eps
        self.labels, self.vacancies, self.index = [], [], {}
        cdef Py_ssize_t i, size = len(settings.exact_at)
        cdef double* cuts = <double*>resized(<void*>self.cuts.values, size, 8)
        self.cuts = Cuts(cuts, size)
        for i in range(size):
            cuts[i] = settings.exact_at[i]
        self.top_limit = min(settings.bins_for(1) or UNLIMITED, UNLIMITED)
        self.limit = self.limit_if_all_live = self.top_limit

    def __dealloc__(self):
        cdef Py_ssize_t row
        for row in range(self.capacity):
            free_bins(&self.rows[row].bins)
        free_bins(&self.top.bins)
        free_bins(&self.pairs)
        PyMem_Free(self.rows)
        PyMem_Free(self.ranks)
        PyMem_Free(<void*>self.cuts.values)

    cdef Py_ssize_t limit_for(self, Py_ssize_t classes) except -1:
        if classes <= FEW_CLASSES:
            return self.top_limit
        return min(self.settings.bins_for(classes) or UNLIMITED, UNLIMITED)

    cdef int grow(self, Py_ssize_t size) except -1:
        cdef Py_ssize_t old = self.capacity, capacity = max(size, 2 * old)
        if size > old:
            self.rows = <Row*>resized(self.rows, capacity, sizeof(Row))
            self.ranks = <Count*>resized(self.ranks, capacity, sizeof(Count))
            memset(self.rows + old, 0, (capacity - old) * sizeof(Row))
            memset(self.ranks + old, 0, (capacity - old) * sizeof(Count))
            self.capacity = capacity
        return 0

    cdef Py_ssize_t row_of(self, given) except -1:
        """The row of a plain label, which is listed if it is new."""
        cdef Py_ssize_t row = self.index.get(given, -1)
        if row < 0:
            self.check_new(given)
            row = self.add_row(given)
        return row

    cdef int check_new(self, label) except -1:
        if not (type(label) is int and len(self.index) < 2 and self.settings.takes_any_integer):
            self.settings.admit_class(label, len(self.index))
        if self.index and (self.label_type is object or self.label_type is not type_of(label)):
            if self.spellings is None:
                self.spellings = Spellings(self.index)
            if label not in self.settings.declared:
                self.spellings.check(label)
        return 0

    cdef Py_ssize_t add_row(self, label) except -1:
        cdef Py_ssize_t row
        label = without_bools(label if self.settings.classes is None else self.settings.admit(label))
        is_mixed = self.index and self.label_type is not type_of(label)
        self.label_type = object if is_mixed else type_of(label)
        if self.spellings is not None:
            self.spellings.add(label)
        self.has_unused_labels = True
        self.limit_if_all_live = self.limit_for(len(self.index) + 1)
        if self.vacancies:
            row = self.vacancies.pop()
            self.labels[row] = label
        else:
            row = len(self.labels)
            self.grow(row + 1)
            self.labels.append(label)
        self.rows[row].is_ignored = label in self.ignore
        self.index[label] = row
        return row

    cdef int begin(self) except -1:
        """Start a plan. Any earlier one is out of date from here on."""
        self.version += 1
        self.negative = -1
        if self.has_unused_labels or len(self.index) > 2 * self.live + 16:
            self.forget_unused_labels()
        return 0

    cdef int forget_unused_labels(self) except -1:
        cdef Py_ssize_t row
        labels, index, vacancies = self.labels.copy(), self.classes(), []
        for row in range(len(labels)):
            if not self.rows[row].mentions:
                labels[row] = None
                vacancies.append(row)
        self.limit_if_all_live = self.limit_for(len(index))
        self.layout, self.spellings, self.has_unused_labels = None, None, False
        self.labels, self.index, self.vacancies = labels, index, vacancies
        for row in vacancies:
            free_bins(&self.rows[row].bins)
        return 0

    cdef Row* row_at(self, Py_ssize_t row) except NULL:
        if not TOP <= row < len(self.labels):
            raise IndexError(row)
        return &self.top if row == TOP else self.rows + row

    cdef Count side_weight(self, const Row* row, int side) noexcept:
        cdef Count weight = self.totals[WEIGHT], negatives
        cdef Py_ssize_t other
        if side:
            return row.support
        negatives = rest(minus(weight, row.unknown, self.is_faded), row.support, weight, self.is_faded)
        if self.is_faded and negatives.value < FAINT * weight.value:
            negatives = faded(0)
            for other in range(0 if self.multilabel or row == &self.top else self.capacity):
                if self.rows + other != row:
                    bump(&negatives, self.rows[other].support, True)
        return negatives

    cdef Count at_zero(self, const Row* row, int side) noexcept:
        cdef Count whole = self.side_weight(row, side), scale = self.totals[WEIGHT]
        if side or (self.is_faded and whole.value < FAINT * scale.value):
            scale = whole
        return rest(whole, row.bins.stored[side], scale, self.is_faded)

    cdef bint has_lost_negatives(self, const Row* row) noexcept:
        """Whether a class's negatives have faded too far to be told from the rest of the weight."""
        return self.is_faded and row != &self.top and is_zero(self.side_weight(row, 0))

    cdef Count* zeros_to_list(self, const Row* row, Count* zero) noexcept:
        """Fill in and return the two counts of the score 0, or return NULL if it has none."""
        zero[0], zero[1] = self.at_zero(row, 0), self.at_zero(row, 1)
        return NULL if is_zero(zero[0]) and is_zero(zero[1]) else zero

    cdef double loss(self, int which) noexcept:
        return to_double(self.totals[which], self.is_faded) + self.totals[which + 1].whole * TWO_64

    def copy_from(self, Table source not None):
        """Fill a new table. Its classes get the same rows."""
        cdef Py_ssize_t row, size = len(source.labels)
        self.grow(size)
        self.labels, self.vacancies = source.labels.copy(), source.vacancies.copy()
        self.index, self.has_unused_labels = source.index.copy(), source.has_unused_labels
        for row in range(TOP, size):
            copy_bins(&self.row_at(row).bins, &source.row_at(row).bins)
            self.row_at(row).mentions = source.row_at(row).mentions
            self.row_at(row).is_ignored = source.row_at(row).is_ignored
            self.row_at(row).support = source.row_at(row).support
            self.row_at(row).unknown = source.row_at(row).unknown
            self.row_at(row).named = source.row_at(row).named
            self.row_at(row).recency = source.row_at(row).recency
        for row in range(size):
            self.ranks[row] = source.ranks[row]
        copy_bins(&self.pairs, &source.pairs)
        memcpy(self.samples, source.samples, sizeof(self.samples))
        memcpy(self.totals, source.totals, sizeof(self.totals))
        self.live, self.is_column, self.label_type = source.live, source.is_column, source.label_type
        self.limit, self.limit_if_all_live = source.limit, source.limit_if_all_live

    def scale(self, double factor):
        """Multiply every weight of a faded table that nobody else holds yet."""
        cdef Py_ssize_t i
        assert self.is_faded
        if not self.is_column:
            self.forget_faded_classes()
        for i in range(TOTALS):
            self.totals[i] = scaled(self.totals[i], factor)
        for i in range(TOP, len(self.labels)):
            self.row_at(i).support = scaled(self.row_at(i).support, factor)
            self.row_at(i).unknown = scaled(self.row_at(i).unknown, factor)
            self.row_at(i).recency *= factor
            self.row_at(i).named *= factor
            scale_bins(&self.row_at(i).bins, factor)
        for i in range(len(self.labels)):
            self.ranks[i] = scaled(self.ranks[i], factor)
        scale_bins(&self.pairs, factor)

    cdef void forget_faded_classes(self) noexcept:
        """Drop the classes that no sample has named for ages, so that new ones cannot pile up."""
        cdef Py_ssize_t i, live = self.live
        cdef double newest = 0
        cdef Row* row
        for i in range(self.capacity):
            newest = max(newest, self.rows[i].named)
        for i in range(self.capacity):
            row = self.rows + i
            if row.mentions and row.named < FORGOTTEN * newest:
                mention(self, i, -row.mentions)
                free_bins(&row.bins)
                row.support = row.unknown = faded(0)
                row.named = row.recency = 0
        if self.live == live:
            return
        self.has_unused_labels = True
        memset(self.ranks + self.live, 0, (self.capacity - self.live) * sizeof(Count))
        for i in range(self.pairs.capacity):
            while names_unused_row(self, slot_at(&self.pairs, i)[0]):
                vacate(&self.pairs, i)

    @property
    def n(self):
        return self.samples[COUNTED]

    @property
    def one_column(self):
        """Whether the samples came with one score each."""
        return self.is_column and self.live > 0

    @property
    def sample_counts(self):
        """How many samples there are: in all, weighted, abstaining, with a bool truth."""
        return self.samples[0], self.samples[1], self.samples[2], self.samples[3]

    @property
    def float32_samples(self):
        return self.samples[FLOAT32]

    def classes(self):
        """The row of each class that occurs."""
        result = {}
        for label, row in self.index.items():
            if self.rows[<Py_ssize_t>row].mentions:
                result[label] = row
        return result

    def sums(self):
        """The weight in all and with improbable scores, and the log loss and Brier sums."""
        return (
            to_double(self.totals[WEIGHT], self.is_faded),
            to_double(self.totals[IMPROBABLE], self.is_faded),
            self.loss(LOG_LOSS),
            self.loss(BRIER),
        )

    def support(self, Py_ssize_t row):
        return to_double(self.row_at(row).support, self.is_faded)

    def unknown(self, Py_ssize_t row):
        return to_double(self.row_at(row).unknown, self.is_faded)

    def lacks_negatives(self, Py_ssize_t row):
        return self.has_lost_negatives(self.row_at(row))

    def level(self, Py_ssize_t row):
        return self.row_at(row).bins.level

    def recency(self, Py_ssize_t row):
        """What a weight of 1 has become since a class was last true or highest, and last named."""
        return self.row_at(row).recency, self.row_at(row).named

    def restore_recency(self, Py_ssize_t row, double recency, double named):
        self.row_at(row).recency, self.row_at(row).named = recency, named

    def zeros(self, Py_ssize_t row):
        """The counts of a class's negatives, and of its positives, that have the score 0."""
        words = np.empty((2, 2), np.uint64)
        self.zeros_to_list(self.row_at(row), <Count*>memory(words))
        return words

    def words(self):
        """The totals, each row's mentions, its support and unknown weight, and the ranks.

        `TOP`'s support and unknown weight come last.
        """
        cdef Py_ssize_t row, size = len(self.labels)
        totals, ranks = np.empty((TOTALS, 2), np.uint64), np.empty((size, 2), np.uint64)
        supports, unknowns = np.empty((2, size + 1, 2), np.uint64)
        memcpy(memory(totals), self.totals, sizeof(self.totals))
        cdef Count* support = <Count*>memory(supports)
        cdef Count* unknown = <Count*>memory(unknowns)
        cdef Count* ranked = <Count*>memory(ranks)
        for row in range(size):
            support[row], unknown[row] = self.rows[row].support, self.rows[row].unknown
            ranked[row] = self.ranks[row]
        support[size], unknown[size] = self.top.support, self.top.unknown
        return totals, [self.rows[row].mentions for row in range(size)], supports, unknowns, ranks

    def bins(self, Py_ssize_t row, bint with_zero=True):
        """A row's sorted keys, each bin's (negative, positive) counts, and the level."""
        cdef Row* found = self.row_at(row)
        cdef Count zero[2]
        keys, words = listed(&found.bins, self.zeros_to_list(found, zero) if with_zero else NULL)
        return keys, words, found.bins.level

    def weights(self, Py_ssize_t row):
        """The same as `bins`, with the counts as floats."""
        cdef Row* found = self.row_at(row)
        cdef Count zero[2]
        keys, weights = listed_weights(&found.bins, self.zeros_to_list(found, zero), self.is_faded)
        return keys, weights, found.bins.level

    def steps(self, Py_ssize_t row):
        """The (negative, positive) counts of each of a row's steps, or None if it counts none."""
        cdef Bins* bins = &self.row_at(row).bins
        if not (bins.level and bins.steps.counts):
            return None
        words = np.empty((bins.steps.size // 2, 2, 2), np.uint64)
        cdef Count* out = <Count*>memory(words)
        cdef Py_ssize_t at
        for at in range(bins.steps.size):
            out[at] = step_weight(&bins.steps, at)
        return words

    def top_pairs(self):
        """The rows of truths and of the classes that scored highest (-1 for none), with counts."""
        keys, words = listed(&self.pairs, NULL)
        return (keys >> 32) - 1, (keys & 0xFFFFFFFF) - 1, words[:, 0]


cdef inline object type_of(label):
    """int or str, of which no two labels can be twins, or else object."""
    return int if isinstance(label, int) else str if type(label) is str else object


cdef inline Count rest(Count whole, Count part, Count scale, bint is_faded) noexcept:
    """A difference of counts. A faded one within the rounding of `scale` is taken for zero."""
    cdef Count result = minus(whole, part, is_faded)
    if not is_faded:
        return result
    cdef Count kept = faded(to_double(result, True))
    if kept.value <= NOISE * scale.value:
        return faded(0)
    kept.error = (result.value - kept.value) + result.error  # for the next difference
    return kept


cdef inline bint names_unused_row(Table table, int64_t pair) noexcept:
    cdef int64_t truth = (pair >> 32) - 1, predicted = (pair & 0x7FFFFFFF) - 1
    if not pair:
        return False
    return not table.rows[truth].mentions or (predicted >= 0 and not table.rows[predicted].mentions)
