from streamavg._families.scores.bins cimport Mode, Room
from streamavg._families.scores.block cimport Block
from streamavg._families.scores.table cimport Table
from streamavg._families.scores.terms cimport Terms

cdef enum:
    PIECE = 256  # scores whose losses are worked out together


cdef void count_piece(Table table, Block block, Py_ssize_t start, Py_ssize_t stop, Mode mode) noexcept
cdef Terms multilabel_terms(Block block, Py_ssize_t i, double eps) noexcept
cdef void count_strip(
    Table table, Block block, Py_ssize_t j, Py_ssize_t start, Py_ssize_t stop, Mode mode,
    const Room* room,
) noexcept
