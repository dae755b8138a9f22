"""The part of a tree that an export shows, with what is known of each of its nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastgini._core import nodes as walk
from fastgini._core.outline import gather, top
from fastgini._core.records import Kind
from fastgini._data import Schema
from fastgini._tree.storage import levels_of
from fastgini._tree.tree import Tree

#: Classes are added up in blocks of this many nodes x classes, which bounds the memory.
BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Subject:
    """A tree, and all that an export must know of the model that holds it."""

    tree: Tree
    schema: Schema
    classes: Sequence[Any]  #: the names of the classes of `output`
    output: int = 0
    names: Sequence[str] | None = None  #: in place of the schema's
    tie_order: np.ndarray | None = None  #: the classes, from the one that wins every tie
    midpoints: Kind | None = None  #: the nodes whose thresholds lie halfway between two rows
    named: np.ndarray | None = None  #: for each node of C4.5, the value that its threshold names

    def name(self, feature: int) -> str:
        return self.schema.name(feature) if self.names is None else self.names[feature]

    def levels(self, feature: int) -> Sequence[Any] | None:
        return levels_of(self.schema, feature)


class Outline:
    """The nodes down to `max_depth`, numbered anew. Each list has an entry for each of them."""

    numbers: np.ndarray  #: their numbers in the whole tree
    n_hidden: np.ndarray  #: how many nodes lie below each and are not shown

    def __init__(self, subject: Subject, max_depth: int | None = None) -> None:
        self.subject = subject
        tree = subject.tree
        limit = len(tree) if max_depth is None else min(max_depth, len(tree))
        self.numbers, self._place, self.n_hidden = top(tree.nodes, limit)
        self._nodes = nodes = tree.nodes.take(self.numbers)
        nodes["parent"][1:] = self._place[nodes["parent"][1:]]

        self.kind: list[int] = nodes["kind"].tolist()
        self.feature: list[int] = nodes["feature"].tolist()
        self.missing: list[int] = nodes["missing"].tolist()
        self.rows: list[int] = nodes["rows"].tolist()
        self.threshold: list[float] = nodes["threshold"].tolist()
        self._start, self._child = (part.tolist() for part in walk.children(nodes))

        first = sum(tree.n_classes[: subject.output])
        self._labels = slice(first, first + len(subject.classes))  # those of the output
        self._weights = self._totals(0, 1)[:, 0]
        self.weight: list[float] = [w * tree.weight_scale for w in self._weights.tolist()]
        #: The class that a row which ends at the node is given, and its probability.
        self.label, self.confidence = (part.tolist() for part in self._answers())

    def children(self, node: int) -> list[int]:
        """None are shown of a leaf, or of a split at `max_depth`."""
        return self._child[self._start[node] : self._start[node + 1]]

    def categories(self, node: int) -> list[int]:
        """The codes that a node lists."""
        first, end = self._listed[0][node], self._listed[1][node]
        return self.subject.tree.categories["code"][first:end].tolist()

    @cached_property
    def _listed(self) -> list[list[int]]:
        owners = self.subject.tree.categories["node"]
        return np.searchsorted(owners, [self.numbers, self.numbers + 1]).tolist()

    @cached_property
    def boundary(self) -> list[float]:
        """The largest double that a threshold sends to the first child."""
        return replace(self.subject.tree, nodes=self._nodes).boundaries().tolist()

    @cached_property
    def impurity(self) -> list[float]:
        entropy = self.subject.tree.criterion == "entropy"
        impurity = np.zeros(len(self._nodes))
        for _, totals in self._class_totals():
            shares = totals / self._weights[:, None]
            loss = -np.log2(np.where(shares > 0, shares, 1)) if entropy else 1 - shares
            impurity += (shares * loss).sum(axis=1)
        return np.maximum(impurity, 0).tolist()

    @cached_property
    def class_weights(self) -> list[list[tuple[int, float]]]:
        """The (label, weight) pairs of the nodes with no children shown."""
        counts, n_classes = self.subject.tree.counts, len(self.subject.classes)
        label = counts["label"] - self._labels.start
        mine = (label >= 0) & (label < n_classes)
        place, weight = self._place[counts["node"][mine]].astype(np.int64), counts["weight"][mine]
        keys, group = np.unique(place * n_classes + label[mine], return_inverse=True)
        totals = np.bincount(group, weight) * self.subject.tree.weight_scale
        pairs: list[list[tuple[int, float]]] = [[] for _ in self.kind]
        for key, total in zip(keys.tolist(), totals.tolist(), strict=True):
            pairs[key // n_classes].append((key % n_classes, total))
        return pairs

    def _totals(self, columns: np.ndarray | int, width: int) -> np.ndarray:
        """The weights, nodes x `width`, of the classes for which `columns` is in that range."""
        tree = self.subject.tree
        column = np.full(sum(tree.n_classes), -1, np.int32)
        column[self._labels] = columns
        totals = np.zeros((len(self._nodes), width))
        gather(tree.counts, self._place, column, totals)
        walk.add_up(self._nodes, totals)
        return totals

    def _class_totals(self) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks of nodes x classes, each with its first class. Classes are in tie order."""
        n_classes, order = len(self.subject.classes), self.subject.tie_order
        width = min(n_classes, max(1, BLOCK_CELLS // len(self._nodes)))
        ranks = np.arange(n_classes) if order is None else order.argsort()
        for first in range(0, n_classes, width):
            yield first, self._totals(ranks - first, width)

    def _answers(self) -> tuple[np.ndarray, np.ndarray]:
        if self.subject.tree.clipped is not None:
            share = self.subject.tree.clipped[self.numbers]
            second = (1 - share > share) & (len(self.subject.classes) > 1)
            return second.astype(np.intp), np.where(second, 1 - share, share)
        blocks = self._class_totals()
        _, totals = next(blocks)
        label, most = totals.argmax(axis=1), totals.max(axis=1)
        for first, totals in blocks:
            highest = totals.max(axis=1)
            label = np.where(highest > most, totals.argmax(axis=1) + first, label)
            most = np.maximum(most, highest)
        if self.subject.tie_order is not None:
            label = self.subject.tie_order[label]
        return label, most / self._weights
