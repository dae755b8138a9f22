"""One column, in the same form whichever library held it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fastgini._core import codes as hashing

EXACT_INTEGERS = 2**53  # float64 holds every integer up to this


class Column(NamedTuple):
    #: With `levels`, codes into them, and -1 where missing. Never written to.
    values: np.ndarray
    levels: list[Any] | None = None
    declared: bool = False  #: the levels belong to the column's type, and some may have no rows
    ordered: bool = False
    missing: np.ndarray | None = None  #: a mask, for dtypes that have no missing value
    utc: bool = False  #: the values are dates that had a time zone

    def is_missing(self) -> np.ndarray:
        values = self.values
        missing = values < 0 if self.levels is not None else values != values
        return missing if self.missing is None else missing | self.missing

    def n_present(self) -> int:
        return len(self.values) - int(np.count_nonzero(self.is_missing()))

    def is_blank(self) -> bool:
        """Is every value missing? The first one nearly always says no."""
        first = self.values[0]
        has_first = first >= 0 if self.levels is not None else first == first
        if has_first and (self.missing is None or not self.missing[0]):
            return False
        return bool(self.is_missing().all())


def array_column(array: np.ndarray) -> Column:
    """The column of a 1-D array, which may be masked."""
    if type(array) is not np.ndarray and hasattr(array, "mask"):
        return Column(np.asarray(array), missing=np.ma.getmaskarray(array))
    return Column(np.asarray(array))


def factorize(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(int32 codes, the distinct values in ascending order) of an array of fixed-width items."""
    if values.dtype.char == "g":  # a long double has padding, so equal ones differ in bytes
        distinct, codes = np.unique(values, return_inverse=True)
        return codes.astype(np.int32), distinct
    if values.dtype.kind == "f":
        values = values + values.dtype.type(0)  # makes -0.0 the same as 0.0
    if not values.nbytes:
        return np.zeros(len(values), np.int32), values[:1]
    codes, first_rows = hashing.of_bytes(np.ascontiguousarray(values))
    distinct = values.take(first_rows)
    order = distinct.argsort()
    hashing.reorder(codes, order)
    return codes, distinct.take(order)


def is_missing_object(value: Any) -> bool:
    # pandas' NA and NumPy's masked constant give neither True nor False when compared.
    return value is None or type(value).__name__ in ("NAType", "MaskedConstant") or value != value


def coded(column: Column, title: str) -> Column:
    """The column as codes and levels. The levels are as the user has them, in no set order."""
    if column.levels is not None:
        return column
    values = column.values
    if values.dtype.kind in "OT":
        return _coded_objects(column, title)
    present = ~column.is_missing()
    codes = np.full(len(values), -1, np.int32)
    codes[present], distinct = factorize(values[present])
    return Column(codes, list(distinct) if values.dtype.kind in "mM" else distinct.tolist())


def _coded_objects(column: Column, title: str) -> Column:
    values = column.values
    if column.missing is not None:
        values = np.where(column.missing, np.array(None), values.astype(object))
    items = values.tolist()
    try:
        codes, levels = hashing.of_objects(items)
    except TypeError:
        odd = next((item for item in items if type(item).__hash__ is None), None)
        raise TypeError(
            f"{title} holds a {type(odd).__name__}, but each argument must be a string, a number, "
            "a boolean or a date. Give each of its parts a column, or drop it."
        ) from None
    if set(map(type, levels)) <= {str}:
        return Column(codes, levels)
    return relabelled(Column(codes), [None if is_missing_object(v) else v for v in levels])


def relabelled(column: Column, levels: list[Any]) -> Column:
    """The coded column with new levels, of which equal ones merge and None is missing."""
    new, distinct = hashing.of_objects(levels)
    if len(distinct) == len(levels):
        return column._replace(levels=distinct)
    return column._replace(values=looked_up(new, column.values, -1), levels=distinct)


def looked_up(table: Any, codes: np.ndarray, missing: Any, dtype: Any = np.int32) -> np.ndarray:
    """`table[codes]`, with `missing` for the code -1."""
    extended = np.empty(len(table) + 1, dtype)
    extended[:-1], extended[-1] = table, missing
    return extended.take(codes)


def without_unused(column: Column) -> Column:
    """The coded column with only the levels that some row has."""
    assert column.levels is not None
    used = np.zeros(len(column.levels) + 1, bool)
    used[column.values] = True
    levels = [v if is_used else None for v, is_used in zip(column.levels, used, strict=False)]
    return relabelled(column, levels)


def beyond_float64(values: np.ndarray) -> bool:
    """Might float64 round some of these numbers?"""
    if values.dtype.kind == "f":
        return values.dtype.itemsize > 8
    if values.dtype.itemsize < 8 or not values.size:
        return False
    return bool(values.max() > EXACT_INTEGERS or values.min() < -EXACT_INTEGERS)


def check_apart(values: np.ndarray, numbers: np.ndarray, title: str) -> None:
    """Refuses distinct values that became one float64 number. None of them is missing."""
    order = np.argsort(values)
    values, numbers = values[order], numbers[order]
    merged = np.flatnonzero((numbers[1:] == numbers[:-1]) & (values[1:] != values[:-1]))
    if len(merged):
        fix = (
            "Subtract the earliest, or round them to microseconds"
            if values.dtype.kind in "mM"
            else "Subtract the smallest, list the column in categorical_features, "
            "or convert it to float64 if the difference means nothing"
        )
        raise ValueError(
            f"{title} holds {values[merged[0]]!s} and {values[merged[0] + 1]!s}, "
            f"which float64 cannot tell apart. {fix}."
        )
