from libc.stdint cimport int64_t


cdef struct Area:
    double value, low, high


cdef Area roc_area(double ordered, double unsure, double pairs, int level) noexcept
cdef Area roc_of(const int64_t* keys, const double* weights, Py_ssize_t n, int level) noexcept
cdef Area roc_of_samples(
    const int64_t* negatives, Py_ssize_t n, const int64_t* positives, Py_ssize_t p
) noexcept
cdef Area precision_of(
    const int64_t* keys, const double* weights, Py_ssize_t n, int level, double unit, double least
) noexcept
