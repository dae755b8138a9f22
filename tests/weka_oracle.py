"""Runs Debian's Weka on many tables in one JVM, and makes random tables for it.

`python tests/weka_oracle.py 0 5000` compares C4.5 with J48 on the tables of those seeds.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import fastgini as fg

JAR = Path("/usr/share/java/weka.jar")
HAS_WEKA = JAR.exists() and shutil.which("javac") is not None


class Case(NamedTuple):
    model: object
    X: pd.DataFrame  # of numbers and categoricals
    y: pd.Series  # a categorical
    weights: np.ndarray | None = None
    n_fit: int | None = None  # the rows after these are only predicted

    def fit(self):
        rows = slice(self.n_fit)
        weights = None if self.weights is None else self.weights[rows]
        return self.model.fit(self.X[rows], self.y[rows], weights)


class Result(NamedTuple):
    leaves: int
    seconds: float
    proba: np.ndarray  # in the order of y's levels


def read_recorded(path):
    """(X, y, Weka's results) of a table in ../shared/c45."""
    recorded = json.loads(path.read_text(encoding="utf-8"))
    frame = pd.DataFrame(recorded["rows"], columns=list(recorded["columns"]))
    for name, levels in recorded["columns"].items():
        frame[name] = frame[name].astype(float if levels is None else pd.CategoricalDtype(levels))
    return frame.iloc[:, :-1], frame.iloc[:, -1], recorded


def write_table(case, path):
    columns = [*(column for _, column in case.X.items()), case.y]
    n_levels = [len(c.cat.categories) if c.dtype == "category" else 0 for c in columns]
    values = [c.cat.codes.where(c.notna()) if c.dtype == "category" else c for c in columns]
    weights = np.ones(len(case.y)) if case.weights is None else case.weights
    rows = np.column_stack([weights, *values])
    np.r_[len(rows), len(columns), n_levels, rows.ravel()].astype(">f8").tofile(path)


def weka_arguments(model):
    if isinstance(model, fg.ID3Classifier):
        return ["weka.classifiers.trees.Id3"]
    pruning = ["-C", model.confidence] if model.prune else ["-U"]
    return ["weka.classifiers.trees.J48", "-M", model.min_samples_leaf, *pruning]


def run_weka(cases, repeats=1):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(i)) for i in range(len(cases))]
        jobs = []
        for case, path in zip(cases, paths, strict=True):
            write_table(case, path)
            job = [path, case.n_fit or len(case.y), repeats, *weka_arguments(case.model)]
            jobs.append("\t".join(map(str, job)))
        command = ["java", "-Xss64m", "-cp", JAR, Path(__file__).with_name("Oracle.java")]
        subprocess.run(command, input="\n".join(jobs).encode(), check=True)
        outputs = [np.fromfile(f"{path}.out", ">f8") for path in paths]
    return [
        Result(int(output[0]), output[1], output[2:].reshape(len(case.y), -1))
        for case, output in zip(cases, outputs, strict=True)
    ]


def declared_proba(model, X, levels):
    """The probabilities of all declared classes, in their order."""
    proba = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    return proba.reindex(columns=list(levels), fill_value=0.0).to_numpy()


def difference(case, result):
    """How the fitted model differs from Weka's, or None."""
    leaves = case.model.get_n_leaves()
    proba = declared_proba(case.model, case.X, case.y.cat.categories)
    answered = result.proba.any(axis=1)  # Weka's ID3 has no answer in an empty branch
    error = np.abs(proba - result.proba)[answered].max()
    if leaves == result.leaves and error <= 1e-6:
        return None
    return f"{leaves} leaves for Weka's {result.leaves}; probabilities off by {error:.2g}"


def random_numbers(rng, n):
    few = rng.integers(0, rng.choice([2, 4, 10, 40]), n)
    return [
        few.astype(float),
        rng.normal(size=n),
        rng.normal(size=n).round(1),
        rng.normal(size=n).astype(np.float32),
        rng.exponential(size=n) * 10.0 ** rng.integers(-4, 12),
        few * 0.1 + rng.integers(0, 3, n) * 0.1,  # equal but for rounding
        few + rng.integers(0, 8, n) * rng.choice([3e-7, 1e-6, 4e-6, 1e-5]),
        1 + few * rng.choice([7e-7, 5e-6, 1e-5, 1.1e-5]),
        np.where(rng.random(n) < 0.8, 0, rng.normal(size=n)),
    ][rng.integers(9)]


def random_codes(rng, n):
    """(codes, the number of levels), some of them rare or empty."""
    n_levels = rng.choice([1, 2, 2, 3, 3, 4, 6, 12, 30, max(2, n // 4), max(2, n // 2)])
    shares = rng.dirichlet(np.full(n_levels, rng.choice([0.3, 1, 10])))
    return rng.choice(n_levels, n, p=shares), n_levels


def categorical(rng, codes, n_levels):
    return pd.Categorical.from_codes(codes, [f"v{i}" for i in rng.permutation(n_levels)])


def random_table(rng, n, numeric_share, missing_rates):
    n_classes = rng.choice([2, 2, 2, 3, 3, 5, 12])
    scores = rng.gumbel(size=(n, n_classes)) * rng.choice([0, 0.3, 1, 3])
    columns = {}
    for i in range(rng.integers(1, 9)):
        missing = rng.random(n) < rng.choice(missing_rates)
        if rng.random() < numeric_share:
            values = random_numbers(rng, n)
            codes = np.searchsorted(np.sort(rng.choice(values, 4)), values)
            columns[f"x{i}"] = np.where(missing, np.nan, values)
        else:
            codes, n_levels = random_codes(rng, n)
            columns[f"x{i}"] = categorical(rng, np.where(missing, -1, codes), n_levels)
        scores += rng.normal(size=(codes.max() + 1, n_classes))[codes] * rng.choice([0, 1, 2])
        if rng.random() < 0.1:
            columns[f"copy{i}"] = columns[f"x{i}"]
    y = categorical(rng, scores.argmax(axis=1), n_classes + rng.choice([0, 0, 1, 5]))
    return pd.DataFrame(columns), pd.Series(y)


def random_c45_case(seed):
    rng = np.random.default_rng(seed)
    n_fit = rng.choice([5, 10, 20, 40, 100, 200, 500, 1500])
    n = n_fit * 3 // 2
    missing_rates = [[0], [0, 0, 0.05], [0, 0.1, 0.3, 0.7]][rng.integers(3)]
    X, y = random_table(rng, n, rng.choice([0, 0.5, 1]), missing_rates)
    weights = [None, None, rng.integers(1, 5, n), rng.uniform(0.1, 3, n), rng.exponential(size=n)]
    model = fg.C45Classifier(
        confidence=rng.choice([0.25, 0.25, 0.01, 0.1, 0.4, 0.5]),
        min_samples_leaf=rng.choice([2, 2, 1, 3, 10]),
        prune=rng.random() < 0.7,
    )
    return Case(model, X, y, weights[rng.integers(5)], n_fit)


def differences(cases):
    """By position, the cases on which the two disagree."""
    found = {}
    for i, (case, result) in enumerate(zip(cases, run_weka(cases), strict=True)):
        case.fit()
        if how := difference(case, result):
            found[i] = how
    return found


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]), int(sys.argv[2]))
    found = differences([random_c45_case(seed) for seed in seeds])
    for i, how in found.items():
        print(f"seed {seeds[i]}: {how}")
    print(f"{len(found)} of {len(seeds)} tables differ")
    sys.exit(bool(found))
