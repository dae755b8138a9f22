"""Quinlan's C4.5, release 8, as Weka's J48 behaves."""

from __future__ import annotations

from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from fastgini._data import Labels
from fastgini._tree.classic import Method
from fastgini.estimators.classic import ClassicTree
from fastgini.estimators.parameters import BOOLEAN, CATEGORICAL_FEATURES, real, whole

#: A column with at least this many levels for each row is left out of the average gain.
MANY_LEVELS = 0.3
#: Values less than this above the one that names a threshold pass it too.
THRESHOLD_SLACK = 1e-6
#: Weights that average less than this, or total more than that, cannot be numbers of rows.
MIN_MEAN_WEIGHT, MAX_TOTAL_WEIGHT = 0.01, 2.0**53


class C45Classifier(ClassicTree):
    """A pruned decision tree with a branch for each category: the tree of Weka's J48.

    Each node takes the split with the highest gain ratio among those of at least average gain.
    Categoricals, strings and booleans give a branch per level. Numbers and dates are split at a
    threshold. A row whose value is missing or unseen is shared between the branches.

    Parameters
    ----------
    confidence : float in (0, 0.5], default=0.25
        The confidence of the error estimate that pruning uses. Lower values prune more.
    min_samples_leaf : int, default=2
        A split needs two branches with this many rows. Sample weights count as rows.
    prune : bool, default=True
        Whether to replace subtrees by leaves, or by their largest branch, where fewer errors
        are then expected.
    categorical_features : "from_dtype", names, positions, a mask or None, default="from_dtype"
        The columns that hold categories. By default, strings and categoricals do.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_classes_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only where X had column names.
    feature_importances_ : ndarray of shape (n_features,)

    See Also
    --------
    ID3Classifier : Its predecessor, which does not prune.

    References
    ----------
    J. R. Quinlan, "C4.5: Programs for Machine Learning", 1993, and "Improved Use of Continuous
    Attributes in C4.5", Journal of Artificial Intelligence Research 4, 1996.
    """

    _allowed: ClassVar = {
        "confidence": real(0, 0.5, "(]"),
        "min_samples_leaf": whole(1),
        "prune": BOOLEAN,
        "categorical_features": CATEGORICAL_FEATURES,
    }

    def __init__(
        self,
        confidence: float = 0.25,
        min_samples_leaf: int = 2,
        prune: bool = True,
        *,
        categorical_features: Any = "from_dtype",
    ):
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf
        self.prune = prune
        self.categorical_features = categorical_features

    def _named_thresholds(self) -> np.ndarray:
        """For each threshold node, the training value that its threshold stands for.

        It is right to within rounding, and parts the training rows as the threshold does. A column
        with close values may have rows in the slack, so it keeps the threshold itself.
        """
        nodes = self._tree.nodes
        apart = ~np.isin(nodes["feature"], self._close_columns)
        return nodes["threshold"] - THRESHOLD_SLACK * apart

    def _units(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Weights count as rows. Those that can only be relative are scaled to average 1."""
        total, highest = float(weights.sum()), float(weights.max())
        if weights.min() == highest and not (highest.is_integer() and total < MAX_TOTAL_WEIGHT):
            return np.ones(len(weights)), highest
        mean = total / len(weights)
        if mean < MIN_MEAN_WEIGHT or total >= MAX_TOTAL_WEIGHT or np.isclose(total, 1):
            return weights / mean, mean
        return weights, 1.0

    def _method(self, n_levels: np.ndarray, n_rows: int, labels: Labels) -> Method:
        few_levels = MANY_LEVELS * n_rows - n_levels > 1e-6  # beyond the product's rounding
        confidence = float(self.confidence)
        return Method(
            branching=n_levels > 0,
            criterion="gain_ratio",
            min_leaf=min(self.min_samples_leaf, MAX_TOTAL_WEIGHT),
            c45=True,
            averaged=few_levels if few_levels.any() else ~few_levels,
            n_declared_classes=len(labels.declared or labels.classes[0]),
            confidence=(confidence, -NormalDist().inv_cdf(confidence)) if self.prune else None,
        )
