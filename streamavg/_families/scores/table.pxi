# The numbers of a stream of scores, and how they are read out and put back.

cdef enum:  # the places in `totals`. Each loss is followed by what has carried past 2**64.
    WEIGHT = 0
    IMPROBABLE = 1  # the weight of the samples with a score that is no probability
    LOG_LOSS = 2
    BRIER = 4
    TOTALS = 6

cdef enum:  # the places in `samples`
    COUNTED = 0
    WEIGHTED = 1  # with a weight other than 1
    ABSTAINED = 2  # with no scores, or with the highest for an ignored class
    BOOLS = 3  # whose truth was spelled True or False
    SAMPLES = 4

cdef enum:
    TOP = -1  # stands for the row of each sample's highest score, whatever its class

TOP_ROW = TOP
cdef Py_ssize_t UNLIMITED = 1 << 60
cdef int64_t MOST_SAMPLES = 1 << 61


cdef struct Row:
    int64_t mentions  # how often samples with weight named the class, as a truth or a column
    bint is_ignored
    Count support
    double recency  # under fading, the largest factor of a sample in which it was true or highest
    Bins bins


cdef class ScoreTable:
    """Each class's bins, and the sums that the other metrics need.

    A plan lists a new class at once. Until a commit mentions it, no reader can see it.
    """

    cdef readonly object settings
    cdef readonly bint is_faded
    cdef bint multilabel, is_column
    cdef frozenset ignore
    cdef double eps
    cdef int64_t samples[SAMPLES]
    cdef Count totals[TOTALS]
    cdef Row* rows
    cdef Count* ranks  # the weight of the samples whose truth came first, second and so on
    cdef Row top
    cdef Bins pairs  # of a truth and the class with the highest score
    cdef Py_ssize_t capacity, live
    cdef list labels, vacancies
    cdef dict index
    cdef Py_ssize_t limit, top_limit, limit_if_all_live
    cdef Layout layout  # the latest, since most samples have that of the one before
    cdef Py_ssize_t negative  # with one column, the row of the other class in this plan, or -1
    cdef bint has_unused_labels
    cdef uint64_t version

    def __init__(self, settings, bint is_faded=False):
        self.settings, self.is_faded = settings, is_faded
        self.multilabel, self.ignore, self.eps = settings.multilabel, settings.ignore, settings.eps
        self.labels, self.vacancies, self.index = [], [], {}
        self.limit = self.top_limit = self.limit_if_all_live = self.limit_for(1)

    def __dealloc__(self):
        cdef Py_ssize_t row
        for row in range(self.capacity):
            free_bins(&self.rows[row].bins)
        free_bins(&self.top.bins)
        free_bins(&self.pairs)
        PyMem_Free(self.rows)
        PyMem_Free(self.ranks)

    @cython.final
    cdef Py_ssize_t limit_for(self, Py_ssize_t classes) except -1:
        return min(self.settings.bins_for(classes) or UNLIMITED, UNLIMITED)

    @cython.final
    cdef int grow(self, Py_ssize_t size) except -1:
        cdef Py_ssize_t old = self.capacity, capacity = max(size, 2 * old)
        if size > old:
            self.rows = <Row*>resized(self.rows, capacity, sizeof(Row))
            self.ranks = <Count*>resized(self.ranks, capacity, sizeof(Count))
            memset(self.rows + old, 0, (capacity - old) * sizeof(Row))
            memset(self.ranks + old, 0, (capacity - old) * sizeof(Count))
            self.capacity = capacity
        return 0

    @cython.final
    cdef Py_ssize_t row_of(self, given) except -1:
        """The row of a plain label, which is listed if it is new."""
        cdef Py_ssize_t row = self.index.get(given, -1)
        if row >= 0:
            return row
        label = without_bools(self.settings.admit_class(given, self.index))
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

    @cython.final
    cdef inline int begin(self) except -1:
        """Start a plan. Any earlier one is out of date from here on."""
        self.version += 1
        self.negative = -1
        if self.has_unused_labels or len(self.index) > 2 * self.live + 16:
            self.forget_unused_labels()
        return 0

    @cython.final
    cdef int forget_unused_labels(self) except -1:
        cdef Py_ssize_t row
        labels, index, vacancies = self.labels.copy(), self.classes(), []
        for row in range(len(labels)):
            if not self.rows[row].mentions:
                labels[row] = None
                vacancies.append(row)
        self.limit_if_all_live = self.limit_for(len(index))
        self.layout, self.has_unused_labels = None, False
        self.labels, self.index, self.vacancies = labels, index, vacancies
        for row in vacancies:
            free_bins(&self.rows[row].bins)
        return 0

    @cython.final
    cdef inline void mention(self, Py_ssize_t row, int64_t times) noexcept:
        self.live -= self.rows[row].mentions != 0
        self.rows[row].mentions += times
        self.live += self.rows[row].mentions != 0

    @cython.final
    cdef inline Count rest(self, Count whole, Count part, Count scale) noexcept:
        """A difference of counts. A faded one within the rounding of `scale` is taken for zero."""
        cdef Count result = minus(whole, part, self.is_faded)
        if not self.is_faded:
            return result
        cdef Count kept = faded(to_double(result, True))
        if kept.value <= 1e-22 * scale.value:
            return faded(0)
        kept.error = (result.value - kept.value) + result.error  # for the next difference
        return kept

    @cython.final
    cdef inline Count side_weight(self, const Row* row, int side) noexcept:
        cdef Count weight = self.totals[WEIGHT]
        return row.support if side else self.rest(weight, row.support, weight)

    @cython.final
    cdef inline Count at_zero(self, const Row* row, int side) noexcept:
        cdef Count scale = row.support if side else self.totals[WEIGHT]
        return self.rest(self.side_weight(row, side), row.bins.stored[side], scale)

    @cython.final
    cdef Row* row_at(self, Py_ssize_t row) except NULL:
        if not TOP <= row < len(self.labels):
            raise IndexError(row)
        return &self.top if row == TOP else self.rows + row

    @cython.final
    cdef bint exceeds(self, Count part, Count whole) noexcept:
        if not self.is_faded:
            return less(whole, part)
        return part.value > whole.value + 1e-9 * self.totals[WEIGHT].value + 1e9 * FADED_OUT

    @cython.final
    cdef bint row_adds_up(self, const Row* row) noexcept:
        return not (
            self.exceeds(row.support, self.totals[WEIGHT])
            or self.exceeds(row.bins.stored[0], self.side_weight(row, 0))
            or self.exceeds(row.bins.stored[1], row.support)
        )

    @cython.final
    cdef bint adds_up(self) noexcept:
        """Whether a stream could have left these numbers, as far as the totals can tell."""
        cdef Count weight = self.totals[WEIGHT], supports = exact(0, 0), ranked = exact(0, 0)
        cdef int64_t n = self.samples[COUNTED], plain_samples = n - self.samples[WEIGHTED]
        cdef Py_ssize_t i
        cdef Row* row
        for i in range(SAMPLES):
            if not 0 <= self.samples[i] <= min(n, MOST_SAMPLES):
                return False
        for i in range(len(self.labels)):
            row = self.rows + i
            if not (0 <= row.mentions <= 2 * n and self.row_adds_up(row)):
                return False
            if not row.mentions and (row.bins.count or not is_zero(row.support)):
                return False
            if not self.multilabel:
                bump(&supports, row.support, self.is_faded)
                bump(&ranked, self.ranks[i], self.is_faded)
                if self.exceeds(supports, weight) or self.exceeds(ranked, weight):
                    return False
        if not self.row_adds_up(&self.top) or self.exceeds(self.totals[IMPROBABLE], weight):
            return False
        if not self.multilabel:
            if self.exceeds(weight, supports) or self.exceeds(self.pairs.stored[0], weight):
                return False
            if not self.is_column and self.exceeds(weight, self.pairs.stored[0]):
                return False
        if self.is_faded:
            return n > 0 or is_zero(weight)
        if less(exact(MOST_WEIGHT, 0), weight) or less(weight, exact(plain_samples, 0)):
            return False
        if self.totals[LOG_LOSS + 1].whole >> 48 or self.totals[BRIER + 1].whole >> 48:
            return False
        if is_zero(weight) and self.live:
            return False
        return plain_samples < n or not less(exact(n, 0), weight)

    # Counting. See reading.pxi, planning.pxi and merging.pxi.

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

    def plan_merge(self, ScoreTable other not None):
        return plan_merging(self, other, ADD)

    def plan_subtract(self, ScoreTable other not None):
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

    def copy_from(self, ScoreTable source not None):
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
            self.row_at(row).recency = source.row_at(row).recency
        for row in range(size):
            self.ranks[row] = source.ranks[row]
        copy_bins(&self.pairs, &source.pairs)
        memcpy(self.samples, source.samples, sizeof(self.samples))
        memcpy(self.totals, source.totals, sizeof(self.totals))
        self.live, self.is_column = source.live, source.is_column
        self.limit, self.limit_if_all_live = source.limit, source.limit_if_all_live

    def scale(self, double factor):
        """Multiply every weight of a faded table that nobody else holds yet."""
        cdef Py_ssize_t i
        assert self.is_faded
        for i in range(TOTALS):
            self.totals[i] = scaled(self.totals[i], factor)
        for i in range(TOP, len(self.labels)):
            self.row_at(i).support = scaled(self.row_at(i).support, factor)
            self.row_at(i).recency *= factor
            scale_bins(&self.row_at(i).bins, factor)
        for i in range(len(self.labels)):
            self.ranks[i] = scaled(self.ranks[i], factor)
        scale_bins(&self.pairs, factor)

    # Reading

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

    @cython.final
    cdef inline double loss(self, int which) noexcept:
        return to_double(self.totals[which], self.is_faded) + self.totals[which + 1].whole * TWO_64

    def support(self, Py_ssize_t row):
        return to_double(self.row_at(row).support, self.is_faded)

    def recency(self, Py_ssize_t row):
        return self.row_at(row).recency

    def restore_recency(self, Py_ssize_t row, double recency):
        self.row_at(row).recency = recency

    def zeros(self, Py_ssize_t row):
        """The weight of a class's negatives, and of its positives, that have the score 0."""
        cdef Row* found = self.row_at(row)
        return tuple([to_double(self.at_zero(found, side), self.is_faded) for side in range(2)])

    def words(self):
        """The totals, each row's mentions, each row's support with `TOP`'s last, and the ranks."""
        cdef Py_ssize_t row, size = len(self.labels)
        totals, ranks = np.empty((TOTALS, 2), np.uint64), np.empty((size, 2), np.uint64)
        supports = np.empty((size + 1, 2), np.uint64)
        memcpy(memory(totals), self.totals, sizeof(self.totals))
        cdef Count* support = <Count*>memory(supports)
        cdef Count* ranked = <Count*>memory(ranks)
        for row in range(size):
            support[row], ranked[row] = self.rows[row].support, self.ranks[row]
        support[size] = self.top.support
        return totals, [self.rows[row].mentions for row in range(size)], supports, ranks

    def bins(self, Py_ssize_t row, bint with_zero=True):
        """A row's sorted keys, each bin's (negative, positive) counts, and the level."""
        cdef Row* found = self.row_at(row)
        cdef Count zero[2]
        cdef int side
        for side in range(2):
            zero[side] = self.at_zero(found, side)
        with_zero = with_zero and not (is_zero(zero[0]) and is_zero(zero[1]))
        keys, words = listed(&found.bins, &zero[0] if with_zero else NULL)
        return keys, words, found.bins.level

    def top_pairs(self):
        """The rows of truths and of the classes that scored highest (-1 for none), with counts."""
        keys, words = listed(&self.pairs, NULL)
        return (keys >> 32) - 1, (keys & 0xFFFFFFFF) - 1, words[:, 0]

    def roc_auc(self, Py_ssize_t row):
        """A class's ROC AUC with its bounds. Reading it often makes each read cheap."""
        return as_tuple(self.roc_area(row))

    @cython.final
    cdef inline Ranking* ranking_to_read(self, Row* found) except? NULL:
        """A row's cache, which is built once reads follow each other closely. Else NULL."""
        cdef Bins* bins = &found.bins
        if self.is_faded or is_wide(bins) or not is_narrow(self.totals[WEIGHT]) or found.support.frac:
            drop_ranking(bins)
        elif not bins.ranking and 0 < bins.unread <= 32:
            build_ranking(bins)
        bins.unread = 0
        return bins.ranking

    @cython.final
    cdef double running_precision(self, Py_ssize_t row) except? -1:
        """A class's average precision from its cache, or NaN if it has none or no value."""
        cdef Row* found = self.row_at(row)
        cdef Ranking* ranking = NULL if self.samples[WEIGHTED] else self.ranking_to_read(found)
        cdef int side
        if not ranking:
            return NAN
        cdef Order* order = &ranking.order
        if not order.keys:
            keys, words = listed(&found.bins, NULL)
            start_order(order, ranking.room, keys, as_floats(words, False))
        for side in range(2):
            set_zeros(order, side, self.at_zero(found, side).whole)
        return precision_of(order.keys, order.weights, order.size, found.bins.level, 1, 1).value

    @cython.final
    cdef Area roc_area(self, Py_ssize_t row) except *:
        cdef Row* found = self.row_at(row)
        cdef Count weight = self.totals[WEIGHT]
        cdef Ranking* ranking = self.ranking_to_read(found)
        cdef Area result
        if not ranking:
            keys, words, level = self.bins(row)
            result.value, result.low, result.high = roc_auc(
                keys, as_floats(words, self.is_faded), level
            )
            return result
        cdef int64_t positives = found.support.whole, negatives = weight.whole - positives
        cdef int64_t zero_positives = positives - ranking.total[1]
        cdef int64_t zero_negatives = negatives - ranking.total[0]
        cdef int64_t ordered = ranking.ordered + zero_positives * zero_negatives + 2 * (
            zero_positives * ranking.below_zero[0]
            + zero_negatives * (ranking.total[1] - ranking.below_zero[1])
        )
        return roc_area(ordered, ranking.unsure, positives * negatives, found.bins.level)

    def restore(self, labels, one_column, samples, totals, mentions, supports, ranks, bins, pairs):
        """Fill a new table with what the methods above give. Returns whether it all adds up.

        `bins` has each row's and then `TOP`'s, without the score 0.
        """
        cdef Py_ssize_t i, size = len(labels)
        cdef View support = view(supports, sizeof(Count), size + 1)
        cdef View ranked = view(ranks, sizeof(Count), size)
        memcpy(self.totals, view(totals, sizeof(Count), TOTALS).data, sizeof(self.totals))
        for i in range(SAMPLES):
            self.samples[i] = samples[i]
        for i in range(size):
            if self.row_of(labels[i]) != i or mentions[i] <= 0:
                return False
            self.mention(i, mentions[i])
            self.ranks[i] = (<Count*>ranked.data)[i]
        self.is_column, self.limit, self.has_unused_labels = one_column, self.limit_for(size), False
        for i in range(TOP, size):
            self.row_at(i).support = (<Count*>support.data)[size if i == TOP else i]
            keys, words, level = bins[i]
            if not 0 <= level <= TOP_LEVEL:
                return False
            if level < TOP_LEVEL and len(keys) > (self.top_limit if i == TOP else self.limit):
                return False
            if len(keys) and not -KEY_OF_INFINITY <= keys[0] <= keys[-1] <= KEY_OF_INFINITY + PAST_TWO:
                return False
            if not fill_bins(self, &self.row_at(i).bins, keys, words, level):
                return False
        truths, predicted, words = pairs
        keys, words = (truths + 1 << 32) + predicted + 1, np.stack([words, 0 * words], axis=1)
        return fill_bins(self, &self.pairs, keys, words, 0) and self.adds_up()


cdef inline bint is_narrow(Count total) noexcept:
    return total.frac == 0 and total.whole < 2**31


cdef tuple listed(const Bins* bins, const Count* zero):
    """Sorted keys, and each one's two counts. `zero` has those of the key 0, if it is wanted."""
    keys = sorted_keys(bins, zero != NULL)
    words = np.empty((len(keys), 2, 2), np.uint64)
    cdef int64_t* key = <int64_t*>memory(keys)
    cdef int64_t* slot
    cdef Count* out = <Count*>memory(words)
    cdef Py_ssize_t i
    cdef int side
    for i in range(len(keys)):
        slot = slot_at(bins, find(bins, key[i])) if key[i] else NULL
        for side in range(2):
            out[2 * i + side] = weight_in(slot, is_wide(bins), side) if slot else zero[side]
    return keys, words


cdef bint fill_bins(ScoreTable table, Bins* bins, keys, words, int level) except -1:
    """Returns False for keys that are out of order or 0, for an empty bin, and for an overflow."""
    cdef View held = view(keys, 8), counts = view(words, 2 * sizeof(Count), held.size)
    cdef int64_t* key = <int64_t*>held.data
    cdef Count* count = <Count*>counts.data
    cdef Room room = Room(UNLIMITED, NULL, table.is_faded)
    cdef bint wide = table.is_faded or not is_narrow(table.totals[WEIGHT])
    cdef Py_ssize_t i
    for i in range(2 * held.size):
        wide |= count[i].frac != 0
    bins.level = level
    reserve(bins, held.size, wide, &room)
    for i in range(held.size):
        if key[i] == 0 or (i and key[i] <= key[i - 1]):
            return False
        if is_zero(count[2 * i]) and is_zero(count[2 * i + 1]):
            return False
    for i in range(2 * held.size):
        if not is_zero(count[i]):
            change(bins, key[i // 2], i & 1, count[i], ADD, &room)
            if table.exceeds(count[i], bins.stored[i & 1]):
                return False
    return True


cdef void scale_bins(Bins* bins, double factor) noexcept:
    cdef Py_ssize_t i
    cdef Wide* slots = <Wide*>bins.slots
    cdef int side
    for side in range(2):
        bins.stored[side] = scaled(bins.stored[side], factor)
    for i in range(bins.capacity):
        if slots[i].key:
            for side in range(2):
                slots[i].weight[side] = scaled(slots[i].weight[side], factor)
    for i in range(bins.capacity):
        while slots[i].key and is_zero(slots[i].weight[0]) and is_zero(slots[i].weight[1]):
            vacate(bins, i)
