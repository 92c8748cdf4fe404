# The plans of a LabelledStore: see plan.pxi.


@cython.internal
cdef class StorePlan(Plan):
    cdef LabelledStore store
    cdef uint64_t revision

    cdef Plan made_for(self, LabelledStore store):
        self.store, self.revision = store, store.revision
        return self

    cdef int check(self) except -1:
        if self.store.revision != self.revision:
            raise RuntimeError("this plan is out of date: its store has changed since")
        self.store.revision += 1
        return 0

    cdef int clean_up(self) except -1:
        return self.store.trim()


@cython.final
@cython.internal
cdef class SamplePlan(StorePlan):
    cdef uint64_t entry  # of a single-label sample
    cdef Entries entries  # of a multilabel one
    cdef Count weight
    cdef Instant at

    cdef void apply(self) noexcept:
        cdef Py_ssize_t i
        if self.entries is None:
            self.store.put(self.entry, one_sample(self.weight), self.at)
            return
        for i in range(self.entries.size):
            self.store.put(self.entries.items[i], one_sample(self.weight), self.at)


@cython.final
@cython.internal
cdef class BatchPlan(StorePlan):
    cdef Entries entries

    cdef void apply(self) noexcept:
        self.store.put_batch(self.entries)


@cython.final
@cython.internal
cdef class MergePlan(StorePlan):
    cdef CountStore source
    cdef View codes  # this store's code for each of the source's slots
    cdef View cells  # the source's, or None if this store keeps none
    cdef int sign

    cdef void apply(self) noexcept:
        self.store.add_store(self.source, <int32_t*>self.codes.data, self.cells, self.sign)
