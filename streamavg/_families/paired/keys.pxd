# A triple's key is its three numbers side by side, with the truth in the highest bits.

from libc.stdint cimport uint64_t

cdef enum:
    BITS = 21


cdef inline uint64_t packed(uint64_t true, uint64_t baseline, uint64_t candidate) noexcept nogil:
    return true << 2 * BITS | baseline << BITS | candidate


cdef inline uint64_t part(uint64_t key, int column) noexcept nogil:
    return key >> (2 - column) * BITS & ((1 << BITS) - 1)
