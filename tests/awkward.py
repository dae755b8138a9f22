"""One generator of awkward tables and parameters, for every property test of the search."""

import numpy as np


def awkward_column(rng, n):
    normal = rng.normal(size=n)
    kind = rng.integers(11)
    if kind == 0:
        column = rng.integers(0, rng.choice([2, 3, 17, 300]), n).astype(float)
    elif kind == 1:
        column = np.full(n, 3.0)
    elif kind == 2:  # mostly zeros, at the bottom or in the middle
        column = np.where(rng.random(n) < rng.choice([0.6, 0.95]), 0, normal)
        column = abs(column) if rng.random() < 0.6 else column
    elif kind == 3:  # pairs of values too close to split
        column = np.float32(rng.integers(1, max(3, n // 4), n) / (n + 4))
        column = np.where(rng.random(n) < 0.5, np.nextafter(column, np.float32(9)), column)
    elif kind == 4:
        column = np.exp(2 * normal).round(2)
    elif kind == 5:
        column = np.sort(normal.round(2))
    else:
        column = normal
    if rng.random() < 0.25:
        column = np.where(rng.random(n) < rng.choice([0.02, 0.4, 0.97]), np.nan, column)
    return column.astype(np.float32)


def awkward_labels(rng, X, n_classes):
    """Noise, a noisy function of the table, or nearly all one class."""
    n = len(X)
    signal = np.nan_to_num(X, nan=1) @ rng.normal(size=X.shape[1])
    y = np.argsort(np.argsort(signal)) * n_classes // n
    y = 0 * y if rng.random() < 0.15 else y
    noisy = rng.random(n) < rng.choice([0.03, 0.3, 1])
    return np.unique(np.where(noisy, rng.integers(0, n_classes, n), y), return_inverse=True)[1]


def awkward_problem(seed, sizes=(2, 5, 12, 40, 150, 700, 2500)):
    """(X, y, whole weights or None, parameters of scikit-learn's tree)."""
    rng = np.random.default_rng(seed)
    n, n_features = rng.choice(sizes), rng.choice([1, 2, 5, 11])
    X = np.column_stack([awkward_column(rng, n) for _ in range(n_features)])
    if n_features > 1 and rng.random() < 0.2:
        X[:, 1] = -X[:, 0]  # every split has a mirror image that ties with it
    n_outputs = rng.choice([1, 2, 3], p=[0.88, 0.06, 0.06])
    y = np.column_stack(
        [awkward_labels(rng, X, rng.choice([2, 2, 2, 3, 7, 90])) for _ in range(n_outputs)]
    )
    weights = None
    if rng.random() < 0.5:
        weights = rng.integers(0, rng.choice([2, 4, 100_000]), n)
        weights[0] += 1
    choices = {
        "criterion": ["entropy"] * 3,
        "splitter": ["random"],
        "max_depth": [1, 3, 7],
        "max_features": [1, 2, 3],
        "min_samples_split": [3, 20],
        "min_samples_leaf": [2, 5, 30],
        "min_weight_fraction_leaf": [0.002, 0.1],
        "max_leaf_nodes": [2, 9, 200],
        "min_impurity_decrease": [0.0005, 0.02],
    }
    parameters = {
        name: values[rng.integers(len(values))]
        for name, values in choices.items()
        if rng.random() < (0.45 if name in ("criterion", "max_features") else 0.18)
    }
    if n_outputs == 1 and y.max() == 1 and rng.random() < 0.3:
        parameters["monotonic_cst"] = rng.integers(-1, 2, n_features)
    return X, y, weights, {**parameters, "random_state": seed}
