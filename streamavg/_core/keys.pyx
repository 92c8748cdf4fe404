# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Group keys as numbers, and the update of a group that takes no Python frame."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from streamavg._core.commit cimport Lock, Plan, acquire, release
from streamavg._core.memory cimport View, memory, resized, view

from datetime import datetime

import numpy as np


cdef bint is_like(key, other) except -1:
    """Whether two keys have one type, in as much detail as two spellings of a key can differ in."""
    cdef Py_ssize_t i
    if type(key) is not type(other):
        return False
    if type(key) is not tuple:
        return type(key) is not datetime or (key.tzinfo is None) == (other.tzinfo is None)
    for i in range(len(<tuple>key)):
        if i >= len(<tuple>other) or not is_like((<tuple>key)[i], (<tuple>other)[i]):
            return False
    return len(<tuple>key) == len(<tuple>other)


@cython.final
cdef class KeyIndex:
    """Numbers plain keys in the order in which they come. A listed key need not have samples."""

    cdef public list listed
    cdef readonly bint is_mixed  # keys of several types have come, so two may be one in two types
    # Where the groups are the cells of one store, for `GroupedPath`: what counts a sample in one, and the
    # keys that may be listed before their owner must look at them.
    cdef public object update, plan_one
    cdef public Py_ssize_t room
    cdef dict numbers
    cdef int32_t* small  # for each integer key from 0 up to `span`, its number plus 1, or 0
    cdef Py_ssize_t span

    def __cinit__(self):
        self.listed, self.numbers = [], {}

    def __dealloc__(self):
        PyMem_Free(self.small)

    def find(self, key):
        """The key's number, or -1."""
        return self.numbers.get(key, -1)

    cpdef Py_ssize_t number(self, key) except -1:
        """The key's number. It is listed if it is new."""
        if self.listed and not self.is_mixed and not is_like(key, self.listed[0]):
            self.is_mixed = True
        found = self.numbers.get(key)
        if found is None:
            found = len(self.listed)
            self.listed.append(key)
            self.numbers[key] = found  # if this fails, the place just listed stays empty for good
        return found

    def numbers_of(self, values, list names, Py_ssize_t room):
        """The number of each row's key: an int64 or, with `names`, a position in that list.

        Returns None as soon as more than `room` keys would be listed.
        """
        cdef View held = view(values, 8)
        cdef int64_t* given = <int64_t*>held.data
        cdef Py_ssize_t i, n = held.size, span = self.span if names is None else len(names)
        cdef int64_t value, number
        cdef int32_t* known = self.small
        result = np.empty(n, np.int64)
        cdef int64_t* out = <int64_t*>memory(result)
        if names is not None:
            scratch = np.zeros(span, np.int32)
            known = <int32_t*>memory(scratch)
        for i in range(n):
            value = given[i]
            if 0 <= value < span and known[value]:
                out[i] = known[value] - 1
                continue
            out[i] = number = self.number(value if names is None else names[value])
            if len(self.listed) > room:
                return None
            if names is None and span <= value < min(n, 1 << 22) + 8 * len(self.listed):
                self.widen(value + 1 + value // 2)
                known, span = self.small, self.span
            if 0 <= value < span:
                known[value] = number + 1
        return result

    cdef int widen(self, Py_ssize_t span) except -1:
        self.small = <int32_t*>resized(self.small, span, 4)
        memset(self.small + self.span, 0, 4 * (span - self.span))
        self.span = span
        return 0


cdef class GroupedPath:
    """`Grouped.update`. It counts the usual sample itself, and leaves any other to `_update_group`."""

    cdef readonly Lock _lock
    cdef public object _state

    def __cinit__(self):
        self._lock = Lock.__new__(Lock)

    def update(self, key, *args, **kwargs):
        """Count one sample in a group.

        Args:
            key: The group: any hashable value or, with `by`, a tuple or a dict of its parts.
            *args, **kwargs: Those of the template's `update`, such as `y_true, y_pred, w, t=`.

        >>> from streamavg import Grouped
        >>> by_model = Grouped()
        >>> by_model.update("v2", "cat", "cat")
        >>> by_model["v2"].n
        1
        """
        cdef KeyIndex keys
        cdef Py_ssize_t given = len(args) + len(kwargs)
        w = None if given != 3 or len(args) < 2 else args[2] if len(args) == 3 else kwargs.get("w")
        cdef bint is_usual = len(args) == given == 2 or is_usual_weight(w)
        if is_usual and (type(key) is str or type(key) is int):
            acquire(self._lock, True)
            try:
                keys = self._state.shortcut
                if keys is not None and (number := usual_number(keys, key)) is not None:
                    if w is None:
                        keys.update(number, args[0], args[1])
                    else:
                        (<Plan?>keys.plan_one(number, args[0], args[1], w)).commit()
                    return
            finally:
                release(self._lock)
        self._update_group(key, args, kwargs)


cdef inline bint is_usual_weight(w) except -1:
    """Whether it is far above the weights that need a check for their rounding."""
    return type(w) is int or (isinstance(w, float) and <double>w > 1e-9)


cdef inline object usual_number(KeyIndex keys, key):
    """The number of a key that needs no check, or None."""
    cdef Py_ssize_t size = len(keys.listed)
    if keys.is_mixed or not 0 < size <= keys.room or type(key) is not type(keys.listed[0]):
        return None
    found = keys.numbers.get(key)
    return keys.number(key) if found is None and size < keys.room else found


def as_rows(list names, list columns):
    """A dict for each row of these lists. Copying a dict spares hashing its keys again."""
    cdef list rows = []
    cdef dict row, blank = dict.fromkeys(names)
    cdef Py_ssize_t i, j
    for i in range(len(columns[0])):
        row = blank.copy()
        for j in range(len(names)):
            row[names[j]] = (<list?>columns[j])[i]
        rows.append(row)
    return rows
