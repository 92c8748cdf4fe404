# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Labels to codes, one at a time or a column at a time.

A code is a slot number times two, plus one where the label was spelled with bools. Slot 0 is no
class: its code 0 is a missing label, and its code 1 stands for the labels of a weightless sample.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from streamavg._core.memory cimport resized, view, zeroed

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._inputs.labels import has_bools, plain, unhashable
from streamavg._inputs.rounding import check_large_floats
from streamavg._inputs.twins import are_twins, meaning


cdef object numpy_bool = np.bool_, numpy_scalar = np.generic


cdef bint spelled_with_bools(label) except -1:
    """True equals 1, so they are one class, which results show as True only if it always came so."""
    if type(label) is bool or type(label) is numpy_bool:
        return True
    if isinstance(label, (int, float, str, numpy_scalar)):
        return False
    return has_bools(label)  # a tuple, or another library's scalar


BLANK = object()  # the label whose code is WEIGHTLESS


cdef inline bint may_spell_another(label) except -1:
    """A quick test that spares most labels a call of `meaning`."""
    if type(label) is not str:
        return type(label) is not int
    cdef Py_UCS4 first = (<str>label)[0] if len(<str>label) else 0
    return "-" <= first < ":" or (4 <= len(<str>label) <= 5 and first in "tTfF")


cdef object too_many_classes(Py_ssize_t limit):
    return RefusedValueError(
        f"more than max_classes={limit:,} classes: is this a column of ids?",
        "If not, raise max_classes",
        about="max_classes",
    )


@cython.final
cdef class LabelIndex:
    """Gives each label its code. A new one is checked once, and appended to the owner's `labels`."""

    def __cinit__(self, settings, list labels):
        self.settings = settings
        self.closed = settings.classes is not None
        self.admits_plain = not (self.closed or settings.ignore or settings.background)
        self.itemized = settings.itemized
        self.max_classes = min(settings.max_classes, MOST_CLASSES)
        self.most_labels = 3 * (self.max_classes if settings.window is None else MOST_CLASSES) + 2048
        self.labels = labels
        self.codes, self.texts = {None: MISSING, BLANK: WEIGHTLESS}, {}
        for label in settings.ignore:
            self.home(label)[label] = IGNORED
        self.spellings, self.twins, self.types = {}, [], set()
        self.memo, self.memo_size = <Memo*>zeroed(16, sizeof(Memo)), 16
        self.expect(len(labels))
        for slot in range(1, len(labels)):
            self.register(labels[slot], slot)
            self.saw_bools |= spelled_with_bools(labels[slot])
        self.newly_mixed = False

    def __dealloc__(self):
        PyMem_Free(self.memo)
        PyMem_Free(self.marks)

    cdef int64_t fresh_marks(self, Py_ssize_t count) except -1:
        """The first of `count` numbers above every mark, so that marks never need clearing."""
        cdef Py_ssize_t slots = len(self.labels)
        if slots > self.marks_size:
            self.marks = <int64_t*>resized(self.marks, 2 * slots, 8)
            self.marks_size = 2 * slots
            memset(self.marks, 0, self.marks_size * 8)
        self.marks_used += count
        return self.marks_used - count + 1

    cdef bint names_a_class(self, label) except -1:
        """Whether a prediction is neither missing nor ignored. It does not become a class by this."""
        cdef int32_t code
        try:
            code = self.find(label)
            if code == UNKNOWN:
                code = self.find(plain(label))
        except TypeError:
            return False
        return code == UNKNOWN or code > WEIGHTLESS

    cdef int32_t find(self, label) except -2:
        """The code of a label that has come, or UNKNOWN."""
        cdef Py_hash_t value
        cdef Memo* memo
        code = self.home(label).get(label)
        if code is not None:
            return code
        value = hash(label)
        memo = self.memo + memo_place(value, self.memo_size)
        if 0 <= value < SMALL and memo.value == value and memo.code and label == value:
            return memo.code
        return UNKNOWN

    cdef int register(self, label, Py_ssize_t slot) except -1:
        cdef int overflow = 0
        cdef int64_t value = PyLong_AsLongLongAndOverflow(label, &overflow) if type(label) is int else -1
        if not self.closed and (slot == 1 or type(label) is not type(self.labels[slot - 1])):
            self.newly_mixed |= slot > 1 and type(label) not in self.types
            self.types.add(type(label))
        if not self.closed and (self.spellings or may_spell_another(label)):
            self.find_twins(label, slot)
        if 0 <= value < SMALL:
            return self.memorize(value, 2 * slot)
        self.home(label)[label] = 2 * slot
        return 0

    cdef int find_twins(self, label, Py_ssize_t slot) except -1:
        key = meaning(label) if may_spell_another(label) else label
        for other in self.spellings.get(key, ()):
            if are_twins(label, self.labels[other]):
                self.twins.append((other, slot))
        if key is not label:
            self.spellings.setdefault(key, []).append(slot)
            if self.find(key) > MISSING:
                self.twins.append((slot, self.find(key) >> 1))
        return 0

    cdef int32_t enter(self, label) except -2:
        cdef Py_ssize_t slot = len(self.labels)
        cdef int32_t code
        if self.closed and self.settings.abstains(label):
            return UNDECLARED
        if not (self.admits_plain and (type(label) is int or type(label) is str)):
            label = self.settings.admit(label)
            code = self.find(label)
            if code != UNKNOWN:
                return code
        if slot > self.most_labels:
            raise too_many_classes(self.max_classes)
        self.labels.append(label)
        self.register(label, slot)
        return 2 * slot

    cdef int32_t remember(self, int64_t value) except -2:
        label = value
        known = self.codes.get(label)
        cdef int32_t code = self.enter(label) if known is None else known
        if known is not None or not 0 <= value < SMALL:
            self.memorize(value, code)
        return code

    cdef int memorize(self, int64_t value, int32_t code) except -1:
        if self.memo_size <= value < 32 * (len(self.labels) - 1024):
            self.expect(value + 1)  # many classes that are numbered densely then never collide
        cdef Memo* memo = self.missed(value)
        if memo.code and 0 <= memo.value < SMALL:
            self.codes[memo.value] = memo.code
        memo.value, memo.code = value, code
        return 0

    cdef Memo* missed(self, uint64_t key) except NULL:
        """The key's place in the memo, which grows while it keeps missing."""
        self.memo_misses += 1
        if len(self.labels) > self.memo_size or (
            self.memo_misses > self.memo_size and self.memo_size < 8 * len(self.labels) + 2048
        ):
            self.expect(2 * self.memo_size)
        return self.memo + memo_place(key, self.memo_size)

    cdef int expect(self, Py_ssize_t labels) except -1:
        """Give the memo at least this many places."""
        cdef Py_ssize_t i, size = self.memo_size
        cdef Memo* larger
        cdef Memo* memo
        if size >= labels:
            return 0
        while size < labels:
            size *= 2
        larger = <Memo*>zeroed(size, sizeof(Memo))
        for i in range(size if self.texts else 0):  # a text in the wrong place only misses
            larger[i].text_code = self.memo[i & (self.memo_size - 1)].text_code
        for i in range(self.memo_size):
            if self.memo[i].code:
                memo = larger + memo_place(self.memo[i].value, size)
                memo.value, memo.code = self.memo[i].value, self.memo[i].code
        PyMem_Free(self.memo)
        self.memo, self.memo_size, self.memo_misses = larger, size, 0
        return 0

    cdef int32_t other(self, label) except -2:
        cdef int32_t code
        if isinstance(label, float) and is_large_float(label):
            check_large_floats([label], self.settings.ignore)
        try:
            code = self.look_up(label)
        except TypeError:
            if type(label).__hash__ is not None:
                raise
            if getattr(label, "ndim", None) != 0:
                raise unhashable(label) from None
            label = plain(label)
            code = self.look_up(label)
        if code <= WEIGHTLESS or self.closed or not spelled_with_bools(label):
            return code
        if type(self.labels[code >> 1]) is not bool and not has_bools(self.labels[code >> 1]):
            self.labels[code >> 1] = plain(label)
        self.saw_bools = True
        return code | 1


@cython.final
cdef class ColumnReader:
    """Gives the code of each value in a column, and looks each distinct label up once."""

    def __dealloc__(self):
        PyMem_Free(self.known)

    cdef object label(self, Py_ssize_t i):
        if self.values == NULL:
            return self.labels[i]
        return self.values[i] if self.labels is None else self.labels[self.values[i]]

    cdef bint names_a_class(self, Py_ssize_t i) except -1:
        cdef int32_t code
        if self.values != NULL and (self.labels is None or self.known != NULL):
            code = cached(self.cache(self.labels is not None), i, self.labels is not None)
            if code > WEIGHTLESS or code == IGNORED:
                return code != IGNORED
        if self.values != NULL and self.labels is not None and not 0 <= self.values[i] < self.count:
            return False
        return self.index.names_a_class(self.label(i))


cdef ColumnReader reader(LabelIndex index, column):
    """A reader of a `Column`."""
    values, labels, starts, unknown = column
    cdef ColumnReader result = ColumnReader.__new__(ColumnReader)
    result.index, result.labels = index, labels
    result.held = view(np.ascontiguousarray(values, np.int64), 8)
    result.values = <int64_t*>result.held.data
    result.count = 0 if labels is None else len(labels)
    if 0 < result.count <= 4 * result.held.size:  # a small batch never costs O(K)
        result.known = <int32_t*>zeroed(result.count, sizeof(int32_t))
    if starts is not None:
        result.held_starts = view(starts, 8)
        result.starts = <int64_t*>result.held_starts.data
    if unknown is not None:
        result.held_unknown = view(np.ascontiguousarray(unknown), 1, result.held.size)
        result.unknown = <uint8_t*>result.held_unknown.data
    return result
