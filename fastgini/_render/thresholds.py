"""Thresholds as people read them: as short as they can be and still separate the rows."""

from __future__ import annotations

import datetime as dt
import math

from fastgini._core.records import Kind
from fastgini._data import Feature
from fastgini._render.outline import Outline

ROUNDED = int(Kind.ROUNDED)
#: Half of the 1e-7 that lies between the rows of a best float32 split, less its rounding.
HALF_GAP = 4.9e-8
#: Half the distance between two neighbouring float32 values, in units of that between doubles.
HALF_FLOAT32_STEP = 2.0**28
SMALLEST_FLOAT32 = 2.0**-149
#: What a midpoint of two decimals is off by at most, in units of the distance between doubles.
MIDPOINT_NOISE = 2
#: A day, an hour, a minute, a second and a millisecond, in seconds.
TIME_UNITS = (86_400, 3_600, 60, 1, 0.001)


def threshold_text(outline: Outline, node: int, decimals: int | None) -> str:
    """A node's threshold, in the terms of its column. `decimals` rounds a number further."""
    column = outline.subject.schema.feature(outline.feature[node])
    return _text(column, *_leeway(outline, node), decimals)


def midpoint_text(column: Feature, threshold: float) -> str:
    """The midpoint of two doubles, in the terms of its column."""
    return _text(column, threshold, MIDPOINT_NOISE * math.ulp(threshold), None)


def _text(column: Feature, centre: float, radius: float, decimals: int | None) -> str:
    if not math.isfinite(centre) or column.levels is not None or column.kind == "boolean":
        return str(column.describe(centre))
    if column.kind != "number":
        return _time_text(column, centre, radius)
    number = _shortest(centre, radius) if decimals is None else round(centre, decimals)
    return repr(number + 0.0).removesuffix(".0")


def _leeway(outline: Outline, node: int) -> tuple[float, float]:
    """(centre, radius) of an open interval that holds the threshold and no training row."""
    kind, threshold = outline.kind[node], outline.threshold[node]
    if outline.subject.named is not None:
        named = float(outline.subject.named[outline.numbers[node]])
        return named, MIDPOINT_NOISE * math.ulp(threshold) * (named != threshold)
    halfway = kind == outline.subject.midpoints
    if kind != ROUNDED:
        return threshold, MIDPOINT_NOISE * math.ulp(threshold) * halfway
    centre = threshold if halfway else outline.boundary[node]
    step = math.ulp(math.nextafter(centre, 0)) * HALF_FLOAT32_STEP
    return centre, max(step, HALF_GAP if halfway else SMALLEST_FLOAT32 / 2)


def _shortest(centre: float, radius: float) -> float:
    if radius == 0:
        return centre
    # Some number of this many decimals is near enough. Of those with fewer at most one is, and
    # it is the nearest.
    enough = math.ceil(-math.log10(2 * radius))
    for decimals in enough - 1, enough:
        if decimals > -300 and abs(round(centre, decimals) - centre) < radius:
            return round(centre, decimals)
    return centre


def _time_text(column: Feature, centre: float, radius: float) -> str:
    nearest = (centre - math.remainder(centre, unit) for unit in TIME_UNITS)
    time = column.describe(next((t for t in nearest if abs(t - centre) < radius), centre))
    if not isinstance(time, dt.datetime):
        return str(time)
    text = str(time.replace(tzinfo=None))
    if time.microsecond:
        text = text.rstrip("0")
    elif not time.second:
        text = text.removesuffix(":00")  # midnight stays, or "<= a day" would read as all of it
    return text + " UTC" * column.utc
