# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The part of `LabelJoiner` that runs for every half: the ids, and the order in which they expire."""

from streamavg._core.commit cimport Lock, Plan, acquire, release

from datetime import datetime
from heapq import heappop, heappush

from streamavg._inputs.times import NEVER
from streamavg._joiner.halves import plain_id
from streamavg._state.small_weights import SMALL_WEIGHT

cimport cython
from libc.stdint cimport INT64_MAX, int64_t

from streamavg._core.clock cimport Instant, read_instant


cdef object ONE = 1
cdef double small_weight = SMALL_WEIGHT  # a smaller one may need a warning

cdef enum:
    LONG_RUN = 1000  # halves in a row

cdef enum Status:
    UNUSED  # queued by a call that did not finish
    PREDICTED
    LABELLED
    DONE  # paired, and remembered only so that it does not count again


@cython.final
@cython.internal
@cython.no_gc
cdef class Entry:
    cdef object id
    cdef object value, extra  # the prediction and its key, or the truth and its weight
    cdef int64_t deadline, serial
    cdef Status status
    cdef Entry next  # in a Queue

    def __lt__(self, Entry other):
        return self.is_before(other)

    cdef inline bint is_before(self, Entry other) noexcept:
        if self.deadline == other.deadline:
            return self.serial < other.serial
        return self.deadline < other.deadline


@cython.final
@cython.internal
@cython.no_gc
cdef class Queue:
    cdef Entry first, last

    def __dealloc__(self):
        while self.first is not None:  # one at a time, or freeing them would recurse
            self.drop_first()

    cdef inline void append(self, Entry entry) noexcept:
        if self.first is None:
            self.first = entry
        else:
            self.last.next = entry
        self.last = entry

    cdef inline void drop_first(self) noexcept:
        cdef Entry entry = self.first
        self.first, entry.next = entry.next, None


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
        self.entry.value = self.entry.extra = None
        return 0 if self.count is None else self.count.clean_up()


cdef class Pairing:
    """Times are in microseconds. The subclass checks values and counts pairs."""

    cdef readonly Lock _lock
    cdef public int64_t _wait, _max_ids, _now, _waiting, _expired, _repeated
    cdef public object _guard  # checks `max_ahead`, or None
    cdef public object _only  # the state, if there is one alone, with no groups and no clock
    cdef public Lock _only_lock
    cdef public bint _timed, _has_default, _at_prediction
    cdef dict entries
    cdef Queue in_order  # the entries that came in order of time
    cdef list stragglers  # a heap of the others
    cdef int64_t serial, last_deadline, next_deadline, states_now
    cdef int64_t overdue  # how many halves in a row came after their own wait was over
    cdef bint has_text_ids, has_number_ids
    cdef set good_predictions, good_truths  # plain labels that have been checked before

    def __cinit__(self):
        self._lock, self.entries, self.in_order, self.stragglers = Lock(), {}, Queue(), []
        self.good_predictions, self.good_truths = set(), set()
        self._now = self.states_now = self.last_deadline = NEVER
        self.next_deadline = INT64_MAX

    def predict(self, id, y_pred, *, t, key=None):
        """Take a prediction. It is counted as soon as its truth has come too.

        Args:
            id: What the prediction and its truth have in common: any hashable value.
            y_pred: The predicted label or the score, as the state's `update` takes it.
            t: When it was made, as a datetime or seconds since the epoch.
            key: Its group, if the state is a `Grouped`.
        """
        acquire(self._lock, True)
        try:
            if not (key is None and is_simple(y_pred) and y_pred in self.good_predictions):
                y_pred, key = self._read_prediction(y_pred, key)
                if key is None and is_simple(y_pred) and len(self.good_predictions) < 4096:
                    self.good_predictions.add(y_pred)
            self.take(PREDICTED, self.read_id(id), y_pred, key, self.read_time(t))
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
                if is_simple(y_true) and len(self.good_truths) < 4096:
                    self.good_truths.add(y_true)
            self.take(LABELLED, self.read_id(id), y_true, w, self.read_time(t))
        finally:
            release(self._lock)

    def advance(self, t):
        """Move the clock, and the state's if it has one, so that waits end. It never moves back.

        Args:
            t: A datetime, or seconds since the epoch.
        """
        with self._lock.writing():
            self.reach(self.read_time(t))

    cdef inline object read_id(self, id):
        if not is_simple(id):
            id = plain_id(id)
        if self.has_both_types(id):
            self._refuse_twin(id, self.entries)
        return id

    cdef inline bint has_both_types(self, id) noexcept:
        """Note an id's type. Whether some ids have been text and some numbers."""
        self.has_text_ids |= type(id) is str
        self.has_number_ids |= type(id) is int
        return self.has_text_ids and self.has_number_ids

    cdef inline int64_t read_time(self, t) except? -1:
        cdef Instant at
        if t is None:
            raise ValueError("t is missing: give each half's time, as a datetime or in seconds")
        read_instant(t, &at)
        if self._guard is not None:
            self._guard.reach((at.micros, 0.0))
        return at.micros

    def _check(self, id, t):
        """The id and the time of a row of a batch, checked."""
        return self.read_id(id), self.read_time(t)

    def _take(self, bint is_label, id, value, extra, int64_t time):
        """The id is checked again, as its twin may be in the same batch."""
        self.take(LABELLED if is_label else PREDICTED, self.read_id(id), value, extra, time)

    cdef int take(self, Status half, id, value, extra, int64_t time) except -1:
        cdef int64_t now = max(self._now, time)
        self.overdue = self.overdue + 1 if time + self._wait <= self._now else 0
        if self.overdue == LONG_RUN:
            self._warn_of_overdue(self.overdue)
        cdef Entry entry = self.entries.get(id)
        if entry is None or entry.deadline <= now:
            if self.next_deadline <= now:
                self.reach(now)
            if len(self.entries) >= self._max_ids:
                raise ValueError(
                    f"more than max_ids={self._max_ids:,} ids are inside their wait: "
                    "shorten wait, or raise max_ids"
                )
            self.remember(half, id, value, extra, time + self._wait)
        elif entry.status == half or entry.status == DONE:
            self._repeated += 1
        else:
            if self._at_prediction:
                time = entry.deadline - self._wait if half == LABELLED else time
            else:
                time = max(time, entry.deadline - self._wait)
            if half == LABELLED:
                self.pair(entry, value, entry.value, extra, entry.extra, time, now)
            else:
                self.pair(entry, entry.value, value, entry.extra, extra, time, now)
        return self.reach(now)

    cdef int pair(self, Entry entry, y_true, y_pred, w, key, int64_t time, int64_t now) except -1:
        cdef Close close = Close.__new__(Close)
        close.joiner, close.entry = self, entry
        if self._has_default and self.next_deadline <= now:  # those count first, if this pair can
            self._count(None, y_true, y_pred, w, key, time)
            self.reach(now)
        if self._only is None or (type(w) is float and <double>w < small_weight):
            self._count(close, y_true, y_pred, w, key, time)
            return 0
        acquire(self._only_lock, True)
        try:
            close.count = self._only._state.plan_one(y_true, y_pred, w, None)
            return close.commit()
        finally:
            release(self._only_lock)

    cdef int remember(self, Status status, id, value, extra, int64_t deadline) except -1:
        """The entry is queued first and marked last, so that a failure between leaves no trace."""
        cdef Entry entry = Entry.__new__(Entry)
        entry.id, entry.value, entry.extra = id, value, extra
        entry.deadline, entry.serial = deadline, self.serial
        self.serial += 1
        self.next_deadline = min(self.next_deadline, deadline)
        if deadline >= self.last_deadline:
            self.in_order.append(entry)
            self.last_deadline = deadline
        else:
            heappush(self.stragglers, entry)
        self.entries[id] = entry
        entry.status = status
        self._waiting += status != DONE
        return 0

    cdef int reach(self, int64_t now) except -1:
        cdef Entry entry
        cdef bint straggles
        self._now = now = max(self._now, now)
        while self.next_deadline <= now:
            entry = self.in_order.first
            straggles = len(self.stragglers) and (
                entry is None or (<Entry>self.stragglers[0]).is_before(entry)
            )
            entry = self.stragglers[0] if straggles else entry
            self.next_deadline = INT64_MAX if entry is None else entry.deadline
            if self.next_deadline <= now:
                self.forget(entry)
                if straggles:
                    heappop(self.stragglers)
                else:
                    self.in_order.drop_first()
        if self._timed and now > self.states_now:
            self._advance_states(now)
            self.states_now = now
        return 0

    cdef int forget(self, Entry entry) except -1:
        cdef Close close
        if entry.status == PREDICTED or entry.status == LABELLED:
            close = Close.__new__(Close)
            close.joiner, close.entry, close.expired = self, entry, True
            if entry.status == PREDICTED and self._has_default:
                time = entry.deadline - self._wait * self._at_prediction
                self._count_default(close, entry.id, entry.value, entry.extra, time)
            else:
                close.commit()
        if entry.status != UNUSED:
            del self.entries[entry.id]
        return 0

    def _remembered(self):
        """(id, "prediction", "label" or "pair", its first half's time, value, extra), oldest first."""
        cdef Entry entry
        result = []
        for entry in sorted(self.entries.values()):
            status, time = _NAMES[entry.status], entry.deadline - self._wait
            result.append((entry.id, status, time, entry.value, entry.extra))
        return result

    def _restore(self, id, status, int64_t time, value, extra):
        cdef int number = _NAMES.index(status)
        self.has_both_types(id)
        self.remember(<Status>number, id, value, extra, time + self._wait)


cdef tuple _NAMES = (None, "prediction", "label", "pair")


cdef inline bint is_simple(value) noexcept:
    return type(value) is str or type(value) is int
