"""To and from scikit-learn's `Tree`, and all else that the estimators take from its internals."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.tree import _tree as sk
from sklearn.utils._param_validation import InvalidParameterError

from fastgini._core.nodes import depths
from fastgini._core.records import COUNT, NODE, Kind, Missing
from fastgini._core.spread import spread_counts, spread_tests
from fastgini._tree.tree import Tree

__all__ = [
    "NUMERIC_ONLY",
    "SIDE_FIRST",
    "InvalidParameterError",
    "fill",
    "from_sk_tree",
    "to_sk_tree",
]

#: From 1.10 on, a node says what kind of split it makes and a tree counts its features' categories.
KNOWS_CATEGORIES = "split_kind" in sk.NODE_DTYPE.names
#: From 1.10 on too, a random split draws the side for missing values before its threshold.
SIDE_FIRST = KNOWS_CATEGORIES
LEAF_KIND = -1  # a numeric split's is 0
#: The attributes by which a fitted model of 1.10 knows that it has no categorical features.
NUMERIC_ONLY = dict.fromkeys(
    ["is_categorical_", "_categorical_encoder", "_preprocessor", "_categorical_counts"]
    if KNOWS_CATEGORIES
    else []
)
#: Relative to a leaf's weight, a share times that weight is this close to the count it came from.
COUNT_TOLERANCE = 1e-14
#: Halvings that find a share to the precision of a double.
BISECTIONS = 54


def to_sk_tree(tree: Tree) -> Any:
    """scikit-learn's `Tree` for a tree of threshold splits."""
    shape = tree.n_features, np.array(tree.n_classes, np.intp), len(tree.n_classes)
    no_categories = [np.full(tree.n_features, -1, np.intp)] if KNOWS_CATEGORIES else []
    sk_tree = sk.Tree(*shape, *no_categories)
    fill(sk_tree, tree)
    return sk_tree


def fill(sk_tree: Any, tree: Tree) -> None:
    """Put a tree of threshold splits into a scikit-learn `Tree` of its features and classes."""
    nodes, entropy = tree.nodes, tree.criterion == "entropy"
    records = np.zeros(len(nodes), sk.NODE_DTYPE)
    depth = spread_tests(nodes, records)
    values = spread_counts(nodes, tree.counts, tree.n_classes, entropy, tree.weight_scale, records)
    if tree.clipped is not None and tree.n_classes == (2,):
        values[:, 0, 0], values[:, 0, 1] = tree.clipped, 1 - tree.clipped
    if KNOWS_CATEGORIES:
        records["split_kind"][nodes["feature"] < 0] = LEAF_KIND
    sk_tree.__setstate__(
        {"max_depth": depth, "node_count": len(nodes), "nodes": records, "values": values}
    )


def from_sk_tree(sk_tree: Any, criterion: str, monotonic: bool) -> Tree:
    """The tree that predicts as scikit-learn's does. `monotonic` says its values are clipped."""
    state = sk_tree.__getstate__()
    records, shares = state["nodes"], state["values"]
    weights = records["weighted_n_node_samples"]
    if not (np.all(weights > 0) and np.all(shares > -1e-9)):
        raise ValueError("This tree was fitted with negative weights, which fastgini refuses.")
    nodes, order = _nodes_of(records)
    records, shares, weights = records[order], shares[order], weights[order]
    n_classes = tuple(map(int, sk_tree.n_classes))
    clipped = None
    if monotonic and n_classes == (2,):
        clipped = shares[:, 0, 0].copy()
        first = _unclipped(nodes, clipped, records["impurity"], weights, criterion)
        shares = np.stack([first, 1 - first], axis=1)[:, None]
    counts, scale = _counts_of(nodes, shares, weights, n_classes)
    return Tree(nodes, counts, sk_tree.n_features, n_classes, criterion, scale, clipped=clipped)


def _nodes_of(records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes that the root reaches, and their numbers: people prune a `tree_` by unlinking."""
    n = len(records)
    inner = np.flatnonzero(records["left_child"] != sk.TREE_LEAF)
    left, right = records["left_child"][inner], records["right_child"][inner]
    children = np.concatenate([left, right])
    if not np.all((inner < left) & (left < right) & (right < n)) or (
        np.bincount(children, minlength=1).max() > 1
    ):
        raise ValueError("The tree is damaged: its nodes do not form a tree.")
    nodes = np.zeros(n, NODE)
    nodes["parent"] = nodes["feature"] = -1
    nodes["parent"][children] = np.tile(inner, 2)
    nodes["rows"] = records["n_node_samples"]
    nodes["kind"][inner] = Kind.ROUNDED
    nodes["feature"][inner] = records["feature"][inner]
    nodes["threshold"][inner] = records["threshold"][inner]
    goes_left = records["missing_go_to_left"][inner]
    nodes["missing"][inner] = np.where(goes_left, Missing.LEFT, Missing.RIGHT)

    top = np.where(nodes["parent"] < 0, np.arange(n), nodes["parent"])
    while len(children) < n - 1 and (top != top[top]).any():
        top = top[top]
    reached = top == 0 if len(children) < n - 1 else np.ones(n, bool)
    nodes = nodes[reached]
    nodes["parent"][1:] = (np.cumsum(reached) - 1)[nodes["parent"][1:]]
    return nodes, np.flatnonzero(reached)


def _counts_of(
    nodes: np.ndarray, shares: np.ndarray, weights: np.ndarray, n_classes: tuple[int, ...]
) -> tuple[np.ndarray, float]:
    """The leaves' count records, in whole numbers, and the weight that 1 stands for."""
    node, output, label = np.nonzero((shares > 0) & (nodes["feature"] < 0)[:, None, None])
    found = shares[node, output, label] * weights[node]
    scale = 1.0
    whole = np.rint(found)
    if weights[0] >= 2**52 or np.any(abs(found - whole) > COUNT_TOLERANCE * weights[node]):
        scale = 2.0 ** (np.frexp(weights[0])[1] - 52)
    counts = np.empty(len(node), COUNT)
    counts["node"], counts["label"] = node, np.cumsum((0, *n_classes))[output] + label
    counts["weight"] = np.maximum(1, np.rint(found / scale))
    return counts, float(scale)


def _unclipped(
    nodes: np.ndarray,
    clipped: np.ndarray,
    impurity: np.ndarray,
    weights: np.ndarray,
    criterion: str,
) -> np.ndarray:
    """Each node's true share of the first of two classes.

    Its impurity fixes that share but for which class is which. From the root down, each pair of
    siblings is then turned the way that adds up to their parent.
    """

    def impurity_of(p: np.ndarray) -> np.ndarray:
        both = np.stack([p, 1 - p])
        if criterion == "gini":
            return 1 - (both**2).sum(axis=0)
        return -(both * np.log2(np.where(both > 0, both, 1))).sum(axis=0)

    minor = np.zeros(len(nodes))
    for step in 0.5 ** np.arange(2, 2 + BISECTIONS):
        minor += step * (impurity_of(minor + step) < impurity)
    snapped = np.rint(minor * weights) / weights  # whole counts come back exactly
    for guess in (np.minimum(clipped, 1 - clipped), snapped):
        minor = np.where(abs(impurity_of(guess) - impurity) < 1e-14, guess, minor)

    share = clipped.copy()
    depth, parent = depths(nodes), nodes["parent"]
    levels = np.split(np.lexsort((parent, depth)), np.cumsum(np.bincount(depth))[:-1])
    turns = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])[:, None]
    for level in levels[1:]:
        pairs = level.reshape(-1, 2)
        above = parent[pairs[:, 0]]
        options = abs(turns - minor[pairs])
        misfit = abs((options * weights[pairs]).sum(axis=2) / weights[above] - share[above])
        misfit += 1e-9 * abs(options - clipped[pairs]).sum(axis=2)  # settles mirror images
        share[pairs] = options[misfit.argmin(axis=0), np.arange(len(pairs))]
    return share
