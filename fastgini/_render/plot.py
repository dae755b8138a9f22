"""A tree drawn with matplotlib. Lengths are in units of the font's size."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.patches import BoxStyle
from matplotlib.text import Text

from fastgini._render.boxes import FAINT_TEXT, LINE_COLOUR, Box, Style, boxes
from fastgini._render.fonts import character_width, text_properties
from fastgini._render.layout import centres
from fastgini._render.words import Words

FONT_POINTS, MAX_FONT_POINTS = 9, 14
#: A new figure is no larger than this, so that it can be saved; its text shrinks to fit.
MAX_INCHES = 100
LINE, PADDING, CORNER = 1.3, 0.7, 0.5
#: Between neighbours, and along each of the three stretches of an edge that have no text.
GAP, STEM = 0.9, 0.8
LINE_POINTS = 0.8


class Plan:
    """The places of the boxes. The root's top is at 0, and y grows downwards."""

    def __init__(self, drawn: list[Box], notes: list[str], families: tuple[str, ...]) -> None:
        def width(lines: list[str], weight: str = "normal") -> float:
            widths = (sum(character_width(c, families, weight) for c in line) for line in lines)
            return max(widths, default=0)

        depth = np.array([box.depth for box in drawn])
        self.width = 2 * PADDING + np.array(
            [max(width([box.title], "bold"), width(box.lines)) for box in drawn]
        )
        self.height = np.array([LINE * (1 + len(box.lines)) + 2 * PADDING for box in drawn])
        room = np.maximum(self.width, [width(box.edge) for box in drawn]) + GAP
        self.x = np.array(centres([box.parent for box in drawn], room.tolist()))

        box_height, edge_height = np.zeros((2, depth.max() + 1))
        np.maximum.at(box_height, depth, self.height)
        np.maximum.at(edge_height, depth, [LINE * len(box.edge) + 2 * STEM for box in drawn])
        level_top = np.r_[0, np.cumsum(box_height[:-1] + STEM + edge_height[1:])]
        self.top = level_top[depth]
        self.fork = self.top - edge_height[depth]  #: where the edge into a box turns down

        left, right = (self.x - room / 2).min(), (self.x + room / 2).max()
        self.middle, half = (left + right) / 2, max(right - left, width(notes) + GAP) / 2
        self.notes_top = (self.top + self.height).max() + GAP
        self.x_range = self.middle - half, self.middle + half
        self.y_range = self.notes_top + (LINE * len(notes) + GAP) * bool(notes), -GAP
        self.size = np.array([2 * half, self.y_range[0] - self.y_range[1]])


class FontFitter(Artist):
    """Keeps the text in scale with the boxes, whatever size the axes have when they are drawn."""

    zorder = 0

    def __init__(self, texts: list[Text], size: np.ndarray) -> None:
        super().__init__()
        self._texts, self._size = texts, size
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        self.fit()

    def fit(self) -> None:
        axes: Any = self.axes
        points = (axes.bbox.size * 72 / axes.figure.dpi / self._size).min()
        for text in self._texts:
            text.set_fontsize(min(max(points, 1), MAX_FONT_POINTS))


def axes_for(ax: Axes | None, inches: tuple[float, float], layout: str) -> Axes:
    """The given axes; else the current ones, if nothing is drawn on them; else a new figure's."""
    if ax is not None:
        return ax
    if pyplot.get_fignums() and not (pyplot.gca().has_data() or pyplot.gca().texts):
        return pyplot.gca()
    return pyplot.figure(figsize=inches, layout=layout).add_subplot()


def draw_tree(words: Words, style: Style, ax: Axes | None, fontsize: float | None) -> Axes:
    drawn, notes = list(boxes(words, style)), words.notes()
    font = text_properties(text for box in drawn for text in (box.title, *box.lines, *box.edge))
    plan = Plan(drawn, notes, tuple(font["fontfamily"]))
    inches = plan.size * (fontsize or FONT_POINTS) / 72 + 0.1
    ax = axes_for(ax, tuple(inches * min(1, MAX_INCHES / inches.max())), "constrained")
    ax.set_axis_off()
    ax.set(xlim=plan.x_range, ylim=plan.y_range)
    _draw_edges(ax, drawn, plan)
    _draw_boxes(ax, drawn, plan, style.rounded)
    texts = _write(ax, drawn, notes, plan, {**font, "fontsize": fontsize})
    if fontsize is None:
        fitter = FontFitter(texts, plan.size)
        ax.add_artist(fitter)
        fitter.fit()
    return ax


def _draw_edges(ax: Axes, drawn: list[Box], plan: Plan) -> None:
    """Each edge runs down, across and down again, with a gap for its text."""
    segments = []
    for i, box in enumerate(drawn[1:], 1):
        x, parent_x, fork, top = plan.x[i], plan.x[box.parent], plan.fork[i], plan.top[i]
        start = parent_x, plan.top[box.parent] + plan.height[box.parent]
        above_text = top - STEM - LINE * len(box.edge) - 0.2
        segments.append([start, (parent_x, fork), (x, fork), (x, above_text)])
        segments.append([(x, top - STEM + 0.2), (x, top)])
    edges = LineCollection(segments, colors=LINE_COLOUR, linewidths=LINE_POINTS)
    ax.add_collection(edges, autolim=False)


def _draw_boxes(ax: Axes, drawn: list[Box], plan: Plan, rounded: bool) -> None:
    shape = BoxStyle.Round(0, CORNER) if rounded else BoxStyle.Square(0)
    places = zip(plan.x - plan.width / 2, plan.top, plan.width, plan.height, strict=True)
    outlines = PathCollection(
        [shape(*place, 1) for place in places],
        facecolors=[box.colour for box in drawn],
        edgecolors=LINE_COLOUR,
        linewidths=LINE_POINTS,
        linestyles=["--" if box.dashed else "-" for box in drawn],
    )
    ax.add_collection(outlines, autolim=False)


def _write(
    ax: Axes, drawn: list[Box], notes: list[str], plan: Plan, font: dict[str, Any]
) -> list[Text]:
    texts = []

    def write(x: float, top: float, lines: list[str], **look: Any) -> None:
        if lines:
            text = Text(x, top + LINE * len(lines) / 2, "\n".join(lines), **font, **look)
            text.set(ha="center", va="center", in_layout=False)
            texts.append(ax.add_artist(text))

    for box, x, top in zip(drawn, plan.x, plan.top, strict=True):
        write(x, top - STEM - LINE * len(box.edge), box.edge)
        write(x, top + PADDING, [box.title], color="black", fontweight="bold")
        write(x, top + PADDING + LINE, box.lines, color="black")
    write(plan.middle, plan.notes_top, notes, color=FAINT_TEXT)
    return texts  # type: ignore[return-value]
