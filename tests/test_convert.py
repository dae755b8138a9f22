import pickle

import numpy as np
import pytest
from helpers import assert_same_model, assert_same_tree, random_problem
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import fastgini as fg

KINDS = [DecisionTreeClassifier, ExtraTreeClassifier, RandomForestClassifier, ExtraTreesClassifier]
X, Y = load_iris(return_X_y=True)


@pytest.mark.filterwarnings("ignore:.*low number")
@pytest.mark.parametrize("seed", range(48))
def test_there_and_back(seed):
    kind = KINDS[seed % 4]
    X, y, weights, parameters = random_problem(seed, forest=seed % 4 > 1, missing=seed % 4 != 1)
    stock = kind(**parameters).fit(X, y, weights)
    ours = pickle.loads(pickle.dumps(fg.from_sklearn(stock)))
    assert type(ours) is getattr(fg, kind.__name__)
    np.testing.assert_equal(ours.predict_proba(X), stock.predict_proba(X))
    assert_allclose(ours.feature_importances_, np.nan_to_num(stock.feature_importances_), atol=1e-9)

    back = fg.to_sklearn(ours)
    assert type(back) is kind and b"fastgini" not in pickle.dumps(back)
    assert vars(back).keys() == vars(stock).keys()
    np.testing.assert_equal(back.get_params(), stock.get_params())
    assert_same_model(back, stock)
    assert_array_equal(back.predict(X), stock.predict(X))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("weighted", [False, True])
def test_clipped_values_keep_their_impurities(criterion, weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = X[:, 0] + rng.normal(size=500) > 0
    stock = DecisionTreeClassifier(criterion=criterion, monotonic_cst=[1, 0, 0], min_samples_leaf=4)
    stock.set_params(random_state=0).fit(X, y, rng.uniform(0.5, 2, 500) if weighted else None)
    ours = fg.from_sklearn(stock)
    assert_array_equal(ours.predict_proba(X), stock.predict_proba(X))
    assert_allclose(ours.tree_.impurity, stock.tree_.impurity, atol=1e-7)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_fractional_weights(scale):
    weights = np.random.default_rng(0).uniform(0.1, 1, len(Y)) * scale
    stock = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, Y, weights)
    assert_same_tree(fg.from_sklearn(stock), stock)


def test_a_tree_that_was_pruned_by_unlinking():
    stock = DecisionTreeClassifier(random_state=0).fit(X, Y)
    stock.tree_.children_left[3] = stock.tree_.children_right[3] = -1
    ours = fg.from_sklearn(stock)
    assert ours.tree_.node_count < stock.tree_.node_count
    assert_array_equal(ours.predict_proba(X), stock.predict_proba(X))


def test_names_labels_and_out_of_bag_results_are_kept():
    pd = pytest.importorskip("pandas")
    frame, labels = pd.DataFrame(X, columns=list("abcd")), np.array(list("pqr"))[Y]
    stock = RandomForestClassifier(30, oob_score=True, random_state=0).fit(frame, labels)
    for model in (fg.from_sklearn(stock), fg.to_sklearn(fg.from_sklearn(stock))):
        assert_array_equal(model.predict(frame), stock.predict(frame))
        for name in ["feature_names_in_", "oob_decision_function_", "estimators_samples_"]:
            np.testing.assert_equal(getattr(model, name), getattr(stock, name))
        assert len(model.set_params(warm_start=True, n_estimators=32).fit(frame, labels)) == 32


def test_what_cannot_be_converted_is_named():
    with pytest.raises(TypeError, match="DecisionTreeRegressor"):
        fg.from_sklearn(DecisionTreeRegressor().fit(X, Y))
    with pytest.raises(TypeError, match="ID3Classifier"):
        fg.to_sklearn(fg.ID3Classifier().fit(X, Y))
    with pytest.raises(NotFittedError):
        fg.from_sklearn(RandomForestClassifier())
    with pytest.raises(NotFittedError):
        fg.to_sklearn(fg.RandomForestClassifier())
    with pytest.raises(ValueError, match="negative weights"):
        fg.from_sklearn(DecisionTreeClassifier().fit([[0], [0]], [0, 1], [3, -1]))
    damaged = DecisionTreeClassifier().fit(X, Y)
    damaged.tree_.children_left[2] = 0
    with pytest.raises(ValueError, match="damaged"):
        fg.from_sklearn(damaged)
