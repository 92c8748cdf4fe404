cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t


cdef enum Status:
    UNUSED  # not, or no longer, the entry of its id
    PREDICTED
    LABELLED
    DONE  # remembered only so that it does not count again


@cython.final
cdef class Entry:
    cdef object id
    cdef object value, extra, unit  # the prediction, its key and its unit; or the truth and its weight
    cdef int64_t deadline, serial
    cdef Entry next  # in a Queue
    cdef uint8_t status, coming  # `coming` is what the batch of this `turn` will make it
    cdef uint32_t turn


@cython.final
cdef class Queue:
    cdef Entry first, last

    cdef void drop_first(self) noexcept


@cython.final
cdef class Waits:
    cdef dict entries
    cdef Queue ahead, behind
    cdef list stragglers
    cdef int64_t serial, next_deadline

    cdef Entry new(self, id, value, extra, unit, int64_t deadline)
    cdef int enqueue(self, Entry entry) except -1
    cdef Entry oldest(self)
    cdef int drop(self, Entry entry) except -1
    cdef list due(self, int64_t now)
