"""Walks over a tree in which every node comes after its parent."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from fastgini._core.impurity cimport impurity_finish, impurity_term
from fastgini._core.records cimport CountRecord, NodeRecord

import numpy as np

from fastgini._core.records import COUNT

cdef enum:
    # For a class with a leaf among this many nodes, a pass over all beats following its paths.
    COMMON_CLASS = 12

ctypedef fused index_t:
    int32_t
    int64_t


def depths(const NodeRecord[::1] nodes):
    """The number of splits above each node."""
    result = np.zeros(nodes.shape[0], np.int32)
    cdef int32_t[::1] depth = result
    cdef Py_ssize_t node
    for node in range(1, nodes.shape[0]):
        depth[node] = depth[nodes[node].parent] + 1
    return result


def add_up(const NodeRecord[::1] nodes, double[:, ::1] values):
    """Add each node's row of `values` to all its ancestors', in place."""
    cdef Py_ssize_t node, column
    with nogil:
        for node in range(nodes.shape[0] - 1, 0, -1):
            for column in range(values.shape[1]):
                values[nodes[node].parent, column] += values[node, column]


def loss_removed(const NodeRecord[::1] nodes, const double[::1] loss, Py_ssize_t n_features):
    """For each feature, the loss of the nodes that split on it, less their children's."""
    result, by_node = np.zeros(n_features + 1), np.array(loss)
    cdef double[::1] total = result, removed = by_node
    cdef Py_ssize_t node
    for node in range(1, nodes.shape[0]):
        removed[nodes[node].parent] -= loss[node]
    for node in range(nodes.shape[0]):
        total[nodes[node].feature + 1] += removed[node]  # the leaves' go to the first place
    return result[1:]


def children(const NodeRecord[::1] nodes):
    """(start, child): the children of node i, in order, are child[start[i]:start[i + 1]]."""
    cdef Py_ssize_t node, n = nodes.shape[0]
    starts, result = np.zeros(n + 1, np.int32), np.empty(n - 1, np.int32)
    cdef int32_t[::1] start = starts, child = result
    with nogil:
        for node in range(1, n):
            start[nodes[node].parent] += 1
        for node in range(n):
            start[node + 1] += start[node]
        for node in range(n - 1, 0, -1):
            start[nodes[node].parent] -= 1
            child[start[nodes[node].parent]] = node
    return starts, result


def preorder(const NodeRecord[::1] nodes):
    """The nodes in depth-first order, first child first."""
    cdef Py_ssize_t node, parent, n = nodes.shape[0]
    result = np.zeros(n, np.int32)
    cdef int32_t[::1] order = result, size = np.ones(n, np.int32), free = np.ones(n, np.int32)
    for node in range(n - 1, 0, -1):
        size[nodes[node].parent] += size[node]
    for node in range(1, n):
        parent = nodes[node].parent
        order[free[parent]] = node
        free[node] = free[parent] + 1
        free[parent] += size[node]
    return result


def write_paths(
    const NodeRecord[::1] nodes, const int32_t[:] ends, int64_t[::1] stops, index_t[::1] paths,
    int64_t first,
):
    """Write the nodes from the root to each of `ends`, numbered from `first`.

    Path i goes just before `paths[stops[i]]`, and `stops[i]` moves back to its start.
    """
    cdef Py_ssize_t i, at, node
    with nogil:
        for i in range(ends.shape[0]):
            node, at = ends[i], stops[i]
            while node >= 0:
                at -= 1
                paths[at], node = first + node, nodes[node].parent
            stops[i] = at


cdef class ClassTotals:
    """Carries the leaves' counts up the tree one class at a time.

    Time follows the classes that are present in the nodes, and memory the nodes alone.
    """

    cdef const NodeRecord[::1] nodes
    cdef const CountRecord[::1] counts  # sorted by label
    cdef Py_ssize_t done                # how many of them have been carried up
    cdef int32_t label                  # the current class
    cdef int32_t[::1] holders           # the nodes that may hold it, each after its parent
    cdef Py_ssize_t n_holders
    cdef int32_t[::1] last_label
    cdef double[::1] total

    def __init__(self, nodes, counts):
        self.nodes = nodes
        labels = counts["label"].astype(np.min_scalar_type(counts["label"].max(initial=0)))
        self.counts = counts.take(np.argsort(labels, kind="stable"))  # a radix sort, if narrow
        self.holders = np.empty(len(nodes), np.int32)
        self.last_label = np.full(len(nodes), -1, np.int32)
        self.total = np.empty(len(nodes))

    cdef void add_path(self, Py_ssize_t node) noexcept nogil:
        """List the node and those of its ancestors that are not listed yet, top first."""
        cdef Py_ssize_t top = self.n_holders, bottom
        while node >= 0 and self.last_label[node] != self.label:
            self.last_label[node] = self.label
            self.total[node] = 0
            self.holders[self.n_holders] = node
            self.n_holders += 1
            node = self.nodes[node].parent
        bottom = self.n_holders - 1
        while top < bottom:
            self.holders[top], self.holders[bottom] = self.holders[bottom], self.holders[top]
            top += 1
            bottom -= 1

    cdef bint next_class(self, int32_t end_label) noexcept nogil:
        """Move on to the next class below `end_label`, if there is one."""
        cdef Py_ssize_t i, n = self.counts.shape[0], n_nodes = self.nodes.shape[0]
        if self.done == n or self.counts[self.done].label >= end_label:
            return False
        self.label = self.counts[self.done].label
        self.n_holders = 0
        i = self.done + n_nodes // COMMON_CLASS
        cdef bint is_common = i < n and self.counts[i].label == self.label
        if is_common:
            for i in range(n_nodes):
                self.holders[i], self.total[i] = i, 0
            self.n_holders = n_nodes
        while self.done < n and self.counts[self.done].label == self.label:
            if not is_common:
                self.add_path(self.counts[self.done].node)
            self.total[self.counts[self.done].node] = self.counts[self.done].weight
            self.done += 1
        for i in range(self.n_holders - 1, 0, -1):
            self.total[self.nodes[self.holders[i]].parent] += self.total[self.holders[i]]
        return True

    def impurities(self, const double[::1] weight, end_labels, bint entropy):
        """Each node's impurity. `end_labels` gives one past each output's last label."""
        cdef Py_ssize_t i, node, n = self.nodes.shape[0]
        result = np.zeros(n)
        cdef double[::1] impurity = result, terms
        for end_label in end_labels:
            terms = np.zeros(n)
            if entropy:
                terms = result.copy()
                result[:] = 0
            while self.next_class(end_label):
                for i in range(self.n_holders):
                    node = self.holders[i]
                    terms[node] += impurity_term(entropy, self.total[node], weight[node])
            for node in range(n):
                if weight[node] > 0:
                    impurity[node] += max(0, impurity_finish(entropy, terms[node], weight[node]))
        return result / len(end_labels)

    def counts_in(self, const uint8_t[::1] wanted, int32_t end_label):
        """The count records of the wanted nodes, by label."""
        cdef Py_ssize_t i, node, size = 0
        cdef CountRecord[::1] found
        result = np.empty(0, COUNT)
        while self.next_class(end_label):
            if size + self.n_holders > len(result):
                result = np.concatenate([result, np.empty(size + self.n_holders, COUNT)])
                found = result
            for i in range(self.n_holders):
                node = self.holders[i]
                found[size] = CountRecord(node, self.label, self.total[node])
                size += (wanted[node] != 0) & (self.total[node] > 0)
        return result[:size]
