# A lock that costs a few nanoseconds when nobody else wants it. The GIL guards its fields.

cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident()


@cython.final
cdef class Lock:
    """`with lock:` is for reading and may nest. `with lock.writing():` may not."""

    cdef unsigned long owner
    cdef unsigned long next  # a thread that has waited in vain, and goes before the others
    cdef int depth

    cdef inline int acquire(self, bint writing) except -1:
        cdef unsigned long me = PyThread_get_thread_ident()
        if self.depth and self.owner == me:
            if writing:
                raise called_back()
        elif self.depth or self.next:
            self.wait(me)
        self.owner = me
        self.depth += 1
        return 0

    cdef int wait(self, unsigned long me) except -1:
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
        if self.depth and self.owner == PyThread_get_thread_ident():
            raise called_back()
        return self

    def __enter__(self):
        self.acquire(False)

    def __exit__(self, kind, error, traceback):
        self.depth -= 1


cdef object called_back():
    return RuntimeError(
        "cannot change a state from inside one of its own calls, "
        "such as from a label's __hash__ or __eq__ or from a signal handler"
    )
