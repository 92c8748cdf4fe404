# A lock that costs a few nanoseconds when nobody else wants it. The GIL guards its fields.

import os
from time import sleep

cdef unsigned long survivor  # the one thread that lived through the last fork


def _after_fork():
    global forks, survivor
    forks += 1
    survivor = PyThread_get_thread_ident()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_after_fork)


@cython.final
cdef class Lock:
    """`with lock.reading():` may nest. `with lock.writing():` may not."""

    cdef int wait(self, bint writing) except -1:
        cdef unsigned long me = PyThread_get_thread_ident()
        if is_mine(self):
            if writing:
                raise called_back()
            return 0
        try:
            while self.depth or (self.next and self.next != me):
                sleep(5e-5)
                if self.depth and not self.next:
                    self.next = me
        finally:
            if self.next == me:
                self.next = 0
        return 0

    def reading(self):
        return new_hold(self, False)

    def writing(self):
        return new_hold(self, True)


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(4)
cdef class Hold:
    """One `with` statement's hold on a lock. It also lets go when it is dropped.

    Python 3.14 skips `__exit__` if Ctrl-C comes just after `__enter__`, but it does drop the hold.
    """

    cdef Lock lock
    cdef bint writing, is_held

    def __enter__(self):
        acquire(self.lock, self.writing)
        self.is_held = True

    def __exit__(self, kind, error, traceback):
        self.is_held = False
        release(self.lock)

    def __dealloc__(self):
        if self.is_held and is_mine(self.lock):
            release(self.lock)


cdef inline Hold new_hold(Lock lock, bint writing):
    cdef Hold hold = Hold.__new__(Hold)
    hold.lock, hold.writing = lock, writing
    return hold


cdef bint is_mine(Lock lock) noexcept:
    """Whether this thread holds the lock. One whose holder was lost in a fork is freed.

    That is safe, because a fork cannot land inside a commit.
    """
    if lock.forks != forks:
        lock.forks, lock.next = forks, 0
        if lock.owner != survivor:
            lock.depth = 0
    return lock.depth and lock.owner == PyThread_get_thread_ident()


cdef object called_back():
    return RuntimeError(
        "cannot change a state from inside one of its own calls, "
        "such as from a label's __hash__ or __eq__ or from a signal handler"
    )
