# A sparse map from a non-zero key to a count: open addressing, and a cell that reaches zero leaves.

ctypedef struct Cell:
    uint64_t key
    Count count


@cython.final
@cython.internal
cdef class Cells:
    cdef Cell* slots
    cdef Py_ssize_t size, capacity
    cdef int shift

    def __dealloc__(self):
        PyMem_Free(self.slots)

    cdef inline Py_ssize_t home(self, uint64_t key) noexcept:
        """The factors are 2**63 over the plastic number and its square, which spread a grid evenly."""
        return (
            (key >> 32) * 0x609FD4D481531947ULL + (key & 0xFFFFFFFFULL) * 0x48F086D2E3CF3D8FULL
        ) >> self.shift

    cdef inline Cell* find(self, uint64_t key) noexcept:
        """The key's cell, or the empty one where it belongs."""
        cdef Py_ssize_t i = self.home(key)
        while self.slots[i].key != key and self.slots[i].key != 0:
            i = (i + 1) & (self.capacity - 1)
        return self.slots + i

    cdef inline void expect(self, uint64_t key) noexcept:
        if self.capacity:
            prefetch(self.slots + self.home(key))

    cdef Count get(self, uint64_t key) noexcept:
        return self.find(key).count if self.capacity else exact(0, 0)

    cdef int reserve(self, Py_ssize_t size) except -1:
        cdef Cell* old = self.slots
        cdef Py_ssize_t i, old_capacity = self.capacity
        cdef int bits = 3
        if 2 * size <= old_capacity:
            return 0
        while (<Py_ssize_t>1 << bits) < 2 * size:
            bits += 1
        self.slots = <Cell*>zeroed(<Py_ssize_t>1 << bits, sizeof(Cell))
        self.capacity, self.shift = <Py_ssize_t>1 << bits, 64 - bits
        for i in range(old_capacity):
            if old[i].key:
                self.find(old[i].key)[0] = old[i]
        PyMem_Free(old)
        return 0

    cdef inline int add(self, uint64_t key, Count by, bint is_real) except -1:
        if 2 * self.size >= self.capacity:
            self.reserve(self.size + 1)
        cdef Cell* cell = self.find(key)
        self.size += cell.key == 0
        cell.key = key
        bump(&cell.count, by, is_real)
        if is_zero(cell.count):
            self.remove(cell - self.slots)
        return 0

    cdef void remove(self, Py_ssize_t hole) noexcept:
        """Close the hole with later cells of its run, so that no marker stays behind."""
        cdef Py_ssize_t mask = self.capacity - 1, i = (hole + 1) & mask
        while self.slots[i].key:
            if (i - self.home(self.slots[i].key)) & mask >= (i - hole) & mask:
                self.slots[hole] = self.slots[i]
                hole = i
            i = (i + 1) & mask
        memset(self.slots + hole, 0, sizeof(Cell))
        self.size -= 1

    cdef Cells copy(self):
        cdef Cells result = Cells.__new__(Cells)
        if self.size:
            result.slots = <Cell*>resized(NULL, self.capacity, sizeof(Cell))
            memcpy(result.slots, self.slots, self.capacity * sizeof(Cell))
            result.size, result.capacity, result.shift = self.size, self.capacity, self.shift
        return result

    cdef View listed(self):
        """The cells side by side. Copying every slot is quicker than a branch on each."""
        cdef View result = view(np.empty((self.size + 1, 3), np.uint64), sizeof(Cell))
        cdef Cell* out = <Cell*>result.data
        cdef Py_ssize_t i
        for i in range(self.capacity):
            out[0] = self.slots[i]
            out += out.key != 0
        result.size = self.size
        return result
