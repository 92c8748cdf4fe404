cimport cython
from libc.stdint cimport int32_t, int64_t

from streamavg._core.commit cimport Plan
from streamavg._core.count cimport Count
from streamavg._families.scores.block cimport Block, Layout
from streamavg._families.scores.cells.log cimport Log, Run
from streamavg._families.scores.cells.sums cimport Buffer, Sum
from streamavg._families.scores.table cimport Table


cdef enum:
    MOST_ROWS = 1 << 16  # samples that a cell with no table may have, whatever its bins


cdef struct Gain:  # what a plan adds to a row of the vocabulary
    int64_t mentions
    Count support


cdef class CellLogs:
    cdef readonly Table vocabulary
    cdef readonly object new_table
    cdef Log* logs
    cdef Py_ssize_t count
    cdef dict tables  # of the large cells. None is ever changed, so stores may share them.
    cdef Layout layout  # this and `run` describe the latest run, whose number is `runs`
    cdef Run run
    cdef int64_t runs
    # The plan that is being made
    cdef Buffer touched, met  # its cells, and those of one block
    cdef Buffer gains, gainers  # a Gain for each row, and the rows that have one
    cdef int64_t coming
    cdef Count weight

    cdef Sum new_sum(self)
    cdef Table table_of(self, Sum total, const int64_t* cells, Py_ssize_t count)
    cdef Table table_to_read(self, Sum total, int64_t cell)
    cdef int begin(self) except -1
    cdef Log* touch(self, int64_t cell) except NULL
    cdef Gain* gain(self, Py_ssize_t row) except NULL
    cdef int write_block(self, Block block, const int64_t* cells) except -1
    cdef int count_gains(self, Block block) except -1
    cdef Plan plan_of(self, bint is_column, dict tables)
    cdef int settle(self) except -1
    cdef bint needs_table(self, int64_t cell) except -1


cdef char* room_in_log(Log* log, Py_ssize_t size) except NULL
