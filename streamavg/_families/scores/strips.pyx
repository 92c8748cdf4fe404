# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Counting many scores at a time, in loops that are vectorized. counting.pyx is the plain way."""

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint64_t, uint8_t
from libc.string cimport memset

from streamavg._core.count cimport Count, bump, exact, faded, is_one, negated, to_double
from streamavg._core.memory cimport prefetch
from streamavg._families.scores.bins cimport ADD, REMOVE, Bins, Mode, Narrow, Room, Wide
from streamavg._families.scores.bins cimport add_to_slot, crowded, find_from, fit, free_slot, home
from streamavg._families.scores.bins cimport is_wide, slot_at
from streamavg._families.scores.block cimport IGNORED, UNKNOWN, WEIGHTLESS, Block, weight_at
from streamavg._families.scores.keys cimport BITS_OF_ONE, bin_of, bits_of, either, key_of
from streamavg._families.scores.keys cimport key_of_probability
from streamavg._families.scores.steps cimport add_to_step, step_of
from streamavg._families.scores.table cimport BOOLS, BRIER, COUNTED, FLOAT32, IMPROBABLE, LOG_LOSS
from streamavg._families.scores.table cimport SAMPLES, TOTALS, WEIGHT, WEIGHTED, Row, Table, mention
from streamavg._families.scores.table cimport put, put_loss, put_totals
from streamavg._families.scores.terms cimport LOG_GRID, SLACK, SQUARE_GRID, Terms, clipped
from streamavg._families.scores.terms cimport log_loss_of, square, truths_probability, vectorized

cdef enum:
    AHEAD = 128  # scores whose slots are fetched before any is needed

cdef enum Weights:
    ONES
    WHOLE
    FRACTIONS
    FADED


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


cdef struct Places:  # where some scores of one column go
    int64_t keys[AHEAD]  # 0 for a score that is not stored
    int64_t homes[AHEAD]
    int64_t sides[AHEAD]
    int64_t steps[AHEAD]  # each one's count among the steps, from level 1 on
    int64_t stored, positives


cdef vectorized find_places(
    Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t n, Bins bins, Places* places
) noexcept:
    cdef double scores[AHEAD]
    cdef Py_ssize_t i, width = block.layout.width
    cdef const int32_t* truths = block.truths + start
    cdef int64_t outside = 0, stored = 0, positives = 0, own = block.layout.rows[j]
    load_scores(block, start * width + j, n, width, scores)
    for i in range(n):  # negative if a score is outside [0, 1); unsigned, so that it may wrap
        outside |= bits_of(scores[i]) | <int64_t>(BITS_OF_ONE - 1 - <uint64_t>bits_of(scores[i]))
    if outside < 0:
        for i in range(n):
            places.keys[i] = key_of(scores[i])
    else:
        for i in range(n):
            places.keys[i] = key_of_probability(scores[i])
    if block.marks:
        for i in range(n):
            places.sides[i] = block.marks[(start + i) * width + j]
    else:
        for i in range(n):
            places.sides[i] = truths[i] >> 1 == own
    for i in range(n):
        places.keys[i] &= -<int64_t>((truths[i] >= 0) & (places.sides[i] != UNKNOWN))
    for i in range(n):
        places.keys[i], places.sides[i] = bin_of(places.keys[i], bins.level), places.sides[i] & 1
        places.homes[i] = home(&bins, places.keys[i])
        stored += places.keys[i] != 0
        positives += places.sides[i] & (places.keys[i] != 0)
    for i in range(n if bins.level else 0):
        places.steps[i] = 2 * step_of(scores[i]) + places.sides[i]
    places.stored, places.positives = stored, positives


cdef void count_strip(
    Table table, Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop, Mode mode,
    const Room* room,
) noexcept:
    """`count_column`, compiled for each kind of count. The class has no cuts and no ranking.

    Its steps are as wide as its bins. It removes only from narrow bins at level 0.
    """
    cdef Row* row = table.rows + block.layout.rows[j]
    if block.marks:
        count_marks(row, block, j, start, stop, mode, table.is_faded)
    if table.is_faded:
        count_bins(&row.bins, block, j, start, stop, room, ADD, FADED)
    elif is_wide(&row.bins):
        count_bins(&row.bins, block, j, start, stop, room, ADD, FRACTIONS)
    elif block.weights:
        count_bins(&row.bins, block, j, start, stop, room, mode, WHOLE)
    elif mode == ADD:
        count_bins(&row.bins, block, j, start, stop, room, ADD, ONES)
    else:
        count_bins(&row.bins, block, j, start, stop, room, REMOVE, ONES)


cdef inline Count masked(Count weight, int64_t is_kept) noexcept:
    return exact(weight.whole & -is_kept, weight.frac & -is_kept)


cdef inline void count_marks(
    Row* row, Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop, Mode mode, bint is_faded
) noexcept:
    cdef Count support = exact(0, 0), unknown = exact(0, 0)
    cdef Py_ssize_t i
    cdef int64_t mark
    for i in range(start, stop):  # a sample with no weight adds nothing
        mark = block.marks[i * block.layout.width + j]
        if block.weights:
            bump(&support, masked(block.weights[i], mark & 1), is_faded)
            bump(&unknown, masked(block.weights[i], mark == UNKNOWN), is_faded)
        else:
            support.whole, unknown.whole = support.whole + (mark & 1), unknown.whole + (mark == UNKNOWN)
    put(&row.support, support, mode, is_faded)
    put(&row.unknown, unknown, mode, is_faded)


cdef inline void count_bins(
    Bins* kept, Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop, const Room* room,
    Mode mode, Weights kind,
) noexcept:
    cdef Places places
    cdef Bins bins
    cdef bint is_faded = kind == FADED, wide = is_faded or kind == FRACTIONS
    cdef Py_ssize_t k, at, size
    cdef Count weight = exact(1, 0), negatives = exact(0, 0), positives = exact(0, 0)
    cdef int64_t* slot
    kept.unread += stop - start
    while start < stop:
        bins = kept[0]  # a copy, which stays in registers, and whose widths the compiler knows
        bins.stride, bins.steps.is_wide = sizeof(Wide) if wide else sizeof(Narrow), wide
        size = min(stop - start, <Py_ssize_t>AHEAD, crowded(kept, room) + 1 - bins.count)
        find_places(block, j, start, size, kept[0], &places)
        for k in range(size):
            prefetch(slot_at(&bins, places.homes[k]))
            if wide:  # most of these slots lie across two cache lines
                prefetch(slot_at(&bins, places.homes[k] + 1))
        for k in range(size):
            if not places.keys[k]:
                continue
            if kind != ONES:
                weight = weight_at(block, start + k)
                bump(&negatives, masked(weight, 1 - places.sides[k]), is_faded)
                bump(&positives, masked(weight, places.sides[k]), is_faded)
            at = find_from(&bins, places.keys[k], places.homes[k])
            slot = slot_at(&bins, at)
            if mode == REMOVE:
                add_to_slot(&bins, slot, places.sides[k], negated(weight), False)
                if not ((<Narrow*>slot).weight[0] | (<Narrow*>slot).weight[1]):
                    free_slot(&bins, at, sizeof(Narrow))
                continue
            bins.count += slot[0] == 0
            slot[0] = places.keys[k]
            add_to_slot(&bins, slot, places.sides[k], weight, is_faded)
        for k in range(size if bins.level and bins.steps.counts else 0):
            weight = exact(1, 0) if kind == ONES else weight_at(block, start + k)
            add_to_step(&bins.steps, places.steps[k], masked(weight, places.keys[k] != 0), is_faded)
        if kind == ONES:
            negatives.whole += places.stored - places.positives
            positives.whole += places.positives
        kept.count, start = bins.count, start + size
        if bins.count > crowded(kept, room):
            fit(kept, room)
    put(&kept.stored[0], negatives, mode, is_faded)
    put(&kept.stored[1], positives, mode, is_faded)
