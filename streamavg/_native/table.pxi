# A tally that takes labels. Every change has two steps. Planning looks labels up and checks: it may
# raise or run users' code, and leaves at most some weightless slots, which no read can see. Committing
# does neither. So a call that raises changes nothing, even one that spans several tables.

cdef object ONE = 1


cdef class Table(Tally):
    cdef Index index  # None until it is needed
    cdef Py_ssize_t crowded  # with more labels than this, weightless ones are swept out
    cdef bint timed

    cdef int put(self, uint64_t entry, Mass mass, Instant at) except -1:
        """Count an entry as the window demands."""
        return 0 if entry == SKIPPED else self.add(entry, mass, False)

    cdef Py_ssize_t renumber(self, int32_t* codes) noexcept:
        """Recode what the window holds. Returns how much that is."""
        return 0

    cdef int sweep(self) except -1:
        """Drop weightless slots, seldom enough that it costs O(1) for each label that came."""
        cdef Py_ssize_t slot, kept = 0, held = 0
        cdef Tally fresh
        cdef View codes
        self.fit()
        for slot in range(1, self.slots):
            kept += has_weight(self.rows + slot)
        if kept + 1 < self.slots:
            fresh = Tally(self.settings, self.is_real)
            codes = fresh.fill(self, True)
            held = self.renumber(<int32_t*>codes.data)
            self.rows, fresh.rows = fresh.rows, self.rows
            self.changed, fresh.changed = fresh.changed, self.changed
            self.slots, self.capacity, self.changes = fresh.slots, fresh.capacity, 0
            self.labels, fresh.labels = fresh.labels, self.labels
            self.cells, self.macros, self.index = fresh.cells, fresh.macros, None
        self.crowded = min(
            2 * kept + 1024 + (self.cells.size + held) // 8, self.settings.max_classes + 1
        )
        return 0

    @cython.final
    cdef inline int tidy(self) except -1:
        if len(self.labels) > self.crowded or (self.index is not None and self.index.twins):
            self.sweep()
        return 0

    @cython.final
    cdef inline Index begin(self):
        self.tidy()
        if self.index is None:
            self.index = Index(self.settings, self.labels)
        return self.index

    @cython.final
    cdef inline bint needs_vetting(self) except -1:
        if len(self.labels) > self.slots:
            self.fit()
        return self.slots > self.index.max_classes + 1 or len(self.index.twins) != 0

    cdef int vet(self, set coming) except -1:
        """Refuse the slots `coming` if they may not be classes beside those that are."""
        cdef Py_ssize_t slot
        coming.update([slot for slot in range(self.slots) if has_weight(self.rows + slot)])
        coming.discard(0)
        for text, number in self.index.twins:
            if text in coming and number in coming:
                raise twins(self.labels[text], self.labels[number])
        if len(coming) > self.index.max_classes:
            raise too_many_classes(self.index.max_classes)
        return 0

    @cython.final
    cdef inline int check_room(self, int64_t n, Count weight) except -1:
        cdef Count total = self.weight
        if n > INT64_MAX - self.n:
            raise ValueError("the number of samples would reach 2**63")
        return 0 if self.is_real else grow_total(&total, weight)

    # One sample

    @cython.final
    cdef inline int count_one(self, y_true, y_pred, w, t) except -1:
        cdef Count weight = exact(1, 0)
        cdef Instant at = Instant(0, 0)
        cdef Entries entries
        cdef Py_ssize_t i
        if w is not ONE:
            read_weight(w, &weight)
        if self.timed:
            read_instant(t, &at)
        elif t is not None:
            raise needless_time()
        if not self.multilabel:
            return self.put(self.read_pair(y_true, y_pred, weight), one_sample(weight), at)
        entries = self.read_sample(y_true, y_pred, weight)
        for i in range(entries.size):
            self.put(entries.items[i], one_sample(weight), at)
        return 0

    @cython.final
    cdef inline uint64_t read_pair(self, y_true, y_pred, Count weight) except 0:
        """A single-label sample's entry, once it is clear that it can be counted."""
        cdef Index index = self.begin()
        cdef int32_t true = index.code(y_true)
        if true == MISSING:
            raise missing_truth()
        if true == IGNORED:
            return SKIPPED
        cdef uint64_t entry = pair(true, max(index.code(y_pred), MISSING))
        if self.needs_vetting() and not is_zero(weight):
            self.vet({entry >> 33, (entry & LOW_HALF) >> 1})
        self.check_room(1, weight)
        return entry

    cdef Entries read_sample(self, y_true, y_pred, Count weight):
        cdef Entries entries
        if self.multilabel:
            entries = sample_of_sets(self.begin(), y_true, y_pred)
            if self.needs_vetting() and not is_zero(weight):
                self.vet(slots_of(entries))
            self.check_room(1, weight)
        else:
            entries = new_entries(1, False)
            entries.items[0] = self.read_pair(y_true, y_pred, weight)
            entries.size = entries.items[0] != SKIPPED
        return entries

    def update(self, y_true, y_pred, w, t):
        self.count_one(y_true, y_pred, w, t)

    def plan_one(self, y_true, y_pred, w):
        """Check a sample. Calling the result counts it."""
        cdef Plan plan = Plan.__new__(Plan)
        read_weight(w, &plan.weight)
        plan.sample = self.read_sample(y_true, y_pred, plan.weight)
        plan.table, plan.index, plan.n = self, self.index, plan.sample.size != 0
        return plan

    def revert(self, y_true, y_pred, w):
        cdef Count weight
        cdef Entries entries
        cdef Py_ssize_t i
        read_weight(w, &weight)
        entries = self.read_sample(y_true, y_pred, exact(0, 0))
        cdef Mass mass = one_sample(weight)
        for i in range(entries.size):
            if less(self.held(entries.items[i]), weight):
                raise ValueError(f"cannot revert ({y_true!r}, {y_pred!r}, w={w!r}): it was not counted")
        for i in range(entries.size):
            self.add(entries.items[i], undone(mass), False)
        fault = audit_totals(self) or (None if self.has_pairs else audit_classes(self))
        if fault is None and mass.weighted:
            fault = audit_fractions(self)
        if fault is not None:
            for i in range(entries.size):
                self.add(self.spelled(entries.items[i]), mass, False)
            raise ValueError(
                f"cannot revert ({y_true!r}, {y_pred!r}, w={w!r}): after it {fault}. "
                "Give the labels and the weight of an earlier update"
            )

    cdef Count held(self, uint64_t entry) noexcept:
        """The most weight that can be taken from an entry."""
        if entry & CLOSING or self.has_pairs and entry >> 33 != (entry & LOW_HALF) >> 1:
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

    def task(self, label):
        """(tp, fp, fn, tn) of a class that occurs, or None if it takes a snapshot to tell."""
        if self.index is None:
            return None
        cdef Py_ssize_t code = self.index.home(label).get(label, MISSING)
        self.settle()
        if not (2 <= code < 2 * self.slots and self.occurs(self.rows + (code >> 1))):
            return None
        cdef Row* row = self.rows + (code >> 1)
        return self.number(row.tp), self.number(row.fp), self.number(row.fn), self.negatives(row)

    # A batch

    def plan(self, batch):
        """Check a batch. Calling the result counts it."""
        cdef Index index = self.begin()
        cdef Reader true = reader(index, batch.true), pred = reader(index, batch.pred)
        cdef Py_ssize_t n = len(batch)
        cdef Entries entries = new_entries(
            n + (true.held.size + pred.held.size if self.multilabel else 0), self.multilabel
        )
        if not self.multilabel and not n == true.held.size == pred.held.size:
            raise ValueError("the columns changed their length")
        if batch.weights is not None:
            entries.weights = view(batch.weights, sizeof(Count), n)
        if batch.repeats is not None:
            entries.repeats = view(batch.repeats, 8)
            entries.singles = n - entries.repeats.size
        if batch.times is not None and self.is_real:
            entries.micros, entries.rest = view(batch.times[0], 8, n), view(batch.times[1], 8, n)
        return self.plan_rows(entries, true, pred, batch.rows)

    cdef Plan plan_rows(self, Entries entries, Reader true, Reader pred, rows):
        cdef Plan plan = Plan.__new__(Plan)
        cdef Py_ssize_t row
        try:
            try:
                if self.multilabel:
                    entries.add_sets(true, pred)
                else:
                    entries.add_pairs(true, pred)
            except (TypeError, ValueError) as error:
                if type(error) not in (TypeError, ValueError):
                    raise
                row = entries.samples if rows is None else rows[entries.samples]
                raise type(error)(f"row {row}: {error}") from error.__cause__
            plan.n = entries.counted()
            self.check_room(plan.n, exact(plan.n, 0) if self.is_real else entries.total_weight())
            if self.needs_vetting():
                self.vet(slots_of(entries))
        except BaseException:
            self.tidy()
            raise
        plan.table, plan.index, plan.entries = self, self.index, entries
        return plan

    cdef int commit(self, Entries entries) except -1:
        if self.multilabel or self.index.saw_bools or entries.skipped:
            return self.put_each(entries, 0, 0)
        cdef Py_ssize_t i, singles = min(entries.size, entries.singles)
        self.add_many(entries.items, singles, entries.weights_from(0), 1)
        for i in range(singles, entries.size):
            if i + AHEAD < entries.size:
                prefetch(self.rows + (entries.items[i + AHEAD] >> 33))
            self.add(entries.items[i], entries.mass(i), False)
        return 0

    cdef int put_each(self, Entries entries, Py_ssize_t first, Py_ssize_t row) except -1:
        """Count the entries from `first`, which belongs to the sample `row`."""
        cdef Py_ssize_t i
        for i in range(first, entries.size):
            self.put(entries.items[i], entries.mass(row), entries.time(row))
            row += entries.closes(i)
        return 0

    # Another tally

    def plan_merge(self, Tally source, int sign=1):
        """Check another tally's classes. Calling the result adds it, or with sign -1 subtracts it."""
        cdef Index index = self.begin()
        cdef Plan plan = Plan.__new__(Plan)
        cdef Py_ssize_t slot
        plan.codes = view(np.zeros(source.slots, np.int32), 4)
        cdef int32_t* codes = <int32_t*>plan.codes.data
        if sign > 0:
            self.check_room(source.n, source.weight)
        for slot in range(1, plan.codes.size):
            if has_weight(source.rows + slot):
                codes[slot] = index.code(source.label(slot))
                if codes[slot] <= WEIGHTLESS:
                    raise ValueError(f"{source.label(slot)!r} cannot be a class here")
        if self.needs_vetting():
            self.vet({codes[slot] >> 1 for slot in range(plan.codes.size)})
        plan.table, plan.index, plan.source, plan.sign, plan.n = self, index, source, sign, source.n
        return plan

    cdef double weigh(self, Tally source) except -1:
        """Get ready to merge, and say what one of the source's units is worth here."""
        return source.scale

    cdef int64_t sighting(self, Tally source, Row* row) noexcept:
        """When a merged class was seen. Pooled snapshots keep only whether it occurs."""
        return 0 if self.is_real and source.occurs(row) else NEVER

    cdef int absorb(self, Tally source, int32_t* codes, int sign) except -1:
        cdef double factor = self.weigh(source) if self.is_real else sign
        cdef Py_ssize_t slot, i
        cdef Row* row
        cdef Row* given
        cdef View listed = source.cells.listed() if self.has_pairs or self.multilabel else None
        cdef Cell* cells
        if listed is not None and sign > 0:
            self.cells.reserve(listed.size)
        for slot in range(source.slots):
            if codes[slot] or slot == 0:
                row, given = self.touch(codes[slot] >> 1), source.rows + slot
                if sign > 0:
                    spell(row, codes[slot] & 1)
                row.seen = max(row.seen, self.sighting(source, given))
                for i in range(3):
                    bump(&row.tp + i, self.converted(source, (&given.tp)[i], factor), self.is_real)
                codes[slot] &= ~1
        self.n += sign * source.n
        self.abstained += sign * source.abstained
        self.weighted += sign * source.weighted
        bump(&self.weight, self.converted(source, source.weight, factor), self.is_real)
        bump(&self.correct, self.converted(source, source.correct, factor), self.is_real)
        if listed is None:
            return 0
        cells = <Cell*>listed.data
        if not self.multilabel:
            for i in range(listed.size):
                cells[i].key = recoded(cells[i].key, codes)
        for i in range(listed.size):
            if i + AHEAD < listed.size:
                self.cells.expect(cells[i + AHEAD].key)
            if cells[i].key >> 32:
                self.cells.add(
                    cells[i].key, self.converted(source, cells[i].count, factor), self.is_real
                )
        return 0

    @cython.final
    cdef inline Count converted(self, Tally source, Count count, double factor) noexcept:
        if self.is_real:
            return scaled(count if source.is_real else made_real(count), factor)
        return count if factor > 0 else negated(count)

    def copy(self):
        cdef Table result = type(self)(self.settings)
        self.settle()
        result.inherit(self, result.fill(self, True))
        return result

    cdef int inherit(self, Table source, View codes) except -1:
        """Copy what the source's window holds."""
        return 0
