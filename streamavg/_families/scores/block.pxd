# Checked samples that are ready to count, with their labels turned into a table's row numbers.

cimport cython
from libc.stdint cimport int32_t, uint8_t

from streamavg._core.count cimport Count, exact

cdef enum Form:
    COLUMN  # one score, the positive class's
    MATRIX  # a score for each column
    MAPPING  # a {label: score} dict

cdef enum:  # a sample's truth is one of these, or else twice its class's row, plus 1 for a bool
    IGNORED = -1
    WEIGHTLESS = -2

cdef enum:  # a mark of a multilabel truth is 0, 1 or this, as in samples.py
    UNKNOWN = 2

ctypedef fused Score:
    float
    double


@cython.final
cdef class Layout:
    cdef Form form
    cdef Py_ssize_t width
    cdef object names  # as they were given: a tuple, or None for columns with no names
    cdef frozenset members
    cdef int32_t* rows
    cdef int32_t* order  # each label's place when they are sorted, which settles top-k's ties


@cython.final
cdef class Block:
    cdef Layout layout
    cdef Block next
    cdef Py_ssize_t n
    cdef bint is_float32  # the type of `scores`
    cdef bint was_float32  # the type that they came in, which decides them at a threshold
    cdef Py_ssize_t keys  # for one sample, how many of the first columns came in a dict
    cdef void* scores
    cdef int32_t* truths
    cdef Count* weights  # NULL where all are 1
    cdef double* factors  # under fading, what each sample's weight was multiplied by
    cdef double factor  # the same, for a block of one sample
    cdef uint8_t* marks  # in multilabel, whether each column is among the sample's truths
    cdef object borrowed  # views of the arrays that it points into
    cdef void* owned
    cdef Count short[2]  # room for one sample with one score, which then needs no allocation

    cdef Block newest(self, Py_ssize_t most)


cdef inline double score_at(Block block, Py_ssize_t at) noexcept:
    return (<float*>block.scores)[at] if block.is_float32 else (<double*>block.scores)[at]


cdef inline Count weight_at(Block block, Py_ssize_t i) noexcept:
    return block.weights[i] if block.weights else exact(1, 0)


cdef Block new_block(Layout layout, Py_ssize_t n, bint with_marks)
