"""Decides, at fit, what kind each column is."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from fastgini._data.column import Column, without_unused
from fastgini._data.feature import BOOLEAN, NUMBER, Feature
from fastgini._data.limits import check_limit
from fastgini._data.messages import column_title, some
from fastgini._data.schema import Schema
from fastgini._data.sources import Matrix, Source, open_table, stacked
from fastgini._data.values import (
    INTEGER,
    NUMERAL,
    check_kept_apart,
    kind_of,
    label_order,
    labelled,
    parsed,
    typed,
)

#: Strings with more levels than this, and a level for every other row, are taken for an id.
MAX_LEVELS_OF_SMALL_TABLE = 100
#: Whole numerals beside a few words are often real categories, like "2", "3", "4" and "more".
#: From this share of the levels on, the words are more likely faults in a column of numbers.
NUMERAL_SHARE = 0.8
#: What files say in place of a number, besides marks such as "?" and "-".
MISSING_WORDS = frozenset(["", "na", "nan", "nd", "nil", "none", "null", "missing", "unknown"])


def read_features(X: Any, categorical_features: Any, owner: str) -> tuple[Schema, Matrix]:
    """The schema of a table, and the table as numbers. `owner` names the model in messages."""
    return read_source(open_table(X, owner, at_fit=True), categorical_features)


def read_source(
    source: Source, categorical_features: Any, only: Container[int] | None = None
) -> tuple[Schema, Matrix]:
    """As `read_features`. Columns that are not in `only` may hold anything, and must go unused."""
    n_features, names = source.shape[1], source.names
    from_dtype = isinstance(categorical_features, str) and categorical_features == "from_dtype"
    listed: set[int] = set()
    if not from_dtype and categorical_features is not None:
        listed = set(positions(categorical_features, names, n_features, "categorical_features"))
    if source.matrix is not None and not listed:
        blank = _blank_columns(source.matrix) if source.typed_columns else frozenset()
        booleans = dict.fromkeys(source.booleans, BOOLEAN)
        return Schema(n_features, names, booleans, blank), source.matrix
    if source.columns is None:
        raise ValueError(
            "categorical_features is not supported for a sparse matrix. "
            "Pass a frame or a dense array, or give each category a column."
        )

    titles = [column_title(names, i) for i in range(n_features)]
    unread = Column(np.broadcast_to(np.float32("nan"), source.shape[0]))
    columns = [
        typed(column, titles[i]) if only is None or i in only else unread
        for i, column in enumerate(source.columns())
    ]
    blank = frozenset(i for i, column in enumerate(columns) if column.is_blank())
    # An array or a list of nothing but strings has no other way to hold its numbers.
    all_text = not source.typed_columns and all(
        column.levels is not None or i in blank for i, column in enumerate(columns)
    )
    features, encoded = {}, []
    for i, (column, title) in enumerate(zip(columns, titles, strict=True)):
        if i in blank and not column.declared:
            feature = NUMBER
        elif i in listed:
            column = labelled(column, title)
            feature = _with_levels(column._replace(ordered=False), title)
        else:
            if column.levels is not None and all_text:
                column = parsed(column) or column
            elif column.declared and not column.ordered and not from_dtype:
                column = _as_numbers(column)
            feature = _inferred(column, title, allow_categories=categorical_features is not None)
        encoded.append(feature.encode(column, title))
        if feature.levels is None and column.levels is None:
            check_kept_apart(column, encoded[-1], title)
        if feature != NUMBER:
            features[i] = feature
    return Schema(n_features, names, features, blank), stacked(encoded, narrow=True)


def positions(chosen: Any, names: tuple[str, ...] | None, n_features: int, what: str) -> list[int]:
    """The columns that the parameter `what` chooses: by name, by position or by a mask."""
    if isinstance(chosen, str | bytes) or not isinstance(chosen, Iterable):
        raise ValueError(f"{what} must be a list of names or positions, or a mask; got {chosen!r}.")
    items = chosen.tolist() if hasattr(chosen, "tolist") else list(chosen)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_features:
            raise ValueError(
                f"{what} is a mask of length {len(items)}, but X has {n_features} features."
            )
        return [i for i, item in enumerate(items) if item]
    if any(isinstance(item, str) for item in items):
        if names is None:
            raise ValueError(f"{what} has names, but the columns of X have none. Use positions.")
        place = {name: i for i, name in enumerate(names)}
        if unknown := [item for item in items if isinstance(item, str) and item not in place]:
            raise ValueError(f"{what} has {some(unknown)}, but X's columns are {some(names)}.")
        items = [place[item] if isinstance(item, str) else item for item in items]
    if odd := [i for i in items if not (isinstance(i, int | np.integer) and 0 <= i < n_features)]:
        raise ValueError(
            f"{what} has {some(odd)}, but positions are whole numbers from 0 to {n_features - 1}."
        )
    return list(map(int, items))


def _blank_columns(matrix: np.ndarray) -> frozenset[int]:
    suspects = np.flatnonzero(matrix[0] != matrix[0]).tolist()
    return frozenset(i for i in suspects if np.isnan(matrix[:, i]).all())


def _as_numbers(column: Column) -> Column:
    """A categorical of numbers that the user did not list is a column of those numbers."""
    if any(isinstance(level, str) for level in column.levels or ()):
        return column
    return parsed(without_unused(column)) or column


def _inferred(column: Column, title: str, allow_categories: bool) -> Feature:
    if column.levels is None:
        return Feature(kind_of(column), utc=column.utc)
    if not allow_categories and not column.ordered:
        raise ValueError(
            f"{title} holds categories ({some(column.levels)}), but categorical_features is None. "
            'Pass categorical_features="from_dtype", or convert the column to numbers.'
        )
    if not column.declared:
        _refuse_numerals(column.levels, title)
        _refuse_id(len(column.levels), column.n_present(), title)
    return _with_levels(column, title)


def _with_levels(column: Column, title: str) -> Feature:
    assert column.levels is not None
    check_limit("categories", len(column.levels), title)
    levels = column.levels if column.declared else sorted(column.levels, key=label_order)
    return Feature(kind_of(column), tuple(levels))


def _refuse_id(n_levels: int, n_rows: int, title: str) -> None:
    if n_levels > MAX_LEVELS_OF_SMALL_TABLE and 2 * n_levels > n_rows:
        raise ValueError(
            f"{title} has {n_levels:,} different strings in {n_rows:,} rows, like an id, free "
            "text or dates that were not parsed. A tree would only memorise them. Drop or "
            "convert the column, or list it in categorical_features."
        )


def _refuse_numerals(levels: list[Any], title: str) -> None:
    """Refuses what looks like numbers that were loaded as strings. Postcodes and the like pass."""
    numerals: list[Any] = []
    odd: list[str] = []
    for level in levels:
        if NUMERAL.fullmatch(str(level)):
            numerals.append(level)
        else:
            odd.append(str(level))
    if not numerals:
        return
    all_whole = all(isinstance(v, str) and INTEGER.fullmatch(v) for v in numerals)
    if not odd:
        suspect = not all_whole
    elif all("".join(filter(str.isalnum, v)).lower() in MISSING_WORDS for v in odd):
        suspect = True
    else:
        suspect = len(numerals) >= len(levels) * (NUMERAL_SHARE if all_whole else 0.5)
    if suspect:
        cause = f", perhaps because of {some(sorted(odd))}" if odd else ""
        raise ValueError(
            f"{title} looks like numbers that were read as strings{cause}. Convert it to numbers, "
            "with NaN for what is missing, or list it in categorical_features."
        )
