import pickle
from dataclasses import replace

import numpy as np
import pytest

from fastgini._core.records import CATEGORY, COUNT, NODE, Kind, Missing
from fastgini._data import Feature, Schema
from fastgini._tree.storage import check_model, check_tree, pack, unpack
from fastgini._tree.tree import Tree

LEAF = (-1, 2, Kind.LEAF, Missing.RIGHT)


def tree_of_every_kind():
    nodes = [
        (0.1, -1, 0, 70_000, Kind.ROUNDED, Missing.LEFT),
        (0, 0, 1, 6, Kind.BRANCHES, Missing.STOP),
        (0, 1, *LEAF),
        (0, 1, *LEAF),
        (0, 1, *LEAF),
        (0, 0, 2, 6, Kind.SUBSET, Missing.RIGHT),
        (0, 5, *LEAF),
        (np.inf, 5, 300, 4, Kind.EXACT, Missing.SHARE),
        (0, 7, *LEAF),
        (0, 7, *LEAF),
    ]
    counts = [(2, 0, 1), (2, 1, 0.3), (3, 1, 2), (4, 0, 2), (6, 0, 2**40), (8, 1, 2), (9, 0, 2)]
    categories = np.array([(1, 0), (1, 2), (1, 70_000), (5, 1)], CATEGORY)
    return Tree(np.array(nodes, NODE), np.array(counts, COUNT), 301, (2,), "gini", 0.5, categories)


def lone_leaf():
    counts = np.array([(0, 1, 300)], COUNT)
    return Tree(np.array([(0, -1, *LEAF)], NODE), counts, 301, (2,), "entropy")


def assert_same(tree, other):
    for name, value in vars(tree).items():
        np.testing.assert_array_equal(getattr(other, name), value)


def test_trees_survive_pickling_and_packing():
    full = tree_of_every_kind()
    trees = [full, lone_leaf(), replace(full, clipped=np.linspace(0, 1, len(full)))]
    for copies in pickle.loads(pickle.dumps(trees)), unpack(pack(trees), 301, (2,)):
        for tree, copy in zip(trees, copies, strict=True):
            assert_same(tree, copy)


@pytest.mark.parametrize(
    ("records", "field", "at", "value", "fault"),
    [
        ("nodes", "parent", 0, 0, "not a root"),
        ("nodes", "parent", 2, 10**6, "after its parent"),
        ("nodes", "parent", 1, 1, "after its parent"),
        ("nodes", "parent", 3, -1, "after its parent"),
        ("nodes", "parent", 3, 2, "too many children"),
        ("nodes", "parent", 9, 0, "too many children"),
        ("nodes", "feature", 0, 301, "feature out of range"),
        ("nodes", "feature", 0, -1, "feature out of range"),
        ("nodes", "threshold", 0, np.nan, "NaN"),
        ("nodes", "kind", 5, 9, "unknown kind"),
        ("nodes", "kind", 5, Kind.BRANCHES, "too many children"),
        ("nodes", "missing", 0, 4, "missing values"),
        ("nodes", "rows", 4, -1, "rows"),
        ("counts", "label", 1, 0, "out of order"),
        ("counts", "label", 6, 2, "label out of range"),
        ("counts", "label", 0, -1, "out of order"),
        ("counts", "node", 2, 4, "no counts"),
        ("counts", "weight", 0, 0, "weight"),
        ("counts", "weight", 0, np.inf, "weight"),
        ("counts", "weight", 0, np.nan, "weight"),
        ("categories", "code", 1, 0, "out of order"),
        ("categories", "code", 3, 2**24, "out of order or range"),
        ("categories", "node", 3, 1, "out of order"),
        ("categories", "node", 3, 6, "out of order or range|no counts"),
    ],
)
def test_each_fault_is_named_and_does_not_unpickle(records, field, at, value, fault):
    tree = tree_of_every_kind()
    getattr(tree, records)[field][at] = value
    with pytest.raises(ValueError, match=fault):
        check_tree(tree)
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickle.dumps(tree))


@pytest.mark.parametrize(
    "change",
    [
        {"n_features": 2**31},
        {"n_classes": ()},
        {"n_classes": (2, 2)},
        {"n_classes": (2.0,)},
        {"criterion": "mse"},
        {"weight_scale": np.nan},
        {"clipped": np.zeros(3)},
        {"clipped": np.full(10, 1.5)},
    ],
)
def test_facts_about_the_whole_tree_are_checked(change):
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickle.dumps(replace(tree_of_every_kind(), **change)))


def test_a_tree_that_ends_early_is_refused():
    tree = tree_of_every_kind()
    with pytest.raises(ValueError, match="too few children"):
        check_tree(replace(tree, nodes=tree.nodes[:-1], counts=tree.counts[:-1]))


def test_a_tree_must_agree_with_its_schema_and_classes():
    trees, classes = [tree_of_every_kind()], [np.arange(2)]
    features = {1: Feature("category", tuple(range(70_001))), 2: Feature("boolean")}
    check_model(trees, Schema(301, None, features), classes)
    for schema, labels, fault in [
        (Schema(300, None, features), classes, "300 features"),
        (Schema(301, None, features), [np.arange(3)], "classes"),
        (Schema(301, None, {1: features[1]}), classes, "no categories"),
        (Schema(301, None, {**features, 1: Feature("category", (0, 1, 2))}), classes, "not have"),
    ]:
        with pytest.raises(ValueError, match=fault):
            check_model(trees, schema, labels)
