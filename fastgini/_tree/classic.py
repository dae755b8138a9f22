"""Growing the trees of ID3 and C4.5."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastgini._core.classic import Grower
from fastgini._core.table import Table
from fastgini._tree.tree import Tree

#: Values read in one call to the core: a few hundredths of a second, so that Ctrl-C is prompt.
BATCH_VALUES = 1 << 21


class Method(NamedTuple):
    """How a tree is grown. The defaults are ID3's."""

    branching: np.ndarray  #: a mask of the columns that give a branch per category
    criterion: str  #: "entropy", "gain_ratio" or "gini"
    min_leaf: float = 1  #: the weight that two branches of a split must reach
    c45: bool = False
    averaged: np.ndarray | None = None  #: a mask of the columns that count in C4.5's average gain
    n_declared_classes: int = 0
    #: To prune: the confidence, and the normal deviate that has as much of the mass above it.
    confidence: tuple[float, float] | None = None


def grow_classic(
    matrix: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    weights: np.ndarray,
    weight_scale: float,
    method: Method,
) -> tuple[Tree, list[int]]:
    """The tree, and for C4.5 the columns that have values too close to part.

    Labels are int32. Weights are float64, all above 0, in units of `weight_scale`.
    """
    table = Table(matrix, "never")
    n_rows, n_features = matrix.shape
    batch = max(1, BATCH_VALUES // n_rows)
    for first in range(0, n_features, batch):
        table.sort(np.arange(first, min(first + batch, n_features)))

    grower = Grower(table, labels, weights, n_classes, method)
    while not grower.advance(BATCH_VALUES):
        pass
    nodes, counts, categories = grower.records()
    order = np.argsort(counts["node"].astype(np.int64) * n_classes + counts["label"], kind="stable")
    criterion = "gini" if method.criterion == "gini" else "entropy"
    tree = Tree(
        nodes, counts.take(order), n_features, (n_classes,), criterion, weight_scale, categories
    )
    return tree, grower.close_columns()
