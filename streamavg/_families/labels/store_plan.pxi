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
        else:
            for i in range(self.entries.size):
                self.store.put(self.entries.items[i], one_sample(self.weight), self.at)
        self.store.finish()


@cython.final
@cython.internal
cdef class BatchPlan(StorePlan):
    cdef Entries entries

    cdef void apply(self) noexcept:
        self.store.put_batch(self.entries)
        self.store.finish()


@cython.final
@cython.internal
cdef class MarginsPlan(StorePlan):
    cdef View counts, mistakes  # as count_margins gives them
    cdef View codes  # the store's code for each of the counts, or 0 where they are all zero

    cdef void apply(self) noexcept:
        cdef LabelledStore store = self.store
        cdef Margins* given = <Margins*>self.counts.data
        cdef int32_t* codes = <int32_t*>self.codes.data
        cdef int64_t hits = 0, misses = 0
        cdef Py_ssize_t i
        cdef Row* row
        for i in range(self.counts.size):
            if codes[i]:
                row = store.mark_changed(codes[i] >> 1)
                row.is_bool = False
                row.tp.whole += given[i].tp
                row.fp.whole += given[i].fp
                row.fn.whole += given[i].fn
                hits += given[i].tp
                misses += given[i].fn
        store.n += hits + misses
        store.weight.whole += hits + misses
        store.correct.whole += hits
        store.cells.add_each(<uint64_t*>self.mistakes.data, self.mistakes.size, codes)


@cython.final
@cython.internal
cdef class MergePlan(StorePlan):
    cdef CountStore source
    cdef View codes  # this store's code for each of the source's slots
    cdef View cells  # the source's, or None if this store keeps none or both have grids
    cdef int sign

    cdef void apply(self) noexcept:
        self.store.add_store(self.source, <int32_t*>self.codes.data, self.cells, self.sign)
        self.store.finish()
