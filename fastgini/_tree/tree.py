"""The one tree type, for CART, ID3 and C4.5."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np

from fastgini._core import nodes as walk
from fastgini._core.records import CATEGORY, Kind, Missing

NO_CATEGORIES = np.empty(0, CATEGORY)


@dataclass(eq=False)
class Tree:
    """A fitted tree, as the records of `_core.records`. It is never changed once it is built.

    Every node comes after its parent, and siblings are in order. A CART tree's nodes have
    scikit-learn's numbers. Only leaves hold counts, and only of the classes present: all
    that is known of an inner node is derived from them.
    """

    nodes: np.ndarray
    counts: np.ndarray  #: by node, then label; every weight is above 0
    n_features: int
    n_classes: tuple[int, ...]  #: for each output
    criterion: str  #: "gini" or "entropy"
    #: A count's weight times this is in the units of the user's weights.
    weight_scale: float = 1.0
    #: By node, then code: the categories of SUBSET and BRANCHES nodes.
    categories: np.ndarray = field(default_factory=lambda: NO_CATEGORIES)
    #: Under monotonic constraints, each node's probability of the first of two classes.
    clipped: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def is_leaf(self) -> np.ndarray:
        return self.nodes["kind"] == Kind.LEAF

    def depths(self) -> np.ndarray:
        return walk.depths(self.nodes)

    def children(self) -> tuple[np.ndarray, np.ndarray]:
        """(start, child): the children of node i are `child[start[i]:start[i + 1]]`."""
        return walk.children(self.nodes)

    def preorder(self) -> np.ndarray:
        return walk.preorder(self.nodes)

    def weights(self) -> np.ndarray:
        """Each node's weight, in the units of `counts`."""
        counts = self.counts
        if len(self.n_classes) > 1:
            counts = counts[counts["label"] < self.n_classes[0]]
        weights = np.bincount(counts["node"], counts["weight"], len(self))
        walk.add_up(self.nodes, weights.reshape(-1, 1))
        return weights

    def impurities(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Each node's impurity. `weights` spares working those out again."""
        weights = self.weights() if weights is None else weights
        totals = walk.ClassTotals(self.nodes, self.counts)
        end_labels = list(accumulate(self.n_classes))
        return totals.impurities(weights, end_labels, self.criterion == "entropy")

    def counts_in(self, wanted: np.ndarray) -> np.ndarray:
        """The count records, by node and then label, of the nodes in a mask; inner ones too."""
        totals = walk.ClassTotals(self.nodes, self.counts)
        counts = totals.counts_in(wanted.view(np.uint8), sum(self.n_classes))
        return counts.take(np.argsort(counts["node"], kind="stable"))

    def boundaries(self) -> np.ndarray:
        """For each threshold node, the largest double that goes to the first child."""
        threshold = self.nodes["threshold"]
        with np.errstate(over="ignore", invalid="ignore"):
            below = threshold.astype(np.float32)
            below = np.where(below > threshold, np.nextafter(below, np.float32("-inf")), below)
            above = np.nextafter(below, np.float32("inf"))
            # Rounding treats an infinity as the power of two that follows the largest float32.
            ends = np.clip(np.array([below, above], np.float64), -(2.0**128), 2.0**128)
            middle = ends.mean(axis=0)
            middle = np.where(
                middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle
            )
        rounded = (self.nodes["kind"] == Kind.ROUNDED) & (threshold != np.inf)
        return np.where(rounded, middle, threshold)

    def feature_importances(self) -> np.ndarray:
        """Each feature's share of the loss that the splits remove."""
        weights = self.weights()
        loss = weights * self.impurities(weights)
        importances = walk.loss_removed(self.nodes, loss, self.n_features)
        total = importances.sum()
        return importances / total if total > 0 else np.zeros(self.n_features)

    def renumbered(self, order: np.ndarray) -> Tree:
        """The tree of the nodes in `order`, numbered by their place in it."""
        number = np.full(len(self) + 1, -1, np.int32)  # the last entry is the root's parent
        number[order] = np.arange(len(order))
        nodes = self.nodes.take(order)
        nodes["parent"] = number[nodes["parent"]]

        def moved(records: np.ndarray) -> np.ndarray:
            owner = number[records["node"]]
            kept = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
            records = records.take(kept)
            records["node"] = owner[kept]
            return records

        return replace(
            self,
            nodes=nodes,
            counts=moved(self.counts),
            categories=moved(self.categories),
            clipped=None if self.clipped is None else self.clipped[order],
        )

    def cut_back(self, is_leaf: np.ndarray, kept: np.ndarray) -> Tree:
        """The tree of the `kept` nodes, in preorder, with those in `is_leaf` as its leaves."""
        order = self.preorder()
        return self.with_leaves(is_leaf, self.counts_in(is_leaf)).renumbered(order[kept[order]])

    def with_leaves(self, is_leaf: np.ndarray, counts: np.ndarray) -> Tree:
        """The same nodes, with no test in those of the mask, and these counts."""
        nodes = self.nodes.copy()
        blank = {"kind": Kind.LEAF, "feature": -1, "threshold": 0, "missing": Missing.RIGHT}
        for name, value in blank.items():
            nodes[name][is_leaf] = value
        categories = self.categories[~is_leaf[self.categories["node"]]]
        return replace(self, nodes=nodes, counts=counts, categories=categories)
