# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: auto_pickle=False, autotestdict=False
"""A table of distinct texts, filled straight from the buffers of Arrow columns.

Arrow's own `index_in` builds its table anew for each call, so a join could not go chunk by chunk.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define fetch_ahead(address) __builtin_prefetch(address)
    #else
    #define fetch_ahead(address)
    #endif
    """
    void fetch_ahead(const void*) noexcept nogil

ctypedef fused offset_t:
    int32_t
    int64_t

cdef packed struct Slot:
    uint64_t key  # 0 in a free slot
    int32_t code

cdef enum:
    RUN = 256  # texts whose slots are fetched before the first is looked at

cdef uint64_t ODD = 0x9E3779B97F4A7C15ULL
cdef uint64_t KEPT[8]  # for each size, the mask of a word's first bytes
cdef uint64_t SIZED[8]  # and a last byte that tells the size
cdef uint64_t HASHED = word_at(bytes(7) + b"\xff")

for _size in range(8):
    KEPT[_size] = word_at(b"\xff" * _size + bytes(8))
    SIZED[_size] = word_at(bytes([0] * 7 + [_size + 1]))


cdef inline uint64_t word_at(const uint8_t* text) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, text, 8)
    return word


cdef inline uint64_t key_of(const uint8_t* text, int64_t size, const uint8_t* end) noexcept nogil:
    """A text of under eight bytes is its own key. `end` is that of the buffer which holds it."""
    cdef uint64_t key = 0
    cdef int64_t i = 0
    if size < 8:
        if end - text >= 8:
            key = word_at(text)
        else:
            memcpy(&key, text, size)
        return key & KEPT[size] | SIZED[size]
    key = size
    while True:
        key = (key ^ word_at(text + i)) * ODD
        key ^= key >> 32
        i += 8
        if i + 8 >= size:
            return (key ^ word_at(text + size - 8)) * ODD | HASHED


cdef inline bint is_same(const uint8_t* a, const uint8_t* b, int64_t size) noexcept nogil:
    """For texts of eight bytes or more."""
    if size > 16:
        return not memcmp(a, b, size)
    return word_at(a) == word_at(b) and word_at(a + size - 8) == word_at(b + size - 8)


cdef class TextTable:
    """Numbers texts from 0, in the order in which they come. Only one thread may add to it."""

    cdef readonly Py_ssize_t size
    cdef uint8_t[::1] _memory, _data
    cdef int64_t[::1] _offsets
    cdef Slot* _slots
    cdef uint64_t _mask
    cdef int _shift

    def __cinit__(self):
        self._data, self._offsets = np.empty(1, np.uint8), np.zeros(1, np.int64)
        self._resize(10)

    def buffers(self):
        """The offsets and the bytes of the texts, as an Arrow `large_string` column has them."""
        return (
            np.asarray(self._offsets)[: self.size + 1],
            np.asarray(self._data)[: self._offsets[self.size]],
        )

    def codes(self, const offset_t[::1] offsets, const uint8_t[::1] data, bint add):
        """Each text's number. One that is new gets the next number under `add`, and else -1."""
        cdef Py_ssize_t n = offsets.shape[0] - 1, start = 0, run, i
        cdef uint64_t keys[RUN]
        result = np.empty(n, np.int32)
        cdef int32_t[::1] codes = result
        cdef const uint8_t* text = &data[0]
        cdef const uint8_t* end = text + data.shape[0]
        if add:
            self._reserve(n, offsets[n] - offsets[0])
        with nogil:
            while start < n:
                run = min(<Py_ssize_t>RUN, n - start)
                if add and 10 * <uint64_t>(self.size + run) > 7 * self._mask:
                    with gil:
                        self._resize(65 - self._shift)
                for i in range(start, start + run):
                    keys[i - start] = key_of(text + offsets[i], offsets[i + 1] - offsets[i], end)
                    fetch_ahead(self._slots + self._home(keys[i - start]))
                for i in range(start, start + run):
                    codes[i] = self._code(
                        keys[i - start], text + offsets[i], offsets[i + 1] - offsets[i], add
                    )
                start += run
        return result

    cdef inline uint64_t _home(self, uint64_t key) noexcept nogil:
        key *= ODD
        return ((key ^ key >> 32) * ODD) >> self._shift

    cdef inline int32_t _code(
        self, uint64_t key, const uint8_t* text, int64_t size, bint add
    ) noexcept nogil:
        cdef uint64_t at = self._home(key)
        cdef int64_t start
        cdef int32_t code
        while self._slots[at].key:
            if self._slots[at].key == key:
                code = self._slots[at].code
                if size < 8:
                    return code
                start = self._offsets[code]
                if self._offsets[code + 1] - start == size:
                    if is_same(&self._data[start], text, size):
                        return code
            at = (at + 1) & self._mask
        if not add:
            return -1
        code, start = self.size, self._offsets[self.size]
        memcpy(&self._data[start], text, size)
        self._offsets[code + 1] = start + size
        self._slots[at].key, self._slots[at].code = key, code
        self.size += 1
        return code

    cdef _reserve(self, int64_t texts, int64_t size):
        """Make room for texts that may all be new. Pages that are never written cost nothing."""
        if self.size + texts >= 2**31 - 1:
            raise MemoryError
        offsets, data = self.buffers()
        if len(offsets) + texts > self._offsets.shape[0]:
            self._offsets = _with_room(offsets, texts)
        if len(data) + size >= self._data.shape[0]:
            self._data = _with_room(data, size + 1)

    cdef _resize(self, int bits):
        cdef uint8_t[::1] old = self._memory if self._slots else None
        cdef Slot* slots = self._slots
        cdef uint64_t count = self._mask + 1 if slots else 0, i, at
        self._memory = np.zeros(sizeof(Slot) << bits, np.uint8)
        self._slots = <Slot*>&self._memory[0]
        self._mask, self._shift = (1ULL << bits) - 1, 64 - bits
        with nogil:
            for i in range(count):
                if slots[i].key:
                    at = self._home(slots[i].key)
                    while self._slots[at].key:
                        at = (at + 1) & self._mask
                    self._slots[at] = slots[i]


def _with_room(filled, more):
    result = np.empty(2 * len(filled) + more, filled.dtype)
    result[: len(filled)] = filled
    return result
