# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Metrics straight from a store's counts, live or in a snapshot. The formulas are in `arithmetic`."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN, isnan
from libc.stdint cimport int64_t

from streamavg._core.count cimport Count, bump, minus, rounded, to_double
from streamavg._core.memory cimport resized
from streamavg._core.vocabulary cimport LabelIndex
from streamavg._families.labels.arithmetic cimport (
    ACCURACY, BALANCED_ACCURACY, BINARY, BINARY_MCC, Factors, KAPPA, MACRO, MCC, MICRO, Read, Task,
    UNDEFINED, agreement, average,
)
from streamavg._families.labels.count_store cimport CountStore, Row, has_weight
from streamavg._families.labels.labelled_store cimport LabelledStore


cdef enum:
    ABSENT = -1  # the term of a class that is not averaged
    FEW = 128  # classes, whose tasks fit on the stack


cdef inline bint is_averaged(CountStore store, Row* row, Read read) noexcept:
    return store.occurs(row) and (read == BALANCED_ACCURACY or not row.is_background)


cdef inline bint has_cancelled(CountStore store, Task task) noexcept:
    """A faded tn is a difference of floats. `CountsView` works a small one out in another way."""
    return store.is_faded and task.tn < 1e-6 * store.number(store.weight)


@cython.final
@cython.internal
cdef class MacroCache:
    """A macro average that is kept up to date one class at a time.

    It sums as `arithmetic.mean` does, in fixed point, so terms that came and went leave no trace.
    """

    cdef Read read
    cdef Factors factors
    cdef double* terms
    cdef Py_ssize_t size
    cdef Count total
    cdef int64_t defined, undefined

    def __dealloc__(self):
        PyMem_Free(self.terms)

    cdef inline int update(self, CountStore store, Py_ssize_t slot) except -1:
        cdef Row* row = store.rows + slot
        cdef double term = ABSENT
        if slot and is_averaged(store, row, self.read):
            term = self.factors.term(task_of(store, row, False))
        if slot >= self.size:
            self.terms = <double*>resized(self.terms, 2 * slot + 2, sizeof(double))
            while self.size < 2 * slot + 2:
                self.terms[self.size] = ABSENT
                self.size += 1
        cdef double old = self.terms[slot]
        self.terms[slot] = term
        self.defined += (term >= 0) - (old >= 0)
        self.undefined += (term == UNDEFINED) - (old == UNDEFINED)
        bump(&self.total, minus(rounded(max(term, 0)), rounded(max(old, 0)), False), False)
        return 0

    cdef inline double value(self, double zero_division) noexcept:
        cdef Count total = self.total
        cdef int64_t terms = self.defined
        if not isnan(zero_division):
            terms += self.undefined
            total.whole += self.undefined if zero_division else 0
        return to_double(total, False) / terms if terms else zero_division


cdef double cached_macro(CountStore store, Read read, Factors factors, double zero_division) except? -1:
    cdef MacroCache macro, wanted = None
    cdef Py_ssize_t i
    for macro in store.macros:
        if macro.factors is factors and macro.read == read:
            wanted = macro
        for i in range(store.changes):
            macro.update(store, store.changed[i])
    while store.changes:
        store.changes -= 1
        store.rows[store.changed[store.changes]].changed = False
    if wanted is None:
        wanted = MacroCache.__new__(MacroCache)
        wanted.read, wanted.factors = read, factors
        for i in range(store.slots):
            wanted.update(store, i)
        store.macros = store.macros[-7:] + (wanted,)
    return wanted.value(zero_division)


cdef object over_classes(CountStore store, Read read, Factors factors, double zero_division):
    """A metric that takes a pass over the classes, or None if a tn that it needs has cancelled."""
    cdef Task[FEW] few
    cdef Task* tasks = few
    cdef bint agrees = read == MCC or read == KAPPA
    cdef bint with_tn = agrees or factors.tn != 0
    cdef Py_ssize_t slot, n = 0
    if store.slots > FEW:
        tasks = <Task*>resized(NULL, store.slots, sizeof(Task))
    try:
        for slot in range(1, store.slots):
            if agrees or is_averaged(store, store.rows + slot, read):
                tasks[n] = task_of(store, store.rows + slot, with_tn)
                if with_tn and has_cancelled(store, tasks[n]):
                    return None
                n += 1
        if agrees:
            return agreement(read, tasks, n, store.number(store.weight), store.number(store.unanswered()))
        return average(read, factors, tasks, n, zero_division)
    finally:
        if store.slots > FEW:
            PyMem_Free(tasks)


cdef object read_counts(CountStore store, Read read, Factors factors, double zero_division, bint is_live):
    """Any metric but those of one class, or None where `CountsView` must decide.

    A store that `is_live` keeps its macro averages, so that the next read costs less.
    """
    if store.is_faded:
        store.refresh_scale()
    cdef double weight = store.number(store.weight)
    cdef Count wrong
    if weight == 0 or (store.multilabel and read in (BALANCED_ACCURACY, MCC, KAPPA)):
        return None
    if read == ACCURACY:
        return store.number(store.correct) / weight
    if read == MCC or read == KAPPA:
        return over_classes(store, read, None, 0)
    cdef bint is_local = not (store.is_faded or factors.tn)  # a sample changes only its own classes
    if read == MICRO and is_local and not (store.multilabel or store.has_background):
        wrong = minus(store.weight, store.correct, False)
        return factors.ratio(
            Task(store.number(store.correct), store.rest_of(wrong, store.unanswered()), store.number(wrong), 0),
            zero_division,
        )
    if read == BALANCED_ACCURACY:
        zero_division = NAN
    if is_live and is_local and read in (MACRO, BALANCED_ACCURACY):
        value = cached_macro(store, read, factors, zero_division)
    else:
        value = over_classes(store, read, factors, zero_division)
    return 0.0 if read == BALANCED_ACCURACY and isnan(value) else value


cdef bint may_yet_come(LabelledStore store, label) except -1:
    """Whether it is clear that a positive class is absent, and not misnamed."""
    if store.index.closed:
        return label in store.settings.declared
    return store.slots == 2 and type(label) is not str and type(store.labels[1]) in (bool, int)


cdef object of_one_class(LabelledStore store, Read read, Factors factors, label, double zero_division):
    if type(label) is not bool and type(label) is not int and type(label) is not str:
        return None
    if store.index is None:
        store.index = LabelIndex(store.settings, store.labels)
    if store.is_faded:
        store.refresh_scale()
    cdef Py_ssize_t slot = store.index.find(label) >> 1
    cdef double weight = store.number(store.weight)
    cdef Task[2] tasks
    if weight == 0:
        return None
    if 0 < slot < store.slots and has_weight(store.rows + slot):
        tasks[0] = task_of(store, store.rows + slot, read == BINARY_MCC or factors.tn != 0)
        if (read == BINARY_MCC or factors.tn) and has_cancelled(store, tasks[0]):
            return None
    elif may_yet_come(store, label):
        tasks[0] = Task(0, 0, 0, weight)
    else:
        return None
    if read == BINARY:
        return factors.ratio(tasks[0], zero_division)
    tasks[1] = Task(tasks[0].tn, tasks[0].fn, tasks[0].fp, tasks[0].tp)
    return agreement(MCC, tasks, 2, weight, 0)


cdef object read_live(LabelledStore store, Read read, Factors factors, pos_label, double zero_division):
    """A metric of a live store, or None in an unusual case, which is left to a snapshot."""
    if read == BINARY or read == BINARY_MCC:
        return of_one_class(store, read, factors, pos_label, zero_division)
    return read_counts(store, read, factors, zero_division, True)


def read_snapshot(CountStore store not None, Read read, Factors factors not None, double zero_division):
    """`read_counts`, for Python."""
    return read_counts(store, read, factors, zero_division, False)
