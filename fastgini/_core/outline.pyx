"""The top of a tree, with all that lies below it added up."""

from libc.stdint cimport int32_t

from fastgini._core.records cimport CountRecord, NodeRecord

import numpy as np


def top(const NodeRecord[::1] nodes, Py_ssize_t max_depth):
    """(kept, place, n_hidden) of the nodes down to `max_depth`.

    `place` is where each node is found among the kept ones. A deeper node has the place of its
    last ancestor that is kept, and is counted in that one's `n_hidden`.
    """
    cdef Py_ssize_t node, above, n = nodes.shape[0], n_kept = 1
    arrays = np.empty((4, n), np.int32)
    cdef int32_t[:, ::1] view = arrays
    cdef int32_t[::1] kept = view[0], place = view[1], n_hidden = view[2], depth = view[3]
    kept[0] = place[0] = n_hidden[0] = depth[0] = 0
    for node in range(1, n):
        above = place[nodes[node].parent]
        if depth[above] < max_depth:
            kept[n_kept], n_hidden[n_kept], depth[n_kept] = node, 0, depth[above] + 1
            place[node] = n_kept
            n_kept += 1
        else:
            place[node] = above
            n_hidden[above] += 1
    return arrays[0, :n_kept], arrays[1], arrays[2, :n_kept]


def gather(
    const CountRecord[::1] counts,
    const int32_t[::1] place,
    const int32_t[::1] column,
    double[:, ::1] totals,
):
    """Add each count to `totals[place[node], column[label]]`, if there is such a column."""
    cdef Py_ssize_t i, at
    for i in range(counts.shape[0]):
        at = column[counts[i].label]
        if 0 <= at < totals.shape[1]:
            totals[place[counts[i].node], at] += counts[i].weight
