"""Opens a table of any type, to be read whole if it is all numbers, or else by column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastgini._core.codes import as_floats
from fastgini._data.column import EXACT_INTEGERS, Column, array_column, beyond_float64
from fastgini._data.frames import NarwhalsFrame, PandasFrame, open_frame, series_column
from fastgini._data.limits import check_limit
from fastgini._data.messages import some
from fastgini._data.sparse import canonical, is_sparse

#: A 2-D array of a dtype in CORE_DTYPES, with any strides, or a canonical CSC or CSR matrix.
Matrix: TypeAlias = Any
CORE_DTYPES = frozenset(np.dtype(code) for code in "?bBhHiIlLqQefd")


class Source(NamedTuple):
    shape: tuple[int, int]
    names: tuple[str, ...] | None
    #: The whole table, if it holds only numbers and booleans, and loses none of them this way.
    matrix: Matrix | None
    columns: Callable[[], Iterable[Column]] | None  #: None for a sparse matrix
    booleans: Sequence[int] = ()  #: the columns of `matrix` that a frame holds as booleans
    typed_columns: bool = False  #: each column has a type of its own, as in a frame
    rows: Callable[[], Sequence[Sequence[Any]]] | None = None  #: as Python objects


def open_table(X: Any, owner: str, at_fit: bool, one_column: bool = False) -> Source:
    """With `one_column`, a 1-D X is a table of one column; without, it is refused."""
    if not isinstance(X, np.ndarray | list | tuple):
        if is_sparse(X):
            _check_shape(X.shape, owner)
            return Source(X.shape, None, canonical(X, at_fit), None)
        if frame := open_frame(X):
            return _frame_source(frame, owner, at_fit)
        if one_column and (column := series_column(X)):
            shape = _check_shape((len(column.values), 1), owner)
            name = getattr(X, "name", None)
            names = (name,) if isinstance(name, str) and name else None
            return Source(shape, names, None, lambda: [column], typed_columns=True)
    array = as_array(X, "X")
    if array.dtype.names and array.ndim == 1:
        return _record_source(array, owner)
    return _array_source(array[:, None] if one_column and array.ndim == 1 else array, owner, at_fit)


def as_array(data: Any, name: str) -> np.ndarray:
    """An array with the values of `data`: NumPy alone would make strings of mixed lists."""
    if isinstance(data, np.ndarray):
        return data if hasattr(data, "mask") else np.asarray(data)
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    if data and isinstance(data[0], str):
        return np.fromiter(data, object, len(data))
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"The rows of {name} differ in length, or hold sequences in place of values. "
            "Give each row one value for each column, and None where it is missing."
        ) from error
    kind = array.dtype.kind
    if kind in "US" or (kind == "f" and _reaches_inexact_integers(array)):
        return np.array(data, object)
    return array


def _reaches_inexact_integers(floats: np.ndarray) -> bool:
    if floats.itemsize < 8 or not floats.size:
        return False
    lowest, highest = np.fmin.reduce(floats, None), np.fmax.reduce(floats, None)
    return bool(max(-lowest, highest) >= EXACT_INTEGERS)


def _array_source(array: np.ndarray, owner: str, at_fit: bool) -> Source:
    shape = _check_shape(array.shape, owner)
    matrix: np.ndarray | None = None
    if type(array) is not np.ndarray:
        pass  # masked
    elif array.dtype in CORE_DTYPES:
        if not (at_fit and beyond_float64(array)):
            matrix = array if array.flags.aligned else array.copy()
    elif array.dtype.kind == "O" and as_floats(array[0].tolist()) is not None:
        numbers = as_floats(array.ravel().tolist())
        matrix = None if numbers is None else narrowed(numbers.reshape(shape))
    rows = array.tolist if array.dtype.kind in "OU" else None
    return Source(shape, None, matrix, lambda: map(array_column, array.T), rows=rows)


def _record_source(records: np.ndarray, owner: str) -> Source:
    names = records.dtype.names or ()
    shape = _check_shape((len(records), len(names)), owner)
    if nested := [name for name in names if records[name].ndim > 1]:
        raise ValueError(f"The fields {some(nested)} of X hold arrays. Give each part a field.")

    def columns() -> Iterator[Column]:
        return (array_column(records[name]) for name in names)

    return Source(shape, names, None, columns, typed_columns=True)


def _frame_source(frame: PandasFrame | NarwhalsFrame, owner: str, at_fit: bool) -> Source:
    shape, names = _check_shape(frame.shape, owner), _names(frame.labels)
    if (stored := frame.to_sparse()) is not None:
        return Source(shape, names, canonical(stored, at_fit), None)
    dtypes = frame.numeric_dtypes()
    if dtypes is None:
        return Source(shape, names, None, frame.columns, typed_columns=True, rows=frame.rows)
    booleans = [i for i, dtype in enumerate(dtypes) if dtype.kind == "b"]
    matrix = _frame_matrix(frame, set(dtypes), at_fit)
    return Source(shape, names, matrix, frame.columns, booleans, typed_columns=True)


def _frame_matrix(
    frame: PandasFrame | NarwhalsFrame, dtypes: set[np.dtype], at_fit: bool
) -> np.ndarray | None:
    if not dtypes <= CORE_DTYPES:
        return None
    is_mixed = len(dtypes) > 1
    matrix = frame.to_numpy(np.result_type(np.float32, *dtypes) if is_mixed else next(iter(dtypes)))
    if matrix.dtype not in CORE_DTYPES:
        return None
    if at_fit and (is_mixed or matrix.dtype not in dtypes):
        return None if _reaches_inexact_integers(matrix) else narrowed(matrix)
    if at_fit and beyond_float64(matrix):
        return None
    return matrix if matrix.flags.aligned else matrix.copy()


def fits_float32(numbers: np.ndarray) -> bool:
    if np.can_cast(numbers.dtype, np.float32):
        return True
    with np.errstate(over="ignore"):
        # The first rows mostly settle it.
        parts = (numbers[:16], numbers)
        return all(((part.astype(np.float32) == part) | (part != part)).all() for part in parts)


def narrowed(matrix: np.ndarray) -> np.ndarray:
    """A copy that had to be made, as float32 if that loses nothing: it sorts sooner."""
    return matrix.astype(np.float32, copy=False) if fits_float32(matrix) else matrix


def stacked(columns: Sequence[np.ndarray], narrow: bool) -> np.ndarray:
    """The columns as one matrix. With `narrow`, their values decide its dtype, not their types."""
    fits = (fits_float32(c) if narrow else np.can_cast(c.dtype, np.float32) for c in columns)
    dtype = np.float32 if all(fits) else np.float64
    matrix = np.empty((len(columns), len(columns[0])), dtype)
    for feature, numbers in enumerate(columns):
        matrix[feature] = numbers
    return matrix.T


def _names(labels: Sequence[Any]) -> tuple[str, ...] | None:
    """As in scikit-learn, only strings are names."""
    others = [label for label in labels if not isinstance(label, str)]
    if len(others) == len(labels):
        return None
    if others:
        raise TypeError(
            "Feature names are only supported if all input features have string names, but X "
            f"also has {some(others)}. Convert them: X.columns = X.columns.astype(str)."
        )
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise ValueError(f"X has more than one column named {some(repeated)}. Rename them.")
    return tuple(map(str, labels))


def _check_shape(shape: tuple[int, ...], owner: str) -> tuple[int, int]:
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {'1D' if shape else 'scalar'} array instead: {owner} needs "
            "a frame, an array or a list of rows. Reshape your data with reshape(-1, 1) if it "
            "is one column, or reshape(1, -1) if it is one row."
        )
    if len(shape) > 2:
        raise ValueError(
            f"Found array with dim {len(shape)}, while dim <= 2 is required by {owner}. "
            "Flatten each row with X.reshape(len(X), -1)."
        )
    if 0 in shape:
        raise ValueError(
            f"Found array with 0 {'feature' if shape[0] else 'sample'}(s) (shape={shape}) "
            f"while a minimum of 1 is required by {owner}."
        )
    check_limit("rows", shape[0], "X")
    check_limit("features", shape[1], "X")
    return shape[0], shape[1]
