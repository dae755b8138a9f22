import warnings

import numpy as np
import pytest
from helpers import assert_same_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

import fastgini as fg

pd = pytest.importorskip("pandas")

KINDS = [
    fg.DecisionTreeClassifier,
    fg.ExtraTreeClassifier,
    fg.RandomForestClassifier,
    fg.ExtraTreesClassifier,
]


def towns(seed=0, n=300):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"town": rng.choice(list("abcdefg"), n), "size": rng.integers(9, size=n)})
    return X, np.where(X["town"].isin(list("adf")) ^ (X["size"] > 6), "yes", "no")


@pytest.mark.parametrize("split", ["subset", "ordered"])
def test_categories_are_matched_by_label(split):
    X = pd.DataFrame({"x": pd.Categorical(list("abcabc"))})
    tree = fg.DecisionTreeClassifier(max_depth=1, categorical_split=split).fit(X, [1, 0, 1] * 2)
    assert tree.predict(X).tolist() == [1, 0, 1] * 2
    for level, expected in [("c", 1), ("b", 0)]:
        assert tree.predict(pd.DataFrame({"x": pd.Categorical([level])})).tolist() == [expected]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("split", ["subset", "ordered"])
def test_an_unseen_category_is_missing(kind, split):
    X, y = towns()
    X["town"] = pd.Categorical(X["town"], [*"abcdefg", "declared"])
    X.loc[::10, "town"] = None
    model = kind(categorical_split=split, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.9
    proba = model.predict_proba(pd.DataFrame({"town": [None, "z", "declared"], "size": 3}))
    assert_array_equal(proba[1:], proba[[0, 0]])


def test_subset_splits_have_no_sklearn_tree():
    tree = fg.DecisionTreeClassifier().fit(*towns())
    with pytest.raises(AttributeError, match=r"'town'.*categorical_split=\"ordered\""):
        _ = tree.tree_
    with pytest.raises(ValueError, match="'town'"):
        fg.to_sklearn(tree)


def test_an_ordered_forest_is_sklearns_on_the_encoded_table():
    X, y = towns()
    model = fg.RandomForestClassifier(5, random_state=0).fit(X, y)
    assert model.is_categorical_.tolist() == [True, False]
    twin, numbers = fg.to_sklearn(model), model.encode(X)
    with warnings.catch_warnings(action="error"):
        assert_array_equal(twin.predict_proba(numbers), model.predict_proba(X))
    assert_array_equal(model[0].apply(numbers, check_input=False), model[0].apply(X))
    assert_same_model(model, twin.fit(numbers, y))


def test_listed_columns_are_categories():
    X = np.array([[0], [1], [2]] * 2)
    tree = fg.DecisionTreeClassifier(max_depth=1, categorical_features=[0])
    assert tree.fit(X, [1, 0, 1] * 2).score(X, [1, 0, 1] * 2) == 1
    with pytest.raises(ValueError, match="no order"):
        tree.set_params(monotonic_cst=[1]).fit(X, [1, 0, 1] * 2)


def test_forests_with_other_category_orders_can_be_joined():
    (X, y), (other_X, _) = towns(), towns(1)
    model = fg.RandomForestClassifier(3, random_state=0).fit(X, y)
    other_y = np.where(other_X["town"] > "c", "yes", "no")
    other = fg.RandomForestClassifier(3, random_state=0).fit(other_X, other_y)
    expected = (model.predict_proba(X) + other.predict_proba(X)) / 2
    model.estimators_ += other.estimators_
    assert_allclose(model.predict_proba(X), expected)


def test_warm_start_keeps_the_order_of_the_categories():
    X, y = towns()
    model = fg.RandomForestClassifier(3, warm_start=True, random_state=0).fit(X, y)
    codes, first = model.encode(X), model[0].predict_proba(X)
    model.set_params(n_estimators=6).fit(X[X["town"] > "b"], y[X["town"] > "b"])
    assert_array_equal(model.encode(X), codes)
    assert_array_equal(model[0].predict_proba(X), first)


def test_a_forests_trees_take_the_frame_or_its_array():
    X = pd.DataFrame({"a": [0.0, 1, 2, 3]})
    model = fg.RandomForestClassifier(2, bootstrap=False).fit(X, list("ppqq"))
    with warnings.catch_warnings(action="error"):
        assert model[0].predict(X).tolist() == model[0].predict(X.values).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_notebook_display_builds_no_tree_and_does_not_warn(kind):
    X, y = towns(n=60)
    X["when"] = pd.Timestamp("2027-01-01") + pd.to_timedelta(np.argsort(np.argsort(y)), "s")
    search = GridSearchCV(kind(random_state=0), {"max_depth": [2, 3]}, cv=2).fit(X, y)
    model = search.best_estimator_
    with warnings.catch_warnings(action="error"):
        for shown in (model, search, kind()):
            assert kind.__name__ in shown._repr_html_()
    assert not any("tree_" in tree._cache for tree in getattr(model, "estimators_", [model]))


def test_flights_as_loaded(shared):
    pl = pytest.importorskip("polars")
    path = shared / "data" / "flights.csv.gz"
    frame, other = pd.read_csv(path)[::4], pl.read_csv(path)[::4]
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    codes = X.apply(lambda c: c if c.dtype.kind in "if" else c.astype("category").cat.codes)

    def fit(X, y):
        return fg.RandomForestClassifier(30, min_samples_leaf=5, random_state=0).fit(X[::2], y[::2])

    model = fit(X, y)
    proba = model.predict_proba(X[1::2])
    assert_array_equal(fit(other[:, :-1], other[:, -1]).predict_proba(other[1::2, :-1]), proba)
    plain = fit(codes, y).predict_proba(codes[1::2])
    assert roc_auc_score(y[1::2], proba[:, 1]) > roc_auc_score(y[1::2], plain[:, 1]) - 0.005
    shap = pytest.importorskip("shap")
    explainer = shap.TreeExplainer(model)
    values = explainer.shap_values(model.encode(X[1:10:2]))
    assert_allclose(values.sum(axis=1) + explainer.expected_value, proba[:5], atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("signal", [0, 2])
def test_the_order_of_categories_does_not_flatter_the_out_of_bag_score(signal, n_classes):
    """With a few rows for each category, the order alone nearly tells a row's label."""
    rng = np.random.default_rng(0)
    X = rng.integers(300, size=(8000, 3))
    leanings = signal * rng.normal(size=(300, n_classes))
    y = (leanings[X[:, 0]] + rng.gumbel(size=(8000, n_classes))).argmax(axis=1)
    forest = fg.RandomForestClassifier(
        40, oob_score=True, categorical_features=[0, 1, 2], random_state=0
    )
    before = X.copy()
    forest.fit(X[:1500], y[:1500])
    assert forest.oob_score_ == pytest.approx(forest.score(X[1500:], y[1500:]), abs=0.04)
    assert np.array_equal(X, before)
