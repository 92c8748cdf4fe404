from streamavg._families.labels.labelled_store cimport LabelledStore


cdef enum:
    SHORT = 8191  # rows

cdef object without_tensor(column)
cdef Py_ssize_t short_length(column) except -1
cdef bint count_short(LabelledStore table, y_true, y_pred, w, Py_ssize_t n) except -1
