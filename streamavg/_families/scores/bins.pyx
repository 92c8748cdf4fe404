# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Growing, coarsening and listing one class's bins. bins.pxd explains them."""

from cpython.mem cimport PyMem_Free
from libc.stdint cimport INT64_MAX, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from streamavg._core.count cimport Count, as_faded, bump, is_zero, less, negated, scaled, to_double
from streamavg._core.memory cimport copied, memory, prefetch, zeroed
from streamavg._families.scores.keys cimport KEY_OF_HALF, KEY_OF_ONE, TOP_LEVEL, bin_of, bits_of
from streamavg._families.scores.keys cimport either, from_bits, score_from
from streamavg._families.scores.ranking cimport Ranking, new_ranking, rank
from streamavg._families.scores.steps cimport Steps, add_score, add_to_step, copy_steps, free_steps
from streamavg._families.scores.steps cimport reserve_steps, step_weight

import numpy as np

cdef enum:
    AHEAD = 16  # keys whose slots are on their way while one is read
    CHUNK = 256  # slots of another table that are looked at before any is added


cdef inline void add_slot(Bins* bins, const int64_t* source, bint wide, bint is_faded) noexcept:
    cdef int64_t* slot = claim(bins, bin_of(source[0], bins.level))
    add_to_slot(bins, slot, 0, weight_in(source, wide, 0), is_faded)
    add_to_slot(bins, slot, 1, weight_in(source, wide, 1), is_faded)


cdef void free_bins(Bins* bins) noexcept:
    drop_ranking(bins)
    free_steps(&bins.steps)
    PyMem_Free(bins.slots)
    memset(bins, 0, sizeof(Bins))


cdef int copy_bins(Bins* bins, const Bins* source) except -1:
    cdef void* slots = copied(source.slots, source.capacity, source.stride) if source.slots else NULL
    bins[0] = source[0]
    bins.slots, bins.ranking, bins.unread = <char*>slots, NULL, MOST_UNREAD
    bins.steps = Steps(NULL, 0, False)
    return copy_steps(&bins.steps, &source.steps) if source.level else 0


cdef void scale_bins(Bins* bins, double factor) noexcept:
    cdef Py_ssize_t i
    cdef Wide* slots = <Wide*>bins.slots
    cdef int side
    for side in range(2):
        bins.stored[side] = scaled(bins.stored[side], factor)
    for i in range(bins.steps.size):
        (<Count*>bins.steps.counts)[i] = scaled(step_weight(&bins.steps, i), factor)
    for i in range(bins.capacity):
        if slots[i].key:
            for side in range(2):
                slots[i].weight[side] = scaled(slots[i].weight[side], factor)
    for i in range(bins.capacity):
        while slots[i].key and is_zero(slots[i].weight[0]) and is_zero(slots[i].weight[1]):
            vacate(bins, i)


cdef int move_slots(Bins* bins, Py_ssize_t needed, bint wide, const Room* room) except -1:
    if bins.steps.counts:
        reserve_steps(&bins.steps, room.cuts, wide)
    cdef Bins old = bins[0], new = old
    cdef Py_ssize_t i, count
    cdef int bits = 2
    if needed > old.capacity >= 256 and room.limit <= 1 << 16:  # fewer moves on the way to a limit
        needed = max(needed, min(4 * old.capacity, 2 * room.limit))
    while <Py_ssize_t>1 << bits < needed:
        bits += 1
    new.capacity, new.shift, new.count = <Py_ssize_t>1 << bits, 64 - bits, 0
    new.stride = sizeof(Wide) if wide else sizeof(Narrow)
    new.slots = <char*>zeroed(new.capacity, new.stride)
    count = pack(&old, old.slots)
    for i in range(count):
        add_slot(&new, slot_at(&old, i), is_wide(&old), room.is_faded)
    bins[0] = new
    PyMem_Free(old.slots)
    if wide:
        drop_ranking(bins)
    return 0


cdef inline Py_ssize_t pack(const Bins* bins, char* packed) noexcept:
    """Copy the used slots next to each other, and return their number. One more is overwritten."""
    cdef Py_ssize_t i, count = 0
    for i in range(bins.capacity):  # with no branch on whether a slot is free
        if is_wide(bins):
            (<Wide*>packed)[count] = (<Wide*>bins.slots)[i]
        else:
            (<Narrow*>packed)[count] = (<Narrow*>bins.slots)[i]
        count += slot_at(bins, i)[0] != 0
    return count


cdef bint refill(Bins* bins, Py_ssize_t count, int level, const Room* room) noexcept:
    """Fill the table from the spare slots at this level. Gives up once they do not fit."""
    cdef Bins own = bins[0]  # which stays in registers
    cdef Py_ssize_t i, limit = room.limit if level < TOP_LEVEL else count
    memset(own.slots, 0, own.capacity * own.stride)
    own.count, own.level = 0, level
    for i in range(count):
        add_slot(&own, <int64_t*>(room.spare + i * own.stride), is_wide(&own), room.is_faded)
        if own.count > limit:
            break
    bins.count, bins.level = own.count, level
    return own.count <= limit


cdef int first_level = 40  # where the last exact table went. It only shortens the next search.


cdef void coarsen(Bins* bins, int level, const Room* room) noexcept:
    """Go to the finest level, from this one up, at which the bins fit the limit."""
    global first_level
    cdef Py_ssize_t count = pack(bins, room.spare)
    cdef bint was_exact = bins.level == 0
    cdef int too_fine = level - 1, fitting = TOP_LEVEL, tries = 0
    cdef int guess = first_level - 1 if level == 1 else level
    drop_ranking(bins)
    if was_exact and bins.steps.counts:
        start_steps(bins, count, room)
    while fitting - too_fine > 1:  # a few steps from the guess, and then bisection
        level = min(max(guess, too_fine + 1), fitting - 1) if tries < 4 else (too_fine + fitting) // 2
        if refill(bins, count, level, room):
            fitting, guess = level, level - 1
        else:
            too_fine, guess = level, level + 1
        tries += 1
    if bins.level != fitting:
        refill(bins, count, fitting, room)
    if was_exact:
        first_level = fitting


cdef void start_steps(Bins* bins, Py_ssize_t count, const Room* room) noexcept:
    """Count the spare slots in the steps, while each still has its exact score."""
    cdef Py_ssize_t i
    cdef int64_t* slot
    cdef bint wide = is_wide(bins)
    for i in range(count):
        slot = <int64_t*>(room.spare + i * bins.stride)
        add_to_steps(bins, slot[0], weight_in(slot, wide, 0), weight_in(slot, wide, 1), room)


cdef inline void add_to_steps(
    Bins* bins, int64_t key, Count negatives, Count positives, const Room* room
) noexcept:
    """For the key of one score."""
    cdef double score = from_bits(
        either(key > KEY_OF_HALF, bits_of(1 - from_bits(2 * KEY_OF_HALF - <uint64_t>key)), key)
    )
    if not 0 < key < KEY_OF_ONE:
        score = score_from(key)
    add_score(&bins.steps, room.cuts, score, 0, negatives, room.is_faded)
    add_score(&bins.steps, room.cuts, score, 1, positives, room.is_faded)


cdef void add_bins(Bins* bins, const Bins* source, bint to_faded, const Room* room) noexcept:
    """Add another class's bins and steps. With `to_faded`, its counts are exact and these are not."""
    cdef Py_ssize_t i, done = 0
    cdef Count count
    drop_ranking(bins)
    bins.unread += source.count
    if source.level > bins.level:
        coarsen(bins, source.level, room)
    if source.level and not source.steps.counts:
        free_steps(&bins.steps)
    for i in range(bins.steps.size if source.level else 0):
        count = step_weight(&source.steps, i)
        add_to_step(&bins.steps, i, as_faded(count) if to_faded else count, room.is_faded)
    for i in range(2):
        count = source.stored[i]
        bump(&bins.stored[i], as_faded(count) if to_faded else count, room.is_faded)
    while done < source.capacity:
        add_slots(bins, source, done, min(done + CHUNK, source.capacity), to_faded, room)
        done += CHUNK
    fit(bins, room)


cdef inline void add_slots(
    Bins* bins, const Bins* source, Py_ssize_t start, Py_ssize_t stop, bint to_faded, const Room* room
) noexcept:
    cdef const int64_t* used[CHUNK]
    cdef Py_ssize_t i, count = 0
    cdef Count negatives, positives
    cdef int64_t* slot
    for i in range(start, stop):
        used[count] = slot_at(source, i)
        count += slot_at(source, i)[0] != 0
    for i in range(count):
        prefetch(slot_at(bins, home(bins, bin_of(used[i][0], bins.level))))
    for i in range(count):
        negatives = weight_in(used[i], is_wide(source), 0)
        positives = weight_in(used[i], is_wide(source), 1)
        if to_faded:
            negatives, positives = as_faded(negatives), as_faded(positives)
        if bins.level and not source.level and bins.steps.counts:
            add_to_steps(bins, used[i][0], negatives, positives, room)
        slot = claim(bins, bin_of(used[i][0], bins.level))
        add_to_slot(bins, slot, 0, negatives, room.is_faded)
        add_to_slot(bins, slot, 1, positives, room.is_faded)
        if bins.count > crowded(bins, room):
            fit(bins, room)


cdef void vacate(Bins* bins, Py_ssize_t gap) noexcept:
    if is_wide(bins):
        free_slot(bins, gap, sizeof(Wide))
    else:
        free_slot(bins, gap, sizeof(Narrow))


cdef bint take_out(Bins* bins, int64_t key, int side, Count weight, Mode mode) noexcept:
    if bins.count == 0:
        return False
    cdef Py_ssize_t i = find(bins, key)
    cdef int64_t* slot = slot_at(bins, i)
    cdef bint wide = is_wide(bins)
    if less(weight_in(slot, wide, side), weight) or (weight.frac and not wide):
        return False
    if mode == REMOVE:
        add_to_slot(bins, slot, side, negated(weight), False)
        bump(&bins.stored[side], negated(weight), False)
        note_change(bins, key, side, -<int64_t>weight.whole)
        if is_zero(weight_in(slot, wide, 0)) and is_zero(weight_in(slot, wide, 1)):
            vacate(bins, i)
    return True


cdef int build_ranking(Bins* bins) except -1:
    cdef Ranking* ranking = new_ranking(2 * bins.count + 256)
    cdef Py_ssize_t i
    cdef Narrow* slot
    cdef int side
    for i in range(bins.capacity):
        slot = <Narrow*>slot_at(bins, i)
        for side in range(2):
            if slot.weight[side]:
                rank(ranking, slot.key, bins.level, side, slot.weight[side])
    bins.ranking = ranking
    return 0


cdef object sorted_keys(const Bins* bins, bint with_zero):
    keys = np.zeros(bins.count + 1, np.int64)
    cdef int64_t* out = <int64_t*>memory(keys)
    cdef Py_ssize_t i, count = 0
    for i in range(bins.capacity):
        out[count] = slot_at(bins, i)[0]
        count += out[count] != 0
    if not with_zero:
        keys = keys[:count]
    keys.sort()
    return keys


cdef inline const int64_t* listed_slot(
    const Bins* bins, const int64_t* keys, Py_ssize_t i, Py_ssize_t n
) noexcept:
    """The slot of the i-th of n keys that are read in turn, or NULL for the key 0."""
    if i + AHEAD < n:
        prefetch(slot_at(bins, home(bins, keys[i + AHEAD])))
    return slot_at(bins, find(bins, keys[i])) if keys[i] else NULL


cdef tuple listed(const Bins* bins, const Count* zero):
    """Sorted keys, and each one's two counts. `zero` has those of the key 0, if it is wanted."""
    keys = sorted_keys(bins, zero != NULL)
    cdef Py_ssize_t i, n = len(keys)
    words = np.empty((n, 2, 2), np.uint64)
    cdef int64_t* key = <int64_t*>memory(keys)
    cdef Count* out = <Count*>memory(words)
    cdef const int64_t* slot
    cdef int side
    for i in range(n):
        slot = listed_slot(bins, key, i, n)
        for side in range(2):
            out[2 * i + side] = weight_in(slot, is_wide(bins), side) if slot else zero[side]
    return keys, words


cdef tuple listed_weights(const Bins* bins, const Count* zero, bint is_faded):
    """The same with the counts as floats."""
    keys = sorted_keys(bins, zero != NULL)
    cdef Py_ssize_t i, n = len(keys)
    weights = np.empty((n, 2))
    cdef int64_t* key = <int64_t*>memory(keys)
    cdef double* out = <double*>memory(weights)
    cdef Count count
    cdef const int64_t* slot
    cdef int side
    for i in range(n):
        slot = listed_slot(bins, key, i, n)
        for side in range(2):
            if slot and not is_wide(bins):
                out[2 * i + side] = (<Narrow*>slot).weight[side]
            else:
                count = (<Wide*>slot).weight[side] if slot else zero[side]
                out[2 * i + side] = to_double(count, is_faded)
    return keys, weights


cdef object sorted_side(const Bins* bins, int side, Py_ssize_t zeros):
    """The key of each sample on one side of narrow bins, in order, and then one above them all."""
    cdef Py_ssize_t i, count = 0, size = bins.stored[side].whole + zeros
    keys = np.empty(size + 1, np.int64)
    cdef int64_t* out = <int64_t*>memory(keys)
    cdef const Narrow* slots = <Narrow*>bins.slots
    cdef uint32_t copy
    for i in range(bins.capacity):
        out[count] = slots[i].key
        if slots[i].weight[side] > 1:
            for copy in range(1, slots[i].weight[side]):
                out[count + copy] = slots[i].key
        count += slots[i].weight[side]
    memset(out + count, 0, 8 * zeros)
    out[size] = INT64_MAX
    keys.sort()
    return keys
