"""Reads only some rows of a table, of labels or of weights, at a cost that follows those rows."""

from typing import Any

import numpy as np

from fastgini._data.frames import is_pandas
from fastgini._data.limits import check_limit
from fastgini._data.sparse import canonical, is_sparse

#: Arrow joins about this many strings in the time that Python looks one up.
ROWS_JOINED_PER_LOOKUP = 200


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
    if is_sparse(data):
        return data.shape[0]
    try:
        return None if isinstance(data, str | bytes | set | dict) else len(data)
    except TypeError:
        return None


def take_rows(data: Any, rows: np.ndarray) -> Any:
    """The rows of `data` by position, in a container that is read as `data` would be."""
    if isinstance(data, np.ndarray):
        return data[rows]
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows.tolist()]
    if is_pandas(data):
        array = getattr(data, "array", data)
        if getattr(array.dtype, "storage", None) == "pyarrow":
            return _take_chunked(array.__arrow_array__(), rows)
        return np.asarray(array)[rows] if isinstance(data.dtype, np.dtype) else array.take(rows)
    if is_sparse(data):
        return canonical(data, at_fit=False)[rows]
    if hasattr(data, "num_chunks"):
        return _take_chunked(data, rows)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return data.take(rows) if hasattr(data, "take") else data[rows]
    return data.take(rows) if is_pandas(data, "DataFrame") else np.asarray(data)[rows]


def _take_chunked(chunks: Any, rows: np.ndarray) -> Any:
    """Arrow's own `take` first joins the chunks of a column of strings, which copies them all."""
    if chunks.num_chunks == 1 or len(rows) * ROWS_JOINED_PER_LOOKUP > len(chunks):
        return chunks.take(rows)
    if hasattr(chunks.type, "ordered"):  # a dictionary, whose levels must stay
        return chunks.take(rows)
    return np.fromiter([chunks[row].as_py() for row in rows.tolist()], object, len(rows))
