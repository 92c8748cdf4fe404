cimport cython

cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident()


cdef class Plan:
    cdef int check(self) except -1
    cdef void apply(self) noexcept
    cdef int clean_up(self) except -1
    cdef int commit(self) except -1


cdef unsigned long forks  # how many forks led to this process


@cython.final
cdef class Lock:
    cdef unsigned long owner
    cdef unsigned long next  # a thread that has waited in vain, and goes before the others
    cdef unsigned long forks  # the process's count when the lock was last taken
    cdef int depth

    cdef int wait(self, bint writing) except -1


cdef inline int acquire(Lock lock, bint writing) except -1:
    if lock.depth or lock.next:
        lock.wait(writing)
    lock.owner, lock.forks = PyThread_get_thread_ident(), forks
    lock.depth += 1
    return 0


cdef inline void release(Lock lock) noexcept:
    lock.depth -= 1
