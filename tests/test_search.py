"""The core against its two oracles, on every instruction set and search path."""

import numpy as np
import pytest
from awkward import awkward_problem
from brute_force import check_every_node
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from fastgini import _core
from fastgini._core.table import Table
from fastgini._data import whole_weights
from fastgini._sktree import SIDE_FIRST
from fastgini._tree import grow as growing
from fastgini._tree.grow import Rules, Tuning
from fastgini._tree.predict import Predictor
from fastgini._tree.storage import check_tree
from fastgini._tree.threads import Threads

NO_TALLIES = {"exact_counts_per_row": 0, "tally_counts_per_row": 0}
ALL_TALLIES = {"exact_counts_per_row": 1e9, "tally_counts_per_row": 1e9, "pair_rows": 0}
PATHS = {
    "default": {},
    "pairs": {**NO_TALLIES, "pair_rows": 255, "bound_classes": 1000},
    "buckets": {**NO_TALLIES, "pair_rows": 0, "bound_classes": 1000},
    "many buckets": {**NO_TALLIES, "pair_rows": 0, "bucket_rows": 1},
    "tallies": {**ALL_TALLIES, "kept_tally_rows": 2**31},
    "kept tallies": {**ALL_TALLIES, "kept_tally_rows": 0},
    "ordered": {**NO_TALLIES, "pair_rows": 0, "bound_classes": 0},
    "by columns": {"by_row_share": 0},
    "by rows": {"by_row_share": 1, "kept_tally_rows": 0},
    "buckets by rows": {"by_row_share": 0.99, "kept_tally_rows": 0},
    "batches of one": {"batch_nodes": 1},
    "batches of seven": {"batch_nodes": 7},
}


def fit(X, y, weights, parameters, n_threads=1, categorical=None):
    weights = whole_weights(None if weights is None else weights.astype(float), len(y))
    rules = dict(parameters)
    seed = np.random.RandomState(rules.pop("random_state")).randint(0, 2**31 - 1)
    rules["random"] = rules.pop("splitter", "best") == "random"
    rules["min_weight_leaf"] = rules.pop("min_weight_fraction_leaf", 0) * weights.total
    if "monotonic_cst" in rules:
        rules["monotonic"] = -rules.pop("monotonic_cst")
    rules = Rules(**rules, side_first=SIDE_FIRST)
    table = Table(X, "always", categorical, rules.random)
    table.copy_by_row(0)  # sorts it
    # Room for no copy, for that of the buckets alone, or for all.
    room = {0: 0, 0.99: table.n_bytes + X.shape[0] * X.shape[1]}
    table.copy_by_row(room.get(growing.TUNING.by_row_share, 2**62))
    n_classes = tuple(int(top) + 1 for top in y.max(axis=0))
    with Threads(n_threads) as threads:
        tree = growing.grow(table, y, n_classes, weights, rules, seed, threads, share=True)
    return tree, rules


def assert_is_sklearns(tree, model, X):
    theirs, nodes = model.tree_, tree.nodes
    splits = theirs.children_left >= 0
    np.testing.assert_array_equal(nodes["feature"], np.maximum(theirs.feature, -1))
    np.testing.assert_array_equal(nodes["threshold"][splits], theirs.threshold[splits])
    np.testing.assert_array_equal(nodes["missing"][splits], theirs.missing_go_to_left[splits])
    np.testing.assert_array_equal(nodes["rows"], theirs.n_node_samples)
    both = np.column_stack([theirs.children_left, theirs.children_right])
    np.testing.assert_array_equal(tree.children()[1], both[splits].ravel())
    np.testing.assert_array_equal(tree.weights(), theirs.weighted_n_node_samples)
    np.testing.assert_allclose(tree.impurities(), theirs.impurity, rtol=0, atol=1e-12)
    proba = model.predict_proba(X)
    proba = np.hstack(proba) if isinstance(proba, list) else proba
    predictor = Predictor([tree])
    np.testing.assert_allclose(predictor.proba(X), proba, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(predictor.leaves(X)[:, 0], model.apply(X))


def assert_same(tree, other, message):
    for name in tree.nodes.dtype.names:
        assert np.array_equal(tree.nodes[name], other.nodes[name]), message
    assert np.array_equal(tree.counts, other.counts), message


def assert_every_way_agrees(tree, problem, monkeypatch):
    for build in _core.BUILDS:
        for name, path in PATHS.items():
            monkeypatch.setattr(growing, "TUNING", Tuning(build, **path))
            assert_same(tree, fit(*problem)[0], f"{build}, {name}")
    monkeypatch.setattr(growing, "TUNING", Tuning(shared_cells=500, kept_tally_rows=20))
    assert_same(tree, fit(*problem, n_threads=3)[0], "threads")
    assert_same(tree, fit(sparse.csc_array(problem[0]), *problem[1:])[0], "sparse")


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("seed", range(300))
def test_every_path_gives_sklearns_tree(seed, monkeypatch):
    X, y, weights, parameters = problem = awkward_problem(seed)
    tree, _ = fit(*problem)
    check_tree(tree)
    model = DecisionTreeClassifier(**parameters).fit(X, y, sample_weight=weights)
    assert_is_sklearns(tree, model, np.vstack([X, X[::-1] * np.float32(0.7)]))
    assert_every_way_agrees(tree, problem, monkeypatch)


@pytest.mark.parametrize("seed", range(20))
def test_a_column_full_of_gaps_gives_sklearns_tree(seed, monkeypatch):
    """The best cuts fall between values that are too close, a few times or very many."""
    rng = np.random.default_rng(seed)
    X = np.float32(rng.random((900, 2)) * rng.choice([1e-5, 3e-5, 1e-4], 2))
    y = (X[:, :1] / X[:, 0].max() + rng.normal(0, 0.2, (900, 1)) > 0.5).astype(int)
    problem = X, y, None, {"random_state": seed}
    tree, _ = fit(*problem)
    assert_is_sklearns(tree, DecisionTreeClassifier(random_state=seed).fit(X, y), X)
    assert_every_way_agrees(tree, problem, monkeypatch)


@pytest.mark.parametrize("fractional", [False, True])
@pytest.mark.parametrize("seed", range(1000, 1100))
def test_every_node_has_the_best_split(seed, fractional, monkeypatch):
    X, y, weights, parameters = awkward_problem(seed, sizes=(5, 12, 40, 150, 400))
    for name in "splitter", "max_features", "monotonic_cst":
        parameters.pop(name, None)
    if fractional:
        weights = np.random.default_rng(seed).random(len(X)) ** (1 + seed % 3 * 4)
    tree, rules = fit(X, y, weights, parameters)
    units = whole_weights(None if weights is None else weights.astype(float), len(X)).units
    check_every_node(tree, X, y, units, rules)
    assert_every_way_agrees(tree, (X, y, weights, parameters), monkeypatch)


@pytest.mark.parametrize("seed", range(2000, 2060))
def test_sparse_columns_give_the_dense_tree(seed):
    X, y, weights, parameters = awkward_problem(seed, sizes=(40, 700, 2500))
    rng = np.random.default_rng(seed)
    parameters.pop("monotonic_cst", None)
    X = rng.permuted(np.tile(X, 6), axis=0)
    X[rng.random(X.shape) > rng.choice([0.002, 0.02, 0.1, 0.3], X.shape[1])] = 0
    tree, _ = fit(X, y, weights, parameters)
    assert_same(tree, fit(sparse.csc_array(X), y, weights, parameters)[0], "sparse")
    predictor = Predictor([tree])
    assert np.array_equal(predictor.proba(sparse.csr_array(X)), predictor.proba(X))


@pytest.mark.parametrize("seed", range(3000, 3080))
def test_subsets_are_the_best_where_they_are_promised_to_be(seed):
    X, y, weights, parameters = awkward_problem(seed, sizes=(12, 40, 150))
    for name in "splitter", "max_features", "monotonic_cst":
        parameters.pop(name, None)
    rng = np.random.default_rng(seed)
    limited = {"min_samples_leaf", "min_weight_fraction_leaf"} & set(parameters)
    by_order = y.shape[1] == 1 and y.max() == 1 and not limited
    categorical = np.arange(X.shape[1]) < 2
    codes = rng.integers(0, 13 if by_order else rng.choice([3, 10]), X[:, :2].shape)
    X[:, :2] = np.where(np.isnan(X[:, :2]), np.nan, codes)
    tree, rules = fit(X, y, weights, parameters, categorical=categorical)
    check_tree(tree)
    check_every_node(tree, X, y, weights, rules, categorical)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_many_categories_of_many_classes_are_told_apart(splitter):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 200, (3000, 1)).astype(float)
    y = rng.integers(0, 5, 200)[X.astype(int)]
    parameters = {"random_state": 0, "splitter": splitter}
    tree, _ = fit(X, y, None, parameters, categorical=np.array([True]))
    assert np.array_equal(Predictor([tree]).labels(X), y)
    assert splitter == "random" or tree.is_leaf.sum() == 5


@pytest.mark.parametrize("seed", range(4000, 4012))
def test_larger_tables_give_sklearns_tree(seed):
    """Long enough for ranks of three bytes, and for several rounds of buckets."""
    X, y, weights, parameters = awkward_problem(seed, sizes=(70_000,))
    parameters["max_depth"] = min(parameters.get("max_depth", 5), 5)
    weights = None if weights is None else weights % 1001  # they stay whole
    model = DecisionTreeClassifier(**parameters).fit(X, y, sample_weight=weights)
    assert_is_sklearns(fit(X, y, weights, parameters)[0], model, X[:3000])
