"""Quinlan's ID3, with thresholds for numeric columns."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from fastgini._data import Labels, whole_weights
from fastgini._tree.classic import Method
from fastgini.estimators.classic import ClassicTree
from fastgini.estimators.parameters import CATEGORICAL_FEATURES, one_of


class ID3Classifier(ClassicTree):
    """A decision tree with a branch for each category, grown until no split gains anything.

    Categoricals, strings and booleans give a branch per level. Numbers and dates are split at a
    threshold. Of columns that score the same, the first wins. A row whose category is missing or
    unseen stops at the node that asks for it, and gets that node's class shares.

    Parameters
    ----------
    criterion : {"entropy", "gain_ratio", "gini"}, default="entropy"
        How columns are compared: by information gain, gain ratio or gini index.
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
    C45Classifier : Its successor, which prunes the tree.

    References
    ----------
    J. R. Quinlan, "Induction of Decision Trees", Machine Learning 1, 1986.
    """

    _allowed: ClassVar = {
        "criterion": one_of("entropy", "gain_ratio", "gini"),
        "categorical_features": CATEGORICAL_FEATURES,
    }

    def __init__(self, criterion: str = "entropy", *, categorical_features: Any = "from_dtype"):
        self.criterion = criterion
        self.categorical_features = categorical_features

    def _units(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        units, scale, _ = whole_weights(weights, len(weights))
        return np.ones(len(weights)) if units is None else units.astype(np.float64), scale

    def _method(self, n_levels: np.ndarray, n_rows: int, labels: Labels) -> Method:
        return Method(n_levels > 0, self.criterion)
