# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Checked samples that are ready to count."""

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.ref cimport Py_REFCNT
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from streamavg._core.count cimport Count
from streamavg._core.memory cimport resized


@cython.final
@cython.no_gc
cdef class Layout:
    """The classes that the columns of scores belong to."""

    def __dealloc__(self):
        PyMem_Free(self.rows)


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Block:
    """Samples with one layout. A plan, and a `Last` window, keep a linked list of them."""

    def __dealloc__(self):
        cdef Block rest = self.next, after
        self.next = None
        while rest is not None and Py_REFCNT(rest) == 1:  # a loop, as recursion would overflow
            after = rest.next
            rest.next = None
            rest, after = after, None
        PyMem_Free(self.owned)

    cdef Block newest(self, Py_ssize_t most):
        """A copy, in memory of its own, of the last `most` samples that are not ignored."""
        cdef Py_ssize_t i, n = 0, start = self.n
        while start and n < most:
            start -= 1
            n += self.truths[start] != IGNORED
        cdef Block result = new_block(self.layout, n, self.marks != NULL)
        result.was_float32 = self.was_float32
        if n == self.n - start:  # none is ignored
            copy_rows(self, start, n, result, 0)
        else:
            n = 0
            for i in range(start, self.n):
                if self.truths[i] != IGNORED:
                    copy_rows(self, i, 1, result, n)
                    n += 1
        if not self.weights:
            result.weights = NULL
        return result


cdef inline void copy_rows(
    Block source, Py_ssize_t start, Py_ssize_t n, Block copy, Py_ssize_t to
) noexcept:
    cdef Py_ssize_t at, width = source.layout.width
    cdef double* scores = <double*>copy.scores + to * width
    memcpy(copy.truths + to, source.truths + start, n * sizeof(int32_t))
    for at in range(n * width):
        scores[at] = score_at(source, start * width + at)
    if source.weights:
        memcpy(copy.weights + to, source.weights + start, n * sizeof(Count))
    if source.marks:
        memcpy(copy.marks + to * width, source.marks + start * width, n * width)


cdef Block new_block(Layout layout, Py_ssize_t n, bint with_marks):
    """A block that holds its own samples, which the caller fills in."""
    cdef Block block = Block.__new__(Block)
    cdef Py_ssize_t cells = n * layout.width
    cdef size_t size = n * (sizeof(Count) + sizeof(int32_t)) + cells * (8 + with_marks)
    if size > sizeof(block.short):
        block.owned = resized(NULL, size, 1)
    block.layout, block.n = layout, n
    block.weights = <Count*>block.owned if block.owned else block.short
    block.scores = block.weights + n
    block.truths = <int32_t*>(<double*>block.scores + cells)
    block.marks = <uint8_t*>(block.truths + n) if with_marks else NULL
    return block
