"""What ID3 and C4.5 have in common."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from weka_oracle import random_c45_case

from fastgini import C45Classifier, ID3Classifier
from fastgini._core.records import Kind
from fastgini._tree import classic


@pytest.fixture(params=[ID3Classifier, C45Classifier])
def model(request):
    return request.param()


def col(values):
    return np.array(values, float).reshape(-1, 1)


def assert_same_tree(first, second):
    for name in "nodes", "counts", "categories":
        np.testing.assert_array_equal(getattr(first._tree, name), getattr(second._tree, name))


@parametrize_with_checks([ID3Classifier(), ID3Classifier("gini"), C45Classifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_declared_levels_are_the_branches(model):
    x = pd.Categorical([*"aaaacccccc"], categories=[*"cba"], ordered=True)
    model.fit(pd.DataFrame({"x": x}), [0] * 4 + [1] * 6)
    assert model.get_n_leaves() == 3
    assert model._tree.weights().tolist() == [10, 6, 4]
    proba = model.predict_proba(pd.DataFrame({"x": [*"abc"]}))
    np.testing.assert_allclose(proba[:, 1], [0, 0.6, 1])


def test_booleans_and_listed_columns_branch(model):
    y = np.arange(30) % 3 == 1
    assert model.fit(pd.DataFrame({"x": y}), y)._tree.nodes["kind"][0] == Kind.BRANCHES
    assert model.get_n_leaves() == 2
    model.set_params(categorical_features=[0]).fit(col(np.arange(30) % 3), y)
    assert (model.get_depth(), model.get_n_leaves()) == (1, 3)


def test_pandas_and_polars_give_one_model(model):
    rng = np.random.default_rng(0)
    columns = {
        "text": rng.choice(["a", "b", "c", None], 200).tolist(),
        "count": rng.choice([1, 2, 5, None], 200).tolist(),
        "flag": (rng.random(200) < 0.5).tolist(),
        "day": rng.integers(19_000, 19_009, 200).astype("M8[D]").astype("M8[us]"),
    }
    y = rng.integers(0, 2, 200)
    model.fit(pd.DataFrame(columns), y)
    assert_same_tree(model, clone(model).fit(pl.DataFrame(columns), y))
    assert model.get_depth() > 1
    assert "Classifier" in model._repr_html_()


def test_the_class_declared_first_wins_a_tie(model):
    X = col([0] * 5)
    assert model.fit(X, [*"aabcc"]).predict(X)[0] == "a"
    model.fit(X, pd.Categorical([*"aabcc"], categories=[*"bzca"]))
    assert model.classes_.tolist() == [*"abc"]
    assert pickle.loads(pickle.dumps(model)).predict(X)[0] == model.predict(X)[0] == "c"
    restored = clone(model)
    restored._restore(model._schema, model._classes, model._trees(), model._extras())
    assert restored.predict(X)[0] == "c"


@pytest.mark.parametrize("order", [[0, 0], [0, 2], [0], "ab", [0.0, 1.0]])
def test_a_damaged_tie_order_is_refused(model, order):
    model.fit(col([0, 1]), [0, 1])
    with pytest.raises(ValueError, match="damaged"):
        clone(model)._restore(model._schema, model._classes, model._trees(), {"tie_order": order})


@pytest.mark.parametrize(
    "values",
    [
        np.array([1, 2, 3, 4]) * 1e-9,
        [1e-9, 2e-9, 3e-9, 4e-9, 1],
        1_800_000_000 + np.arange(4),
        [1e308, 1.5e308, 1.7e308, 1.79e308],
        [-np.inf, -np.inf, np.inf, np.inf],
        [1, 2, np.inf, np.inf],
    ],
)
def test_values_of_any_size_are_told_apart(model, values):
    X, y = col(values), np.arange(len(values)) >= 2
    assert model.fit(X, y).get_n_leaves() == 2
    assert model.score(X, y) == 1


@pytest.mark.parametrize("weight", [0.1, 1 / 3, 1e-170, 1e160])
def test_equal_weights_give_the_unweighted_tree(model, weight):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (60, 4)), rng.integers(0, 2, 60)
    assert_same_tree(model.fit(X, y), clone(model).fit(X, y, np.full(60, weight)))


def test_rows_of_weight_zero_do_not_exist(model):
    rng = np.random.default_rng(0)
    X, kept = rng.normal(size=(200, 3)), rng.random(200) < 0.5
    y = X[:, 0] + X[:, 1] > 0
    assert_same_tree(model.fit(X, y, kept), clone(model).fit(X[kept], y[kept]))


def test_weights_of_very_different_sizes_give_a_sound_tree(model):
    case = random_c45_case(399)
    weights = 10.0 ** np.random.default_rng(0).uniform(-320, 3, len(case.y))
    restored = pickle.loads(pickle.dumps(model.fit(case.X, case.y, weights)))
    np.testing.assert_allclose(restored.predict_proba(case.X).sum(axis=1), 1)


def test_size_follows_the_levels_that_are_present(model):
    rng = np.random.default_rng(0)
    level, half = np.arange(200_000) % 50_000, np.arange(200_000) // 100_000
    X = pd.DataFrame({"level": pd.Categorical(level), "half": half})
    y = rng.integers(0, 2, 50_000)[level] + 2 * half
    if isinstance(model, C45Classifier):
        model.set_params(prune=False)
    model.set_params(categorical_features=["level"]).fit(X, y)
    assert model.score(X, y) == 1
    assert len(model._tree.counts) <= 100_000
    assert len(pickle.dumps(model)) < 5e6


def test_size_follows_the_classes_that_are_present(model):
    y = np.arange(20_000) // 2
    model.fit(col(y), y)
    assert len(model._tree.counts) == 10_000
    assert model.get_n_leaves() >= 2_500


def test_the_tree_does_not_depend_on_the_batches(model, monkeypatch):
    case = random_c45_case(399)
    model.fit(case.X, case.y)
    monkeypatch.setattr(classic, "BATCH_VALUES", 1)
    assert_same_tree(model, clone(model).fit(case.X, case.y))


def test_an_interrupted_fit_leaves_the_model_as_it_was(model, monkeypatch):
    class Interrupted:
        def __init__(self, *arguments):
            pass

        def advance(self, work):
            raise KeyboardInterrupt

    model.fit(col([0, 0, 1, 1]), [*"aabb"])
    monkeypatch.setattr(classic, "Grower", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(np.eye(4), [0, 1, 2, 3])
    assert model.predict(col([0, 1])).tolist() == ["a", "b"]


def test_what_is_not_supported_is_named(model):
    with pytest.raises(TypeError, match=r"sparse.*toarray"):
        model.fit(sparse.eye(4), [0, 1, 0, 1])
    with pytest.raises(ValueError, match="MultiOutputClassifier"):
        model.fit(np.eye(4), np.eye(4))


def test_a_search_over_parameters_is_displayed(model):
    X = pd.DataFrame({"x": [*"ab"] * 10})
    search = GridSearchCV(model, {"categorical_features": ["from_dtype", ["x"]]}, cv=2)
    assert search.fit(X, [0, 1] * 10).best_score_ == 1
    assert type(model).__name__ in search._repr_html_()
