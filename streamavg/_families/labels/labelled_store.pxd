cimport cython
from cpython.list cimport PyList_GET_SIZE
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t

from streamavg._core.clock cimport Instant, read_instant
from streamavg._core.commit cimport Plan
from streamavg._core.count cimport (
    Count, Increment, as_faded, exact, grow_total, is_one, is_zero, negated, read_weight, scaled,
)
from streamavg._core.memory cimport View
from streamavg._core.sparse_counts cimport pair
from streamavg._core.vocabulary cimport IGNORED, LabelIndex, MISSING, UNDECLARED, compact_value, is_compact
from streamavg._families.labels.count_store cimport CountStore, Row
from streamavg._families.labels.entries cimport (
    Entries, LOW_HALF, SKIPPED, is_mistake, missing_truth, one_entry, one_sample,
)


cdef class LabelledStore(CountStore):
    cdef LabelIndex index  # None until it is needed
    cdef Py_ssize_t compact_at  # with more labels than this, those with no weight are dropped
    cdef uint64_t revision  # goes up with each change that puts earlier plans out of date
    cdef int64_t limit  # the most samples that the window holds, or 0 if it does not keep them
    cdef bint timed
    cdef public bint is_part  # of a whole, such as a bucket, so the whole judges names against ids
    cdef public bint counts_excused  # only a store that never lets samples go can keep that number
    cdef Py_ssize_t spare_classes  # at least this many more fit, while the rows outnumber max_classes
    cdef View doomed  # the int64 slots of faded classes, which the planned change will drop
    cdef bint has_doomed

    cdef void put(self, uint64_t entry, Increment increment, Instant at) noexcept
    cdef int reserve_window(self, Py_ssize_t entries, bint weighted) except -1
    cdef int trim(self) except -1
    cdef Py_ssize_t renumber(self, int32_t* codes) noexcept
    cdef int compact(self) except -1
    cdef int check_new_classes(
        self, set coming, Entries entries, CountStore source=*, int32_t* codes=*
    ) except -1
    cdef bint make_room(
        self, Py_ssize_t excess, Entries entries, CountStore source, int32_t* codes
    ) except -1
    cdef void drop_doomed(self) noexcept
    cdef Entries read_sample(self, y_true, y_pred, Count weight, Instant at)
    cpdef Plan plan_one(self, y_true, y_pred, w, t=*)
    cdef bint excuses(self, uint64_t entry, y_pred) except -1
    cdef Count held(self, uint64_t entry) noexcept
    cdef uint64_t spelled(self, uint64_t entry) noexcept
    cdef BatchPlan plan_entries(self, Entries entries)
    cdef Py_ssize_t most_new_cells(self, Entries entries) noexcept
    cdef void put_batch(self, Entries entries) noexcept
    cdef void put_each(self, Entries entries, Py_ssize_t first, Py_ssize_t row) noexcept
    cdef Plan plan_store(self, CountStore source, int sign)
    cdef double prepare_merge(self, CountStore source) noexcept
    cdef int64_t last_seen(self, CountStore source, Row* row) noexcept
    cdef void add_store(self, CountStore source, int32_t* codes, View listed, int sign) noexcept
    cdef int copy_window(self, LabelledStore source, View codes) except -1

    @cython.final
    cdef inline int compact_if_needed(self) except -1:
        if PyList_GET_SIZE(self.labels) > self.compact_at or (self.index is not None and self.index.has_doubts()):
            self.compact()
        return 0

    @cython.final
    cdef inline LabelIndex begin(self):
        """The first step of each plan."""
        self.revision += 1
        self.has_doomed = False
        self.compact_if_needed()
        if self.index is None:
            self.index = LabelIndex(self.settings, self.labels)
        return self.index

    @cython.final
    cdef inline bint may_refuse_classes(self) except -1:
        if PyList_GET_SIZE(self.labels) > self.slots:
            self.add_rows()
        return self.slots > self.index.max_classes + 1 or self.index.has_doubts()

    @cython.final
    cdef inline void finish(self) noexcept:
        """The last step of each change that was checked by `check_new_classes`."""
        if self.has_doomed:
            self.drop_doomed()
            self.has_doomed, self.compact_at = False, 0

    @cython.final
    cdef inline int check_room(self, int64_t n, Count weight) except -1:
        cdef Count total = self.weight
        if n > INT64_MAX - self.n:
            raise ValueError("the number of samples would reach 2**63")
        if self.is_faded:
            return 0
        grow_total(&total, weight)
        if total.whole >> 32:
            if self.cells.grid != NULL:
                self.cells.make_table(self.cells.size, False)
            self.cells.is_wide = True
        return 0

    @cython.final
    cdef inline int reserve(self, Py_ssize_t entries, Py_ssize_t new_cells, Count weight) except -1:
        """Reserve the memory that counting entries of weights like `weight` can take."""
        if self.limit:
            self.reserve_window(entries, not is_one(weight))
            new_cells = min(new_cells, self.limit - self.cells.size)
        return self.reserve_cells(new_cells, weight.frac or self.is_faded)

    @cython.final
    cdef inline Py_ssize_t unseen_pairs(self) noexcept:
        return self.slots * self.slots - self.cells.size if self.has_pairs else 0

    @cython.final
    cdef inline int count_one(self, y_true, y_pred, w, t) except -1:
        cdef Count weight = exact(1, 0)
        cdef Instant at = Instant(0, 0)
        if self.multilabel:
            return self.plan_one(y_true, y_pred, w, t).commit()
        if not (type(w) is int and is_compact(w) and compact_value(w) == 1):
            read_weight(w, &weight)
        self.read_time(t, &at)
        cdef uint64_t entry = self.read_pair(y_true, y_pred, weight, at)
        if self.limit or self.is_faded:
            self.put(entry, one_sample(weight), at)
            self.finish()
        elif entry != SKIPPED:  # what `put` would do, without the call
            self.add(entry, one_sample(weight), False)
        elif self.counts_excused:
            self.excused += self.index.names_a_class(y_pred)
        return 0

    @cython.final
    cdef inline int read_time(self, t, Instant* at) except -1:
        if self.timed:
            read_instant(t, at)
        elif t is not None:
            raise time_refused()
        return 0

    @cython.final
    cdef inline uint64_t read_pair(self, y_true, y_pred, Count weight, Instant at) except 0:
        """A single-label sample's entry, once it is clear that it can be counted."""
        cdef LabelIndex index = self.begin()
        cdef int32_t true = index.code(y_true)
        if true == MISSING:
            raise missing_truth()
        if true == IGNORED:
            return SKIPPED
        if true == UNDECLARED:
            raise self.settings.undeclared(y_true)
        cdef uint64_t entry = pair(true, max(index.code(y_pred), MISSING))
        if self.may_refuse_classes() and not is_zero(weight):
            self.check_new_classes({entry >> 33, (entry & LOW_HALF) >> 1}, one_entry(entry, at))
        self.check_room(1, weight)
        self.reserve(1, self.has_pairs & is_mistake(entry), weight)
        return entry

    @cython.final
    cdef inline Count converted(self, CountStore source, Count count, double factor) noexcept:
        if self.is_faded:
            return scaled(count if source.is_faded else as_faded(count), factor)
        return count if factor > 0 else negated(count)


cdef object time_refused()


cdef class StorePlan(Plan):
    cdef LabelledStore store
    cdef uint64_t revision

    cdef Plan made_for(self, LabelledStore store)
    cdef int check(self) except -1
    cdef int clean_up(self) except -1


@cython.final
cdef class SamplePlan(StorePlan):
    cdef uint64_t entry  # of a single-label sample
    cdef Entries entries  # of a multilabel one
    cdef Count weight
    cdef Instant at
    cdef bint is_excused


@cython.final
cdef class BatchPlan(StorePlan):
    cdef Entries entries


@cython.final
cdef class MarginsPlan(StorePlan):
    cdef View counts, mistakes  # as count_margins gives them
    cdef View codes  # the store's code for each of the counts, or 0 where they are all zero


@cython.final
cdef class MergePlan(StorePlan):
    cdef CountStore source
    cdef View codes  # this store's code for each of the source's slots
    cdef View cells  # the source's, or None if this store keeps none or both have grids
    cdef int sign
