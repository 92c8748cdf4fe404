# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Caches for a ROC AUC or an average precision that is read after every sample."""

from libc.stdint cimport INT64_MIN, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

from streamavg._core.memory cimport View, resized, view, zeroed
from streamavg._families.scores.keys cimport is_shared


cdef Ranking* new_ranking(Py_ssize_t room) except NULL:
    cdef Ranking* ranking = <Ranking*>zeroed(1, sizeof(Ranking) + room * sizeof(Node))
    ranking.nodes, ranking.used, ranking.room = <Node*>(ranking + 1), 1, room  # the root's key is 0
    return ranking


cdef void rank(Ranking* ranking, int64_t key, int level, int side, int64_t weight) noexcept:
    """Add a weight, which may be negative, to one side of a bin. There must be a spare node."""
    cdef uint64_t path = <uint64_t>key ^ <uint64_t>INT64_MIN
    cdef Node* node = ranking.nodes
    cdef int other = 1 - side
    cdef uint32_t right, below = 0
    while node.key != key:
        right = path >> 63
        path <<= 1
        below += (node.own[other] & -<uint32_t>(node.key < key)) + (node.left[other] & -right)
        node.left[side] += <uint32_t>weight & (right - 1)
        if not node.child[right]:
            node.child[right] = ranking.used
            ranking.nodes[ranking.used].key = key
            ranking.used += 1
        node = ranking.nodes + node.child[right]
    cdef int64_t tied = node.own[other]
    node.own[side] += <uint32_t>weight
    while True:  # the keys under this node lie on both sides of it
        right = path >> 63
        path <<= 1
        below += node.left[other] & -right
        if not node.child[right]:
            break
        node = ranking.nodes + node.child[right]
        below += node.own[other] & -<uint32_t>(node.key < key)
    cdef int64_t beaten = below if side else ranking.total[other] - below - tied
    ranking.ordered += weight * (2 * beaten + tied)
    ranking.total[side] += weight
    if ranking.order.keys:
        reorder(&ranking.order, key, side, weight)
    if key < 0:
        ranking.below_zero[side] += weight
    if is_shared(key, level):
        ranking.unsure += weight * tied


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


cdef void set_zeros(Order* order, int side, int64_t weight) noexcept:
    if weight != order.at_zero[side]:
        reorder(order, 0, side, weight - order.at_zero[side])
        order.at_zero[side] = weight
