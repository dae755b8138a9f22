"""Saving, loading, pickling and exporting, beside scikit-learn.

Run: python -m asv_bench.reports.modelfile
"""

import pickle
import tempfile
from pathlib import Path

import joblib
import matplotlib
import sklearn.ensemble
import sklearn.tree
from matplotlib import pyplot
from sklearn.datasets import load_iris

import fastgini as fg
from asv_bench.tables import load
from asv_bench.timing import best_time, format_time

#: A pickle's size for each tree does not depend on their number, and flights is slow to fit.
N_TREES = {"letter": 100, "flights": 10}


def compare(title, theirs, ours):
    slow, quick = best_time(theirs), best_time(ours)
    print(f"{title:44}{format_time(slow):>14}{format_time(quick):>12}{slow / quick:8.1f}x")


def keeping(name, folder):
    X, y = load(name)
    theirs, ours = (
        library.RandomForestClassifier(N_TREES[name], random_state=0).fit(X, y)
        for library in (sklearn.ensemble, fg)
    )
    title, dump, file = f"{N_TREES[name]} trees on {name}", folder / "joblib", folder / "fastgini"
    compare(f"{title}: save", lambda: joblib.dump(theirs, dump), lambda: fg.save(ours, file))
    compare(f"{title}: load", lambda: joblib.load(dump), lambda: fg.load(file))
    compare(f"{title}: pickle", lambda: pickle.dumps(theirs), lambda: pickle.dumps(ours))
    large, small = pickle.dumps(theirs), pickle.dumps(ours)
    compare(f"{title}: unpickle", lambda: pickle.loads(large), lambda: pickle.loads(small))
    sizes = f"{len(large) / 1e6:11.1f} MB{len(small) / 1e6:9.1f} MB"
    print(f"{title + ': pickled size':44}{sizes}{len(large) / len(small):8.1f}x")


def drawn(library, model, **options):
    figure, ax = pyplot.subplots()
    library.plot_tree(model, ax=ax, **options)
    figure.canvas.draw()
    pyplot.close(figure)


def exporting(name, X, y):
    theirs = sklearn.tree.DecisionTreeClassifier(random_state=0).fit(X, y)
    ours = fg.DecisionTreeClassifier(random_state=0).fit(X, y)
    for function, depth in [("export_text", 10), ("export_graphviz", None), ("export_graphviz", 3)]:
        compare(
            f"{name}: {function}, max_depth={depth}",
            lambda f=function, d=depth: getattr(sklearn.tree, f)(theirs, max_depth=d),
            lambda f=function, d=depth: getattr(fg, f)(ours, max_depth=d),
        )
    compare(
        f"{name}: plot_tree, max_depth=3",
        lambda: drawn(sklearn.tree, theirs, max_depth=3),
        lambda: drawn(fg, ours, max_depth=3),
    )


def main():
    matplotlib.use("agg")
    print(f"{'':44}{'scikit-learn':>14}{'fastgini':>12}{'gain':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for name in N_TREES:
            keeping(name, Path(folder))
    exporting("iris", *load_iris(return_X_y=True))
    for name in N_TREES:
        exporting(name, *load(name))


if __name__ == "__main__":
    main()
