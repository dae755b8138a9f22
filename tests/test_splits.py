"""The split functions, against worked examples and a brute-force splitter."""

import pickle
import runpy
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectKBest

import fastgini as fg

pytestmark = pytest.mark.filterwarnings("error")
WATERMELON = pd.read_csv(Path(__file__).parent / "data" / "watermelon.csv")
DENSITY, SUGAR, GOOD = "密度", "含糖率", WATERMELON["好瓜"]
OWN_TREE = Path(__file__).parents[1] / "examples" / "own_tree.py"
IRIS = load_iris(return_X_y=True)


def brute_force(X, y, criterion="gini", weights=None, min_samples_leaf=1):
    """Every legal split as (feature, threshold, missing_left, impurity, the left rows' mask)."""
    weights = np.ones(len(y)) if weights is None else weights
    measure = getattr(fg, criterion)
    for feature, x in enumerate(X.T):
        missing = np.isnan(x)
        values = np.unique(x[~missing])
        middles = (values[:-1] + values[1:]) / 2
        tests = [(t, side) for t in middles for side in [False, True][: 1 + missing.any()]]
        for threshold, side in tests + [(inf, False)] * bool(missing.any()):
            left = (x <= threshold) | (missing & side)
            if min(left.sum(), (~left).sum()) >= min_samples_leaf:
                loss = sum(weights[s].sum() * measure(y[s], weights[s]) for s in (left, ~left))
                side = side if missing.any() else left.sum() > (~left).sum()
                yield feature, threshold, side, loss / weights.sum(), left


def test_every_threshold_of_one_column():
    prices, y = [1000, 1100, 1200, 1300, 1400], list("BBABA")
    table = fg.split_table(prices, y)
    assert_array_equal(table["threshold"], [1050, 1150, 1250, 1350])
    assert_allclose(table["impurity"], [0.4, 4 / 15, 7 / 15, 0.3])
    assert len(pd.DataFrame(table)) == 4
    split = fg.best_split(pd.Series(prices, name="price"), y)
    assert repr(split) == "Split(price <= 1150, impurity=0.2667, gain=0.2133, n_left=2, n_right=3)"
    assert str(split).splitlines() == [
        "price <= 1150  (impurity 0.2667, gain 0.2133)",
        "  left:  2 rows, impurity 0, {B: 2}",
        "  right: 3 rows, impurity 0.4444, {A: 2, B: 1}, takes missing values",
    ]
    assert (split.classes.tolist(), split.right_counts.tolist()) == (["A", "B"], [2, 1])


def test_two_levels_of_iris():
    X, y = IRIS
    root = fg.best_split(X, y)
    assert (root.feature, root.feature_name, root.threshold) == (2, None, approx(2.45))
    assert (root.left_impurity, root.right_impurity) == (0, 0.5)
    tied = fg.best_split(X, y, features=[3])
    assert (tied.threshold, tied.impurity) == (approx(0.8), root.impurity)
    assert fg.best_split(X, y, features=[3, 2]).feature == 2
    child = fg.best_split(X, y, rows=~root.goes_left(X))
    assert (child.feature, child.threshold) == (3, approx(1.75))
    assert child.left_impurity == approx(0.1680384087791495, abs=1e-15)
    assert child.right_impurity == approx(0.04253308128544431, abs=1e-15)
    assert fg.best_split(X, y, rows=root.goes_left(X)) is None


@pytest.mark.parametrize(
    ("criterion", "sugar", "impurities"),
    [("gini", 0.2045, (0.285948, 0)), ("entropy", 0.126, (0.648209, 0.601607))],
)
def test_watermelon_numbers(criterion, sugar, impurities):
    X = WATERMELON[[DENSITY, SUGAR]]
    root = fg.best_split(X, GOOD, criterion)
    child = fg.best_split(X, GOOD, criterion, rows=~root.goes_left(X))
    assert (root.feature_name, root.threshold) == (SUGAR, approx(sugar))
    assert (child.feature_name, child.threshold) == (DENSITY, approx(0.3815))
    assert (root.impurity, child.impurity) == approx(impurities, abs=1e-6)


def lowest_plain_sum(X, y, rows=None):
    table = fg.split_table(X, y, rows=rows)
    sums = table["left_impurity"] + table["right_impurity"]
    return table["feature"][sums.argmin()], table["threshold"][sums.argmin()], sums.min()


def test_the_plain_sum_differs_on_watermelon_and_agrees_on_iris():
    X = WATERMELON[[DENSITY, SUGAR]]
    assert lowest_plain_sum(X, GOOD) == approx((1, 0.126, 0.444444), abs=1e-6)
    assert lowest_plain_sum(X, GOOD, X[SUGAR] > 0.126) == approx((0, 0.3815, 0.32))
    assert lowest_plain_sum(*IRIS)[:2] == approx((2, 2.45))
    assert lowest_plain_sum(*IRIS, IRIS[1] > 0)[:2] == approx((3, 1.75))


@pytest.mark.parametrize("seed", range(24))
def test_the_functions_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, size=(50, 3)) * rng.choice([1, 0.1, 1e-9], size=3)
    X[rng.random(X.shape) < [0, 0.2, 0.1 * (seed % 2)]] = nan
    y, rows = rng.integers(2 + seed % 3, size=50), rng.integers(50, size=40)
    weights = [None, rng.integers(3, size=50), rng.random(50)][seed // 2 % 3]
    criterion, leaf = ["gini", "entropy"][seed // 12], int(rng.choice([1, 1, 6]))
    kept = rows if weights is None else rows[weights[rows] > 0]
    kept_weights = np.ones(len(kept)) if weights is None else weights[kept]
    expected = brute_force(X[kept], y[kept], criterion, kept_weights, leaf)
    features, thresholds, sides, impurities, masks = map(np.array, zip(*expected, strict=True))
    before = getattr(fg, criterion)(y[kept], kept_weights)

    for table in X, fg.presort(X), sparse.csr_array(X), fg.presort(sparse.coo_array(X)):
        arguments = table, y, criterion, weights, rows, None, leaf
        listed = fg.split_table(*arguments, counts=True)
        assert_array_equal(listed["feature"], features)
        assert_array_equal(listed["threshold"], thresholds)
        assert_array_equal(listed["missing_left"], sides)
        assert_array_equal(listed["n_left"], masks.sum(axis=1))
        assert_allclose(listed["impurity"], impurities, atol=1e-12)
        one_hot = (y[kept, None] == listed["classes"]) * kept_weights[:, None]
        assert_allclose(listed["right_counts"], ~masks @ one_hot, atol=1e-12)

        split = fg.best_split(*arguments)
        assert split.impurity == approx(impurities.min(), abs=1e-12)
        same = (features == split.feature) & (thresholds == split.threshold)
        (place,) = np.flatnonzero(same & (sides == split.missing_left))
        assert_array_equal(split.goes_left(table, kept), masks[place])
        for name in set(listed) - {"classes", "feature_name"}:
            assert getattr(split, name) == approx(listed[name][place], abs=1e-12)

        gains = [before - impurities[features == f].min(initial=before) for f in range(3)]
        assert_allclose(fg.score_features(*arguments), gains, atol=1e-12)


@pytest.mark.skipif(not OWN_TREE.exists(), reason="needs the examples of a checkout")
def test_a_users_own_tree_is_the_brute_force_one_at_every_node():
    example = runpy.run_path(str(OWN_TREE))
    rng = np.random.default_rng(0)
    X = rng.integers(8, size=(150, 4)).astype(float)
    y = np.where(rng.random(150) < 0.2, "c", np.where(X[:, 0] > X[:, 1], "a", "b"))
    X[rng.random(X.shape) < 0.05] = nan

    def loss(labels):
        squares = int((np.unique(labels, return_counts=True)[1] ** 2).sum())
        return len(labels) - Fraction(squares, len(labels))

    def check(tree, rows):
        if not isinstance(tree, tuple):
            assert set(y[rows]) == {tree}
            return
        left = tree[0].goes_left(X, rows)
        masks = [left] + [candidate[-1] for candidate in brute_force(X[rows], y[rows])]
        losses = [loss(y[rows[mask]]) + loss(y[rows[~mask]]) for mask in masks]
        assert losses[0] == min(losses[1:])
        check(tree[1], rows[left])
        check(tree[2], rows[~left])

    rows = np.unique(np.nan_to_num(X, nan=-1), axis=0, return_index=True)[1]
    tree = example["grow"](fg.presort(X), y, rows, depth=150)
    check(tree, rows)
    assert_array_equal(example["predict"](tree, X, rows, np.empty_like(y))[rows], y[rows])


@pytest.mark.parametrize(
    ("x", "threshold"),
    [
        ([1, 1 + 2**-52], 1),
        ([1 + 2**-52, 1 + 2**-51], 1 + 2**-52),
        ([1e-9, 3e-9], 1e-9 / 2 + 3e-9 / 2),
        ([1_800_000_000, 1_800_000_001], 1_800_000_000.5),
        ([1e308, 1.5e308], 1.25e308),
        ([2, inf], 2),
        ([-inf, inf], -inf),
        ([7, nan], inf),
        ([inf, nan], inf),
        (np.float32([0.1, 0.2]), float(np.float32(0.1)) / 2 + float(np.float32(0.2)) / 2),
        (np.float32([1 + 2**-23, 1 + 2**-22]), 1 + 3 * 2**-24),
    ],
)
def test_values_count_as_given(x, threshold):
    split = fg.best_split(x, [0, 1])
    assert [split.threshold] == fg.split_table(x, [0, 1])["threshold"].tolist() == [threshold]
    assert split.goes_left(x).tolist() == split.goes_left(fg.presort(x)).tolist() == [True, False]


def test_zero_weights_and_missing_values():
    split = fg.best_split([0, 1, 9, 10], [0, 1, 0, 1], sample_weight=[1, 0, 0, 1])
    assert (split.threshold, split.n_left, split.n_right) == (5, 1, 1)
    split = fg.best_split([7, 7, 7, nan, nan], [0, 0, 0, 1, 1])
    assert split.gain == approx(0.48) and "x0 is not missing" in repr(split)


@pytest.mark.parametrize(
    ("x", "y", "options"),
    [
        ([1, 2], [0, 0], {}),
        ([1, 1], [0, 1], {}),
        ([nan, nan], [0, 1], {}),
        (["a", "a"], [0, 1], {}),
        ([1, 2], [0, 1], {"sample_weight": [1, 0]}),
        ([1, 2], [0, 1], {"rows": []}),
        (["a", "b"], [0, 1], {"rows": [False, False]}),
        ([1, 2], [0, 1], {"features": []}),
        ([1, 2], [0, 1], {"min_samples_leaf": 10**30}),
    ],
)
def test_nothing_to_split(x, y, options):
    assert fg.best_split(x, y, **options) is None
    assert fg.best_split(x, y, **options, categorical_split="ordered") is None
    assert not fg.score_features(x, y, "gain_ratio", **options).any()
    assert not fg.split_table(x, y, **options, counts=True)["gain"].any()


def chunked(values):
    return pa.chunked_array([pa.array([None, *values[:3]])[1:], pa.array(values)[3:3], values[3:]])


def chunked_series(values):
    return pd.Series(pd.arrays.ArrowExtensionArray(chunked(values)))


def backwards_index(values):
    return pd.Series(values, index=range(len(values))[::-1])


@pytest.mark.parametrize(
    "holder",
    [list, np.array, backwards_index, pd.array, pl.Series, pa.array, chunked, chunked_series],
)
def test_only_the_rows_of_labels_and_weights_are_read(holder):
    n = 2000
    y, weights = [None] * n, [-1.0] * n
    y[1], y[5], y[-1], weights[1], weights[5], weights[-1] = "a", "b", "b", 2.0, 1.0, 0.5
    columns = fg.presort(np.arange(n))
    split = fg.best_split(columns, holder(y), sample_weight=holder(weights), rows=[5, 1, -1, 5])
    assert (split.threshold, split.n_right, split.right_counts.tolist()) == (3, 3, [0, 2.5])
    assert split.classes.tolist() == ["a", "b"]


@pytest.mark.parametrize("holder", [pd.Series, pd.Categorical, pl.Series, chunked, chunked_series])
def test_rows_of_a_series_keep_their_text_and_their_gaps(holder):
    y, columns = holder(["", "好", None, "b", "é" * 40, None]), fg.presort(np.arange(6))
    assert fg.best_split(columns, y, rows=[4, 1, 0]).classes.tolist() == ["", "é" * 40, "好"]
    for rows in [0, 2], [5, 0]:
        with pytest.raises(ValueError, match="in 1 of 2 rows"):
            fg.best_split(columns, y, rows=rows)


def test_presort_does_not_follow_later_changes():
    X = np.array([[1.0, 5], [2, 5], [3, 5]])
    for table, values in (X.copy(),) * 2, ((csc := sparse.csc_array(X)), csc.data):
        columns = fg.presort(table)
        values[:] = 0
        assert fg.best_split(columns, [0, 0, 1]).threshold == 2.5
    assert repr(columns) == "<Presorted: 3 rows x 2 columns>" and fg.presort(columns) is columns


@pytest.mark.parametrize("how", ["subset", "ordered"])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_categories_are_split_and_matched_by_label(library, how):
    X = library({"noise": [1, 1, 1, 1, 2, 1], "x": list("abcabc")})
    split = fg.best_split(X, [1, 0, 1] * 2, categorical_split=how)
    assert split.categories in ({"b"}, {"a", "c"}) and split.threshold is None
    assert split.impurity == 0 and "Split(x in {'" in repr(split)
    later = library({"noise": [0] * 4, "x": ["c", "z", None, "b"]})
    c_left = "c" in split.categories
    expected = [c_left, split.missing_left, split.missing_left, not c_left]
    for table in later, fg.presort(later):
        assert pickle.loads(pickle.dumps(split)).goes_left(table).tolist() == expected
        assert split.goes_left(table, [3, 0]).tolist() == [not c_left, c_left]


@pytest.mark.parametrize("seed", range(8))
def test_the_listed_subsets_hold_the_best_one(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.choice([*"abcde", None][: 5 + seed % 2], 80), rng.integers(2 + seed // 4, size=80)
    table, split = fg.split_table(x, y), fg.best_split(x, y)
    assert len(table["gain"]) == 2 ** (4 + seed % 2) - 1
    assert split.impurity == approx(table["impurity"].min())
    assert split.impurity == approx(fg.gini_index(split.goes_left(x), y))
    assert fg.score_features(x, y, categorical_split="subset") == approx([split.gain])
    left = [table["missing_left"][3] if v is None else v in table["categories"][3] for v in x]
    assert table["impurity"][3] == approx(fg.gini_index(left, y))
    ordered = fg.best_split(x, y, categorical_split="ordered")
    assert ordered.impurity == approx(fg.gini_index(ordered.goes_left(x), y))
    assert seed >= 4 or ordered.impurity == approx(split.impurity)


def test_ordered_kinds_print_their_own_values():
    size = pd.Categorical(list("SML"), list("SML"), ordered=True)
    when = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-03"])
    X = pd.DataFrame({"size": size, "when": when, "flag": [False, False, True]})
    splits = [fg.best_split(X, [0, 0, 1], features=name) for name in X]
    tests = [str(split).split("  (")[0] for split in splits]
    assert tests == ["size <= M", "when <= 2024-01-02 12:00:00", "flag is False"]
    assert splits[0].categories == fg.split_table(X, [0, 0, 1])["categories"][1] == {"S", "M"}
    assert all(split.goes_left(X).tolist() == [True, True, False] for split in splits)


def test_columns_that_are_not_chosen_are_not_judged():
    X = pd.DataFrame({"id": [f"row{i}" for i in range(200)], "n": range(200)})
    assert fg.best_split(X, X["n"] > 9, features=["n"]).threshold == 9.5


def test_score_features_fits_select_k_best():
    assert SelectKBest(fg.score_features, k=2).fit(*IRIS).get_support(True).tolist() == [2, 3]
    assert_array_equal(fg.score_features(*IRIS, features=[3, 0]), fg.score_features(*IRIS)[[3, 0]])
    X = WATERMELON[[SUGAR]]
    left = fg.best_split(X, GOOD, "entropy").goes_left(X)
    assert fg.score_features(X, GOOD, "gain_ratio") == approx([fg.gain_ratio(left, GOOD)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "twoing"}, "criterion must be one of"),
        ({"rows": [3]}, "rows has 3"),
        ({"rows": [2**40]}, "rows has"),
        ({"rows": [0.5]}, "whole numbers"),
        ({"rows": [True]}, "mask of length 1"),
        ({"features": [1]}, "from 0 to 0"),
        ({"features": ["a"]}, "have none"),
        ({"min_samples_leaf": 0}, "min_samples_leaf"),
        ({"y": [0, 1], "rows": [0, 1]}, "does not match"),
        ({"y": [[0, 1]] * 3}, "one label for each row"),
        ({"y": None, "rows": [0]}, "requires y"),
        ({"sample_weight": [1, 1], "rows": [0, 1]}, "sample_weight.shape"),
        ({"categorical_features": [0]}, "presorted already"),
    ],
)
@pytest.mark.parametrize("name", ["best_split", "split_table", "score_features"])
def test_bad_arguments_name_the_cause(name, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(fg, name)(fg.presort([1, 2, 3]), **{"y": [0, 1, 1]} | options)


def test_split_table_refuses_to_list_too_many_subsets():
    with pytest.raises(ValueError, match="Column 0 has 11 categories"):
        fg.split_table(list("abcdefghijk"), [0, 1] * 5 + [0])


def test_the_functions_load_no_other_library():
    code = (
        "import sys, fastgini as fg; fg.gini([0, 1]); fg.best_split([[1], [2]], ['a', 'b']);"
        "print({'sklearn', 'pandas', 'scipy', 'narwhals', 'tqdm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
