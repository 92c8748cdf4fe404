# Whether some stream could have left these counts. `revert` and `loads` share these checks.
#
# Each returns what is wrong, or None.

from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from streamavg._core.count cimport Count, MOST_WEIGHT, bump, exact, faded, is_zero, less, minus, to_double
from streamavg._core.memory cimport View, view
from streamavg._core.sparse_counts cimport Cell
from streamavg._families.labels.count_store cimport CountStore, Row, has_weight
from streamavg._families.labels.entries cimport LOW_HALF, all_correct, shape_part


cdef inline bint agree(CountStore store, Count a, Count b) noexcept:
    if not store.is_faded:
        return a.whole == b.whole and a.frac == b.frac
    return fabs(to_double(a, True) - to_double(b, True)) <= 1e-9 * store.weight.value + 1e-280


cdef inline bint take(CountStore store, Count* left, Count part) noexcept:
    """Subtract, unless there is too little."""
    cdef bint enough = left.value >= part.value if store.is_faded else not less(left[0], part)
    if not enough and not agree(store, left[0], part):
        return False
    left[0] = minus(left[0], part, store.is_faded)
    return True


cdef inline str audit_totals(CountStore store):
    cdef Count answered = store.weight
    if not (0 <= store.abstained <= store.n and 0 <= store.weighted <= store.n and store.excused >= 0):
        return "the numbers of samples disagree"
    if not take(store, &answered, store.unanswered()):
        return "abstentions outweigh the total"
    if store.abstained == 0 and not is_zero(store.unanswered()):
        return "abstentions have weight but no samples"
    if store.n == (0 if store.multilabel else store.abstained):
        if not agree(store, answered, exact(0, 0)):
            return "there is weight but there are no samples"
    if not store.is_faded:
        if less(exact(MOST_WEIGHT, 0), store.weight):
            return "the total weight is past 2**63"
        if store.weight.whole < <uint64_t>(store.n - store.weighted) or (
            store.weighted == 0 and not agree(store, store.weight, exact(store.n, 0))
        ):
            return "the total weight does not fit the number of samples"
    return None


cdef inline str audit_classes(CountStore store):
    """A class's mistakes are among the wrong samples, and its hits among the others."""
    cdef Count wrong = minus(store.weight, store.correct, store.is_faded), left
    cdef Py_ssize_t slot
    cdef Row* row
    if store.settings.itemized:  # then a class can come many times in a sample
        return None
    for slot in range(1, store.slots):
        row, left = store.rows + slot, wrong
        if not (take(store, &left, row.fp) and take(store, &left, row.fn)):
            return "a class has more mistakes than the stream"
        bump(&left, store.correct, store.is_faded)
        if not (take(store, &left, row.tp) and take(store, &left, row.unknown)):
            return "a class outweighs the stream"
    return None


cdef inline bint single_label_sums_agree(CountStore store) except -1:
    cdef Count zero = exact(0, 0), hits = store.correct, fn = store.weight, fp
    cdef Py_ssize_t i
    cdef Cell* cell
    cdef View cells = store.cells.listed()
    if not take(store, &fn, hits):
        return False
    fp = fn
    if not (take(store, &hits, store.dropped[0]) and take(store, &fp, store.dropped[1])
            and take(store, &fn, store.dropped[2])):
        return False
    for i in range(store.slots):
        if not (take(store, &hits, store.rows[i].tp) and take(store, &fn, store.rows[i].fn)
                and take(store, &fp, store.rows[i].fp)):
            return False
    if not (agree(store, hits, zero) and agree(store, fn, zero) and agree(store, fp, zero)):
        return False
    if not store.has_pairs:
        return True
    cdef View held = view(bytearray(store.slots * sizeof(Row)), sizeof(Row))
    cdef Row* left = <Row*>memcpy(held.data, store.rows, store.slots * sizeof(Row))
    for i in range(cells.size):
        cell = <Cell*>cells.data + i
        if not (take(store, &left[cell.key >> 33].fn, cell.count)
                and take(store, &left[(cell.key & LOW_HALF) >> 1].fp, cell.count)):
            return False
    fn, fp = store.dropped[1], store.dropped[2]  # a mistake has no pair if its other class was dropped
    for i in range(store.slots):
        if not (take(store, &fn, left[i].fn) and take(store, &fp, left[i].fp)):
            return False
        if is_zero(store.dropped[1]) and is_zero(store.dropped[2]):
            fn = fp = zero  # so that rounding does not add up
    return True


cdef inline bint multilabel_sums_agree(CountStore store) except -1:
    """Sums over classes can pass 64 bits, so they are compared as floats."""
    cdef Count zero = exact(0, 0), weight = store.weight, correct = store.correct
    cdef Count by_class, by_shape
    cdef Py_ssize_t i
    cdef int part
    cdef Cell* cell
    cdef View cells = store.cells.listed()
    for i in range(cells.size):
        cell = <Cell*>cells.data + i
        if not take(store, &weight, cell.count):
            return False
        if all_correct(cell.key) and not take(store, &correct, cell.count):
            return False
    for part in range(3 if store.is_faded else 4):  # `dropped` keeps no unknown cells
        by_class, by_shape = faded(store.number(store.dropped[part])) if part < 3 else zero, zero
        for i in range(1, store.slots):
            bump(&by_class, faded(store.number((&store.rows[i].tp)[part])), True)
        for i in range(cells.size):
            cell = <Cell*>cells.data + i
            bump(&by_shape, faded(store.number(cell.count) * shape_part(cell.key, part)), True)
        if fabs(to_double(minus(by_class, by_shape, True), True)) > 1e-12 * by_class.value + 1e-280:
            return False
    return agree(store, weight, zero) and agree(store, correct, zero) and is_zero(store.rows[0].fp)


cdef inline str audit_fractions(CountStore store):
    cdef Py_ssize_t slot
    cdef Row* row
    if not (store.is_faded or store.weighted):
        for slot in range(1, store.slots):
            row = store.rows + slot
            if row.tp.frac | row.fp.frac | row.fn.frac | row.unknown.frac:
                return "unweighted counts are not whole"
    return None


cdef inline str full_audit(CountStore store):
    cdef Py_ssize_t slot
    for slot in range(1, store.slots):
        if not has_weight(store.rows + slot):
            return "a class has no counts"
    if not (multilabel_sums_agree(store) if store.multilabel else single_label_sums_agree(store)):
        return "the counts do not add up to their totals"
    return audit_totals(store) or audit_fractions(store) or audit_classes(store)
