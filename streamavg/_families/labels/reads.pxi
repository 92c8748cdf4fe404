# The metrics that people read after every sample, straight from the live counts.
#
# Each gives the very float that formulas.py gives for a snapshot, and a test holds them to that. Where a
# case is unusual, such as an empty store, the result is None, and the caller asks a snapshot.

cpdef enum Read:
    ACCURACY, BALANCED_ACCURACY, MCC, KAPPA, BINARY_MCC, BINARY, MICRO, MACRO, WEIGHTED

ctypedef struct Task:  # a class against the rest
    double tp, fp, fn, tn

ctypedef struct Sum:  # the sum is high + low, give or take `slack`
    double high, low, slack

ctypedef struct Agreement:
    Sum covariance, true_spread, predicted_spread, predicted, chance_disagreement


cdef inline double rounding_error(double a, double b, double total) noexcept nogil:
    cdef double kept = total - a
    return (a - (total - kept)) + (b - kept)


cdef inline void add_term(Sum* sum, double term) noexcept nogil:
    cdef double high = sum.high + term, error = rounding_error(sum.high, term, high)
    cdef double low = sum.low + error
    sum.slack += fabs(rounding_error(sum.low, error, low))
    sum.high, sum.low = high, low


cdef inline double nearest(Sum sum) noexcept nogil:
    """What math.fsum gives, or NaN in the rare case that the slack leaves its last bit open."""
    cdef double margin = 2 * sum.slack + fabs(sum.low) * 1e-15
    if sum.slack and sum.high + (sum.low - margin) != sum.high + (sum.low + margin):
        return NAN
    return sum.high + sum.low


cdef inline Task task_of(CountStore store, Row* row, bint with_tn) noexcept:
    return Task(
        store.number(row.tp), store.number(row.fp), store.number(row.fn),
        store.negatives(row) if with_tn else 0,
    )


cdef inline double ratio_of(Factors factors, Task task, double zero_division) noexcept:
    cdef double term = factors.term(task.tp, task.fp, task.fn, task.tn)
    return zero_division if term == UNDEFINED else term


cdef object micro_average(CountStore store, Factors factors, double zero_division):
    cdef Count wrong = minus(store.weight, store.correct, False)
    cdef Sum[4] sums
    cdef Task task
    cdef Py_ssize_t slot
    if not (store.multilabel or store.is_faded or factors.tn):
        task = Task(store.number(store.correct), store.rest_of(wrong, store.unanswered()), store.number(wrong), 0)
        return ratio_of(factors, task, zero_division)
    memset(sums, 0, sizeof(sums))
    for slot in range(1, store.slots):
        if store.occurs(store.rows + slot):
            task = task_of(store, store.rows + slot, factors.tn != 0)
            add_term(&sums[0], task.tp)
            add_term(&sums[1], task.fp)
            add_term(&sums[2], task.fn)
            add_term(&sums[3], task.tn)
    task = Task(nearest(sums[0]), nearest(sums[1]), nearest(sums[2]), nearest(sums[3]))
    return None if isnan(task.tp + task.fp + task.fn + task.tn) else ratio_of(factors, task, zero_division)


cdef object weighted_average(CountStore store, Factors factors, double zero_division):
    cdef Sum terms = Sum(0, 0, 0), supports = Sum(0, 0, 0)
    cdef Task task
    cdef double value
    cdef Py_ssize_t slot
    for slot in range(1, store.slots):
        if store.occurs(store.rows + slot):
            task = task_of(store, store.rows + slot, factors.tn != 0)
            value = ratio_of(factors, task, zero_division)
            if not isnan(value):
                add_term(&terms, value * (task.tp + task.fn))
                add_term(&supports, task.tp + task.fn)
    value = nearest(terms) / nearest(supports)
    return None if isnan(value) else value


cdef inline void add_task(Agreement* sums, Task task, double weight, bint is_mcc, bint unanswered) noexcept:
    cdef double tp = task.tp / weight, fp = task.fp / weight, fn = task.fn / weight, tn = task.tn / weight
    add_term(&sums.covariance, tp * tn - fp * fn)
    if not is_mcc:
        add_term(&sums.chance_disagreement, (tp + fn) * (fn + tn))
        return
    add_term(&sums.true_spread, (tp + fn) * (fp + tn))
    add_term(&sums.predicted_spread, (tp + fp) * (fn + tn))
    if unanswered:
        add_term(&sums.predicted, tp + fp)


cdef inline object concluded(Agreement sums, double unanswered, bint is_mcc):
    cdef double covariance = nearest(sums.covariance), whole = nearest(sums.chance_disagreement)
    if is_mcc:
        whole = nearest(sums.predicted_spread) + unanswered * nearest(sums.predicted)
        whole = sqrt(nearest(sums.true_spread) * whole)
    if isnan(covariance + whole):
        return None
    if whole == 0:
        return 0.0
    return max(-1.0, min(covariance / whole, 1.0)) if is_mcc else covariance / whole


cdef inline object agreement(CountStore store, double weight, bint is_mcc):
    """Matthews' correlation or Cohen's kappa."""
    cdef double unanswered = store.number(store.unanswered()) / weight
    cdef Agreement sums
    cdef Py_ssize_t slot
    cdef Row* row
    sums.covariance = sums.true_spread = sums.predicted_spread = Sum(0, 0, 0)
    sums.predicted = sums.chance_disagreement = Sum(0, 0, 0)
    cdef int64_t n = store.weight.whole
    cdef bint is_whole = not (store.is_faded or store.weighted)
    cdef Task task
    for slot in range(1, store.slots):
        row = store.rows + slot
        if is_whole:  # the same numbers, with fewer instructions
            task = Task(
                <int64_t>row.tp.whole, <int64_t>row.fp.whole, <int64_t>row.fn.whole,
                n - <int64_t>(row.tp.whole + row.fp.whole + row.fn.whole),
            )
        else:
            task = task_of(store, row, True)
        add_task(&sums, task, weight, is_mcc, unanswered != 0)
    return concluded(sums, unanswered, is_mcc)


cdef object binary_mcc(Task task, double weight):
    cdef Agreement sums
    memset(&sums, 0, sizeof(sums))
    add_task(&sums, task, weight, True, False)
    add_task(&sums, Task(task.tn, task.fn, task.fp, task.tp), weight, True, False)
    return concluded(sums, 0, True)


cdef object of_one_class(LabelledStore store, Read read, Factors factors, label, double zero_division, bint may_be_absent):
    if type(label) is not bool and type(label) is not int and type(label) is not str:
        return None
    if store.index is None:
        store.index = LabelIndex(store.settings, store.labels)
    cdef Py_ssize_t slot = store.index.find(label) >> 1
    cdef Task task = Task(0, 0, 0, store.number(store.weight))
    if 0 < slot < store.slots and has_weight(store.rows + slot):
        task = task_of(store, store.rows + slot, read == BINARY_MCC or factors.tn != 0)
    elif not (may_be_absent or store.index.closed and label in store.settings.declared):
        return None
    if read == BINARY_MCC:
        return binary_mcc(task, store.number(store.weight))
    return ratio_of(factors, task, zero_division)


cdef inline object read_live(
    LabelledStore store, Read read, Factors factors, pos_label, double zero_division, bint may_be_absent
):
    """`may_be_absent` lets `pos_label` be a label that has not come, and was not declared."""
    if store.is_faded:
        store.refresh_scale()
    cdef double weight = store.number(store.weight)
    if weight == 0:
        return None
    if read == ACCURACY:
        return store.number(store.correct) / weight
    if read == MACRO:
        return store.macro(factors, zero_division)
    if read == MICRO:
        return micro_average(store, factors, zero_division)
    if read == WEIGHTED:
        return weighted_average(store, factors, zero_division)
    if read == BINARY or read == BINARY_MCC:
        return of_one_class(store, read, factors, pos_label, zero_division, may_be_absent)
    if store.multilabel:
        return None
    if read == BALANCED_ACCURACY:
        return store.macro(factors, NAN)
    return agreement(store, weight, True) if read == MCC else agreement(store, weight, False)
