"""Growing a tree: ask the core for batches of best-split records, and put them together."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastgini import _core
from fastgini._core.arrays import plain
from fastgini._core.records import CATEGORY, COUNT, NODE
from fastgini._core.table import Table
from fastgini._tree.threads import Threads
from fastgini._tree.tree import NO_CATEGORIES, Tree

if TYPE_CHECKING:
    from fastgini._data import Weights

#: No count of rows, features or levels reaches this, so it stands for "no limit".
UNLIMITED = 2**31
#: Columns are sorted about this many cells at a time, which is soon enough for Ctrl-C,
SORT_CELLS = 2**22
#: but at least this many columns, or a row-major table would be read too many times.
SORT_COLUMNS = 4
#: A table that the second-level cache holds gains nothing from a copy by rows,
CACHED_BYTES = 2**20
#: nor does one whose columns are a few cache lines each,
SHORT_ROWS = 2**10
#: nor do this few splits, whose nodes are large.
BY_ROW_SPLITS = 2**9
#: Memory that any fit may take for the sake of speed.
SMALL_BYTES = 2**27
#: Beyond that, one tree keeps to 2.5 times a float32 table,
CELL_BYTES = 10
#: of which sorting and growing take this much for each row.
WORKING_ROW_BYTES = 40
#: Sorting takes about this much more than growing does, so a copy within it sets no new peak.
SPARE_ROW_BYTES = 16


class Rules(NamedTuple):
    """A tree's parameters, resolved to numbers."""

    criterion: str = "gini"
    random: bool = False
    max_features: int | None = None
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_leaf: float = 0.0  #: in the units of `Weights.units`
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    #: int8 for each feature: 1 where the first class's probability may only rise with it.
    monotonic: np.ndarray | None = None
    #: Draw a random split's side for missing values before its threshold, as in scikit-learn 1.10.
    side_first: bool = False


class Tuning(NamedTuple):
    """Where the search changes path. The tree does not depend on any of it.

    The defaults are where the paths' times cross on the benchmark tables, with AVX2.
    """

    build: str = _core.BUILD
    #: Spans of up to this many rows (at most 255) are counted by comparing all pairs.
    pair_rows: int = 56
    #: Longer ones get a bucket for about this many rows,
    bucket_rows: int = 8
    #: or one for each rank, where that makes no more than this many counts for each row.
    exact_counts_per_row: float = 3.0
    #: A column's own buckets serve where they make no more than this many counts for each row.
    tally_counts_per_row: float = 0.4
    #: Nodes of this many rows keep those counts for their children.
    kept_tally_rows: int = 96
    #: With more classes than this, sorting the rows costs less than bounding buckets.
    bound_classes: int = 64
    #: Work on fewer cells than this takes less time than waking a thread.
    shared_cells: int = 2**18
    #: Nodes with up to this share of the table's rows read its copy by rows, if it has one.
    by_row_share: float = 1 / 32
    #: Nodes in a batch of records.
    batch_nodes: int = 2**14


TUNING = Tuning()


def presort(table: Table, rules: Rules, n_trees: int, threads: Threads) -> None:
    """Sort every column now, if the trees will draw most of them; otherwise leave it to them."""
    n_splits = min(table.n_rows, 2 ** min(rules.max_depth or 31, 31), rules.max_leaf_nodes or 2**31)
    if n_trees * (n_splits - 1) * (rules.max_features or UNLIMITED) < table.n_features:
        return
    size = max(SORT_COLUMNS, SORT_CELLS * table.n_features // max(1, table.source.size))
    n_parts = min(-(-table.n_features // (size * threads.n)) * threads.n, table.n_features)
    if table.source.size < TUNING.shared_cells or n_parts == 1:
        table.sort(np.arange(table.n_features))
    else:
        threads.map(table.sort, np.array_split(np.arange(table.n_features), n_parts))
    scattered = table.has_sparse or (table.n_bytes > CACHED_BYTES and table.n_rows > SHORT_ROWS)
    if scattered and n_trees * n_splits >= BY_ROW_SPLITS:
        table.copy_by_row(2**62 if n_trees > 1 else _most_bytes(table))  # a forest can spare it


def _most_bytes(table: Table) -> int:
    """The memory that one tree's table may take with its copy by rows."""
    return max(
        SMALL_BYTES,
        CELL_BYTES * table.source.size - WORKING_ROW_BYTES * table.n_rows,
        table.n_bytes + SPARE_ROW_BYTES * table.n_rows,
    )


def grow(
    table: Table,
    labels: np.ndarray,
    n_classes: tuple[int, ...],
    weights: Weights,
    rules: Rules,
    seed: int,
    threads: Threads | None = None,
    share: bool = False,
    progress: Callable[[int], Any] | None = None,
) -> Tree:
    """Grow one tree on all rows. With `share`, its large nodes are divided among the threads.

    `progress` is told after each batch how many rows have reached a leaf.
    """
    sharers = threads if share else None
    grower = _grower(table, labels, n_classes, weights, rules, seed, None, None, sharers)
    return _build(grower, table, n_classes, weights, rules, threads, progress)


def find_split(
    table: Table,
    rows: np.ndarray | None,
    labels: np.ndarray,
    n_classes: int,
    weights: Weights,
    features: np.ndarray | None,
    rules: Rules,
) -> Tree:
    """The best split of the rows, as a stump or a lone leaf. Ties go to the first feature."""
    features = np.arange(table.n_features) if features is None else features
    features = plain(features, np.int32)
    rows = None if rows is None else plain(rows, np.int32)
    table.sort(features)
    # No gain is too small here, not even one that rounding has made negative.
    rules = rules._replace(max_depth=1, min_impurity_decrease=-1.0)
    grower = _grower(table, labels, (n_classes,), weights, rules, 0, rows, features, None)
    return _build(grower, table, (n_classes,), weights, rules, None, None)


def _grower(
    table: Table,
    labels: np.ndarray,
    n_classes: tuple[int, ...],
    weights: Weights,
    rules: Rules,
    seed: int,
    rows: np.ndarray | None,
    features: np.ndarray | None,
    threads: Threads | None,
) -> Any:
    units = None if weights.units is None else plain(weights.units)
    limits = (
        rules.criterion == "entropy",
        rules.random,
        min(rules.max_features or UNLIMITED, UNLIMITED),
        min(rules.max_depth or UNLIMITED, UNLIMITED),
        min(rules.min_samples_split, UNLIMITED),
        min(rules.min_samples_leaf, UNLIMITED),
        min(rules.max_leaf_nodes or 0, UNLIMITED),
        rules.min_weight_leaf,
        rules.min_impurity_decrease,
        rules.side_first,
    )
    return _core.grower_class(TUNING.build, units is None or units.itemsize == 4)(
        table,
        plain(labels, np.int32),
        np.array([0, *accumulate(n_classes)], np.int32),
        units,
        rows,
        features,
        limits,
        None if rules.monotonic is None else plain(rules.monotonic, np.int8),
        seed,
        TUNING,
        min(threads.n, table.n_features) if threads else 1,
        threads.each if threads else None,
    )


def _build(
    grower: Any,
    table: Table,
    n_classes: tuple[int, ...],
    weights: Weights,
    rules: Rules,
    threads: Threads | None,
    progress: Callable[[int], Any] | None,
) -> Tree:
    batches = []
    while batch := grower.next_batch(TUNING.batch_nodes):
        batches.append(batch)
        if threads:
            threads.check()
        if progress:
            progress(grower.finished_rows)
    nodes, counts, categories, clipped = map(b"".join, zip(*batches, strict=True))
    tree = Tree(
        np.frombuffer(nodes, NODE),
        np.frombuffer(counts, COUNT),
        table.n_features,
        n_classes,
        rules.criterion,
        weights.scale,
        np.frombuffer(categories, CATEGORY) if categories else NO_CATEGORIES,
        np.frombuffer(clipped) if clipped else None,
    )
    if rules.max_leaf_nodes:
        # Every node came with its counts and its best split, taken or not.
        is_leaf = np.ones(len(tree), bool)
        is_leaf[tree.nodes["parent"][1:]] = False
        return tree.with_leaves(is_leaf, tree.counts[is_leaf[tree.counts["node"]]])
    return tree
