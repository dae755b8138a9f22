"""Spreads a binary tree out as scikit-learn keeps it: all classes in every node."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from fastgini._core.impurity cimport impurity_finish, impurity_term
from fastgini._core.records cimport CountRecord, NodeRecord

import numpy as np

from fastgini._core.records import Missing

cdef enum:
    NO_CHILD = -1
    NO_TEST = -2

cdef uint8_t MISSING_LEFT = Missing.LEFT


def spread_tests(const NodeRecord[::1] nodes, records):
    """Set the children, tests and row counts of `records`. Returns the tree's depth."""
    cdef Py_ssize_t[:] left = records["left_child"], right = records["right_child"]
    cdef Py_ssize_t[:] feature = records["feature"], rows = records["n_node_samples"]
    cdef double[:] threshold = records["threshold"]
    cdef uint8_t[:] missing_left = records["missing_go_to_left"]
    cdef int32_t[::1] depth = np.zeros(nodes.shape[0], np.int32)
    cdef Py_ssize_t node, parent, deepest = 0
    cdef bint is_leaf
    with nogil:
        for node in range(nodes.shape[0]):
            is_leaf = nodes[node].feature < 0
            left[node] = right[node] = NO_CHILD
            feature[node] = NO_TEST if is_leaf else nodes[node].feature
            threshold[node] = NO_TEST if is_leaf else nodes[node].threshold
            missing_left[node] = not is_leaf and nodes[node].missing == MISSING_LEFT
            rows[node] = nodes[node].rows
            parent = nodes[node].parent
            if parent >= 0:
                if left[parent] == NO_CHILD:
                    left[parent] = node
                else:
                    right[parent] = node
                depth[node] = depth[parent] + 1
                deepest = max(deepest, depth[node])
    return deepest


cdef inline void to_shares(double* counts, Py_ssize_t n, double weight, bint entropy,
                           double* impurity) noexcept nogil:
    """Divide one output's counts by their weight, and add their impurity to that given."""
    cdef Py_ssize_t label
    cdef double terms = impurity[0] if entropy else 0  # entropy is one sum over all outputs
    for label in range(n):
        if counts[label] != 0:
            terms += impurity_term(entropy, counts[label], weight)
            counts[label] /= weight
    impurity[0] = max(0, impurity_finish(entropy, terms, weight)) + (0 if entropy else impurity[0])


def spread_counts(const NodeRecord[::1] nodes, const CountRecord[::1] counts, tuple n_classes,
                  bint entropy, double weight_scale, records):
    """Set the impurities and weights of `records`. Returns shares by node, output and class."""
    cdef Py_ssize_t n_outputs = len(n_classes), width = max(n_classes), size = n_outputs * width
    cdef Py_ssize_t i, node, output
    result = np.empty((nodes.shape[0], n_outputs, width))
    cdef double[:, :, ::1] values = result
    cdef double[:] impurity = records["impurity"], weight = records["weighted_n_node_samples"]
    cdef const Py_ssize_t[::1] classes = np.array(n_classes, np.intp)
    cdef double* own
    cdef double* above
    cdef Py_ssize_t label
    with nogil:
        memset(&values[0, 0, 0], 0, nodes.shape[0] * size * sizeof(double))
        for i in range(counts.shape[0]):
            output, label = 0, counts[i].label
            while label >= classes[output]:
                label -= classes[output]
                output += 1
            values[counts[i].node, output, label] = counts[i].weight
            if output == 0:
                weight[counts[i].node] += counts[i].weight
        for node in range(nodes.shape[0] - 1, -1, -1):
            own = &values[node, 0, 0]
            if node > 0:
                above = &values[nodes[node].parent, 0, 0]
                for i in range(size):
                    above[i] += own[i]
                weight[nodes[node].parent] += weight[node]
            for output in range(n_outputs):
                to_shares(own + output * width, width, weight[node], entropy, &impurity[node])
            impurity[node] /= n_outputs
            weight[node] *= weight_scale
    return result
