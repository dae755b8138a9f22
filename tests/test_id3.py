import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from weka_oracle import declared_proba, random_table, read_recorded

from fastgini import ID3Classifier
from fastgini._core.records import Kind, Missing
from fastgini._tree.storage import check_tree

CRITERIA = ["entropy", "gain_ratio", "gini"]


def col(values):
    return np.array(values, float).reshape(-1, 1)


def branches(model):
    """(depth, "column = level") for each branch that has rows, in preorder."""
    tree, schema = model._tree, model._schema
    codes = {
        node: iter(tree.categories["code"][tree.categories["node"] == node])
        for node in range(len(tree))
    }
    found = []
    for parent, depth in zip(tree.nodes["parent"][1:], tree.depths()[1:], strict=True):
        feature = tree.nodes["feature"][parent]
        level = schema.feature(feature).levels[next(codes[parent])]
        found.append((depth, f"{schema.name(feature)} = {level}"))
    return found


def test_the_watermelon_tree():
    frame = pd.read_csv(Path(__file__).parent / "data" / "watermelon.csv")
    model = ID3Classifier().fit(frame.iloc[:, :6], frame["好瓜"])
    tested = model.feature_names_in_[model._tree.nodes["feature"][~model._tree.is_leaf]]
    assert list(tested) == ["纹理", "根蒂", "色泽", "触感", "触感"]
    assert (model.get_n_leaves(), model._tree.is_leaf.sum(), model.get_depth()) == (9, 8, 4)
    assert model.score(frame.iloc[:, :6], frame["好瓜"]) == 1


@pytest.mark.parametrize("name", ["watermelon", "contact-lenses"])
def test_gives_the_recorded_tree_of_weka(shared, name):
    X, y, recorded = read_recorded(shared / "c45" / f"{name}.json")
    model = ID3Classifier().fit(X, y)
    lines = [line for line in recorded["id3"]["tree"].splitlines() if " = " in line]
    assert model.get_n_leaves() == sum(": " in line for line in lines)
    assert branches(model) == [
        (line.count("|") + 1, line.lstrip("| ").split(": ")[0])
        for line in lines
        if not line.endswith(": null")
    ]
    np.testing.assert_array_equal(
        declared_proba(model, X, y.cat.categories), recorded["id3"]["proba"]
    )


def loss(labels, weights, criterion):
    shares = np.bincount(labels, weights) / weights.sum()
    shares = shares[shares > 0]
    impurity = 1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)
    return weights.sum() * impurity


def gain_and_score(groups, labels, weights, criterion):
    """Of the split that gives each row its group; group -1 is left out."""
    known = groups >= 0
    if len(set(groups[known])) < 2:
        return 0, 0
    removed = loss(labels[known], weights[known], criterion)
    for group in set(groups[known]):
        removed -= loss(labels[groups == group], weights[groups == group], criterion)
    divisor = loss(groups + 1, weights, "entropy") if criterion == "gain_ratio" else weights.sum()
    return removed / weights.sum(), removed / divisor


def column_score(column, *rows):
    """By brute force: the score of the column's split with the highest gain."""
    if column.dtype == "category":
        splits = [column.cat.codes.to_numpy(int)]
    else:
        splits = [
            np.where(column.isna(), side, column > value)
            for side in ([1, 0] if column.isna().any() else [1])
            for value in np.unique(column.dropna())
        ]
    scored = [gain_and_score(groups, *rows) for groups in splits]
    best = max((gain for gain, _ in scored), default=0)
    return next(score for gain, score in scored if gain > best - 1e-10) if best >= 1e-6 else 0


def groups_of(node, column, labels, weights):
    """Each row's branch when scoring, and the one that it then follows."""
    if node["kind"] == Kind.EXACT:
        side = int(node["missing"] == Missing.RIGHT)
        groups = np.where(column.isna(), side, column > node["threshold"])
        return groups, groups
    groups = column.cat.codes.to_numpy(int)
    counts = np.zeros((labels.max() + 1, groups.max() + 1))
    np.add.at(counts, (labels[groups >= 0], groups[groups >= 0]), weights[groups >= 0])
    home = np.where(counts.any(axis=1), counts.argmax(axis=1), counts.sum(axis=0).argmax())
    return groups, np.where(groups < 0, home[labels], groups)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(12))
def test_every_node_has_the_best_split_and_all_its_rows(seed, criterion):
    rng = np.random.default_rng(seed)
    X, y = random_table(rng, 50, 0.5, [0, 0, 0.2])
    all_weights = [np.ones(50), rng.integers(1, 5, 50), rng.uniform(0.1, 2, 50)][seed % 3]
    tree = ID3Classifier(criterion).fit(X, y, all_weights)._tree
    check_tree(tree)
    start, child = tree.children()
    rows_of = {0: np.arange(50)}
    for i, node in enumerate(tree.nodes):
        rows = rows_of[i]
        labels, weights = y.cat.codes.to_numpy(int)[rows], all_weights[rows]
        assert node["rows"] == len(rows)
        assert tree.weights()[i] * tree.weight_scale == pytest.approx(weights.sum())
        if len(set(labels)) == 1:
            assert node["kind"] == Kind.LEAF
            continue
        scores = [column_score(c, labels, weights, criterion) for _, c in X.iloc[rows].items()]
        if node["kind"] == Kind.LEAF:
            assert max(scores) == 0
            continue
        assert node["feature"] == np.argmax(np.array(scores) > max(scores) - 1e-10)
        groups, followed = groups_of(node, X.iloc[rows, node["feature"]], labels, weights)
        assert gain_and_score(groups, labels, weights, criterion)[1] == pytest.approx(max(scores))
        for group, below in zip(np.unique(followed), child[start[i] : start[i + 1]], strict=True):
            rows_of[below] = rows[followed == group]


def test_a_missing_or_unseen_category_stops_at_the_node():
    X = pd.DataFrame({"x": [*"aaab", None]})
    model = ID3Classifier().fit(X, [0, 0, 0, 1, 1])
    proba = model.predict_proba(pd.DataFrame({"x": ["a", "b", None, "z"]}))
    np.testing.assert_allclose(proba[:, 1], [0, 1, 0.4, 0.4])


def test_a_missing_number_can_be_the_signal():
    X, y = col([7, 7, 7, np.nan, np.nan]), [0, 0, 0, 1, 1]
    model = ID3Classifier().fit(X, y)
    assert model.get_n_leaves() == 2
    assert model.score(X, y) == 1


def test_a_missing_number_follows_the_heavier_side_where_the_fit_saw_none():
    for y in [0, 0, 1], [1, 0, 0]:
        assert ID3Classifier().fit(col([1, 2, 3]), y).predict(col([np.nan])) == 0


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_deep_tree_needs_no_recursion(criterion):
    X, y = col(range(1500)), np.arange(1500) % 2
    model = pickle.loads(pickle.dumps(ID3Classifier(criterion).fit(X, y)))
    assert model.get_depth() == 1499
    assert model.score(X, y) == 1
