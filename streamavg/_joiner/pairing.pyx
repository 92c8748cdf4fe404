# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The part of `LabelJoiner` that runs for every half: what becomes of it, alone or in a batch."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from streamavg._core.clock cimport Instant, read_instant
from streamavg._core.commit cimport Lock, Plan, acquire, release
from streamavg._core.guard cimport ClockGuard
from streamavg._core.memory cimport View, view
from streamavg._joiner.waits cimport DONE, LABELLED, PREDICTED, UNUSED, Entry, Status, Waits

from uuid import UUID

import numpy as np

from streamavg._errors import in_row, restated, row_of
from streamavg._inputs.times import NEVER
from streamavg._joiner.halves import Pairs
from streamavg._joiner.ids import are_alike, check_beside, plain_id, refuse_twin

cdef object ONE = 1, uuid_type = UUID
cdef tuple NAMES = (None, "prediction", "label", "pair")

cdef enum:
    LONG_RUN = 1000  # late halves in a row
    MOST_GOOD = 4096

cdef enum Fate:
    WAITS
    LATE  # its own wait was over when it came
    REPEATS
    PAIRS
    MISSES  # its wait ends before the time of its other half, which a batch brought early


cdef inline bint is_simple(value) noexcept:
    return type(value) is str or type(value) is int


cdef inline bint is_waiting(uint8_t status) noexcept:
    return status == PREDICTED or status == LABELLED


cdef class Pairing:
    """Times are in microseconds. The subclass checks values and counts pairs."""

    cdef readonly Lock _lock
    cdef public int64_t _wait, _max_ids, _now, _waiting, _expired, _repeated, _late
    cdef public int64_t _last_prediction, _last_truth  # the latest times in batches
    cdef public object _default
    cdef public ClockGuard _guard  # checks `max_ahead`, or is None
    cdef public object _only  # the state, if there is one alone, with no groups, units or clock
    cdef public Lock _state_lock
    cdef public bint _timed, _at_prediction
    cdef Waits waits
    cdef int64_t states_now, late_run
    cdef uint32_t turn
    cdef object first_id
    cdef bint has_mixed_ids
    # What has passed the checks before:
    cdef set good_predictions, good_truths
    cdef object good_key_type
    cdef bint are_floats_good

    def __cinit__(self):
        self._lock, self.waits = Lock(), Waits()
        self.good_predictions, self.good_truths = set(), set()
        self._now = self.states_now = self._last_prediction = self._last_truth = NEVER

    def predict(self, id, y_pred, *, t, key=None, unit=None):
        """Take a prediction. It is counted as soon as its truth has come too.

        Args:
            id: What the prediction and its truth have in common: any hashable value.
            y_pred: The predicted label or the score, as the state's `update` takes it.
            t: When it was made, as a datetime or seconds since the epoch.
            key: Its group, if the state is a `Grouped`.
            unit: The id of its unit, such as the user, if the state has `units=True`.
        """
        cdef bint is_good
        acquire(self._lock, True)
        try:
            if type(y_pred) is float:
                is_good = self.are_floats_good and <double>y_pred == <double>y_pred
            else:
                is_good = is_simple(y_pred) and y_pred in self.good_predictions
            if not (is_good and type(key) is self.good_key_type and unit is None):
                y_pred, key, unit = self._read_prediction(y_pred, key, unit)
                if key is None or is_simple(key):
                    self.good_key_type = type(key)
                if type(y_pred) is float:
                    self.are_floats_good = self._takes_scores
                elif is_simple(y_pred) and len(self.good_predictions) < MOST_GOOD:
                    self.good_predictions.add(y_pred)
            self.take(PREDICTED, self.read_id(id), y_pred, key, unit, self.read_time(t))
        finally:
            release(self._lock)

    def label(self, id, y_true, w=1, *, t):
        """Take a truth. It may come before its prediction.

        Args:
            id: The id of its prediction.
            y_true: The true label.
            w: The sample's weight.
            t: When the truth became known, as a datetime or seconds since the epoch.
        """
        acquire(self._lock, True)
        try:
            if not (w is ONE and is_simple(y_true) and y_true in self.good_truths):
                y_true, w = self._read_truth(y_true, w)
                if is_simple(y_true) and len(self.good_truths) < MOST_GOOD:
                    self.good_truths.add(y_true)
            self.take(LABELLED, self.read_id(id), y_true, w, None, self.read_time(t))
        finally:
            release(self._lock)

    def advance(self, t):
        """Move the clock, and the state's if it has one, so that waits end. It never moves back.

        Args:
            t: A datetime, or seconds since the epoch.
        """
        cdef int64_t now
        with self._lock.writing():
            now = max(self._now, self.read_time(t))
            if self._default is not None and self.waits.next_deadline <= now:
                self._take_many(None, now, False)  # which counts all the defaults as one batch
            else:
                self.reach(now)

    def _unchecked(self, set values, bint are_truths):
        """Those of these labels that have not passed the checks before."""
        return values - (self.good_truths if are_truths else self.good_predictions)

    def _note_checked(self, set values, bint are_truths):
        cdef set good = self.good_truths if are_truths else self.good_predictions
        if len(good) < MOST_GOOD:
            good.update([value for value in values if is_simple(value)])

    cdef inline object read_id(self, id):
        if not (is_simple(id) or type(id) is bytes or type(id) is uuid_type):
            id = plain_id(id)
        if self.has_mixed_ids or type(id) is not type(self.first_id) or type(id) is tuple:
            self.check_id(id)
        return id

    cdef int check_id(self, id) except -1:
        if self.first_id is None or id in self.waits.entries:
            return 0
        if not are_alike(id, self.first_id):
            check_beside(id, self.first_id)
            self.has_mixed_ids = True
        if self.has_mixed_ids:
            refuse_twin(id, self.waits.entries)
        return 0

    cdef inline int64_t read_time(self, t) except? -1:
        cdef Instant at
        if t is None:
            raise self._missing_time()
        read_instant(t, &at)
        if self._guard is not None and at.micros > self._guard.limit:
            self._guard.check_time(at.micros, None)
        return at.micros

    cdef inline Fate fate(
        self, Status half, int64_t time, Entry entry, uint8_t found, int64_t clock
    ) noexcept:
        """`found` is the status of the id's entry, and UNUSED if it has none inside its wait."""
        cdef int64_t deadline = time + self._wait
        if found == UNUSED:
            return LATE if deadline <= clock else WAITS
        if found == half or found == DONE:
            return REPEATS
        return MISSES if clock < deadline <= entry.deadline - self._wait else PAIRS

    cdef int check_late(self, Status half, id, value, time, clock, int64_t run) except -1:
        if half == LABELLED and self._default is not None and value != self._default:
            raise self._late_truth(id, time, clock)
        if run == LONG_RUN:
            self._warn_of_late(run, clock)
        return 0

    cdef inline int64_t pair_time(self, Status half, int64_t time, Entry entry) noexcept:
        if self._at_prediction:
            return entry.deadline - self._wait if half == LABELLED else time
        return max(time, entry.deadline - self._wait)

    cdef inline int64_t default_time(self, int64_t deadline) noexcept:
        return deadline - self._wait if self._at_prediction else deadline

    cdef int take(self, Status half, id, value, extra, unit, int64_t time) except -1:
        cdef int64_t now = max(self._now, time)
        cdef Entry entry = self.waits.entries.get(id)
        cdef uint8_t found = UNUSED if entry is None or entry.deadline <= now else entry.status
        cdef Fate fate = self.fate(half, time, entry, found, self._now)
        cdef int64_t late_run = self.late_run + 1 if fate == LATE else 0
        if fate == WAITS:
            if self.waits.next_deadline <= now:
                self.reach(now)
            if len(self.waits.entries) >= self._max_ids:
                raise self._too_many_ids()
            self.remember(half, id, value, extra, unit, time + self._wait)
        elif fate == PAIRS:
            time = self.pair_time(half, time, entry)
            if half == LABELLED:
                self.pair(entry, value, entry.value, extra, entry.extra, entry.unit, time, now)
            else:
                self.pair(entry, entry.value, value, entry.extra, extra, unit, time, now)
        elif fate == REPEATS:
            self._repeated += 1
        elif fate == LATE:
            self.check_late(half, id, value, time, self._now, late_run)
            self._late += 1
        else:  # too rare to need a way of its own
            columns = [id], [value], [extra], [unit], np.array([time], np.int64)
            self._take_many((np.array([half == LABELLED]), *columns), now, True)
        self.late_run = late_run
        return self.reach(now)

    cdef int pair(
        self, Entry entry, y_true, y_pred, w, key, unit, int64_t time, int64_t now
    ) except -1:
        cdef Close close = Close.__new__(Close)
        close.joiner, close.entry = self, entry
        if self._default is not None and self.waits.next_deadline <= now:
            self._count(None, y_true, y_pred, w, key, unit, time)
            self.reach(now)  # the defaults count first, now that this pair is sure to
        if self._only is None or type(w) is not int:
            self._count(close, y_true, y_pred, w, key, unit, time)
            return 0
        acquire(self._state_lock, True)
        try:
            close.count = self._only._state.plan_one(y_true, y_pred, w, None)
            return close.commit()
        finally:
            release(self._state_lock)

    cdef int remember(self, Status status, id, value, extra, unit, int64_t deadline) except -1:
        """The entry is queued first and marked last, so that a failure between leaves no trace."""
        cdef Entry entry = self.waits.new(id, value, extra, unit, deadline)
        self.waits.enqueue(entry)
        self.waits.entries[id] = entry
        entry.status = status
        self._waiting += status != DONE
        if self.first_id is None:
            self.first_id = id
        return 0

    cdef int reach(self, int64_t now) except -1:
        cdef Entry entry
        self._now = now = max(self._now, now)
        while self.waits.next_deadline <= now:
            entry = self.waits.oldest()
            if self.waits.next_deadline <= now:
                if is_waiting(entry.status):
                    self.expire(entry)
                self.waits.drop(entry)
        if self._timed and now > self.states_now:
            self._advance_states(now)
            self.states_now = now
        return 0

    cdef int expire(self, Entry entry) except -1:
        cdef Close close = Close.__new__(Close)
        close.joiner, close.entry, close.expired = self, entry, True
        if entry.status == LABELLED or self._default is None:
            return close.commit()
        time = self.default_time(entry.deadline)
        self._count_default(close, entry.id, entry.value, entry.extra, entry.unit, time)
        return 0

    def _take_many(self, halves, int64_t now, bint in_turn):
        """Take all of the halves or none, and move the clock to `now`. The caller has the lock.

        With `in_turn` each row moves the clock, as if it came alone. Else the rows see the clock
        as it was.
        """
        cdef Step step = Step(self, now)
        if not step.run(halves, in_turn, True):
            step = Step(self, now)  # a default is to blame, perhaps: `reach` counts them one by one
            step.run(halves, in_turn, False)
        self.reach(now)

    def _remembered(self):
        """Each id, "prediction", "label" or "pair", its time, value, extra and unit, oldest first."""
        cdef Entry entry
        result = []
        for entry in sorted(self.waits.entries.values()):
            if entry.status != UNUSED:
                status, time = NAMES[entry.status], entry.deadline - self._wait
                result.append((entry.id, status, time, entry.value, entry.extra, entry.unit))
        return result

    def _restore(self, id, status, int64_t time, value, extra, unit):
        cdef int number = NAMES.index(status)
        if self.first_id is not None and not self.has_mixed_ids:
            self.has_mixed_ids = not are_alike(id, self.first_id)
        self.remember(<Status>number, id, value, extra, unit, time + self._wait)


@cython.final
@cython.internal
@cython.no_gc
cdef class Close(Plan):
    """The plan to stop waiting for an id. It is committed with the plans that count its pair."""

    cdef Pairing joiner
    cdef Entry entry
    cdef bint expired
    cdef Plan count  # one such plan, if it is to be committed as part of this one

    cdef int check(self) except -1:
        return 0 if self.count is None else self.count.check()

    cdef void apply(self) noexcept:
        if self.count is not None:
            self.count.apply()
        self.entry.status = DONE
        self.joiner._waiting -= 1
        self.joiner._expired += self.expired

    cdef int clean_up(self) except -1:
        self.entry.value = self.entry.extra = self.entry.unit = None
        return 0 if self.count is None else self.count.clean_up()


cdef struct Mark:  # of a sample
    int64_t time  # for the window
    int64_t order  # twice the clock at which it is counted, and 1 more for a pair
    int64_t row  # of the half that made it whole, or -1


@cython.final
@cython.internal
cdef class Step(Plan):
    """The plan to take a batch. It is committed with the plans that count its samples.

    New ids are listed at once, but as UNUSED, and are taken out again if it is not committed.
    """

    cdef Pairing joiner
    cdef Waits waits
    cdef int64_t now, waiting, expired, repeated, late, late_run, last_prediction, last_truth
    cdef list fresh, changed, replaced, defaults  # entries; `changed` has no fresh ones
    cdef list truths, predictions, weights, keys, units  # of the samples
    cdef bytearray marks
    cdef bint is_sorted, is_applied

    def __cinit__(self, Pairing joiner, int64_t now):
        joiner.turn += 1
        self.joiner, self.waits, self.now, self.late_run = joiner, joiner.waits, now, joiner.late_run
        self.last_prediction, self.last_truth = joiner._last_prediction, joiner._last_truth
        self.fresh, self.changed, self.replaced, self.defaults = [], [], [], []
        self.truths, self.predictions, self.weights, self.keys, self.units = [], [], [], [], []
        self.marks, self.is_sorted = bytearray(), True

    cdef int run(self, halves, bint in_turn, bint with_defaults) except -1:
        """Returns whether it was committed. It was not if the samples with defaults are refused."""
        first_id = self.joiner.first_id
        try:
            if halves is not None:
                self.take(halves, in_turn)
            self.check_room()
            if with_defaults and self.joiner._default is not None:
                self.end_waits(self.waits.due(self.now))
                self.end_waits(self.fresh)
            pairs, rows = self.samples()
            try:
                self.joiner._count_many(self, pairs)
            except (TypeError, ValueError) as error:
                if with_defaults and self.defaults:
                    return False
                row = -1 if row_of(error) is None else rows[row_of(error)]
                raise restated(error, row=int(row) if row >= 0 else None) from None
            return True
        finally:
            if not self.is_applied:
                self.joiner.first_id = first_id
                self.undo()

    cdef inline uint8_t status(self, Entry entry) noexcept:
        return entry.coming if entry.turn == self.joiner.turn else entry.status

    cdef inline int change(self, Entry entry, Status status) except -1:
        if entry.turn != self.joiner.turn:
            self.changed.append(entry)
        self.waiting += is_waiting(status) - is_waiting(self.status(entry))
        entry.turn, entry.coming = self.joiner.turn, status
        return 0

    cdef int take(self, halves, bint in_turn) except -1:
        cdef Pairing joiner = self.joiner
        cdef list ids, values, extras, units
        are_truths, ids, values, extras, units, times = halves
        cdef Py_ssize_t row = 0, n = len(ids)
        cdef View held_sides = view(are_truths, 1, n), held_times = view(times, 8, n)
        cdef int64_t time, clock = joiner._now, latest = joiner._now
        cdef Status half
        cdef Fate fate
        cdef Entry entry
        cdef uint8_t found
        try:
            for row in range(n):
                half = LABELLED if (<uint8_t*>held_sides.data)[row] else PREDICTED
                time, id = (<int64_t*>held_times.data)[row], joiner.read_id(ids[row])
                latest = max(latest, time)
                if half == LABELLED:
                    self.last_truth = max(self.last_truth, time)
                else:
                    self.last_prediction = max(self.last_prediction, time)
                entry = self.waits.entries.get(id)
                found = UNUSED if entry is None else self.status(entry)
                if found != UNUSED and entry.deadline <= max(clock, time):
                    if found == half and entry.deadline > self.now:
                        raise joiner._reused_id(id)
                    found = UNUSED
                fate = joiner.fate(half, time, entry, found, clock)
                self.late_run = self.late_run + 1 if fate == LATE else 0
                if fate == WAITS:
                    self.add(half, id, values[row], extras[row], units[row], time, entry)
                elif fate == REPEATS:
                    self.repeated += 1
                elif fate == LATE:
                    joiner.check_late(half, id, values[row], time, clock, self.late_run)
                    self.late += 1
                elif fate == MISSES:
                    self.miss(half, values[row], extras[row], units[row], time, entry)
                else:
                    self.change(entry, DONE)
                    self.mark(joiner.pair_time(half, time, entry), 2 * latest + 1, row)
                    if half == LABELLED:
                        self.count(values[row], entry.value, extras[row], entry.extra, entry.unit)
                    else:
                        self.count(entry.value, values[row], entry.extra, extras[row], units[row])
                if in_turn:
                    clock = latest
        except (TypeError, ValueError) as error:
            raise in_row(row, error) from None
        return 0

    cdef inline int add(self, Status half, id, value, extra, unit, int64_t time, Entry old) except -1:
        cdef Entry entry = self.waits.new(id, value, extra, unit, time + self.joiner._wait)
        if old is not None:
            self.end_wait(old)
            self.change(old, UNUSED)
            self.replaced.append(old)
        if len(self.fresh) and entry.deadline < (<Entry>self.fresh[-1]).deadline:
            self.is_sorted = False
        entry.turn, entry.coming = self.joiner.turn, half
        self.waiting += 1
        self.fresh.append(entry)
        self.waits.entries[id] = entry
        if self.joiner.first_id is None:
            self.joiner.first_id = id
        return 0

    cdef int miss(self, Status half, value, extra, unit, int64_t time, Entry other) except -1:
        """The half expires at once. A prediction's truth does too, so that the id counts once."""
        self.expired += 1
        if half == PREDICTED:
            self.end_wait(other)
            if self.joiner._default is not None:
                deadline = time + self.joiner._wait
                self.defaults.append(self.waits.new(other.id, value, extra, unit, deadline))
        return 0

    cdef int end_waits(self, list entries) except -1:
        cdef Entry entry
        for entry in entries:
            if entry.deadline <= self.now:
                self.end_wait(entry)
        return 0

    cdef inline int end_wait(self, Entry entry) except -1:
        cdef uint8_t status = self.status(entry)
        if is_waiting(status):
            self.change(entry, DONE)
            self.expired += 1
            if status == PREDICTED and self.joiner._default is not None:
                self.defaults.append(entry)
        return 0

    cdef int check_room(self) except -1:
        cdef Entry entry
        cdef Py_ssize_t excess = len(self.waits.entries) - self.joiner._max_ids
        if excess > 0 and self.fresh:
            for entry in self.waits.due(self.now) + self.fresh:
                excess -= entry.deadline <= self.now and self.status(entry) != UNUSED
            if excess > 0:
                raise self.joiner._too_many_ids()
        return 0

    cdef inline int count(self, y_true, y_pred, w, key, unit) except -1:
        self.truths.append(y_true)
        self.predictions.append(y_pred)
        self.weights.append(w)
        self.keys.append(key)
        self.units.append(unit)
        return 0

    cdef inline int mark(self, int64_t time, int64_t order, int64_t row) except -1:
        """Describe the sample that is counted next."""
        cdef Py_ssize_t at = len(self.truths)
        if (at + 1) * <Py_ssize_t>sizeof(Mark) > len(self.marks):
            self.marks.extend(bytes((at + 64) * sizeof(Mark)))
        (<Mark*><char*>self.marks)[at] = Mark(time, order, row)
        return 0

    cdef tuple samples(self):
        """The pairs and the defaults in the order in which they became whole, and their rows."""
        cdef Entry entry
        cdef list column
        cdef bint is_mixed = len(self.truths) and len(self.defaults)
        self.defaults.sort()
        for entry in self.defaults:
            self.mark(self.joiner.default_time(entry.deadline), 2 * entry.deadline, -1)
            self.count(self.joiner._default, entry.value, ONE, entry.extra, entry.unit)
        if not self.truths:
            return None, None
        marks = np.frombuffer(self.marks, np.int64, 3 * len(self.truths)).reshape(-1, 3)
        columns = [self.truths, self.predictions, self.weights, self.keys, self.units]
        if is_mixed:
            order = marks[:, 1].argsort(kind="stable")
            marks, order = marks[order], order.tolist()
            columns = [[column[at] for at in order] for column in columns]
        return Pairs(*columns, marks[:, 0]), marks[:, 2]

    cdef int check(self) except -1:
        """The new entries are queued only now, so that a refused batch leaves none behind."""
        for entry in self.fresh if self.is_sorted else sorted(self.fresh):
            self.waits.enqueue(entry)
        return 0

    cdef void apply(self) noexcept:
        cdef Pairing joiner = self.joiner
        for entry in self.fresh:
            (<Entry>entry).status = (<Entry>entry).coming
        for entry in self.changed:
            (<Entry>entry).status = (<Entry>entry).coming
        joiner._waiting += self.waiting
        joiner._expired += self.expired
        joiner._repeated += self.repeated
        joiner._late += self.late
        joiner._last_prediction, joiner._last_truth = self.last_prediction, self.last_truth
        joiner._now, joiner.late_run, self.is_applied = self.now, self.late_run, True

    cdef int clean_up(self) except -1:
        cdef Entry entry
        for entries in (self.fresh, self.changed):
            for entry in <list>entries:
                if not is_waiting(entry.status):
                    entry.value = entry.extra = entry.unit = None
        return 0

    cdef int undo(self) except -1:
        cdef Entry entry
        for entry in self.fresh:
            self.waits.entries.pop(entry.id, None)
        for entry in self.replaced:
            if entry.status != UNUSED:
                self.waits.entries[entry.id] = entry
        return 0
