cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from streamavg._core.count cimport Count, bump, exact, is_zero
from streamavg._core.memory cimport View, prefetch


cdef enum:
    AHEAD = 24  # entries between a prefetch and its use

ctypedef struct Slot:
    uint64_t key
    uint64_t whole

ctypedef struct Cell:
    uint64_t key
    Count count


cdef inline uint64_t pair(uint64_t true, uint64_t pred) noexcept nogil:
    return true << 32 | pred


@cython.final
cdef class SparseCounts:
    cdef Slot* slots
    cdef uint64_t* fractions
    cdef Py_ssize_t size, capacity
    cdef int shift
    cdef uint32_t* grid  # NULL in a hash table
    cdef Py_ssize_t side
    cdef bint is_wide  # a count may pass 32 bits

    cdef Count get(self, uint64_t key) noexcept
    cdef int make_table(self, Py_ssize_t size, bint with_fractions) except -1
    cdef int make_grid(self, Py_ssize_t side) except -1
    cdef int move_into(self, SparseCounts new) except -1
    cdef void add_each(self, const uint64_t* keys, Py_ssize_t n, const int32_t* codes) noexcept
    cdef void add_grid(self, SparseCounts source, int32_t* codes, Py_ssize_t slots, int sign) noexcept
    cdef void remove(self, Py_ssize_t hole) noexcept
    cdef SparseCounts copy(self)
    cdef View listed(self)

    cdef inline uint32_t* in_grid(self, uint64_t key) noexcept:
        return self.grid + (key >> 33) * self.side + (<uint32_t>key >> 1)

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
        if self.grid != NULL:
            prefetch(self.in_grid(key))
        elif self.capacity > 2048:
            prefetch(self.slots + self.home(key))
            if self.fractions != NULL:
                prefetch(self.fractions + self.home(key))

    cdef inline Count count_at(self, Py_ssize_t i) noexcept:
        return exact(self.slots[i].whole, 0 if self.fractions == NULL else self.fractions[i])

    cdef inline void put_at(self, Py_ssize_t i, uint64_t key, Count count) noexcept:
        self.slots[i].key, self.slots[i].whole = key, count.whole
        if self.fractions != NULL:
            self.fractions[i] = count.frac

    cdef inline bint has_room(self, Py_ssize_t size, bint with_fractions) noexcept:
        """Whether this is a hash table that can hold `size` cells in all."""
        return 2 * size <= self.capacity and (self.fractions != NULL or not with_fractions)

    cdef inline int reserve(self, Py_ssize_t size, bint with_fractions) except -1:
        """Make room in a hash table for `size` cells in all."""
        return 0 if self.has_room(size, with_fractions) else self.make_table(size, with_fractions)

    cdef inline int trim(self) except -1:
        """Give back a table's room that was reserved for a batch whose keys turned out to repeat."""
        return self.make_table(2 * self.size, False) if self.capacity > 16 * self.size + 64 else 0

    cdef inline void add(self, uint64_t key, Count by, bint is_faded) noexcept:
        """This never allocates, so room must have been reserved."""
        cdef uint32_t* cell
        if self.grid != NULL:
            cell = self.in_grid(key)
            self.size += (cell[0] == 0) - (<uint32_t>(cell[0] + by.whole) == 0)
            cell[0] += by.whole
            return
        cdef Py_ssize_t i = self.find(key)
        cdef Count count = self.count_at(i)
        self.size += self.slots[i].key == 0
        bump(&count, by, is_faded)
        self.put_at(i, key, count)
        if is_zero(count):
            self.remove(i)
