# A sparse map from a non-zero key to a count: open addressing, and a cell that reaches zero leaves.
#
# A large map spends its time waiting for memory. So the counts' second words, which only weights and
# fading use, lie apart and are allocated when the first one is needed.

ctypedef struct Slot:
    uint64_t key
    uint64_t whole

ctypedef struct Cell:
    uint64_t key
    Count count


@cython.final
@cython.internal
cdef class SparseCounts:
    cdef Slot* slots
    cdef uint64_t* fractions
    cdef Py_ssize_t size, capacity
    cdef int shift

    def __dealloc__(self):
        PyMem_Free(self.slots)
        PyMem_Free(self.fractions)

    cdef inline Py_ssize_t home(self, uint64_t key) noexcept:
        """The factors are 2**63 over the plastic number and its square, which spread a grid evenly."""
        return (
            (key >> 32) * 0x609FD4D481531947ULL + (key & 0xFFFFFFFFULL) * 0x48F086D2E3CF3D8FULL
        ) >> self.shift

    cdef inline Py_ssize_t find(self, uint64_t key) noexcept:
        """The key's slot, or the empty one where it belongs."""
        cdef Py_ssize_t i = self.home(key)
        while self.slots[i].key != key and self.slots[i].key != 0:
            i = (i + 1) & (self.capacity - 1)
        return i

    cdef inline void prefetch_entry(self, uint64_t key) noexcept:
        if self.capacity > 2048:
            prefetch(self.slots + self.home(key))
            if self.fractions != NULL:
                prefetch(self.fractions + self.home(key))

    cdef inline Count count_at(self, Py_ssize_t i) noexcept:
        return exact(self.slots[i].whole, 0 if self.fractions == NULL else self.fractions[i])

    cdef inline void put_at(self, Py_ssize_t i, uint64_t key, Count count) noexcept:
        self.slots[i].key, self.slots[i].whole = key, count.whole
        if self.fractions != NULL:
            self.fractions[i] = count.frac

    cdef Count get(self, uint64_t key) noexcept:
        return self.count_at(self.find(key)) if self.capacity else exact(0, 0)

    cdef inline int reserve(self, Py_ssize_t size, bint with_fractions) except -1:
        """Make room for `size` cells in all. `add` never allocates, so this comes before it."""
        if 2 * size > self.capacity:
            self.rehash(size)
        if with_fractions and self.fractions == NULL:
            self.fractions = <uint64_t*>zeroed(self.capacity, 8)
        return 0

    cdef inline int trim(self) except -1:
        """Give back room that was reserved for a batch whose keys turned out to repeat."""
        return self.rehash(2 * self.size) if self.capacity > 16 * self.size + 64 else 0

    cdef int rehash(self, Py_ssize_t size) except -1:
        cdef Py_ssize_t i
        cdef int bits = 3
        while (<Py_ssize_t>1 << bits) < 2 * size:
            bits += 1
        cdef SparseCounts new = SparseCounts.__new__(SparseCounts)
        new.capacity, new.shift = <Py_ssize_t>1 << bits, 64 - bits
        new.slots = <Slot*>zeroed(new.capacity, sizeof(Slot))
        if self.fractions != NULL:
            new.fractions = <uint64_t*>zeroed(new.capacity, 8)
        for i in range(self.capacity):
            if self.slots[i].key:
                new.put_at(new.find(self.slots[i].key), self.slots[i].key, self.count_at(i))
        self.slots, new.slots = new.slots, self.slots
        self.fractions, new.fractions = new.fractions, self.fractions
        self.capacity, self.shift = new.capacity, new.shift
        return 0

    cdef inline void add(self, uint64_t key, Count by, bint is_faded) noexcept:
        cdef Py_ssize_t i = self.find(key)
        cdef Count count = self.count_at(i)
        self.size += self.slots[i].key == 0
        bump(&count, by, is_faded)
        self.put_at(i, key, count)
        if is_zero(count):
            self.remove(i)

    cdef void remove(self, Py_ssize_t hole) noexcept:
        """Close the hole with later cells of its run, so that no marker stays behind."""
        cdef Py_ssize_t mask = self.capacity - 1, i = (hole + 1) & mask
        while self.slots[i].key:
            if (i - self.home(self.slots[i].key)) & mask >= (i - hole) & mask:
                self.put_at(hole, self.slots[i].key, self.count_at(i))
                hole = i
            i = (i + 1) & mask
        self.put_at(hole, 0, exact(0, 0))
        self.size -= 1

    cdef SparseCounts copy(self):
        cdef SparseCounts result = SparseCounts.__new__(SparseCounts)
        if self.size:
            result.slots = <Slot*>copied(self.slots, self.capacity, sizeof(Slot))
            if self.fractions != NULL:
                result.fractions = <uint64_t*>copied(self.fractions, self.capacity, 8)
            result.size, result.capacity, result.shift = self.size, self.capacity, self.shift
        return result

    cdef View listed(self):
        """The cells side by side. Copying every slot is quicker than a branch on each."""
        cdef View result = view(np.empty((self.size + 1, 3), np.uint64), sizeof(Cell))
        cdef Cell* out = <Cell*>result.data
        cdef Py_ssize_t i
        for i in range(self.capacity):
            out.key, out.count = self.slots[i].key, self.count_at(i)
            out += self.slots[i].key != 0
        result.size = self.size
        return result
