# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The ids that a joiner remembers, and the order in which their waits end."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t

from heapq import heappop, heappush


@cython.final
@cython.no_gc
cdef class Entry:
    def __lt__(self, Entry other):
        return is_before(self, other)


cdef inline bint is_before(Entry a, Entry b) noexcept:
    return a.serial < b.serial if a.deadline == b.deadline else a.deadline < b.deadline


cdef inline Entry older(Entry a, Entry b):
    return b if a is None or (b is not None and is_before(b, a)) else a


@cython.final
@cython.no_gc
cdef class Queue:
    """Entries in the order of their deadlines."""

    def __dealloc__(self):
        while self.first is not None:  # one at a time, or freeing them would recurse
            self.drop_first()

    cdef void drop_first(self) noexcept:
        cdef Entry entry = self.first
        self.first, entry.next = entry.next, None


@cython.final
@cython.no_gc
cdef class Waits:
    """Each kind of half comes nearly in order of time, but one may be ahead of the other.

    So there are two queues, and a heap for the stragglers that fit at the end of neither.
    """

    def __cinit__(self):
        self.entries, self.ahead, self.behind, self.stragglers = {}, Queue(), Queue(), []
        self.next_deadline = INT64_MAX  # no wait ends sooner

    cdef Entry new(self, id, value, extra, unit, int64_t deadline):
        cdef Entry entry = Entry.__new__(Entry)
        entry.id, entry.value, entry.extra, entry.unit = id, value, extra, unit
        entry.deadline, entry.serial = deadline, self.serial
        self.serial += 1
        return entry

    cdef int enqueue(self, Entry entry) except -1:
        cdef Queue queue = self.ahead
        self.next_deadline = min(self.next_deadline, entry.deadline)
        if queue.first is not None and entry.deadline < queue.last.deadline:
            queue = self.behind
        if queue.first is None:
            queue.first = queue.last = entry
        elif entry.deadline >= queue.last.deadline:
            queue.last.next = entry
            queue.last = entry
        else:
            heappush(self.stragglers, entry)
        return 0

    cdef Entry oldest(self):
        cdef Entry entry = older(self.ahead.first, self.behind.first)
        if len(self.stragglers):
            entry = older(entry, self.stragglers[0])
        self.next_deadline = INT64_MAX if entry is None else entry.deadline
        return entry

    cdef int drop(self, Entry entry) except -1:
        """Forget the oldest entry."""
        if entry.status != UNUSED:
            del self.entries[entry.id]
        if entry is self.ahead.first:
            self.ahead.drop_first()
        elif entry is self.behind.first:
            self.behind.drop_first()
        else:
            heappop(self.stragglers)
        return 0

    cdef list due(self, int64_t now):
        """The entries whose wait is over at `now`, in no special order. They stay."""
        cdef Entry entry
        cdef Py_ssize_t at
        cdef list found = [], places = [0]
        for entry in (self.ahead.first, self.behind.first):
            while entry is not None and entry.deadline <= now:
                found.append(entry)
                entry = entry.next
        while places:
            at = places.pop()
            if at < len(self.stragglers) and (<Entry>self.stragglers[at]).deadline <= now:
                found.append(self.stragglers[at])
                places += (2 * at + 1, 2 * at + 2)
        return found
