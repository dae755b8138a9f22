"""Prediction for trees and forests: feeds the kernel blocks of rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from fastgini._core import nodes as walk
from fastgini._core.predict import Kernel, choose_classes, widest_test
from fastgini._core.records import COUNT, Kind, Missing
from fastgini._tree.threads import Threads
from fastgini._tree.tree import Tree

#: Each block of rows reads the whole model again, so a larger model gets larger blocks: from
#: those that the second-level cache holds to those that the last level does.
CELLS_PER_NODE = 2
MIN_BLOCK_CELLS = 2**16
MAX_BLOCK_CELLS = 2**21
#: Blocks are no longer than this many walks, so that Ctrl-C is prompt.
BLOCK_WALKS = 2**21
#: Fewer walks than this take less time than starting a thread.
THREAD_WALKS = 2**14
#: Packed nodes and entries are numbered with 31 bits.
MAX_PACKED = 2**31 - 1


def _answers(tree: Tree, by_threshold_only: bool) -> np.ndarray:
    """The count records of the nodes where a row can stop, in the proportions that they predict."""
    if tree.clipped is not None and tree.n_classes == (2,):
        leaves = np.flatnonzero(tree.is_leaf)
        counts = np.empty((len(leaves), 2), COUNT)
        counts["node"], counts["label"] = leaves[:, None], [0, 1]
        counts["weight"] = np.column_stack([tree.clipped[leaves], 1 - tree.clipped[leaves]])
        return counts.ravel()
    if by_threshold_only:
        return tree.counts
    stops = (tree.nodes["kind"] == Kind.BRANCHES) | (tree.nodes["missing"] == Missing.STOP)
    return tree.counts_in(stops | tree.is_leaf) if stops.any() else tree.counts


def _used_columns(trees: Sequence[Tree]) -> np.ndarray:
    """For each feature, its number from 1 among those that the trees use, or 0."""
    used = np.zeros(trees[0].n_features + 1, bool)  # the last place is for the leaves' -1
    for tree in trees:
        used[tree.nodes["feature"]] = True
    return used.cumsum(dtype=np.int32) * used


class Predictor:
    """Predicts with a list of trees. Threads can share it."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.trees = list(trees)
        self._ends = list(accumulate(self.trees[0].n_classes))
        self._n_columns = self._ends[-1]
        self._n_nodes = sum(map(len, self.trees))
        cells = CELLS_PER_NODE * self._n_nodes
        self._block_cells = min(max(cells, MIN_BLOCK_CELLS), MAX_BLOCK_CELLS)
        self._kernels: dict[bool, Kernel] = {}

    def kernel_for(self, X: Any) -> Kernel:
        """The trees, packed for dense or for sparse rows when the first such rows come."""
        is_dense = isinstance(X, np.ndarray)
        if is_dense not in self._kernels:
            self._kernels[is_dense] = self._pack(None if is_dense else _used_columns(self.trees))
        return self._kernels[is_dense]

    def _pack(self, columns: np.ndarray | None) -> Kernel:
        kind, missing = map(max, zip(*(widest_test(t.nodes) for t in self.trees), strict=True))
        simple = kind <= Kind.EXACT and missing <= Missing.LEFT
        exact = kind > Kind.ROUNDED or not simple
        answers = [_answers(tree, simple) for tree in self.trees]
        n_nodes, n_entries = self._n_nodes, sum(map(len, answers))
        if max(n_nodes, n_entries + self._n_columns) > MAX_PACKED:
            raise ValueError(
                f"The model has {n_nodes:,} nodes, and prediction takes at most {MAX_PACKED:,} "
                "nodes or class counts. Use fewer trees, or limit their size."
            )
        kernel = Kernel(len(answers), n_nodes, n_entries, self._n_columns, exact, simple, columns)
        for tree, counts in zip(self.trees, answers, strict=True):
            boundaries = tree.boundaries() if exact else None
            weights = None if simple else tree.weights()
            kernel.add(tree.nodes, counts, self._ends[0], boundaries, weights, tree.categories)
        return kernel

    def proba(self, X: Any, n_threads: int = 1) -> np.ndarray:
        """The mean of the trees' probabilities, with the outputs' classes side by side."""
        proba = np.zeros((X.shape[0], self._n_columns))
        self._each_block(X, n_threads, lambda rows: self._fill(X, rows, proba[rows]))
        return proba

    def labels(self, X: Any, n_threads: int = 1) -> np.ndarray:
        """For each row and output, the first class with the highest probability."""
        labels = np.empty((X.shape[0], len(self._ends)), np.intp)

        def choose(rows: slice) -> None:
            proba = np.zeros((rows.stop - rows.start, self._n_columns))
            self._fill(X, rows, proba)
            choose_classes(proba, self._ends, labels[rows])

        self._each_block(X, n_threads, choose)
        return labels

    def leaves(self, X: Any, n_threads: int = 1) -> np.ndarray:
        """For each row and tree, the node where the row stops or is first shared out."""
        leaves = np.empty((X.shape[0], len(self.trees)), np.int32)
        self._each_block(X, n_threads, lambda rows: self._run(X, rows, None, leaves[rows]))
        return leaves

    def _fill(self, X: Any, rows: slice, proba: np.ndarray) -> None:
        self._run(X, rows, proba, None)
        if len(self.trees) > 1:
            proba /= len(self.trees)

    def _run(
        self, X: Any, rows: slice, proba: np.ndarray | None, leaves: np.ndarray | None
    ) -> None:
        kernel = self.kernel_for(X)
        if isinstance(X, np.ndarray):
            return kernel.run(kernel.read(X[rows]), proba, leaves)
        starts = X.indptr[rows.start : rows.stop + 1].astype(np.int64)
        stored = slice(starts[0], starts[-1])
        features = np.ascontiguousarray(X.indices[stored], np.int32)
        kernel.run_sparse(starts - starts[0], features, kernel.read(X.data[stored]), proba, leaves)

    def _each_block(self, X: Any, n_threads: int, use: Callable[[slice], None]) -> None:
        n_rows, n_trees = X.shape[0], len(self.trees)
        if n_rows <= 1:
            return use(slice(0, n_rows))
        n_threads = max(1, min(n_threads, n_rows * n_trees // THREAD_WALKS))
        row_cells = X.size // n_rows + self._n_columns
        size = self._block_cells // row_cells
        # A sparse block starts by making some dense rows of zeros.
        size = max(size, min(self.kernel_for(X).n_used, MAX_BLOCK_CELLS // row_cells))
        size = max(1, min(size, BLOCK_WALKS // n_trees, -(-n_rows // n_threads)))
        with Threads(n_threads) as threads:
            threads.map(use, (slice(i, min(i + size, n_rows)) for i in range(0, n_rows, size)))


def decision_paths(trees: Sequence[Tree], leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(start, node): row i passes through `node[start[i]:start[i + 1]]` to reach its leaves.

    The trees' nodes are numbered one tree after another.
    """
    lengths = np.zeros(len(leaves), np.int64)
    for tree, ends in zip(trees, leaves.T, strict=True):
        lengths += tree.depths()[ends] + 1
    stops, first = lengths.cumsum(), sum(map(len, trees))
    size = int(lengths.sum())
    paths = np.empty(size, np.int32 if size <= MAX_PACKED else np.int64)
    for tree, ends in zip(trees[::-1], leaves.T[::-1], strict=True):
        first -= len(tree)
        walk.write_paths(tree.nodes, ends, stops, paths, first)
    return np.append(stops, size).astype(paths.dtype), paths
