# A macro average that is kept up to date one class at a time. Terms are summed in fixed point, so
# the sum does not depend on the order of the classes, nor on terms that came and went.

from functools import lru_cache

cdef enum:
    ABSENT = -1  # the term of a class that does not occur
    UNDEFINED = -2  # 0 / 0


@cython.final
cdef class Factors:
    """A `Ratio`'s factors, where compiled code can read them."""

    cdef double tp, fp, fn, tn

    def __cinit__(self, ratio):
        self.tp, self.fp, self.fn, self.tn = ratio.tp, ratio.fp, ratio.fn, ratio.tn

    cdef inline double term(self, double tp, double fp, double fn, double tn) noexcept:
        """`Ratio.parts`, divided. A test holds the two equal to the bit."""
        cdef double good = self.tp * tp + self.tn * tn, both = good + (self.fp * fp + self.fn * fn)
        return good / both if both else UNDEFINED


@lru_cache(maxsize=64)
def factors_of(ratio):
    """The same object each time, by which a store finds its cached average."""
    return Factors(ratio)


@cython.final
@cython.internal
cdef class MacroCache:
    cdef Factors factors
    cdef double* terms
    cdef Py_ssize_t size
    cdef Count total
    cdef int64_t defined, undefined

    def __cinit__(self, Factors factors):
        self.factors = factors

    def __dealloc__(self):
        PyMem_Free(self.terms)

    cdef inline int put(self, Py_ssize_t slot, double term) except -1:
        if slot >= self.size:
            self.terms = <double*>resized(self.terms, 2 * slot, sizeof(double))
            while self.size < 2 * slot:
                self.terms[self.size] = ABSENT
                self.size += 1
        cdef double old = self.terms[slot]
        self.terms[slot] = term
        self.defined += (term >= 0) - (old >= 0)
        self.undefined += (term == UNDEFINED) - (old == UNDEFINED)
        bump(&self.total, minus(rounded(max(term, 0)), rounded(max(old, 0)), False), False)
        return 0

    cdef object value(self, double zero_division):
        """None where no term counts."""
        cdef Count total = self.total
        cdef int64_t terms = self.defined
        if not isnan(zero_division):
            terms += self.undefined
            total.whole += self.undefined if zero_division else 0
        return to_double(total, False) / terms if terms else None
