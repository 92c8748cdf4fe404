from streamavg._families.scores.bins cimport Mode
from streamavg._families.scores.block cimport Block
from streamavg._families.scores.table cimport Table


cdef bint count_block(
    Table table, Block block, Py_ssize_t start, Py_ssize_t stop, Mode mode, char* spare
) noexcept
