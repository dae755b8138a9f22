"""What a model knows of its table, and how a later table becomes the same numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from fastgini._core.codes import as_floats
from fastgini._data.column import Column
from fastgini._data.feature import NUMBER, Feature, require
from fastgini._data.limits import LIMITS
from fastgini._data.messages import column_title, name_mismatch, warn
from fastgini._data.sources import CORE_DTYPES, Matrix, Source, open_table, stacked
from fastgini._data.values import Level, typed

#: Up to this many rows of a mixed table are encoded sooner by cell than by column.
MAX_ROWS_BY_CELL = 100


@dataclass(frozen=True)
class Schema:
    n_features: int
    names: tuple[str, ...] | None = None
    #: By position, the columns that are not plain numbers.
    features: Mapping[int, Feature] = field(default_factory=dict)
    #: Columns that had no value at fit, and so no kind. No tree reads them.
    blank: frozenset[int] = frozenset()

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, (self.n_features, self.names, self.features, self.blank)  # without caches

    def feature(self, i: int) -> Feature:
        return self.features.get(i, NUMBER)

    def name(self, i: int) -> str:
        return f"x{i}" if self.names is None else self.names[i]

    @cached_property
    def categorical(self) -> np.ndarray | None:
        """A mask of the "category" columns, if there are any."""
        columns = [i for i, feature in self.features.items() if feature.kind == "category"]
        if not columns:
            return None
        mask = np.zeros(self.n_features, bool)
        mask[columns] = True
        return mask

    @cached_property
    def is_numeric(self) -> bool:
        """Is a table of numbers its own encoding?"""
        return all(feature.kind == "boolean" for feature in self.features.values())

    def encode(self, X: Any, owner: str) -> Matrix:
        """X as the numbers that the model was fitted on. `owner` names the model in messages."""
        if (
            type(X) is np.ndarray
            and self.names is None
            and self.is_numeric
            and X.shape[1:] == (self.n_features,)
            and X.dtype in CORE_DTYPES
            and 0 < len(X) <= LIMITS["rows"]
            and X.flags.aligned
        ):
            return X
        source = open_table(X, owner, at_fit=False)
        self.check_columns(source.names, source.shape[1], owner)
        if source.names is not None and self.names is None:
            warn(f"X has feature names, but {owner} was fitted without feature names")
        elif source.names is None and self.names is not None:
            warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
        if source.matrix is not None and self.is_numeric:
            return source.matrix
        if (matrix := self._encode_by_cell(source)) is not None:
            return matrix
        columns = enumerate(_columns_of(source, owner))
        return stacked([self._encoded(i, column) for i, column in columns], narrow=False)

    def _encode_by_cell(self, source: Source) -> np.ndarray | None:
        """Encodes a few rows, if they hold only numbers, known levels and gaps; otherwise None."""
        if source.rows is None or source.shape[0] > MAX_ROWS_BY_CELL or self._codes is None:
            return None
        cells = []
        for row in map(list, source.rows()):
            for i, codes in self._codes.items():
                if type(row[i]) in (str, bool, int) and row[i] in codes:
                    row[i] = codes[row[i]]
                elif not (row[i] is None or (type(row[i]) is float and row[i] != row[i])):
                    return None
            cells += row
        numbers = as_floats(cells)
        return None if numbers is None else numbers.reshape(source.shape)

    @cached_property
    def _codes(self) -> dict[int, Mapping[Level, int]] | None:
        """The number for each value of each column that is not of numbers. Times have too many."""
        if any(feature.kind in ("date", "duration") for feature in self.features.values()):
            return None
        codes: dict[int, Mapping[Level, int]] = {i: {} for i in self.blank}
        for i, feature in self.features.items():
            codes[i] = {False: 0, True: 1} if feature.kind == "boolean" else feature.codes
        return codes

    def encode_column(self, X: Any, i: int, owner: str) -> np.ndarray:
        """One column of what `encode` gives. A 1-D X is a table of one column."""
        source = open_table(X, owner, at_fit=False, one_column=True)
        self.check_columns(source.names, source.shape[1], owner)
        if source.matrix is None or self.feature(i).kind not in ("number", "boolean"):
            return self._encoded(i, next(islice(_columns_of(source, owner), i, None)))
        if isinstance(source.matrix, np.ndarray):
            return source.matrix[:, i]
        return source.matrix[:, [i]].toarray().ravel()

    def _encoded(self, i: int, column: Column) -> np.ndarray:
        if i in self.blank:
            return np.full(len(column.values), np.nan, np.float32)
        title = column_title(self.names, i)
        return self.feature(i).encode(typed(column, title), title)

    def check_columns(self, names: tuple[str, ...] | None, n_features: int, owner: str) -> None:
        if names is not None and self.names is not None and names != self.names:
            raise ValueError(name_mismatch(self.names, names))
        if n_features != self.n_features:
            raise ValueError(
                f"X has {n_features} features, but {owner} is expecting "
                f"{self.n_features} features as input."
            )

    def to_json(self) -> dict[str, Any]:
        return {
            "n_features": self.n_features,
            "names": None if self.names is None else list(self.names),
            "features": [[i, feature.to_json()] for i, feature in sorted(self.features.items())],
            "blank": sorted(self.blank),
        }

    @classmethod
    def from_json(cls, stored: Any) -> Schema:
        """Raises ValueError for anything that `to_json` could not have returned."""
        keys = ("n_features", "names", "features", "blank")
        require(isinstance(stored, dict) and set(stored) == set(keys), "its list of fields")
        n, names, features, blank = (stored[key] for key in keys)
        require(type(n) is int and 0 < n <= LIMITS["features"], "the number of features")

        def are_positions(values: Any) -> bool:
            return (
                isinstance(values, list)
                and all(type(i) is int and 0 <= i < n for i in values)
                and len(set(values)) == len(values)
            )

        if names is not None:
            require(isinstance(names, list) and set(map(type, names)) == {str}, "the names")
            require(len(set(names)) == len(names) == n, "the names")
        require(
            isinstance(features, list)
            and all(isinstance(pair, list) and len(pair) == 2 for pair in features)
            and are_positions([i for i, _ in features]),
            "the list of features",
        )
        require(are_positions(blank), "the list of empty columns")
        return cls(
            n,
            None if names is None else tuple(names),
            {i: Feature.from_json(feature) for i, feature in features},
            frozenset(blank),
        )


def _columns_of(source: Source, owner: str) -> Iterable[Column]:
    if source.columns is None:
        raise ValueError(
            f"{owner} was fitted on categories or dates, which a sparse matrix cannot hold. "
            "Pass a frame or a dense array."
        )
    return source.columns()
