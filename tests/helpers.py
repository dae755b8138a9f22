import subprocess
import sys
import textwrap

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def assert_same_tree(ours, theirs):
    """Two fitted trees (estimators, or their `tree_`) are equal node for node."""
    a, b = getattr(ours, "tree_", ours), getattr(theirs, "tree_", theirs)
    for name in ["children_left", "children_right", "feature", "threshold", "n_node_samples"]:
        assert_array_equal(getattr(a, name), getattr(b, name), err_msg=name)
    splits = b.children_left >= 0  # scikit-learn leaves the side of a leaf undefined
    assert_array_equal(a.missing_go_to_left[splits], b.missing_go_to_left[splits])
    assert a.max_depth == b.max_depth
    assert_allclose(a.weighted_n_node_samples, b.weighted_n_node_samples, rtol=1e-12)
    assert_allclose(a.value, b.value, rtol=0, atol=1e-12)
    assert_allclose(a.impurity, b.impurity, rtol=0, atol=1e-12)


def assert_same_model(ours, theirs):
    """Two fitted trees, or two ensembles of them, are equal."""
    if not hasattr(theirs, "estimators_"):
        return assert_same_tree(ours, theirs)
    for a, b in zip(ours.estimators_, theirs.estimators_, strict=True):
        assert a.random_state == b.random_state
        assert_same_tree(a, b)


def is_fine(column):
    """The rule for fine columns, written out plainly."""
    values = np.unique(column[~np.isnan(column)]).astype(np.float64)
    if len(values) == 0:
        return False
    if abs(values).max() > np.finfo(np.float32).max:
        return True
    rounded = values.astype(np.float32)
    runs = np.split(values, np.flatnonzero(rounded[1:] > rounded[:-1] + np.float32(1e-7)) + 1)
    noise = 1e-13 * abs(values).max()
    real = [1 + np.count_nonzero(np.diff(run) >= noise) for run in runs if len(run) > 1]
    widest = max(run[-1] - run[0] for run in runs)
    n_real = 1 + np.count_nonzero(np.diff(values) >= noise)
    wide = widest > 0 and widest >= min(1, 1e-4 * np.ptp(values))
    return wide or max(real, default=1) >= max(3, 0.01 * n_real)


def run_program(start, program, environment=None):
    """Run `start` and then an indented program in another Python, which must end well."""
    command = [sys.executable, "-c", start + textwrap.dedent(program)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


def random_table(rng, missing=True):
    """A small float32 table with ties, zeros, constant columns and maybe gaps."""
    n, width = int(rng.integers(5, 200)), int(rng.integers(1, 9))
    X = rng.normal(size=(n, width))
    for column in X.T:
        kind = rng.integers(5)
        if kind == 0:
            column[:] = np.round(column * 2)
        elif kind == 1:
            column[rng.random(n) < 0.8] = 0
        elif kind == 2 and rng.random() < 0.3:
            column[:] = 3
        if missing and rng.random() < 0.2:
            column[rng.random(n) < 0.3] = np.nan
    return X.astype(np.float32)


def random_problem(seed, forest, missing=True):
    """(X, y, whole weights or None, parameters) for which scikit-learn's model is the oracle."""
    rng = np.random.default_rng(seed)
    X = random_table(rng, missing)
    n, width = X.shape
    n_classes = int(rng.choice([2, 2, 3, 7]))
    y = rng.integers(n_classes, size=n)
    y[np.nan_to_num(X[:, 0]) > 0.5] = 0
    y[:2] = 0, 1
    choices = {
        "criterion": ["entropy", "log_loss"],
        "max_depth": [1, 3, 6],
        "min_samples_split": [5, 0.2],
        "min_samples_leaf": [2, 5, 0.05],
        "min_weight_fraction_leaf": [0.02, 0.1],
        "max_features": [1, 0.5, "sqrt", "log2", None, 100],
        "max_leaf_nodes": [2, 5, 20],
        "min_impurity_decrease": [0.001, 0.02],
        "ccp_alpha": [0.002, 0.02],
        "class_weight": [{0: 3, 1: 2}],
    }
    parameters = {"random_state": seed}
    if forest:
        parameters |= {"n_estimators": 3, "bootstrap": bool(rng.random() < 0.7)}
        if parameters["bootstrap"]:
            choices["max_samples"] = [7, 0.6, 1.5, 300]
            choices["class_weight"] += ["balanced", {0: 0.7, 1: 2.5}]
    else:
        choices["splitter"] = ["best", "random"]
    for name, values in choices.items():
        if rng.random() < 0.25:
            parameters[name] = values[rng.integers(len(values))]
    if n_classes == 2 and rng.random() < 0.3:
        parameters["monotonic_cst"] = rng.integers(-1, 2, width)
    elif rng.random() < 0.2:
        y = np.column_stack([y, rng.integers(3, size=n)])
        parameters.pop("class_weight", None)
    weights = None
    if rng.random() < 0.4:
        weights = rng.integers(0, 4, n) + (np.arange(n) < 2) + (seed % 2)
        if parameters.get("class_weight") == "balanced":
            weights += 1
    return X, y, weights, parameters
