# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Filling a table from stored numbers, and whether a stream could have left them."""

from libc.math cimport log
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from streamavg._core.count cimport FADED_OUT, MOST_WEIGHT, Count, bump, exact, is_zero, less, minus
from streamavg._core.count cimport to_double
from streamavg._core.memory cimport View, view
from streamavg._families.scores.bins cimport ADD, Bins, Room, change, is_wide, reserve
from streamavg._families.scores.keys cimport KEY_OF_INFINITY, PAST_TWO, TOP_LEVEL
from streamavg._families.scores.steps cimport OF_CUTS, add_to_step, reserve_steps
from streamavg._families.scores.table cimport BRIER, COUNTED, IMPROBABLE, LOG_LOSS, MOST_SAMPLES
from streamavg._families.scores.table cimport SAMPLES, TOP, TOTALS, UNLIMITED, WEIGHT, WEIGHTED, Row
from streamavg._families.scores.table cimport Table, is_narrow, mention, room_in

import numpy as np


cdef bint exceeds(Table table, Count part, Count whole) noexcept:
    if not table.is_faded:
        return less(whole, part)
    return part.value > whole.value + 1e-9 * table.totals[WEIGHT].value + 1e9 * FADED_OUT


cdef bint row_adds_up(Table table, const Row* row) noexcept:
    return not (
        exceeds(table, row.support, table.totals[WEIGHT])
        or exceeds(table, row.unknown, minus(table.totals[WEIGHT], row.support, table.is_faded))
        or not (table.multilabel or is_zero(row.unknown))
        or exceeds(table, row.bins.stored[0], table.side_weight(row, 0))
        or exceeds(table, row.bins.stored[1], row.support)
    )


cdef bint losses_are_possible(Table table) noexcept:
    """No score costs more than the worst one. In one column, a square is under 1.5 log losses."""
    cdef double weight = to_double(table.totals[WEIGHT], table.is_faded)
    cdef double scores = 1 if table.is_column else max(table.live, 1)
    cdef double slack = 1e-9 * weight + 1e9 * FADED_OUT
    cdef double probable = weight - to_double(table.totals[IMPROBABLE], table.is_faded) + slack
    cdef double log_loss = table.loss(LOG_LOSS), brier = table.loss(BRIER)
    if table.is_column and brier > 1.5 * log_loss + slack:
        return False
    cdef double worst = -log(table.eps) * (scores if table.multilabel else 1)
    return log_loss <= worst * probable and brier <= scores * probable


cdef bint adds_up(Table table) noexcept:
    """Whether a stream could have left these numbers, as far as the totals can tell."""
    cdef Count weight = table.totals[WEIGHT], supports = exact(0, 0), ranked = exact(0, 0)
    cdef int64_t n = table.samples[COUNTED], plain_samples = n - table.samples[WEIGHTED]
    cdef Py_ssize_t i
    cdef Row* row
    for i in range(SAMPLES):
        if not 0 <= table.samples[i] <= min(n, MOST_SAMPLES):
            return False
    for i in range(len(table.labels)):
        row = table.rows + i
        if not (0 <= row.mentions <= 2 * n and row_adds_up(table, row)):
            return False
        if not row.mentions and (row.bins.count or not is_zero(row.support)):
            return False
        if not table.multilabel:
            bump(&supports, row.support, table.is_faded)
            bump(&ranked, table.ranks[i], table.is_faded)
            if exceeds(table, supports, weight) or exceeds(table, ranked, weight):
                return False
    if not row_adds_up(table, &table.top) or exceeds(table, table.totals[IMPROBABLE], weight):
        return False
    if not table.multilabel:
        if exceeds(table, weight, supports) or exceeds(table, table.pairs.stored[0], weight):
            return False
        if not table.is_column and exceeds(table, weight, table.pairs.stored[0]):
            return False
    if not losses_are_possible(table):
        return False
    if table.is_faded:
        return n > 0 or is_zero(weight)
    if less(exact(MOST_WEIGHT, 0), weight) or less(weight, exact(plain_samples, 0)):
        return False
    if is_zero(weight) and table.live:
        return False
    return plain_samples < n or not less(exact(n, 0), weight)


def restore(
    Table table not None, labels, one_column, samples, totals, mentions, supports, unknowns, ranks,
    bins, pairs,
):
    """Fill a new table with what its methods give. Returns whether it all adds up.

    `bins` has each row's and then `TOP`'s, without the score 0, and with its steps or None.
    """
    cdef Py_ssize_t i, size = len(labels)
    cdef View support = view(supports, sizeof(Count), size + 1)
    cdef View unknown = view(unknowns, sizeof(Count), size + 1)
    cdef View ranked = view(ranks, sizeof(Count), size)
    memcpy(table.totals, view(totals, sizeof(Count), TOTALS).data, sizeof(table.totals))
    for i in range(SAMPLES):
        table.samples[i] = samples[i]
    for i in range(size):
        if table.row_of(labels[i]) != i or mentions[i] <= 0:
            return False
        mention(table, i, mentions[i])
        table.ranks[i] = (<Count*>ranked.data)[i]
    table.is_column, table.limit, table.has_unused_labels = one_column, table.limit_for(size), False
    for i in range(TOP, size):
        table.row_at(i).support = (<Count*>support.data)[size if i == TOP else i]
        table.row_at(i).unknown = (<Count*>unknown.data)[size if i == TOP else i]
        keys, words, level, steps = bins[i]
        if not 0 <= level <= TOP_LEVEL:
            return False
        if level < TOP_LEVEL and len(keys) > (table.top_limit if i == TOP else table.limit):
            return False
        if len(keys) and not -KEY_OF_INFINITY <= keys[0] <= keys[-1] <= KEY_OF_INFINITY + PAST_TWO:
            return False
        if not fill_bins(table, &table.row_at(i).bins, keys, words, level):
            return False
        if steps is not None and not fill_steps(table, &table.row_at(i).bins, steps):
            return False
    truths, predicted, words = pairs
    keys, words = (truths + 1 << 32) + predicted + 1, np.stack([words, 0 * words], axis=1)
    return fill_bins(table, &table.pairs, keys, words, 0) and adds_up(table)


cdef bint fill_bins(Table table, Bins* bins, keys, words, int level) except -1:
    """Returns False for keys that are out of order or 0, for an empty bin, and for an overflow."""
    cdef View held = view(keys, 8), counts = view(words, 2 * sizeof(Count), held.size)
    cdef int64_t* key = <int64_t*>held.data
    cdef Count* count = <Count*>counts.data
    cdef Room room = room_in(table, UNLIMITED, NULL)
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
            if exceeds(table, count[i], bins.stored[i & 1]):
                return False
    return True


cdef bint fill_steps(Table table, Bins* bins, words) except -1:
    """Returns False unless the decimals' steps, and each cut's, add up to the bins."""
    cdef Room room = room_in(table, UNLIMITED, NULL)
    reserve(bins, 0, table.is_faded or words[:, :, 1].any(), &room)  # halves can fill a whole bin
    reserve_steps(&bins.steps, table.cuts, is_wide(bins))
    cdef View given = view(words, sizeof(Count), bins.steps.size)
    cdef Count count, total
    cdef Py_ssize_t step
    cdef int side
    for side in range(2):
        total = exact(0, 0)
        for step in range(bins.steps.size // 2):
            count = (<Count*>given.data)[2 * step + side]
            add_to_step(&bins.steps, 2 * step + side, count, table.is_faded)
            bump(&total, count, table.is_faded)
            if exceeds(table, count, total):
                return False
            if step >= OF_CUTS - 1 and (step + 1 - OF_CUTS) % 3 == 0:
                if exceeds(table, total, bins.stored[side]) or exceeds(table, bins.stored[side], total):
                    return False
                total = exact(0, 0)
    return bins.level > 0
