"""Sparse matrices, in any of SciPy's formats, become canonical CSC or CSR ones."""

import sys
from typing import Any

import numpy as np

from fastgini._data.column import beyond_float64, check_apart
from fastgini._data.messages import column_title


def is_sparse(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def canonical(X: Any, at_fit: bool) -> Any:
    """X as CSC at fit and CSR at predict: sorted, without duplicates, with float values.

    The result may share X's buffers, which are never written to.
    """
    X = _rebuilt(X).asformat("csc" if at_fit else "csr")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    if X.dtype not in (np.float32, np.float64):
        if at_fit and beyond_float64(X.data):
            for feature in np.flatnonzero(np.diff(X.indptr) > 1).tolist():
                values = X.data[X.indptr[feature] : X.indptr[feature + 1]]
                if beyond_float64(values):
                    check_apart(values, values.astype(np.float64), column_title(None, feature))
        X.data = X.data.astype(np.float32 if np.can_cast(X.dtype, np.float32) else np.float64)
    return X


def _rebuilt(X: Any) -> Any:
    """A checked matrix of our own, free of X's cached flags.

    SciPy's conversions, like the core, follow index arrays without looking at them.
    """
    from scipy import sparse

    if X.format == "dia":
        X = sparse.dia_array((X.data, X.offsets), shape=X.shape).tocoo()
    elif X.format == "lil":
        lengths = list(map(len, X.rows))
        _require(len(lengths) == X.shape[0] and lengths == list(map(len, X.data)), "rows")
        X = X.tocsr()
    elif X.format == "dok":
        X = X.tocoo()
    data = _native(X.data)
    if X.format == "coo":
        _require(data.ndim == 1, "data")
        rows = _indices(X.row, len(data), X.shape[0], "row")
        columns = _indices(X.col, len(data), X.shape[1], "col")
        return sparse.coo_array((data, (rows, columns)), shape=X.shape)

    _require(data.ndim == (3 if X.format == "bsr" else 1) and 0 not in data.shape[1:], "data")
    height, width = data.shape[1:] or (1, 1)
    _require(X.shape[0] % height == X.shape[1] % width == 0, "data")
    major, minor = X.shape[::-1] if X.format == "csc" else X.shape
    indptr = _indices(X.indptr, major // height + 1, len(data) + 1, "indptr")
    _require(indptr[0] == 0 and bool((indptr[:-1] <= indptr[1:]).all()), "indptr")
    n_stored = int(indptr[-1])
    indices = _indices(np.asarray(X.indices)[:n_stored], n_stored, minor // width, "indices")
    return getattr(sparse, f"{X.format}_array")((data[:n_stored], indices, indptr), shape=X.shape)


def _native(array: Any) -> np.ndarray:
    """A contiguous, aligned array of a dtype that SciPy's loops take."""
    array = np.asarray(array)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass X.real, or abs(X).")
    _require(array.dtype.kind in "biuf", "dtype")
    dtype: Any = np.float32 if array.dtype.char == "e" else array.dtype.newbyteorder("=")
    return np.require(array, dtype, ["C", "A"])


def _indices(array: Any, length: int, end: int, name: str) -> np.ndarray:
    array = _native(array)
    _require(array.dtype.kind in "iu" and array.shape == (length,), name)
    _require(length == 0 or (array.min() >= 0 and int(array.max()) < end), name)
    return array


def _require(condition: bool, name: str) -> None:
    if not condition:
        raise ValueError(
            f"The sparse matrix X is malformed: its `{name}` does not fit its shape and its "
            "other arrays. Build it again from its rows, columns and values."
        )
