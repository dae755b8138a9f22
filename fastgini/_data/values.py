"""What a column's values are: numbers, booleans, dates, durations or labels."""

from __future__ import annotations

import datetime as dt
import re
import sys
from numbers import Complex, Integral, Number, Real
from typing import Any, Literal

import numpy as np

from fastgini._core.codes import as_floats
from fastgini._data.column import (
    EXACT_INTEGERS,
    Column,
    beyond_float64,
    check_apart,
    coded,
    looked_up,
    relabelled,
)

Kind = Literal["number", "boolean", "date", "duration", "ordinal", "category"]
Level = str | int | float | bool

DTYPE_KINDS: dict[str, Kind] = {
    "b": "boolean",
    "i": "number",
    "u": "number",
    "f": "number",
    "O": "number",  # `typed` leaves objects only for integers that float64 would round
    "M": "date",
    "m": "duration",
}
NUMERAL = re.compile(r"\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)\s*", re.I | re.A)
INTEGER = re.compile(r"\s*[-+]?\d{1,300}\s*", re.A)  # longer ones are beyond float64
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
FINER_UNITS = ("ps", "fs", "as")


def kind_of(column: Column) -> Kind:
    """The kind of a column that `typed` returned."""
    if column.levels is not None:
        return "ordinal" if column.ordered else "category"
    return DTYPE_KINDS[column.values.dtype.kind]


def typed(column: Column, title: str) -> Column:
    """The column with a NumPy dtype if its values have one, or else coded, with plain levels."""
    if column.levels is None:
        dtype_kind = column.values.dtype.kind
        if dtype_kind in "biufmM":
            return column
        if dtype_kind == "c":
            raise _complex_error(title)
        if dtype_kind == "O" and not isinstance(column.values[0], str):
            numbers = as_floats(column.values.tolist())
            if numbers is not None:
                return column._replace(values=numbers)
        column = coded(column, title)
    assert column.levels is not None
    types = set(map(type, column.levels))
    if types <= {str}:
        return column
    if any(issubclass(t, Complex) and not issubclass(t, Real) for t in types):
        raise _complex_error(title)
    return (None if column.declared else _decoded(column, types, title)) or labelled(column, title)


def labelled(column: Column, title: str) -> Column:
    """The column coded, with plain levels, whatever its values are."""
    column = coded(column, title)
    assert column.levels is not None
    if set(map(type, column.levels)) <= {str, int, bool}:
        return column
    return relabelled(column, [plain(level) for level in column.levels])


def plain(value: Any) -> Level:
    """The label of a value, which is the same for equal values of different types."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dt.date | np.datetime64):
        return str(np.datetime_as_string(_date(value), unit="auto"))
    if isinstance(value, dt.timedelta | dt.time | np.timedelta64):
        return str(dt.timedelta(seconds=_seconds(np.array([_duration(value)]))[0]))
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Number) and np.isfinite(number := float(value)):  # type: ignore[arg-type]
        return int(value) if number.is_integer() else number  # type: ignore[call-overload]
    return str(value)


def label_order(level: Level) -> tuple[bool, Level]:
    """A sort key: numbers come before strings."""
    return isinstance(level, str), level


def parsed(column: Column) -> Column | None:
    """A coded column as numbers, if each level is one, a numeral, or spells a missing value."""
    assert column.levels is not None
    numbers: list[Level | None] = []
    for level in column.levels:
        if not isinstance(level, str):
            numbers.append(level)
        elif NUMERAL.fullmatch(level):
            numbers.append(int(level) if INTEGER.fullmatch(level) else float(level))
        elif level.strip().lower() in ("", "nan"):
            numbers.append(None)
        else:
            return None
    return _numbers(relabelled(column, numbers))


def to_numbers(column: Column) -> np.ndarray:
    """The values of a typed column that has no levels. Dates and durations become seconds."""
    values = column.values
    if values.dtype.kind in "mM":
        values = _seconds(values)
    if column.missing is not None:
        values = np.where(column.missing, np.nan, values.astype(np.float64, copy=False))
    return values


def check_kept_apart(column: Column, numbers: np.ndarray, title: str) -> None:
    """Refuses a column in which `to_numbers` and float64 merge distinct values."""
    values = column.values
    if values.dtype.kind in "mM":
        unit = np.datetime_data(values.dtype)[0]
        tick = 0 if unit in FINER_UNITS else 1 / TICKS_PER_SECOND.get(unit, 1)
        at_risk = np.spacing(np.fmax.reduce(np.abs(numbers))) > tick
    else:
        at_risk = values.dtype.kind == "O" or beyond_float64(values)
    if at_risk:
        present = ~column.is_missing()
        check_apart(values[present], numbers[present].astype(np.float64), title)


def _seconds(values: np.ndarray) -> np.ndarray:
    """Equal times give the same float64, whatever their units."""
    unit, step = np.datetime_data(values.dtype)
    if unit not in TICKS_PER_SECOND or step != 1 or not values.dtype.isnative:
        unit = unit if unit in TICKS_PER_SECOND else "ns" if unit in FINER_UNITS else "s"
        values = values.astype(f"{values.dtype.kind}8[{unit}]")
    whole, part = np.divmod(values.view(np.int64), TICKS_PER_SECOND[unit])
    return np.where(np.isnat(values), np.nan, whole + part / TICKS_PER_SECOND[unit])


def _decoded(column: Column, types: set[type], title: str) -> Column | None:
    """A coded column of objects with a NumPy dtype, if they are all of one kind that has one."""
    levels = column.levels
    assert levels is not None

    def all_are(*classes: type) -> bool:
        return all(issubclass(t, classes) for t in types)

    if all_are(bool, np.bool_):
        return Column(looked_up(levels, column.values, False, bool), missing=column.values < 0)
    if all_are(dt.timedelta, dt.time, np.timedelta64):
        times = _in_one_unit([_duration(level) for level in levels], title)
        return Column(looked_up(times, column.values, "NaT", times.dtype))
    if all_are(Number, np.bool_):
        if any(type(level) is int and abs(level) > sys.float_info.max for level in levels):
            raise ValueError(f"{title} holds an integer beyond float64's range. Scale it down.")
        return _numbers(column)
    if not all_are(dt.date, np.datetime64):
        return None
    zoned = {getattr(level, "tzinfo", None) is not None for level in levels}
    if len(zoned) > 1:
        raise ValueError(f"{title} mixes dates with and without a time zone. Give all of them one.")
    dates = _in_one_unit([_date(level) for level in levels], title)
    return Column(looked_up(dates, column.values, "NaT", dates.dtype), utc=zoned.pop())


def _numbers(column: Column) -> Column:
    """A coded column of Python numbers as float64, or as objects where that would round them."""
    assert column.levels is not None
    if any(isinstance(v, Integral) and abs(int(v)) > EXACT_INTEGERS for v in column.levels):
        return Column(looked_up(column.levels, column.values, np.nan, object))
    return Column(looked_up(column.levels, column.values, np.nan, np.float64))


def _in_one_unit(times: list[Any], title: str) -> np.ndarray:
    """NumPy takes the finest unit, even where nanoseconds overflow, as they do in 2262."""
    finest = np.array(times)
    coarse = np.array(times, f"{finest.dtype.kind}8[s]")
    if (finest.astype(coarse.dtype) != coarse).any():
        raise ValueError(f"{title} has both nanoseconds and centuries. Round it to microseconds.")
    return finest


def _date(value: Any) -> np.datetime64:
    if getattr(value, "nanosecond", 0):  # only pandas has them
        return value.to_datetime64()
    if getattr(value, "tzinfo", None) is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    return np.datetime64(value)


def _duration(value: Any) -> np.timedelta64:
    if getattr(value, "nanoseconds", 0):
        return value.to_timedelta64()
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value, tzinfo=None) - dt.datetime.min
    return np.timedelta64(value)


def _complex_error(title: str) -> ValueError:
    return ValueError(
        f"Complex data not supported. {title} holds complex numbers: "
        "give their real and imaginary parts a column each."
    )
