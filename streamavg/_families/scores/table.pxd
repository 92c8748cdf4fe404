# The numbers of a stream of scores.

from libc.math cimport floor
from libc.stdint cimport int64_t, uint64_t

from streamavg._core.count cimport Count, TWO_64, bump, exact, faded, less, negated
from streamavg._families.scores.bins cimport ADD, CHECK, REMOVE, Bins, Mode, Room
from streamavg._families.scores.block cimport Layout
from streamavg._families.scores.steps cimport Cuts
from streamavg._families.scores.terms cimport truncated

cdef extern from *:
    """
    #define UNLIMITED ((Py_ssize_t)1 << 60)
    #define MOST_SAMPLES ((int64_t)1 << 61)
    """
    const Py_ssize_t UNLIMITED
    const int64_t MOST_SAMPLES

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
    FLOAT32 = 4  # whose scores came as float32, or narrower
    SAMPLES = 5

cdef enum:
    TOP = -1  # stands for the row of each sample's highest score, whatever its class


cdef struct Row:
    int64_t mentions  # how often samples with weight named the class, as a truth or a column
    bint is_ignored
    Count support
    Count unknown  # in multilabel, the weight of the samples that are neither positive nor negative
    double named  # under fading, the largest factor of a sample that named it
    double recency  # under fading, the largest factor of a sample in which it was true or highest
    Bins bins


cdef class Table:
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
    cdef Cuts cuts
    cdef bint is_unsettled  # bins may stay over their limit, until `settle`: see fast_path.pyx
    cdef object label_type  # int or str while all the labels are, and then object
    cdef object spellings  # of the labels, once one of them could have a twin

    cdef Py_ssize_t limit_for(self, Py_ssize_t classes) except -1
    cdef int grow(self, Py_ssize_t size) except -1
    cdef Py_ssize_t row_of(self, given) except -1
    cdef int check_new(self, label) except -1
    cdef Py_ssize_t add_row(self, label) except -1
    cdef int begin(self) except -1
    cdef int forget_unused_labels(self) except -1
    cdef void forget_faded_classes(self) noexcept
    cdef Row* row_at(self, Py_ssize_t row) except NULL
    cdef Count side_weight(self, const Row* row, int side) noexcept
    cdef Count at_zero(self, const Row* row, int side) noexcept
    cdef bint has_lost_negatives(self, const Row* row) noexcept
    cdef Count* zeros_to_list(self, const Row* row, Count* zero) noexcept
    cdef double loss(self, int which) noexcept


cdef inline bint is_narrow(Count total) noexcept:
    return total.frac == 0 and not total.whole >> 31


cdef inline Room room_in(Table table, Py_ssize_t limit, char* spare) noexcept:
    return Room(limit, spare, table.is_faded, table.cuts)


cdef inline void mention(Table table, Py_ssize_t row, int64_t times) noexcept:
    table.live -= table.rows[row].mentions != 0
    table.rows[row].mentions += times
    table.live += table.rows[row].mentions != 0


cdef inline int64_t pair_key(int64_t truth, int64_t predicted) noexcept:
    return (truth + 1) << 32 | (predicted + 1)


cdef inline void put(Count* count, Count weight, Mode mode, bint is_faded) noexcept:
    if mode == ADD:
        bump(count, weight, is_faded)
    elif mode == REMOVE:  # `adds_up` finds a count that has gone below zero
        bump(count, negated(weight), False)


cdef inline void put_sum(Count* total, Count low, uint64_t high, Mode mode, bint is_faded) noexcept:
    """Add to a loss, whose next count takes the carry."""
    if is_faded:
        bump(total, low, True)
    elif mode == ADD:
        bump(total, low, False)
        total[1].whole += high + less(total[0], low)
    elif mode == REMOVE:
        total[1].whole -= high + less(total[0], low)
        bump(total, negated(low), False)


cdef inline void put_loss(Count* total, double loss, Mode mode, bint is_faded) noexcept:
    cdef double high
    if is_faded:
        put_sum(total, faded(loss), 0, mode, True)
    elif loss < TWO_64 / 2:
        put_sum(total, truncated(loss), 0, mode, False)
    else:
        high = floor(loss * 2.0**-64)
        put_sum(total, exact(<uint64_t>(loss - high * TWO_64), 0), <uint64_t>high, mode, False)


cdef inline void put_totals(
    Table table, const int64_t* samples, const Count* totals, Mode mode
) noexcept:
    cdef int i
    if mode != CHECK:
        for i in range(SAMPLES):
            table.samples[i] += samples[i] if mode == ADD else -samples[i]
        for i in range(LOG_LOSS):
            put(table.totals + i, totals[i], mode, table.is_faded)
        for i in range(LOG_LOSS, TOTALS, 2):
            put_sum(table.totals + i, totals[i], totals[i + 1].whole, mode, table.is_faded)
