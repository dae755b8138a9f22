"""The one walk of every export: each branch of a tree, with the condition that leads into it."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastgini._core.records import Kind, Missing
from fastgini._render.outline import Outline

# Plain integers compare several times sooner than members of an enum.
LEAF, SUBSET, BRANCHES = int(Kind.LEAF), int(Kind.SUBSET), int(Kind.BRANCHES)
LEFT, RIGHT = int(Missing.LEFT), int(Missing.RIGHT)


class Span(NamedTuple):
    """The values above the threshold of node `low`, and up to that of node `high`."""

    feature: int
    low: int | None
    high: int | None
    missing: bool  #: whether missing values, and categories unseen at fit, meet it too


class Levels(NamedTuple):
    """The values with these codes, in ascending order; or those with any other, if `negated`."""

    feature: int
    codes: Sequence[int]
    missing: bool
    negated: bool = False


Condition = Span | Levels


class Branch(NamedTuple):
    """A node and the way into it. Conditions leave out what cannot come this far."""

    node: int  #: for an empty branch, its parent, whose class it gives
    depth: int
    test: Condition | None  #: what the parent asks; None at the root
    merged: Condition | None  #: all that the path from the root asks of that feature
    empty: bool = False


def walk(outline: Outline, max_empty: int) -> Iterator[Branch]:
    """The branches, depth first. A node's empty ones are merged if there are over `max_empty`."""
    stack: list[tuple[Branch, dict[int, Condition]]] = [(Branch(0, 0, None, None), {})]
    while stack:
        branch, path = stack.pop()
        yield branch
        if branch.empty or not outline.children(branch.node):
            continue
        if branch.merged is not None:
            path = {**path, branch.merged.feature: branch.merged}
        known = path.get(outline.feature[branch.node])
        if outline.kind[branch.node] == BRANCHES:
            below = _by_category(outline, branch, known, max_empty)
        else:
            below = _in_two(outline, branch, known)
        stack += [(child, path) for child in reversed(below)]


def others(codes: Sequence[int], among: Sequence[int]) -> list[int]:
    """Those of `among` that are not in `codes`."""
    listed = set(codes)
    return [code for code in among if code not in listed]


def _takes_missing(outline: Outline, node: int, known: Condition | None) -> tuple[bool, bool]:
    """Whether missing values reach the node's first child, and whether its last."""
    if known is not None and not known.missing:
        return False, False
    return outline.missing[node] == LEFT, outline.missing[node] == RIGHT


def _in_two(outline: Outline, branch: Branch, known: Condition | None) -> list[Branch]:
    node, depth = branch.node, branch.depth + 1
    feature = outline.feature[node]
    first, second = outline.children(node)
    to_first, to_second = _takes_missing(outline, node, known)
    levels = outline.subject.levels(feature)
    left: Condition
    right: Condition
    if levels is not None or isinstance(known, Levels):
        codes = known.codes if isinstance(known, Levels) else range(len(levels or ()))
        left_codes, right_codes = _divide(outline, node, codes)
        left, right = Levels(feature, left_codes, to_first), Levels(feature, right_codes, to_second)
        return [Branch(first, depth, left, left), Branch(second, depth, right, right)]

    low, high = (None, None) if known is None else (known.low, known.high)
    threshold = outline.threshold
    if threshold[node] == math.inf:  # present against missing
        left, right = Span(feature, None, None, to_first), Levels(feature, (), to_second)
        merged = Span(feature, low, high, to_first)
        return [Branch(first, depth, left, merged), Branch(second, depth, right, right)]
    left, right = Span(feature, None, node, to_first), Span(feature, node, None, to_second)
    if known is None:
        return [Branch(first, depth, left, left), Branch(second, depth, right, right)]
    # A pruned tree may repeat a test that says less than one above it.
    new_high = node if high is None or threshold[node] < threshold[high] else high
    new_low = node if low is None or threshold[node] > threshold[low] else low
    return [
        Branch(first, depth, left, Span(feature, low, new_high, to_first)),
        Branch(second, depth, right, Span(feature, new_low, high, to_second)),
    ]


def _divide(
    outline: Outline, node: int, codes: Sequence[int]
) -> tuple[Sequence[int], Sequence[int]]:
    if outline.kind[node] == SUBSET:
        right = others(outline.categories(node), codes)
        return others(right, codes), right
    cut = bisect_right(codes, outline.boundary[node])
    return codes[:cut], codes[cut:]


def _by_category(
    outline: Outline, branch: Branch, known: Condition | None, max_empty: int
) -> list[Branch]:
    node, depth = branch.node, branch.depth + 1
    feature, listed = outline.feature[node], outline.categories(node)
    to_first, to_last = _takes_missing(outline, node, known)
    child_of = dict(zip(listed, outline.children(node), strict=True))
    n_levels = len(outline.subject.levels(feature) or ())
    merge_empty = n_levels - len(listed) > max_empty
    below = []
    for code in listed if merge_empty else range(n_levels):
        missing = (to_first and code == listed[0]) or (to_last and code == listed[-1])
        test = Levels(feature, (code,), missing)
        below.append(Branch(child_of.get(code, node), depth, test, test, code not in child_of))
    if merge_empty:
        test = Levels(feature, listed, False, negated=True)
        below.append(Branch(node, depth, test, test, empty=True))
    return below
