cimport cython
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from streamavg._core.memory cimport View


cdef bint spelled_with_bools(label) except -1


cdef inline bint is_large_float(double label) noexcept:
    """Whether it stands for more than one integer: it is finite, and 2**53 or more in size."""
    return (label >= 2.0**53 or label <= -2.0**53) and label - label == 0


cdef enum:
    MISSING = 0
    WEIGHTLESS = 1
    IGNORED = -1
    UNKNOWN = -3
    UNDECLARED = -4  # under unknown="abstain": it may be predicted, but not be true
    MOST_CLASSES = 250_000_000  # three times this, and some, fits a code of 31 bits
    SMALL = 1 << 30  # an integer from 0 up to here is its own hash

ctypedef struct Memo:
    int64_t value
    int32_t code  # 0 while it is empty
    int32_t text_code  # of the last text whose hash led here

cdef extern from *:
    """
    #define stored_hash(text) (((PyASCIIObject*)(text))->hash)
    #if PY_VERSION_HEX < 0x030C0000
    #define is_compact(number) ((size_t)(Py_SIZE(number) + 1) < 3)
    #define compact_value(number) (Py_SIZE(number) * ((PyLongObject*)(number))->ob_digit[0])
    #else
    #define is_compact(number) PyUnstable_Long_IsCompact((PyLongObject*)(number))
    #define compact_value(number) PyUnstable_Long_CompactValue((PyLongObject*)(number))
    #endif
    """
    bint is_compact(object number)  # an int below 2**30 in size, whose value takes no call
    Py_ssize_t compact_value(object number)
    Py_hash_t stored_hash(object text)  # -1 until the first call of hash()


cdef inline Py_hash_t text_hash(str label) except -1:
    return hash(label) if stored_hash(label) == -1 else stored_hash(label)


cdef inline uint64_t memo_place(uint64_t value, uint64_t size) noexcept nogil:
    """Neighbouring integers, the usual labels, never collide."""
    return (value + (value >> 20) * 0x1E3779B1) & (size - 1)


cdef object too_many_classes(Py_ssize_t limit)


@cython.final
cdef class LabelIndex:
    cdef object settings
    cdef list labels
    cdef dict codes
    cdef dict texts  # the codes of text, apart, since a dict of nothing but str is quicker
    cdef dict spellings  # a value -> the slots of other types that stand for it, as "1" does for 1
    cdef list twins  # pairs of slots that are one label in two types
    cdef set types  # of the labels
    cdef bint newly_mixed  # a further type has come, and the owner has yet to accept that
    cdef bint closed
    cdef bint admits_plain  # whether any new int or str is a class, with no check
    cdef bint itemized  # see Entries.close_items
    cdef bint saw_bools  # until then no code has the bool bit, and no row is a bool
    cdef Py_ssize_t max_classes
    cdef Py_ssize_t most_labels  # that a change may bring before the exact check of max_classes
    cdef int32_t[2] bool_codes  # of False and True, or 0 before they have come
    # Recent labels: quicker than a dict, and an array needs no object per row. A small integer is put
    # in `codes` only when it loses its place here.
    cdef Memo* memo
    cdef Py_ssize_t memo_size, memo_misses
    cdef int64_t* marks  # where each slot came in the multilabel sample that is being read
    cdef int64_t marks_size, marks_used

    cdef int64_t fresh_marks(self, Py_ssize_t count) except -1
    cdef bint names_a_class(self, label) except -1
    cdef int32_t find(self, label) except -2
    cdef int register(self, label, Py_ssize_t slot) except -1
    cdef int find_twins(self, label, Py_ssize_t slot) except -1
    cdef int32_t enter(self, label) except -2
    cdef int32_t remember(self, int64_t value) except -2
    cdef int memorize(self, int64_t value, int32_t code) except -1
    cdef Memo* missed(self, uint64_t key) except NULL
    cdef int expect(self, Py_ssize_t labels) except -1
    cdef int32_t other(self, label) except -2

    cdef inline bint has_doubts(self) noexcept:
        """Whether labels have come that may not be classes together."""
        return self.newly_mixed | (PyList_GET_SIZE(self.twins) != 0)

    cdef inline dict home(self, label):
        return self.texts if isinstance(label, str) else self.codes

    cdef inline int32_t look_up(self, label) except -2:
        cdef int32_t code = self.find(label)
        return self.enter(label) if code == UNKNOWN else code

    cdef inline int32_t integer(self, int64_t value) except -2:
        cdef Memo* memo = self.memo + memo_place(value, self.memo_size)
        return memo.code if memo.value == value and memo.code else self.remember(value)

    cdef inline int32_t text(self, str label) except -2:
        cdef uint64_t key = text_hash(label)
        cdef int32_t code = self.memo[memo_place(key, self.memo_size)].text_code
        if code <= MISSING or <str>PyList_GET_ITEM(self.labels, code >> 1) != label:
            code = self.look_up(label)
            self.missed(key).text_code = code
        return code

    cdef inline int32_t code(self, label) except -2:
        cdef int overflow = 0
        cdef int64_t value
        if type(label) is str:
            return self.text(label)
        if type(label) is int:
            if is_compact(label):
                return self.integer(compact_value(label))
            value = PyLong_AsLongLongAndOverflow(label, &overflow)
            if not overflow:
                return self.integer(value)
        elif label is True or label is False:
            if not self.bool_codes[label is True]:
                self.bool_codes[label is True] = self.other(label)
            return self.bool_codes[label is True]
        return self.other(label)


ctypedef struct Cache:  # a ColumnReader's fields, where the compiler can keep them in registers
    int64_t* values
    int32_t* known
    Memo* memo
    uint64_t size


cdef inline int32_t cached(Cache cache, Py_ssize_t i, bint listed) noexcept:
    cdef int64_t value = cache.values[i]
    if listed:
        return cache.known[value] + UNKNOWN if <uint64_t>value < cache.size else UNKNOWN
    cdef Memo* memo = cache.memo + memo_place(value, cache.size)
    return memo.code if memo.value == value else UNKNOWN


@cython.final
cdef class ColumnReader:
    cdef LabelIndex index
    cdef View held, held_starts, held_unknown
    cdef int64_t* values  # NULL where `labels` is the column itself
    cdef int64_t* starts
    cdef uint8_t* unknown  # whether each value of a multilabel truth is an unknown cell, or NULL
    cdef list labels  # None where the values are the labels
    cdef Py_ssize_t count  # of labels
    cdef int32_t* known

    cdef object label(self, Py_ssize_t i)
    cdef bint names_a_class(self, Py_ssize_t i) except -1

    cdef inline Py_ssize_t size(self) except -1:
        return len(self.labels) if self.values == NULL else self.held.size

    cdef inline Cache cache(self, bint listed) noexcept:
        cdef uint64_t size = self.count if listed else self.index.memo_size
        return Cache(self.values, self.known, self.index.memo, size)

    cdef inline int32_t code(self, Py_ssize_t i) except -2:
        if self.values == NULL:
            label = self.labels[i]
            if type(label) is float and is_large_float(label):
                raise ValueError("a short batch leaves a large float to the general path")
            return self.index.code(label)
        cdef int64_t value = self.values[i]
        if self.labels is None:
            return self.index.integer(value)
        if value < 0:
            return MISSING
        if value >= self.count:
            raise ValueError(f"the code {value} is not among the column's categories")
        if self.known == NULL:
            return self.index.code(self.labels[value])
        if self.known[value] == 0:
            self.known[value] = self.index.code(self.labels[value]) - UNKNOWN
        return self.known[value] + UNKNOWN


cdef ColumnReader reader(LabelIndex index, column)
