# A running count of rightly ordered pairs, for a ROC AUC that is read after every sample.
#
# It is a cache of one class's bins, for whole weights. It is a digital search tree: each node holds
# one key, and the path to it follows that key's bits from the top, so it never needs balancing.
# Nodes are not removed. When they run out, the cache is dropped and the next read builds another.

from libc.stdint cimport int64_t, uint32_t


# The same bins in order of score, for an average precision that is read as often.
cdef struct Order:
    Py_ssize_t size
    int64_t* keys  # NULL until it is wanted
    double* weights  # the negatives and the positives of each key in turn
    int64_t at_zero[2]  # as of the last read, since no change says what has the score 0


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


cdef Ranking* new_ranking(Py_ssize_t room) except NULL
cdef void rank(Ranking* ranking, int64_t key, int level, int side, int64_t weight) noexcept
cdef int start_order(Order* order, Py_ssize_t room, keys, weights) except -1
cdef void set_zeros(Order* order, int side, int64_t weight) noexcept
