"""The top of a tree, found in one pass."""

from libc.stdint cimport int32_t

from fastgini._core.records cimport NodeRecord

import numpy as np


def top(const NodeRecord[::1] nodes, Py_ssize_t max_depth):
    """(kept, place): the nodes down to `max_depth`, and where each node is found among them.

    A deeper node has the place of its last ancestor that is kept.
    """
    cdef Py_ssize_t node, above, n = nodes.shape[0], n_kept = 1
    kept_nodes, places = np.empty(n, np.int32), np.empty(n, np.int32)
    cdef int32_t[::1] kept = kept_nodes, place = places, depth = np.empty(n, np.int32)
    kept[0] = place[0] = depth[0] = 0
    for node in range(1, n):
        above = place[nodes[node].parent]
        if depth[above] < max_depth:
            kept[n_kept], depth[n_kept], place[node] = node, depth[above] + 1, n_kept
            n_kept += 1
        else:
            place[node] = above
    return kept_nodes[:n_kept], places
