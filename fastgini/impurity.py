"""The impurity of labels, and how much of it one column removes with a branch per value."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastgini._data.column import factorize
from fastgini._data.labels import read_one_output
from fastgini._data.sources import open_table
from fastgini._data.values import labelled, typed
from fastgini._data.weights import read_amounts, read_sample_weight

__all__ = ["entropy", "gain_ratio", "gini", "gini_index", "information_gain", "intrinsic_value"]


def gini(y: Any = None, sample_weight: Any = None, *, counts: Any = None) -> float:
    """Gini impurity: the chance that two rows drawn with replacement differ in class.

    This is not the Gini coefficient of inequality.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        Labels: strings, booleans or whole numbers.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    counts : array-like of shape (n_classes,) or dict, optional
        The size of each class, in place of `y`.

    Returns
    -------
    float
        One minus the sum of the squared class shares; 0 for one class.

    Examples
    --------
    >>> round(gini(counts=[6, 3, 1]), 2)
    0.54
    """
    return float(impurity_of(_class_counts(y, sample_weight, counts, "gini"), "gini"))


def entropy(y: Any = None, sample_weight: Any = None, *, counts: Any = None) -> float:
    """The entropy of the classes, in bits.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        Labels: strings, booleans or whole numbers.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    counts : array-like of shape (n_classes,) or dict, optional
        The size of each class, in place of `y`.

    Returns
    -------
    float
        The sum of ``-p * log2(p)`` over the class shares; 0 for one class.

    Examples
    --------
    >>> entropy(["yes", "no"])
    1.0
    """
    return float(impurity_of(_class_counts(y, sample_weight, counts, "entropy"), "entropy"))


def information_gain(x: Any, y: Any, sample_weight: Any = None) -> float:
    """The entropy that a branch for each value of `x` removes from `y`: ID3's rule.

    Parameters
    ----------
    x : array-like of shape (n_rows,)
        Categories, booleans or whole numbers. Missing values form a branch of their own.
        For a continuous column, use `best_split`.
    y : array-like of shape (n_rows,)
        Labels.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.

    Returns
    -------
    float
        The mutual information of `x` and `y`, in bits. Higher is better.
    """
    return _read_branches(x, y, sample_weight, "information_gain").gain("entropy")


def gain_ratio(x: Any, y: Any, sample_weight: Any = None) -> float:
    """`information_gain` divided by `intrinsic_value`: C4.5's rule.

    Parameters
    ----------
    x, y, sample_weight
        As for `information_gain`.

    Returns
    -------
    float
        From 0 to 1, and 0 if `x` has one value. Higher is better.
    """
    return _read_branches(x, y, sample_weight, "gain_ratio").gain("gain_ratio")


def gini_index(x: Any, y: Any, sample_weight: Any = None) -> float:
    """The gini impurity of a branch for each value of `x`, averaged by their sizes.

    Parameters
    ----------
    x, y, sample_weight
        As for `information_gain`.

    Returns
    -------
    float
        The impurity that is left. Lower is better.
    """
    return _read_branches(x, y, sample_weight, "gini_index").impurity("gini")


def intrinsic_value(x: Any, sample_weight: Any = None) -> float:
    """The entropy of the values of `x`, also called split information.

    Parameters
    ----------
    x, sample_weight
        As for `information_gain`.

    Returns
    -------
    float
        In bits.
    """
    branches = _branch_codes(x, "intrinsic_value")
    sizes = np.bincount(branches, read_sample_weight(sample_weight, len(branches)))
    return float(impurity_of(sizes, "entropy"))


def impurity_of(counts: np.ndarray, criterion: str) -> np.ndarray:
    """The impurity of class counts, which run along the last axis and are not all 0."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return (shares * _surprise(shares, criterion)).sum(axis=-1)


def _surprise(shares: np.ndarray, criterion: str) -> np.ndarray:
    """Both impurities are the mean, over the rows, of this function of their class's share."""
    return 1 - shares if criterion == "gini" else 0.0 - np.log2(shares + (shares == 0))


class Branches(NamedTuple):
    """The class counts of a split, for only the pairs of branch and class that occur."""

    branch: np.ndarray
    label: np.ndarray
    weight: np.ndarray

    @classmethod
    def of_rows(cls, branch: np.ndarray, label: np.ndarray, weight: np.ndarray | None) -> Branches:
        n_classes = int(label.max()) + 1
        pair_codes, pairs = factorize(branch.astype(np.int64) * n_classes + label)
        weight = np.bincount(pair_codes, weight)
        branch, label = np.divmod(pairs[weight > 0], n_classes)
        return cls(branch, label, weight[weight > 0])

    def impurity(self, criterion: str) -> float:
        """The impurity of the branches, weighted by their sizes."""
        sizes = np.bincount(self.branch, self.weight)
        surprise = _surprise(self.weight / sizes[self.branch], criterion)
        return float((self.weight / sizes.sum() * surprise).sum())

    def gain(self, criterion: str) -> float:
        if criterion == "gain_ratio":
            spread = float(impurity_of(np.bincount(self.branch, self.weight), "entropy"))
            return min(self.gain("entropy") / spread, 1.0) if spread else 0.0
        before = float(impurity_of(np.bincount(self.label, self.weight), criterion))
        return max(before - self.impurity(criterion), 0.0)


def _class_counts(y: Any, sample_weight: Any, counts: Any, owner: str) -> np.ndarray:
    if counts is None and y is not None:
        labels, _ = read_one_output(y, None, owner)
        return np.bincount(labels, read_sample_weight(sample_weight, len(labels)))
    if counts is None or y is not None or sample_weight is not None:
        raise TypeError(f"Call either {owner}(y, sample_weight=None) or {owner}(counts=...).")
    sizes = read_amounts([*counts.values()] if isinstance(counts, Mapping) else counts, "counts")
    if sizes.ndim != 1 or not sizes.any():
        raise ValueError("counts must have one number for each class, and not only zeros.")
    return sizes


def _read_branches(x: Any, y: Any, sample_weight: Any, owner: str) -> Branches:
    branches = _branch_codes(x, owner)
    labels, _ = read_one_output(y, len(branches), owner)
    return Branches.of_rows(branches, labels, read_sample_weight(sample_weight, len(branches)))


def _branch_codes(x: Any, owner: str) -> np.ndarray:
    """Each row's branch. Missing values are branch 0."""
    source = open_table(x, owner, at_fit=False, one_column=True)
    if source.shape[1] != 1 or source.columns is None:
        raise ValueError(f"{owner} takes one dense column as x. For a table, use score_features.")
    column = typed(next(iter(source.columns())), "x")
    if column.values.dtype.kind == "f":
        fractional = (column.values != np.floor(column.values)) & ~column.is_missing()
        if fractional.any():
            raise ValueError(
                f"x is continuous (it holds {column.values[fractional.argmax()]}), but {owner} "
                "makes a branch for each value. Use best_split(x, y) to find a threshold, or "
                "convert x to strings if its values are categories."
            )
    return labelled(column, "x").values.astype(np.intp) + 1
