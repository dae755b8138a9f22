"""The impurity at each threshold of one column, over the values of each class."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from mpl_toolkits.axes_grid1 import make_axes_locatable

from fastgini._data import Feature
from fastgini._render.boxes import LINE_COLOUR, class_colour
from fastgini._render.fonts import text_properties
from fastgini._render.plot import axes_for
from fastgini._render.thresholds import midpoint_text
from fastgini._render.words import printable

INCHES = 7.0, 4.8
CURVE_COLOUR, BEST_COLOUR = "#1f2937", "#c0392b"
LEGEND: dict[str, Any] = {"frameon": False, "fontsize": "small", "columnspacing": 1}
#: Further classes share the last row, which keeps the rows legible.
MAX_CLASSES = 26
#: A curve of more thresholds than this gets no dot at each.
MAX_DOTS = 60
#: Values nearer than this share of the range lie on one pixel, and share one mark.
RESOLUTION = 1 / 2000
SECONDS_PER_DAY = 86_400


class Column(NamedTuple):
    name: str
    feature: Feature
    values: np.ndarray  #: as float64
    labels: np.ndarray  #: codes into `classes`
    classes: np.ndarray


class RoomFor(Artist):
    """Makes a constrained layout leave room for other axes, which it does not see by itself."""

    def __init__(self, other: Axes) -> None:
        super().__init__()
        self._other = other
        self.set_clip_on(False)

    def get_tightbbox(self, renderer: Any = None) -> Any:
        return self._other.get_tightbbox(renderer)


def draw_splits(
    column: Column, table: dict[str, np.ndarray], best: Any, criterion: str, ax: Axes | None
) -> Axes:
    """`table` and `best` are what `split_table` and `best_split` found in the column."""
    name, rows = printable(column.name), _class_rows(column)
    levels = (False, True) if column.feature.kind == "boolean" else column.feature.levels or ()
    ticks = [printable(level) for level in levels]
    font = text_properties([name, *rows, *ticks])
    ax = axes_for(ax, (INCHES[0], INCHES[1] + len(rows) / 10), layout="tight")
    below = make_axes_locatable(ax).append_axes(
        "bottom", size=f"{min(12 + 7 * len(rows), 160)}%", pad=0.1, sharex=ax
    )
    ax.add_artist(RoomFor(below))
    _draw_curves(ax, column, table)
    ax.axhline(best.impurity + best.gain, color=LINE_COLOUR, lw=1, ls=":", label="no split")
    _mark_best(ax, below, column, best)
    _draw_values(below, column, list(rows.values()))

    ax.set_title(f"Best split: {name} {_test_text(column, best)}", pad=24, **font)
    ax.set_ylabel(f"weighted {criterion} of the two sides")
    ax.tick_params(labelbottom=False, bottom=False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=4, **LEGEND)
    below.set_yticks(range(len(rows)), list(rows), **font)
    below.set_xlabel(name + " (seconds)" * (column.feature.kind == "duration"), **font)
    if ticks:
        step = math.ceil(len(ticks) / 12)
        below.set_xticks(range(0, len(ticks), step), ticks[::step], **font)
    elif column.feature.kind == "date":
        locator = dates.AutoDateLocator(tz="UTC")
        below.xaxis.set_major_locator(locator)
        below.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz="UTC"))
    for axes in ax, below:
        axes.spines[["top", "right"]].set_visible(False)
    return ax


def _on_axis(column: Column, values: Any) -> Any:
    if column.feature.kind == "date":
        return values / SECONDS_PER_DAY + dates.date2num(np.datetime64(0, "s"))
    return values


def _test_text(column: Column, best: Any) -> str:
    if best.threshold == math.inf:
        return "is not missing"
    has_gaps = best.missing_left and np.isnan(column.values).any()
    return f"≤ {midpoint_text(column.feature, best.threshold)}" + " or missing" * bool(has_gaps)


def _draw_curves(ax: Axes, column: Column, table: dict[str, np.ndarray]) -> None:
    threshold, impurity, left = table["threshold"], table["impurity"], table["missing_left"]
    finite = np.isfinite(threshold)
    curves = [(finite, "each threshold", "-")]
    if np.isnan(column.values).any():
        curves = [
            (finite & ~left, "missing go right", "-"),
            (finite & left, "missing go left", "--"),
        ]
    for mine, label, dashes in curves:
        dot = "o" if np.count_nonzero(mine) <= MAX_DOTS else None
        look: Any = {"color": CURVE_COLOUR, "lw": 1.2, "ls": dashes, "marker": dot, "ms": 3}
        ax.plot(_on_axis(column, threshold[mine]), impurity[mine], label=label, **look)


def _mark_best(ax: Axes, below: Axes, column: Column, best: Any) -> None:
    label = f"best: {best.impurity:.3g}"
    if not math.isfinite(best.threshold):
        ax.axhline(best.impurity, color=BEST_COLOUR, lw=1.2, label=label)
        return
    x = _on_axis(column, best.threshold)
    ax.plot(x, best.impurity, "o", color=BEST_COLOUR, ms=7, label=label)
    for axes in ax, below:
        axes.axvline(x, color=BEST_COLOUR, lw=1, alpha=0.7)


def _class_rows(column: Column) -> dict[str, np.ndarray]:
    """By the name of each row of the plot, the values that it shows."""
    n_classes = len(column.classes)
    shown = np.arange(n_classes)
    if n_classes > MAX_CLASSES:
        shown = np.sort(np.argsort(-np.bincount(column.labels), kind="stable")[: MAX_CLASSES - 1])
    rows = {printable(column.classes[k]): column.values[column.labels == k] for k in shown}
    if len(shown) < n_classes:
        others = column.values[~np.isin(column.labels, shown)]
        rows[f"{n_classes - len(shown):,} other classes"] = others
    return rows


def _draw_values(ax: Axes, column: Column, rows: list[np.ndarray]) -> None:
    """A dot for each value of each class, whose area grows with the rows that have it."""
    finite = column.values[np.isfinite(column.values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    pixel = (high * RESOLUTION - low * RESOLUTION) or 1.0
    marks = []
    for values in rows:
        values = values[np.isfinite(values)]
        place = np.rint(values / pixel - low / pixel)
        _, first, n_rows = np.unique(place, return_index=True, return_counts=True)
        marks.append((_on_axis(column, values[first]), n_rows))
    most = max(n_rows.max(initial=1) for _, n_rows in marks)
    largest = 2.5 * rcParams["lines.markersize"] ** 2
    for k, (x, n_rows) in enumerate(marks):
        area = largest * (0.1 + 0.9 * n_rows / max(most, 4))
        ax.scatter(x, np.full(len(x), k), area, color=class_colour(k), alpha=0.7, lw=0)
    ax.set_ylim(len(rows) - 0.3, -0.7)
