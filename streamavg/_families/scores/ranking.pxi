# A running count of rightly ordered pairs, for a ROC AUC that is read after every sample.
#
# It is a cache of one class's bins, for whole weights. It is a digital search tree: each node holds
# one key, and the path to it follows that key's bits from the top, so it never needs balancing.
# Nodes are not removed. When they run out, the cache is dropped and the next read builds another.

cdef struct Node:
    int64_t key
    uint32_t own[2]  # negatives and positives
    uint32_t left[2]  # those under the left child
    uint32_t child[2]  # 0 for none


cdef struct Ranking:
    Py_ssize_t used, room
    int64_t total[2]
    int64_t below_zero[2]
    int64_t ordered  # 2 for each pair whose positive is in a higher bin, and 1 for each tie
    int64_t unsure  # the pairs within a shared bin
    Node* nodes
    Order order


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
