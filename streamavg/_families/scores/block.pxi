# Checked samples that are ready to count, with their labels turned into a table's row numbers.

cdef enum Form:
    COLUMN  # one score, the positive class's
    MATRIX  # a score for each column
    MAPPING  # a {label: score} dict

cdef enum:  # a sample's truth is one of these, or else twice its class's row, plus 1 for a bool
    IGNORED = -1
    WEIGHTLESS = -2


@cython.final
@cython.internal
@cython.no_gc
cdef class Layout:
    """The classes that the columns of scores belong to."""

    cdef Form form
    cdef Py_ssize_t width
    cdef object names  # as they were given: a tuple, or None for columns with no names
    cdef frozenset members
    cdef int32_t* rows
    cdef int32_t* order  # each label's place when they are sorted, which settles top-k's ties

    def __dealloc__(self):
        PyMem_Free(self.rows)


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(8)
cdef class Block:
    """Samples with one layout. A plan, and a `Last` window, keep a linked list of them."""

    cdef Layout layout
    cdef Block next
    cdef Py_ssize_t n
    cdef bint is_float32
    cdef void* scores
    cdef int32_t* truths
    cdef Count* weights  # NULL where all are 1
    cdef double* factors  # under fading, what each sample's weight was multiplied by
    cdef double factor  # the same, for a block of one sample
    cdef uint8_t* marks  # in multilabel, whether each column is among the sample's truths
    cdef object borrowed  # views of the arrays that it points into
    cdef void* owned
    cdef Count short[2]  # room for one sample with one score, which then needs no allocation

    def __dealloc__(self):
        cdef Block rest = self.next, after
        self.next = None
        while rest is not None and Py_REFCNT(rest) == 1:  # a loop, as recursion would overflow
            after = rest.next
            rest.next = None
            rest, after = after, None
        PyMem_Free(self.owned)

    cdef inline double score(self, Py_ssize_t at) noexcept:
        return (<float*>self.scores)[at] if self.is_float32 else (<double*>self.scores)[at]

    cdef inline Count weight(self, Py_ssize_t i) noexcept:
        return self.weights[i] if self.weights else exact(1, 0)

    cdef Block newest(self, Py_ssize_t most):
        """A copy, in memory of its own, of the last `most` samples that are not ignored."""
        cdef Py_ssize_t i, j, n = 0, start = self.n, width = self.layout.width
        while start and n < most:
            start -= 1
            n += self.truths[start] != IGNORED
        cdef Block result = new_block(self.layout, n, self.marks != NULL)
        n = 0
        for i in range(start, self.n):
            if self.truths[i] != IGNORED:
                result.truths[n], result.weights[n] = self.truths[i], self.weight(i)
                for j in range(width):
                    (<double*>result.scores)[n * width + j] = self.score(i * width + j)
                if self.marks:
                    memcpy(result.marks + n * width, self.marks + i * width, width)
                n += 1
        return result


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


ctypedef fused Score:
    float
    double


cdef Py_ssize_t first_nan(const Score* scores, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    cdef int found = 0
    for i in range(size):  # with no early exit, this is vectorized
        found |= scores[i] != scores[i]
    if found:
        for i in range(size):
            if scores[i] != scores[i]:
                return i
    return -1
