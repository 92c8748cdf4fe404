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
    """`with lock:` is for reading and may nest. `with lock.writing():` may not."""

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

    def writing(self):
        if self.depth and is_mine(self):
            raise called_back()
        return self

    def __enter__(self):
        acquire(self, False)

    def __exit__(self, kind, error, traceback):
        release(self)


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
