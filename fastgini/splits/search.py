"""The best split of a node, and of each of its columns."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fastgini._core.candidates import read_stump
from fastgini._data import Labels, Schema, order_categories
from fastgini._tree.grow import Rules, find_split
from fastgini._tree.tree import Tree
from fastgini.impurity import Branches
from fastgini.splits.node import Node, read_choice, read_criterion, read_node
from fastgini.splits.presorted import Presorted
from fastgini.splits.split import Split


def best_split(
    X: Any,
    y: Any,
    criterion: str = "gini",
    sample_weight: Any = None,
    rows: Any = None,
    features: Any = None,
    min_samples_leaf: int = 1,
    *,
    categorical_features: Any = "from_dtype",
    categorical_split: str = "subset",
) -> Split | None:
    """Find the split in two that leaves the least impurity.

    Values count as they are given, and a threshold is the float64 midpoint of two of them.
    Equal scores go to the first column, and then to the lowest threshold. Missing values are
    tried on the right, on the left, and alone against the rest.

    Parameters
    ----------
    X : Presorted, array-like, frame or sparse matrix of shape (n_rows, n_features)
        The table. A 1-D `X` is one column. To search it more than once, pass `presort(X)`.
    y : array-like of shape (n_rows,)
        Labels: strings, booleans or whole numbers. Only those of `rows` are read.
    criterion : {"gini", "entropy"}, default="gini"
        The impurity.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts. Rows of weight 0 are left out.
    rows : mask or indices, optional
        The node's rows, by position; a repeat counts again. The default is all.
    features : list of names or positions, or mask, optional
        The columns to try. The default is all.
    min_samples_leaf : int, default=1
        The fewest rows that a child may have.
    categorical_features : "from_dtype", list of names or positions, mask or None
        The columns that hold categories. Strings and categoricals need no listing.
    categorical_split : {"subset", "ordered"}, default="subset"
        "subset" searches subsets of the categories: exactly for up to 10 in the node, and for
        two classes without a leaf limit. "ordered" sorts the categories by their class shares
        among the rows, and searches thresholds in that order.

    Returns
    -------
    Split or None
        None if the rows have one class, or no split is legal.

    Examples
    --------
    >>> best_split([1000, 1100, 1200, 1300, 1400], list("BBABA"))
    Split(x0 <= 1150, impurity=0.2667, gain=0.2133, n_left=2, n_right=3)
    """
    criterion = read_criterion(criterion)
    read_choice("categorical_split", categorical_split, "subset", "ordered")
    node = read_node(
        "best_split",
        X,
        y,
        sample_weight,
        rows=rows,
        features=features,
        min_samples_leaf=min_samples_leaf,
        categorical_features=categorical_features,
    )
    schema = node.columns._schema
    if node.features is not None:
        node = node._replace(features=np.unique(node.features))
    if categorical_split == "ordered" and schema.categorical is not None and len(node.labels):
        node, coding = _in_category_order(node)
    else:
        coding = schema
    stump = _stump(node, node.features, criterion)
    return None if stump is None else _as_split(stump, node, schema, coding)


def score_features(
    X: Any,
    y: Any,
    criterion: str = "gini",
    sample_weight: Any = None,
    rows: Any = None,
    features: Any = None,
    min_samples_leaf: int = 1,
    *,
    categorical_features: Any = "from_dtype",
    categorical_split: str = "multiway",
) -> np.ndarray:
    """Score each column by the gain of its best split. It fits `SelectKBest(score_func=...)`.

    Parameters
    ----------
    X, y, sample_weight, rows, features, min_samples_leaf, categorical_features
        As for `best_split`.
    criterion : {"gini", "entropy", "gain_ratio"}, default="gini"
        For "gain_ratio", the split is chosen by entropy, as in C4.5, and its gain is divided
        by the entropy of the sizes of its branches.
    categorical_split : {"multiway", "subset"}, default="multiway"
        "multiway" gives a categorical column a branch for each category, and one for missing
        values, as `information_gain` and `gain_ratio` do; at least two branches must have
        `min_samples_leaf` rows. "subset" splits it in two, as `best_split` does.

    Returns
    -------
    ndarray of shape (n_features,)
        In the order of `features`, if that is given. A column with no legal split scores 0.
    """
    criterion = read_criterion(criterion, "gain_ratio")
    read_choice("categorical_split", categorical_split, "multiway", "subset")
    node = read_node(
        "score_features",
        X,
        y,
        sample_weight,
        rows=rows,
        features=features,
        min_samples_leaf=min_samples_leaf,
        categorical_features=categorical_features,
    )
    chosen = node.feature_list()
    node.columns._table.sort(chosen)
    scores = np.zeros(len(chosen))
    for place, feature in enumerate(chosen):
        is_categorical = node.columns._schema.feature(feature).kind == "category"
        if is_categorical and categorical_split == "multiway":
            branches = _branch_per_category(node, feature)
        else:
            branches = _best_two_branches(node, feature, criterion)
        if branches is not None:
            scores[place] = branches.gain(criterion)
    return scores


def _stump(node: Node, features: np.ndarray | None, criterion: str) -> Tree | None:
    if len(node.classes) < 2 or (features is not None and not len(features)):
        return None
    rules = Rules(criterion=criterion, min_samples_leaf=node.min_samples_leaf)
    table, n_classes = node.columns._table, len(node.classes)
    tree = find_split(table, node.rows, node.labels, n_classes, node.weights, features, rules)
    return tree if len(tree.nodes) > 1 else None


def _best_two_branches(node: Node, feature: int, criterion: str) -> Branches | None:
    measure = "gini" if criterion == "gini" else "entropy"
    stump = _stump(node, np.array([feature], np.int32), measure)
    if stump is None:
        return None
    return Branches(stump.counts["node"], stump.counts["label"], stump.counts["weight"])


def _branch_per_category(node: Node, feature: int) -> Branches | None:
    ranks = node.columns._table.ranks(feature, node.rows)
    if np.count_nonzero(np.bincount(ranks) >= node.min_samples_leaf) < 2:
        return None
    return Branches.of_rows(ranks, node.labels, node.weights.units)


def _in_category_order(node: Node) -> tuple[Node, Schema]:
    """The node on a table of numbers in which its categories are ordered, and their levels."""
    matrix = np.zeros((len(node.labels), node.columns.shape[1]), order="F")
    for feature in node.feature_list():
        matrix[:, feature] = node.columns._values(feature, node.rows)
    labels = Labels(node.labels[:, None], [node.classes], (len(node.classes),))
    coding, matrix = order_categories(node.columns._schema, matrix, labels, node.float_units())
    return node._replace(columns=Presorted(Schema(coding.n_features), matrix), rows=None), coding


def _as_split(stump: Tree, node: Node, schema: Schema, coding: Schema) -> Split:
    """`schema` is that of the user's table, and `coding` that of the one that was searched."""
    feature, threshold, missing_left, rows, counts, weights, impurities = read_stump(
        stump.nodes, stump.counts, len(node.classes), stump.criterion == "entropy"
    )
    categories = None
    if (levels := coding.feature(feature).levels) is not None:
        if len(stump.categories):
            categories = frozenset(levels[code] for code in stump.categories["code"].tolist())
        else:
            categories = frozenset(levels[: math.floor(min(threshold, len(levels))) + 1])

    before, left_impurity, right_impurity = impurities
    impurity = (weights[1] * left_impurity + weights[2] * right_impurity) / weights[0]
    counts = node.in_user_units(counts)
    return Split(
        feature=feature,
        feature_name=None if schema.names is None else schema.names[feature],
        threshold=None if schema.feature(feature).kind == "category" else threshold,
        categories=categories,
        missing_left=missing_left,
        impurity=impurity,
        gain=max(before - impurity, 0.0),
        left_impurity=left_impurity,
        right_impurity=right_impurity,
        n_left=rows[1],
        n_right=rows[2],
        classes=node.classes,
        left_counts=counts[1],
        right_counts=counts[2],
        _schema=schema,
    )
