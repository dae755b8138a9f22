"""A tree's records to and from narrow columns, and the check of what the other loops trust."""

from libc.math cimport fabs, isnan
from libc.stdint cimport int32_t, int64_t, uint32_t

from fastgini._core.records cimport (
    BRANCHES, EXACT, LEAF, ROUNDED, STOP, SUBSET, CategoryRecord, CountRecord, NodeRecord,
)

import numpy as np

from fastgini._core.records import CATEGORY, COUNT, NODE

cdef enum:  # the columns of whole numbers, in the order of _tree.storage.COLUMNS
    KIND, PARENT, ROWS, LISTED, FEATURE, MISSING, LABEL, CODE, N_WHOLE

cdef enum:
    CODE_LIMIT = 1 << 24  # a category's code must be exact in a float32

# Far beyond what a fit gives, and far enough inside a double's range that sums and shares of
# weights stay finite.
cdef double MIN_WEIGHT = 1e-290, MAX_WEIGHT = 1e290
# The outputs of a leaf add up the same rows, in different orders.
cdef double OUTPUT_TOLERANCE = 1e-6

cdef object U1 = np.dtype("u1"), U2 = np.dtype("u2"), U4 = np.dtype("u4"), F4 = np.dtype("f4")


cdef inline bint has_threshold(uint32_t kind) noexcept nogil:
    return kind == ROUNDED or kind == EXACT


cdef object narrowest_whole(const uint32_t* values, Py_ssize_t n):
    cdef uint32_t bits = 0
    cdef Py_ssize_t i
    for i in range(n):
        bits |= values[i]
    return U1 if bits < 1 << 8 else U2 if bits < 1 << 16 else U4


cdef object narrowed_real(column, const double* values, Py_ssize_t n):
    """The first `n` of a column in the narrowest type that holds each of them exactly."""
    cdef uint32_t bits = 0
    cdef Py_ssize_t i
    for i in range(n):
        if not (0 <= values[i] <= 4294967295.0 and <uint32_t>values[i] == values[i]):
            break
        bits |= <uint32_t>values[i]
    else:
        return column[:n].astype(narrowest_whole(&bits, 1))
    for i in range(n):
        if <float>values[i] != values[i]:
            return column[:n]
    return column[:n].astype(F4)


def to_columns(
    const NodeRecord[::1] nodes,
    const CountRecord[::1] counts,
    const CategoryRecord[::1] categories,
):
    """The first ten of `_tree.storage.COLUMNS`, each as narrow as its values allow."""
    cdef Py_ssize_t i, n = nodes.shape[0], n_splits = 0, n_thresholds = 0
    cdef Py_ssize_t n_counts = counts.shape[0], n_categories = categories.shape[0]
    wholes = np.empty((N_WHOLE, max(n, n_counts, n_categories)), U4)
    reals = np.empty((2, max(n, n_counts)))
    cdef uint32_t[:, ::1] whole = wholes
    cdef double[:, ::1] real = reals
    for i in range(n):
        whole[KIND, i] = nodes[i].kind
        whole[PARENT, i] = nodes[i].parent + 1
        whole[ROWS, i] = nodes[i].rows
        whole[LISTED, i] = 0
        whole[FEATURE, n_splits] = nodes[i].feature
        whole[MISSING, n_splits] = nodes[i].missing
        n_splits += nodes[i].kind != LEAF
        real[0, n_thresholds] = nodes[i].threshold
        n_thresholds += has_threshold(nodes[i].kind)
    for i in range(n_counts):
        whole[LISTED, counts[i].node] += 1
        whole[LABEL, i] = counts[i].label
        real[1, i] = counts[i].weight
    for i in range(n_categories):
        whole[LISTED, categories[i].node] += 1
        whole[CODE, i] = categories[i].code

    cdef Py_ssize_t[N_WHOLE] size = [n, n, n, n, n_splits, n_splits, n_counts, n_categories]
    columns = [
        wholes[i, :size[i]].astype(narrowest_whole(&whole[i, 0], size[i])) for i in range(N_WHOLE)
    ]
    columns.append(narrowed_real(reals[0], &real[0, 0], n_thresholds))
    columns.append(narrowed_real(reals[1], &real[1, 0], n_counts))
    return columns


def from_columns(columns):
    """(nodes, counts, categories) from what `to_columns` gave. Only the lengths are checked."""
    cdef Py_ssize_t i, j, n = len(columns[KIND]), n_splits = 0, n_thresholds = 0
    cdef int64_t n_counts = 0, n_categories = 0
    lengths = [len(column) for column in columns]
    # One spare entry lets the loops read ahead without a branch.
    wholes = np.zeros((N_WHOLE, max(lengths) + 1), U4)
    reals = np.zeros((2, max(lengths) + 1))
    for i in range(N_WHOLE):
        wholes[i, :lengths[i]] = columns[i]
    for i in range(2):
        reals[i, :lengths[N_WHOLE + i]] = columns[N_WHOLE + i]
    cdef const uint32_t[:, ::1] whole = wholes
    cdef const double[:, ::1] real = reals

    for i in range(n):
        n_splits += whole[KIND, i] != LEAF
        n_thresholds += has_threshold(whole[KIND, i])
        n_counts += whole[LISTED, i] * (whole[KIND, i] == LEAF)
        n_categories += whole[LISTED, i] * (whole[KIND, i] != LEAF)
    if lengths != [n] * 4 + [n_splits] * 2 + [n_counts, n_categories, n_thresholds, n_counts]:
        raise ValueError("a tree's arrays do not have the lengths that its nodes call for")

    records = np.zeros(n, NODE), np.empty(n_counts, COUNT), np.empty(n_categories, CATEGORY)
    cdef NodeRecord[::1] nodes = records[0]
    cdef CountRecord[::1] counts = records[1]
    cdef CategoryRecord[::1] categories = records[2]
    n_splits = n_thresholds = n_counts = n_categories = 0
    for i in range(n):
        nodes[i].kind = min(whole[KIND, i], 255u)
        nodes[i].parent = whole[PARENT, i] - 1u
        nodes[i].rows = whole[ROWS, i]
        if nodes[i].kind == LEAF:
            nodes[i].feature = -1
            for j in range(n_counts, n_counts + whole[LISTED, i]):
                counts[j] = CountRecord(i, whole[LABEL, j], real[1, j])
            n_counts += whole[LISTED, i]
            continue
        nodes[i].feature = whole[FEATURE, n_splits]
        nodes[i].missing = min(whole[MISSING, n_splits], 255u)
        n_splits += 1
        if has_threshold(nodes[i].kind):
            nodes[i].threshold = real[0, n_thresholds]
            n_thresholds += 1
        for j in range(n_categories, n_categories + whole[LISTED, i]):
            categories[j] = CategoryRecord(i, whole[CODE, j])
        n_categories += whole[LISTED, i]
    return records


cdef inline int require(bint holds, Py_ssize_t node, str fault) except -1:
    if not holds:
        raise ValueError(f"node {node} {fault}")
    return 0


cdef class Checker:
    """Goes through a tree's three arrays of records side by side."""

    cdef const NodeRecord[::1] nodes
    cdef const CountRecord[::1] counts
    cdef const CategoryRecord[::1] categories
    cdef Py_ssize_t count, category  # the first records of each kind that are not checked yet
    cdef const int64_t[::1] end_labels  # one past each output's last label

    def __init__(self, nodes, counts, categories, end_labels):
        self.nodes = nodes
        self.counts = counts
        self.categories = categories
        self.end_labels = end_labels

    cdef inline bint next_count_is(self, Py_ssize_t node, int64_t end_label) noexcept:
        return (
            self.count < self.counts.shape[0]
            and self.counts[self.count].node == node
            and self.counts[self.count].label < end_label
        )

    cdef int check_counts(self, Py_ssize_t node) except -1:
        cdef Py_ssize_t output
        cdef int32_t last_label = -1
        cdef double weight, total, first_total = 0
        for output in range(self.end_labels.shape[0]):
            total = 0
            while self.next_count_is(node, self.end_labels[output]):
                require(self.counts[self.count].label > last_label, node, "has labels out of order")
                last_label = self.counts[self.count].label
                weight = self.counts[self.count].weight
                require(MIN_WEIGHT <= weight <= MAX_WEIGHT, node, "has a weight out of range")
                total += weight
                self.count += 1
            require(total > 0, node, "is a leaf with no counts, or with a label out of range")
            if output == 0:
                first_total = total
            require(
                fabs(total - first_total) <= OUTPUT_TOLERANCE * total,
                node,
                "has outputs of unequal weight",
            )
        return 0

    cdef Py_ssize_t check_categories(self, Py_ssize_t node) except -1:
        """Returns how many the node lists."""
        cdef Py_ssize_t first = self.category, end = self.categories.shape[0]
        cdef int32_t code, last_code = -1
        while self.category < end and self.categories[self.category].node == node:
            code = self.categories[self.category].code
            require(last_code < code < CODE_LIMIT, node, "has categories out of order or range")
            last_code = code
            self.category += 1
        return self.category - first

    cdef Py_ssize_t check_test(self, Py_ssize_t node, Py_ssize_t n_features) except -1:
        """Returns how many children the test calls for."""
        cdef const NodeRecord* record = &self.nodes[node]
        require(0 <= record.feature < n_features, node, "has a feature out of range")
        require(record.missing <= STOP, node, "has an unknown rule for missing values")
        if has_threshold(record.kind):
            require(not isnan(record.threshold), node, "has a threshold of NaN")
            return 2
        require(record.kind == SUBSET or record.kind == BRANCHES, node, "is of an unknown kind")
        cdef Py_ssize_t n_listed = self.check_categories(node)
        require(n_listed > 0 or record.kind == SUBSET, node, "has no branches")
        return n_listed if record.kind == BRANCHES else 2

    def check(self, Py_ssize_t n_features):
        """Raise ValueError at the first fault."""
        cdef Py_ssize_t node, parent, n = self.nodes.shape[0]
        require(n > 0 and self.nodes[0].parent == -1, 0, "is not a root")
        cdef int32_t[::1] lacking = np.zeros(n, np.int32)  # children that are still to come
        for node in range(n):
            if node > 0:
                parent = self.nodes[node].parent
                require(0 <= parent < node, node, "does not come after its parent")
                require(lacking[parent] > 0, parent, "has too many children")
                lacking[parent] -= 1
            require(self.nodes[node].rows >= 0, node, "has a negative number of rows")
            if self.nodes[node].kind == LEAF:
                require(self.nodes[node].feature == -1, node, "is a leaf with a feature")
                self.check_counts(node)
            else:
                lacking[node] = self.check_test(node, n_features)
        for node in range(n):
            require(lacking[node] == 0, node, "has too few children")
        if self.count < self.counts.shape[0] or self.category < self.categories.shape[0]:
            raise ValueError("a tree has counts or categories out of order or range")
