# One class's bins: a hash table, with linear probing, from a key to the weight of its negatives
# (side 0) and positives (side 1). The key 0 marks a free slot, so scores of 0 are never stored.
# They are what is left of the totals, and a class that appears late needs no backfill.
#
# Only `reserve` allocates, and it changes nothing that a reader can see.

cdef enum Mode:
    ADD
    REMOVE
    CHECK  # change nothing, and find out whether REMOVE could be done

cdef enum:
    MOST_UNREAD = 1024  # after more changes than this without a read, a Ranking is not worth keeping


cdef struct Narrow:  # while the weights are whole and their total is below 2**31
    int64_t key
    uint32_t weight[2]


cdef struct Wide:
    int64_t key
    Count weight[2]


cdef struct Bins:
    char* slots
    Py_ssize_t capacity, count  # the capacity is 0 or a power of two
    Py_ssize_t stride  # the size of a slot
    int shift, level
    Count stored[2]  # each side's weight over all the slots
    Ranking* ranking
    int64_t unread  # changes since the ROC AUC was read
    Py_ssize_t coming  # how many changes the plan that is being made has for it


cdef struct Room:
    # What a change may need. `spare` holds the slots of a table while it is coarsened.
    Py_ssize_t limit
    char* spare
    bint is_faded


cdef inline bint is_wide(const Bins* bins) noexcept:
    return bins.stride == sizeof(Wide)


cdef inline int64_t* slot_at(const Bins* bins, Py_ssize_t i) noexcept:
    return <int64_t*>(bins.slots + i * bins.stride)


cdef inline Py_ssize_t home(const Bins* bins, int64_t key) noexcept:
    return (<uint64_t>(key >> bins.level) * <uint64_t>0x9E3779B97F4A7C15ULL) >> bins.shift


cdef inline Py_ssize_t find(const Bins* bins, int64_t key) noexcept:
    """The slot that has this key, or the free one where it would go."""
    return find_from(bins, key, home(bins, key))


cdef inline Py_ssize_t find_from(const Bins* bins, int64_t key, Py_ssize_t i) noexcept:
    cdef int64_t found = slot_at(bins, i)[0]
    while min(<uint64_t>found, <uint64_t>(found ^ key)):  # one test: a new key is hard to predict
        i = (i + 1) & (bins.capacity - 1)
        found = slot_at(bins, i)[0]
    return i


cdef inline Count weight_in(const int64_t* slot, bint wide, int side) noexcept:
    return (<Wide*>slot).weight[side] if wide else exact((<Narrow*>slot).weight[side], 0)


cdef inline void add_to_slot(Bins* bins, int64_t* slot, int side, Count by, bint is_faded) noexcept:
    if is_wide(bins):
        bump(&(<Wide*>slot).weight[side], by, is_faded)
    else:
        (<Narrow*>slot).weight[side] += <uint32_t>by.whole


cdef inline int64_t* claim(Bins* bins, int64_t key) noexcept:
    cdef int64_t* slot = slot_at(bins, find(bins, key))
    bins.count += slot[0] == 0
    slot[0] = key
    return slot


cdef inline void add_slot(Bins* bins, const int64_t* source, bint wide, bint is_faded) noexcept:
    cdef int64_t* slot = claim(bins, bin_of(source[0], bins.level))
    add_to_slot(bins, slot, 0, weight_in(source, wide, 0), is_faded)
    add_to_slot(bins, slot, 1, weight_in(source, wide, 1), is_faded)


cdef inline void drop_ranking(Bins* bins) noexcept:
    if bins.ranking:
        PyMem_Free(bins.ranking.order.keys)
    PyMem_Free(bins.ranking)
    bins.ranking = NULL


cdef void free_bins(Bins* bins) noexcept:
    drop_ranking(bins)
    PyMem_Free(bins.slots)
    memset(bins, 0, sizeof(Bins))


cdef int copy_bins(Bins* bins, const Bins* source) except -1:
    cdef void* slots = copied(source.slots, source.capacity, source.stride) if source.slots else NULL
    bins[0] = source[0]
    bins.slots, bins.ranking, bins.unread = <char*>slots, NULL, MOST_UNREAD
    return 0


cdef inline Py_ssize_t reserve(Bins* bins, Py_ssize_t coming, bint wide, const Room* room) except -1:
    """Make room for this many more keys. Returns how many the table may hold at once."""
    cdef Py_ssize_t most = bins.count + coming
    cdef Py_ssize_t usual = min(most, max(room.limit, bins.count))
    cdef Py_ssize_t needed = max(2 * usual, min(most + 1, <Py_ssize_t>TOP_LEVEL_BINS))
    if needed > bins.capacity or (wide and not is_wide(bins)):
        move_slots(bins, max(needed, bins.capacity), wide or is_wide(bins), room.is_faded)
    return min(most, bins.capacity)


cdef int move_slots(Bins* bins, Py_ssize_t needed, bint wide, bint is_faded) except -1:
    cdef Bins old = bins[0]
    cdef Py_ssize_t i, stride = sizeof(Wide) if wide else sizeof(Narrow)
    cdef int bits = 2
    while <Py_ssize_t>1 << bits < needed:
        bits += 1
    bins.slots = <char*>zeroed(<Py_ssize_t>1 << bits, stride)
    bins.capacity, bins.shift, bins.stride, bins.count = <Py_ssize_t>1 << bits, 64 - bits, stride, 0
    for i in range(old.capacity):
        if slot_at(&old, i)[0]:
            add_slot(bins, slot_at(&old, i), is_wide(&old), is_faded)
    PyMem_Free(old.slots)
    if wide:
        drop_ranking(bins)
    return 0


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
    cdef Py_ssize_t i, count = 0
    cdef bint was_exact = bins.level == 0
    cdef int too_fine = level - 1, fitting = TOP_LEVEL, tries = 0
    cdef int guess = first_level - 1 if level == 1 else level
    drop_ranking(bins)
    for i in range(bins.capacity):  # every slot is copied, and the next overwrites a free one
        if is_wide(bins):
            (<Wide*>room.spare)[count] = (<Wide*>bins.slots)[i]
        else:
            (<Narrow*>room.spare)[count] = (<Narrow*>bins.slots)[i]
        count += slot_at(bins, i)[0] != 0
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


cdef inline void fit(Bins* bins, const Room* room) noexcept:
    if bins.count > room.limit and bins.level < TOP_LEVEL:
        coarsen(bins, bins.level + 1, room)


cdef inline Py_ssize_t crowded(const Bins* bins, const Room* room) noexcept:
    """Within one change a table may grow to this count, so that it skips the levels between."""
    if bins.level == TOP_LEVEL:
        return bins.capacity
    return max(room.limit, bins.capacity - bins.capacity // 4 - 1)


cdef void vacate(Bins* bins, Py_ssize_t gap) noexcept:
    """Free a slot, and move back the keys that had to probe past it."""
    cdef Py_ssize_t mask = bins.capacity - 1, i = (gap + 1) & mask
    while slot_at(bins, i)[0]:
        if (i - home(bins, slot_at(bins, i)[0])) & mask >= (i - gap) & mask:
            memcpy(slot_at(bins, gap), slot_at(bins, i), bins.stride)
            gap = i
        i = (i + 1) & mask
    memset(slot_at(bins, gap), 0, bins.stride)
    bins.count -= 1


cdef inline void note_change(Bins* bins, int64_t key, int side, int64_t weight) noexcept:
    bins.unread += 1
    if bins.ranking:
        if bins.unread > MOST_UNREAD or bins.ranking.used == bins.ranking.room:
            drop_ranking(bins)
        else:
            rank(bins.ranking, key, bins.level, side, weight)


cdef inline bint change(
    Bins* bins, int64_t key, int side, Count weight, Mode mode, const Room* room
) noexcept:
    """Add a weight to the bin of a key other than 0, or take it out. False if it is not there.

    The caller ends its additions with `fit`.
    """
    key = bin_of(key, bins.level)
    if mode != ADD:
        return take_out(bins, key, side, weight, mode)
    add_to_slot(bins, claim(bins, key), side, weight, room.is_faded)
    bump(&bins.stored[side], weight, room.is_faded)
    note_change(bins, key, side, weight.whole)
    if bins.count > crowded(bins, room):
        fit(bins, room)
    return True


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
