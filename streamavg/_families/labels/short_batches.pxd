from streamavg._families.labels.labelled_store cimport LabelledStore


cdef object without_tensor(column)
cdef object as_short_list(column)
cdef bint count_sets(LabelledStore table, list y_true, list y_pred, w) except -1
cdef bint count_labels(LabelledStore table, y_true, y_pred, w) except -1
cdef bint count_scores(LabelledStore table, y_true, scores, w, threshold) except -1
cdef bint count_matrices(LabelledStore table, y_true, y_pred, w, threshold) except -1
