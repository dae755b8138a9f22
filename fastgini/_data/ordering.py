"""Renumbers the categories of a table that `read_features` made, in place."""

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
    """Keeps the categories that rows of some weight have, in the order of their labels.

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
        # Missing values get a level of their own, the last, which is then left out.
        codes = np.fmin(matrix[:, i], len(levels)).astype(np.intp)
        sizes = np.bincount(codes, weights, len(levels) + 1).astype(np.float64)
        sizes[-1] = 0
        order = sorted(np.flatnonzero(sizes).tolist(), key=[*map(label_order, levels)].__getitem__)
        if labels is not None and len(order) > 1:
            scores = _scores(codes, sizes, labels, weights).round(SCORE_DECIMALS)
            order.sort(key=scores.tolist().__getitem__)
        if order != list(range(len(levels))):
            new = np.full(len(levels), np.nan)
            new[order] = np.arange(len(order))
            matrix[:, i] = looked_up(new, codes, np.nan, matrix.dtype)
            features[i] = Feature("category", tuple(levels[code] for code in order))
    return replace(schema, features=features), matrix


def _scores(
    codes: np.ndarray, sizes: np.ndarray, labels: Labels, weights: np.ndarray | None
) -> np.ndarray:
    """Each level's place along the direction in which the class shares differ most."""
    divisors = np.where(sizes > 0, sizes, np.inf)
    if labels.n_classes == (2,):
        second = labels.codes[:, 0] if weights is None else labels.codes[:, 0] * weights
        return np.bincount(codes, second, len(sizes)) / divisors

    # The shares are kept as (level, label, share), for only the pairs that occur.
    n_labels = sum(labels.n_classes)
    pairs = codes[:, None] * n_labels + labels.codes + np.cumsum([0, *labels.n_classes[:-1]])
    pair_codes, pairs = factorize(pairs.ravel())
    level, label = np.divmod(pairs, n_labels)
    repeated = None if weights is None else weights.repeat(len(labels.n_classes))
    share = np.bincount(pair_codes, repeated) / divisors[level]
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
    return project(direction * np.sign(direction[np.abs(direction).round(9).argmax()]))


def _power_iteration(times: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    direction = np.sqrt(np.arange(size, dtype=np.float64))
    for _ in range(POWER_ROUNDS):
        direction = times(direction)
        direction /= np.abs(direction).max() or 1
    return direction
