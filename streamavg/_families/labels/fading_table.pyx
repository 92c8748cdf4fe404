# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Faded counts.

Instead of shrinking every count at every step, a sample adds its weight times
2 ** ((t - landmark) / half_life), and reads scale back. The landmark moves up before that overflows.
Time is in microseconds or, where the half-life counts samples, is the sample's number.
"""

cimport cython
from libc.math cimport exp2
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t

from streamavg._core.clock cimport Instant, is_later
from streamavg._core.count cimport Count, Increment, bump, exact, faded, is_zero, scaled, to_double
from streamavg._core.memory cimport View, memory, view
from streamavg._core.sparse_counts cimport SparseCounts
from streamavg._core.vocabulary cimport MISSING
from streamavg._families.labels.count_store cimport CountStore, NEVER, Row, has_weight
from streamavg._families.labels.entries cimport CLOSING, Entries, LOW_HALF, SKIPPED, UNKNOWN_CELL
from streamavg._families.labels.labelled_store cimport LabelledStore

import numpy as np

from streamavg._inputs.times import EARLIEST
from streamavg._inputs.windows import DEEPEST, HEADROOM, REMEMBERED


cdef double headroom = HEADROOM, remembered = REMEMBERED, deepest = DEEPEST

cdef int64_t earliest = EARLIEST


# Functions, since a list comprehension built by Cython 3.3 frees an item twice if memory runs out.
cdef object or_none(int64_t time):
    return None if time == NEVER else time


cdef int64_t or_never(time) except? -1:
    return NEVER if time is None else time


cdef class FadingTable(LabelledStore):
    cdef readonly double half_life
    cdef int64_t landmark, newest  # NEVER before the first sample
    cdef Instant now

    def __init__(self, settings):
        LabelledStore.__init__(self, settings, True)
        self.half_life, self.timed = settings.half_life, settings.timed
        self.landmark = self.newest = self.now.micros = NEVER

    @property
    def clock(self):
        """(landmark, newest sample, now, now's rest), with None for a time that has not come."""
        return or_none(self.landmark), or_none(self.newest), or_none(self.now.micros), self.now.rest

    @clock.setter
    def clock(self, clock):
        self.landmark, self.newest = or_never(clock[0]), or_never(clock[1])
        self.now = Instant(or_never(clock[2]), clock[3])

    @cython.final
    cdef inline double half_lives(self, Instant at) noexcept:
        return (<double>(at.micros - self.landmark) + at.rest) / self.half_life

    @cython.final
    cdef inline void reach(self, Instant at) noexcept:
        if is_later(at, self.now):
            self.now = at

    def advance(self, now):
        self.reach(Instant(now[0], now[1]))

    cdef void move_landmark(self, int64_t to) noexcept:
        # In two steps, since counts far above 1 outlive a factor that would underflow.
        cdef double root = exp2(-self.half_lives(Instant(to, 0)) / 2)
        cdef SparseCounts cells = self.cells
        cdef Py_ssize_t i, kept = 0
        cdef int part
        for i in range(cells.capacity):
            if cells.slots[i].key:
                cells.put_at(i, cells.slots[i].key, shrunk(cells.count_at(i), root))
        for i in range(cells.capacity):
            while cells.slots[i].key and is_zero(cells.count_at(i)):
                cells.remove(i)
        for i in range(self.slots):
            for part in range(self.parts()):
                (&self.rows[i].tp)[part] = shrunk((&self.rows[i].tp)[part], root)
            kept += has_weight(self.rows + i)
        if self.slots > 2 * kept + 32:  # or the next moves would visit the empty rows again
            self.compact_at = 0
        for part in range(3):
            self.dropped[part] = shrunk(self.dropped[part], root)
        self.weight, self.correct = shrunk(self.weight, root), shrunk(self.correct, root)
        self.landmark = to

    cdef void put(self, uint64_t entry, Increment increment, Instant at) noexcept:
        if entry == SKIPPED:
            if self.timed:
                self.reach(at)
            return
        if not self.timed:
            at = Instant(self.n, 0)
        self.fade_in(entry, increment, at, times_weight(self.factor_at(at), increment))

    @cython.final
    cdef inline double factor_at(self, Instant at) noexcept:
        """What a weight of 1 counts at this time. Moves the landmark if that would be too much."""
        if self.is_beyond(at):
            self.move_landmark(at.micros)
        return exp2(self.half_lives(at))

    @cython.final
    cdef inline bint is_beyond(self, Instant at) noexcept:
        return self.landmark == NEVER or self.half_lives(at) > headroom

    cdef void put_batch(self, Entries entries) noexcept:
        self.skip_ahead(entries)
        if entries.increments is not None:
            self.put_condensed(entries)
        elif self.multilabel or entries.skipped:
            self.put_each(entries, 0, 0)
        else:
            self.put_runs(entries)

    cdef void skip_ahead(self, Entries entries) noexcept:
        """Before a batch that spans many moves of the landmark, make all but the last few at once.

        Each move visits every class. The rows that this leaves far behind would fade to nothing anyway.
        """
        cdef int64_t oldest = INT64_MAX, newest = NEVER
        cdef Py_ssize_t row
        if not self.timed:
            oldest, newest = self.n, self.n + entries.counted() - 1
        for row in range(entries.samples if self.timed else 0):
            if not entries.skipped or entries.items[row] != SKIPPED:
                oldest, newest = min(oldest, entries.time(row).micros), max(newest, entries.time(row).micros)
        if newest > oldest and newest - oldest > 8 * headroom * self.half_life:
            newest -= <int64_t>(2 * headroom * self.half_life)
            if newest > self.landmark:
                self.move_landmark(newest)

    cdef void put_condensed(self, Entries entries) noexcept:
        """Count what `fade_grid` gave: each row's weight is already faded to the row's time."""
        cdef int64_t start = 0 if self.timed else self.n
        cdef Py_ssize_t i
        cdef Instant at
        for i in range(entries.size):
            at = entries.time(i)
            at.micros += start
            if entries.items[i] == SKIPPED:
                self.reach(at)
            else:
                self.fade_in(
                    entries.items[i], entries.increment(i), at,
                    self.factor_at(at) * to_double(entries.increment(i).weight, True),
                )

    cdef void put_runs(self, Entries entries) noexcept:
        """Work out a run's weights first, or each mispredicted branch would wait for an exp2."""
        cdef Instant times[64]
        cdef double weights[64]
        cdef Py_ssize_t i, run, done = 0
        while done < entries.size:
            run = 0
            while run < min(64, entries.size - done):
                times[run] = entries.time(done + run) if self.timed else Instant(self.n + run, 0)
                if self.is_beyond(times[run]):
                    break
                weights[run] = times_weight(exp2(self.half_lives(times[run])), entries.increment(done + run))
                self.prefetch_entry(entries.items[done + run])
                run += 1
            for i in range(run):
                self.fade_in(entries.items[done + i], entries.increment(done + i), times[i], weights[i])
            if run == 0:
                self.put(entries.items[done], entries.increment(done), entries.time(done))
            done += max(run, 1)

    @cython.final
    cdef inline void fade_in(self, uint64_t entry, Increment increment, Instant at, double weight) noexcept:
        self.reach(at)
        self.newest = max(self.newest, at.micros)
        increment.weight = faded(weight)
        cdef Row* row
        if not entry & CLOSING and not is_zero(increment.weight):
            row = self.rows + (entry >> 33)
            row.seen = max(row.seen, seen_at(entry, at.micros))
            row = self.rows + ((entry & LOW_HALF) >> 1)
            row.seen = max(row.seen, at.micros)
        self.add(entry, increment, True)

    cdef void refresh_scale(self) noexcept:
        if self.newest != NEVER:
            self.scale = exp2(
                -min(self.half_lives(self.now), self.half_lives(Instant(self.newest, 0)) + deepest)
            )
            self.horizon = self.horizon_at(self.newest)

    @cython.final
    cdef inline int64_t horizon_at(self, int64_t newest) noexcept:
        return newest - <int64_t>min(remembered * self.half_life, 1e18)

    cdef bint make_room(
        self, Py_ssize_t excess, Entries entries, CountStore source, int32_t* codes
    ) except -1:
        """Doom the oldest of the classes that will have faded out of the averages after this change.

        With a large limit a few more go than must, so that each new class does not cost a pass.
        """
        times = np.empty(self.slots, np.int64)
        cdef int64_t* seen = <int64_t*>memory(times)
        cdef Py_ssize_t slot
        cdef int64_t newest = self.newest
        for slot in range(self.slots):
            seen[slot] = self.rows[slot].seen if has_weight(self.rows + slot) else NEVER
        if entries is None:
            newest = max(newest, (<FadingTable>source).newest)
            for slot in range(source.slots):
                seen[codes[slot] >> 1] = max(seen[codes[slot] >> 1], source.rows[slot].seen)
        else:
            newest = max(newest, self.note_times(entries, seen))
        seen[0] = NEVER
        old = np.flatnonzero((times != NEVER) & (times < self.horizon_at(newest)))
        if len(old) < excess:
            return False
        old = old[np.argsort(times[old], kind="stable")][:excess + self.index.max_classes // 64]
        self.doomed, self.has_doomed = view(old.astype(np.int64), 8), True
        return True

    cdef int64_t note_times(self, Entries entries, int64_t* seen) noexcept:
        """Move each slot's time up to its newest entry's. Returns the newest sample's time."""
        cdef int64_t at, newest = NEVER, number = self.n
        cdef Py_ssize_t i, row = 0
        cdef uint64_t entry
        for i in range(entries.size):
            entry, at = entries.items[i], entries.time(row).micros
            if not self.timed:
                at = number if entries.increments is None else self.n + at
            if not entry & CLOSING and not is_zero(entries.increment(row).weight):
                seen[entry >> 33] = max(seen[entry >> 33], seen_at(entry, at))
                seen[(entry & LOW_HALF) >> 1] = max(seen[(entry & LOW_HALF) >> 1], at)
            if entry != SKIPPED:
                newest = max(newest, at)
                number += entries.closes(i)
            row += entries.closes(i)
        return newest

    cdef void drop_doomed(self) noexcept:
        """The totals and the other classes keep their counts, and `dropped` makes up the difference."""
        cdef SparseCounts cells = self.cells
        cdef Py_ssize_t i
        cdef int part
        cdef Row* row
        cdef uint64_t key
        for i in range(self.doomed.size):
            row = self.rows + (<int64_t*>self.doomed.data)[i]
            row.seen, row.unknown = NEVER, exact(0, 0)
            for part in range(3):
                bump(&self.dropped[part], (&row.tp)[part], True)
                (&row.tp)[part] = exact(0, 0)
        for i in range(cells.capacity if self.has_pairs else 0):
            while cells.slots[i].key:
                key = cells.slots[i].key
                if self.rows[key >> 33].seen != NEVER and (
                    key & LOW_HALF == MISSING or self.rows[(key & LOW_HALF) >> 1].seen != NEVER
                ):
                    break
                cells.remove(i)

    def plan_merge(self, FadingTable source not None):
        return LabelledStore.plan_merge(self, source)

    cdef double prepare_merge(self, CountStore source) noexcept:
        cdef FadingTable other = <FadingTable>source
        if other.landmark > self.landmark:
            self.move_landmark(other.landmark)
        self.reach(other.now)
        self.newest = max(self.newest, other.newest)
        return exp2(self.half_lives(Instant(other.landmark, 0)))

    cdef int64_t last_seen(self, CountStore source, Row* row) noexcept:
        return row.seen

    cdef int copy_window(self, LabelledStore source, View codes) except -1:
        self.clock = (<FadingTable>source).clock
        return 0


cdef inline int64_t seen_at(uint64_t entry, int64_t micros) noexcept:
    """An unknown cell does not keep its class in the averages."""
    return earliest if entry & LOW_HALF == UNKNOWN_CELL else micros


cdef inline double times_weight(double factor, Increment increment) noexcept:
    return factor * (to_double(increment.weight, False) if increment.weighted else 1)


cdef inline Count shrunk(Count count, double root) noexcept:
    return scaled(scaled(count, root), root)
