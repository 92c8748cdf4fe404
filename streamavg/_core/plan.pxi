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
