"""What a model knows of one column, and how that column becomes numbers."""

from __future__ import annotations

import datetime as dt
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np

from fastgini._data.column import Column, looked_up, without_unused
from fastgini._data.limits import check_limit
from fastgini._data.messages import some, warn
from fastgini._data.values import Kind, Level, kind_of, labelled, parsed, to_numbers

#: In a smaller batch, a run of rare categories is no sign of a mistake.
MIN_ROWS_TO_WARN = 20
EPOCH = dt.datetime(1970, 1, 1)
PLURALS = {
    "number": "numbers",
    "boolean": "booleans",
    "date": "dates",
    "duration": "durations",
    "ordinal": "categories",
    "category": "strings or categories",
}


@dataclass(frozen=True)
class Feature:
    """A column's kind, which is fixed at fit.

    Booleans become 0 and 1, dates seconds since 1970, and durations seconds. The level
    `levels[i]` of a "category", or of an "ordinal" (an ordered categorical), becomes i.
    """

    kind: Kind = "number"
    levels: tuple[Level, ...] | None = None
    utc: bool = False  #: the dates have a time zone, and are counted in UTC

    def __reduce__(self) -> tuple[Any, ...]:
        return Feature, (self.kind, self.levels, self.utc)  # without the cache

    @cached_property
    def codes(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.levels or ())}

    def describe(self, number: float) -> Any:
        """The user's value for an encoded number; between two levels, the lower one.

        Times are rounded down to microseconds. One beyond Python's range is a NumPy scalar.
        """
        if self.kind == "number" or not math.isfinite(number):
            return float(number)
        if self.levels is not None:
            return self.levels[min(max(math.floor(number), 0), len(self.levels) - 1)]
        if self.kind == "boolean":
            return bool(number >= 1)
        try:
            span = dt.timedelta(seconds=float(number))
            if span.total_seconds() > number:
                span -= dt.timedelta(microseconds=1)
            if self.kind == "duration":
                return span
            return (EPOCH + span).replace(tzinfo=dt.UTC if self.utc else None)
        except OverflowError:
            scalar = np.datetime64 if self.kind == "date" else np.timedelta64
            return scalar(min(max(math.floor(number), 1 - 2**63), 2**63 - 1), "s")

    def encode(self, column: Column, title: str) -> np.ndarray:
        """The numbers for a column that `typed` returned."""
        if self.levels is not None:
            return self._encode_levels(labelled(column, title), title)
        kind = kind_of(column)
        if kind == self.kind and column.utc == self.utc:
            return to_numbers(column)
        if column.is_blank():
            return np.full(len(column.values), np.nan, np.float32)
        if self.kind in ("number", "boolean"):
            if column.levels is None and kind in ("number", "boolean"):
                return to_numbers(column)
            if column.levels is not None and (numbers := parsed(without_unused(column))):
                return to_numbers(numbers)
        raise self._changed_kind(column, title)

    def _changed_kind(self, column: Column, title: str) -> ValueError:
        then, now = PLURALS[self.kind], PLURALS[kind_of(column)]
        if then == now:
            zones = ["dates without a time zone", "dates with a time zone"]
            then, now = zones[self.utc], zones[column.utc]
        elif column.levels is not None:
            levels = without_unused(column).levels or []
            odd = [v for v in levels if not parsed(Column(np.zeros(1, np.int32), [v]))]
            now += f" ({some(odd or levels)})"
        return ValueError(f"{title} held {then} at fit, but now holds {now}. Convert it to {then}.")

    def _encode_levels(self, column: Column, title: str) -> np.ndarray:
        assert column.levels is not None
        codes = [self.codes.get(level, -1) for level in column.levels]
        if -1 in codes:
            self._check_unseen(without_unused(column), title)
        table = [code if code >= 0 else np.nan for code in codes]
        return looked_up(table, column.values, np.nan, np.float32)

    def _check_unseen(self, column: Column, title: str) -> None:
        """Unseen categories are missing values, unless they look like a mistake."""
        assert column.levels is not None and self.levels is not None
        is_unseen = [level not in self.codes for level in column.levels]
        unseen = [level for level in column.levels if level not in self.codes]
        for is_text in {isinstance(level, str) for level in unseen}:
            if self.levels and not any(isinstance(v, str) == is_text for v in self.levels):
                then, now = ("numbers", "strings") if is_text else ("strings", "numbers")
                odd = [level for level in unseen if isinstance(level, str) == is_text]
                raise ValueError(
                    f"{title} had {then} as its categories at fit ({some(self.levels)}), "
                    f"but now holds {now} ({some(odd)}). Convert it to {then}."
                )
        if len(column.values) < MIN_ROWS_TO_WARN:
            return
        n_unseen = np.count_nonzero(looked_up(is_unseen, column.values, False, bool))
        if 2 * n_unseen > max(column.n_present(), MIN_ROWS_TO_WARN):
            warn(
                f"{title} has categories that were unseen at fit in {n_unseen} of "
                f"{len(column.values)} rows: {some(unseen)}. At fit it had {some(self.levels)}. "
                "Check their spelling and letter case."
            )

    def to_json(self) -> dict[str, Any]:
        levels = None if self.levels is None else list(self.levels)
        return {"kind": self.kind, "levels": levels, "utc": self.utc}

    @classmethod
    def from_json(cls, stored: Any) -> Feature:
        require(isinstance(stored, dict) and set(stored) == {"kind", "levels", "utc"}, "a feature")
        kind, levels, utc = stored["kind"], stored["levels"], stored["utc"]
        require(kind in get_args(Kind), "a feature's kind")
        require(utc is False or (utc is True and kind == "date"), "a feature's time zone")
        if kind not in ("ordinal", "category"):
            require(levels is None, "a feature's levels")
            return cls(kind, None, utc)
        require(
            isinstance(levels, list)
            and all(type(v) in get_args(Level) and v == v for v in levels)
            and len(set(levels)) == len(levels),
            "a feature's levels",
        )
        check_limit("categories", len(levels), "A stored feature")
        return cls(kind, tuple(levels))


NUMBER = Feature()
BOOLEAN = Feature("boolean")


def require(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(f"The stored schema is damaged: {what} cannot be read.")
