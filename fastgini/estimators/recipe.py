"""From the CART parameters and a user's data to grown trees."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fastgini._core.seeds import first_draws
from fastgini._core.table import Table
from fastgini._data import Labels, Schema, Weights, whole_weights
from fastgini._sktree import SIDE_FIRST
from fastgini._tree.bootstrap import Bootstrap, are_few, gather
from fastgini._tree.grow import Rules, grow, presort
from fastgini._tree.prune import prune
from fastgini._tree.threads import Threads
from fastgini._tree.tree import Tree
from fastgini.estimators.parameters import is_whole

#: Seeds are drawn below this.
INT32_MAX = 2**31 - 1


@dataclass
class Recipe:
    """All that a fit's trees have in common, but for the arrays with an entry for each row."""

    rules: Rules
    n_classes: tuple[int, ...]
    subsets: np.ndarray | None  #: the columns that are split by subsets of their categories
    min_weight_fraction: float
    ccp_alpha: float
    n_trees: int = 1  #: in the whole forest, however it is divided among workers or fits
    n_draws: int | None = None  #: the size of a bootstrap sample; None takes every row once
    balance_draws: bool = False  #: give each class the same weight in every bootstrap sample

    @classmethod
    def of(cls, model: Any, splitter: str, schema: Schema, labels: Labels) -> Recipe:
        n_rows = len(labels.codes)
        min_leaf = _rows(model.min_samples_leaf, n_rows)
        min_split = max(_rows(model.min_samples_split, n_rows), 2 * min_leaf)
        rules = Rules(
            criterion="gini" if model.criterion == "gini" else "entropy",
            random=splitter == "random",
            side_first=SIDE_FIRST,
            max_features=count_features(model.max_features, schema.n_features),
            max_depth=model.max_depth and int(model.max_depth),
            min_samples_split=min_split,
            min_samples_leaf=min_leaf,
            max_leaf_nodes=model.max_leaf_nodes and int(model.max_leaf_nodes),
            min_impurity_decrease=float(model.min_impurity_decrease),
            monotonic=_monotonic(model.monotonic_cst, schema, labels.n_classes),
        )
        subsets = schema.categorical if model.categorical_split == "subset" else None
        fraction, alpha = float(model.min_weight_fraction_leaf), float(model.ccp_alpha)
        return cls(rules, labels.n_classes, subsets, fraction, alpha)


class Grower:
    """Grows trees by one recipe on one table, which it sorts once."""

    def __init__(
        self, recipe: Recipe, matrix: Any, labels: np.ndarray, weights: np.ndarray | None
    ) -> None:
        self.recipe, self.labels = recipe, labels
        self.matrix, self.table = matrix, self._table_of(matrix)
        self.bootstrap = None
        if recipe.n_draws is None:
            self.weights = whole_weights(weights, len(labels))
        else:
            self.bootstrap = Bootstrap(len(labels), recipe.n_draws, weights)
        n_present = len(labels) if weights is None else int(np.count_nonzero(weights))
        n_taken = min(n_present, recipe.n_draws or n_present)
        self.gathers = are_few(n_taken, recipe.n_trees, len(labels))

    def one_tree(self, seed: int, n_threads: int, progress: Callable[[int], Any] | None) -> Tree:
        """A lone tree, from the seed of its splitter. `progress` hears of finished rows."""
        with Threads(n_threads) as threads:
            self._sort_ahead(1, threads)
            return self._grow(self.weights, seed, threads, True, progress)

    def trees(
        self, seeds: np.ndarray, n_threads: int, progress: Callable[[int], Any] | None = None
    ) -> list[Tree]:
        """A forest's trees, from their `random_state`s. `progress` hears of finished trees."""
        finished = count(1)

        def tree(pair: tuple[int, int]) -> Tree:
            weights = self._weights_for(pair[0], threads)
            grown = self._grow(weights, pair[1], threads, len(seeds) == 1, None)
            if progress is not None:
                progress(next(finished))
            return grown

        with Threads(n_threads) as threads:
            self._sort_ahead(len(seeds), threads)
            return threads.map(tree, zip(seeds.tolist(), first_draws(seeds).tolist(), strict=True))

    def _table_of(self, matrix: Any) -> Table:
        return Table(matrix, "auto", self.recipe.subsets, self.recipe.rules.random)

    def _sort_ahead(self, n_trees: int, threads: Threads) -> None:
        if not self.gathers and max(self.recipe.n_classes) > 1:
            presort(self.table, self.recipe.rules, n_trees, threads)

    def _weights_for(self, seed: int, threads: Threads) -> Weights:
        if self.bootstrap is None:
            return self.weights
        counts = self.bootstrap.counts(seed, threads.check)
        if self.recipe.balance_draws:
            return whole_weights(_balanced(counts, self.labels), len(counts))
        return Weights(counts, 1.0, self.bootstrap.n_draws)

    def _grow(
        self,
        weights: Weights,
        seed: int,
        threads: Threads,
        share: bool,
        progress: Callable[[int], Any] | None,
    ) -> Tree:
        recipe, rules = self.recipe, self.recipe.rules
        if recipe.min_weight_fraction:
            rules = rules._replace(min_weight_leaf=recipe.min_weight_fraction * weights.total)
        how = rules, seed, threads, share, progress
        if self.gathers:
            matrix, labels, taken = gather(self.matrix, self.labels, weights)
            table = self._table_of(matrix)
            tree = grow(table, labels, recipe.n_classes, taken, *how)
        # A few rows can make a column look fine that is not: only the whole of it can tell.
        if not self.gathers or table.has_exact:
            tree = grow(self.table, self.labels, recipe.n_classes, weights, *how)
        return prune(tree, recipe.ccp_alpha) if recipe.ccp_alpha else tree


def splitter_seed(random_state: Any) -> int:
    """The one number that a tree takes from its `random_state`."""
    if is_whole(random_state):  # making a RandomState takes longer than a small fit
        return int(first_draws(np.array([random_state], np.int64))[0])
    return check_random_state(random_state).randint(0, INT32_MAX)


def count_features(max_features: Any, n_features: int) -> int:
    """The number of features that a node draws."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(1, int((math.sqrt if max_features == "sqrt" else math.log2)(n_features)))
    return int(max_features) if is_whole(max_features) else max(1, int(max_features * n_features))


def _rows(limit: float, n_rows: int) -> int:
    return int(limit) if is_whole(limit) else math.ceil(limit * n_rows)


def _balanced(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The counts of a sample, weighted so that its classes are equal in every output."""
    factor = np.ones(len(counts))
    for column in labels.T:
        sizes = np.bincount(column, counts)
        factor *= (sizes.sum() / (np.count_nonzero(sizes) * np.maximum(sizes, 1)))[column]
    return counts * factor


def _monotonic(constraints: Any, schema: Schema, n_classes: Sequence[int]) -> np.ndarray | None:
    """The direction of the first class's probability in each feature."""
    if constraints is None:
        return None
    if len(n_classes) > 1:
        raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
    signs = np.asarray(constraints)
    if signs.shape != (schema.n_features,):
        raise ValueError(
            f"monotonic_cst has shape {' x '.join(map(str, signs.shape))} but the input data X "
            f"has {schema.n_features} features."
        )
    if not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must be None or an array-like of -1, 0 or 1, not {signs}.")
    if n_classes[0] > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification: "
            f"y has {n_classes[0]} classes."
        )
    if schema.categorical is not None and signs[schema.categorical].any():
        name = schema.name(int(np.flatnonzero(schema.categorical & (signs != 0))[0]))
        raise ValueError(
            f"monotonic_cst constrains the column {name!r}, whose categories have no order. "
            "Give it 0, or make the column an ordered categorical."
        )
    return -signs.astype(np.int8)
