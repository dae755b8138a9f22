"""fastgini's estimators in scikit-learn's checks and meta-estimators, and in other libraries."""

import numpy as np
import pytest
import sklearn
from helpers import assert_same_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastgini as fg

X, Y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
X = X.astype(np.float32)
PAIRS = {
    "tree": (fg.DecisionTreeClassifier, tree.DecisionTreeClassifier, {}),
    "forest": (fg.RandomForestClassifier, ensemble.RandomForestClassifier, {"n_estimators": 5}),
    "extra": (fg.ExtraTreesClassifier, ensemble.ExtraTreesClassifier, {"n_estimators": 5}),
}


def pair(name, **more):
    ours, theirs, parameters = PAIRS[name]
    return [kind(random_state=0, **parameters, **more) for kind in (ours, theirs)]


def expected_failures(model):
    if not getattr(model, "bootstrap", False):
        return {}
    reason = "as in scikit-learn: a weighted draw and a draw from repeated rows differ by chance"
    forms = "dense", "sparse"
    return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in forms}


@parametrize_with_checks(
    [
        fg.DecisionTreeClassifier(),
        fg.ExtraTreeClassifier(),
        fg.RandomForestClassifier(5),
        fg.ExtraTreesClassifier(5),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["tree", "forest"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: ensemble.BaggingClassifier(model, 3, max_features=0.7, random_state=0),
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(model, {"max_depth": [2, 4]}, cv=2),
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: RFE(model, n_features_to_select=4),
    ],
)
def test_meta_estimators_give_sklearns_result(name, wrap):
    assert_allclose(*(wrap(model).fit(X, Y).predict_proba(X) for model in pair(name)), atol=1e-12)


def test_adaboost():
    models = pair("tree", max_depth=1)
    ours, theirs = (ensemble.AdaBoostClassifier(m, n_estimators=8).fit(X, Y) for m in models)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize("name", ["tree", "forest"])
def test_metadata_routing(name):
    def fit_fold(model):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        params = {"sample_weight": np.arange(len(Y)) % 3}
        return cross_validate(model, X, Y, cv=2, params=params, return_estimator=True)["estimator"]

    with sklearn.config_context(enable_metadata_routing=True):
        assert_same_model(*(fit_fold(model)[0] for model in pair(name)))


@pytest.mark.parametrize("name", ["tree", "forest"])
def test_partial_dependence(name):
    found = (partial_dependence(m.fit(X, Y), X, [0], grid_resolution=4) for m in pair(name))
    assert_allclose(*(result["average"] for result in found))


def test_sklearns_exports():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("Agg")
    models = [model.fit(X, Y) for model in pair("tree", max_depth=3)]
    for export in (tree.export_text, tree.export_graphviz):
        assert export(models[0]) == export(models[1])
    ours, theirs = ([box.get_text() for box in tree.plot_tree(model)] for model in models)
    pyplot.close("all")
    assert ours == theirs


@pytest.mark.parametrize("name", PAIRS)
def test_shap(name):
    shap = pytest.importorskip("shap")
    values = (shap.TreeExplainer(model.fit(X, Y)).shap_values(X[:10]) for model in pair(name))
    assert_allclose(*values, atol=1e-12)


@pytest.mark.parametrize("name", ["forest", "extra"])
def test_treelite(name):
    treelite = pytest.importorskip("treelite")
    model = pair(name)[0].fit(X, Y)
    proba = treelite.gtil.predict(treelite.sklearn.import_model(model), X.astype(np.float64))
    assert_allclose(proba[:, 0], model.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("name", ["tree", "forest"])
def test_skl2onnx(name):
    skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
    runtime = pytest.importorskip("onnxruntime")
    model = pair(name)[0].fit(X, Y)
    graph = skl2onnx.to_onnx(fg.to_sklearn(model), X[:1], options={"zipmap": False})
    session = runtime.InferenceSession(
        graph.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    labels, proba = session.run(None, {"X": X})
    assert_array_equal(labels, model.predict(X))
    assert_allclose(proba, model.predict_proba(X), atol=1e-6)
