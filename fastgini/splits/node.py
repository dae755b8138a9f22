"""The arguments that the split functions share, read into one node."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fastgini._data import Weights, read_sample_weight, whole_weights
from fastgini._data.inference import positions
from fastgini._data.labels import check_length, read_one_output
from fastgini._data.rows import length_of, read_rows, take_rows
from fastgini._data.sources import open_table
from fastgini._data.weights import check_weight_shape
from fastgini.splits.presorted import Presorted, encoded, refuse_new_categories


class Node(NamedTuple):
    """The rows to split, each with a weight above 0. There may be none."""

    columns: Presorted
    rows: np.ndarray | None  #: None for all of them
    features: np.ndarray | None  #: int32, in the order given; None for all of them
    labels: np.ndarray  #: one for each of the rows, as are the weights
    classes: np.ndarray
    weights: Weights
    min_samples_leaf: int

    def feature_list(self) -> list[int]:
        every = self.features is None
        return list(range(self.columns.shape[1])) if every else np.asarray(self.features).tolist()

    def float_units(self) -> np.ndarray:
        units = self.weights.units
        return np.ones(len(self.labels)) if units is None else units.astype(np.float64)

    def in_user_units(self, counts: np.ndarray) -> np.ndarray:
        """Counts are integers unless there are weights."""
        if self.weights.units is None and self.weights.scale == 1:
            return counts.astype(np.int64)
        return counts * self.weights.scale


def read_node(
    owner: str,
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    rows: Any,
    features: Any,
    min_samples_leaf: Any,
    categorical_features: Any,
) -> Node:
    if not isinstance(min_samples_leaf, int | np.integer) or min_samples_leaf < 1:
        raise ValueError(
            f"min_samples_leaf must be a whole number, 1 or more; got {min_samples_leaf!r}."
        )
    if isinstance(X, Presorted):
        refuse_new_categories(categorical_features)
        (n_rows, n_features), names = X.shape, X.feature_names
    else:
        source = open_table(X, owner, at_fit=True, one_column=True)
        (n_rows, n_features), names = source.shape, source.names
    if features is not None:
        features = [features] if isinstance(features, str | int | np.integer) else features
        features = positions(features, names, n_features, "features")
    rows, labels, classes, weights = _read_targets(y, sample_weight, rows, n_rows, owner)
    if not isinstance(X, Presorted):
        only = None if features is None else set(features)
        schema, matrix = encoded(source, categorical_features, only)
        if rows is not None and 0 < len(rows) < n_rows and isinstance(matrix, np.ndarray):
            matrix, rows = matrix[rows], None  # sort only these
        X = Presorted(schema, matrix)
    features = None if features is None else np.array(features, np.int32)
    leaf = min(int(min_samples_leaf), len(labels) + 1)
    return Node(X, rows, features, labels, classes, weights, leaf)


def _read_targets(
    y: Any, sample_weight: Any, rows: Any, n_rows: int, owner: str
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray, Weights]:
    """(rows, labels, classes, weights), having read only the rows of y and of the weights."""
    if rows is not None:
        rows = read_rows(rows, n_rows)
        if not len(rows):
            return rows, rows, np.empty(0), whole_weights(None, 0)
        if (length := length_of(y)) is not None:
            check_length(length, n_rows)
            y = take_rows(y, rows)
        if sample_weight is not None and (length := length_of(sample_weight)) is not None:
            check_weight_shape((length,), n_rows)
            sample_weight = take_rows(sample_weight, rows)
        n_rows = len(rows)
    labels, classes = read_one_output(y, n_rows, owner)
    weights = read_sample_weight(sample_weight, n_rows)
    if weights is not None and np.count_nonzero(weights) < n_rows:
        kept = np.flatnonzero(weights).astype(np.int32)
        rows, labels, weights = kept if rows is None else rows[kept], labels[kept], weights[kept]
    return rows, labels, classes, whole_weights(weights, len(labels))


def read_criterion(criterion: Any, *others: str) -> str:
    """As in scikit-learn, "log_loss" is another name for entropy."""
    criterion = read_choice("criterion", criterion, "gini", "entropy", "log_loss", *others)
    return "entropy" if criterion == "log_loss" else criterion


def read_choice(name: str, value: Any, *choices: str) -> str:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value
