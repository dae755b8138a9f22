import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import sklearn.ensemble
from helpers import assert_same_model, random_problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris, make_classification
from sklearn.metrics import balanced_accuracy_score

import fastgini as fg

NAMES = ["RandomForestClassifier", "ExtraTreesClassifier"]
X, Y = make_classification(600, 8, n_informative=4, n_classes=3, random_state=0)


def forest(n=10, **parameters):
    return fg.RandomForestClassifier(n, **{"random_state": 0} | parameters)


def both(name, *args, **parameters):
    return [getattr(lib, name)(*args, **parameters) for lib in (fg, sklearn.ensemble)]


@pytest.mark.parametrize("name", NAMES)
def test_defaults_are_sklearns(name):
    ours, theirs = both(name)
    assert isinstance(ours, type(theirs))
    shared = {k: v for k, v in theirs.get_params().items() if k != "categorical_features"}
    assert shared.items() <= ours.get_params().items()


@pytest.mark.filterwarnings("ignore:.*low number")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", range(40))
def test_every_method_equals_sklearns(name, seed):
    X, y, weights, parameters = random_problem(seed, forest=True)
    ours, theirs = (model.fit(X, y, weights) for model in both(name, **parameters))
    assert_same_model(ours, theirs)
    X = X[::-1] + np.float32(0.1)
    np.testing.assert_equal(ours.predict_proba(X), theirs.predict_proba(X))
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert_array_equal(ours.apply(X), theirs.apply(X), strict=True)
    assert_array_equal(ours[0].predict(X), theirs[0].predict(X), strict=True)
    (path, start), (their_path, their_start) = ours.decision_path(X), theirs.decision_path(X)
    assert (path != their_path).nnz == 0
    assert_array_equal(start, their_start)
    np.testing.assert_equal(ours.estimators_samples_, theirs.estimators_samples_)
    importances = np.nan_to_num(theirs.feature_importances_)
    assert_allclose(ours.feature_importances_, importances, atol=1e-12)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("table", ["spam", "letter", "shuttle"])
def test_real_tables(name, table, shared):
    frame = pytest.importorskip("pandas").read_csv(shared / "data" / f"{table}.csv.gz")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    assert_same_model(*(model.fit(X, y) for model in both(name, 2, random_state=0)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fractional_weights_draw_sklearns_rows(dtype):
    weights = np.random.default_rng(0).uniform(0.1, 2, len(Y)).astype(dtype)
    models = both(NAMES[0], 5, max_samples=0.7, random_state=0)
    assert_same_model(*(model.fit(X, Y, weights) for model in models))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_trees_of_few_rows_sort_only_their_own(name, form):
    table = form(np.maximum(X, 0))
    ours, theirs = both(name, 3, bootstrap=True, max_samples=40, random_state=0)
    assert_same_model(ours.fit(table, Y), theirs.fit(table, Y))
    with fg.patch_sklearn(strict=True):
        assert_same_model(ours, theirs.fit(table, Y))


def test_balanced_subsample_weighs_as_sklearn_does():
    y = np.minimum(Y, 1)
    models = both(NAMES[0], 5, class_weight="balanced_subsample", max_depth=2, random_state=0)
    assert_same_model(*(model.fit(X, y) for model in models))


@pytest.mark.parametrize("score", [True, balanced_accuracy_score])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_out_of_bag_equals_sklearns(score, n_jobs):
    ours, theirs = both(NAMES[0], 30, oob_score=score, random_state=0, n_jobs=n_jobs)
    assert ours.fit(X, Y).oob_score_ == theirs.fit(X, Y).oob_score_
    assert_array_equal(ours.oob_decision_function_, theirs.oob_decision_function_)
    assert not hasattr(ours.set_params(oob_score=False).fit(X, Y), "oob_score_")
    assert not hasattr(ours, "oob_decision_function_")


def test_out_of_bag_with_several_outputs():
    y = np.column_stack([Y > 0, Y > 1, X[:, 0] > 0])
    ours, theirs = (m.fit(X, y) for m in both(NAMES[0], 30, oob_score=True, random_state=0))
    assert ours.oob_score_ == theirs.oob_score_
    assert_array_equal(ours.oob_decision_function_, theirs.oob_decision_function_)
    with pytest.raises(ValueError, match="OOB"):
        ours.fit(X, np.column_stack([Y, Y]))


def test_rows_never_out_of_bag_are_not_scored():
    y = np.array([0] * 2 + [1] * 18)
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        model = forest(2, oob_score=True).fit(np.arange(20.0)[:, None], y)
    always = np.isin(np.arange(20), np.intersect1d(*model.estimators_samples_))
    assert always.any()
    assert_array_equal(np.isnan(model.oob_decision_function_).all(axis=1), always)
    assert model.oob_score_ == np.mean((model.oob_decision_function_.argmax(1) == y)[~always])


def test_weights_count_as_rows_in_max_samples():
    with pytest.raises(ValueError, match="weights count as rows"):
        forest(max_samples=0.5).fit(X[:200], Y[:200], np.full(200, 1 / 200))
    with pytest.raises(ValueError, match="limit"):
        forest(max_samples=0.5).fit(X[:200], Y[:200], np.full(200, 1e160))
    with pytest.warns(UserWarning, match="low number"):
        forest(max_samples=0.01).fit(X[:200], Y[:200])


def test_warm_start_gives_the_forest_of_one_fit():
    model = forest(4, warm_start=True).fit(X, Y)
    first = model[0]
    model.set_params(n_estimators=30, oob_score=True).fit(X, Y)
    whole = forest(30, oob_score=True).fit(X, Y)
    assert model[0] is first
    assert_same_model(model, whole)
    with pytest.warns(UserWarning, match="does not fit new trees"):
        assert model.fit(X, Y).oob_score_ == whole.oob_score_
    with pytest.raises(ValueError, match="n_estimators=3"):
        model.set_params(n_estimators=3).fit(X, Y)


def test_warm_start_matches_classes_by_label():
    model = forest(2, warm_start=True).fit(X, Y)
    model.set_params(n_estimators=4).fit(X[Y > 0], Y[Y > 0])
    assert not model[3].predict_proba(X)[:, 0].any()
    with pytest.raises(ValueError, match=r"classes \[3\]"):
        model.set_params(n_estimators=6).fit(X, Y + 1)
    assert len(model) == 4


def mean_proba(trees, X):
    return np.mean([tree.predict_proba(X) for tree in trees], axis=0)


def test_predictions_follow_an_edited_list():
    model, other = forest().fit(X, Y), forest(3, random_state=1).fit(X, Y)
    stock = sklearn.ensemble.RandomForestClassifier(2, random_state=2).fit(X, Y)
    edits = [
        lambda: setattr(model, "estimators_", model.estimators_[:3]),
        lambda: model.estimators_.extend(other.estimators_),
        lambda: model.estimators_.reverse(),
        lambda: model.estimators_[0].fit(X[:50], Y[:50]),
        lambda: model.estimators_.extend(stock.estimators_),
    ]
    for edit in edits:
        model.predict(X)
        edit()
        assert_allclose(model.predict_proba(X), mean_proba(model.estimators_, X), atol=1e-15)
        assert_array_equal(model.apply(X)[:, -1], model[-1].apply(X))
        assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    model.estimators_ = []
    with pytest.raises(ValueError, match="no trees"):
        model.predict(X)


def test_joined_forests_match_classes_by_label():
    model, other = forest(2).fit(X, Y), forest(2).fit(X[Y > 0], Y[Y > 0])
    expected = (model.predict_proba(X) + np.insert(other.predict_proba(X), 0, 0, axis=1)) / 2
    model.estimators_ += other.estimators_
    assert_allclose(model.predict_proba(X), expected)
    with pytest.raises(ValueError, match="other columns, categories or classes"):
        fg.to_sklearn(model)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n_jobs", [2, 5, -1])
def test_threads_change_no_bit(name, n_jobs):
    one, many = (getattr(fg, name)(20, n_jobs=n, random_state=0).fit(X, Y) for n in (1, n_jobs))
    assert_same_model(one, many)
    rows = np.tile(X, (5, 1))
    for _ in range(6):
        assert_array_equal(many.predict_proba(rows), one.predict_proba(rows))


def test_eight_threads_predict_from_one_model():
    model = forest(20).fit(X, Y)
    expected = copy.deepcopy(model).predict_proba(X)
    starts = range(0, 400, 5)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda i: model.predict_proba(X[i : 2 * i + 1]), starts))
    np.testing.assert_equal(found, [expected[i : 2 * i + 1] for i in starts])


def test_progress_bar_counts_trees(capsys):
    forest(7, verbose=1, n_jobs=2).fit(X, Y)
    assert "7/7" in capsys.readouterr().err


def test_process_workers_grow_the_same_forest():
    with joblib.parallel_config("loky", n_jobs=2):
        model = forest(5, class_weight="balanced").fit(X, Y)
    assert_same_model(model, forest(5, class_weight="balanced").fit(X, Y))


def test_dask_workers_grow_the_same_forest_from_one_copy_each():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health page: any port
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config("dask"),
    ):
        model = forest(9).fit(X, Y)
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(tasks.values()) == 2
    assert_same_model(model, forest(9).fit(X, Y))


def test_a_memory_mapped_table_is_not_copied(tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "X.npy", rng.integers(9, size=(20_000, 200)).astype(np.float64))
    mapped, y = np.load(tmp_path / "X.npy", "r"), rng.integers(2, size=20_000)
    model = forest(25, max_depth=2, oob_score=True)
    tracemalloc.start()
    model.fit(mapped, y).predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2


def test_a_pickle_holds_nothing_for_each_row_and_no_cache():
    X, y = load_iris(return_X_y=True)
    small, large = (forest(max_depth=1).fit(np.tile(X, (n, 1)), np.tile(y, n)) for n in (10, 300))
    size = len(pickle.dumps(large))
    assert size < 1.1 * len(pickle.dumps(small))
    assert large.predict(X).shape == (150,) and large[0].tree_.node_count == 3
    assert len(pickle.dumps(large)) == size
    loaded = pickle.loads(pickle.dumps(large))
    assert loaded[0]._schema is loaded[9]._schema is loaded._schema
    assert_array_equal(loaded.predict_proba(X), large.predict_proba(X))
    np.testing.assert_equal(loaded.estimators_samples_, large.estimators_samples_)


def test_a_scorer_that_fails_leaves_the_model_as_it_was():
    model = forest(30).fit(X, Y)
    trees = model.estimators_
    with pytest.raises(ZeroDivisionError):
        model.set_params(oob_score=lambda truth, predicted: 1 / 0).fit(X[:, :2], Y > 0)
    assert model.estimators_ is trees and model.n_classes_ == 3


def test_more_draws_than_any_float_are_refused_by_name():
    with pytest.raises(ValueError, match=r"max_samples.*limit"):
        fg.RandomForestClassifier(max_samples=10**400).fit([[0], [1]], [0, 1])
