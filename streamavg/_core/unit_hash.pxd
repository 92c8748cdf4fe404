# The hash that gives a unit its fold. docs/format.md defines it, and no release may change it.

from libc.stdint cimport uint8_t, uint64_t

cdef enum:
    FOLD_SHIFT = 59  # a fold is the top five bits


cdef inline uint64_t mixed(uint64_t x) noexcept nogil:
    """SplitMix64."""
    x += 0x9E3779B97F4A7C15ULL
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ x >> 27) * 0x94D049BB133111EBULL
    return x ^ x >> 31


cdef inline uint64_t little_endian(const uint8_t* b) noexcept nogil:
    """Compilers make one load of this."""
    return (
        <uint64_t>b[0] | <uint64_t>b[1] << 8 | <uint64_t>b[2] << 16 | <uint64_t>b[3] << 24
        | <uint64_t>b[4] << 32 | <uint64_t>b[5] << 40 | <uint64_t>b[6] << 48 | <uint64_t>b[7] << 56
    )


cdef inline uint64_t bytes_hash(const uint8_t* data, Py_ssize_t size) noexcept nogil:
    cdef uint64_t code = mixed(size), word = 0
    cdef Py_ssize_t i, rest = size & 7
    for i in range(size >> 3):
        code = mixed(code ^ little_endian(data + 8 * i))
    if size < 8:
        for i in range(size):
            word |= <uint64_t>data[i] << 8 * i
    elif rest:
        word = little_endian(data + size - 8) >> 8 * (8 - rest)
    return mixed(code ^ word) if rest else code
