"""What ID3 and C4.5 share: a branch per category, one output, and Weka's order of classes."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags

from fastgini._data import Labels, Schema, read_features, read_labels, read_sample_weight
from fastgini._tree.classic import Method, grow_classic
from fastgini._tree.predict import Predictor
from fastgini._tree.tree import Tree
from fastgini.estimators.base import SingleTree


class ClassicTree(SingleTree, ClassifierMixin, BaseEstimator):
    categorical_features: Any
    #: Positions in `classes_`, in the order in which they win a tie; None for their own order.
    _tie_order: np.ndarray | None = None
    #: The columns in which C4.5 met values too close to part.
    _close_columns: list[int]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_features)
            Numbers, strings, categoricals, booleans and dates. Any may be missing.
        y : array-like of shape (n_rows,)
            The labels. If they are a categorical, the level declared first wins a tie.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 0 is left out.

        Returns
        -------
        self
        """
        self._validate_params()
        owner = type(self).__name__
        self._refuse_sparse(X)
        schema, matrix = read_features(X, self.categorical_features, owner)
        labels = read_one_output(y, len(matrix), owner)
        codes, weights = labels.codes[:, 0], read_sample_weight(sample_weight, len(matrix))
        if weights is not None and not weights.all():
            matrix, codes, weights = (array[weights > 0] for array in (matrix, codes, weights))
        units, scale = (np.ones(len(codes)), 1.0) if weights is None else self._units(weights)
        method = self._method(count_levels(schema), len(codes), labels)
        tree, close = grow_classic(matrix, codes, labels.n_classes[0], units, scale, method)
        self._set_fitted(
            schema, labels.classes, _tree=tree, _tie_order=tie_order(labels), _close_columns=close
        )
        return self

    def _units(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """The weights to count with, and what one of them is in the user's units."""
        raise NotImplementedError

    def _method(self, n_levels: np.ndarray, n_rows: int, labels: Labels) -> Method:
        raise NotImplementedError

    def _refuse_sparse(self, X: Any) -> None:
        if sparse.issparse(X):
            raise TypeError(
                f"{type(self).__name__} does not take sparse input. Pass X.toarray(), or use "
                "DecisionTreeClassifier, which does."
            )

    def _predict(self, matrix: Any) -> np.ndarray:
        if self._tie_order is None:
            return super()._predict(matrix)
        if "tie_predictor" not in self._cache:
            self._cache["tie_predictor"] = Predictor([relabelled(self._tree, self._tie_order)])
        return self._labels_of(self._tie_order[self._cache["tie_predictor"].labels(matrix)])

    def _extras(self) -> dict[str, Any]:
        order = None if self._tie_order is None else self._tie_order.tolist()
        return {"tie_order": order, "close_columns": self._close_columns}

    def _restore(
        self, schema: Schema, classes: list[np.ndarray], trees: list[Tree], extras: dict[str, Any]
    ) -> None:
        order = checked_order(extras.get("tie_order"), classes)
        close = extras.get("close_columns", [])
        if not isinstance(close, list) or not all(
            type(i) is int and 0 <= i < schema.n_features for i in close
        ):
            raise ValueError("The model is damaged: it lists a column that it does not have.")
        super()._restore(schema, classes, trees, extras)
        self._tie_order, self._close_columns = order, close

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._tie_order is not None:
            self._tie_order = checked_order(np.asarray(self._tie_order).tolist(), self._classes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def read_one_output(y: Any, n_rows: int, owner: str) -> Labels:
    labels = read_labels(y, n_rows, owner)
    if len(labels.classes) > 1:
        raise ValueError(
            f"y should be a 1d array, but it has {len(labels.classes)} columns and {owner} "
            "predicts one. Wrap it in sklearn.multioutput.MultiOutputClassifier."
        )
    if len((y if hasattr(y, "shape") else np.asarray(y, object)).shape) == 2:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
            DataConversionWarning,
            stacklevel=3,
        )
    return labels


def count_levels(schema: Schema) -> np.ndarray:
    """Each column's number of branches, or 0 for one that is split at a threshold."""
    n_levels = np.zeros(schema.n_features, np.intp)
    for i, feature in schema.features.items():
        n_levels[i] = 2 if feature.kind == "boolean" else len(feature.levels or ())
    return n_levels


def tie_order(labels: Labels) -> np.ndarray | None:
    if labels.declared is None:
        return None
    place = {label: i for i, label in enumerate(labels.classes[0].tolist())}
    order = [place[level] for level in labels.declared if level in place]
    return None if order == sorted(order) or len(order) < len(place) else np.array(order)


def checked_order(order: Any, classes: list[np.ndarray]) -> np.ndarray | None:
    """A tie order that was read from a file or a pickle."""
    if order is None:
        return None
    if (
        not isinstance(order, list)
        or set(map(type, order)) != {int}
        or [sorted(order)] != [list(range(len(labels))) for labels in classes]
    ):
        raise ValueError("The model is damaged: its order for ties is not one of its classes.")
    return np.array(order)


def relabelled(tree: Tree, order: np.ndarray) -> Tree:
    """The tree in which each class is numbered by its place in `order`."""
    counts = tree.counts.copy()
    counts["label"] = np.argsort(order)[counts["label"]]
    return replace(tree, counts=counts.take(np.lexsort((counts["label"], counts["node"]))))
