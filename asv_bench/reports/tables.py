"""Flights as a frame beside flights as integer codes, and the cost of a small `best_split`."""

from importlib.util import find_spec

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import fastgini as fg
from asv_bench import tables
from asv_bench.suite.workloads import Workload
from asv_bench.timing import best_time, format_table, format_time, timed

N_TREES = 20


def flights() -> None:
    codes, labels = tables.load("flights")
    frame, y = tables.load_frame("flights")
    polars = pl.read_csv(tables.path_of("flights"))
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) * 4 // 5])
    inputs = {
        "integer codes": (codes[train], labels[train], codes[test]),
        "pandas": (frame.iloc[train], y.iloc[train], frame.iloc[test]),
        "polars": (polars[train, :-1], polars["late"][train], polars[test, :-1]),
    }
    rows, times, probabilities = [["flights", "forest", "vs codes", "held-out AUC"]], [], []
    for name, (X, y, held_out) in inputs.items():
        forest = fg.RandomForestClassifier(N_TREES, random_state=0)
        times.append(timed(lambda forest=forest, X=X, y=y: forest.fit(X, y), budget=3)[0])
        probabilities.append(forest.predict_proba(held_out))
        auc = roc_auc_score(labels[test], probabilities[-1][:, 1])
        rows.append([name, format_time(times[-1]), f"{times[-1] / times[0]:.2f}x", f"{auc:.4f}"])
    print(format_table(rows))
    print("pandas and polars give one model:", np.array_equal(*probabilities[1:]))
    if find_spec("shap"):
        import shap

        explainer = shap.TreeExplainer(forest)
        values = explainer.shap_values(forest.encode(held_out[:2]))
        error = np.abs(values.sum(axis=1) + explainer.expected_value - probabilities[-1][:2]).max()
        print(f"SHAP values add up to the probabilities within {error:.1e}")


def small_splits(n_rows: int) -> list[list[str]]:
    import pandas as pd

    X, y = Workload(n_rows, 10).make()
    rows, columns = np.random.default_rng(0).choice(n_rows, 100, replace=False), fg.presort(X)
    words = np.array(["no", "yes"])[y]
    stump = best_time(lambda: DecisionTreeClassifier(max_depth=1).fit(X[rows], y[rows]), 0.2)
    lines = []
    for name, held in ("integers", y), ("strings", words), ("pandas strings", pd.Series(words)):
        seconds = best_time(lambda held=held: fg.best_split(columns, held, rows=rows), 0.2)
        lines.append([f"{n_rows:,}", name, format_time(seconds), f"{stump / seconds:.1f}x"])
    return lines


if __name__ == "__main__":
    header = ["100 rows of", "labels", "best_split", "vs scikit-learn's stump"]
    print(format_table([header, *small_splits(1000), *small_splits(1_000_000)], n_left=2), "\n")
    flights()
