"""Where the nodes of a tree go from left to right."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def centres(parents: Sequence[int], widths: Sequence[float]) -> list[float]:
    """Each node's centre, with the root's at 0. Nodes are listed depth first.

    Subtrees are pushed together until they touch at some depth, and a parent goes midway between
    its first and last child.
    """
    children: list[list[int]] = [[] for _ in parents]
    for node in range(1, len(parents)):
        children[parents[node]].append(node)
    centre = [0.0] * len(parents)  # from the parent's, until the last loop
    contours: dict[int, np.ndarray] = {}  # (left, right) of a subtree at each depth
    for node in reversed(range(len(parents))):
        below = np.empty((0, 2))
        for child in children[node]:
            centre[child], below = _beside(below, contours.pop(child))
        middle = centre[children[node][-1]] / 2 if children[node] else 0.0
        for child in children[node]:
            centre[child] -= middle
        contours[node] = np.vstack([[-widths[node] / 2, widths[node] / 2], below - middle])
    for node in range(1, len(parents)):
        centre[node] += centre[parents[node]]
    return centre


def _beside(left: np.ndarray, right: np.ndarray) -> tuple[float, np.ndarray]:
    """How far one contour must move to lie right of another, and the contour of both."""
    shared = min(len(left), len(right))
    if shared == 0:
        return 0.0, right
    shift = float((left[:shared, 1] - right[:shared, 0]).max())
    right = right + shift
    both = np.column_stack([left[:shared, 0], right[:shared, 1]])
    return shift, np.vstack([both, left[shared:], right[shared:]])
