"""The fuzzer's cases. Each draws all that it does from one seed."""

import contextlib
import inspect
import json
import pickle
import sys
import tempfile
import traceback
import zlib
from pathlib import Path

import fuzz_inputs as inputs
import numpy as np
import sklearn.ensemble
import sklearn.tree
from fuzz_inputs import HOSTILE, pick
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import fastgini as fg
from fastgini._file.container import PREAMBLE

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from awkward import awkward_problem
from helpers import assert_same_model, is_fine

TREES = ["DecisionTreeClassifier", "ExtraTreeClassifier"]
FORESTS = ["RandomForestClassifier", "ExtraTreesClassifier"]
CLASSICS = ["ID3Classifier", "C45Classifier"]
EXPORTS = [fg.export_text, fg.export_graphviz, fg.export_rules, fg.export_sql]
SMALL = (1, 2, 5, 12, 40, 150, 700)
#: Enough rows for threads to share a node, for the copy by rows, and for 32-bit ranks.
LARGE = (2500, 2500, 9000, 30_000, 70_000)


@contextlib.contextmanager
def may_refuse():
    """Lets a ValueError or TypeError pass if a `raise` statement made it, and not an accident."""
    try:
        yield
    except (ValueError, TypeError) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        if not (frame.line.startswith("raise") or frame.filename.endswith((".pyx", ".pxi"))):
            raise


def problem(rng, large_share=0.05):
    sizes = LARGE if rng.random() < large_share else SMALL
    X, y, weights, parameters = awkward_problem(int(rng.integers(2**32)), sizes)
    if len(X) <= 2500 and rng.random() < 0.1:  # wide, and perhaps nearly empty
        X = rng.permuted(np.tile(X, pick(rng, [4, 30])), axis=0)
        X[rng.random(X.shape) < pick(rng, [0, 0.9, 0.995])] = 0
        parameters.pop("monotonic_cst", None)
    if len(X) > 2500 and y.max() > 10:  # scikit-learn keeps every class in every node
        parameters.setdefault("max_depth", 9)
    return X, y[:, 0] if y.shape[1] == 1 else y, weights, parameters


def parameters_for(rng, name, parameters):
    if name in CLASSICS:
        criterion = pick(rng, ["entropy", "gain_ratio", "gini"])
        c45 = {"prune": rng.random() < 0.7, "min_samples_leaf": pick(rng, [1, 2, 9])}
        return c45 if name == "C45Classifier" else {"criterion": criterion}
    parameters = parameters | {"ccp_alpha": pick(rng, [0.0, 0.0, 0.0, 0.003])}
    if name in FORESTS:
        parameters.pop("splitter", None)
        parameters |= {"n_estimators": pick(rng, [1, 2, 5]), "bootstrap": rng.random() < 0.6}
    return parameters


def wild_table(rng, X):
    """(a table of X's shape with any values in any form, its `categorical_features`)."""
    kind = rng.integers(10)
    if kind < 4 and X.shape[1] < 20:
        return inputs.frame_form(rng, inputs.mixed_frame(rng, X)), "from_dtype"
    if kind == 4:
        return inputs.damaged_sparse(rng, X), None
    X = X.astype(float)
    for column in X.T[:10]:
        if rng.random() < 0.4:
            column[:] = inputs.extreme_column(rng, len(X))
    X = X.astype(pick(rng, inputs.DTYPES)) if kind < 7 else X
    return inputs.array_form(rng, X), [0] if rng.random() < 0.15 else None


def wild_model(rng, large_share=0.03):
    """(a model that is not fitted, X, y, weights)."""
    name = pick(rng, TREES + FORESTS + CLASSICS)
    X, y, _, parameters = problem(rng, 0 if name in CLASSICS else large_share)
    table, categorical = wild_table(rng, X)
    model = getattr(fg, name)(**parameters_for(rng, name, parameters))
    model.set_params(categorical_features=categorical)
    if name not in CLASSICS:
        model.set_params(
            n_jobs=pick(rng, [None, 2, 5]),
            categorical_split=pick(rng, ["subset", "ordered"]),
            class_weight=pick(rng, [None, None, None, "balanced"]),
        )
    if name in FORESTS and model.bootstrap:
        model.set_params(oob_score=rng.random() < 0.3, max_samples=pick(rng, [None, 3, 0.5]))
    y = y[:, 0] if name in CLASSICS and y.ndim > 1 else y
    return model, table, inputs.any_labels(rng, y), inputs.any_weights(rng, len(y))


def fits(model, X, y, weights):
    """Fit the model, unless it is refused or would rightly take minutes to draw its rows."""
    size = getattr(model, "max_samples", None)
    if isinstance(size, float | np.floating):
        size = float(size) * (len(y) if weights is None else float(weights.sum()))
    if isinstance(size, float | int | np.integer) and 10**7 < size < 2**31:
        return False
    with may_refuse():
        model.fit(X, y, weights)
    return hasattr(model, "classes_")


def proba(model, X):
    result = model.predict_proba(X)
    return np.hstack(result) if isinstance(result, list) else result


def hostile_keywords(rng, function, share):
    """With that chance, one or two of the function's optional arguments, set to anything."""
    arguments = inspect.signature(function).parameters.values()
    names = [a.name for a in arguments if a.default is not a.empty]
    # Any number of trees may be asked for, and the others would write or draw somewhere.
    names = [name for name in names if name not in ("n_estimators", "out_file", "ax", "verbose")]
    count = pick(rng, [1, 1, 2]) if rng.random() < share else 0
    return {pick(rng, names): pick(rng, HOSTILE) for _ in range(count)}


def use(rng, model, X):
    """Everything that a fitted model offers."""
    tree = pick(rng, getattr(model, "estimators_", [model]))
    repr(model), model.feature_importances_, tree.get_depth()
    for method in model.predict, model.predict_log_proba, model.apply, model.decision_path:
        with may_refuse():
            method(X)
    with may_refuse():
        fg.from_sklearn(fg.to_sklearn(model))
    if tree.get_n_leaves() < 500:
        for export in EXPORTS:
            with may_refuse():
                export(tree, **hostile_keywords(rng, export, 0.2))
    if tree.get_n_leaves() < 10 and rng.random() < 0.03:
        with may_refuse():
            fg.plot_tree(tree, ax=Figure().subplots())


def same_as_sklearn(rng, folder):
    """Where the trees are promised equal they are, from any form of the table and when patched."""
    name = pick(rng, TREES + FORESTS)
    X, y, weights, parameters = problem(rng)
    parameters = parameters_for(rng, name, parameters)
    reference = getattr(sklearn.tree if name in TREES else sklearn.ensemble, name)
    theirs = reference(**parameters).fit(X, y, weights)
    ours = getattr(fg, name)(**parameters, n_jobs=pick(rng, [1, 2, 3]))
    table = inputs.array_form(rng, X)
    ours.fit(table, y, weights)
    if not any(map(is_fine, X.T)):
        assert_same_model(ours, theirs)
        assert_allclose(proba(ours, table), proba(theirs, X), rtol=0, atol=1e-12)
    fg.patch_sklearn()
    try:
        assert_same_model(reference(**parameters).fit(X, y, weights), theirs)
    finally:
        fg.unpatch_sklearn()


def wild_fit(rng, folder):
    """A fit is refused, or gives a model that works, whatever the threads, and can be kept."""
    model, X, y, weights = wild_model(rng)
    model.set_params(**hostile_keywords(rng, type(model), 0.4))
    if not fits(model, X, y, weights):
        return
    expected = proba(model, X)
    assert_allclose(expected.sum(axis=1), model.n_outputs_, atol=1e-9)
    use(rng, model, X)
    with may_refuse():
        model.predict(wild_table(rng, np.float32(rng.normal(size=(9, model.n_features_in_))))[0])
    fg.save(model, folder / "model")
    for copy in fg.load(folder / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(proba(copy, X), expected)
    if getattr(model, "n_jobs", None) and model.random_state is not None:
        assert_array_equal(proba(model.set_params(n_jobs=1).fit(X, y, weights), X), expected)


def split_functions(rng, folder):
    X, y, _, _ = problem(rng, 0.02)
    y, n = y.reshape(len(y), -1)[:, 0], len(y)
    table, categorical = wild_table(rng, X)
    labels, weights = inputs.any_labels(rng, y), inputs.any_weights(rng, n)
    options = {
        "criterion": pick(rng, ["gini", "entropy"]),
        "sample_weight": weights,
        "rows": pick(rng, [None, rng.random(n) < 0.5, rng.integers(0, n, pick(rng, [1, 2 * n]))]),
        "features": pick(rng, [None, rng.integers(0, X.shape[1], 3)]),
        "min_samples_leaf": pick(rng, [1, 1, 4]),
        "categorical_features": categorical,
    }
    if rng.random() < 0.5:
        with may_refuse():
            table = fg.presort(table, categorical_features=categorical)
            del options["categorical_features"]
    for function in fg.best_split, fg.score_features, fg.split_table:
        with may_refuse():
            result = function(table, labels, **options | hostile_keywords(rng, function, 0.3))
            if isinstance(result, fg.Split):
                repr(result), result.goes_left(table)
    for measure in fg.information_gain, fg.gain_ratio, fg.gini_index:
        with may_refuse():
            assert np.isfinite(measure(inputs.frame_column(rng, X[:, 0]), labels, weights))
    for measure, first in (fg.gini, "y"), (fg.entropy, "y"), (fg.intrinsic_value, "x"):
        with may_refuse():
            assert np.isfinite(measure(labels, weights))
        with may_refuse():
            measure(**{first: pick(rng, HOSTILE)} | hostile_keywords(rng, measure, 0.5))


def places(value):
    """(container, key) of everything inside a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 12)):
            yield value, key
            yield from places(value[key])


def damaged(rng, data):
    """A model file with a change to its header or its arrays, and a checksum that fits."""
    magic, version, _, length = PREAMBLE.unpack_from(data)
    header, arrays = data[PREAMBLE.size :][:length], bytearray(data[PREAMBLE.size + length :])
    if rng.random() < 0.5:
        parsed = json.loads(header)
        container, key = pick(rng, list(places(parsed)))
        if rng.random() < 0.15:
            del container[key]
        else:
            container[key] = pick(rng, [*inputs.INTEGERS, *inputs.FLOATS, *inputs.OTHERS])
        header = json.dumps(parsed).encode()
    else:
        for at in rng.integers(len(arrays), size=pick(rng, [1, 1, 3])):
            arrays[at] = pick(rng, [0, 1, 127, 255, arrays[at] ^ 1, rng.integers(256)])
    return PREAMBLE.pack(magic, version, zlib.crc32(header + arrays), len(header)) + header + arrays


def damaged_files(rng, folder):
    """A damaged file is refused with a ValueError, or gives a model that works."""
    model, X, y, weights = wild_model(rng, 0)
    if not fits(model, X, y, weights):
        return
    path = folder / "model"
    fg.save(model, path)
    data = path.read_bytes()
    for _ in range(12):
        path.write_bytes(damaged(rng, data))
        try:
            loaded = fg.load(path)
        except ValueError:
            continue
        use(rng, loaded, X)


CASES = [same_as_sklearn, wild_fit, wild_fit, split_functions, damaged_files]


def run_case(seed):
    with tempfile.TemporaryDirectory() as folder:
        CASES[seed % len(CASES)](np.random.default_rng(seed), Path(folder))
