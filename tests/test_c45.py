import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from weka_oracle import (
    HAS_WEKA,
    Case,
    declared_proba,
    differences,
    random_c45_case,
    read_recorded,
)

from fastgini import C45Classifier, export_text
from fastgini._tree.storage import check_tree

needs_weka = pytest.mark.skipif(not HAS_WEKA, reason="needs Debian's weka and a JDK")
RECORDED = [
    "contact-lenses",
    "credit-g",
    "iris",
    "labor",
    "soybean",
    "vote",
    "watermelon",
    "weather",
]


def col(values):
    return np.array(values, float).reshape(-1, 1)


@pytest.mark.parametrize("prune", [True, False])
@pytest.mark.parametrize("name", RECORDED)
def test_gives_the_recorded_results_of_j48(shared, name, prune):
    X, y, recorded = read_recorded(shared / "c45" / f"{name}.json")
    expected = recorded["j48" if prune else "j48_unpruned"]
    model = C45Classifier(prune=prune).fit(X, y)
    assert model.get_n_leaves() == expected["leaves"]
    proba = declared_proba(model, X, y.cat.categories)
    np.testing.assert_allclose(proba, expected["proba"], rtol=0, atol=1e-6)


@needs_weka
def test_equals_j48_on_random_tables():
    seeds = [*range(250), 399, 9772]  # these two have weights and values that differ by under 1e-6
    cases = [random_c45_case(seed) for seed in seeds]
    assert differences(cases) == {}
    for case in cases:
        check_tree(case.model._tree)


@needs_weka
def test_equals_j48_on_real_tables(shared):
    cases = []
    for name in "letter", "flights":
        frame = pd.read_csv(shared / "data" / f"{name}.csv.gz").sample(6000, random_state=0)
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
        cases.append(Case(C45Classifier(), frame.iloc[:, :-1], frame.iloc[:, -1], n_fit=5000))
    assert differences(cases) == {}


def test_a_threshold_is_a_value_of_the_table():
    model = C45Classifier().fit(col([1, 2, 3, 7, 8, 9]), [0, 0, 0, 1, 1, 1])
    assert model._named_thresholds()[0] == pytest.approx(3, rel=1e-15)
    assert model.predict(col([3, 3 + 9e-7, 3 + 2e-6])).tolist() == [0, 0, 1]


def test_a_value_that_was_rounded_to_float32_keeps_its_side():
    X, y = col([0.6] * 3 + [0.7] * 3), [0, 0, 0, 1, 1, 1]
    assert C45Classifier().fit(X, y).score(X.astype(np.float32), y) == 1


@pytest.mark.parametrize("values", [[1e-9, 2e-9, 3e-9, 4e-9], [1, 1 + 5e-7, 2, 2]])
def test_a_named_threshold_parts_close_values_as_the_tree_does(values):
    named = C45Classifier().fit(col(values), [0, 0, 1, 1])._named_thresholds()[0]
    assert values[1] <= named < values[2]


def test_missing_and_unseen_values_are_shared():
    X = pd.DataFrame({"x": [*"aaaaaabbb", None]})
    model = C45Classifier().fit(X, [0] * 6 + [1] * 4)
    np.testing.assert_allclose(model._tree.weights(), [10, 6 + 2 / 3, 3 + 1 / 3])
    proba = model.predict_proba(pd.DataFrame({"x": ["a", "b", None, "z"]}))
    np.testing.assert_allclose(proba[:, 1], [0.1, 1, 0.4, 0.4])


def test_weights_count_as_rows():
    X, y = pd.DataFrame({"x": ["a", "b"]}), [0, 1]
    assert C45Classifier().fit(X, y).get_n_leaves() == 1
    assert C45Classifier().fit(X, y, [5, 5]).get_n_leaves() == 2


@pytest.mark.parametrize("total", [1, 1e-170, 1e160])
def test_relative_weights_are_scaled_to_average_one(total):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(80, 3)), rng.uniform(0.1, 1, 80)
    y = X[:, 0] + X[:, 1] > 0.2
    expected = C45Classifier().fit(X, y, weights / weights.mean())
    model = C45Classifier().fit(X, y, weights / weights.sum() * total)
    assert model.get_n_leaves() == expected.get_n_leaves() > 2
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X))


def test_can_be_boosted():
    X = np.random.default_rng(0).normal(size=(300, 4))
    y = X.sum(axis=1) > 0
    weak = C45Classifier(min_samples_leaf=30)
    boosted = AdaBoostClassifier(weak, n_estimators=20, random_state=0).fit(X, y)
    assert boosted.score(X, y) > weak.fit(X, y).score(X, y) + 0.1


def test_rounding_noise_around_zero_is_not_split():
    X = col(np.repeat([0, 1e-17, 2e-17, 3e-17, 1], 5))
    assert C45Classifier().fit(X, np.repeat([0, 0, 1, 1, 0], 5), None).get_n_leaves() == 1


def test_a_deep_tree_is_pruned_without_recursion():
    X, y = col(np.repeat(range(1501), 25)), np.repeat(np.arange(1501) % 2, 25)
    model = pickle.loads(pickle.dumps(C45Classifier().fit(X, y)))
    assert model.get_depth() == 1500
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "parameters",
    [{"confidence": 0}, {"confidence": 0.6}, {"min_samples_leaf": 0}, {"prune": "no"}],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        C45Classifier(**parameters).fit(col([0, 1]), [0, 1])


@pytest.mark.parametrize("value", [0, 0.6, -0.75, 1, 3, 1e-6, 123456.789, 1e15, 2e-9])
def test_exports_show_the_value_that_names_a_threshold(value):
    X = col([value, value, value + 1, value + 1])
    text = export_text(C45Classifier().fit(X, [0, 0, 1, 1]))
    assert float(re.search(r"<= ([-+.e\d]+)", text)[1]) == value
