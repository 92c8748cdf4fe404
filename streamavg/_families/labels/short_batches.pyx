# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The quick way for a short batch in plain lists, arrays or tensors.

Reading such a batch in Python would cost more than counting it.
"""

from cpython.object cimport Py_TYPE
from libc.stdint cimport int64_t
from libc.string cimport strcmp

from streamavg._core.count cimport Count
from streamavg._core.memory cimport view
from streamavg._core.vocabulary cimport ColumnReader, LabelIndex
from streamavg._families.labels.entries cimport Entries, new_entries
from streamavg._families.labels.labelled_store cimport LabelledStore

import numpy as np

from streamavg._core.loops import exact_weights


BULK_ROWS = SHORT + 1  # from this size, preaggregating a batch saves more than its set-up costs

cdef object ndarray = np.ndarray, int64 = np.dtype(np.int64), float64 = np.dtype(np.float64)

cdef frozenset narrow_ints = frozenset(map(np.dtype, "i1 u1 i2 u2 i4 u4".split()))


cdef object without_tensor(column):
    """A PyTorch tensor as an array, if that takes no copy. Anything else as it is."""
    if strcmp(Py_TYPE(column).tp_name, "Tensor") == 0 and type(column).__module__ == "torch":
        try:
            return column.numpy()
        except (TypeError, RuntimeError):  # it is on a GPU, is sparse, or needs gradients
            pass
    return column


cdef Py_ssize_t short_length(column) except -1:
    """0 for anything but a short list, tuple or one-dimensional array."""
    if type(column) is list or type(column) is tuple or (type(column) is ndarray and column.ndim == 1):
        return len(column) if len(column) <= SHORT else 0
    return 0


cdef ColumnReader short_reader(LabelIndex index, column):
    cdef ColumnReader result = ColumnReader.__new__(ColumnReader)
    result.index = index
    if type(column) is not ndarray:
        result.labels = list(column)
        return result
    if column.dtype is not int64:
        if column.dtype not in narrow_ints:
            return None
        column = column.astype(int64)
    result.held = view(column, 8)
    result.values = <int64_t*>result.held.data
    return None if <size_t>result.values % 8 else result


cdef bint count_short(LabelledStore table, y_true, y_pred, w, Py_ssize_t n) except -1:
    """Count `n` rows, or return False and change nothing."""
    if table is None or table.multilabel or table.timed:
        return False
    if n == 1 and (w is None or w[0] is not None):
        table.count_one(y_true[0], y_pred[0], 1 if w is None else w[0], None)
        return True
    cdef Entries entries = new_entries(n, False)
    if w is not None:
        if type(w) is not ndarray:
            w = list(w)
        elif w.dtype is not float64 or not w.flags.aligned:
            return False
        entries.weights = view(exact_weights(w), sizeof(Count), n)
    cdef LabelIndex index = table.begin()
    cdef ColumnReader true = short_reader(index, y_true), pred = short_reader(index, y_pred)
    if true is None or pred is None or not true.size() == pred.size() == n:
        return False
    entries.counts_excused = table.counts_excused
    entries.add_pairs(true, pred)
    table.plan_entries(entries).commit()
    return True
