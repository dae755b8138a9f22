"""Forests beside scikit-learn's: small fits, prediction, size, threads, sparse input and Ctrl-C.

    python -m asv_bench.reports.forests [section ...]

Where scikit-learn would take minutes, both libraries grow fewer trees, as each line says.
"""

import argparse
import multiprocessing
import os
import pickle
import re
import signal
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import sklearn.ensemble
import sklearn.tree
from scipy import sparse
from sklearn.datasets import load_iris

import fastgini as fg
from asv_bench.tables import load
from asv_bench.timing import best_time, format_time


def compare(title, base, ours, show=format_time):
    print(f"{title:58} {show(base):>9} {show(ours):>9} {base / ours:7.2f}x", flush=True)


def heading(base, ours):
    print(f"\n{'':58} {base:>9} {ours:>9}")


def megabytes(size):
    return f"{size / 1e6:.1f} MB"


def forests(n_trees, name="RandomForestClassifier"):
    return [getattr(lib, name)(n_trees, random_state=0) for lib in (sklearn.ensemble, fg)]


def fit_time(model, X, y, budget=0.5):
    return best_time(lambda: model.fit(X, y), budget)


def iris():
    heading("sklearn", "fastgini")
    X, y = load_iris(return_X_y=True)
    trees = [lib.DecisionTreeClassifier(random_state=0) for lib in (sklearn.tree, fg)]
    compare("iris, one tree", *(fit_time(model, X, y) for model in trees))
    for name in ["RandomForestClassifier", "ExtraTreesClassifier"]:
        compare(f"iris, {name}, 100 trees", *(fit_time(m, X, y) for m in forests(100, name)))


def prediction():
    """The copy that `to_sklearn` makes is scikit-learn's own forest, without the wait."""
    heading("sklearn", "fastgini")
    for name in "spam", "letter", "shuttle", "flights":
        X, y = load(name)
        ours = fg.RandomForestClassifier(100, random_state=0, n_jobs=-1).fit(X, y)
        models = fg.to_sklearn(ours.set_params(n_jobs=None)), ours
        rows = X[np.random.default_rng(0).integers(len(X), size=10_000)]
        ours.predict_proba(rows[:1])  # the first call packs the trees
        for part in rows[:1], rows:
            times = (best_time(lambda m=m, part=part: m.predict_proba(part)) for m in models)
            compare(f"{name}, 100 trees, predict_proba of {len(part):,}", *times)
        compare(f"{name}, 100 trees, pickle", *(len(pickle.dumps(m)) for m in models), megabytes)


def threads():
    heading("1 thread", "2 threads")
    for title, table, model in [
        ("flights, 20 trees", "flights", fg.RandomForestClassifier(20, random_state=0)),
        ("dense-1m, one tree of depth 8", "dense-1m", fg.DecisionTreeClassifier(max_depth=8)),
    ]:
        X, y = load(table)
        compare(title, *(fit_time(model.set_params(n_jobs=n), X, y, 3) for n in (1, 2)))


def peak_memory(model, X, y):
    """How far a fit raises the resident memory of a fresh process. It needs Linux."""
    with tempfile.TemporaryDirectory() as folder:
        path = joblib.dump((model, X, y), Path(folder, "job"))[0]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(fit_from, path).result()


def fit_from(path):
    def resident(field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    model, X, y = joblib.load(path)
    before = resident("VmRSS")
    model.fit(X, y)
    return resident("VmHWM") - before


def sparse_input():
    heading("sklearn", "fastgini")
    rng = np.random.default_rng(0)
    X = sparse.random(20_000, 50_000, 0.002, "csr", np.float32, rng)
    y = (X @ rng.normal(size=(50_000, 20))).argmax(axis=1)
    models = forests(4)
    compare("20,000 x 50,000, 0.2% filled, 4 trees", *(fit_time(m, X, y) for m in models))
    size, peak = X.data.nbytes + X.indices.nbytes, peak_memory(forests(4)[1], X, y)
    print(f"peak memory beyond its {megabytes(size)}: {megabytes(peak)}, {peak / size:.2f}x")


def large():
    X, y = load("dense-1m")
    peak = peak_memory(fg.DecisionTreeClassifier(random_state=0), X, y)
    print(f"\ndense-1m, one tree, peak memory: {megabytes(peak)}, {peak / X.nbytes:.2f}x the input")
    for kind in fg.DecisionTreeClassifier, fg.RandomForestClassifier:
        for n_jobs in 1, 2:
            waits = [interrupt(kind(n_jobs=n_jobs), X, y, after) for after in (0.05, 0.2, 0.4, 0.7)]
            longest = format_time(max(filter(None, waits)))
            print(f"dense-1m, {kind.__name__}, n_jobs={n_jobs}, longest wait at Ctrl-C: {longest}")


def interrupt(model, X, y, after):
    """The time from SIGINT to the end of the fit, or None if the fit ended first."""
    timer = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    due = time.perf_counter() + after
    try:
        timer.start()
        model.fit(X, y)
        timer.cancel()
    except KeyboardInterrupt:
        return time.perf_counter() - due
    return None


SECTIONS = {f.__name__: f for f in (iris, prediction, threads, sparse_input, large)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"among {', '.join(SECTIONS)}; all by default")
    names = parser.parse_args().sections or SECTIONS
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"unknown sections: {sorted(unknown)}")
    for name in names:
        SECTIONS[name]()


if __name__ == "__main__":
    main()
