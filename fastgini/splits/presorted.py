"""A table that is sorted once, to be searched many times."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np

from fastgini._core.candidates import values_of
from fastgini._core.table import Table
from fastgini._data import Matrix, Schema, seen_categories
from fastgini._data.inference import read_source
from fastgini._data.sources import Source, open_table


class Presorted:
    """The sorted columns of a table, as `presort` returns them. Threads may share one.

    Attributes
    ----------
    shape : tuple of int
        The numbers of rows and of columns.
    feature_names : tuple of str or None
        The names of the columns, if the table had any.
    """

    def __init__(self, schema: Schema, matrix: Matrix) -> None:
        self._schema = schema
        self._table = Table(matrix, "never", schema.categorical)
        self.shape: tuple[int, int] = matrix.shape
        self.feature_names = schema.names

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<Presorted: {self.shape[0]:,} rows x {self.shape[1]:,} columns>"

    def _values(self, feature: int, rows: np.ndarray | None) -> np.ndarray:
        """The encoded values of some rows of a column, as float64."""
        return values_of(self._table, feature, self._table.ranks(feature, rows))


def presort(X: Any, *, categorical_features: Any = "from_dtype") -> Presorted:
    """Sort each column once, so that a search costs only what its rows cost.

    Parameters
    ----------
    X : array-like, frame or sparse matrix of shape (n_rows, n_features), or (n_rows,)
        The table. The result keeps no reference to it, and does not follow later changes.
    categorical_features : "from_dtype", list of names or positions, mask or None
        The columns that hold categories. Strings and categoricals need no listing.

    Returns
    -------
    Presorted
        `best_split`, `split_table`, `score_features` and `Split.goes_left` take it for `X`.
    """
    if isinstance(X, Presorted):
        refuse_new_categories(categorical_features)
        return X
    source = open_table(X, "presort", at_fit=True, one_column=True)
    columns = Presorted(*encoded(source, categorical_features))
    columns._table.release()
    return columns


def encoded(
    source: Source, categorical_features: Any, only: Container[int] | None = None
) -> tuple[Schema, Matrix]:
    return seen_categories(*read_source(source, categorical_features, only), None)


def refuse_new_categories(categorical_features: Any) -> None:
    if not (isinstance(categorical_features, str) and categorical_features == "from_dtype"):
        raise ValueError("X is presorted already. Pass categorical_features to presort instead.")
