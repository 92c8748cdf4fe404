from streamavg._core.commit cimport Plan
from streamavg._families.scores.block cimport Block
from streamavg._families.scores.table cimport Table


cdef class ScoreTable(Table):
    cdef Plan plan_blocks(self, Block first)
