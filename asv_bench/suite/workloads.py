"""Seeded tables of the kinds that people have."""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

INFORMATIVE = 8  # columns that the label depends on
NOISE = 0.05  # the share of labels drawn at random, which makes trees deep
BLOCK_ROWS = 50_000  # tables are made in blocks, so that making one sets no peak of memory


class Workload(NamedTuple):
    rows: int = 20_000
    features: int = 20
    classes: int = 2
    #: continuous, tied, binary, zeros, sparse, missing, skewed, sorted or categorical
    columns: str = "continuous"
    dtype: str = "float32"
    holder: str = "C"  #: C, F, list, pandas or polars
    labels: str = "int"  #: int, str, object or outputs

    def make(self, for_fastgini: bool = True) -> tuple[Any, np.ndarray]:
        """(X, y). scikit-learn gets categories as integer codes."""
        rng = np.random.default_rng(0)
        X, y = self._sparse(rng) if self.columns == "sparse" else self._dense(rng)
        if self.labels == "outputs":
            y = np.c_[y, rng.permutation(y), y % 2]
        elif self.labels != "int":
            y = np.array([f"class {i}" for i in range(self.classes)], self.labels)[y]
        return (X if self.columns == "sparse" else self._held(X, for_fastgini)), y

    def _dense(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X = np.empty((self.rows, self.features), self.dtype)
        y = np.empty(self.rows, np.int32)
        slopes = rng.normal(size=min(INFORMATIVE, self.features))
        edges = None
        for start in range(0, self.rows, BLOCK_ROWS):
            block = X[start : start + BLOCK_ROWS]
            values = rng.standard_normal(block.shape, np.float32)
            score = np.sin(values[:, : len(slopes)]) @ slopes + values[:, 0] * values[:, -1]
            if edges is None:
                edges = np.quantile(score, np.arange(1, self.classes) / self.classes)
            y[start : start + BLOCK_ROWS] = self._noisy(edges.searchsorted(score), rng)
            block[:] = self._shaped(values, rng)
        if self.columns == "sorted":
            order = X[:, 0].argsort()
            return X[order], y[order]
        return X, y

    def _shaped(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        match self.columns:
            case "tied" | "categorical":
                return np.clip(np.round(values * 4) + 12, 0, 24)
            case "binary":
                return values > 0.5
            case "zeros":
                return np.maximum(values - 1.3, 0)
            case "missing":
                return np.where(rng.random(values.shape) < 0.2, np.nan, values)
            case "skewed":
                return np.exp(3 * values)
        # float64 gets digits that float32 lacks
        return values * np.float64(1.1) if self.dtype == "float64" else values

    def _sparse(self, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
        """Like word counts: 30 words a row, of which a third depend on the class."""
        from scipy import sparse

        y = rng.integers(self.classes, size=self.rows)
        words = (self.features * rng.random((self.rows, 30)) ** 3).astype(np.int32)
        words[:, :10] = (words[:, :10] + 97 * y[:, None]) % self.features
        rows = np.arange(self.rows, dtype=np.int32).repeat(30)
        counts = rng.integers(1, 5, words.size).astype(self.dtype)
        X = sparse.csr_array((counts, (rows, words.ravel())), (self.rows, self.features))
        return X, self._noisy(y, rng)

    def _noisy(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.where(rng.random(len(y)) < NOISE, rng.integers(self.classes, size=len(y)), y)

    def _held(self, X: np.ndarray, for_fastgini: bool) -> Any:
        if self.holder in ("C", "F"):
            return np.asarray(X, order=self.holder)
        if self.holder == "list":
            return X.tolist()
        columns = {f"x{i}": column for i, column in enumerate(X.T)}
        if self.columns == "categorical" and for_fastgini:
            words = np.array([f"level {chr(97 + i)}" for i in range(25)])
            for name in list(columns)[::2]:
                columns[name] = words[columns[name].astype(int)]
        return import_module(self.holder).DataFrame(columns)
