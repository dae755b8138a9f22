"""Labels become codes, numbered in the order of their sorted classes."""

from __future__ import annotations

from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from fastgini._core.codes import reorder
from fastgini._data.column import (
    Column,
    array_column,
    coded,
    factorize,
    without_unused,
)
from fastgini._data.frames import open_frame, series_column
from fastgini._data.limits import check_limit
from fastgini._data.messages import some
from fastgini._data.sources import as_array
from fastgini._data.sparse import is_sparse


class Labels(NamedTuple):
    codes: np.ndarray  #: int32, (rows, outputs), C order
    classes: list[np.ndarray]
    n_classes: tuple[int, ...]
    declared: tuple[Any, ...] | None = None  #: the levels of a categorical y, in their order


def read_labels(y: Any, n_rows: int | None, owner: str) -> Labels:
    """Reads one output or several. `n_rows` is the length of X, if there is an X."""
    columns = _checked_columns(y, n_rows, owner)
    codes, classes = zip(*(_output(column, y) for column in columns), strict=True)
    n_classes = tuple(map(len, classes))
    check_limit("classes", sum(n_classes), "y")
    if len(columns) > 1:
        return Labels(np.stack(codes, axis=1), list(classes), n_classes)
    declared = tuple(columns[0].levels or ()) if columns[0].declared else None
    return Labels(codes[0].reshape(-1, 1), list(classes), n_classes, declared)


def read_one_output(y: Any, n_rows: int | None, owner: str) -> tuple[np.ndarray, np.ndarray]:
    """(1-D codes, classes)."""
    columns = _checked_columns(y, n_rows, owner)
    if len(columns) > 1:
        raise ValueError(
            f"y should be a 1d array: {owner} takes one label for each row, "
            f"but y has {len(columns)} columns."
        )
    codes, classes = _output(columns[0], y)
    check_limit("classes", len(classes), "y")
    return codes, classes


def check_length(n_labels: int, n_rows: int) -> None:
    if n_labels != n_rows:
        raise ValueError(
            f"Number of labels={n_labels} does not match number of samples={n_rows}. "
            "y needs one label for each row of X."
        )


def _checked_columns(y: Any, n_rows: int | None, owner: str) -> list[Column]:
    columns = _label_columns(y, owner)
    length = len(columns[0].values) if columns else 0
    if n_rows is not None and columns:
        check_length(length, n_rows)
    if not length:
        raise ValueError(f"y is empty, but {owner} needs at least one label.")
    check_limit("rows", length, "y")
    return columns


def _label_columns(y: Any, owner: str) -> list[Column]:
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    if type(y) is np.ndarray and y.ndim == 1:
        return [Column(y)]
    if not isinstance(y, np.ndarray | list | tuple):
        if is_sparse(y):
            raise TypeError("Sparse labels are not supported. Pass y.toarray().")
        if frame := open_frame(y):
            return list(frame.columns())
        if column := series_column(y):
            return [column]
    array = as_array(y, "y")
    if array.ndim not in (1, 2):
        raise ValueError(
            "y should be a 1d array, or a 2d array with a column for each output; got "
            + (f"shape {array.shape}." if array.ndim else f"a {type(y).__name__}.")
        )
    return [array_column(array)] if array.ndim == 1 else list(map(array_column, array.T))


def _output(column: Column, y: Any) -> tuple[np.ndarray, np.ndarray]:
    codes, classes = _encoded(column)
    if isinstance(y, list | tuple) and isinstance(classes[0], str | bytes):
        classes = np.array(classes.tolist())  # the dtype that NumPy gives such a list
    return codes, classes


def _encoded(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """(codes, classes) of one output."""
    kind = column.values.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported. y must hold class labels.")
    if column.levels is None and kind not in "OT":
        if column.missing is not None or kind in "fmM":
            _refuse_missing(column)
        if kind == "f":
            _refuse_continuous(column.values)
        return factorize(column.values)

    column = without_unused(column) if column.declared else coded(column, "y")
    _refuse_missing(column)
    classes = _class_array(column.levels or [])
    try:
        order = classes.argsort()
    except TypeError:  # such as the members of an enum
        order = classes.astype(str).argsort()
    codes = column.values.astype(np.int32)
    reorder(codes, order)
    return codes, classes.take(order)


def _class_array(levels: list[Any]) -> np.ndarray:
    """Classes that were Python objects. Numbers get a dtype, which metrics need."""
    types = set(map(type, levels))
    if types != {str} and all(issubclass(t, Number | np.bool_) for t in types):
        classes = np.array(levels)
        if classes.dtype.kind in "biu":
            return classes
        if classes.dtype.kind == "c":
            raise ValueError("Complex data not supported. y must hold class labels.")
        _refuse_continuous(classes.astype(np.float64))
        if classes.tolist() == levels:
            return classes
    elif len(types) > 1 and not all(issubclass(t, str) for t in types):
        examples = list({type(level): level for level in levels}.values())
        raise ValueError(
            f"Unknown label type: y mixes labels of several types ({some(examples)}). "
            "Convert them all to strings."
        )
    return np.fromiter(levels, object, len(levels))


def _refuse_missing(column: Column) -> None:
    missing = column.is_missing()
    if np.count_nonzero(missing):
        raise ValueError(
            f"Input y contains NaN, None or another missing value, in {missing.sum():,} of "
            f"{len(missing):,} rows. Drop those rows, or give them a class of their own."
        )


def _refuse_continuous(values: np.ndarray) -> None:
    if np.isinf(values).any():
        raise ValueError("Input y contains infinity. y must hold class labels.")
    fractional = values != np.floor(values)
    if fractional.any():
        raise ValueError(
            f"Unknown label type: continuous. y holds values such as {values[fractional.argmax()]}"
            ", but classes are whole numbers, strings or booleans. Bin the values, or use a "
            "regressor."
        )
