cimport cython


cpdef enum Read:
    ACCURACY, BALANCED_ACCURACY, MCC, KAPPA, BINARY_MCC, BINARY, MICRO, MACRO, WEIGHTED

cdef enum:
    UNDEFINED = -2  # 0 / 0

ctypedef struct Task:
    double tp, fp, fn, tn


@cython.final
cdef class Factors:
    cdef double tp, fp, fn, tn
    cdef bint of_positives

    cdef inline double term(self, Task task) noexcept:
        """The ratio, or UNDEFINED."""
        cdef double fp = self.fp * task.fp, tn = self.tn * task.tn
        cdef double part = self.tp * task.tp + (fp if self.of_positives else tn)
        cdef double whole = part + ((tn if self.of_positives else fp) + self.fn * task.fn)
        return part / whole if whole else UNDEFINED

    cdef inline double ratio(self, Task task, double zero_division) noexcept:
        cdef double term = self.term(task)
        return zero_division if term == UNDEFINED else term


cdef Task summed(const Task* tasks, Py_ssize_t n) except *
cdef double mean(Task* items, Py_ssize_t n, bint is_weighted, double zero_division) except? -1
cdef double average(Read read, Factors factors, Task* tasks, Py_ssize_t n, double zero_division) except? -1
cdef double agreement(Read read, Task* tasks, Py_ssize_t n, double weight, double unanswered) except? -2
