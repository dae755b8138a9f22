"""What the trees of one ensemble share. It lasts for one fit: arrays change between fits."""

from __future__ import annotations

import copy
import threading
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from fastgini._core.table import Table
from fastgini._data import Weights
from fastgini._tree.bootstrap import Bootstrap, are_few, gather
from fastgini._tree.grow import Rules, grow, presort
from fastgini._tree.threads import Threads
from fastgini._tree.tree import Tree


class Columns:
    """A table. Its first tree sorts what it needs; a second shows that `n_trees` will come."""

    def __init__(self, X: Any, for_random: bool, n_trees: int = 1, n_threads: int = 1) -> None:
        self.X, self.table = X, Table(X, "always", None, for_random)
        self.n_trees, self._n_threads = n_trees, n_threads
        self._uses = count(1)

    def sort_ahead(self, rules: Rules) -> None:
        use = next(self._uses)
        if use == 1 and (rules.max_features or 0) >= self.table.n_features:
            presort(self.table, rules, 1, Threads(1))
        elif use == 2:
            with Threads(self._n_threads) as threads:
                presort(self.table, rules, self.n_trees, threads)


@dataclass
class Job:
    """A tree to be grown, but for its seed."""

    columns: Columns
    labels: np.ndarray
    n_classes: tuple[int, ...]
    rules: Rules
    weights: Weights

    def grow(self, seed: int) -> Tree:
        columns, labels, weights, rules = self.columns, self.labels, self.weights, self.rules
        n_taken = len(labels) if weights.units is None else int(np.count_nonzero(weights.units))
        if are_few(n_taken, columns.n_trees, len(labels)):
            X, labels, weights = gather(columns.X, labels, weights)
            columns = Columns(X, rules.random)
        if max(self.n_classes) > 1 and n_taken >= rules.min_samples_split:
            columns.sort_ahead(rules)
        return grow(columns.table, labels, self.n_classes, weights, rules, seed)


@dataclass
class Pattern:
    """A fit that went through scikit-learn's own steps, for trees of the same data to follow."""

    X: Any
    y: Any
    sample_weight: Any
    before: dict[str, Any]  #: the estimator's attributes before the fit
    added: dict[str, Any]  #: those that the fit added
    job: Job

    def suits(self, model: Any, X: Any, y: Any) -> bool:
        own, before = vars(model), self.before
        return (
            X is self.X
            and y is self.y
            and own.keys() == before.keys()
            and all(own[name] is before[name] or name == "random_state" for name in own)
        )

    def attributes(self) -> dict[str, Any]:
        return {
            name: copy.copy(value) if isinstance(value, np.ndarray | list) else value
            for name, value in self.added.items()
        }


class Shared:
    """What an ensemble's first trees leave for the others."""

    def __init__(self, n_trees: int, n_threads: int) -> None:
        self.n_trees, self.n_threads = n_trees, n_threads
        self.pattern: Pattern | None = None
        self.unfitted: dict[str, Any] | None = None  #: the attributes of a forest's new tree
        self.bootstrap: Bootstrap | None = None
        self._lock = threading.Lock()
        self._last: tuple[Any, bool, Columns] | None = None

    def columns(self, given: Any, X: Any, for_random: bool) -> Columns:
        """The columns of `X`, which scikit-learn has just made of the array it was `given`."""
        with self._lock:
            if self._last is None or self._last[0] is not given or self._last[1] != for_random:
                self._last = given, for_random, Columns(X, for_random, self.n_trees, self.n_threads)
            return self._last[2]
