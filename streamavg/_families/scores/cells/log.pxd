# A cell's log: what has come since it was last counted in a table, as items in one block of bytes.
# Most cells stay small, and are never more than a log.
#
# Each item starts with an int32 tag. Items are not aligned, so they are read and written by memcpy.
#   A run       a Run, then its columns' rows and their order. It describes the samples after it.
#   A sample    its truth as the tag, then what its run says: a weight, the scores, the marks.
#   WEIGHTLESS  the tag alone, for a sample with no weight.
#   A fact      one number of a table whose samples are no longer known, as after loading.
# A row is that of the vocabulary, which all the cells share.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from streamavg._core.count cimport Count

cdef enum:  # tags, below those of block.pxd
    RUN = -3
    FACT = -4  # less the fact's kind

cdef enum:  # The kinds of facts, in the order in which a table's are listed. codec.py names them.
    OF_SAMPLES = 0  # and up: the places in a table's `samples`
    OF_TOTALS = 5  # and up: those in its `totals`
    MENTIONS = 11  # this and the next five belong to a row, or to TOP
    SUPPORT = 12
    UNKNOWN_WEIGHT = 13
    NEGATIVES = 14  # of the bin `key`
    POSITIVES = 15
    PAIR = 16  # `key` is the row that scored highest, or -1
    RANK = 17  # `key` is the rank


cdef struct Run:
    int32_t tag, width
    uint8_t form, is_float32, was_float32, has_weights


cdef struct Fact:
    int32_t tag, row  # the row is -1 for TOP, and where there is none
    int64_t key
    Count count


cdef struct Log:
    char* items
    Py_ssize_t size, capacity  # in bytes
    int64_t n  # the cell's samples, in the log or in its table
    Py_ssize_t due  # past this size, it is time to see whether a table would be smaller
    int64_t run  # the number of its last run, which more samples of that run can join, or 0
    # The plan that is being made writes past `size`, where no reader looks.
    Py_ssize_t end, wanted
    int64_t coming


cdef inline int32_t int_at(const char* at) noexcept:
    cdef int32_t value
    memcpy(&value, at, 4)
    return value


cdef inline void put_int(char* at, int32_t value) noexcept:
    memcpy(at, &value, 4)


cdef inline Py_ssize_t run_size(const Run* run) noexcept:
    return sizeof(Run) + 8 * <Py_ssize_t>run.width


cdef inline Py_ssize_t scores_size(const Run* run) noexcept:
    return <Py_ssize_t>run.width * (4 if run.is_float32 else 8)


cdef inline Py_ssize_t scores_start(const Run* run) noexcept:
    return 4 + run.has_weights * sizeof(Count)


cdef inline Py_ssize_t sample_size(const Run* run, bint multilabel) noexcept:
    return scores_start(run) + scores_size(run) + run.width * multilabel


cdef inline double score_in(const char* sample, const Run* run, Py_ssize_t column) noexcept:
    cdef float narrow
    cdef double score
    if run.is_float32:
        memcpy(&narrow, sample + scores_start(run) + 4 * column, 4)
        return narrow
    memcpy(&score, sample + scores_start(run) + 8 * column, 8)
    return score
