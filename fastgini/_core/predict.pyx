"""The prediction kernel, for one tree and for forests."""

from libc.math cimport INFINITY, nextafterf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free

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

import numpy as np

include "predict/packing.pxi"
include "predict/walking.pxi"

cdef enum:
    # Rows that walk at once: enough to hide the wait for memory, few enough for the fastest cache.
    WALKERS = 512


cdef struct Block:
    # Some rows of X, and the place for their results.
    const char* first
    Py_ssize_t n_rows, row_stride
    double* proba      # or NULL
    int32_t* leaves    # or NULL


cdef class Kernel:
    """The nodes of some trees, packed for walking. It does not change, so threads can share it.

    `exact` trees compare doubles; all others compare float32.
    """

    cdef Packed packed
    cdef readonly bint exact, by_threshold_only
    cdef list memory

    def __init__(self, Py_ssize_t n_trees, Py_ssize_t n_nodes, Py_ssize_t n_entries,
                 Py_ssize_t n_columns, bint exact, bint by_threshold_only):
        self.exact, self.by_threshold_only, self.memory = exact, by_threshold_only, []
        self.packed.n_columns = n_columns
        self.packed.roots = <int32_t*>self.reserve(n_trees * sizeof(int32_t))
        self.packed.steps = <Step*>self.reserve(n_nodes * sizeof(Step))
        self.packed.numbers = <int32_t*>self.reserve(n_nodes * sizeof(int32_t))
        self.packed.entries = <Entry*>self.reserve(n_entries * sizeof(Entry))
        if exact:
            self.packed.boundaries = <double*>self.reserve(n_nodes * sizeof(double))
        if not by_threshold_only:
            self.packed.details = <Detail*>self.reserve(n_nodes * sizeof(Detail))

    cdef void* reserve(self, Py_ssize_t n_bytes) except NULL:
        return self.keep(np.empty(n_bytes + 1, np.uint8))

    cdef void* keep(self, array) except NULL:
        self.memory.append(array)
        return address(array)

    def add(self, nodes, children, boundaries, counts, shares, weights, categories):
        """Pack the next tree.

        `counts` are those of every node where a row can stop, and `shares` their probabilities.
        `boundaries` is for exact kernels; `weights` and `categories` are for those with details.
        """
        cdef Source source
        source.nodes, source.n_nodes = <NodeRecord*>address(nodes), len(nodes)
        source.child_start = <int32_t*>address(children[0])
        source.children = <int32_t*>address(children[1])
        source.boundaries = <double*>address(boundaries)
        source.counts, source.n_counts = <CountRecord*>address(counts), len(counts)
        source.shares, source.weights = <double*>address(shares), <double*>address(weights)
        source.n_categories = len(categories)
        source.categories = NULL
        if source.n_categories:
            source.categories = <CategoryRecord*>self.keep(categories)
        places = np.empty(len(nodes), np.int32)
        cdef int32_t* place = <int32_t*>address(places)
        with nogil:
            pack_tree(&self.packed, &source, place)

    def run(self, X, proba, leaves):
        """Add each tree's probabilities to `proba`, or write the node it reaches in `leaves`.

        X's rows are contiguous float32, or doubles in an exact kernel.
        """
        cdef Block block = Block(
            <char*>address(X), X.shape[0], X.strides[0],
            <double*>address(proba), <int32_t*>address(leaves),
        )
        cdef Shared* stack = NULL
        if not self.by_threshold_only:
            resize(&stack, self.packed.most_nodes, sizeof(Shared))
        with nogil:
            if not self.by_threshold_only:
                self.walk_one_by_one(&block, stack)
            elif self.exact:
                self.walk_together(&block, <double*>NULL)
            else:
                self.walk_together(&block, <float*>NULL)
            free(stack)

    cdef void walk_together(self, const Block* block, value_t* typed) noexcept nogil:
        """Walk tree by tree while the rows are many, and through several at once when few."""
        cdef const Packed* packed = &self.packed
        cdef Walker[WALKERS] walkers
        cdef int32_t[WALKERS] ends
        cdef Py_ssize_t tree = 0, row, n_rows, t, r, n
        cdef Py_ssize_t n_trees = max(1, WALKERS // max(1, block.n_rows))
        while tree < packed.n_trees:
            n_trees, row = min(n_trees, packed.n_trees - tree), 0
            while row < block.n_rows:
                n_rows, n = min(<Py_ssize_t>WALKERS, block.n_rows - row), 0
                for t in range(tree, tree + n_trees):
                    for r in range(row, row + n_rows):
                        walkers[n] = Walker(block.first + r * block.row_stride, packed.roots[t], n)
                        n += 1
                walk_to_leaves(packed, walkers, n, ends, typed)
                for t in range(n_trees):
                    self.report(block, tree + t, row, n_rows, ends + t * n_rows)
                row += n_rows
            tree += n_trees

    cdef inline void report(
        self, const Block* block, Py_ssize_t tree, Py_ssize_t row, Py_ssize_t n,
        const int32_t* ends,
    ) noexcept nogil:
        cdef const Packed* packed = &self.packed
        cdef Py_ssize_t i
        if block.leaves:
            for i in range(n):
                block.leaves[(row + i) * packed.n_trees + tree] = packed.numbers[ends[i]]
        else:
            for i in range(n):
                add_answer(
                    packed, ~packed.steps[ends[i]].child, 1,
                    block.proba + (row + i) * packed.n_columns,
                )

    cdef void walk_one_by_one(self, const Block* block, Shared* stack) noexcept nogil:
        cdef const Packed* packed = &self.packed
        cdef const double* values
        cdef Py_ssize_t tree, row
        for tree in range(packed.n_trees):
            for row in range(block.n_rows):
                values = <const double*>(block.first + row * block.row_stride)
                if block.leaves:
                    block.leaves[row * packed.n_trees + tree] = packed.numbers[
                        descend(packed, packed.roots[tree], values)
                    ]
                else:
                    add_answers(
                        packed, packed.roots[tree], values, stack,
                        block.proba + row * packed.n_columns,
                    )


def scatter(X, Py_ssize_t start, Py_ssize_t end, block, bint clear):
    """Write rows start:end of a CSR matrix into a block of zeros, or make it zeros again."""
    cdef const int64_t[::1] starts = X.indptr[start:end + 1].astype(np.int64) - X.indptr[start]
    stored = slice(X.indptr[start], X.indptr[end])
    cdef const int32_t[::1] features = np.ascontiguousarray(X.indices[stored], np.int32)
    cdef const double[::1] values = np.ascontiguousarray(X.data[stored], np.float64)
    cdef void* cells = address(block)
    cdef Py_ssize_t row, i, width = block.shape[1]
    cdef bint short = block.itemsize == 4
    with nogil:
        for row in range(end - start):
            for i in range(starts[row], starts[row + 1]):
                if short:
                    (<float*>cells)[row * width + features[i]] = 0 if clear else values[i]
                else:
                    (<double*>cells)[row * width + features[i]] = 0 if clear else values[i]
