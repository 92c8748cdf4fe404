# Adding blocks to a table, and taking them out. One function does both, for a sample as for a batch,
# so that a sample's terms are rounded alike however it came.

cdef double SLACK = 1e-4  # how far outside [0, 1] a probability may have been rounded

cdef enum:
    STRIP = 4096  # rows that are read column by column, while they are still in the cache
    AHEAD = 64  # scores whose slots are fetched before any is needed


@cython.internal
cdef class Change(Plan):
    """A plan for one table, with the memory that coarsening may need."""

    cdef ScoreTable table
    cdef uint64_t version
    cdef bint wide
    cdef Py_ssize_t spare_size
    cdef char* spare
    cdef Py_ssize_t limit  # each class's, afterwards
    cdef bint is_column

    def __dealloc__(self):
        PyMem_Free(self.spare)

    cdef int check(self) except -1:
        if self.version != self.table.version:
            raise RuntimeError("the counts changed after this plan was made")
        return 0

    @cython.final
    cdef int start(self, ScoreTable table, int64_t n, Count weight, bint has_fractions) except -1:
        """`n` samples of this weight are to be added."""
        self.table, self.version, self.limit = table, table.version, table.limit
        cdef Count total = table.totals[WEIGHT]
        if table.samples[COUNTED] + n > MOST_SAMPLES:
            raise ValueError("the number of samples would pass 2**61")
        if not table.is_faded:
            grow_total(&total, weight)
        self.wide = table.is_faded or has_fractions or not is_narrow(total)
        return 0

    @cython.final
    cdef inline int make_room(self, Bins* bins, Py_ssize_t coming, Py_ssize_t limit, int level) except -1:
        """Reserve for this many keys, which come at this level."""
        cdef Room room = Room(limit, NULL, self.table.is_faded)
        cdef Py_ssize_t most = reserve(bins, coming, self.wide, &room)
        if most > limit or level > bins.level:
            self.spare_size = max(self.spare_size, (most + 1) * bins.stride)
        return 0

    @cython.final
    cdef int set_limit(self, Py_ssize_t live) except -1:
        """More classes may leave fewer bins for each."""
        cdef Py_ssize_t row
        self.limit = self.table.limit_for(live)
        if self.limit < self.table.limit:
            for row in range(len(self.table.labels)):
                if self.table.rows[row].bins.count > self.limit:
                    self.make_room(&self.table.rows[row].bins, 0, self.limit, 0)
        return 0

    @cython.final
    cdef inline int finish(self) except -1:
        if self.spare_size:
            self.spare = <char*>resized(NULL, self.spare_size, 1)
        return 0

    @cython.final
    cdef inline void open(self) noexcept:
        """The first step of `apply`."""
        cdef ScoreTable table = self.table
        cdef Room room = Room(self.limit, self.spare, table.is_faded)
        cdef Py_ssize_t row
        if self.limit < table.limit:
            for row in range(table.capacity):
                fit(&table.rows[row].bins, &room)
        table.limit, table.has_unused_labels = self.limit, False
        table.version += 1
        if not table.live:
            table.is_column = self.is_column


@cython.final
@cython.internal
cdef class Counting(Change):
    cdef Block first

    cdef void apply(self) noexcept:
        cdef Block block = self.first
        self.open()
        while block is not None:
            count_block(self.table, block, 0, block.n, ADD, self.spare)
            block = block.next


cdef Counting plan_counting(ScoreTable table, Block first):
    cdef Counting plan = Counting.__new__(Counting)
    cdef Count weight = exact(0, 0)
    cdef uint64_t fractions = 0
    cdef Py_ssize_t i, n = 0, n_before
    cdef Block block = first
    cdef Bins* bins
    while block is not None:
        n_before = n
        for i in range(block.n):
            n += block.truths[i] != IGNORED
        if not block.weights:
            grow_total(&weight, exact(n - n_before, 0))
        elif not table.is_faded:
            for i in range(block.n):
                if block.truths[i] >= 0:
                    grow_total(&weight, block.weights[i])
                    fractions |= block.weights[i].frac
        for i in range(block.layout.width):
            table.rows[block.layout.rows[i]].bins.coming = 0
        block = block.next
    plan.start(table, n, weight, fractions != 0)
    plan.first, plan.is_column = first, first is not None and first.layout.form == COLUMN
    if table.limit_if_all_live < table.limit:
        plan.set_limit(classes_after(table, first))
    block = first
    while block is not None:
        for i in range(block.layout.width):
            bins = &table.rows[block.layout.rows[i]].bins
            bins.coming += block.n
            plan.make_room(bins, bins.coming, plan.limit, 0)
        block = block.next
    if not plan.is_column:
        plan.make_room(&table.top.bins, n, table.top_limit, 0)
        if not table.multilabel:
            plan.make_room(&table.pairs, min(n, (len(table.labels) + 1) ** 2), UNLIMITED, 0)
    plan.finish()
    return plan


cdef Py_ssize_t classes_after(ScoreTable table, Block block) except -1:
    cdef Py_ssize_t i
    rows = set(table.classes().values())
    while block is not None:
        has_weight = False
        for i in range(block.n):
            if block.truths[i] >= 0:
                has_weight = True
                if not table.multilabel:
                    rows.add(block.truths[i] >> 1)
        for i in range(block.layout.width if has_weight else 0):
            rows.add(block.layout.rows[i])
        block = block.next
    return len(rows)


cdef bint revert_block(ScoreTable table, Block block) except -1:
    if not count_block(table, block, 0, 1, CHECK, NULL):
        return False
    count_block(table, block, 0, 1, REMOVE, NULL)
    if not table.adds_up():
        count_block(table, block, 0, 1, ADD, NULL)  # it fitted before, so nothing is coarsened
        return False
    return True


cdef inline void put(Count* count, Count weight, Mode mode, bint is_faded) noexcept:
    if mode == ADD:
        bump(count, weight, is_faded)
    elif mode == REMOVE:  # `adds_up` finds a count that has gone below zero
        bump(count, negated(weight), False)


cdef inline Count truncated(double value) noexcept:
    """A value in [0, 2**63) as a count, to 2**-62. Unlike `rounded` it has no branch."""
    cdef int64_t whole = <int64_t>value
    return exact(whole, <uint64_t><int64_t>((value - <double>whole) * (TWO_64 / 4)) << 2)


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


cdef inline double clipped(double value, double low, double high) noexcept:
    value = value if value > low else low
    return value if value < high else high


cdef inline double log_loss_of(double probability, double eps) noexcept:
    return -log(clipped(probability, eps, 1 - eps))


cdef inline double square(double probability) noexcept:
    """Rounded to 2**-48, so that a row's sum does not depend on the order of its columns."""
    return (probability * probability + 16.0) - 16.0


cdef struct Terms:  # what one sample adds, apart from its weight
    double log_loss, brier, lowest, highest
    Py_ssize_t best  # the column of the first maximum, or -1
    Py_ssize_t rank  # the truth's, or -1 for a miss at every k


cdef inline Terms column_terms(double score, bint is_positive, double eps) noexcept:
    cdef Terms terms
    cdef double error = clipped(score, 0, 1) - is_positive
    terms.lowest = terms.highest = score
    terms.log_loss = log_loss_of((1 - is_positive) + (2 * is_positive - 1) * score, eps)
    terms.brier = error * error
    return terms


cdef inline Terms row_terms(Block block, Py_ssize_t i, double eps) noexcept:
    cdef Terms terms
    cdef Layout layout = block.layout
    cdef Py_ssize_t j, own = -1, start = i * layout.width
    cdef int32_t truth = block.truths[i] >> 1, place
    cdef double score, given = 0
    terms.lowest, terms.highest, terms.brier = INFINITY, -INFINITY, 0
    for j in range(layout.width):
        score = block.score(start + j)
        terms.lowest, terms.highest = min(terms.lowest, score), max(terms.highest, score)
        terms.brier += square(clipped(score, 0, 1))
        own = max(own, j if layout.rows[j] == truth else -1)
    given = block.score(start + own) if own >= 0 else 0
    place = layout.order[own] if own >= 0 else 0
    terms.best, terms.rank = -1, 0
    for j in range(layout.width - 1, -1, -1):
        score = block.score(start + j)
        terms.best ^= (terms.best ^ j) & -<Py_ssize_t>(score >= terms.highest)
        terms.rank += (score > given) | ((score == given) & (layout.order[j] > place))
    if own < 0 or (given == 0 and layout.form == MAPPING):
        terms.rank = -1
    given = clipped(given, 0, 1)
    terms.brier = terms.brier - square(given) + square(1 - given)
    terms.log_loss = log_loss_of(given, eps)
    return terms


cdef inline Terms multilabel_terms(Block block, Py_ssize_t i, double eps) noexcept:
    """Sums over the sample's decisions. Those with the score 0 are added when they are read."""
    cdef Terms terms, one
    cdef Count log_loss = exact(0, 0), brier = exact(0, 0)
    cdef Py_ssize_t j, start = i * block.layout.width
    cdef double score
    terms.lowest, terms.highest, terms.best, terms.rank = INFINITY, -INFINITY, -1, -1
    for j in range(block.layout.width):
        score = block.score(start + j)
        terms.lowest = min(terms.lowest, score)
        if score > terms.highest or j == 0:
            terms.highest, terms.best = score, j
        if score:
            one = column_terms(score, block.marks[start + j] != 0, eps)
            bump(&log_loss, truncated(one.log_loss), False)
            bump(&brier, truncated(one.brier), False)
    terms.log_loss, terms.brier = to_double(log_loss, False), to_double(brier, False)
    return terms


cdef bint count_block(
    ScoreTable table, Block block, Py_ssize_t start, Py_ssize_t stop, Mode mode, char* spare
) noexcept:
    """Returns False if CHECK finds that a bin lacks what REMOVE would take."""
    cdef Room room = Room(table.limit, spare, table.is_faded)
    cdef bint found = True
    cdef Py_ssize_t j, end
    while start < stop:
        end = min(stop, start + STRIP)
        if mode == ADD and not block.weights and block.layout.form == COLUMN:
            count_rows(table, block, start, end, ADD, spare, True)
        else:
            found &= count_rows(table, block, start, end, mode, spare, False)
        for j in range(block.layout.width):
            if mode == ADD and not block.weights and not block.marks:
                count_column(table, block, j, start, end, ADD, &room, True)
            else:
                found &= count_column(table, block, j, start, end, mode, &room, False)
        start = end
    return found


cdef inline bint count_rows(
    ScoreTable table, Block block, Py_ssize_t start, Py_ssize_t stop, Mode mode, char* spare,
    bint is_plain,
) noexcept:
    """All but the classes' bins. `is_plain` compiles a quicker copy, for one unweighted column."""
    cdef bint is_faded = not is_plain and table.is_faded, found = True
    cdef bint is_column = is_plain or block.layout.form == COLUMN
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
        weight = exact(1, 0) if is_plain else block.weight(i)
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
            samples[ABSTAINED] += terms.best < 0
            found &= count_top(table, block, i, &terms, mode, spare)
        if is_column or not block.marks:
            table.mention(row, sign)
            put(&table.rows[row].support, weight, mode, is_faded)
        bump(&totals[WEIGHT], weight, is_faded)
        if terms.lowest < -SLACK or terms.highest > 1 + SLACK:
            bump(&totals[IMPROBABLE], weight, is_faded)
        else:
            size = 1 if is_plain else to_double(weight, is_faded)
            put_loss(&totals[LOG_LOSS], size * terms.log_loss, ADD, is_faded)
            put_loss(&totals[BRIER], size * terms.brier, ADD, is_faded)
    for i in range(block.layout.width):
        table.mention(block.layout.rows[i], sign * with_weight)
    put_totals(table, samples, totals, mode)
    return found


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
    const Room* given, bint is_plain,
) noexcept:
    """One class's bins. `is_plain` compiles a quicker copy, for single labels with no weights."""
    cdef int64_t keys[AHEAD]
    cdef Room room = Room(given.limit, given.spare, not is_plain and given.is_faded)
    cdef Py_ssize_t i, k, size, width = block.layout.width
    cdef int32_t truth, own = block.layout.rows[j]
    cdef Row* row = table.rows + own
    cdef Bins* bins = &row.bins
    cdef Count weight
    cdef bint found = True
    cdef int side
    while start < stop:
        size = min(stop - start, <Py_ssize_t>AHEAD)
        for k in range(size):
            keys[k] = key_of(block.score((start + k) * width + j))
            if is_plain or bins.slots:
                prefetch(slot_at(bins, home(bins, bin_of(keys[k], bins.level))))
        for k in range(size):
            i = start + k
            truth = block.truths[i]
            if truth < 0:
                continue
            weight = exact(1, 0) if is_plain else block.weight(i)
            side = truth >> 1 == own
            if not is_plain and block.marks:
                side = block.marks[i * width + j] != 0
                put(&row.support, weight if side else exact(0, 0), mode, room.is_faded)
            if keys[k]:
                found &= change(bins, keys[k], side, weight, mode, &room)
        start += size
    return found
