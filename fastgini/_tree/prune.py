"""Minimal cost-complexity pruning of a CART tree."""

from __future__ import annotations

import numpy as np

from fastgini._core.prune import weakest_links
from fastgini._tree.tree import Tree


def prune(tree: Tree, alpha: float) -> Tree:
    """The subtree, in preorder, whose impurity plus `alpha` times its leaves is least."""
    _, _, is_leaf, kept = weakest_links(tree.nodes, _risks(tree), alpha)
    return tree.cut_back(is_leaf, kept)


def pruning_path(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """The alpha at which each cut is made, and the leaves' impurity after it."""
    alphas, impurities, _, _ = weakest_links(tree.nodes, _risks(tree), np.inf)
    return alphas, impurities


def _risks(tree: Tree) -> np.ndarray:
    weights = tree.weights()
    return weights * tree.impurities(weights) / weights[0]
