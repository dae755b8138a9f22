"""Loops for listing and applying splits, outside the search."""

from libc.math cimport NAN, log2
from libc.stdint cimport int32_t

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
