# The second step of a change: see table.pxi.


@cython.final
cdef class Plan:
    """A checked change. Call it once, before anything but a subtraction changes its table."""

    cdef Table table
    cdef Index index
    cdef Entries entries  # either a batch,
    cdef Entries sample  # or one sample
    cdef Count weight
    cdef Tally source  # or a tally to add or subtract
    cdef View codes
    cdef int sign
    cdef readonly int64_t n  # the samples that it counts

    cdef int run(self) except -1:
        cdef Table table = self.table
        cdef Py_ssize_t i
        if table is None or table.index is not self.index:
            raise RuntimeError("this plan is out of date")
        self.table = None
        if self.entries is not None:
            table.commit(self.entries)
            return table.tidy()
        if self.source is not None:
            return table.absorb(self.source, <int32_t*>self.codes.data, self.sign)
        for i in range(self.sample.size):
            table.put(self.sample.items[i], one_sample(self.weight), Instant(0, 0))
        return 0

    def __call__(self):
        self.run()
