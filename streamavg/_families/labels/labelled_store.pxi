# A CountStore that takes labels, and plans its changes (see plan.pxi). Planning looks labels up, checks
# them and reserves memory. All that it can leave behind is rows with no weight, which no metric sees.

cdef object ONE = 1


cdef class LabelledStore(CountStore):
    cdef LabelIndex index  # None until it is needed
    cdef Py_ssize_t compact_at  # with more labels than this, those with no weight are dropped
    cdef uint64_t revision  # goes up with each change that puts earlier plans out of date
    cdef int64_t limit  # the most samples that the window holds, or 0 if it does not keep them
    cdef bint timed
    cdef Py_ssize_t spare_classes  # at least this many more fit, while the rows outnumber max_classes
    cdef View doomed  # the int64 slots of faded classes, which the planned change will drop
    cdef bint has_doomed

    cdef void put(self, uint64_t entry, Increment increment, Instant at) noexcept:
        """Count an entry as the window demands."""
        if entry != SKIPPED:
            self.add(entry, increment, False)

    cdef int reserve_window(self, Py_ssize_t entries, bint weighted) except -1:
        """Make room for a window that keeps its samples to take this many more entries."""
        return 0

    cdef int trim(self) except -1:
        """Give back memory that a commit did not need."""
        self.trim_cells()
        return self.compact_if_needed()

    cdef Py_ssize_t renumber(self, int32_t* codes) noexcept:
        """Recode what the window holds. Returns how much that is."""
        return 0

    cdef int compact(self) except -1:
        """Drop weightless slots, seldom enough that it costs O(1) for each label that came."""
        cdef Py_ssize_t slot, kept = 0, held = 0
        cdef CountStore fresh
        cdef View codes
        self.revision += 1
        self.add_rows()
        for slot in range(1, self.slots):
            kept += has_weight(self.rows + slot)
        if kept + 1 < self.slots:
            fresh = CountStore(self.settings, self.is_faded)
            codes = fresh.fill(self, True)
            held = self.renumber(<int32_t*>codes.data)
            self.rows, fresh.rows = fresh.rows, self.rows
            self.changed, fresh.changed = fresh.changed, self.changed
            self.slots, self.capacity, self.changes = fresh.slots, fresh.capacity, 0
            self.labels, fresh.labels = fresh.labels, self.labels
            self.cells, self.macros, self.index = fresh.cells, fresh.macros, None
        elif self.index is not None:
            self.index.twins.clear()  # both have weight, so they were accepted
        self.spare_classes = 0
        self.compact_at = min(
            2 * kept + 1024 + (self.cells.size + held) // 8, self.settings.max_classes * 3 // 2 + 16
        )
        return 0

    @cython.final
    cdef inline int compact_if_needed(self) except -1:
        if len(self.labels) > self.compact_at or (self.index is not None and self.index.twins):
            self.compact()
        return 0

    @cython.final
    cdef inline LabelIndex begin(self):
        self.revision += 1
        self.has_doomed = False
        self.compact_if_needed()
        if self.index is None:
            self.index = LabelIndex(self.settings, self.labels)
        return self.index

    @cython.final
    cdef inline bint may_refuse_classes(self) except -1:
        if len(self.labels) > self.slots:
            self.add_rows()
        return self.slots > self.index.max_classes + 1 or len(self.index.twins) != 0

    cdef int check_new_classes(
        self, set coming, Entries entries, CountStore source=None, int32_t* codes=NULL
    ) except -1:
        """Refuse the slots `coming` if they may not be classes beside those that are.

        They come from `entries` or, in a merge, from `source`, whose slots have these `codes`.
        """
        cdef Py_ssize_t slot, a, b, new = 0, live = 0
        cdef bint has_a, has_b
        for a, b in self.index.twins:
            has_a, has_b = has_weight(self.rows + a), has_weight(self.rows + b)
            if (has_a or a in coming) and (has_b or b in coming):
                were_accepted = (has_a and has_b) or (source is not None and a in coming and b in coming)
                object_to_twins(self.labels[a], self.labels[b], were_accepted)
        if self.slots <= self.index.max_classes + 1:
            return 0
        for slot in coming:
            new += slot != 0 and not has_weight(self.rows + slot)
        if new > self.spare_classes:
            for slot in range(1, self.slots):
                live += has_weight(self.rows + slot)
            self.spare_classes = max(self.index.max_classes - live, 0)
            if new > self.spare_classes:
                if not self.make_room(live + new - self.index.max_classes, entries, source, codes):
                    raise too_many_classes(self.index.max_classes)
        self.spare_classes = max(self.spare_classes - new, 0)
        return 0

    cdef bint make_room(
        self, Py_ssize_t excess, Entries entries, CountStore source, int32_t* codes
    ) except -1:
        """Whether the window will lose `excess` classes with this change. It may plan to drop them."""
        return False

    cdef void drop_doomed(self) noexcept:
        """Drop the classes that `make_room` chose."""

    @cython.final
    cdef inline void finish(self) noexcept:
        """The last step of each change that was checked by `check_new_classes`."""
        if self.has_doomed:
            self.drop_doomed()
            self.has_doomed, self.compact_at = False, 0

    @cython.final
    cdef inline int check_room(self, int64_t n, Count weight) except -1:
        cdef Count total = self.weight
        if n > INT64_MAX - self.n:
            raise ValueError("the number of samples would reach 2**63")
        if self.is_faded:
            return 0
        grow_total(&total, weight)
        if total.whole >> 32:
            if self.cells.grid != NULL:
                self.cells.make_table(self.cells.size, False)
            self.cells.is_wide = True
        return 0

    @cython.final
    cdef inline int reserve(self, Py_ssize_t entries, Py_ssize_t new_cells, Count weight) except -1:
        """Reserve the memory that counting entries of weights like `weight` can take."""
        if self.limit:
            self.reserve_window(entries, not is_one(weight))
            new_cells = min(new_cells, self.limit - self.cells.size)
        return self.reserve_cells(new_cells, weight.frac or self.is_faded)

    @cython.final
    cdef inline Py_ssize_t unseen_pairs(self) noexcept:
        return self.slots * self.slots - self.cells.size if self.has_pairs else 0

    # One sample

    @cython.final
    cdef inline int count_one(self, y_true, y_pred, w, t) except -1:
        cdef Count weight = exact(1, 0)
        cdef Instant at = Instant(0, 0)
        if self.multilabel:
            return self.plan_one(y_true, y_pred, w, t).commit()
        if w is not ONE:
            read_weight(w, &weight)
        self.read_time(t, &at)
        cdef uint64_t entry = self.read_pair(y_true, y_pred, weight, at)
        if self.limit or self.is_faded:
            self.put(entry, one_sample(weight), at)
            self.finish()
        elif entry != SKIPPED:  # what `put` would do, without the call
            self.add(entry, one_sample(weight), False)
        return 0

    @cython.final
    cdef inline int read_time(self, t, Instant* at) except -1:
        if self.timed:
            read_instant(t, at)
        elif t is not None:
            raise needless_time()
        return 0

    @cython.final
    cdef inline uint64_t read_pair(self, y_true, y_pred, Count weight, Instant at) except 0:
        """A single-label sample's entry, once it is clear that it can be counted."""
        cdef LabelIndex index = self.begin()
        cdef int32_t true = index.code(y_true)
        if true == MISSING:
            raise missing_truth()
        if true == IGNORED:
            return SKIPPED
        if true == UNDECLARED:
            raise self.settings.undeclared(y_true)
        cdef uint64_t entry = pair(true, max(index.code(y_pred), MISSING))
        if self.may_refuse_classes() and not is_zero(weight):
            self.check_new_classes({entry >> 33, (entry & LOW_HALF) >> 1}, one_entry(entry, at))
        self.check_room(1, weight)
        self.reserve(1, self.has_pairs & is_mistake(entry), weight)
        return entry

    cdef Entries read_sample(self, y_true, y_pred, Count weight, Instant at):
        cdef Entries entries
        if self.multilabel:
            entries = sample_of_sets(self.begin(), y_true, y_pred)
            if self.may_refuse_classes() and not is_zero(weight):
                entries.at = at
                self.check_new_classes(slots_of(entries), entries)
            self.check_room(1, weight)
            self.reserve(entries.size, 1, weight)
        else:
            entries = one_entry(self.read_pair(y_true, y_pred, weight, at), at)
        return entries

    def update(self, y_true, y_pred, w, t):
        self.count_one(y_true, y_pred, w, t)

    cpdef Plan plan_one(self, y_true, y_pred, w, t=None):
        """Check a sample, and plan to count it."""
        cdef SamplePlan plan = SamplePlan.__new__(SamplePlan)
        read_weight(w, &plan.weight)
        self.read_time(t, &plan.at)
        if self.multilabel:
            plan.entries = self.read_sample(y_true, y_pred, plan.weight, plan.at)
        else:
            plan.entry = self.read_pair(y_true, y_pred, plan.weight, plan.at)
        return plan.made_for(self)

    def revert(self, y_true, y_pred, w):
        cdef Count weight
        cdef Entries entries
        cdef Py_ssize_t i
        read_weight(w, &weight)
        entries = self.read_sample(y_true, y_pred, exact(0, 0), Instant(0, 0))
        if entries.items[0] == SKIPPED:
            return
        self.reserve_cells(0, weight.frac != 0)
        cdef Increment increment = one_sample(weight)
        for i in range(entries.size):
            if less(self.held(entries.items[i]), weight):
                raise ValueError(f"cannot revert ({y_true!r}, {y_pred!r}, w={w!r}): it was not counted")
        for i in range(entries.size):
            self.add(entries.items[i], undone(increment), False)
        fault = audit_totals(self) or (None if self.has_pairs else audit_classes(self))
        if fault is None and increment.weighted:
            fault = audit_fractions(self)
        if fault is not None:
            for i in range(entries.size):
                self.add(self.spelled(entries.items[i]), increment, False)
            raise ValueError(
                f"cannot revert ({y_true!r}, {y_pred!r}, w={w!r}): after it {fault}. "
                "Give the labels and the weight of an earlier update"
            )

    cdef Count held(self, uint64_t entry) noexcept:
        """The most weight that can be taken from an entry."""
        if entry & CLOSING or self.has_pairs and is_mistake(entry):
            return self.cells.get(entry & ~(ABSTAINED if entry & CLOSING else BOOL_BITS))
        cdef Row* true = self.rows + (entry >> 33)
        cdef Row* pred = self.rows + ((entry & LOW_HALF) >> 1)
        if true == pred:
            return true.tp
        if self.multilabel:
            return pred.fp if true == self.rows else true.fn
        return true.fn if less(true.fn, pred.fp) else pred.fp

    cdef uint64_t spelled(self, uint64_t entry) noexcept:
        """The entry with its classes spelled as they are now."""
        if entry & CLOSING:
            return entry
        return entry & ~BOOL_BITS | pair(
            self.rows[entry >> 33].is_bool, self.rows[(entry & LOW_HALF) >> 1].is_bool
        )

    # A batch

    def plan_columns(self, batch, increments=None):
        """Check a batch whose sides are `Column`s, and plan to count it.

        The last rows of a condensed batch each stand for many samples, which `increments` sum up or,
        for samples of weight 1, the batch's `repeats`.
        """
        cdef LabelIndex index = self.begin()
        cdef ColumnReader true = reader(index, batch.true), pred = reader(index, batch.pred)
        cdef Py_ssize_t n = len(batch)
        cdef Entries entries = new_entries(
            n + (true.held.size + pred.held.size if self.multilabel else 0), self.multilabel
        )
        if not self.multilabel and not n == true.held.size == pred.held.size:
            raise ValueError("the columns changed their length")
        if batch.weights is not None:
            entries.weights = view(batch.weights, sizeof(Count), n)
        if batch.repeats is not None:
            increments = np.zeros((len(batch.repeats), 4), np.uint64)
            increments[:, 0] = increments[:, 2] = batch.repeats
        if increments is not None:
            entries.increments = view(increments, sizeof(Increment))
            entries.singles = n - entries.increments.size
        if batch.times is not None and self.is_faded:
            entries.micros, entries.rest = view(batch.times[0], 8, n), view(batch.times[1], 8, n)
        return self.plan_rows(entries, true, pred, batch.rows)

    cdef Plan plan_rows(self, Entries entries, ColumnReader true, ColumnReader pred, rows):
        cdef BatchPlan plan = BatchPlan.__new__(BatchPlan)
        cdef Py_ssize_t row
        cdef int64_t n
        try:
            try:
                if self.multilabel:
                    entries.add_sets(true, pred)
                else:
                    entries.add_pairs(true, pred)
            except (TypeError, ValueError) as error:
                row = entries.samples if rows is None else rows[entries.samples]
                raise in_row(row, error) from error.__cause__
            n = entries.counted()
            self.check_room(n, exact(n, 0) if self.is_faded else entries.total_weight())
            if self.may_refuse_classes():
                self.check_new_classes(slots_of(entries), entries)
            self.reserve(entries.size, self.most_new_cells(entries), entries.widest_weight())
        except BaseException:
            self.compact_if_needed()
            raise
        plan.entries = entries
        return plan.made_for(self)

    cdef Py_ssize_t most_new_cells(self, Entries entries) noexcept:
        if self.multilabel:
            return entries.most_shapes()
        cdef Py_ssize_t most = min(entries.size, self.unseen_pairs())
        if self.slots <= self.cells.side or 2 * (self.cells.size + most) <= self.cells.capacity:
            return most  # there is room, so a closer look saves nothing
        return entries.mistakes(most)

    cdef void put_batch(self, Entries entries) noexcept:
        if self.multilabel or self.index.saw_bools or entries.skipped:
            self.put_each(entries, 0, 0)
            return
        cdef Py_ssize_t i, singles = min(entries.size, entries.singles)
        self.add_many(entries.items, singles, entries.weights_from(0), 1)
        for i in range(singles, entries.size):
            if i + AHEAD < entries.size:
                prefetch(self.rows + (entries.items[i + AHEAD] >> 33))
            self.add(entries.items[i], entries.increment(i), False)

    cdef void put_each(self, Entries entries, Py_ssize_t first, Py_ssize_t row) noexcept:
        """Count the entries from `first`, which belongs to the sample `row`."""
        cdef Py_ssize_t i
        for i in range(first, entries.size):
            self.put(entries.items[i], entries.increment(row), entries.time(row))
            row += entries.closes(i)

    def plan_margins(self, int64_t low, counts, mistakes):
        """Plan to add what `count_margins` found in a batch of integers from `low` up."""
        cdef LabelIndex index = self.begin()
        cdef MarginsPlan plan = MarginsPlan.__new__(MarginsPlan)
        plan.counts, plan.mistakes = view(counts, sizeof(Margins)), view(mistakes, 8)
        plan.codes = view(np.zeros(plan.counts.size, np.int32), 4)
        cdef Margins* given = <Margins*>plan.counts.data
        cdef int32_t* codes = <int32_t*>plan.codes.data
        cdef Py_ssize_t i, classes = 0
        cdef int64_t n = 0
        for i in range(plan.counts.size):
            classes += given[i].tp | given[i].fp | given[i].fn != 0
            n += given[i].tp + given[i].fn
        index.expect(min(plan.counts.size, 4 * classes))
        for i in range(plan.counts.size):
            if given[i].tp | given[i].fp | given[i].fn:
                codes[i] = index.integer(low + i)
        if self.may_refuse_classes():
            self.check_new_classes({codes[i] >> 1 for i in range(plan.counts.size)}, None)
        self.check_room(n, exact(n, 0))
        self.reserve_cells(min(plan.mistakes.size, self.unseen_pairs()), False)
        return plan.made_for(self)

    # Another store

    def plan_merge(self, CountStore source not None):
        """Check another store's classes, and plan to add its counts. It must not change meanwhile."""
        self.check_room(source.n, source.weight)
        return self.plan_store(source, 1)

    def plan_subtract(self, CountStore source not None):
        """Plan to take away the counts of a store that was added before."""
        return self.plan_store(source, -1)

    cdef Plan plan_store(self, CountStore source, int sign):
        cdef LabelIndex index = self.begin()
        cdef MergePlan plan = MergePlan.__new__(MergePlan)
        cdef Py_ssize_t slot, new_cells = 0
        plan.codes = view(np.zeros(source.slots, np.int32), 4)
        cdef int32_t* codes = <int32_t*>plan.codes.data
        for slot in range(1, plan.codes.size):
            if has_weight(source.rows + slot):
                codes[slot] = index.code(source.label(slot))
                if codes[slot] <= WEIGHTLESS:
                    raise ValueError(f"{source.label(slot)!r} cannot be a class here")
        if self.may_refuse_classes() and sign > 0:
            coming = {codes[slot] >> 1 for slot in range(plan.codes.size)}
            self.check_new_classes(coming, None, source, codes)
        if self.has_pairs or self.multilabel:
            if sign > 0:
                new_cells = source.cells.size
                new_cells = new_cells if self.multilabel else min(new_cells, self.unseen_pairs())
            self.reserve(0, new_cells, exact(1, source.cells.fractions != NULL))
            if self.cells.grid == NULL or source.cells.grid == NULL:
                plan.cells = source.cells.listed()
        plan.source, plan.sign = source, sign
        return plan.made_for(self)

    cdef double prepare_merge(self, CountStore source) noexcept:
        """Get ready to merge, and say what one of the source's units is worth here."""
        return source.scale

    cdef int64_t last_seen(self, CountStore source, Row* row) noexcept:
        """When a merged class was seen. Pooled snapshots keep only whether it occurs."""
        return 0 if self.is_faded and source.occurs(row) else NEVER

    cdef void add_store(self, CountStore source, int32_t* codes, View listed, int sign) noexcept:
        cdef double factor = self.prepare_merge(source) if self.is_faded else sign
        cdef Py_ssize_t slot, i
        cdef Row* row
        cdef Row* given
        cdef Cell* cells
        for slot in range(source.slots):
            if codes[slot] or slot == 0:
                row, given = self.mark_changed(codes[slot] >> 1), source.rows + slot
                if sign > 0:
                    spell(row, codes[slot] & 1)
                row.seen = max(row.seen, self.last_seen(source, given))
                for i in range(3):
                    bump(&row.tp + i, self.converted(source, (&given.tp)[i], factor), self.is_faded)
                codes[slot] &= ~1
        for i in range(3):
            bump(&self.dropped[i], self.converted(source, source.dropped[i], factor), self.is_faded)
        self.n += sign * source.n
        self.abstained += sign * source.abstained
        self.weighted += sign * source.weighted
        bump(&self.weight, self.converted(source, source.weight, factor), self.is_faded)
        bump(&self.correct, self.converted(source, source.correct, factor), self.is_faded)
        if listed is None:
            if self.cells.grid != NULL:
                self.cells.add_grid(source.cells, codes, source.slots, sign)
            return
        cells = <Cell*>listed.data
        if not self.multilabel:
            for i in range(listed.size):
                cells[i].key = recoded(cells[i].key, codes)
        for i in range(listed.size):
            if i + AHEAD < listed.size:
                self.cells.prefetch_entry(cells[i + AHEAD].key)
            if cells[i].key >> 32:
                self.cells.add(
                    cells[i].key, self.converted(source, cells[i].count, factor), self.is_faded
                )

    @cython.final
    cdef inline Count converted(self, CountStore source, Count count, double factor) noexcept:
        if self.is_faded:
            return scaled(count if source.is_faded else as_faded(count), factor)
        return count if factor > 0 else negated(count)

    def copy(self):
        cdef LabelledStore result = type(self)(self.settings)
        self.refresh_scale()
        result.copy_window(self, result.fill(self, True))
        return result

    cdef int copy_window(self, LabelledStore source, View codes) except -1:
        """Copy what the source's window holds."""
        return 0
