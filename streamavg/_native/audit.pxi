# Whether some stream could have left these counts. `revert` and `loads` share these checks. Each
# returns what is wrong, or None.


cdef bint agree(Tally tally, Count a, Count b) noexcept:
    if not tally.is_real:
        return a.whole == b.whole and a.frac == b.frac
    return fabs(to_double(a, True) - to_double(b, True)) <= 1e-9 * tally.weight.value + 1e-280


cdef inline bint take(Tally tally, Count* left, Count part) noexcept:
    """Subtract, unless there is too little."""
    cdef bint enough = left.value >= part.value if tally.is_real else not less(left[0], part)
    if not enough and not agree(tally, left[0], part):
        return False
    left[0] = minus(left[0], part, tally.is_real)
    return True


cdef str audit_totals(Tally tally):
    cdef Count answered = tally.weight
    if not (0 <= tally.abstained <= tally.n and 0 <= tally.weighted <= tally.n):
        return "the numbers of samples disagree"
    if not take(tally, &answered, tally.unanswered()):
        return "abstentions outweigh the total"
    if tally.abstained == 0 and not is_zero(tally.unanswered()):
        return "abstentions have weight but no samples"
    if tally.n == (0 if tally.multilabel else tally.abstained):
        if not agree(tally, answered, exact(0, 0)):
            return "there is weight but there are no samples"
    if not tally.is_real:
        if less(exact(MOST_WEIGHT, 0), tally.weight):
            return "the total weight is past 2**63"
        if tally.weight.whole < <uint64_t>(tally.n - tally.weighted) or (
            tally.weighted == 0 and not agree(tally, tally.weight, exact(tally.n, 0))
        ):
            return "the total weight does not fit the number of samples"
    return None


cdef str audit_classes(Tally tally):
    """A class's mistakes are among the wrong samples, and its hits among the others."""
    cdef Count wrong = minus(tally.weight, tally.correct, tally.is_real), left
    cdef Py_ssize_t slot
    cdef Row* row
    for slot in range(1, tally.slots):
        row, left = tally.rows + slot, wrong
        if not (take(tally, &left, row.fp) and take(tally, &left, row.fn)):
            return "a class has more mistakes than the stream"
        bump(&left, tally.correct, tally.is_real)
        if not take(tally, &left, row.tp):
            return "a class outweighs the stream"
    return None


cdef bint single_label_sums_agree(Tally tally) except -1:
    cdef Count zero = exact(0, 0), hits = tally.correct, fn = tally.weight, fp
    cdef Py_ssize_t i
    cdef Cell* cell
    cdef View cells = tally.cells.listed()
    if not take(tally, &fn, hits):
        return False
    fp = fn
    for i in range(tally.slots):
        if not (take(tally, &hits, tally.rows[i].tp) and take(tally, &fn, tally.rows[i].fn)
                and take(tally, &fp, tally.rows[i].fp)):
            return False
    if not (agree(tally, hits, zero) and agree(tally, fn, zero) and agree(tally, fp, zero)):
        return False
    if not tally.has_pairs:
        return True
    cdef View held = view(np.empty(tally.slots * sizeof(Row), np.uint8), sizeof(Row))
    cdef Row* left = <Row*>memcpy(held.data, tally.rows, tally.slots * sizeof(Row))
    for i in range(cells.size):
        cell = <Cell*>cells.data + i
        if not (take(tally, &left[cell.key >> 33].fn, cell.count)
                and take(tally, &left[(cell.key & LOW_HALF) >> 1].fp, cell.count)):
            return False
    for i in range(tally.slots):
        if not (agree(tally, left[i].fn, zero) and agree(tally, left[i].fp, zero)):
            return False
    return True


cdef bint multilabel_sums_agree(Tally tally) except -1:
    """Sums over classes can pass 64 bits, so they are compared as floats."""
    cdef Count zero = exact(0, 0), weight = tally.weight, correct = tally.correct
    cdef Count by_class, by_shape
    cdef Py_ssize_t i
    cdef int part
    cdef Cell* cell
    cdef View cells = tally.cells.listed()
    for i in range(cells.size):
        cell = <Cell*>cells.data + i
        if not take(tally, &weight, cell.count):
            return False
        if all_correct(cell.key) and not take(tally, &correct, cell.count):
            return False
    for part in range(3):
        by_class = by_shape = zero
        for i in range(1, tally.slots):
            bump(&by_class, real(tally.number((&tally.rows[i].tp)[part])), True)
        for i in range(cells.size):
            cell = <Cell*>cells.data + i
            bump(&by_shape, real(tally.number(cell.count) * shape_part(cell.key, part)), True)
        if fabs(to_double(minus(by_class, by_shape, True), True)) > 1e-12 * by_class.value + 1e-280:
            return False
    return agree(tally, weight, zero) and agree(tally, correct, zero) and is_zero(tally.rows[0].fp)


cdef str audit_fractions(Tally tally):
    cdef Py_ssize_t slot
    cdef Row* row
    if not (tally.is_real or tally.weighted):
        for slot in range(1, tally.slots):
            row = tally.rows + slot
            if row.tp.frac | row.fp.frac | row.fn.frac:
                return "unweighted counts are not whole"
    return None


cdef str full_audit(Tally tally):
    cdef Py_ssize_t slot
    for slot in range(1, tally.slots):
        if not has_weight(tally.rows + slot):
            return "a class has no counts"
    if not (multilabel_sums_agree(tally) if tally.multilabel else single_label_sums_agree(tally)):
        return "the counts do not add up to their totals"
    return audit_totals(tally) or audit_fractions(tally) or audit_classes(tally)
