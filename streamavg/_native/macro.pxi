# A macro average that is kept up to date one class at a time. Terms are summed in fixed point, so
# the sum does not depend on the order of the classes, nor on terms that came and went.

cdef enum:
    ABSENT = -1  # the term of a class that does not occur
    UNDEFINED = -2  # 0 / 0


@cython.final
@cython.internal
cdef class MacroCache:
    cdef object ratio
    cdef double on_tp, on_fp, on_fn
    cdef double* terms
    cdef Py_ssize_t size
    cdef Count total
    cdef int64_t defined, undefined

    def __cinit__(self, ratio):
        self.ratio = ratio
        self.on_tp, self.on_fp, self.on_fn = ratio.tp, ratio.fp, ratio.fn

    def __dealloc__(self):
        PyMem_Free(self.terms)

    cdef inline double term(self, double tp, double fp, double fn) noexcept:
        """`Ratio.parts`, divided. A test holds the two equal to the bit."""
        cdef double good = self.on_tp * tp, both = good + (self.on_fp * fp + self.on_fn * fn)
        return good / both if both else UNDEFINED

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
