# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The quick way for a short batch in plain lists, arrays or tensors.

Reading such a batch in Python would cost more than counting it. Each `count_` function takes only what
is clearly right. Else it changes nothing, and returns False or raises, and the general path decides.
"""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport Py_TYPE
from libc.math cimport isnan
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset, strchr, strcmp

from streamavg._core.count cimport Count
from streamavg._core.maxima cimport maxima_of_rows
from streamavg._core.memory cimport View, view
from streamavg._core.sparse_counts cimport pair
from streamavg._core.vocabulary cimport IGNORED, MISSING, UNDECLARED, ColumnReader, LabelIndex
from streamavg._families.labels.entries cimport UNKNOWN_CELL, Entries, new_entries, plain_set

import numpy as np

from streamavg._core.loops import exact_weights

cdef enum:
    SHORT = 8191  # rows
    FEW = 256  # rows, below which a column is quicker to read as a list
    MOST_CELLS = 1 << 17  # of a multilabel matrix
    MOST_MARKS = 1 << 13  # of those, that are true, predicted or unknown
    NARROW = 32  # columns, past which numpy's argmax is quicker
    IS_UNKNOWN = 2  # a cell that is neither 0 nor 1

ctypedef fused Real:
    float
    double

ctypedef fused Number:
    float
    double
    uint8_t
    int16_t
    int32_t
    int64_t

BULK_ROWS = SHORT + 1  # from this size, preaggregating a batch saves more than its set-up costs

cdef object ndarray = np.ndarray, float64 = np.dtype(np.float64)
cdef list false_and_true = [False, True]


cdef object without_tensor(column):
    """A PyTorch tensor as an array, if that takes no copy. Anything else as it is."""
    if strcmp(Py_TYPE(column).tp_name, "Tensor") == 0 and type(column).__module__ == "torch":
        try:
            return (column.detach() if column.requires_grad else column).numpy()
        except (TypeError, RuntimeError):  # it is on a GPU, is sparse, or is of a type that numpy lacks
            pass
    return column


cdef object as_short_list(column):
    """A few texts or integers from pandas, polars, Arrow or an object array as a list. Else as it is."""
    if type(column) is list:
        return column
    if type(column) is ndarray:
        is_listed = column.dtype.kind == "O" and column.ndim == 1 and 0 < len(column) <= SHORT
        return column.tolist() if is_listed and type(column[0]) is str else column
    source, name = type(column).__module__.partition(".")[0], type(column).__name__
    if source == "pyarrow" and name.endswith("Array") and 0 < len(column) < FEW:
        labels = column.to_pylist()
    elif name != "Series" or source not in ("pandas", "polars") or not 0 < len(column) < FEW:
        return column
    elif source == "pandas" and (column.dtype.name == "category" or getattr(column.index, "step", 0) != 1):
        return column  # its codes are quicker to read, or its order needs a check
    else:
        labels = column.to_list()
    return labels if type(labels[0]) in (str, int, bool) else column


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(4)
cdef class Numbers:
    """A contiguous array of one or two axes, of a common type."""

    cdef Py_buffer buffer
    cdef char kind  # the struct module's letter
    cdef Py_ssize_t rows, width

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)

    cdef inline bint is_float(self) noexcept:
        return self.kind == b"f" or self.kind == b"d"

    cdef inline int64_t integer(self, Py_ssize_t i) noexcept:
        if self.buffer.itemsize == 8:
            return (<int64_t*>self.buffer.buf)[i]
        if self.buffer.itemsize == 1:
            return (<int8_t*>self.buffer.buf)[i] if self.kind == b"b" else <int64_t>(<uint8_t*>self.buffer.buf)[i]
        return (<int32_t*>self.buffer.buf)[i] if self.buffer.itemsize == 4 else (<int16_t*>self.buffer.buf)[i]

    cdef inline double real(self, Py_ssize_t i) noexcept:
        return (<float*>self.buffer.buf)[i] if self.kind == b"f" else (<double*>self.buffer.buf)[i]


cdef Numbers numbers(column, int axes):
    """None for anything else."""
    if type(column) is not ndarray:
        return None
    cdef Numbers result = Numbers.__new__(Numbers)
    cdef Py_buffer* buffer = &result.buffer
    PyObject_GetBuffer(column, buffer, PyBUF_RECORDS_RO)
    result.kind = buffer.format[0]
    if buffer.ndim != axes or buffer.len == 0 or buffer.format[1] or not strchr("?bBhilqfd", result.kind):
        return None
    if <size_t>buffer.buf % buffer.itemsize or not PyBuffer_IsContiguous(buffer, b"C"):
        return numbers(column.copy(), axes) if buffer.len <= 8 * MOST_CELLS else None
    result.rows, result.width = buffer.shape[0], buffer.shape[1] if axes == 2 else 1
    return result


cdef ColumnReader blank_reader(LabelIndex index, Py_ssize_t n, list labels):
    """A reader whose `n` values are yet to be written."""
    cdef ColumnReader result = ColumnReader.__new__(ColumnReader)
    result.index, result.held = index, view(bytearray(8 * n), 8)
    result.values = <int64_t*>result.held.data
    result.labels, result.count = labels, 0 if labels is None else len(labels)
    return result


cdef ColumnReader short_reader(LabelIndex index, column, Py_ssize_t n):
    """A reader of `n` labels in a list, or of whole numbers in an array. Else None."""
    cdef ColumnReader result
    cdef Py_ssize_t i
    cdef double real
    if type(column) is list or type(column) is tuple:
        result = ColumnReader.__new__(ColumnReader)
        result.index, result.labels = index, list(column)
        return result if len(result.labels) == n else None
    cdef Numbers given = numbers(column, 1)
    if given is None or given.rows != n:
        return None
    if given.buffer.itemsize == 8 and not given.is_float():  # which takes no copy
        result = ColumnReader.__new__(ColumnReader)
        result.index, result.held = index, view(<object>given.buffer.obj, 8, n)
        result.values = <int64_t*>result.held.data
        return result
    result = blank_reader(index, n, false_and_true if given.kind == b"?" else None)
    if not given.is_float():
        for i in range(n):
            result.values[i] = given.integer(i)
        return result
    for i in range(n):
        real = given.real(i)
        if not -2.0**24 < real < 2.0**24 or real != <int64_t>real:
            return None
        result.values[i] = <int64_t>real
    return result


cdef bint weigh(Entries entries, w, Py_ssize_t n) except -1:
    if w is None:
        return True
    if type(w) is list or type(w) is tuple:
        w = list(w)
    elif type(w) is ndarray and w.ndim == 1 and w.dtype.kind == "f" and w.itemsize <= 8:
        w = w.astype(float64)
    else:
        return False
    entries.weights = view(exact_weights(w), sizeof(Count), n)
    return True


cdef bint count_pairs(LabelledStore table, ColumnReader true, ColumnReader pred, w, Py_ssize_t n) except -1:
    cdef Entries entries = new_entries(n, False)
    if true is None or pred is None or not weigh(entries, w, n):
        return False
    entries.counts_excused = table.counts_excused
    entries.add_pairs(true, pred)
    table.plan_entries(entries).commit()
    return True


cdef bint count_labels(LabelledStore table, y_true, y_pred, w) except -1:
    """Two columns of single labels."""
    if not (type(y_true) is list or type(y_true) is tuple or (type(y_true) is ndarray and y_true.ndim == 1)):
        return False
    cdef Py_ssize_t n = len(y_true)
    if not 0 < n <= SHORT:
        return False
    cdef LabelIndex index = table.begin()
    return count_pairs(table, short_reader(index, y_true, n), short_reader(index, y_pred, n), w, n)


cdef bint count_sets(LabelledStore table, list y_true, list y_pred, w) except -1:
    """Multilabel samples that are all sets, or dicts of bools."""
    cdef Py_ssize_t i, first, n = len(y_true), size = 0
    cdef list labels, sides = []
    if not 0 < n <= SHORT or len(y_pred) != n or table.settings.itemized:
        return False
    for i in range(2 * n):
        labels = plain_set((y_pred if i & 1 else y_true)[i >> 1])
        if labels is None:
            return False
        sides.append(labels)
        size += len(labels)
    cdef LabelIndex index = table.begin()
    cdef Entries entries = new_entries(size + n, True)
    for i in range(n):
        first = entries.size
        size = first + len(sides[2 * i])
        for label in sides[2 * i] + sides[2 * i + 1]:
            entries.items[entries.size] = <int64_t>index.code(label)
            if entries.size < size and <int64_t>entries.items[entries.size] == UNDECLARED:
                return False
            entries.size += 1
        entries.close_set(first, size, index)
    if not weigh(entries, w, n):
        return False
    table.plan_entries(entries).commit()
    return True


cdef bint count_scores(LabelledStore table, y_true, scores, w, threshold) except -1:
    """Single labels, with a row of scores for each or, with a threshold, one score."""
    cdef Numbers given = numbers(scores, 2 if threshold is None else 1)
    if given is None or not given.is_float() or given.rows > SHORT:
        return False
    cdef Py_ssize_t i, n = given.rows, width = max(given.width, 2)
    cdef LabelIndex index = table.begin()
    cdef list classes = list(table.settings.classes) if index.closed and given.width > 1 else None
    cdef ColumnReader true = short_reader(index, y_true, n), pred = blank_reader(index, n, classes)
    if true is None or (classes is not None and len(classes) != width):
        return False
    for i in range(n if classes is None else 0):  # each truth needs a column
        if true.values == NULL:
            if type(true.labels[i]) is not int or not 0 <= true.labels[i] < width:
                return False
        elif <uint64_t>true.values[i] >= <uint64_t>width and true.code(i) != IGNORED:
            return False
    cdef uint8_t[SHORT] positive
    if not (choose(given, scores, pred.values) if given.width > 1 else decide(given, threshold, positive)):
        return False
    for i in range(0 if given.width > 1 else n):
        pred.values[i] = positive[i]
    return count_pairs(table, true, pred, w, n)


cdef bint choose(Numbers scores, array, int64_t* out) except -1:
    """The first maximum of each row. Returns False for a NaN."""
    if scores.width <= NARROW:
        return not maxima_of_rows(scores.buffer.buf, scores.buffer.itemsize, scores.rows, scores.width, out)
    cdef Numbers best = numbers(array.argmax(1), 1)  # which takes a NaN for the maximum
    cdef Py_ssize_t i
    for i in range(scores.rows):
        out[i] = best.integer(i)
        if isnan(scores.real(i * scores.width + out[i])):
            return False
    return True


cdef inline uint8_t as_cells(const Number* values, Py_ssize_t n, uint8_t* out) noexcept:
    cdef Py_ssize_t i
    cdef uint8_t cell, seen = 0
    for i in range(n):
        cell = (values[i] != 0) + ((values[i] != 0) & (values[i] != 1))
        out[i], seen = cell, seen | cell
    return seen


cdef inline bint reach(const Real* scores, Py_ssize_t n, Real cut, uint8_t* out) noexcept:
    """Write whether each score reaches the cut, in the scores' own type as numpy does. False for a NaN."""
    cdef Py_ssize_t i
    cdef uint8_t has_nan = 0
    cdef Real score
    for i in range(n):
        score = scores[i]
        out[i], has_nan = score >= cut, has_nan | (score != score)
    return not has_nan


cdef bint decide(Numbers scores, threshold, uint8_t* out) except -1:
    if not (scores.is_float() and type(threshold) in (float, int) and -1e30 < threshold < 1e30):
        return False
    cdef double cut = threshold
    if scores.kind == b"f":
        return reach(<float*>scores.buffer.buf, scores.rows * scores.width, <float>cut, out)
    return reach(<double*>scores.buffer.buf, scores.rows * scores.width, cut, out)


cdef bint read_cells(Numbers matrix, uint8_t* out, ignore) except -1:
    """Write 0, 1 or IS_UNKNOWN for each cell. Only a truth, which has an `ignore`, may be unknown."""
    cdef Py_ssize_t i, size = matrix.rows * matrix.width
    cdef double value, ignored = 0
    cdef void* cells = matrix.buffer.buf
    cdef uint8_t seen
    if matrix.kind == b"f":
        seen = as_cells(<float*>cells, size, out)
    elif matrix.kind == b"d":
        seen = as_cells(<double*>cells, size, out)
    elif matrix.buffer.itemsize == 1:
        seen = as_cells(<uint8_t*>cells, size, out)
    elif matrix.buffer.itemsize == 2:
        seen = as_cells(<int16_t*>cells, size, out)
    elif matrix.buffer.itemsize == 4:
        seen = as_cells(<int32_t*>cells, size, out)
    else:
        seen = as_cells(<int64_t*>cells, size, out)
    for i in range(size if seen & IS_UNKNOWN else 0):
        if out[i] == IS_UNKNOWN:
            value = matrix.real(i) if matrix.is_float() else <double>matrix.integer(i)
            if ignore is None or not (isnan(value) or value == ignored or (abs(value) < 1e9 and value in ignore)):
                return False
            ignored = ignored if isnan(value) else value
    return True


cdef inline Py_ssize_t list_marks(const uint8_t* a, const uint8_t* b, Py_ssize_t n, int32_t* out) noexcept:
    """Write the places where either row is not 0, passing over eight empty ones at a time."""
    cdef Py_ssize_t i, start = 0, found = 0
    cdef uint64_t x, y
    while start < n:
        x = y = 1
        if start + 8 <= n:
            memcpy(&x, a + start, 8)
            memcpy(&y, b + start, 8)
        for i in range(start, min(start + 8, n) if x | y else start):
            out[found] = i
            found += a[i] | b[i] != 0
        start += 8
    return found


cdef bint count_matrices(LabelledStore table, y_true, y_pred, w, threshold) except -1:
    """A multilabel truth and its predictions or, with a threshold, its scores. Columns go by position."""
    cdef Numbers true = numbers(y_true, 2), pred = numbers(y_pred, 2)
    if true is None or pred is None or true.rows != pred.rows or true.width != pred.width:
        return False
    cdef Py_ssize_t i, j, n = true.rows, width = true.width, size = n * width, marked = 0
    cdef LabelIndex index = table.begin()
    classes = table.settings.classes
    if size >= MOST_CELLS or index.itemized or (index.closed and len(classes) != width):
        return False
    cdef View scratch = view(bytearray(8 * width + 2 * size), 1)
    cdef int32_t* codes = <int32_t*>scratch.data  # of the columns, or 0 until they are needed
    cdef int32_t* listed = codes + width  # the columns that a row marks
    cdef uint8_t* truths = <uint8_t*>(listed + width)
    cdef uint8_t* predictions = truths + size
    if not (read_cells(pred, predictions, None) if threshold is None else decide(pred, threshold, predictions)):
        return False
    if not read_cells(true, truths, table.settings.ignore):
        return False
    for i in range(size):
        marked += truths[i] | predictions[i] != 0
    if marked > MOST_MARKS:
        return False
    cdef Entries entries = new_entries(marked + n, True)
    cdef uint64_t[6] kinds  # a row's cells, by twice the truth plus the prediction
    cdef int32_t code, column
    for i in range(n):
        marked = list_marks(truths, predictions, width, listed)
        memset(kinds, 0, sizeof(kinds))
        for j in range(marked):
            column = listed[j]
            if not codes[column]:
                codes[column] = index.code(classes[column]) if index.closed else index.integer(column)
            code = codes[column]
            if code > MISSING:
                kinds[2 * truths[column] + predictions[column]] += 1
                entries.items[entries.size] = pair(
                    code * (truths[column] != 0),
                    UNKNOWN_CELL if truths[column] == IS_UNKNOWN else code * predictions[column],
                )
                entries.size += 1
        entries.close(entries.size, kinds[3], kinds[1], kinds[2], kinds[4] + kinds[5], 0)
        truths += width
        predictions += width
    if not weigh(entries, w, n):
        return False
    table.plan_entries(entries).commit()
    return True
