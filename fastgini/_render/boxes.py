"""What a picture of a tree shows, whether Graphviz or matplotlib draws it."""

from __future__ import annotations

import colorsys
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastgini._render.branches import LEAF, Branch, Condition, walk
from fastgini._render.words import Words, counted, percent
from fastgini._tree.tree import Tree

#: Okabe and Ito's colours, which readers with colour blindness can tell apart.
PALETTE = ("e69f00", "56b4e9", "009e73", "cc79a7", "f0e442", "d55e00", "0072b2")
#: Further classes are spread round the hues by the golden ratio.
HUE_STEP = 0.618
#: How much of its class's colour a pure node has. Black text stays legible on it.
FULL_TINT = 0.6
WHITE, LINE_COLOUR, FAINT_TEXT = "#ffffff", "#6b7280", "#4b5563"
#: More empty branches of one node than this share a box.
MAX_EMPTY = 1
#: An edge lists this many categories at most, on lines of about this many characters.
MAX_LEVELS, EDGE_WIDTH = 10, 18
#: A picture with no more boxes at the ends of its branches, and levels, fits on a page.
READABLE_ENDS, READABLE_DEPTH = 16, 8


class Style(NamedTuple):
    filled: bool
    rounded: bool
    impurity: bool
    node_ids: bool
    proportion: bool


class Box(NamedTuple):
    """A node. Boxes are listed depth first."""

    parent: int  #: its place in the list; -1 for the root
    depth: int
    edge: list[str]  #: the lines on the edge from the parent
    title: str
    lines: list[str]
    colour: str
    is_leaf: bool
    dashed: bool  #: an empty branch, or a split whose children are not shown


def readable_depth(tree: Tree) -> int:
    """The most levels of splits that make a readable picture; at least one."""
    depths = tree.depths()
    n_nodes = np.bincount(depths)[: READABLE_DEPTH + 1]
    n_leaves = np.bincount(depths, tree.is_leaf)[: READABLE_DEPTH + 1]
    n_ends = n_nodes + n_leaves.cumsum() - n_leaves
    return max(1, int(np.count_nonzero(n_ends <= READABLE_ENDS)) - 1)


def boxes(words: Words, style: Style) -> Iterator[Box]:
    outline = words.outline
    above = [-1]  # the boxes on the path to this one
    for place, branch in enumerate(walk(outline, MAX_EMPTY)):
        node = branch.node
        del above[branch.depth + 1 :]
        is_leaf = branch.empty or outline.kind[node] == LEAF
        yield Box(
            above[-1],
            branch.depth,
            [] if branch.test is None else _edge(words, branch.test),
            _class_name(words, node) if is_leaf else words.name(outline.feature[node]),
            ["no rows"] if branch.empty else _lines(words, style, branch),
            _colour(words, node) if style.filled and not branch.empty else WHITE,
            is_leaf,
            branch.empty or not (is_leaf or outline.children(node)),
        )
        above.append(place)


def _class_name(words: Words, node: int) -> str:
    """A bare number would not read as a class among a box's other numbers."""
    name = words.label(words.outline.label[node])
    return name if any(map(str.isalpha, name)) else "class " + (name or '""')


def _edge(words: Words, test: Condition) -> list[str]:
    lines = [""]
    for piece in re.split("(?<=, )", words.values(test).removeprefix("= ")):
        if lines[-1] and len(lines[-1] + piece) > EDGE_WIDTH:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines] + ["or missing"] * words.or_missing(test)


def _lines(words: Words, style: Style, branch: Branch) -> list[str]:
    outline, node = words.outline, branch.node
    lines = [f"{percent(outline.confidence[node])} {_class_name(words, node)}"]
    if style.proportion:
        lines.append(f"{percent(outline.rows[node] / max(outline.rows[0], 1))} of rows")
    else:
        lines += words.size(node).split(", ")
    if style.impurity:
        lines.append(f"{outline.subject.tree.criterion} {round(outline.impurity[node], 3):g}")
    if style.node_ids:
        lines.append(f"node {outline.numbers[node]}")
    if outline.kind[node] != LEAF and not outline.children(node):
        lines.append(counted(outline.n_hidden[node], "more node"))
    return lines


def class_colour(label: int) -> tuple[float, ...]:
    if label < len(PALETTE):
        return tuple(byte / 255 for byte in bytes.fromhex(PALETTE[label]))
    return colorsys.hsv_to_rgb(label * HUE_STEP % 1, 0.7, 0.8)


def _colour(words: Words, node: int) -> str:
    """White where the classes are level, and stronger as the node's own class gains."""
    outline = words.outline
    level = 1 / max(len(outline.subject.classes), 2)
    tint = FULL_TINT * max(outline.confidence[node] - level, 0) / (1 - level)
    return _tinted(outline.label[node], tint)


@lru_cache(1024)  # most nodes of a large tree are small, and so have one of a few shares
def _tinted(label: int, tint: float) -> str:
    mixed = (round(255 * (1 - tint * (1 - part))) for part in class_colour(label))
    return "#" + bytes(mixed).hex()
