# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Users' weights as counts. count.pxd has the arithmetic."""

from cpython.long cimport PyLong_AsLongLongAndOverflow

from operator import index as whole_number

from streamavg._inputs.labels import quoted


cdef object bad_weight(w):
    return ValueError(
        f"the weight is {quoted(w)}, but weights must be finite, not negative and at most 2**63"
    )


cdef int read_weight(w, Count* weight) except -1:
    cdef double value
    cdef int overflow = 0
    cdef int64_t whole
    if w is None:
        w = 1
    if type(w) is not int and not isinstance(w, float):
        if not hasattr(w, "__float__") or isinstance(w, (str, bytes)):
            raise TypeError(f"the weight is {quoted(w)}, but it must be a number")
        try:
            w = whole_number(w)
        except TypeError:
            w = float(w)
    if isinstance(w, float):
        value = w
        if not 0 <= value <= <double>MOST_WEIGHT:
            raise bad_weight(value)
        weight[0] = rounded(value)
        return 0
    whole = PyLong_AsLongLongAndOverflow(w, &overflow)
    if whole < 0 and w != MOST_WEIGHT:
        raise bad_weight(w)
    weight[0] = exact(MOST_WEIGHT if overflow else <uint64_t>whole, 0)
    return 0
