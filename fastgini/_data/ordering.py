"""Renumbers the categories of a table that `read_features` made."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastgini._data.column import factorize, looked_up
from fastgini._data.feature import Feature
from fastgini._data.labels import Labels
from fastgini._data.schema import Schema
from fastgini._data.sources import Matrix
from fastgini._data.values import label_order

#: Scores that agree to this many decimals tie, so that rounding noise orders nothing.
SCORE_DECIMALS = 12
#: An exact decomposition of more shares (levels x classes) would take longer than the fit.
MAX_DENSE_SHARES = 2**17
#: Power iteration converges slowly only where a second direction is nearly as good.
POWER_ROUNDS = 100


def seen_categories(
    schema: Schema, matrix: Matrix, weights: np.ndarray | None
) -> tuple[Schema, Matrix]:
    """Keeps, in place, the categories that rows of some weight have, in the order of their labels.

    Any other is then unseen, however the column's type declared it.
    """
    return _renumbered(schema, matrix, weights, None)


def order_categories(
    schema: Schema, matrix: Matrix, labels: Labels, weights: np.ndarray | None
) -> tuple[Schema, Matrix]:
    """As `seen_categories`, in an order in which the codes can be split as numbers.

    For two classes, that is by the share of the second. Otherwise it is along the first
    principal component of the class shares, weighted by size. Labels break ties.
    """
    return _renumbered(schema, matrix, weights, labels)


def as_if_left_out(
    schema: Schema, matrix: Matrix, labels: Labels, weights: np.ndarray | None
) -> Matrix:
    """A copy of an ordered table in which no row's code depends on its own label.

    Each row gets the category whose score is nearest to that of its own without it, and a row
    that is alone in its category becomes missing. Out-of-bag scores would flatter otherwise.
    """
    if schema.categorical is None:
        return matrix
    matrix = matrix.copy("K")
    weights = np.ones(len(matrix)) if weights is None else weights / weights.max()
    for i in np.flatnonzero(schema.categorical).tolist():
        codes, sizes = _sizes(matrix[:, i], len(schema.features[i].levels or ()), weights)
        present = np.flatnonzero(sizes)
        if len(present) == 0:
            continue
        own, scores = _scores(codes, sizes, labels, weights)
        others = sizes[codes] - weights
        has_others = others > 0
        wanted = scores[codes] + (scores[codes] - own) * weights / np.where(has_others, others, 1)
        order = present[np.argsort(scores[present], kind="stable")]
        nearest = order[((scores[order[1:]] + scores[order[:-1]]) / 2).searchsorted(wanted)]
        stays = abs(scores[codes] - wanted) <= abs(scores[nearest] - wanted)
        matrix[:, i] = np.where(has_others, np.where(stays, codes, nearest), np.nan)
    return matrix


def _sizes(
    column: np.ndarray, n_levels: int, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """(codes, each level's weight). Missing values get the last level, which weighs nothing."""
    codes = np.fmin(column, n_levels).astype(np.intp)
    sizes = np.bincount(codes, weights, n_levels + 1).astype(np.float64)
    sizes[-1] = 0
    return codes, sizes


def _renumbered(
    schema: Schema, matrix: Matrix, weights: np.ndarray | None, labels: Labels | None
) -> tuple[Schema, Matrix]:
    if schema.categorical is None:
        return schema, matrix
    if weights is not None:
        weights = weights / weights.max()
    features = dict(schema.features)
    for i in np.flatnonzero(schema.categorical).tolist():
        levels = features[i].levels or ()
        codes, sizes = _sizes(matrix[:, i], len(levels), weights)
        order = sorted(np.flatnonzero(sizes).tolist(), key=[*map(label_order, levels)].__getitem__)
        if labels is not None and len(order) > 1:
            order.sort(key=_scores(codes, sizes, labels, weights)[1].tolist().__getitem__)
        if order != list(range(len(levels))):
            new = np.full(len(levels), np.nan)
            new[order] = np.arange(len(order))
            matrix[:, i] = looked_up(new, codes, np.nan, matrix.dtype)
            features[i] = Feature("category", tuple(levels[code] for code in order))
    return replace(schema, features=features), matrix


def _scores(
    codes: np.ndarray, sizes: np.ndarray, labels: Labels, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """(each row's, each level's) place along the direction in which class shares differ most."""
    if labels.n_classes == (2,):
        rows = labels.codes[:, 0]
    else:
        classes = labels.codes + np.cumsum([0, *labels.n_classes[:-1]])
        rows = _direction(codes, sizes, classes, sum(labels.n_classes), weights)[classes].sum(1)
    totals = np.bincount(codes, rows if weights is None else rows * weights, len(sizes))
    return rows, (totals / np.where(sizes > 0, sizes, np.inf)).round(SCORE_DECIMALS)


def _direction(
    codes: np.ndarray,
    sizes: np.ndarray,
    classes: np.ndarray,
    n_labels: int,
    weights: np.ndarray | None,
) -> np.ndarray:
    """The first principal component of the levels' class shares, weighted by size."""
    # The shares are kept as (level, label, share), for only the pairs that occur.
    pair_codes, pairs = factorize((codes[:, None] * n_labels + classes).ravel())
    level, label = np.divmod(pairs, n_labels)
    repeated = None if weights is None else weights.repeat(classes.shape[1])
    share = np.bincount(pair_codes, repeated) / np.where(sizes > 0, sizes, np.inf)[level]
    mass = sizes / sizes.sum()
    mean = np.bincount(label, share * mass[level], n_labels)

    def project(direction: np.ndarray) -> np.ndarray:
        return np.bincount(level, share * direction[label], len(sizes)) - (mean * direction).sum()

    def covariance_times(direction: np.ndarray) -> np.ndarray:
        return np.bincount(label, share * (mass * project(direction))[level], n_labels)

    if len(sizes) * n_labels <= MAX_DENSE_SHARES:
        shares = np.zeros((len(sizes), n_labels))
        shares[level, label] = share
        centred = (shares - mean) * np.sqrt(mass)[:, None]
        direction = np.linalg.svd(centred, full_matrices=False)[2][0]
    else:
        direction = _power_iteration(covariance_times, n_labels)
    # A component has no sign of its own: point it towards the class that it weighs most.
    return direction * np.sign(direction[np.abs(direction).round(9).argmax()])


def _power_iteration(times: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    direction = np.sqrt(np.arange(size, dtype=np.float64))
    for _ in range(POWER_ROUNDS):
        direction = times(direction)
        direction /= np.abs(direction).max() or 1
    return direction
