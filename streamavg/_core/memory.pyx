# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Allocation, and raw views of arrays. The buffer protocol keeps the build free of numpy's ABI."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Realloc
from libc.string cimport memcpy


cdef void* zeroed(Py_ssize_t count, size_t size) except NULL:
    cdef void* block = PyMem_Calloc(max(count, 1), size)
    if block == NULL:
        raise MemoryError
    if count * size >= 1 << 22:  # as numpy does; random access to small pages is twice as slow
        use_huge_pages(block, count * size)
    return block


cdef void* resized(void* block, Py_ssize_t count, size_t size) except NULL:
    block = PyMem_Realloc(block, max(count, 1) * size)
    if block == NULL:
        raise MemoryError
    return block


cdef void* copied(void* block, Py_ssize_t count, size_t size) except NULL:
    return memcpy(resized(NULL, count, size), block, count * size)


@cython.final
@cython.freelist(8)
cdef class View:
    """Keeps a contiguous array's memory in place for as long as it lives."""

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)


cdef View view(array, Py_ssize_t item, Py_ssize_t size=-1):
    """View `array` as items of `item` bytes, `size` of them if that is given."""
    cdef View result = View.__new__(View)
    PyObject_GetBuffer(array, &result.buffer, PyBUF_C_CONTIGUOUS)
    result.data = result.buffer.buf
    result.size = result.buffer.len // item
    if size >= 0 and result.size != size:
        raise ValueError(f"expected an array of {size} items, got {result.size}")
    return result


cdef void* memory(array) except? NULL:
    """The items of an array that was just made, and that the caller holds on to."""
    cdef View held = view(array, 1)
    return held.data
