"""Loops for listing and applying splits, outside the search."""

from libc.math cimport NAN, log2
from libc.stdint cimport int32_t

from fastgini._core.buffers cimport address
from fastgini._core.impurity cimport impurity_finish, impurity_term
from fastgini._core.records cimport GO_LEFT, CountRecord, NodeRecord
from fastgini._core.table cimport Column, Table, value_of

import numpy as np


def values_of(Table table, Py_ssize_t feature, const int32_t[::1] ranks):
    """The values of what `table.ranks(feature)` returned, with NaN for the missing rank."""
    cdef const Column* column = table.columns + feature
    result = np.empty(ranks.shape[0])
    cdef double[::1] values = result
    cdef Py_ssize_t i
    for i in range(ranks.shape[0]):
        values[i] = NAN if ranks[i] == column.missing else value_of(column, ranks[i])
    return result


def read_stump(nodes, count_records, Py_ssize_t n_classes, bint entropy):
    """(feature, threshold, missing_left, rows, counts, weights, impurities) of a tree of three
    nodes. The last four have an entry for each node."""
    cdef const NodeRecord* root = <NodeRecord*>address(nodes.view(np.uint8))
    cdef const CountRecord* records = <CountRecord*>address(count_records.view(np.uint8))
    table = np.zeros((3, n_classes))
    cdef double* counts = <double*>address(table)
    cdef double[3] weights = [0, 0, 0]
    cdef double[3] impurities
    cdef double terms
    cdef Py_ssize_t i, node
    for i in range(len(count_records)):
        for node in (0, records[i].node):
            counts[node * n_classes + records[i].label] += records[i].weight
            weights[node] += records[i].weight
    for node in range(3):
        terms = 0
        for i in range(n_classes):
            terms += impurity_term(entropy, counts[node * n_classes + i], weights[node])
        impurities[node] = impurity_finish(entropy, terms, weights[node])
    rows = root.rows, root[1].rows, root[2].rows
    return root.feature, root.threshold, root.missing == GO_LEFT, rows, table, weights, impurities


def running_impurities(
    const int32_t[:] labels, const double[:] weights, Py_ssize_t n_classes, bint entropy
):
    """Entry i is the impurity of the first i + 1 rows, whose weights are whole and above 0.

    With `terms` the sum over the classes of c * c, gini is 1 - terms / (w * w); with the sum of
    c * log2(c), entropy is log2(w) - terms / w. A row changes one term.
    """
    result = np.zeros(labels.shape[0])
    cdef double[::1] impurities = result
    cdef double[::1] counts = np.zeros(n_classes), class_terms = np.zeros(n_classes)
    cdef double weight = 0, terms = 0, lost = 0, count, term, step, impurity
    cdef Py_ssize_t i
    with nogil:
        for i in range(labels.shape[0]):
            weight += weights[i]
            count = counts[labels[i]] + weights[i]
            term = count * (log2(count) if entropy else count)
            # Kahan's sum: a million plain additions would lose three digits.
            step = (term - class_terms[labels[i]]) - lost
            lost = ((terms + step) - terms) - step
            terms += step
            counts[labels[i]], class_terms[labels[i]] = count, term
            if count < weight:
                impurity = log2(weight) - terms / weight if entropy else 1 - terms / weight**2
                impurities[i] = max(impurity, 0.0)
    return result
