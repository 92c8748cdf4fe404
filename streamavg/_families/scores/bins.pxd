# One class's bins: a hash table, with linear probing, from a key to the weight of its negatives
# (side 0) and positives (side 1). The key 0 marks a free slot, so scores of 0 are never stored.
# They are what is left of the totals, and a class that appears late needs no backfill.
#
# Only `reserve` allocates, and it changes nothing that a reader can see.

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from streamavg._core.count cimport Count, bump, exact, negated
from streamavg._families.scores.keys cimport TOP_LEVEL, TOP_LEVEL_BINS, bin_of
from streamavg._families.scores.ranking cimport Ranking, rank
from streamavg._families.scores.steps cimport Cuts, Steps, add_score, holds_score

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
    Steps steps  # counted from level 1 on. None there means that a stored table came without.
    Ranking* ranking
    int64_t unread  # changes since the ROC AUC was read
    Py_ssize_t coming  # how many changes the plan that is being made has for it


cdef struct Room:
    # What a change may need. `spare` holds the slots of a table while it is coarsened.
    Py_ssize_t limit
    char* spare
    bint is_faded
    Cuts cuts


cdef inline bint is_wide(const Bins* bins) noexcept:
    return bins.stride == sizeof(Wide)


cdef inline int64_t* slot_at(const Bins* bins, Py_ssize_t i) noexcept:
    return <int64_t*>(bins.slots + i * bins.stride)


cdef inline Py_ssize_t home(const Bins* bins, int64_t key) noexcept:
    """Neighbouring shared bins get consecutive numbers, which this hash spreads most evenly."""
    return (<uint64_t>(key >> (bins.level + 1)) * <uint64_t>0x9E3779B97F4A7C15ULL) >> bins.shift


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


cdef inline void free_slot(Bins* bins, Py_ssize_t gap, size_t stride) noexcept:
    """Free a slot, and move back the keys that had to probe past it. The stride is a constant."""
    cdef Py_ssize_t mask = bins.capacity - 1, i = (gap + 1) & mask
    cdef char* slots = bins.slots
    while slot_at(bins, i)[0]:
        if (i - home(bins, slot_at(bins, i)[0])) & mask >= (i - gap) & mask:
            memcpy(slots + gap * stride, slots + i * stride, stride)
            gap = i
        i = (i + 1) & mask
    memset(slots + gap * stride, 0, stride)
    bins.count -= 1


cdef inline void drop_ranking(Bins* bins) noexcept:
    if bins.ranking:
        PyMem_Free(bins.ranking.order.keys)
    PyMem_Free(bins.ranking)
    bins.ranking = NULL


cdef inline Py_ssize_t reserve(Bins* bins, Py_ssize_t coming, bint wide, const Room* room) except -1:
    """Make room for this many more keys. Returns how many the table may hold at once."""
    cdef Py_ssize_t most = bins.count + coming
    cdef Py_ssize_t usual = min(most, max(room.limit, bins.count * (bins.level == TOP_LEVEL)))
    cdef Py_ssize_t needed = max(2 * usual, min(most + 1, <Py_ssize_t>TOP_LEVEL_BINS))
    if needed > bins.capacity or (wide and not is_wide(bins)):
        move_slots(bins, max(needed, bins.capacity), wide or is_wide(bins), room)
    return min(most, bins.capacity)


cdef inline void fit(Bins* bins, const Room* room) noexcept:
    if bins.count > room.limit and bins.level < TOP_LEVEL:
        coarsen(bins, bins.level + 1, room)


cdef inline Py_ssize_t crowded(const Bins* bins, const Room* room) noexcept:
    """Within one change a table may grow to this count, so that it skips the levels between."""
    if bins.level == TOP_LEVEL:
        return bins.capacity
    return max(room.limit, bins.capacity - bins.capacity // 4 - 1)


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


cdef inline bint count_score(
    Bins* bins, double score, int64_t key, int side, Count weight, Mode mode, const Room* room
) noexcept:
    """`change` for a score and its key, in the steps too."""
    cdef Count by = weight if mode == ADD else negated(weight)
    if bins.level and bins.steps.counts:
        if mode != CHECK:
            add_score(&bins.steps, room.cuts, score, side, by, room.is_faded)
        elif not holds_score(&bins.steps, room.cuts, score, side, weight):
            return False
    return change(bins, key, side, weight, mode, room)


cdef void free_bins(Bins* bins) noexcept
cdef int copy_bins(Bins* bins, const Bins* source) except -1
cdef void scale_bins(Bins* bins, double factor) noexcept
cdef int move_slots(Bins* bins, Py_ssize_t needed, bint wide, const Room* room) except -1
cdef void add_bins(Bins* bins, const Bins* source, bint to_faded, const Room* room) noexcept
cdef void coarsen(Bins* bins, int level, const Room* room) noexcept
cdef void vacate(Bins* bins, Py_ssize_t gap) noexcept
cdef bint take_out(Bins* bins, int64_t key, int side, Count weight, Mode mode) noexcept
cdef int build_ranking(Bins* bins) except -1
cdef tuple listed(const Bins* bins, const Count* zero)
cdef tuple listed_weights(const Bins* bins, const Count* zero, bint is_faded)
cdef object sorted_side(const Bins* bins, int side, Py_ssize_t zeros)
