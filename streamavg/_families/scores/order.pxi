# One class's bins kept in order of score, for an average precision that is read after every sample.
# It is a cache that belongs to a Ranking, and has room for as many keys.

from libc.string cimport memmove


cdef struct Order:
    Py_ssize_t size
    int64_t* keys  # NULL until it is wanted
    double* weights  # the negatives and the positives of each key in turn
    int64_t at_zero[2]  # as of the last read, since no change says what has the score 0


cdef int start_order(Order* order, Py_ssize_t room, keys, weights) except -1:
    """From a class's sorted keys, without 0, and their weights."""
    cdef View held = view(keys, 8), sides = view(weights, 16, held.size)
    order.keys = <int64_t*>resized(NULL, room, 24)
    order.weights, order.size = <double*>(order.keys + room), held.size
    memcpy(order.keys, held.data, 8 * held.size)
    memcpy(order.weights, sides.data, 16 * held.size)
    return 0


cdef void reorder(Order* order, int64_t key, int side, int64_t weight) noexcept:
    """Add a weight, which may be negative, to one side of a bin."""
    cdef Py_ssize_t i = 0, half, rest = order.size
    while rest:
        half = rest // 2
        if order.keys[i + half] < key:
            i, rest = i + half + 1, rest - half - 1
        else:
            rest = half
    if i == order.size or order.keys[i] != key:
        move_tail(order, i, i + 1)
        order.keys[i], order.weights[2 * i], order.weights[2 * i + 1] = key, 0, 0
    order.weights[2 * i + side] += weight
    if not (order.weights[2 * i] or order.weights[2 * i + 1]):
        move_tail(order, i + 1, i)


cdef inline void move_tail(Order* order, Py_ssize_t start, Py_ssize_t to) noexcept:
    memmove(order.keys + to, order.keys + start, 8 * (order.size - start))
    memmove(order.weights + 2 * to, order.weights + 2 * start, 16 * (order.size - start))
    order.size += to - start


cdef inline void set_zeros(Order* order, int side, int64_t weight) noexcept:
    if weight != order.at_zero[side]:
        reorder(order, 0, side, weight - order.at_zero[side])
        order.at_zero[side] = weight
