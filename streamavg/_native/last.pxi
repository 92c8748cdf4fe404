# The last n samples: a table, and a ring of the entries that it will have to give back.


cdef class LastTable(LabelledStore):
    cdef uint64_t* ring
    cdef Count* weights  # NULL while every weight is 1
    cdef Py_ssize_t head, size, room

    def __init__(self, settings):
        LabelledStore.__init__(self, settings)
        self.limit = settings.window.n

    def __dealloc__(self):
        PyMem_Free(self.ring)
        PyMem_Free(self.weights)

    @cython.final
    cdef inline Py_ssize_t place(self, Py_ssize_t i) noexcept:
        i += self.head
        return i - self.room if i >= self.room else i

    @cython.final
    cdef inline Count weight_at(self, Py_ssize_t place) noexcept:
        return exact(1, 0) if self.weights == NULL else self.weights[place]

    cdef int lay_out(self, LastTable source, Py_ssize_t room, bint with_weights) except -1:
        """Take the source's ring, oldest entry first, into new memory."""
        cdef uint64_t* ring = <uint64_t*>resized(NULL, room, 8)
        cdef Count* weights = NULL
        cdef Py_ssize_t i
        try:
            if with_weights:
                weights = <Count*>resized(NULL, room, sizeof(Count))
        except MemoryError:
            PyMem_Free(ring)
            raise
        for i in range(source.size):
            ring[i] = source.ring[source.place(i)]
            if with_weights:
                weights[i] = source.weight_at(source.place(i))
        PyMem_Free(self.ring)
        PyMem_Free(self.weights)
        self.ring, self.weights, self.head, self.size, self.room = ring, weights, 0, source.size, room
        return 0

    cdef int reserve_window(self, Py_ssize_t entries, bint weighted) except -1:
        cdef Py_ssize_t most = INT64_MAX if self.multilabel else self.limit
        if self.size + entries > self.room and self.room < most:
            self.lay_out(self, min(2 * self.room + max(entries, 16), most), self.weights != NULL)
        return self.lay_out(self, self.room, True) if weighted and self.weights == NULL else 0

    cdef int trim(self) except -1:
        if self.room > 4 * self.size + 1024:
            self.lay_out(self, 2 * self.size, self.weights != NULL)
        return LabelledStore.trim(self)

    cdef void put(self, uint64_t entry, Increment increment, Instant at) noexcept:
        if entry == SKIPPED:
            return
        if is_zero(increment.weight):  # its classes may be dropped, so the ring must not name them
            if not self.multilabel:
                entry = pair(WEIGHTLESS, entry & LOW_HALF != MISSING)
            elif entry & CLOSING:
                entry &= CLOSING | ABSTAINED
            else:
                return
        while self.n == self.limit:
            self.add(self.ring[self.head], undone(one_sample(self.weight_at(self.head))), False)
            self.head = self.place(1)
            self.size -= 1
        cdef Py_ssize_t place = self.place(self.size)
        self.ring[place] = entry
        if self.weights != NULL:
            self.weights[place] = increment.weight
        self.size += 1
        self.add(entry, increment, False)

    cdef void put_batch(self, Entries entries) noexcept:
        cdef Py_ssize_t first = entries.size, row = entries.samples, samples = 0
        if self.index.saw_bools:  # then even a sample that is pushed out can change a spelling
            self.put_each(entries, 0, 0)
            return
        if self.multilabel or entries.skipped or entries.weights is not None or self.weights != NULL:
            while first:  # go back to the first sample that the later ones will not push out
                if entries.closes(first - 1):
                    if samples == self.limit:
                        break
                    samples += entries.items[first - 1] != SKIPPED
                    row -= 1
                first -= 1
            self.put_each(entries, first, row)
            return
        samples = min(entries.size, self.limit)
        self.drop_oldest(max(self.size + samples - self.limit, 0))
        first = entries.size - samples
        for row in range(samples):
            self.ring[self.place(self.size + row)] = entries.items[first + row]
        self.size += samples
        self.add_many(entries.items + first, samples, NULL, 1)

    cdef void drop_oldest(self, Py_ssize_t samples) noexcept:
        """For unweighted single-label samples, which lie in at most two runs of the ring."""
        cdef Py_ssize_t run
        while samples:
            run = min(samples, self.room - self.head)
            self.add_many(self.ring + self.head, run, NULL, -1)
            self.head = self.place(run)
            self.size -= run
            samples -= run

    cdef Py_ssize_t renumber(self, int32_t* codes) noexcept:
        cdef Py_ssize_t i
        cdef uint64_t* entry
        for i in range(self.size):
            entry = self.ring + self.place(i)
            if not entry[0] & CLOSING:
                entry[0] = recoded(entry[0], codes) | entry[0] & BOOL_BITS
        return self.size

    cdef int copy_window(self, LabelledStore source, View codes) except -1:
        cdef LastTable other = source
        self.lay_out(other, other.size, other.weights != NULL)
        self.renumber(<int32_t*>codes.data)
        return 0

    def samples(self):
        """The ring, oldest first: true and predicted positions in `classes`, and weights' words.

        -1 is no label and -2 the label of a weightless sample. In multilabel a true -3 closes a
        sample, and a predicted -1 beside it means an abstention.
        """
        cdef Py_ssize_t i, size = self.size
        cdef uint64_t entry
        codes, words = np.empty((2, size), np.int64), np.empty((size, 2), np.uint64)
        cdef int64_t* out = <int64_t*>memory(codes)
        cdef Count* weights = <Count*>memory(words)
        for i in range(size):
            entry, weights[i] = self.ring[self.place(i)], self.weight_at(self.place(i))
            if entry & CLOSING:
                out[i], out[size + i] = -3, -1 if entry & ABSTAINED else -3
            else:
                out[i], out[size + i] = position(entry >> 32), position(entry & LOW_HALF)
        return codes[0], codes[1], words


cdef inline int64_t position(int64_t code) noexcept:
    return -2 if code == WEIGHTLESS else (code >> 1) - 1
