"""Reads only some rows of a table, of labels or of weights, at a cost that follows those rows."""

from typing import Any

import numpy as np

from fastgini._core.arrow import take_strings
from fastgini._data.frames import FEW_ROWS, is_pandas
from fastgini._data.limits import check_limit
from fastgini._data.sparse import canonical, is_sparse

#: Arrow joins about this many values in the time that Python looks one up.
ROWS_JOINED_PER_LOOKUP = 200
NOT_SEQUENCES = (str, bytes, set, dict)


def read_rows(rows: Any, n_rows: int) -> np.ndarray:
    """int32 row numbers, from a mask, a slice, or indices that count as NumPy's do."""
    rows = np.arange(*rows.indices(n_rows)) if isinstance(rows, slice) else np.asarray(rows)
    if rows.ndim != 1 or (rows.dtype.kind not in "biu" and len(rows)):
        raise ValueError(
            f"rows must be a 1-D mask or whole numbers; got {rows.dtype} of shape {rows.shape}."
        )
    if not len(rows):
        return np.empty(0, np.int32)
    if rows.dtype.kind == "b":
        if len(rows) != n_rows:
            raise ValueError(f"rows is a mask of length {len(rows)}, but X has {n_rows} rows.")
        return np.flatnonzero(rows).astype(np.int32)
    check_limit("rows", len(rows), "rows")
    lowest, highest = int(rows[rows.argmin()]), int(rows[rows.argmax()])
    if lowest < -n_rows or highest >= n_rows:
        odd = highest if highest >= n_rows else lowest
        raise ValueError(f"rows has {odd}, but X has {n_rows} rows, numbered by position from 0.")
    rows = rows.astype(np.int32)
    return rows if lowest >= 0 else rows % n_rows


def length_of(data: Any) -> int | None:
    """The number of rows of an array, a list, a series or a frame; None for a scalar."""
    try:
        return None if isinstance(data, NOT_SEQUENCES) else len(data)
    except TypeError:
        return data.shape[0] if is_sparse(data) else None


def take_rows(data: Any, rows: np.ndarray) -> Any:
    """The rows of `data` by position, with the same values, but perhaps not in the same type."""
    if isinstance(data, np.ndarray):
        return data[rows]
    if isinstance(data, (list, tuple, range)):
        return [data[row] for row in rows.tolist()]
    if is_pandas(data):
        array = getattr(data, "array", data)
        if isinstance(dtype := data.dtype, np.dtype):
            return np.asarray(array)[rows]
        if getattr(dtype, "storage", None) == "pyarrow":
            return _take_arrow(array.__arrow_array__(), rows)
        return array.take(rows)
    if is_sparse(data):
        return canonical(data, at_fit=False)[rows]
    if hasattr(data, "num_chunks"):
        return _take_arrow(data, rows)
    if is_pandas(data, "DataFrame"):
        return data.take(rows)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return _unwrapped(data.take(rows) if hasattr(data, "take") else data[rows])
    return np.asarray(data)[rows]


def _take_arrow(column: Any, rows: np.ndarray) -> Any:
    """Arrow's own `take` first joins the chunks of a column, which copies them all."""
    if column.num_chunks == 1 and len(rows) > FEW_ROWS:
        return column.take(rows)
    if (name := str(column.type)) in ("string", "large_string"):
        values = take_strings(column.chunks, name == "large_string", rows)
    elif column.num_chunks == 1 or len(rows) * ROWS_JOINED_PER_LOOKUP > len(column):
        return _unwrapped(column.take(rows))
    else:
        values = [column[row].as_py() for row in rows.tolist()]
    return np.fromiter(values, object, len(values))


def _unwrapped(taken: Any) -> Any:
    """A few rows of a series are read sooner as Python objects than through narwhals."""
    to_list = getattr(taken, "to_list", None) or getattr(taken, "to_pylist", None)
    if to_list is None or hasattr(type(taken), "columns") or len(taken) > FEW_ROWS:
        return taken
    values = to_list()
    return np.fromiter(values, object, len(values))
