import copy
import pickle

import numpy as np
import pytest
import sklearn.tree
from helpers import assert_same_tree, random_problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import NotFittedError

import fastgini as fg

X_IRIS, Y_IRIS = load_iris(return_X_y=True)


def col(values, dtype=np.float64):
    return np.array(values, dtype).reshape(-1, 1)


def fit(X, y, weights=None, **parameters):
    return fg.DecisionTreeClassifier(random_state=0, **parameters).fit(X, y, weights)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "ExtraTreeClassifier"])
def test_defaults_are_sklearns(name):
    ours, theirs = getattr(fg, name)(), getattr(sklearn.tree, name)()
    assert isinstance(ours, type(theirs))
    shared = {k: v for k, v in theirs.get_params().items() if k != "categorical_features"}
    assert shared.items() <= ours.get_params().items()


@pytest.mark.parametrize("seed", range(120))
def test_every_method_equals_sklearns(seed):
    X, y, weights, parameters = random_problem(seed, forest=False)
    ours = fg.DecisionTreeClassifier(**parameters).fit(X, y, weights)
    theirs = sklearn.tree.DecisionTreeClassifier(**parameters).fit(X, y, weights)
    assert_same_tree(ours, theirs)
    X = X[::-1] + np.float32(0.1)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert_array_equal(ours.apply(X), theirs.apply(X), strict=True)
    np.testing.assert_equal(ours.predict_proba(X), theirs.predict_proba(X))
    assert (ours.decision_path(X) != theirs.decision_path(X)).nnz == 0
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    for name in ["classes_", "n_classes_", "n_outputs_", "n_features_in_", "max_features_"]:
        np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("seed", range(25))
def test_pruning_path_has_sklearns_bits(seed):
    X, y, weights, parameters = random_problem(seed, forest=False)
    ours = fg.DecisionTreeClassifier(**parameters)
    theirs = sklearn.tree.DecisionTreeClassifier(**parameters)
    path = ours.cost_complexity_pruning_path(X, y, weights)
    np.testing.assert_equal(dict(path), dict(theirs.cost_complexity_pruning_path(X, y, weights)))
    assert not hasattr(ours, "classes_")
    for alpha in path.ccp_alphas[path.ccp_alphas > 0][::5]:  # exactly on a tie
        assert_same_tree(
            *(m.set_params(ccp_alpha=alpha).fit(X, y, weights) for m in (ours, theirs))
        )


def test_a_random_state_is_drawn_from_as_sklearn_does():
    streams = np.random.RandomState(1), np.random.RandomState(1)
    ours = fg.ExtraTreeClassifier(random_state=streams[0]).fit(X_IRIS, Y_IRIS)
    theirs = sklearn.tree.ExtraTreeClassifier(random_state=streams[1]).fit(X_IRIS, Y_IRIS)
    assert_same_tree(ours, theirs)
    assert streams[0].rand() == streams[1].rand()


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (col(1_800_000_000 + np.arange(40)), np.arange(40) >= 20),
        (col(1_800_000_000 + np.arange(40), np.int64), np.arange(40) >= 20),
        (col([1, 2, 3, 4]) * 1e-9, [0, 0, 1, 1]),
        (col([1e-9, 2e-9, 3e-9, 4e-9, 1]), [0, 0, 1, 1, 1]),
        (col([3.0e38, 3.4e38], np.float32), [0, 1]),
        (col([1, 2, np.inf]), [0, 0, 1]),
    ],
)
def test_large_and_tiny_values_are_told_apart(X, y):
    tree = fit(X, y)
    assert (tree.get_n_leaves(), tree.score(X, y)) == (2, 1)
    assert fg.RandomForestClassifier(3, bootstrap=False).fit(X, y).score(X, y) == 1
    assert fg.ExtraTreesClassifier(3, random_state=0).fit(X, y).score(X, y) == 1


def test_a_fine_split_warns_in_tree_and_cannot_be_converted():
    tree = fit(col(1_800_000_000 + np.arange(40)), np.arange(40) >= 20)
    with pytest.warns(UserWarning, match="'x0'.*rescale"):
        assert tree.tree_.threshold[0] == 1_800_000_019.5
    with pytest.raises(ValueError, match=r"'x0'.*rescale"):
        fg.to_sklearn(tree)


def test_rounding_noise_is_hidden_as_in_sklearn():
    rng = np.random.default_rng(0)
    for X, y in [
        (col(X_IRIS[:, 0] - X_IRIS[:, 1]), Y_IRIS),
        (col(40.7 + rng.normal(0, 0.05, 2000)), rng.integers(2, size=2000)),
    ]:
        assert_same_tree(fit(X, y), sklearn.tree.DecisionTreeClassifier(random_state=0).fit(X, y))


def test_missing_is_the_signal():
    tree = fit(col([7, 7, 7, np.nan, np.nan]), [0, 0, 0, 1, 1])
    assert_allclose(tree.tree_.impurity, [0.48, 0, 0])
    assert tree.predict(col([np.nan, 7, 100])).tolist() == [1, 0, 0]


def test_rows_of_zero_weight_do_not_exist():
    assert fit(col([0, 1, 9, 10]), [0, 1, 0, 1], [1, 0, 0, 1]).tree_.threshold[0] == 5


@pytest.mark.parametrize("kind", [fg.DecisionTreeClassifier, fg.RandomForestClassifier])
@pytest.mark.parametrize("weights", [[3, -1, 1, 5], [1, np.nan, 1, 1], [1, np.inf, 1, 1], [0] * 4])
def test_bad_weights_are_refused(kind, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        kind().fit(col([0, 1, 2, 3]), [0, 1, 0, 1], weights)


@pytest.mark.parametrize("weight", [0.1, 1 / 3, 1e-170, 1e160])
@pytest.mark.parametrize("more", [{}, {"min_weight_fraction_leaf": 0.05, "ccp_alpha": 0.01}])
def test_scaled_weights_change_no_split(weight, more):
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(60, 4)), rng.integers(2, size=60)
    scaled, plain = fit(X, y, np.full(60, weight), **more).tree_, fit(X, y, **more).tree_
    assert_array_equal(scaled.threshold, plain.threshold)
    assert_array_equal(scaled.feature, plain.feature)
    assert_allclose(scaled.weighted_n_node_samples, plain.weighted_n_node_samples * weight)


def test_fractional_weights_split_no_pure_node():
    rng = np.random.default_rng(0)
    tree = fit(rng.normal(size=(300, 3)), rng.integers(2, size=300), rng.uniform(0.1, 1, 300)).tree_
    assert_array_equal(tree.value[:, 0].max(axis=1) == 1, tree.children_left < 0)
    assert tree.impurity.min() == 0


def test_balanced_counts_the_sample_weights():
    tree = fit(np.zeros((4, 1)), [0, 0, 1, 1], [1, 1, 4, 4], class_weight="balanced")
    assert_allclose(tree.predict_proba([[0]]), [[0.5, 0.5]])


def sparse_forms(X):
    stored_zeros = sparse.csr_matrix(np.where(X == 0, 99, X))
    stored_zeros.data[stored_zeros.data == 99] = 0
    wide = sparse.csc_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    return [sparse.csr_array(X), sparse.csc_matrix(X), sparse.coo_array(X), stored_zeros, wide]


@pytest.mark.parametrize(
    "model",
    [
        fg.DecisionTreeClassifier(random_state=0),
        fg.ExtraTreeClassifier(random_state=0),
        fg.RandomForestClassifier(20, oob_score=True, random_state=0),
    ],
)
def test_sparse_forms_give_the_dense_result(model):
    rng = np.random.default_rng(0)
    X = rng.choice([0, 0, 0, 0, 0, -1.5, 2, 3, np.nan], size=(80, 6))
    y = rng.integers(3, size=80)
    dense = copy.copy(model).fit(X, y)
    for form in sparse_forms(X):
        model.fit(form, y)
        assert_array_equal(model.apply(form), dense.apply(X))
        assert_array_equal(model.predict_proba(form), dense.predict_proba(X))
        assert getattr(model, "oob_score_", None) == getattr(dense, "oob_score_", None)


def test_awkward_buffers_give_the_result_of_a_copy(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.integers(5, size=(60, 4)).astype(np.float64), rng.integers(3, size=60)
    np.save(tmp_path / "X.npy", X)
    forms = [np.load(tmp_path / "X.npy", "r"), np.asfortranarray(X), np.repeat(X, 2, 1)[:, ::2]]
    for form in [*forms, X.astype(np.float16), X.astype(np.int8), X > 2, X.astype(">f8")]:
        form.flags.writeable = False
        plain = np.array(form, np.float64)
        assert_same_tree(fit(form, y), fit(plain, y))
        assert_array_equal(fit(form, y).predict(form), fit(plain, y).predict(plain))


def test_a_deep_tree_needs_no_recursion():
    X, y = col(range(1500)), np.arange(1500) % 2
    tree = pickle.loads(pickle.dumps(fit(X, y)))
    assert (tree.score(X, y), tree.get_depth(), tree.tree_.max_depth) == (1, 1499, 1499)
    assert tree.cost_complexity_pruning_path(X, y).impurities[-1] == pytest.approx(0.5)


def test_size_follows_the_classes_present():
    X, y = col(np.arange(4000)), np.arange(4000) // 2
    tree = fit(X, y, criterion="entropy")
    assert_array_equal(tree.predict(X), y)
    assert len(pickle.dumps(tree)) < 40 * len(X)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_threads_and_the_progress_bar_change_nothing(splitter, capsys):
    X, y = make_classification(20_000, 8, random_state=0)
    busy = fit(X, y, n_jobs=2, verbose=1, max_depth=6, splitter=splitter)
    assert "20000/20000" in capsys.readouterr().err
    assert_same_tree(busy, fit(X, y, max_depth=6, splitter=splitter))
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("kind", [fg.DecisionTreeClassifier, fg.RandomForestClassifier])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "mse"),
        ("max_depth", 0),
        ("max_depth", 2.0),
        ("min_samples_split", 1),
        ("min_samples_leaf", 1.0),
        ("min_weight_fraction_leaf", 0.6),
        ("max_features", "auto"),
        ("ccp_alpha", np.nan),
        ("random_state", -1),
        ("n_jobs", 0),
        ("class_weight", "even"),
        ("categorical_split", "onehot"),
        ("monotonic_cst", [1, 0]),
        ("monotonic_cst", [2, 0, 0, 0]),
    ],
)
def test_a_bad_parameter_is_named_and_the_model_stays(kind, name, value):
    model = kind().fit(X_IRIS[:, :2], Y_IRIS)
    expected = model.predict(X_IRIS[:, :2])
    with pytest.raises(ValueError, match=name):
        model.set_params(**{name: value}).fit(X_IRIS, Y_IRIS > 0)
    model.set_params(n_jobs=None)
    assert_array_equal(model.predict(X_IRIS[:, :2]), expected)


def test_huge_limits_are_no_limits():
    huge = dict.fromkeys(["max_depth", "max_features"], 10**30)
    assert_same_tree(fit(X_IRIS, Y_IRIS, **huge), fit(X_IRIS, Y_IRIS))
    assert fit(X_IRIS, Y_IRIS, max_leaf_nodes=10**30).score(X_IRIS, Y_IRIS) == 1
    assert fit(X_IRIS, Y_IRIS, min_samples_leaf=10**30).get_n_leaves() == 1


@pytest.mark.parametrize("kind", [fg.DecisionTreeClassifier, fg.RandomForestClassifier])
@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply", "decision_path", "encode"])
def test_an_unfitted_model_says_so(kind, method):
    with pytest.raises(NotFittedError):
        getattr(kind(), method)(X_IRIS)


def test_a_refit_replaces_the_last_one_whole():
    pd = pytest.importorskip("pandas")
    tree = fit(pd.DataFrame(X_IRIS, columns=list("abcd")), Y_IRIS)
    assert tree.tree_.n_features == 4
    tree.note_ = "a subclass's own"
    tree.fit(X_IRIS[:, :1], Y_IRIS > 0)
    assert (tree.tree_.n_features, tree.note_) == (1, "a subclass's own")
    assert not hasattr(tree, "feature_names_in_")
    assert tree.predict([[7.0]]).tolist() == [True]


def test_a_pickle_whose_parts_disagree_is_refused():
    tree = fit(X_IRIS[:, :1], Y_IRIS)
    tree._tree = fit(X_IRIS, Y_IRIS)._tree
    with pytest.raises(ValueError, match="features"):
        pickle.loads(pickle.dumps(tree))


@pytest.mark.parametrize("dtype", ["i4", "f8"])
def test_unaligned_input_gives_the_same_tree(dtype):
    """Dask's messages hold such arrays. The sanitizers see it if the core reads one in place."""

    def unaligned(array):
        return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)

    rng = np.random.default_rng(0)
    arrays = [rng.integers(4, size=size).astype(dtype) for size in [(90, 3), 90, 90]]
    X, y, weights = map(unaligned, arrays)
    theirs = sklearn.tree.DecisionTreeClassifier(random_state=0).fit(*arrays)
    ours = fg.DecisionTreeClassifier(random_state=0).fit(X, y, weights)
    assert_same_tree(ours, theirs)
    assert np.array_equal(ours.predict(X), theirs.predict(arrays[0]))
    rows = np.arange(50, dtype="i4")
    expected = fg.best_split(*arrays[:2], sample_weight=arrays[2], rows=rows)
    assert fg.best_split(X, y, sample_weight=weights, rows=unaligned(rows)).gain == expected.gain


@pytest.mark.parametrize("name", ["min_impurity_decrease", "ccp_alpha"])
def test_an_int_beyond_any_float_is_refused_by_name(name):
    with pytest.raises(ValueError, match=name):
        fg.DecisionTreeClassifier(**{name: 10**400}).fit(X_IRIS, Y_IRIS)


@pytest.mark.parametrize("n_jobs", [np.uint64(2**64 - 1), np.int8(127), 10**30])
def test_any_number_of_jobs_gives_the_same_tree(n_jobs):
    X, y = make_classification(14_000, random_state=0)
    one, many = (
        fg.DecisionTreeClassifier(max_depth=2, random_state=0, n_jobs=n).fit(X, y)
        for n in (1, n_jobs)
    )
    assert_array_equal(many.predict_proba(X), one.predict_proba(X))
