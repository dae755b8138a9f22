"""What each parameter may be. scikit-learn's own checks take longer than a small fit does."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from joblib.parallel import get_active_backend

#: More than any machine gains by; each thread has working memory of its own.
MAX_THREADS = 1024


class Allowed(NamedTuple):
    """The values that a parameter may take: in words, and as a test."""

    words: str
    test: Callable[[Any], Any]

    def __or__(self, other: Allowed) -> Allowed:
        return Allowed(f"{self.words} or {other.words}", lambda v: self.test(v) or other.test(v))


def is_whole(value: object) -> bool:
    return type(value) is int or isinstance(value, Integral)


def whole(lowest: int) -> Allowed:
    return Allowed(f"an int in the range [{lowest}, inf)", lambda v: is_whole(v) and v >= lowest)


def real(low: float, high: float, ends: str = "[]", ints: bool = True) -> Allowed:
    """A number in an interval, whose `ends` are written as in "[)"."""

    def is_number(value: Any) -> bool:
        if type(value) is float:
            return True
        if is_whole(value):
            return ints and abs(int(value)) <= sys.float_info.max
        return isinstance(value, Real)

    def test(value: Any) -> bool:
        return (
            is_number(value)
            and (low <= value if ends[0] == "[" else low < value)
            and (value <= high if ends[1] == "]" else value < high)
        )

    return Allowed(f"a float in the range {ends[0]}{low}, {high}{ends[1]}", test)


def one_of(*options: str) -> Allowed:
    words = f"a str among {{{', '.join(map(repr, options))}}}"
    return Allowed(words, lambda v: isinstance(v, str) and v in options)


def instance(words: str, *types: type) -> Allowed:
    return Allowed(words, lambda v: isinstance(v, types))


NONE = Allowed("None", lambda v: v is None)
BOOLEAN = instance("a bool", bool, np.bool_)
ARRAY_LIKE = Allowed(
    "an array-like", lambda v: hasattr(v, "__len__") and not isinstance(v, str | bytes | dict)
)
CATEGORICAL_FEATURES = one_of("from_dtype") | ARRAY_LIKE | NONE
SEED = Allowed("an int in the range [0, 4294967295]", lambda v: is_whole(v) and 0 <= v < 2**32)
RANDOM_STATE = NONE | SEED | instance("a numpy.random.RandomState", np.random.RandomState)
N_JOBS = NONE | Allowed("an int other than 0", lambda v: is_whole(v) and v != 0)


def check_parameters(model: object, allowed: Mapping[str, Allowed]) -> None:
    for name, (words, test) in allowed.items():
        value = getattr(model, name)
        if not test(value):
            from fastgini._sktree import InvalidParameterError

            raise InvalidParameterError(
                f"The {name!r} parameter of {type(model).__name__} must be {words}. "
                f"Got {value!r} instead."
            )


def stored(extras: Mapping[str, Any], name: str, allowed: Allowed) -> Any:
    """A value from a model file, which may be damaged."""
    if name not in extras or not allowed.test(extras[name]):
        raise ValueError(f"{name} must be {allowed.words}")
    return extras[name]


def count_threads(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` stands for, under joblib's current settings."""
    backend, default = get_active_backend(require="sharedmem")
    wanted = (default or 1) if n_jobs is None else int(n_jobs)
    return min(backend.effective_n_jobs(wanted), MAX_THREADS)
