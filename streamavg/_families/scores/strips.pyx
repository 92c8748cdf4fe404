# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Counting many scores at a time, in loops that are vectorized. counting.pyx is the plain way."""

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from streamavg._core.count cimport Count, bump, exact, faded, is_one, to_double
from streamavg._core.memory cimport prefetch
from streamavg._families.scores.bins cimport ADD, Bins, Mode, Narrow, Room, crowded, find_from, fit
from streamavg._families.scores.bins cimport home
from streamavg._families.scores.bins cimport REMOVE, Wide, add_to_slot, free_slot, is_wide, slot_at
from streamavg._families.scores.block cimport IGNORED, UNKNOWN, WEIGHTLESS, Block
from streamavg._families.scores.keys cimport BITS_OF_ONE, bin_of, bits_of, either, key_of
from streamavg._families.scores.keys cimport key_of_probability
from streamavg._families.scores.steps cimport add_to_step, step_of
from streamavg._families.scores.table cimport BOOLS, BRIER, COUNTED, FLOAT32, IMPROBABLE, LOG_LOSS
from streamavg._families.scores.table cimport SAMPLES, TOTALS, WEIGHT, WEIGHTED, Row, Table, mention
from streamavg._families.scores.table cimport put, put_loss, put_totals
from streamavg._families.scores.terms cimport LOG_GRID, SLACK, SQUARE_GRID, Terms, clipped
from streamavg._families.scores.terms cimport log_loss_of, square, truths_probability, vectorized

cdef enum:
    AHEAD = 64  # scores whose slots are fetched before any is needed


cdef struct Piece:  # yes-or-no decisions
    double scores[PIECE]
    double sides[PIECE]
    double log_loss[PIECE]
    double brier[PIECE]


cdef struct Sums:  # over a piece of one column, before weights
    int32_t counted, with_weight, positives, bools, improbable
    int32_t negative  # the row of the other class
    uint64_t log_loss, brier  # in steps of their grids


cdef inline void load_scores(
    Block block, Py_ssize_t at, Py_ssize_t n, Py_ssize_t stride, double* scores
) noexcept:
    cdef Py_ssize_t i
    if block.is_float32:
        for i in range(n):
            scores[i] = (<float*>block.scores)[at + i * stride]
    else:
        for i in range(n):
            scores[i] = (<double*>block.scores)[at + i * stride]


cdef inline void find_losses(Piece* piece, Py_ssize_t n, double eps) noexcept:
    """What `column_terms` gives. In one loop, the compiler would make branches of the clipping."""
    cdef Py_ssize_t i
    for i in range(n):
        piece.log_loss[i] = truths_probability(piece.scores[i], piece.sides[i], eps)
        piece.brier[i] = clipped(piece.scores[i], 0, 1)
    for i in range(n):
        piece.log_loss[i] = log_loss_of(piece.log_loss[i])
        piece.brier[i] = square(piece.brier[i] - piece.sides[i])


cdef inline uint64_t on_grid(double term, double grid) noexcept:
    """A float on a grid counts its steps in its own bits."""
    return bits_of(term + grid) - bits_of(grid)


cdef inline int64_t is_improbable(double score) noexcept:
    return (score < -SLACK) | (score > 1 + SLACK)


cdef vectorized sum_piece(
    Block block, Py_ssize_t start, Py_ssize_t n, double eps, Piece* piece, Sums* sums
) noexcept:
    cdef const int32_t* truths = block.truths + start
    cdef int32_t positive = block.layout.rows[0], row, has_weight
    cdef int32_t counted = 0, with_weight = 0, positives = 0, bools = 0, negative = 0
    cdef int64_t improbable = 0, is_out, kept
    cdef uint64_t log_loss = 0, brier = 0
    cdef Py_ssize_t i
    load_scores(block, start, n, 1, piece.scores)
    for i in range(n):
        row, has_weight = truths[i] >> 1, truths[i] >= 0
        counted += truths[i] != IGNORED
        with_weight += has_weight
        bools += truths[i] & has_weight
        positives += row == positive
        negative |= row & -(has_weight & <int32_t>(row != positive))
    for i in range(n):
        piece.sides[i] = <int32_t>(truths[i] >> 1 == positive)
    find_losses(piece, n, eps)
    for i in range(n):
        kept = ~(<int64_t>truths[i] >> 32)  # all ones for a sample with weight
        is_out = either(bits_of(piece.scores[i]) > bits_of(1 + SLACK), -1, 0)
        is_out |= either((bits_of(piece.scores[i]) ^ INT64_MIN) > bits_of(SLACK), -1, 0)
        improbable -= is_out & kept
        log_loss += on_grid(piece.log_loss[i], LOG_GRID) & kept & ~is_out
        brier += on_grid(piece.brier[i], SQUARE_GRID) & kept & ~is_out
    sums[0] = Sums(counted, with_weight, positives, bools, improbable, negative, log_loss, brier)


cdef void count_piece(Table table, Block block, Py_ssize_t start, Py_ssize_t stop, Mode mode) noexcept:
    """`count_rows` for one column of scores."""
    cdef Piece piece
    cdef Sums sums
    cdef int64_t samples[SAMPLES]
    cdef Count totals[TOTALS]
    cdef Count supports[2]
    cdef int64_t sign = 1 if mode == ADD else -1
    cdef int32_t positive = block.layout.rows[0]
    sum_piece(block, start, stop - start, table.eps, &piece, &sums)
    memset(samples, 0, sizeof(samples))
    memset(totals, 0, sizeof(totals))
    samples[COUNTED], samples[BOOLS] = sums.counted, sums.bools
    samples[FLOAT32] = sums.with_weight * block.was_float32
    if not block.weights:
        supports[0], supports[1] = exact(sums.with_weight - sums.positives, 0), exact(sums.positives, 0)
        totals[IMPROBABLE] = exact(sums.improbable, 0)
        totals[LOG_LOSS] = exact(sums.log_loss >> 42, sums.log_loss << 22)
        totals[BRIER] = exact(sums.brier >> 48, sums.brier << 16)
    elif table.is_faded:  # a call for each kind of count, so that each is compiled for its kind
        samples[WEIGHTED] = weigh(block, start, stop, &piece, supports, totals, True)
    else:
        samples[WEIGHTED] = weigh(block, start, stop, &piece, supports, totals, False)
    totals[WEIGHT] = supports[0]
    bump(&totals[WEIGHT], supports[1], table.is_faded)
    put_totals(table, samples, totals, mode)
    mention(table, positive, sign * (sums.with_weight + sums.positives))
    mention(table, sums.negative, sign * (sums.with_weight - sums.positives))
    put(&table.rows[positive].support, supports[1], mode, table.is_faded)
    put(&table.rows[sums.negative].support, supports[0], mode, table.is_faded)


cdef inline int64_t weigh(
    Block block, Py_ssize_t start, Py_ssize_t stop, const Piece* piece, Count* supports,
    Count* totals, bint is_faded,
) noexcept:
    """Sum a piece by its weights, and return how many of them are other than 1."""
    cdef Py_ssize_t i
    cdef int64_t weighted = 0, side
    cdef Count weight, negatives = exact(0, 0), positives = exact(0, 0)
    cdef double size, log_loss = 0, brier = 0
    for i in range(stop - start):
        if block.truths[start + i] < 0:
            weighted += block.truths[start + i] == WEIGHTLESS
            continue
        weight, side = block.weights[start + i], <int64_t>piece.sides[i]
        weighted += is_faded or not is_one(weight)
        bump(&positives, masked(weight, side), is_faded)
        bump(&negatives, masked(weight, 1 - side), is_faded)
        size = to_double(weight, is_faded)
        if is_improbable(piece.scores[i]):
            bump(&totals[IMPROBABLE], weight, is_faded)
        elif is_faded:
            log_loss, brier = log_loss + size * piece.log_loss[i], brier + size * piece.brier[i]
        else:
            put_loss(&totals[LOG_LOSS], size * piece.log_loss[i], ADD, False)
            put_loss(&totals[BRIER], size * piece.brier[i], ADD, False)
    if is_faded:
        totals[LOG_LOSS], totals[BRIER] = faded(log_loss), faded(brier)
    supports[0], supports[1] = negatives, positives
    return weighted


cdef vectorized find_marked_losses(
    Block block, Py_ssize_t at, Py_ssize_t n, double eps, Piece* piece
) noexcept:
    cdef const uint8_t* marks = block.marks + at
    cdef Py_ssize_t j
    load_scores(block, at, n, 1, piece.scores)
    for j in range(n):
        piece.sides[j] = <int32_t>(marks[j] & 1)
    find_losses(piece, n, eps)


cdef Terms multilabel_terms(Block block, Py_ssize_t i, double eps) noexcept:
    """Sums over the sample's known decisions. Those with the score 0 are added when they are read."""
    cdef Piece piece
    cdef Terms terms = Terms(0, 0, INFINITY, -INFINITY, -1, -1)
    cdef Count log_loss = exact(0, 0), brier = exact(0, 0)
    cdef Py_ssize_t j, n, done = 0, width = block.layout.width
    cdef const uint8_t* marks = block.marks + i * width
    cdef uint64_t logs, squares
    cdef double score
    while done < width:
        n, logs, squares = min(width - done, <Py_ssize_t>PIECE), 0, 0
        find_marked_losses(block, i * width + done, n, eps, &piece)
        for j in range(n):
            if marks[done + j] != UNKNOWN:
                score = piece.scores[j]
                terms.best = either((score > terms.highest) | (terms.best < 0), done + j, terms.best)
                terms.lowest, terms.highest = min(terms.lowest, score), max(terms.highest, score)
                if score:
                    logs += on_grid(piece.log_loss[j], LOG_GRID)
                    squares += on_grid(piece.brier[j], SQUARE_GRID)
        bump(&log_loss, exact(logs >> 42, logs << 22), False)
        bump(&brier, exact(squares >> 48, squares << 16), False)
        done += n
    terms.log_loss, terms.brier = to_double(log_loss, False), to_double(brier, False)
    return terms


cdef vectorized find_places(
    Block block, Py_ssize_t at, Py_ssize_t n, int level, int64_t* keys, int64_t* steps
) noexcept:
    """The bins of n scores down a column and, from level 1 on, their steps."""
    cdef double scores[AHEAD]
    cdef Py_ssize_t i
    cdef int64_t outside = 0
    load_scores(block, at, n, block.layout.width, scores)
    for i in range(n):
        outside |= bits_of(scores[i]) | (BITS_OF_ONE - 1 - bits_of(scores[i]))
    if outside < 0:
        for i in range(n):
            keys[i] = bin_of(key_of(scores[i]), level)
    else:
        for i in range(n):
            keys[i] = bin_of(key_of_probability(scores[i]), level)
    for i in range(n if level else 0):
        steps[i] = step_of(scores[i])


cdef void count_strip(
    Table table, Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop, Mode mode,
    const Room* room,
) noexcept:
    """`count_column`, compiled for each kind of count. The class has no cuts and no ranking.

    Its steps are as wide as its bins. It removes only from narrow bins at level 0.
    """
    cdef Row* row = table.rows + block.layout.rows[j]
    if mode == REMOVE:
        count_down_column(row, block, j, start, stop, room, REMOVE, False, False)
    elif not is_wide(&row.bins):
        count_down_column(row, block, j, start, stop, room, ADD, False, False)
    elif table.is_faded:
        count_down_column(row, block, j, start, stop, room, ADD, True, True)
    else:
        count_down_column(row, block, j, start, stop, room, ADD, True, False)


cdef inline void tally(Count* count, Count weight, bint wide, bint is_faded) noexcept:
    if wide:
        bump(count, weight, is_faded)
    else:
        count.whole += weight.whole


cdef inline Count masked(Count weight, int64_t is_kept) noexcept:
    return exact(weight.whole & -is_kept, weight.frac & -is_kept)


cdef inline void count_down_column(
    Row* row, Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop, const Room* room,
    Mode mode, bint wide, bint is_faded,
) noexcept:
    cdef int64_t keys[AHEAD]
    cdef int64_t steps[AHEAD]
    cdef Py_ssize_t places[AHEAD]
    cdef int32_t truth, own = block.layout.rows[j]
    cdef Bins bins = row.bins  # a copy, which stays in registers
    cdef const int32_t* truths = block.truths
    cdef const uint8_t* marks = block.marks
    cdef const Count* weights = block.weights
    cdef Py_ssize_t k, at, size, width = block.layout.width, most = crowded(&bins, room)
    cdef Count weight, negatives = exact(0, 0), positives = exact(0, 0)
    cdef int64_t key, side
    cdef int64_t* slot
    bins.stride, bins.steps.is_wide = sizeof(Wide) if wide else sizeof(Narrow), wide  # as they are
    row.bins.unread += stop - start
    while start < stop:
        size = min(stop - start, <Py_ssize_t>AHEAD)
        find_places(block, start * width + j, size, bins.level, keys, steps)
        for k in range(size):
            places[k] = at = home(&bins, keys[k])
            prefetch(slot_at(&bins, at))
        for k in range(size):
            truth, key, weight = truths[start], keys[k], weights[start] if weights else exact(1, 0)
            side = marks[start * width + j] if marks else truth >> 1 == own
            start += 1
            if mode == REMOVE:
                weight.whole = -weight.whole
            if truth < 0 or key == 0 or side == UNKNOWN:
                if marks and side and truth >= 0:
                    tally(&row.unknown if side == UNKNOWN else &row.support, weight, wide, is_faded)
                continue
            at = find_from(&bins, key, places[k])
            slot = slot_at(&bins, at)
            bins.count += slot[0] == 0
            slot[0] = key
            add_to_slot(&bins, slot, side, weight, is_faded)
            tally(&negatives, masked(weight, 1 - side), wide, is_faded)
            tally(&positives, masked(weight, side), wide, is_faded)
            if mode == REMOVE:
                if not ((<Narrow*>slot).weight[0] | (<Narrow*>slot).weight[1]):
                    free_slot(&bins, at, sizeof(Narrow))
                continue
            if bins.level and bins.steps.counts:
                add_to_step(&bins.steps, 2 * steps[k] + side, weight, is_faded)
            if bins.count > most:
                row.bins.count = bins.count
                fit(&row.bins, room)
                bins.count, bins.level = row.bins.count, row.bins.level
                most = crowded(&bins, room)
                break
    row.bins.count = bins.count
    tally(&row.bins.stored[0], negatives, wide, is_faded)
    tally(&row.bins.stored[1], positives, wide, is_faded)
    if marks:
        tally(&row.support, positives, wide, is_faded)
