from streamavg._core.count cimport Count
from streamavg._families.scores.block cimport Block
from streamavg._families.scores.table cimport Table


cdef Block scores_block(Table table, y_true, score)
cdef Block sample_block(Table table, y_true, score, Count weight, double factor)
cdef Block sample_blocks(Table table, list truths, list scores, weights, factors, rows)
cdef Block matrix_block(Table table, truths, labels, scores, names, weights, factors, rows)
