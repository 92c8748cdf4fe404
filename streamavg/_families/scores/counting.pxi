# Adding blocks to a table, and taking them out again. One function does both.

cdef enum:
    STRIP = 1024  # rows that are read column by column, while they are still in the cache
    AHEAD = 64  # scores whose slots are fetched before any is needed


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
        high = floor(loss / TWO_64)
        put_sum(total, exact(<uint64_t>(loss - high * TWO_64), 0), <uint64_t>high, mode, False)


cdef bint count_block(
    ScoreTable table, Block block, Py_ssize_t start, Py_ssize_t stop, Mode mode, char* spare
) noexcept:
    """Returns False if CHECK finds that a bin lacks what REMOVE would take."""
    cdef Room room = Room(table.limit, spare, table.is_faded)
    cdef bint found = True, is_plain = mode == ADD and not block.weights
    cdef Py_ssize_t j, end
    cdef Bins* bins
    while start < stop:
        end = min(stop, start + STRIP)
        if not (is_plain and block.layout.form == COLUMN and add_plain_rows(table, block, start, end)):
            found &= count_rows(table, block, start, end, mode, spare)
        for j in range(block.layout.width):
            bins = &table.rows[block.layout.rows[j]].bins
            if is_plain and not is_wide(bins) and not bins.ranking:
                add_plain_column(table, block, j, start, end, &room)
            else:
                found &= count_column(table, block, j, start, end, mode, &room)
            if end == stop and mode == ADD:
                fit(bins, &room)
        start = end
    if mode == ADD:
        room.limit = table.top_limit
        fit(&table.top.bins, &room)
    return found


cdef inline bint count_rows(
    ScoreTable table, Block block, Py_ssize_t start, Py_ssize_t stop, Mode mode, char* spare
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
        weight = block.weight(i)
        samples[COUNTED] += 1
        samples[WEIGHTED] += is_faded or not is_one(weight)
        if truth == WEIGHTLESS:
            continue
        with_weight += 1
        samples[BOOLS] += truth & 1
        row = truth >> 1
        if is_column:
            terms = column_terms(block.score(i), row == positive, eps)
        else:
            terms = multilabel_terms(block, i, eps) if block.marks else row_terms(block, i, eps)
            samples[ABSTAINED] += terms.best < 0 or table.rows[block.layout.rows[terms.best]].is_ignored
            found &= count_top(table, block, i, &terms, mode, spare)
            if is_faded:
                renew_classes(table, block, i, terms.best)
        if not block.marks:
            table.mention(row, sign)
            put(&table.rows[row].support, weight, mode, is_faded)
        bump(&totals[WEIGHT], weight, is_faded)
        if terms.lowest < -SLACK or terms.highest > 1 + SLACK:
            bump(&totals[IMPROBABLE], weight, is_faded)
        else:
            size = to_double(weight, is_faded)
            put_loss(&totals[LOG_LOSS], size * terms.log_loss, ADD, is_faded)
            put_loss(&totals[BRIER], size * terms.brier, ADD, is_faded)
    for i in range(block.layout.width):
        table.mention(block.layout.rows[i], sign * with_weight)
    put_totals(table, samples, totals, mode)
    return found


cdef void renew_classes(ScoreTable table, Block block, Py_ssize_t i, Py_ssize_t best) noexcept:
    """Under fading, note that a sample's true classes, and the one in column `best`, have come."""
    cdef double factor = block.factors[i] if block.factors else block.factor
    cdef Py_ssize_t j, width = block.layout.width
    if best >= 0:
        renew(table.rows + block.layout.rows[best], factor)
    if not block.marks:
        renew(table.rows + (block.truths[i] >> 1), factor)
    for j in range(width if block.marks else 0):
        if block.marks[i * width + j]:
            renew(table.rows + block.layout.rows[j], factor)


cdef inline void renew(Row* row, double recency) noexcept:
    row.recency = max(row.recency, recency)


cdef inline void put_totals(
    ScoreTable table, const int64_t* samples, const Count* totals, Mode mode
) noexcept:
    cdef int i
    if mode != CHECK:
        for i in range(SAMPLES):
            table.samples[i] += samples[i] if mode == ADD else -samples[i]
        for i in range(LOG_LOSS):
            put(table.totals + i, totals[i], mode, table.is_faded)
        for i in range(LOG_LOSS, TOTALS, 2):
            put_sum(table.totals + i, totals[i], totals[i + 1].whole, mode, table.is_faded)


cdef inline int64_t pair_key(int64_t truth, int64_t predicted) noexcept:
    return (truth + 1) << 32 | (predicted + 1)


cdef inline bint count_top(
    ScoreTable table, Block block, Py_ssize_t i, const Terms* terms, Mode mode, char* spare
) noexcept:
    """What follows from the order of a sample's scores: its prediction, and its truth's rank."""
    cdef Room room = Room(table.top_limit, spare, table.is_faded)
    cdef Count weight = block.weight(i)
    cdef int64_t truth = block.truths[i] >> 1, predicted = -1, key = 0
    cdef bint is_right = False, found = True
    if terms.best >= 0:
        predicted, key = block.layout.rows[terms.best], key_of(terms.highest)
        if block.marks:
            is_right = block.marks[i * block.layout.width + terms.best] != 0
        else:
            is_right = predicted == truth
    put(&table.top.support, weight if is_right else exact(0, 0), mode, room.is_faded)
    if key:
        found = change(&table.top.bins, key, is_right, weight, mode, &room)
    if terms.rank >= 0:
        put(table.ranks + terms.rank, weight, mode, room.is_faded)
        found &= not (mode == CHECK and less(table.ranks[terms.rank], weight))
    if not block.marks:
        room.limit = UNLIMITED
        found &= change(&table.pairs, pair_key(truth, predicted), 0, weight, mode, &room)
    return found


cdef inline bint count_column(
    ScoreTable table, Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop, Mode mode,
    const Room* room,
) noexcept:
    """One class's bins."""
    cdef int64_t keys[AHEAD]
    cdef Py_ssize_t i, k, size, width = block.layout.width
    cdef int32_t own = block.layout.rows[j]
    cdef Row* row = table.rows + own
    cdef Bins* bins = &row.bins
    cdef bint found = True
    cdef int side
    while start < stop:
        size = min(stop - start, <Py_ssize_t>AHEAD)
        for k in range(size):
            keys[k] = key_of(block.score((start + k) * width + j))
            if bins.slots:
                prefetch(slot_at(bins, home(bins, bin_of(keys[k], bins.level))))
        for k in range(size):
            i = start + k
            if block.truths[i] < 0:
                continue
            side = block.truths[i] >> 1 == own
            if block.marks:
                side = block.marks[i * width + j] != 0
                put(&row.support, block.weight(i) if side else exact(0, 0), mode, room.is_faded)
            if keys[k]:
                found &= change(bins, keys[k], side, block.weight(i), mode, room)
        start += size
    return found
