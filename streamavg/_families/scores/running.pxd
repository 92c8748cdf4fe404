from streamavg._families.scores.areas cimport Area
from streamavg._families.scores.table cimport Table


cdef Area class_roc(Table table, Py_ssize_t row) except *
cdef double running_precision(Table table, Py_ssize_t row) except? -1
