"""Labels and parameters as JSON that keeps their types. Only the types listed here are built."""

from __future__ import annotations

import base64
import datetime as dt
import math
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import Any
from uuid import UUID

import numpy as np

#: Arrays of these types are stored as their bytes, so none is larger than the file.
PLAIN_DTYPE = re.compile(r"[<>|]([biuf][1248]|[US]\d+|[mM]8\[\w+\])")
MT19937_WORDS = 624


class NotStorable(TypeError):
    """A value of a type that the format lacks. Its text is that type's name."""


def encode(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind in (list, range):  # a stored range could stand for more items than fit in memory
        return [encode(item) for item in value]
    package = kind.__module__.partition(".")[0]
    name = kind.__name__ if package == "builtins" else f"{package}.{kind.__name__}"
    if isinstance(value, np.generic):
        name = "numpy.generic"
    if name not in TYPES:
        raise NotStorable(name)
    return {name: encode(TYPES[name][0](value))}


def decode(stored: Any) -> Any:
    if isinstance(stored, list):
        return [decode(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    ((name, parts),) = stored.items()
    return TYPES[name][1](decode(parts))


def _array_parts(value: Any) -> list[Any]:
    array = np.asarray(value)
    if array.dtype.kind in "OT":
        return [array.dtype.kind, list(array.shape), array.ravel().tolist()]
    if not PLAIN_DTYPE.fullmatch(array.dtype.str):
        raise NotStorable(f"NumPy {array.dtype}")
    return [array.dtype.str, list(array.shape), base64.b64encode(array.tobytes()).decode()]


def _array(parts: list[Any]) -> np.ndarray:
    dtype, shape, content = parts
    if len(shape) > 1 and 0 in shape:
        raise ValueError("an array has many rows of nothing")
    if dtype in ("O", "T"):
        array = np.fromiter(content, object, len(content))
        if dtype == "T" and hasattr(np.dtypes, "StringDType"):  # NumPy 1 has only objects
            array = array.astype("T")
        return array.reshape(shape)
    if not PLAIN_DTYPE.fullmatch(dtype):
        raise ValueError(f"an array has the type {dtype!r}")
    array = np.frombuffer(base64.b64decode(content), dtype).reshape(shape).copy()
    if dtype[1] == "U" and array.ravel().view(f"{dtype[0]}u4").max(initial=0) > sys.maxunicode:
        raise ValueError("a label is not Unicode")
    return array


def _random_state_parts(state: np.random.RandomState) -> list[Any]:
    if state.get_state(legacy=False)["bit_generator"] != "MT19937":
        raise NotStorable("RandomState over another generator than MT19937")
    return list(state.get_state())[1:]


def _random_state(parts: list[Any]) -> np.random.RandomState:
    key, position, has_gauss, gauss = parts
    if len(key) != MT19937_WORDS or not 0 <= position <= MT19937_WORDS:  # NumPy trusts both
        raise ValueError("a random state is out of range")
    state = np.random.RandomState(0)
    state.set_state(("MT19937", key, position, has_gauss, gauss))
    return state


def _pandas(name: str) -> Callable[[list[Any]], Any]:
    return lambda parts: getattr(import_module("pandas"), name)(*parts)


#: By name, (what to store of a value, how to build it from that).
TYPES: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (repr, float),
    "bytes": (bytes.hex, bytes.fromhex),
    "tuple": (list, tuple),
    "set": (list, set),
    "dict": (lambda v: [list(pair) for pair in v.items()], dict),
    "datetime.date": (dt.date.isoformat, dt.date.fromisoformat),
    "datetime.time": (dt.time.isoformat, dt.time.fromisoformat),
    "datetime.datetime": (dt.datetime.isoformat, dt.datetime.fromisoformat),
    "datetime.timedelta": (
        lambda v: [v.days, v.seconds, v.microseconds],
        lambda parts: dt.timedelta(*parts),
    ),
    "decimal.Decimal": (str, Decimal),
    "fractions.Fraction": (
        lambda v: [v.numerator, v.denominator],
        lambda parts: Fraction(parts[0], parts[1]),
    ),
    "uuid.UUID": (str, UUID),
    "numpy.ndarray": (_array_parts, _array),
    "numpy.generic": (_array_parts, lambda parts: _array(parts)[()]),
    "numpy.RandomState": (_random_state_parts, _random_state),
    "pandas.Index": (lambda v: [v.tolist()], _pandas("Index")),
    "pandas.Interval": (lambda v: [v.left, v.right, v.closed], _pandas("Interval")),
    "pandas.Period": (lambda v: [str(v), v.freqstr], _pandas("Period")),
    "pandas.Timestamp": (lambda v: [v.isoformat()], _pandas("Timestamp")),
    "pandas.Timedelta": (lambda v: [v.to_timedelta64()], _pandas("Timedelta")),
}
