"""scikit-learn's own estimators with and without the patch, on one thread.

python -m asv_bench.reports.backend [--trees N] [--small]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import fastgini as fg
from asv_bench.tables import STANDARD, load
from asv_bench.timing import best_time, format_time, geometric_mean


def compare(title, model, *data, rounds=1, budget=0.5):
    """Print both times, and return how many times sooner the patched fit is."""
    stock = patched = np.inf
    for _ in range(rounds):
        stock = min(stock, best_time(lambda: model.fit(*data), budget, time.process_time))
        with fg.patch_sklearn():
            patched = min(patched, best_time(lambda: model.fit(*data), budget, time.process_time))
    times = f"{format_time(stock):>9} {format_time(patched):>9}"
    print(f"{title:42} {times} {stock / patched:7.2f}x", flush=True)
    return stock / patched


def standard_tables(n_trees):
    trees, forests = [], []
    for name in STANDARD:
        X, y = load(name)
        trees.append(compare(f"{name}, one tree", DecisionTreeClassifier(random_state=0), X, y))
        forest = RandomForestClassifier(n_trees, random_state=0)
        forests.append(compare(f"{name}, {n_trees} trees", forest, X, y))
    means = f"trees {geometric_mean(trees):.1f}x, forests {geometric_mean(forests):.1f}x"
    print(f"geometric mean: {means}\n")


def small_fits():
    """The fits that leave the least to gain, and those that fall back."""
    rng = np.random.default_rng(0)
    X, y = load_iris(return_X_y=True)
    tiny = np.array([[0.0], [1.0]]), np.array([0, 1])
    wide = rng.random((100, 5000), np.float32), rng.integers(2, size=100)
    tall = rng.random((300_000, 4), np.float32), rng.integers(2, size=300_000)
    large = rng.random((20_000, 500), np.float32), rng.integers(2, size=20_000)
    scattered = sparse.random(2000, 20_000, 0.001, "csc", np.float32, rng), np.arange(2000) % 2
    stump = {"max_depth": 1, "max_features": 1, "random_state": 0}
    tree = DecisionTreeClassifier(random_state=0)
    cases = {
        "2 rows": (tree, *tiny),
        "2 rows, lists of strings": (tree, [[0], [1]], ["a", "b"]),
        "2 rows, best first, pruned": (
            DecisionTreeClassifier(max_leaf_nodes=2, ccp_alpha=0.1),
            *tiny,
        ),
        "2 rows, weights": (tree, *tiny, [1, 2]),
        "2 rows, a forest of 1": (RandomForestClassifier(1), *tiny),
        "iris": (tree, X, y),
        "iris, a frame": (tree, pd.DataFrame(X), pd.Series(y)),
        "iris, sparse": (tree, sparse.csc_array(X), y),
        "iris, an extra tree": (ExtraTreeClassifier(random_state=0), X, y),
        "iris, forest": (RandomForestClassifier(), X, y),
        "iris, extra trees": (ExtraTreesClassifier(), X, y),
        "iris, bagging": (BaggingClassifier(), X, y),
        "iris, AdaBoost (falls back)": (AdaBoostClassifier(n_estimators=5), X, y),
        "iris, regression (falls back)": (DecisionTreeRegressor(), X, y),
        "300,000 rows, 100 with weight": (tree, *tall, np.arange(300_000) < 100),
        "20,000 x 500, 10 trees of 50 rows": (RandomForestClassifier(10, max_samples=50), *large),
        "300,000 rows of one class": (tree, tall[0], np.zeros(300_000)),
    }
    for name, data in {"100 x 5,000": wide, "300,000 x 4": tall, "sparse": scattered}.items():
        cases[f"{name}, stump of 1 feature"] = DecisionTreeClassifier(**stump), *data
        cases[f"{name}, random stump"] = ExtraTreeClassifier(**stump), *data
        cases[f"{name}, random stump of all"] = (
            ExtraTreeClassifier(max_depth=1, max_features=None),
            *data,
        )
    ratios = [compare(title, *case, rounds=3, budget=0.05) for title, case in cases.items()]
    print(f"the worst takes {1 / min(ratios):.2f}x the stock time")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trees", type=int, default=20, help="in a forest on a standard table")
    parser.add_argument("--small", action="store_true", help="leave out the standard tables")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "fastgini left a tree")
    warnings.filterwarnings("error", "fastgini leaves scikit-learn")
    print(f"{'':42} {'stock':>9} {'patched':>9}")
    if not options.small:
        standard_tables(options.trees)
    small_fits()


if __name__ == "__main__":
    main()
