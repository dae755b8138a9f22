"""Every candidate split of a node, where the search looks at as few as it can."""

from __future__ import annotations

from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from fastgini._core.candidates import running_impurities
from fastgini._data.messages import column_title
from fastgini.impurity import impurity_of
from fastgini.splits.node import Node, read_criterion, read_node

#: As many as the search tries every subset of: 511 candidates, and twice that with missing values.
MAX_CATEGORIES = 10


class Candidates(NamedTuple):
    """Some splits of one column."""

    threshold: np.ndarray
    missing_left: np.ndarray
    n_left: np.ndarray
    left_weight: np.ndarray
    left_impurity: np.ndarray
    right_impurity: np.ndarray
    left_counts: np.ndarray  #: with no columns unless they are wanted
    categories: np.ndarray

    def take(self, chosen: np.ndarray) -> Candidates:
        return Candidates(*(field[chosen] for field in self))


def split_table(
    X: Any,
    y: Any,
    criterion: str = "gini",
    sample_weight: Any = None,
    rows: Any = None,
    features: Any = None,
    min_samples_leaf: int = 1,
    counts: bool = False,
    *,
    categorical_features: Any = "from_dtype",
) -> dict[str, np.ndarray]:
    """List every legal split, by column and then by threshold.

    Where a column has missing values, each threshold comes twice, with them on the right and
    then on the left, and the threshold `inf` parts them from the rest. A categorical column
    gives each way to part its categories in two, with NaN as the threshold; it may have up to
    10 of them among the rows.

    Parameters
    ----------
    X, y, criterion, sample_weight, rows, features, min_samples_leaf, categorical_features
        As for `best_split`.
    counts : bool, default=False
        Add `classes`, and `left_counts` and `right_counts` with a column for each class.

    Returns
    -------
    dict of ndarray
        An entry for each candidate, under the names of the attributes of `Split`.
        `categories` is there only if a column is categorical. Without `counts`,
        `pandas.DataFrame` takes the dict as it is.
    """
    criterion = read_criterion(criterion)
    node = read_node(
        "split_table",
        X,
        y,
        sample_weight,
        rows=rows,
        features=features,
        min_samples_leaf=min_samples_leaf,
        categorical_features=categorical_features,
    )
    schema, chosen = node.columns._schema, sorted(set(node.feature_list()))
    lister = Lister(node, criterion, bool(counts))
    node.columns._table.sort(chosen)
    by_column = [lister.legal(feature) for feature in chosen]
    found = _joined([lister.none(), *by_column])
    feature = np.repeat(np.array(chosen, np.intp), [len(part.n_left) for part in by_column])

    totals, weight = np.bincount(node.labels, lister.units, len(node.classes)), node.weights.total
    losses = found.left_weight * found.left_impurity
    impurity = (losses + (weight - found.left_weight) * found.right_impurity) / (weight or 1)
    names = np.array(schema.names or [None] * schema.n_features, object)
    table = {"feature": feature, "feature_name": names[feature], "threshold": found.threshold}
    if any(schema.feature(i).levels is not None for i in chosen):
        table["categories"] = found.categories
    table |= {
        "missing_left": found.missing_left,
        "impurity": impurity,
        "gain": np.maximum(impurity_of(totals, criterion) - impurity, 0),
        "left_impurity": found.left_impurity,
        "right_impurity": found.right_impurity,
        "n_left": found.n_left,
        "n_right": len(node.labels) - found.n_left,
    }
    if counts:
        table["classes"] = node.classes
        table["left_counts"] = node.in_user_units(found.left_counts)
        table["right_counts"] = node.in_user_units(totals - found.left_counts)
    return table


class Lister:
    """Lists the candidates of one node, a column at a time."""

    def __init__(self, node: Node, criterion: str, with_counts: bool) -> None:
        self.node, self.criterion, self.units = node, criterion, node.float_units()
        self.n_rows, self.n_classes = len(node.labels), len(node.classes)
        self.n_counted = self.n_classes if with_counts else 0

    def none(self) -> Candidates:
        nothing = np.empty(0, np.intp)
        return self._prefixes(nothing, nothing, np.empty(0), missing_left=False)

    def legal(self, feature: int) -> Candidates:
        described = self.node.columns._schema.feature(feature)
        values = self.node.columns._values(feature, self.node.rows)
        n_missing = int(np.count_nonzero(np.isnan(values)))
        if n_missing == self.n_rows:
            return self.none()
        if described.kind == "category":
            found = self._subsets(feature, values, n_missing)
        else:
            found = self._thresholds(values, n_missing)
            if levels := described.levels:
                ends = np.minimum(found.threshold, len(levels)).astype(np.intp) + 1
                found.categories[:] = [frozenset(levels[:end]) for end in ends]
        n_right = self.n_rows - found.n_left
        if not n_missing:
            found = found._replace(missing_left=found.n_left > n_right)
        return found.take(np.minimum(found.n_left, n_right) >= self.node.min_samples_leaf)

    def _thresholds(self, values: np.ndarray, n_missing: int) -> Candidates:
        order = values.argsort()  # missing values last
        ascending = values[order[: self.n_rows - n_missing]]
        cuts = np.flatnonzero(ascending[1:] != ascending[:-1]) + 1
        low, high = ascending[cuts - 1], ascending[cuts]
        with np.errstate(invalid="ignore"):
            middle = low / 2 + high / 2
        thresholds = np.where(np.isfinite(middle) & (middle < high), middle, low)
        if not n_missing:
            return self._prefixes(order, cuts, thresholds, missing_left=False)
        ends = np.append(cuts, len(ascending)), np.append(thresholds, np.inf)
        right = self._prefixes(order, *ends, missing_left=False)
        rolled = np.roll(order, n_missing)
        left = self._prefixes(rolled, cuts + n_missing, thresholds, missing_left=True)
        both = _joined([right, left])
        return both.take(both.threshold.argsort(kind="stable"))

    def _prefixes(
        self, order: np.ndarray, cuts: np.ndarray, thresholds: np.ndarray, missing_left: bool
    ) -> Candidates:
        """The splits that send the first `cuts[i]` rows of `order` left."""
        labels, units = self.node.labels[order], self.units[order]
        entropy = self.criterion == "entropy"
        forward = running_impurities(labels, units, self.n_classes, entropy)
        backward = running_impurities(labels[::-1], units[::-1], self.n_classes, entropy)[::-1]
        left_counts = np.empty((len(cuts), 0))
        if self.n_counted:
            stretch = cuts.searchsorted(np.arange(len(order)), "right")
            left_counts = self._counts(stretch, len(cuts) + 1, labels, units).cumsum(axis=0)[:-1]
        return Candidates(
            threshold=thresholds,
            missing_left=np.full(len(cuts), missing_left),
            n_left=cuts,
            left_weight=units.cumsum()[cuts - 1],
            left_impurity=forward[cuts - 1],
            right_impurity=backward[cuts],
            left_counts=left_counts,
            categories=np.full(len(cuts), None),
        )

    def _subsets(self, feature: int, values: np.ndarray, n_missing: int) -> Candidates:
        """Missing values are one more group, the last. The first group always goes left."""
        schema = self.node.columns._schema
        codes, groups = np.unique(values, return_inverse=True)
        levels = [schema.feature(feature).describe(code) for code in codes[~np.isnan(codes)]]
        if len(levels) > MAX_CATEGORIES:
            raise ValueError(
                f"{column_title(schema.names, feature)} has {len(levels):,} categories among "
                f"the rows, and split_table lists the subsets of at most {MAX_CATEGORIES}. "
                "Leave it out with features=, or use best_split."
            )
        is_left = np.arange(1, 2 ** len(codes) - 1, 2)[:, None] >> np.arange(len(codes)) & 1
        counts = self._counts(groups, len(codes), self.node.labels, self.units)
        left, right = is_left @ counts, (1 - is_left) @ counts
        subsets = (frozenset(compress(levels, sides)) for sides in is_left)
        return Candidates(
            threshold=np.full(len(left), np.nan),
            missing_left=is_left[:, -1].astype(bool) & (n_missing > 0),
            n_left=is_left @ np.bincount(groups),
            left_weight=left.sum(axis=1),
            left_impurity=impurity_of(left, self.criterion),
            right_impurity=impurity_of(right, self.criterion),
            left_counts=left[:, : self.n_counted],
            categories=np.fromiter(subsets, object, len(left)),
        )

    def _counts(
        self, groups: np.ndarray, n_groups: int, labels: np.ndarray, units: np.ndarray
    ) -> np.ndarray:
        cells = np.bincount(groups * self.n_classes + labels, units, n_groups * self.n_classes)
        return cells.reshape(n_groups, self.n_classes)


def _joined(parts: list[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))
