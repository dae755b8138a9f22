"""One split of a node in two."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastgini._data import Schema
from fastgini._data.column import Column
from fastgini._data.messages import column_title
from fastgini._data.rows import length_of, read_rows, take_rows
from fastgini._data.values import Level, label_order
from fastgini.splits.presorted import Presorted

MAX_PRINTED = 10  # categories or classes


@dataclass(eq=False, repr=False)
class Split:
    """A test on one column, and the two children that it makes.

    Attributes
    ----------
    feature : int
        The position of the column.
    feature_name : str or None
        Its name, if the table has names.
    threshold : float or None
        Values up to this go left; `inf` parts missing values from all others. Dates and
        durations count in seconds, and ordered categoricals in levels from 0. None for a
        split of unordered categories.
    categories : frozenset or None
        The categories that go left, for a categorical column.
    missing_left : bool
        Whether missing values and unseen categories go left.
    impurity : float
        The impurity of the children, weighted by their sizes.
    gain : float
        The impurity of the node less `impurity`.
    left_impurity, right_impurity : float
        The impurity of each child.
    n_left, n_right : int
        The rows in each child, without those of weight 0.
    classes : ndarray
        The classes among the node's rows, sorted.
    left_counts, right_counts : ndarray
        The weight of each of `classes` in each child.
    """

    feature: int
    feature_name: str | None
    threshold: float | None
    categories: frozenset[Level] | None
    missing_left: bool
    impurity: float
    gain: float
    left_impurity: float
    right_impurity: float
    n_left: int
    n_right: int
    classes: np.ndarray
    left_counts: np.ndarray
    right_counts: np.ndarray
    _schema: Schema

    def goes_left(self, X: Any, rows: Any = None) -> np.ndarray:
        """Apply the test.

        Parameters
        ----------
        X : Presorted, array-like, frame or sparse matrix
            A table with the columns of the one that was searched.
        rows : mask or indices, optional
            The rows to test, by position. The default is all.

        Returns
        -------
        ndarray of bool
            One entry for each row tested.
        """
        if rows is not None and (n_rows := length_of(X)) is not None:
            rows = read_rows(rows, n_rows)
            if not len(rows):
                return np.empty(0, bool)
            X = X if isinstance(X, Presorted) else take_rows(X, rows)
        if isinstance(X, Presorted):
            values = self._presorted_values(X, rows)
        else:
            values = self._schema.encode_column(X, self.feature, "Split").astype(np.float64)
        if self.threshold is not None:
            return ~(values > self.threshold) if self.missing_left else values <= self.threshold
        codes = self._schema.feature(self.feature).codes
        is_left = np.zeros(len(codes) + 1, bool)
        is_left[[codes[level] for level in self.categories or ()]] = True
        is_left[-1] = self.missing_left
        return is_left[np.fmin(values, len(codes)).astype(np.intp)]

    def _presorted_values(self, X: Presorted, rows: np.ndarray | None) -> np.ndarray:
        if X._schema is self._schema:
            return X._values(self.feature, rows)
        # Another table has its own codes: match them by label.
        self._schema.check_columns(X.feature_names, X.shape[1], "Split")
        ours, theirs = self._schema.feature(self.feature), X._schema.feature(self.feature)
        values = X._values(self.feature, rows)
        title = column_title(self._schema.names, self.feature)
        if theirs.levels is not None:
            codes = np.nan_to_num(values, nan=-1).astype(np.int32)
            return ours.encode(Column(codes, list(theirs.levels)), title)
        if ours != theirs and not np.isnan(values).all():
            raise ValueError(f"{title} was a {ours.kind} column, but now is a {theirs.kind} one.")
        return values

    def __repr__(self) -> str:
        return (
            f"Split({self._test()}, impurity={self.impurity:.4g}, gain={self.gain:.4g}, "
            f"n_left={self.n_left}, n_right={self.n_right})"
        )

    def __str__(self) -> str:
        sides = [
            ("left: ", self.n_left, self.left_impurity, self.left_counts, self.missing_left),
            ("right:", self.n_right, self.right_impurity, self.right_counts, not self.missing_left),
        ]
        lines = [f"{self._test()}  (impurity {self.impurity:.4g}, gain {self.gain:.4g})"]
        for side, n_rows, impurity, counts, takes_missing in sides:
            sizes = [f"{self.classes[i]}: {counts[i]:.10g}" for i in np.flatnonzero(counts)]
            lines.append(
                f"  {side} {n_rows} row{'s' * (n_rows != 1)}, impurity {impurity:.4g}, "
                f"{_braced(sizes)}{', takes missing values' * takes_missing}"
            )
        return "\n".join(lines)

    def _test(self) -> str:
        name, feature = self._schema.name(self.feature), self._schema.feature(self.feature)
        if self.threshold is None:
            levels = sorted(self.categories or (), key=label_order)
            return f"{name} in {_braced([repr(level) for level in levels])}"
        if self.threshold == math.inf:
            return f"{name} is not missing"
        value = feature.describe(self.threshold)
        if feature.kind == "boolean":
            return f"{name} is False"
        # 15 digits hide the rounding of a midpoint, such as 0.20450000000000002.
        return f"{name} <= {value:.15g}" if feature.kind == "number" else f"{name} <= {value}"


def _braced(items: list[str]) -> str:
    rest = [f"and {len(items) - MAX_PRINTED:,} more"] * (len(items) > MAX_PRINTED)
    return "{" + ", ".join(items[:MAX_PRINTED] + rest) + "}"
