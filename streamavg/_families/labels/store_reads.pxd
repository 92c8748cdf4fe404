from libc.stdint cimport int64_t

from streamavg._families.labels.arithmetic cimport Factors, Read, Task
from streamavg._families.labels.count_store cimport CountStore, Row
from streamavg._families.labels.labelled_store cimport LabelledStore


cdef inline Task task_of(CountStore store, Row* row, bint with_tn) noexcept:
    cdef int64_t tp = row.tp.whole, fp = row.fp.whole, fn = row.fn.whole
    if not (store.is_faded or store.weighted):  # the same numbers, with fewer instructions
        return Task(tp, fp, fn, <int64_t>(store.weight.whole - row.unknown.whole) - tp - fp - fn)
    return Task(
        store.number(row.tp), store.number(row.fp), store.number(row.fn),
        store.negatives(row) if with_tn else 0,
    )


cdef object read_counts(CountStore store, Read read, Factors factors, double zero_division, bint is_live)
cdef object read_live(LabelledStore store, Read read, Factors factors, pos_label, double zero_division)
