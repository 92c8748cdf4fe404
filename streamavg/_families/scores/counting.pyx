# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Adding blocks to a table, and taking them out again. One function does both."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from streamavg._core.count cimport Count, bump, exact, is_one, less, to_double
from streamavg._core.memory cimport prefetch
from streamavg._families.scores.bins cimport ADD, CHECK, REMOVE, Bins, Mode, Room, change
from streamavg._families.scores.bins cimport count_score, fit, home, is_wide, slot_at
from streamavg._families.scores.block cimport COLUMN, IGNORED, UNKNOWN, WEIGHTLESS, Block, score_at
from streamavg._families.scores.block cimport weight_at
from streamavg._families.scores.keys cimport bin_of, key_of, key_of_probability
from streamavg._families.scores.strips cimport PIECE, count_piece, count_strip, multilabel_terms
from streamavg._families.scores.table cimport ABSTAINED, BOOLS, BRIER, COUNTED, FLOAT32, IMPROBABLE
from streamavg._families.scores.table cimport LOG_LOSS, SAMPLES, TOTALS, UNLIMITED, WEIGHT, WEIGHTED
from streamavg._families.scores.table cimport Row, Table, mention, pair_key, put, put_loss
from streamavg._families.scores.table cimport put_totals, room_in
from streamavg._families.scores.terms cimport SLACK, Terms, column_terms, row_terms

cdef enum:
    STRIP = 1024  # rows that are read column by column, while they are still in the cache
    AHEAD = 64  # scores whose slots are fetched before any is needed


cdef bint count_block(
    Table table, Block block, Py_ssize_t start, Py_ssize_t stop, Mode mode, char* spare
) noexcept:
    """Returns False if CHECK finds that a bin lacks what REMOVE would take."""
    cdef Room room = room_in(table, table.limit, spare)
    cdef bint found = True, is_column = block.layout.form == COLUMN
    cdef bint is_settling = mode == ADD and not table.is_unsettled
    cdef Py_ssize_t j, end
    cdef Bins* bins
    while start < stop:
        end = min(stop, start + (<Py_ssize_t>PIECE if is_column else <Py_ssize_t>STRIP))
        if is_column and end > start + 1:
            count_piece(table, block, start, end, mode)
        else:
            found &= count_rows(table, block, start, end, mode, spare)
        for j in range(block.layout.width):
            bins = &table.rows[block.layout.rows[j]].bins
            if end > start + 1 and suits_strips(bins, mode, &room):
                count_strip(table, block, j, start, end, mode, &room)
            else:
                found &= count_column(table, block, j, start, end, mode, &room)
            if end == stop and is_settling:
                fit(bins, &room)
        start = end
    if is_settling:
        room.limit = table.top_limit
        fit(&table.top.bins, &room)
    return found


cdef inline bint suits_strips(const Bins* bins, Mode mode, const Room* room) noexcept:
    if bins.ranking != NULL or room.cuts.size or (bins.steps.is_wide and not is_wide(bins)):
        return False
    return mode == ADD or not (bins.level or is_wide(bins))


cdef inline bint count_rows(
    Table table, Block block, Py_ssize_t start, Py_ssize_t stop, Mode mode, char* spare
) noexcept:
    """All but the classes' bins."""
    cdef bint is_faded = table.is_faded, is_column = block.layout.form == COLUMN, found = True
    cdef int64_t sign = 1 if mode == ADD else -1 if mode == REMOVE else 0
    cdef int64_t samples[SAMPLES]
    cdef Count totals[TOTALS]
    cdef Count weight
    cdef Terms terms
    cdef Py_ssize_t i, row, with_weight = 0
    cdef int32_t truth, positive = block.layout.rows[0] if is_column else -1
    cdef double size, eps = table.eps
    memset(samples, 0, sizeof(samples))
    memset(totals, 0, sizeof(totals))
    for i in range(start, stop):
        truth = block.truths[i]
        if truth == IGNORED:
            continue
        weight = weight_at(block, i)
        samples[COUNTED] += 1
        samples[WEIGHTED] += is_faded or not is_one(weight)
        if truth == WEIGHTLESS:
            continue
        with_weight += 1
        samples[BOOLS] += truth & 1
        row = truth >> 1
        if is_column:
            terms = column_terms(score_at(block, i), row == positive, eps)
        else:
            terms = multilabel_terms(block, i, eps) if block.marks else row_terms(block, i, eps)
            samples[ABSTAINED] += terms.best < 0 or table.rows[block.layout.rows[terms.best]].is_ignored
            found &= count_top(table, block, i, &terms, mode, spare)
            if is_faded:
                renew_classes(table, block, i, terms.best)
        if not block.marks:
            mention(table, row, sign)
            put(&table.rows[row].support, weight, mode, is_faded)
        bump(&totals[WEIGHT], weight, is_faded)
        if terms.lowest < -SLACK or terms.highest > 1 + SLACK:
            bump(&totals[IMPROBABLE], weight, is_faded)
        else:
            size = to_double(weight, is_faded)
            put_loss(&totals[LOG_LOSS], size * terms.log_loss, ADD, is_faded)
            put_loss(&totals[BRIER], size * terms.brier, ADD, is_faded)
    for i in range(block.layout.width):
        mention(table, block.layout.rows[i], sign * with_weight)
    samples[FLOAT32] = with_weight * block.was_float32
    put_totals(table, samples, totals, mode)
    return found


cdef void renew_classes(Table table, Block block, Py_ssize_t i, Py_ssize_t best) noexcept:
    """Under fading, note that a sample named its classes, and which were true or in column `best`."""
    cdef double factor = block.factors[i] if block.factors else block.factor
    cdef Py_ssize_t j, width = block.layout.width
    cdef Row* row
    for j in range(width):
        row = table.rows + block.layout.rows[j]
        row.named = max(row.named, factor)
        if j == best or (block.marks and block.marks[i * width + j] == 1):
            row.recency = max(row.recency, factor)
    if not block.marks:
        row = table.rows + (block.truths[i] >> 1)
        row.named, row.recency = max(row.named, factor), max(row.recency, factor)


cdef inline bint count_top(
    Table table, Block block, Py_ssize_t i, const Terms* terms, Mode mode, char* spare
) noexcept:
    """What follows from the order of a sample's scores: its prediction, and its truth's rank."""
    cdef Room room = room_in(table, table.top_limit, spare)
    cdef Count weight = weight_at(block, i)
    cdef int64_t truth = block.truths[i] >> 1, predicted = -1, key = 0
    cdef bint is_right = False, found = True
    if terms.best >= 0:
        predicted, key = block.layout.rows[terms.best], key_of(terms.highest)
        if block.marks:
            is_right = block.marks[i * block.layout.width + terms.best] == 1
        else:
            is_right = predicted == truth
    elif block.marks and block.layout.width:  # no cell is known
        put(&table.top.unknown, weight, mode, room.is_faded)
    put(&table.top.support, weight if is_right else exact(0, 0), mode, room.is_faded)
    if key:
        found = count_score(&table.top.bins, terms.highest, key, is_right, weight, mode, &room)
    if terms.rank >= 0:
        put(table.ranks + terms.rank, weight, mode, room.is_faded)
        found &= not (mode == CHECK and less(table.ranks[terms.rank], weight))
    if not block.marks:
        room.limit = UNLIMITED
        found &= change(&table.pairs, pair_key(truth, predicted), 0, weight, mode, &room)
    return found


cdef inline bint count_column(
    Table table, Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop, Mode mode,
    const Room* room,
) noexcept:
    """One class's bins."""
    cdef int64_t keys[AHEAD]
    cdef double scores[AHEAD]
    cdef Py_ssize_t i, k, size, width = block.layout.width
    cdef int32_t own = block.layout.rows[j]
    cdef Row* row = table.rows + own
    cdef Bins* bins = &row.bins
    cdef Count weight
    cdef bint found = True
    cdef int side
    while start < stop:
        size = min(stop - start, <Py_ssize_t>AHEAD)
        for k in range(size):
            scores[k] = score_at(block, (start + k) * width + j)
            keys[k] = key_of_probability(scores[k]) if 0 < scores[k] < 1 else key_of(scores[k])
            if bins.slots:
                prefetch(slot_at(bins, home(bins, bin_of(keys[k], bins.level))))
        for k in range(size):
            i = start + k
            if block.truths[i] < 0:
                continue
            weight, side = weight_at(block, i), block.truths[i] >> 1 == own
            if block.marks:
                side = block.marks[i * width + j]
                if side == UNKNOWN:
                    put(&row.unknown, weight, mode, room.is_faded)
                    continue
                put(&row.support, weight if side else exact(0, 0), mode, room.is_faded)
            if keys[k]:
                found &= count_score(bins, scores[k], keys[k], side, weight, mode, room)
        start += size
    return found
