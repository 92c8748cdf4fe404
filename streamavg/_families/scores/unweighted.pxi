# Quicker ways to add a batch that has no weights. They leave exactly what counting.pxi would.


cdef bint add_plain_rows(ScoreTable table, Block block, Py_ssize_t start, Py_ssize_t stop) noexcept:
    """`count_rows` for one column, in loops that are vectorized.

    Returns False, and changes nothing, if a truth is ignored or a score lies outside [0, 1].
    """
    cdef double scores[STRIP]
    cdef double probabilities[STRIP]
    cdef double errors[STRIP]
    cdef int64_t samples[SAMPLES]
    cdef Count totals[TOTALS]
    cdef const int32_t* truths = block.truths + start
    cdef int32_t positive = block.layout.rows[0], negative = 0, positives = 0, bools = 0, ignored = 0
    cdef uint64_t outside = 0, log_loss = 0, brier = 0
    cdef Py_ssize_t i, n = stop - start
    cdef double is_positive, eps = table.eps
    for i in range(n):
        scores[i] = block.score(start + i) + 0.0  # which turns -0.0 into 0.0
    for i in range(n):
        outside |= bits_of(scores[i]) | <uint64_t>BITS_OF_ONE - <uint64_t>bits_of(scores[i])
    for i in range(n):
        ignored |= truths[i]
        bools += truths[i] & 1
        positives += truths[i] >> 1 == positive
        negative |= truths[i] >> 1 & -<int32_t>(truths[i] >> 1 != positive)
    if ignored < 0 or outside >> 63:
        return False
    for i in range(n):
        is_positive = <int32_t>(truths[i] >> 1 == positive)
        probabilities[i] = truths_probability(scores[i], is_positive, eps)
        errors[i] = scores[i] - is_positive
    for i in range(n):  # a float on the grid counts its steps in its own bits
        log_loss += bits_of(LOG_GRID - natural_log(probabilities[i])) - bits_of(LOG_GRID)
        brier += bits_of(errors[i] * errors[i] + SQUARE_GRID) - bits_of(SQUARE_GRID)
    memset(samples, 0, sizeof(samples))
    memset(totals, 0, sizeof(totals))
    samples[COUNTED], samples[BOOLS], totals[WEIGHT] = n, bools, exact(n, 0)
    totals[LOG_LOSS] = exact(log_loss >> 42, log_loss << 22)
    totals[BRIER] = exact(brier >> 48, brier << 16)
    put_totals(table, samples, totals, ADD)
    table.mention(positive, n + positives)
    table.mention(negative, n - positives)
    table.rows[positive].support.whole += positives
    table.rows[negative].support.whole += n - positives
    return True


cdef void add_plain_column(
    ScoreTable table, Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop, const Room* room
) noexcept:
    """`count_column` for narrow slots, with the table's fields held in registers."""
    cdef int64_t keys[AHEAD]
    cdef Py_ssize_t places[AHEAD]
    cdef int32_t truth, own = block.layout.rows[j]
    cdef Row* row = table.rows + own
    cdef Bins bins = row.bins
    cdef Narrow* slots = <Narrow*>bins.slots
    cdef const int32_t* truths = block.truths
    cdef const uint8_t* marks = block.marks
    cdef Py_ssize_t k, at, size, width = block.layout.width, most = crowded(&bins, room)
    cdef int64_t key, side, added = 0, positives = 0, unstored_positives = 0
    bins.stride = sizeof(Narrow)  # as it is, but the compiler did not know
    while start < stop:
        size = min(stop - start, <Py_ssize_t>AHEAD)
        for k in range(size):
            keys[k] = key = bin_of(key_of(block.score((start + k) * width + j)), bins.level)
            places[k] = at = home(&bins, key)
            prefetch(slots + at)
        for k in range(size):
            truth, key = truths[start], keys[k]
            side = marks[start * width + j] != 0 if marks else truth >> 1 == own
            start += 1
            if truth < 0 or key == 0:
                unstored_positives += side
                continue
            at = find_from(&bins, key, places[k])
            bins.count += slots[at].key == 0
            slots[at].key = key
            slots[at].weight[side] += 1
            added, positives = added + 1, positives + side
            if bins.count > most:
                row.bins.count = bins.count
                fit(&row.bins, room)
                bins.count, bins.level = row.bins.count, row.bins.level
                most = crowded(&bins, room)
                break
    row.bins.count = bins.count
    row.bins.unread += added
    row.bins.stored[0].whole += added - positives
    row.bins.stored[1].whole += positives
    if marks:
        row.support.whole += positives + unstored_positives
