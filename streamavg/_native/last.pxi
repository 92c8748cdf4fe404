# The last n samples: a table, and a ring of the entries that it will have to give back.


@cython.final
cdef class LastTable(Table):
    cdef int64_t limit
    cdef uint64_t* ring
    cdef Count* weights  # NULL while every weight is 1
    cdef Py_ssize_t head, size, room

    def __init__(self, settings):
        Table.__init__(self, settings)
        self.limit = settings.window.n

    def __dealloc__(self):
        PyMem_Free(self.ring)
        PyMem_Free(self.weights)

    cdef inline Py_ssize_t place(self, Py_ssize_t i) noexcept:
        i += self.head
        return i - self.room if i >= self.room else i

    cdef inline Count weight_at(self, Py_ssize_t place) noexcept:
        return exact(1, 0) if self.weights == NULL else self.weights[place]

    cdef int lay_out(self, LastTable source, Py_ssize_t room, bint with_weights) except -1:
        """Take the source's ring, oldest entry first, into new memory."""
        cdef uint64_t* ring = <uint64_t*>resized(NULL, room, 8)
        cdef Count* weights = <Count*>resized(NULL, room, sizeof(Count)) if with_weights else NULL
        cdef Py_ssize_t i
        for i in range(source.size):
            ring[i] = source.ring[source.place(i)]
            if with_weights:
                weights[i] = source.weight_at(source.place(i))
        PyMem_Free(self.ring)
        PyMem_Free(self.weights)
        self.ring, self.weights, self.head, self.size, self.room = ring, weights, 0, source.size, room
        return 0

    cdef int put(self, uint64_t entry, Mass mass, Instant at) except -1:
        if entry == SKIPPED:
            return 0
        if is_zero(mass.weight):  # its classes may be swept out, so the ring must not name them
            if not self.multilabel:
                entry = pair(WEIGHTLESS, entry & LOW_HALF != MISSING)
            elif entry & CLOSING:
                entry &= CLOSING | ABSTAINED
            else:
                return 0
        while self.n == self.limit:
            self.add(self.ring[self.head], undone(one_sample(self.weight_at(self.head))), False)
            self.head = self.place(1)
            self.size -= 1
        if self.size == self.room:
            self.lay_out(
                self,
                2 * self.room + 16 if self.multilabel else min(2 * self.room + 16, self.limit),
                self.weights != NULL,
            )
        if mass.weighted and self.weights == NULL:
            self.lay_out(self, self.room, True)
        cdef Py_ssize_t place = self.place(self.size)
        self.ring[place] = entry
        if self.weights != NULL:
            self.weights[place] = mass.weight
        self.size += 1
        return self.add(entry, mass, False)

    cdef int commit(self, Entries entries) except -1:
        cdef Py_ssize_t first = entries.size, row = entries.samples, samples = 0
        if self.index.saw_bools:  # then even a sample that is pushed out can change a spelling
            return self.put_each(entries, 0, 0)
        if self.multilabel or entries.skipped or entries.weights is not None or self.weights != NULL:
            while first:  # go back to the first sample that the later ones will not push out
                if entries.closes(first - 1):
                    if samples == self.limit:
                        break
                    samples += entries.items[first - 1] != SKIPPED
                    row -= 1
                first -= 1
            return self.put_each(entries, first, row)
        samples = min(entries.size, self.limit)
        self.drop_oldest(max(self.size + samples - self.limit, 0))
        if self.size + samples > self.room:
            self.lay_out(self, min(2 * self.room + samples, self.limit), False)
        first = entries.size - samples
        for row in range(samples):
            self.ring[self.place(self.size + row)] = entries.items[first + row]
        self.size += samples
        return self.add_many(entries.items + first, samples, NULL, 1)

    cdef int drop_oldest(self, Py_ssize_t samples) except -1:
        """For unweighted single-label samples, which lie in at most two runs of the ring."""
        cdef Py_ssize_t run
        while samples:
            run = min(samples, self.room - self.head)
            self.add_many(self.ring + self.head, run, NULL, -1)
            self.head = self.place(run)
            self.size -= run
            samples -= run
        return 0

    cdef Py_ssize_t renumber(self, int32_t* codes) noexcept:
        cdef Py_ssize_t i
        cdef uint64_t* entry
        for i in range(self.size):
            entry = self.ring + self.place(i)
            if not entry[0] & CLOSING:
                entry[0] = recoded(entry[0], codes) | entry[0] & BOOL_BITS
        return self.size

    cdef int inherit(self, Table source, View codes) except -1:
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
