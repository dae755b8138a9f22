"""The prediction kernel, for one tree and for forests."""

from libc.math cimport ceil
from libc.stdint cimport (
    INT32_MAX,
    UINT32_MAX,
    UINT64_MAX,
    int32_t,
    int64_t,
    uint8_t,
    uint32_t,
    uint64_t,
)
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastgini._core.buffers cimport address, resize
from fastgini._core.records cimport (
    BRANCHES,
    GO_LEFT,
    GO_RIGHT,
    LEAF,
    SHARE,
    SUBSET,
    CategoryRecord,
    CountRecord,
    NodeRecord,
)
from fastgini._core.sorting cimport ordered_bits

import numpy as np

include "predict/packing.pxi"
include "predict/walking.pxi"

cdef enum:
    # Sparse rows are spread out this many at a time, a feature's values side by side,
    SPARSE_ROWS = 32
    # or fewer, where they would take more than this many cells.
    SPARSE_CELLS = 1 << 20


cdef struct Block:
    # Some rows of X, and the place for their results.
    const char* first
    Py_ssize_t n_rows, row_stride, feature_stride
    double* proba      # or NULL
    int32_t* leaves    # or NULL

cdef struct Stored:
    # CSR rows, and each feature's column among the spread-out ones.
    const int64_t* start
    const int32_t* features
    const int32_t* columns


cdef void spread_out(
    const Block* block, Stored stored, const key_t* values, key_t zero
) noexcept nogil:
    """Write sparse rows into the block's zeros or, with no values, make it zeros again."""
    cdef Py_ssize_t row, i, width = block.feature_stride // sizeof(key_t)
    cdef key_t* cells = <key_t*>block.first
    for row in range(block.n_rows):
        for i in range(stored.start[row], stored.start[row + 1]):
            cells[stored.columns[stored.features[i]] * width + row] = values[i] if values else zero


cdef class Kernel:
    """The nodes of some trees, packed for walking. It does not change, so threads can share it.

    `exact` trees compare doubles; all others compare float32. A kernel for sparse rows has
    `columns`, which numbers from 1 the features that its trees use, and gives the others 0.
    """

    cdef Packed packed
    cdef readonly bint exact, by_threshold_only
    cdef list memory
    cdef const int32_t* columns
    cdef readonly Py_ssize_t n_used

    def __init__(self, Py_ssize_t n_trees, Py_ssize_t n_nodes, Py_ssize_t n_entries,
                 Py_ssize_t n_columns, bint exact, bint by_threshold_only, columns):
        self.exact, self.by_threshold_only, self.memory = exact, by_threshold_only, []
        self.packed.n_columns = n_columns
        if columns is not None:
            self.columns, self.n_used = <int32_t*>self.keep(columns), columns.max() + 1
        self.packed.roots = <int32_t*>self.reserve(n_trees * sizeof(int32_t))
        self.packed.first_steps = <int32_t*>self.reserve(n_trees * sizeof(int32_t))
        self.packed.steps = <Step*>self.reserve(n_nodes * sizeof(Step))
        self.packed.numbers = <int32_t*>self.reserve(n_nodes * sizeof(int32_t))
        self.packed.entries = <Entry*>self.reserve(n_entries * sizeof(Entry))
        if exact and by_threshold_only:
            self.packed.thresholds = <uint64_t*>self.reserve(n_nodes * sizeof(int64_t))
        if not by_threshold_only:
            self.packed.details = <Detail*>self.reserve(n_nodes * sizeof(Detail))

    cdef void* reserve(self, Py_ssize_t n_bytes) except NULL:
        return self.keep(np.empty(n_bytes + 1, np.uint8))

    cdef void* keep(self, array) except NULL:
        self.memory.append(array)
        return address(array)

    def add(self, nodes, counts, n_first_labels, boundaries, weights, categories):
        """Pack the next tree.

        `counts` are those of every node where a row can stop; the first output has the labels
        below `n_first_labels`. `boundaries` is for exact kernels, and `weights` and `categories`
        are for those that are not `by_threshold_only`.
        """
        cdef Source source
        source.nodes, source.n_nodes = <NodeRecord*>address(nodes), len(nodes)
        source.columns, source.boundaries = self.columns, <double*>address(boundaries)
        source.counts, source.n_counts = <CountRecord*>address(counts), len(counts)
        source.n_first_labels, source.weights = n_first_labels, <double*>address(weights)
        source.n_categories = len(categories)
        source.categories = NULL
        if source.n_categories:
            source.categories = <CategoryRecord*>self.keep(categories)
        places = np.empty(len(nodes), np.int32)
        cdef int32_t* place = <int32_t*>address(places)
        with nogil:
            pack_tree(&self.packed, &source, place)

    def read(self, values):
        """A copy of an array's values as this kernel reads them: as keys, or as doubles."""
        dtype, flags = np.dtype(np.float64 if self.exact else np.float32), values.flags
        if values.dtype == dtype and flags.c_contiguous and self.by_threshold_only:
            result = np.empty(values.shape, dtype)
        else:
            with np.errstate(over="ignore"):  # beyond float32 is beyond every threshold
                result = values = values.astype(dtype)
        cdef Py_ssize_t i, n = result.size if self.by_threshold_only else 0
        cdef const char* source = <char*>address(values)
        cdef char* cells = <char*>address(result)
        cdef float short_value
        cdef double long_value
        with nogil:
            for i in range(n if self.exact else 0):
                memcpy(&long_value, source + 8 * i, 8)
                (<uint64_t*>cells)[i] = long_key(long_value)
            for i in range(0 if self.exact else n):
                memcpy(&short_value, source + 4 * i, 4)
                (<uint32_t*>cells)[i] = short_key(short_value)
        return result

    def run(self, X, proba, leaves):
        """Add each tree's probabilities to `proba`, or write the node it reaches in `leaves`.

        X comes from `read`.
        """
        strides = X.strides
        cdef Block block = Block(
            <char*>address(X), len(X), strides[0], strides[1],
            <double*>address(proba), <int32_t*>address(leaves),
        )
        with nogil:
            self.walk(&block)

    def run_sparse(self, starts, features, values, proba, leaves):
        """The same for CSR rows: int64 starts from 0, int32 features, and values from `read`."""
        cdef Py_ssize_t n_rows = len(starts) - 1, size = values.itemsize
        cdef Py_ssize_t width = max(1, min(n_rows, SPARSE_ROWS, SPARSE_CELLS // self.n_used))
        cells = np.full(self.n_used * width, self.read(np.zeros(1)).view(f"u{size}")[0])
        cdef Block block = Block(
            <char*>address(cells), width, size, size * width,
            <double*>address(proba), <int32_t*>address(leaves),
        )
        cdef Stored stored = Stored(
            <int64_t*>address(starts), <int32_t*>address(features), self.columns
        )
        cdef const void* first_value = address(values)
        with nogil:
            if self.exact:
                self.walk_sparse(block, stored, n_rows, <uint64_t*>first_value)
            else:
                self.walk_sparse(block, stored, n_rows, <uint32_t*>first_value)

    cdef int walk_sparse(
        self, Block block, Stored stored, Py_ssize_t n_rows, const key_t* values
    ) except -1 nogil:
        cdef key_t zero = (<key_t*>block.first)[0]
        while n_rows:
            block.n_rows = min(block.n_rows, n_rows)
            spread_out(&block, stored, values, zero)
            self.walk(&block)
            spread_out(&block, stored, <key_t*>NULL, zero)
            stored.start, n_rows = stored.start + block.n_rows, n_rows - block.n_rows
            if block.proba:
                block.proba += block.n_rows * self.packed.n_columns
            else:
                block.leaves += block.n_rows * self.packed.n_trees
        return 0

    cdef int walk(self, const Block* block) except -1 nogil:
        cdef Shared* stack = NULL
        if not self.by_threshold_only:
            resize(&stack, self.packed.most_nodes, sizeof(Shared))
            self.walk_one_by_one(block, stack)
            free(stack)
        elif self.exact:
            self.walk_together(block, <uint64_t*>NULL)
        else:
            self.walk_together(block, <uint32_t*>NULL)
        return 0

    cdef void walk_together(self, const Block* block, key_t* typed) noexcept nogil:
        """Walk tree by tree while the rows are many, and through several at once when few."""
        cdef const Packed* packed = &self.packed
        cdef Walkers walkers
        cdef Py_ssize_t tree = 0, row, n_rows, t, r, n, n_steps
        cdef Py_ssize_t n_trees = max(1, WALKERS // max(1, block.n_rows))
        while tree < packed.n_trees:
            n_trees, row = min(n_trees, packed.n_trees - tree), 0
            while row < block.n_rows:
                n_rows, n = min(<Py_ssize_t>WALKERS, block.n_rows - row), 0
                for t in range(tree, tree + n_trees):
                    for r in range(row, row + n_rows):
                        walkers.rows[n] = block.first + r * block.row_stride
                        walkers.nodes[n], walkers.numbers[n] = packed.roots[t], n
                        n += 1
                n_steps = packed.first_steps[tree]
                if block.feature_stride == sizeof(key_t):
                    walk_to_leaves(packed, &walkers, n, n_steps, sizeof(key_t), typed)
                else:
                    walk_to_leaves(packed, &walkers, n, n_steps, block.feature_stride, typed)
                for t in range(n_trees):
                    self.report(block, tree + t, row, n_rows, walkers.ends + t * n_rows)
                row += n_rows
            tree += n_trees

    cdef inline void report(
        self, const Block* block, Py_ssize_t tree, Py_ssize_t row, Py_ssize_t n,
        const uint32_t* ends,
    ) noexcept nogil:
        cdef Packed copy = self.packed  # which the stores are known not to change
        cdef const Packed* packed = &copy
        cdef Py_ssize_t i
        if block.leaves:
            for i in range(n):
                block.leaves[(row + i) * packed.n_trees + tree] = packed.numbers[ends[i]]
        else:
            for i in range(n):
                add_answer(
                    packed, packed.steps[ends[i]].wrap, 1,
                    block.proba + (row + i) * packed.n_columns,
                )

    cdef void walk_one_by_one(self, const Block* block, Shared* stack) noexcept nogil:
        cdef const Packed* packed = &self.packed
        cdef Row values
        cdef Py_ssize_t tree, row
        for tree in range(packed.n_trees):
            for row in range(block.n_rows):
                values = Row(block.first + row * block.row_stride, block.feature_stride)
                if block.leaves:
                    block.leaves[row * packed.n_trees + tree] = packed.numbers[
                        descend(packed, packed.roots[tree], values)
                    ]
                else:
                    add_answers(
                        packed, packed.roots[tree], values, stack,
                        block.proba + row * packed.n_columns,
                    )


def widest_test(nodes):
    """The highest kind among the nodes, and their highest rule for missing values."""
    cdef const NodeRecord* records = <NodeRecord*>address(nodes)
    cdef uint8_t kind = 0, missing = 0
    cdef Py_ssize_t i
    for i in range(len(nodes)):
        kind, missing = max(kind, records[i].kind), max(missing, records[i].missing)
    return kind, missing


def choose_classes(proba, ends, labels):
    """For each row and output, write the first class with the highest probability.

    `ends` gives one past each output's last column. Both arrays are contiguous.
    """
    cdef const double* row = <double*>address(proba)
    cdef Py_ssize_t* label = <Py_ssize_t*>address(labels)
    cdef Py_ssize_t i, c, best, first = 0, end, n_rows = len(proba), n_outputs = len(ends)
    cdef Py_ssize_t n_columns = ends[n_outputs - 1]
    cdef double highest
    for end in ends:
        with nogil:
            for i in range(n_rows):
                best, highest = first, row[i * n_columns + first]
                for c in range(first + 1, end):
                    best += (c - best) & -<Py_ssize_t>(row[i * n_columns + c] > highest)
                    highest = max(highest, row[i * n_columns + c])
                label[i * n_outputs] = best - first
        first, label = end, label + 1
