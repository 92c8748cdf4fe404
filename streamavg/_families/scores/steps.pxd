# A class's weights between the thresholds that must stay exact once its scores share bins: those
# in [0, 1] of three decimals, and the *cuts* of the setting `exact_at`. Scores of 0 are left out.
#
# A threshold's float32 may lie just under it. A score of that value has a step of its own, since it
# reaches the threshold if it came as a float32, and else does not.

from libc.stdint cimport int64_t, uint32_t, uint64_t

from streamavg._core.clock cimport ROUNDER, ROUNDER_BITS
from streamavg._core.count cimport Count, bump, exact
from streamavg._families.scores.keys cimport BITS_OF_ONE, bits_of, either

cdef enum:  # Where each kind of step starts. The first three have one for each k from 0 to 1,000.
    PAST = 0  # above k / 1000, up to the next decimal. The first has the negative scores too.
    AT = 1001  # exactly k / 1000
    JUST_UNDER = 2002  # its float32, if that is lower
    OF_CUTS = 3003  # for each cut: below it, its float32 if that is lower, and from it up


cdef struct Cuts:
    const double* values
    Py_ssize_t size


cdef struct Steps:
    void* counts  # each step's negatives and positives in turn, as Counts if wide, else as uint32s
    Py_ssize_t size  # how many counts that makes, or 0
    bint is_wide


cdef inline int64_t step_of(double score) noexcept nogil:
    """It compares the floats' bits, so that it is vectorized."""
    cdef double shifted = score * 1000 + ROUNDER, nearest = (shifted - ROUNDER) / 1000
    cdef int64_t bits = bits_of(score)
    cdef uint64_t k = <uint64_t>bits_of(shifted) - ROUNDER_BITS
    cdef int64_t step = either(bits == bits_of(<float>nearest), JUST_UNDER + k, PAST + k - 1)
    step = either(bits == bits_of(nearest), AT + k, step)
    step = either(bits > bits_of(nearest), PAST + k, step)
    return either(bits < 0, PAST, either(bits > BITS_OF_ONE, PAST + 1000, step))


cdef inline Count step_weight(const Steps* steps, Py_ssize_t at) noexcept:
    return (<Count*>steps.counts)[at] if steps.is_wide else exact((<uint32_t*>steps.counts)[at], 0)


cdef inline void add_to_step(Steps* steps, Py_ssize_t at, Count by, bint is_faded) noexcept:
    if steps.is_wide:
        bump(<Count*>steps.counts + at, by, is_faded)
    else:
        (<uint32_t*>steps.counts)[at] += <uint32_t>by.whole


cdef inline Py_ssize_t step_at_cut(Cuts cuts, Py_ssize_t i, double score) noexcept:
    cdef Py_ssize_t is_just_under = score == <float>cuts.values[i]
    return OF_CUTS + 3 * i + (2 if score >= cuts.values[i] else is_just_under)


cdef inline void add_score(
    Steps* steps, Cuts cuts, double score, int side, Count by, bint is_faded
) noexcept:
    cdef Py_ssize_t i
    add_to_step(steps, 2 * step_of(score) + side, by, is_faded)
    for i in range(cuts.size):
        add_to_step(steps, 2 * step_at_cut(cuts, i, score) + side, by, is_faded)


cdef bint holds_score(const Steps* steps, Cuts cuts, double score, int side, Count weight) noexcept
cdef int reserve_steps(Steps* steps, Cuts cuts, bint wide) except -1
cdef void free_steps(Steps* steps) noexcept
cdef int copy_steps(Steps* steps, const Steps* source) except -1
