"""Trees as compact plain arrays, and the one check of a tree that comes from outside.

The compiled loops do no bounds checks. Whatever is loaded or unpickled passes `check_tree`,
and then `check_model` once it has met its schema and classes.
"""

from __future__ import annotations

import copyreg
import math
import operator
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, starmap
from typing import TYPE_CHECKING, Any

import numpy as np

from fastgini._core import storing
from fastgini._core.records import Kind
from fastgini._tree.tree import Tree

if TYPE_CHECKING:
    from fastgini._data import Schema

_WHOLE = {"u1", "u2", "u4"}
_REAL = _WHOLE | {"f4", "f8"}
#: A tree's arrays and the types that each may have. docs/model-files.md says what they hold.
COLUMNS = {
    "kind": _WHOLE,
    "parent": _WHOLE,
    "rows": _WHOLE,
    "listed": _WHOLE,
    "feature": _WHOLE,
    "missing": _WHOLE,
    "label": _WHOLE,
    "code": _WHOLE,
    "threshold": _REAL,
    "weight": _REAL,
    "clipped": _REAL,
}
_INDEX_LIMIT = 2**31  # features and labels are int32
_BY_CATEGORY = int(Kind.SUBSET)  # the lowest such kind; NumPy is slow to compare with an enum
_NOT_CLIPPED = np.empty(0, np.uint8)


def check_tree(tree: Tree) -> None:
    """Raise ValueError unless the compiled loops can safely walk the tree."""
    sizes = list(map(operator.index, (tree.n_features, sum(tree.n_classes), *tree.n_classes)))
    if min(sizes) < 1 or max(sizes) >= _INDEX_LIMIT:
        raise ValueError("a tree has too few or too many features or classes")
    if tree.criterion not in ("gini", "entropy"):
        raise ValueError(f"a tree has the unknown criterion {tree.criterion!r}")
    if not (isinstance(tree.weight_scale, float) and 0 <= tree.weight_scale < math.inf):
        raise ValueError(f"a tree has the weight scale {tree.weight_scale!r}")
    if tree.clipped is not None:
        if tree.n_classes not in ((1,), (2,)) or tree.clipped.shape != (len(tree),):
            raise ValueError("a tree's clipped probabilities do not fit its nodes and classes")
        if not np.all((tree.clipped >= 0) & (tree.clipped <= 1)):
            raise ValueError("a tree has probabilities outside 0 to 1")
    end_labels = np.array(list(accumulate(tree.n_classes)), np.int64)
    storing.Checker(tree.nodes, tree.counts, tree.categories, end_labels).check(tree.n_features)


def check_model(trees: Sequence[Tree], schema: Schema, classes: Sequence[np.ndarray]) -> None:
    """Raise ValueError unless sound trees agree with their estimator's columns and classes."""
    n_classes = tuple(len(labels) for labels in classes)
    for tree in trees:
        if tree.n_features != schema.n_features or tree.n_classes != n_classes:
            raise ValueError(
                f"a tree of {tree.n_features} features and {tree.n_classes} classes is in a model "
                f"of {schema.n_features} features and {n_classes} classes"
            )
    by_category = [tree for tree in trees if tree.nodes["kind"].max() >= _BY_CATEGORY]
    if by_category:
        _check_levels(by_category, schema)


def _check_levels(trees: list[Tree], schema: Schema) -> None:
    columns = sorted(i for i in schema.features if levels_of(schema, i))
    n_levels = np.array([len(levels_of(schema, i) or ()) for i in columns])
    for tree in trees:
        feature = tree.nodes["feature"]
        if not np.isin(feature[tree.nodes["kind"] >= _BY_CATEGORY], columns).all():
            raise ValueError("a tree splits by category on a column that has no categories")
        place = np.searchsorted(columns, feature[tree.categories["node"]])
        if np.any(tree.categories["code"] >= n_levels[place]):
            raise ValueError("a tree lists a category that its column does not have")


def levels_of(schema: Schema, feature: int) -> Sequence[Any] | None:
    """The values that a tree's codes stand for in a column, or None if it holds no codes."""
    column = schema.feature(feature)
    return (False, True) if column.kind == "boolean" else column.levels


def _to_columns(tree: Tree) -> list[np.ndarray]:
    clipped = _NOT_CLIPPED if tree.clipped is None else tree.clipped
    return [*storing.to_columns(tree.nodes, tree.counts, tree.categories), clipped]


def _from_columns(columns: Sequence[np.ndarray], *facts: Any) -> Tree:
    """The checked tree. `facts` are the fields of a Tree from `n_features` to `weight_scale`."""
    nodes, counts, categories = storing.from_columns(columns[:-1])
    clipped = columns[-1].astype(np.float64) if len(columns[-1]) else None
    tree = Tree(nodes, counts, *facts, categories=categories, clipped=clipped)  # type: ignore[misc]
    check_tree(tree)
    return tree


@lru_cache
def _checked_types(dtypes: str) -> tuple[np.dtype, ...]:
    for (name, allowed), dtype in zip(COLUMNS.items(), dtypes.split(), strict=True):
        if dtype[1:] not in allowed:
            raise ValueError(f"the array {name!r} has the type {dtype!r}")
    return tuple(map(np.dtype, dtypes.split()))


def _types_of(columns: Sequence[np.ndarray]) -> str:
    return " ".join([column.dtype.str for column in columns])


def pack(trees: Sequence[Tree]) -> dict[str, np.ndarray]:
    """Trees of one model as flat arrays: `COLUMNS`, joined, and three that describe each tree."""
    parts = [_to_columns(tree) for tree in trees]
    joined = zip(COLUMNS, zip(*parts, strict=True), strict=True)
    return {
        "lengths": np.array([len(column) for columns in parts for column in columns], np.uint32),
        "entropy": np.array([tree.criterion == "entropy" for tree in trees], np.uint8),
        "weight_scale": np.array([tree.weight_scale for tree in trees], np.float64),
        **{name: np.concatenate(columns) for name, columns in joined},
    }


def unpack(
    arrays: Mapping[str, np.ndarray], n_features: int, n_classes: tuple[int, ...]
) -> list[Tree]:
    """The trees that `pack` was given, each checked."""
    columns = [arrays[name] for name in COLUMNS]
    _checked_types(_types_of(columns))
    lengths = arrays["lengths"].astype(np.uint32, casting="safe").reshape(-1, len(COLUMNS))
    if lengths.sum(axis=0, dtype=np.int64).tolist() != [len(column) for column in columns]:
        raise ValueError("the arrays do not have the lengths that the trees call for")
    ends = lengths.cumsum(axis=0, dtype=np.int64)
    each = ends - lengths, ends, arrays["entropy"], arrays["weight_scale"]
    return [
        _from_columns(
            [column[start:end] for column, start, end in zip(columns, starts, ends, strict=True)],
            n_features,
            n_classes,
            "entropy" if entropy else "gini",
            scale,
        )
        for starts, ends, entropy, scale in zip(*(a.tolist() for a in each), strict=True)
    ]


def _reduce(tree: Tree) -> tuple:
    # Bytes pickle several times sooner than small arrays do, and name no module of NumPy's.
    columns = _to_columns(tree)
    facts = int(tree.n_features), tree.n_classes, tree.criterion, float(tree.weight_scale)
    return unpickle_tree, (_types_of(columns), [column.tobytes() for column in columns], *facts)


def unpickle_tree(dtypes: str, buffers: list[bytes], *facts: Any) -> Tree:
    """Pickles call this function by name."""
    try:
        columns = list(starmap(np.frombuffer, zip(buffers, _checked_types(dtypes), strict=True)))
        return _from_columns(columns, *facts)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The pickled model is damaged: {error}.") from error


copyreg.pickle(Tree, _reduce)
