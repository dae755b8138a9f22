"""Reads frames and series: pandas through its own dtypes, all others through narwhals.

pandas has its own path for what narwhals cannot describe (columns of objects, periods and
sparse values), and because a wrapper for each column would be most of a one-row prediction.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastgini._data.column import Column, array_column, coded, looked_up, relabelled

#: Up to this many strings are quicker to hash as Python objects than through their library.
FEW_ROWS = 1000


def is_pandas(data: Any, class_name: str | None = None) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return False
    if class_name is not None:
        return isinstance(data, getattr(pandas, class_name))
    return isinstance(data, (pandas.Series, pandas.Index, pandas.api.extensions.ExtensionArray))


def open_frame(X: Any) -> PandasFrame | NarwhalsFrame | None:
    if is_pandas(X, "DataFrame"):
        return PandasFrame(X)
    if not hasattr(type(X), "columns"):
        return None
    import narwhals.stable.v2 as nw

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"Got a lazy {type(X).__name__}. Collect it into a frame first.")
    if not isinstance(frame, nw.DataFrame):
        if not hasattr(X, "__arrow_c_stream__"):
            return None
        frame = nw.from_arrow(X, backend="pyarrow")
    return NarwhalsFrame(frame)


def series_column(data: Any) -> Column | None:
    """The column of a pandas, polars or Arrow series; None for anything else."""
    if is_pandas(data):
        return _pandas_column(getattr(data, "array", data))
    if hasattr(data, "__arrow_c_array__") and hasattr(data, "type") and "pyarrow" in sys.modules:
        data = sys.modules["pyarrow"].chunked_array([data])
    if not hasattr(data, "__arrow_c_stream__"):
        return None
    import narwhals.stable.v2 as nw

    series = nw.from_native(data, allow_series=True, pass_through=True)
    return _narwhals_column(series, series.dtype) if isinstance(series, nw.Series) else None


class PandasFrame:
    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.shape: tuple[int, int] = frame.shape
        self.labels: Sequence[Any] = frame.columns.tolist()
        self.dtypes = frame.dtypes.tolist()

    def numeric_dtypes(self) -> list[np.dtype] | None:
        """Each column's dtype, if they are all plain numbers or booleans."""
        if all(isinstance(t, np.dtype) and t.kind in "biuf" for t in set(self.dtypes)):
            return self.dtypes
        return None

    def to_numpy(self, dtype: np.dtype) -> np.ndarray:
        return self.frame.to_numpy(dtype)

    def rows(self) -> Sequence[Sequence[Any]]:
        return self.frame.to_numpy(object).tolist()

    def to_sparse(self) -> Any:
        """The frame as a SciPy matrix, if each column stores only what is not zero."""
        if all(getattr(t, "fill_value", None) == 0 and t.kind in "biuf" for t in self.dtypes):
            return self.frame.sparse.to_coo()
        return None

    def columns(self) -> Iterator[Column]:
        for _, series in self.frame.items():
            yield _pandas_column(series.array)


class NarwhalsFrame:
    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.shape: tuple[int, int] = frame.shape
        self.labels: Sequence[Any] = frame.columns

    def numeric_dtypes(self) -> list[np.dtype] | None:
        """Each column's dtype, if they are all numbers or booleans."""
        # polars names its types as narwhals does, and translating them is slow on a wide frame.
        is_polars = self.frame.implementation.is_polars()
        types = self.frame.to_native().dtypes if is_polars else self.frame.schema.values()
        names = [type(dtype).__name__ for dtype in types]
        return [NUMPY_DTYPES[name] for name in names] if set(names) <= NUMPY_DTYPES.keys() else None

    def to_numpy(self, dtype: np.dtype) -> np.ndarray:
        """With nulls, the result is of floats or of objects, whatever `dtype` is."""
        matrix = self.frame.to_numpy()
        return matrix.astype(dtype, copy=False) if np.can_cast(matrix.dtype, dtype) else matrix

    def rows(self) -> Sequence[Sequence[Any]]:
        return self.frame.rows()

    def to_sparse(self) -> None:
        return None

    def columns(self) -> Iterator[Column]:
        return map(_narwhals_column, self.frame.iter_columns(), self.frame.schema.values())


NUMPY_DTYPES = {
    "Boolean": np.dtype(bool),
    "Float32": np.dtype(np.float32),
    "Float64": np.dtype(np.float64),
    **{
        f"{name}{bits}": np.dtype(f"{name.lower()}{bits}")
        for name in ("Int", "UInt")
        for bits in (8, 16, 32, 64)
    },
}


def _pandas_column(array: Any) -> Column:
    dtype = array.dtype
    if dtype.name == "category":
        return Column(array.codes, dtype.categories.tolist(), True, bool(dtype.ordered))
    if is_pandas(dtype, "ArrowDtype"):
        return series_column(array.__arrow_array__()) or array_column(np.asarray(array))
    if is_pandas(dtype, "PeriodDtype"):
        return Column(np.asarray(array.to_timestamp()))
    if getattr(dtype, "tz", None) is not None:
        return Column(np.asarray(array.tz_convert(None)), utc=True)
    if getattr(dtype, "storage", None) == "pyarrow" and len(array) > FEW_ROWS:
        codes, levels = array.factorize()
        return Column(codes, levels.tolist())
    if dtype.kind in "biuf" and getattr(dtype, "na_value", None) is sys.modules["pandas"].NA:
        values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return Column(values, missing=array.isna())
    return Column(np.asarray(array))


def _narwhals_column(series: Any, dtype: Any) -> Column:
    import narwhals.stable.v2 as nw

    name = type(dtype).__name__
    if name in NUMPY_DTYPES:
        if dtype.is_float() or not series.null_count():
            return Column(series.to_numpy())
        filled = series.fill_null(False if name == "Boolean" else 0)
        return Column(filled.to_numpy(), missing=series.is_null().to_numpy())
    if name in ("Date", "Datetime", "Duration"):
        if getattr(dtype, "time_zone", None) is None:
            return Column(series.to_numpy())
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return Column(in_utc.to_numpy(), utc=True)
    if name == "Enum":
        return _with_levels(_strings(series.cast(nw.String)), list(dtype.categories))
    if name == "Categorical" and series.implementation.is_pyarrow():
        return _arrow_dictionary(series.to_native())
    if name in ("String", "Categorical"):
        # A polars Categorical declares no levels of its own: its column is just strings.
        return _strings(series if name == "String" else series.cast(nw.String))
    return Column(np.fromiter(series.to_list(), object, len(series)))


def _strings(series: Any) -> Column:
    import narwhals.stable.v2 as nw

    if len(series) <= FEW_ROWS or series.null_count() == len(series):
        return Column(np.array(series.to_list(), object))
    if str(getattr(series.to_native(), "type", "")) == "string_view":  # Arrow cannot look these up
        series = series.cast(nw.String)
    levels = series.unique().drop_nulls().to_list()
    codes = series.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int32)
    return Column(codes.fill_null(-1).to_numpy(), levels)


def _with_levels(strings: Column, levels: list[str]) -> Column:
    """The strings of an ordered categorical, coded by its declared levels."""
    strings = coded(strings, "A column")
    place = {level: code for code, level in enumerate(levels)}
    codes = looked_up([place[level] for level in strings.levels or ()], strings.values, -1)
    return Column(codes, levels, declared=True, ordered=True)


def _arrow_dictionary(chunks: Any) -> Column:
    array = chunks.unify_dictionaries().combine_chunks()
    codes = array.indices.cast("int32").fill_null(-1).to_numpy()
    column = Column(codes, declared=True, ordered=bool(array.type.ordered))
    return relabelled(column, array.dictionary.to_pylist())
