"""The rows that each tree of a forest is given, drawn as scikit-learn draws them."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from fastgini._core.seeds import bootstrap_counts
from fastgini._data import Weights

#: A tree's row counts are whole weights, whose total must stay below this.
MAX_DRAWS = 2**31
#: A tree of fewer rows than this says little; scikit-learn warns at the same size.
FEW_DRAWS = 10
#: Copying a row out and sorting it costs about this many times as much as sorting it in place.
GATHER_COST = 2


class Bootstrap:
    """Draws `n_draws` of `n_rows` rows with replacement, in proportion to `weights` if given."""

    def __init__(self, n_rows: int, n_draws: int, weights: np.ndarray | None) -> None:
        self.n_rows, self.n_draws = n_rows, n_draws
        self.cdf = None
        if weights is not None:
            with np.errstate(over="ignore"):
                weights = weights if np.isfinite(weights.sum()) else weights / weights.max()
            self.cdf = np.cumsum(weights / weights.sum(), dtype=np.float64)
            self.cdf /= self.cdf[-1]

    def counts(self, seed: int, check: Callable[[], None] | None = None) -> np.ndarray:
        """How often the tree with this seed draws each row."""
        return bootstrap_counts(seed, self.n_rows, self.n_draws, self.cdf, check)

    def rows(self, seed: int) -> np.ndarray:
        """The same rows, in the order in which they are drawn."""
        stream = np.random.RandomState(seed)
        if self.cdf is None:
            return stream.randint(0, self.n_rows, self.n_draws).astype(np.int32)
        return self.cdf.searchsorted(stream.random_sample(self.n_draws), "right").astype(np.int32)


def are_few(n_taken: int, n_trees: int, n_rows: int) -> bool:
    """Is it sooner for each tree to sort its own rows than for all to share the sorted table?"""
    return n_taken * n_trees * GATHER_COST < n_rows


def gather(matrix: Any, labels: np.ndarray, weights: Weights) -> tuple[Any, np.ndarray, Weights]:
    """Copies of the rows whose weight is above 0."""
    if weights.units is None:
        return matrix, labels, weights
    rows = np.flatnonzero(weights.units)
    part = matrix[rows]
    if not isinstance(part, np.ndarray):
        part.sort_indices()
    return part, labels[rows], weights._replace(units=weights.units[rows])


def count_draws(max_samples: float | None, n_rows: int, weights: np.ndarray | None) -> int:
    """The rows that a tree draws. A float `max_samples` is a share of the total weight."""
    if max_samples is None:
        return n_rows
    is_share = not isinstance(max_samples, Integral)
    with np.errstate(over="ignore"):
        total = n_rows if weights is None else weights.sum()
    wanted = max_samples * total if is_share else max_samples
    cause = f"max_samples={max_samples!r}"
    if is_share and weights is not None:
        cause += f" of weights that add up to {total:.6g}"
    if not wanted < MAX_DRAWS:
        raise ValueError(
            f"{cause} would draw more rows for each tree than the limit of "
            f"{MAX_DRAWS - 1:,}. Give max_samples as a smaller number of rows."
        )
    n_draws = max(1, int(wanted))
    if not is_share:
        return n_draws
    if n_draws < min(FEW_DRAWS, int(max_samples * n_rows)) and not np.isclose(total, n_rows):
        raise ValueError(
            f"{cause} would draw only {n_draws} of {n_rows} rows for each tree, since weights "
            "count as rows here. Scale the weights to a mean of 1, or give max_samples as a "
            "number of rows."
        )
    if n_draws < max(FEW_DRAWS, n_rows ** (1 / 3)):
        warnings.warn(
            f"{cause} gives a low number ({n_draws}) of bootstrap samples for each tree. "
            "Give max_samples as a number of rows if that is intended.",
            stacklevel=4,
        )
    return n_draws
