"""The brute-force oracle: try every split of every node, sharing no code with the search."""

import numpy as np

from fastgini._core.records import Kind, Missing
from fastgini._tree.predict import Predictor


def candidate_sides(column, is_categorical):
    """A row for each candidate split, True for the table's rows that go left."""
    missing = np.isnan(column)
    values = np.unique(column[~missing])
    if is_categorical:
        masks = np.arange(2 ** len(values))[:, None]
        left = ((masks >> np.searchsorted(values, column)) & 1).astype(bool) & ~missing
    else:
        room = np.append(values[1:] > values[:-1] + np.float32(1e-7), True)[: len(values)]
        left = column <= values[room][:, None]
    return np.vstack([left, left | missing])


def losses(sides, y, weights, criterion):
    """Weight times impurity of each set of rows, averaged over the outputs."""
    total = 0
    for labels in y.T:
        counts = sides @ ((labels[:, None] == np.unique(labels)) * weights[:, None])
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        costs = 1 - shares if criterion == "gini" else -np.log2(np.where(shares > 0, shares, 1))
        total = total + (counts * costs).sum(axis=1)
    return total / y.shape[1]


def split_losses(sides, y, weights, rules):
    legal = np.ones(len(sides), bool)
    for side in sides, ~sides:
        legal &= side.sum(axis=1) >= rules.min_samples_leaf
        legal &= side @ weights >= rules.min_weight_leaf
    both = losses(sides, y, weights, rules.criterion) + losses(~sides, y, weights, rules.criterion)
    return np.where(legal, both, np.inf)


def goes_left(tree, node, X):
    record = tree.nodes[node]
    column = X[:, record["feature"]].astype(float)
    if record["kind"] == Kind.SUBSET:
        left = np.isin(column, tree.categories["code"][tree.categories["node"] == node])
    else:
        left = column <= record["threshold"]
    return np.where(np.isnan(column), record["missing"] == Missing.LEFT, left)


def check_every_node(tree, X, y, weights, rules, categorical=None):
    """Each split is the best legal one, and each leaf has a reason to be one. X is float32."""
    weights = np.ones(len(X)) if weights is None else weights.astype(float)
    categorical = np.zeros(X.shape[1], bool) if categorical is None else categorical
    start, children = tree.children()
    depths, node_weights, leaves = tree.depths(), tree.weights(), Predictor([tree]).leaves(X)
    stack = [(0, np.flatnonzero(weights))]
    while stack:
        node, rows = stack.pop()
        assert (tree.nodes["rows"][node], node_weights[node]) == (len(rows), weights[rows].sum())
        here = y[rows], weights[rows]
        pure = (y[rows] == y[rows[0]]).all()
        stopped = pure or depths[node] == rules.max_depth or len(rows) < rules.min_samples_split
        sides = np.vstack(list(map(candidate_sides, X[rows].T, categorical)))
        best = np.inf if stopped else split_losses(sides, *here, rules).min(initial=np.inf)
        error = 1e-12 * node_weights[node]
        gain = losses(np.ones((1, len(rows))), *here, rules.criterion)[0] - best
        needed = rules.min_impurity_decrease * node_weights[0]
        if tree.is_leaf[node]:
            assert gain < needed + error or tree.is_leaf.sum() == rules.max_leaf_nodes
            assert (leaves[rows] == node).all()
            continue
        left = goes_left(tree, node, X[rows])
        assert gain >= needed - error
        assert abs(split_losses(left[None], *here, rules)[0] - best) <= error
        stack += zip(
            children[start[node] : start[node + 1]], (rows[left], rows[~left]), strict=True
        )
