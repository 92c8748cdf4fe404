# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The last n samples: a table, and a ring of the entries that it will have to give back."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t

from streamavg._core.clock cimport Instant
from streamavg._core.count cimport Count, Increment, exact, is_zero
from streamavg._core.memory cimport View, memory, resized
from streamavg._core.sparse_counts cimport pair
from streamavg._core.vocabulary cimport MISSING, WEIGHTLESS
from streamavg._families.labels.count_store cimport CountStore
from streamavg._families.labels.entries cimport (
    ABSTAINED, BOOL_BITS, CLOSING, Entries, LOW_HALF, SKIPPED, one_sample, recoded, slots_of, undone,
)
from streamavg._families.labels.labelled_store cimport LabelledStore

import numpy as np


cdef class LastTable(LabelledStore):
    cdef uint64_t* ring
    cdef Count* weights  # NULL while every weight is 1
    cdef Py_ssize_t head, size, room
    cdef readonly bint has_lost  # whether a sample has been pushed out

    def __init__(self, settings):
        LabelledStore.__init__(self, settings)
        self.limit = settings.window.n

    def __dealloc__(self):
        PyMem_Free(self.ring)
        PyMem_Free(self.weights)

    @cython.final
    cdef inline Py_ssize_t place(self, Py_ssize_t i) noexcept:
        i += self.head
        return i - self.room if i >= self.room else i

    @cython.final
    cdef inline Count weight_at(self, Py_ssize_t place) noexcept:
        return exact(1, 0) if self.weights == NULL else self.weights[place]

    cdef int lay_out(self, LastTable source, Py_ssize_t room, bint with_weights) except -1:
        """Take the source's ring, oldest entry first, into new memory."""
        cdef uint64_t* ring = <uint64_t*>resized(NULL, room, 8)
        cdef Count* weights = NULL
        cdef Py_ssize_t i
        try:
            if with_weights:
                weights = <Count*>resized(NULL, room, sizeof(Count))
        except MemoryError:
            PyMem_Free(ring)
            raise
        for i in range(source.size):
            ring[i] = source.ring[source.place(i)]
            if with_weights:
                weights[i] = source.weight_at(source.place(i))
        PyMem_Free(self.ring)
        PyMem_Free(self.weights)
        self.ring, self.weights, self.head, self.size, self.room = ring, weights, 0, source.size, room
        return 0

    cdef int reserve_window(self, Py_ssize_t entries, bint weighted) except -1:
        cdef Py_ssize_t most = INT64_MAX if self.multilabel else self.limit
        if self.size + entries > self.room and self.room < most:
            self.lay_out(self, min(2 * self.room + max(entries, 16), most), self.weights != NULL)
        return self.lay_out(self, self.room, True) if weighted and self.weights == NULL else 0

    cdef int trim(self) except -1:
        if self.room > 4 * self.size + 1024:
            self.lay_out(self, 2 * self.size, self.weights != NULL)
        return LabelledStore.trim(self)

    cdef void put(self, uint64_t entry, Increment increment, Instant at) noexcept:
        if entry == SKIPPED:
            return
        if is_zero(increment.weight):  # its classes may be dropped, so the ring must not name them
            if not self.multilabel:
                entry = pair(WEIGHTLESS, entry & LOW_HALF != MISSING)
            elif entry & CLOSING:
                entry &= CLOSING | ABSTAINED
            else:
                return
        while self.n == self.limit:
            self.has_lost = True
            self.add(self.ring[self.head], undone(one_sample(self.weight_at(self.head))), False)
            self.head = self.place(1)
            self.size -= 1
        cdef Py_ssize_t place = self.place(self.size)
        self.ring[place] = entry
        if self.weights != NULL:
            self.weights[place] = increment.weight
        self.size += 1
        self.add(entry, increment, False)

    cdef (Py_ssize_t, Py_ssize_t) first_kept(self, Entries entries) noexcept:
        """The first entry, and its row, that the batch's later samples will not push out."""
        cdef Py_ssize_t first = entries.size, row = entries.samples, samples = 0
        while first:
            if entries.closes(first - 1):
                if samples == self.limit:
                    break
                samples += entries.items[first - 1] != SKIPPED
                row -= 1
            first -= 1
        return first, row

    cdef bint make_room(
        self, Py_ssize_t excess, Entries entries, CountStore source, int32_t* codes
    ) except -1:
        """Count the classes that will be left once the new samples have pushed out the oldest."""
        if entries is None:
            return False
        cdef Py_ssize_t first, row, slot, i = 0
        cdef int64_t pushed = self.n + entries.counted() - self.limit
        cdef uint64_t entry
        cdef Count weight
        cdef int part
        first, row = self.first_kept(entries)
        cdef set kept = slots_of(entries, first, row)
        cdef dict leaving = {}  # the weight that each slot loses
        while pushed > 0 and i < self.size:
            entry, weight = self.ring[self.place(i)], self.weight_at(self.place(i))
            if not entry & CLOSING:
                for slot in {entry >> 33, (entry & LOW_HALF) >> 1}:
                    leaving[slot] = leaving.get(slot, 0) + as_number(weight)
            pushed -= not self.multilabel or entry & CLOSING != 0
            i += 1
        cdef set coming = slots_of(entries)
        for slot in coming.union(leaving) - kept - {0}:
            held = 0
            for part in range(self.parts()):
                held += as_number((&self.rows[slot].tp)[part])
            excess -= held == leaving.get(slot, 0) and (held != 0 or slot in coming)
        return excess <= 0

    cdef void put_batch(self, Entries entries) noexcept:
        cdef Py_ssize_t first, row, samples
        self.has_lost |= self.n + entries.counted() > self.limit
        if self.index.saw_bools:  # then even a sample that is pushed out can change a spelling
            self.put_each(entries, 0, 0)
            return
        if self.multilabel or entries.skipped or entries.weights is not None or self.weights != NULL:
            first, row = self.first_kept(entries)
            self.put_each(entries, first, row)
            return
        samples = min(entries.size, self.limit)
        self.drop_oldest(max(self.size + samples - self.limit, 0))
        first = entries.size - samples
        for row in range(samples):
            self.ring[self.place(self.size + row)] = entries.items[first + row]
        self.size += samples
        self.add_many(entries.items + first, samples, NULL, 1)

    cdef void drop_oldest(self, Py_ssize_t samples) noexcept:
        """For unweighted single-label samples, which lie in at most two runs of the ring."""
        cdef Py_ssize_t run
        while samples:
            run = min(samples, self.room - self.head)
            self.add_many(self.ring + self.head, run, NULL, -1)
            self.head = self.place(run)
            self.size -= run
            samples -= run

    cdef Py_ssize_t renumber(self, int32_t* codes) noexcept:
        cdef Py_ssize_t i
        cdef uint64_t* entry
        for i in range(self.size):
            entry = self.ring + self.place(i)
            if not entry[0] & CLOSING:
                entry[0] = recoded(entry[0], codes) | entry[0] & BOOL_BITS
        return self.size

    cdef int copy_window(self, LabelledStore source, View codes) except -1:
        cdef LastTable other = source
        self.has_lost = other.has_lost
        self.lay_out(other, other.size, other.weights != NULL)
        self.renumber(<int32_t*>codes.data)
        return 0

    def assume_lost(self):
        """For a window that was loaded: if it is full, it may have pushed samples out."""
        self.has_lost = self.n == self.limit

    def samples(self):
        """The ring, oldest first: true and predicted positions in `classes`, and weights' words.

        -1 is no label and -2 the label of a weightless sample. In multilabel a true -3 closes a
        sample, a predicted -1 beside it means an abstention, and a predicted -2 an unknown cell.
        """
        cdef Py_ssize_t i, size = self.size
        cdef uint64_t entry
        codes, words = np.empty((2, size), np.int64), np.empty((size, 2), np.uint64)
        cdef int64_t* out = <int64_t*>memory(codes)
        cdef Count* weights = <Count*>memory(words)
        for i in range(size):
            entry, weights[i] = self.ring[self.place(i)], self.weight_at(self.place(i))
            if entry & CLOSING:
                out[i], out[size + i] = -3, -1 if entry & ABSTAINED else -3
            else:
                out[i], out[size + i] = position(entry >> 32), position(entry & LOW_HALF)
        return codes[0], codes[1], words


cdef object as_number(Count count):
    """An exact count in units of 2**-64."""
    return <object>count.whole << 64 | <object>count.frac


cdef inline int64_t position(int64_t code) noexcept:
    return -2 if code == WEIGHTLESS else (code >> 1) - 1
