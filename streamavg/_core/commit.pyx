# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""How a state is changed whole or not at all: plans, and the lock that they are made under."""

cimport cython

import os
from time import sleep

# Every change has two steps. Planning checks the input and reserves memory: it may raise, and leaves
# nothing that a reader can see. Committing applies the plans in one compiled call, which allocates
# nothing and runs no Python code. So no Ctrl-C, MemoryError or fork can land in the middle of it.


cdef class Plan:
    """A change that is ready to commit. This base class changes nothing."""

    cdef int check(self) except -1:
        """Refuse a plan that is out of date. Called on all the plans before any is applied."""
        return 0

    cdef void apply(self) noexcept:
        """Make the change. This must not allocate, call Python code or release the GIL."""

    cdef int clean_up(self) except -1:
        """Give back spare memory, in ways that no reader can see."""
        return 0

    cdef int commit(self) except -1:
        self.check()
        self.apply()
        try:
            self.clean_up()
        except MemoryError:  # the change is made, and the spare memory can go another time
            pass
        return 0


@cython.final
cdef class Assign(Plan):
    """The plan to replace an attribute. It must exist, and be no property written in Python."""

    cdef object target, name, value, old

    def __cinit__(self, target, name, value):
        self.target, self.name, self.value = target, name, value
        self.old = getattr(target, name)  # held, so that no finalizer runs inside the commit

    cdef void apply(self) noexcept:
        setattr(self.target, self.name, self.value)


@cython.final
cdef class Together(Plan):
    """Several plans as one. They are applied in order, and no two may be for the same store."""

    cdef tuple plans

    def __cinit__(self, *plans):
        self.plans = plans

    cdef int check(self) except -1:
        for plan in self.plans:
            (<Plan?>plan).check()
        return 0

    cdef void apply(self) noexcept:
        for plan in self.plans:
            (<Plan>plan).apply()

    cdef int clean_up(self) except -1:
        for plan in self.plans:
            (<Plan>plan).clean_up()
        return 0


def commit(*plans):
    """Apply all of the plans or, if one is out of date, none."""
    cdef Together together = Together.__new__(Together)
    together.plans = plans
    together.commit()


# A lock that costs a few nanoseconds when nobody else wants it. The GIL guards its fields.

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
