import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from helpers import assert_same_model, assert_same_tree, random_problem
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, _classes, _criterion

import fastgini as fg
from fastgini.backend import BackendReport, FallbackError, FallbackWarning

X, Y = make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
FRACTIONS = np.random.default_rng(0).uniform(0.1, 1, len(Y))


@pytest.fixture(autouse=True)
def unpatched():
    yield
    fg.unpatch_sklearn()


def fit_both(make, *data):
    stock = make().fit(*data)
    with fg.patch_sklearn(strict=True):
        return make().fit(*data), stock


def facts(model):
    return {k: v for k, v in vars(model).items() if k != "tree_"}


@pytest.mark.filterwarnings("ignore:.*low number")
@pytest.mark.parametrize("seed", range(96))
def test_patched_equals_stock(seed):
    kind = [DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier][seed % 3]
    as_sparse = seed % 4 == 0
    X, y, weights, parameters = random_problem(seed, forest=seed % 3 > 0, missing=not as_sparse)
    X = sparse.csr_array(X) if as_sparse else X
    patched, stock = fit_both(lambda: kind(**parameters), X, y, weights)
    assert fg.backend_report() == BackendReport(parameters.get("n_estimators", 1), {})
    assert_same_model(patched, stock)
    trees = (getattr(model, "estimators_", [model]) for model in (patched, stock))
    np.testing.assert_equal(*(list(map(facts, each)) for each in trees))
    assert b"fastgini" not in pickle.dumps(patched)


@pytest.mark.parametrize(
    "make",
    [
        lambda: DecisionTreeClassifier(random_state=0),
        lambda: RandomForestClassifier(6, n_jobs=2, random_state=0),
        lambda: BaggingClassifier(n_estimators=4, random_state=0),
        lambda: BaggingClassifier(n_estimators=4, max_features=0.5, random_state=0),
        lambda: BaggingClassifier(n_estimators=4, n_jobs=2, random_state=0),
    ],
)
def test_a_table_changed_in_place_is_read_again(make):
    table = X.astype(np.float32)
    with fg.patch_sklearn(strict=True):
        model = make().fit(table, Y)
        table[:] = table[::-1] ** 2
        model.fit(table, Y)
    assert fg.backend_report().accelerated == 2 * getattr(model, "n_estimators", 1)
    assert_same_model(model, make().fit(table, Y))


def test_a_table_changed_between_the_trees_of_one_ensemble():
    def negate(X):
        return np.negative(X, out=X)

    class Negating(DecisionTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            return super().fit(negate(X), y, sample_weight)

    for member in Negating(), make_pipeline(FunctionTransformer(negate), DecisionTreeClassifier()):
        bagging = BaggingClassifier(member, 4, random_state=0)
        expected = bagging.fit(X.astype(np.float32), Y).predict_proba(X.copy())
        with fg.patch_sklearn(strict=True):
            assert_array_equal(
                bagging.fit(X.astype(np.float32), Y).predict_proba(X.copy()), expected
            )


def test_sklearns_rounding_is_kept():
    large = 1_800_000_000 + np.arange(40.0)[:, None]
    patched, stock = fit_both(DecisionTreeClassifier, large, np.arange(40) >= 20)
    assert_same_tree(patched, stock)


def is_patched():
    return hasattr(DecisionTreeClassifier._fit, "__wrapped__")


def test_running_workers_have_the_patch_for_as_long_as_it_lasts():
    def search():
        forest = RandomForestClassifier(3, n_jobs=2, random_state=0)
        return GridSearchCV(forest, {"max_depth": [2, None]}, cv=2, n_jobs=2)

    patched, stock = fit_both(search, X, Y)
    assert fg.backend_report() == BackendReport(3 * (2 * 2 + 1), {})
    assert_array_equal(patched.cv_results_["mean_test_score"], stock.cv_results_["mean_test_score"])

    def probe():
        return hasattr(DecisionTreeClassifier._fit, "__wrapped__")

    assert not any(joblib.Parallel(2)(joblib.delayed(probe)() for _ in range(4)))


@pytest.mark.parametrize("return_as", ["list", "generator", "generator_unordered"])
def test_the_users_own_joblib_tasks_are_counted_and_warned_of_here(return_as):
    tasks = [joblib.delayed(DecisionTreeClassifier().fit)(X, Y, w) for w in (None, FRACTIONS) * 2]
    with fg.patch_sklearn(), pytest.warns(FallbackWarning) as caught:
        trees = list(joblib.Parallel(2, return_as=return_as)(tasks))
    assert [type(tree) for tree in trees] == [DecisionTreeClassifier] * 4
    assert len(caught) == 1
    assert fg.backend_report() == BackendReport(2, {"fractional weights": 2})


def test_plain_threads_have_the_patch():
    with fg.patch_sklearn(), ThreadPoolExecutor(4) as pool:
        forests = list(pool.map(lambda n: RandomForestClassifier(n).fit(X, Y), range(1, 5)))
    assert fg.backend_report().accelerated == sum(map(len, forests)) == 10


def fallbacks():
    duplicated = sparse.csc_array(([1.0, 1, 3], [0, 0, 1], [0, 3]), (3, 1), np.float32)
    duplicated.indices, duplicated.indptr = np.int32([0, 0, 1]), np.int32([0, 3])
    yield "fractional weights", {}, (X, Y, FRACTIONS)
    yield "fractional weights", {}, (X, Y, np.full(len(Y), 2.0**31))
    yield "fractional weights", {"class_weight": {0: 0.5}}, (X, Y)
    yield "negative weights", {}, (X, Y, np.where(np.arange(len(Y)) == 0, -1, 2))
    yield "criterion object", {"criterion": _criterion.Gini(1, np.array([3], np.intp))}, (X, Y)
    yield "duplicate sparse entries", {"max_depth": 1}, (duplicated, [0, 0, 0])
    if "categorical_features" in DecisionTreeClassifier().get_params():
        yield "categorical features", {"categorical_features": [0]}, (X.round(), Y > 0)


@pytest.mark.parametrize(("reason", "parameters", "data"), list(fallbacks()))
def test_a_fallback_warns_once_or_raises(reason, parameters, data):
    def make():
        return DecisionTreeClassifier(random_state=0, **parameters)

    with fg.patch_sklearn(), pytest.warns(FallbackWarning, match=reason) as caught:
        make().fit(*data)
        patched = make().fit(*data)
    assert len(caught) == 1
    assert fg.backend_report() == BackendReport(0, {reason: 2})
    assert_same_tree(patched, make().fit(*data))
    model = make()
    with fg.patch_sklearn(strict=True), pytest.raises(FallbackError, match=reason):
        model.fit(*data)
    assert not hasattr(model, "tree_")


def test_regression_is_counted_in_silence():
    with fg.patch_sklearn(strict=True), warnings.catch_warnings(action="error"):
        DecisionTreeRegressor().fit(X, Y)
        GradientBoostingClassifier(n_estimators=2).fit(X, Y > 0)
        DecisionTreeClassifier().fit(X, Y)
    assert str(fg.backend_report()) == (
        "fastgini grew 1 tree.\nscikit-learn grew 3 trees: regression."
    )


def test_fractional_weights_are_taken_on_request():
    stock = AdaBoostClassifier(n_estimators=5, random_state=0).fit(X, Y)
    with fg.patch_sklearn(identical=False, strict=True):
        patched = AdaBoostClassifier(n_estimators=5, random_state=0).fit(X, Y)
    assert fg.backend_report() == BackendReport(5, {})
    assert_same_model(patched, stock)


@pytest.mark.parametrize(
    "y", [FRACTIONS[:30], np.array([1, "a"] * 15, object), np.array([1, 2] * 15, object)]
)
def test_bad_labels_raise_as_without_the_patch(y):
    with pytest.raises((ValueError, TypeError)) as stock:
        DecisionTreeClassifier().fit(X[:30], y)
    with fg.patch_sklearn(), pytest.raises(stock.type) as patched:
        DecisionTreeClassifier().fit(X[:30], y)
    assert str(patched.value) == str(stock.value)


def test_one_fraction_among_many_labels_is_refused():
    y = np.append(np.arange(3000.0) % 3, 0.5)
    with fg.patch_sklearn(), pytest.raises(ValueError, match="continuous"):
        DecisionTreeClassifier().fit(y[:, None], y)


def test_sklearns_warning_of_many_classes_is_kept():
    with fg.patch_sklearn(), pytest.warns(UserWarning, match="unique classes"):
        DecisionTreeClassifier().fit(X[:30], np.arange(30))


def test_blocks_nest_and_unpatching_restores_everything():
    stock = dict(vars(_classes)), joblib.Parallel.__call__
    fg.patch_sklearn(strict=True)
    with fg.patch_sklearn(identical=False):
        DecisionTreeClassifier().fit(X, Y, FRACTIONS)
    with pytest.raises(FallbackError):
        DecisionTreeClassifier().fit(X, Y, FRACTIONS)
    fg.unpatch_sklearn()
    fg.unpatch_sklearn()
    DecisionTreeClassifier().fit(X, Y)
    assert fg.backend_report().accelerated == 1
    assert stock[0].items() <= vars(_classes).items() and joblib.Parallel.__call__ is stock[1]
    assert not is_patched()


@pytest.mark.parametrize("change", ["gone", "behaviour"])
def test_changed_internals_are_left_unpatched(change, monkeypatch):
    stock = _classes.DepthFirstTreeBuilder
    if change == "gone":
        monkeypatch.delattr(_classes, "BestFirstTreeBuilder")
    else:
        monkeypatch.setattr(
            _classes, "DepthFirstTreeBuilder", lambda *a: stock(*a[:4], a[4] - 1, a[5])
        )
    with pytest.warns(FallbackWarning, match="unpatched"), fg.patch_sklearn():
        assert not is_patched()
        assert DecisionTreeClassifier().fit(X, Y).score(X, Y) == 1
    assert fg.backend_report() == BackendReport()
    with pytest.raises(FallbackError, match="unpatched"):
        fg.patch_sklearn(strict=True)


def test_a_pickle_loads_without_fastgini():
    with fg.patch_sklearn():
        data = pickle.dumps(RandomForestClassifier(3).fit(X, Y))
    program = (
        "import pickle, sys; sys.modules['fastgini'] = None; "
        "pickle.load(sys.stdin.buffer).predict([[0] * 6])"
    )
    subprocess.run([sys.executable, "-c", program], input=data, check=True)
