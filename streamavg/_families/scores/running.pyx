# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""One class's areas, by the quickest way that its bins allow. Reading often makes reads cheap."""

from libc.math cimport NAN
from libc.stdint cimport int64_t

from streamavg._core.memory cimport memory
from streamavg._families.scores.areas cimport Area, precision_of, roc_area, roc_of, roc_of_samples
from streamavg._families.scores.bins cimport Bins, build_ranking, drop_ranking, is_wide
from streamavg._families.scores.bins cimport listed_weights, sorted_side
from streamavg._families.scores.ranking cimport Order, Ranking, set_zeros, start_order
from streamavg._families.scores.table cimport WEIGHT, WEIGHTED, Row, Table, is_narrow


cdef inline bint is_whole(Table table, const Row* row) noexcept:
    """Whether all of a class's weights are small whole numbers."""
    if table.is_faded or is_wide(&row.bins):
        return False
    return is_narrow(table.totals[WEIGHT]) and not (row.support.frac | row.unknown.frac)


cdef inline Ranking* ranking_to_read(Table table, Row* row) except? NULL:
    """A row's cache, which is built once reads follow each other closely. Else NULL."""
    cdef Bins* bins = &row.bins
    if not is_whole(table, row):
        drop_ranking(bins)
    elif not bins.ranking and 0 < bins.unread <= 32:
        build_ranking(bins)
    bins.unread = 0
    return bins.ranking


cdef double running_precision(Table table, Py_ssize_t row) except? -1:
    """A class's average precision from its cache, or NaN if it has none or no value."""
    cdef Row* found = table.row_at(row)
    cdef Ranking* ranking = NULL if table.samples[WEIGHTED] else ranking_to_read(table, found)
    cdef int side
    if not ranking:
        return NAN
    cdef Order* order = &ranking.order
    if not order.keys:
        keys, weights = listed_weights(&found.bins, NULL, False)
        start_order(order, ranking.room, keys, weights)
    for side in range(2):
        set_zeros(order, side, table.at_zero(found, side).whole)
    return precision_of(order.keys, order.weights, order.size, found.bins.level, 1, 1).value


cdef Area class_roc(Table table, Py_ssize_t row) except *:
    cdef Row* found = table.row_at(row)
    cdef Bins* bins = &found.bins
    cdef Ranking* ranking = ranking_to_read(table, found)
    cdef int64_t positives = found.support.whole, negatives = table.side_weight(found, 0).whole
    cdef int64_t zero_positives = positives - bins.stored[1].whole
    cdef int64_t zero_negatives = negatives - bins.stored[0].whole, ordered
    if ranking:
        ordered = ranking.ordered + zero_positives * zero_negatives + 2 * (
            zero_positives * ranking.below_zero[0]
            + zero_negatives * (ranking.total[1] - ranking.below_zero[1])
        )
        return roc_area(ordered, ranking.unsure, positives * negatives, bins.level)
    if table.has_lost_negatives(found):
        return Area(NAN, NAN, NAN)
    if is_whole(table, found) and not bins.level and positives + negatives <= 2 * bins.count:
        first, second = sorted_side(bins, 0, zero_negatives), sorted_side(bins, 1, zero_positives)
        return roc_of_samples(<int64_t*>memory(first), negatives, <int64_t*>memory(second), positives)
    first, second, _ = table.weights(row)
    return roc_of(<int64_t*>memory(first), <double*>memory(second), len(first), bins.level)


def class_roc_auc(Table table not None, Py_ssize_t row):
    """A class's ROC AUC with its bounds."""
    cdef Area area = class_roc(table, row)
    return area.value, area.low, area.high
