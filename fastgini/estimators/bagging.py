"""The two long jobs of a forest's fit: growing its trees, and scoring them out of bag."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from fastgini._tree.bootstrap import Bootstrap
from fastgini._tree.predict import Predictor
from fastgini._tree.threads import Threads
from fastgini._tree.tree import Tree
from fastgini.estimators.parameters import count_threads
from fastgini.estimators.recipe import Grower, Recipe

#: Out-of-bag rows are gathered this many cells at a time, so that X is never copied whole.
GATHERED_CELLS = 2**18


def grow_trees(
    recipe: Recipe,
    data: tuple[Any, np.ndarray, np.ndarray | None],
    seeds: np.ndarray,
    n_jobs: int | None,
    progress: Callable[[int], Any] | None,
) -> list[Tree]:
    """A tree for each seed from (matrix, labels, weights), on the joblib backend in force."""
    backend, default = get_active_backend(prefer="threads")
    if getattr(backend, "supports_sharedmem", False):
        return Grower(recipe, *data).trees(seeds, count_threads(n_jobs), progress)
    n_jobs = n_jobs or default or backend.default_n_jobs
    # Each batch sorts the table, so a worker gets just one. The arrays are arguments of their
    # own, because that is where Dask looks for what to send once and loky for what to map.
    batches = np.array_split(seeds, min(len(seeds), backend.effective_n_jobs(n_jobs)))
    return_as = "generator" if backend.supports_return_generator else "list"
    trees: list[Tree] = []
    for batch in Parallel(n_jobs, batch_size=1, return_as=return_as)(
        delayed(_grow_batch)(recipe, *data, batch) for batch in batches
    ):
        trees += batch
        if progress is not None:
            progress(len(trees))
    return trees


def _grow_batch(
    recipe: Recipe, matrix: Any, labels: np.ndarray, weights: np.ndarray | None, seeds: np.ndarray
) -> list[Tree]:
    return Grower(recipe, matrix, labels, weights).trees(seeds, 1)


def out_of_bag(
    trees: Sequence[Tree], seeds: Sequence[int], bootstrap: Bootstrap, matrix: Any, n_threads: int
) -> np.ndarray:
    """Each row's mean probabilities from the trees that did not draw it; NaN if all did."""
    dense = isinstance(matrix, np.ndarray)
    matrix = matrix if dense else matrix.tocsr()
    n_rows, n_features = matrix.shape
    total = np.zeros((n_rows, sum(trees[0].n_classes)))
    votes = np.zeros((n_rows, 1), np.int32)
    width = n_features if dense else matrix.nnz // n_rows
    step = max(1, min(GATHERED_CELLS // (width + total.shape[1]), -(-n_rows // n_threads)))

    def prepare(index: int) -> tuple[Predictor, np.ndarray]:
        predictor = Predictor([trees[index]])
        predictor.kernel_for(matrix)  # now, while each thread has a tree to itself
        return predictor, bootstrap.counts(seeds[index], threads.check) == 0

    def add(start: int) -> None:
        for predictor, left_out in group:
            rows = start + np.flatnonzero(left_out[start : start + step])
            if len(rows):
                total[rows] += predictor.proba(matrix[rows])
                votes[start : start + step, 0] += left_out[start : start + step]

    # Threads share out the rows, and each row's trees are added in order, whatever their number.
    with Threads(n_threads) as threads:
        for first in range(0, len(trees), n_threads):
            group = threads.map(prepare, range(first, min(first + n_threads, len(trees))))
            threads.map(add, range(0, n_rows, step))
    with np.errstate(invalid="ignore"):
        return np.divide(total, votes, out=total)
