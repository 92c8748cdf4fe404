from libc.stdint cimport int64_t


cdef bint maxima_of_rows(
    const void* scores, Py_ssize_t itemsize, Py_ssize_t n, Py_ssize_t width, int64_t* out
) noexcept nogil
