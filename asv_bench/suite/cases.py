"""Every public feature on many kinds of input, each beside scikit-learn's nearest call."""

import pickle
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, metrics, tree
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import fastgini as fg

from .workloads import Workload as W

Call = Callable[[], Any]
TREE, FOREST = "DecisionTreeClassifier", "RandomForestClassifier"
EXTRA_TREE, EXTRA = "ExtraTreeClassifier", "ExtraTreesClassifier"
N_TREES = 10


class Case(NamedTuple):
    """Each side makes its input, which is not timed, and returns the call to time."""

    ours: Callable[[], Call]
    theirs: Callable[[], Call] | None = None


def both(side: Callable[[bool], Call]) -> Case:
    return Case(partial(side, True), partial(side, False))


def model(ours: bool, kind: str, **settings: Any) -> Any:
    library = fg if ours else ensemble if kind in (FOREST, EXTRA) else tree
    if kind in (FOREST, EXTRA):
        settings.setdefault("n_estimators", N_TREES)
    return getattr(library, kind)(random_state=0, **settings)


def fit(kind: str, data: W, weights: str | None = None, **settings: Any) -> Case:
    def side(ours: bool) -> Call:
        X, y = data.make(ours)
        drawn = np.random.default_rng(1).uniform(0.1, 4, len(y))
        sample_weight = {None: None, "whole": drawn.round(), "fractional": drawn}[weights]
        return lambda: model(ours, kind, **settings).fit(X, y, sample_weight=sample_weight)

    return both(side)


def use(action: Callable[..., Any], kind: str, data: W, rows: Any = None, **settings: Any) -> Case:
    """Times `action(fitted model, the first rows of X)`."""

    def side(ours: bool) -> Call:
        X, y = data.make()
        estimator = model(ours, kind, **settings)
        if data.columns == "categorical" and not ours:  # it must turn new strings into codes too
            strings = OrdinalEncoder(), list(X.select_dtypes(exclude="number"))
            encoder = make_column_transformer(strings, remainder="passthrough")
            estimator = make_pipeline(encoder, estimator)
        call = partial(action, estimator.fit(X, y), X[:rows])
        call()  # the first prediction packs the trees
        return call

    return both(side)


def method(name: str, kind: str, data: W, rows: int | None = None, **settings: Any) -> Case:
    return use(lambda fitted, X: getattr(fitted, name)(X), kind, data, rows, **settings)


def on_model(ours: Callable[..., Any], theirs: Any, kind: str = TREE, **settings: Any) -> Case:
    def case(action: Callable[..., Any]) -> Case:
        return use(lambda fitted, _: action(fitted), kind, W(), **settings)

    return Case(case(ours).ours, theirs and case(theirs).theirs)


def on_table(ours: Callable[..., Any], theirs: Callable[..., Any] | None, data: W) -> Case:
    """Times a function of X and y."""
    return Case(
        lambda: partial(ours, *data.make()), theirs and (lambda: partial(theirs, *data.make(False)))
    )


def backend(make: Callable[[], Any], data: W) -> Case:
    def patched(X: Any, y: Any) -> Any:
        with fg.patch_sklearn():
            return make().fit(X, y)

    return on_table(patched, lambda X, y: make().fit(X, y), data)


def stump(X: Any, y: Any) -> Any:
    return tree.DecisionTreeClassifier(max_depth=1).fit(X, y)


def entropy_tree(X: Any, y: Any) -> Any:
    return tree.DecisionTreeClassifier(criterion="entropy").fit(X, y)


def small_node(n_rows: int) -> Case:
    """A split of 100 rows from a presorted table."""

    def side(ours: bool) -> Call:
        X, y = W(n_rows, 10).make()
        rows = np.random.default_rng(1).choice(n_rows, 100, replace=False)
        if ours:
            return partial(fg.best_split, fg.presort(X), y, rows=rows)
        return partial(stump, X[rows], y[rows])

    return both(side)


def through_file(save: Callable[[Any, Path], Any], load: Callable[[Path], Any], fitted: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        save(fitted, Path(folder, "model"))
        return load(Path(folder, "model"))


def saved(fitted: Any) -> Any:
    return through_file(fg.save, fg.load, fitted)


def pickled(fitted: Any) -> Any:
    return through_file(
        lambda value, path: path.write_bytes(pickle.dumps(value)),
        lambda path: pickle.loads(path.read_bytes()),
        fitted,
    )


def drawn(plot: Callable[..., Any], *arguments: Any) -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    canvas = FigureCanvasAgg(Figure((12, 6)))
    plot(*arguments, ax=canvas.figure.subplots())
    canvas.draw()


CATEGORICAL = W(columns="categorical", holder="pandas")
SPARSE = W(5000, 10_000, 5, "sparse")
ONE_COLUMN = W(200_000, 1, 5, "tied")
TABLES = {
    "100-rows": W(100, 4, 3),
    "1k-rows": W(1000),
    "20k-rows": W(),
    "300k-rows-2-features": W(300_000, 2),
    "500-features": W(2000, 500),
    "5000-features": W(300, 5000),
    "30-classes": W(10_000, classes=30),
    "1000-classes": W(3000, 10, 1000),
    "tied": W(50_000, columns="tied"),
    "binary": W(20_000, 100, columns="binary"),
    "mostly-zero": W(10_000, 100, columns="zeros"),
    "skewed": W(columns="skewed"),
    "sorted": W(columns="sorted"),
    "missing": W(columns="missing"),
    "sparse": SPARSE,
    "categorical": CATEGORICAL,
    "float64": W(dtype="float64"),
    "fortran": W(holder="F"),
    "uint8": W(columns="tied", dtype="uint8"),
    "int64": W(columns="tied", dtype="int64"),
    "3-outputs": W(5000, classes=4, labels="outputs"),
}
HOLDERS = {
    "lists": W(5000, holder="list"),
    "pandas": W(dtype="float64", holder="pandas"),
    "polars": W(dtype="float64", holder="polars"),
    "pandas-100-rows": W(100, 10, holder="pandas"),
    "pandas-2000-features": W(200, 2000, holder="pandas"),
    "string-labels": W(columns="tied", classes=5, labels="str"),
    "object-labels": W(columns="tied", classes=5, labels="object"),
}
SETTINGS: dict[str, dict[str, Any]] = {
    "entropy": {"criterion": "entropy"},
    "stump": {"max_depth": 1},
    "depth-4": {"max_depth": 4},
    "leaf-50": {"min_samples_leaf": 50},
    "best-first": {"max_leaf_nodes": 200},
    "one-feature": {"max_features": 1},
    "pruned": {"ccp_alpha": 1e-4},
    "monotonic": {"monotonic_cst": [1, -1] + [0] * 18},
    "balanced": {"class_weight": "balanced"},
    "whole-weights": {"weights": "whole"},
    "fractional-weights": {"weights": "fractional"},
}

CASES: dict[str, Case] = {}
for group, kind in ("tree", TREE), ("forest", FOREST), ("extra", EXTRA):
    for name, data in (TABLES | (HOLDERS if kind == TREE else {})).items():
        CASES[f"{group}/{name}"] = fit(kind, data)
    for name, settings in SETTINGS.items():
        CASES[f"{group}/{name}"] = fit(kind, W(), **settings)
    CASES[f"{group}/stump-1m-rows"] = fit(kind, W(1_000_000, 4), max_depth=1)
    CASES[f"{group}/stump-5000-features"] = fit(kind, TABLES["5000-features"], max_depth=1)
    CASES[f"{group}/stump-sparse"] = fit(kind, SPARSE, max_depth=1)
for name, kind in ("tree", TREE), ("forest", FOREST):
    for table in "20k-rows", "30-classes", "missing", "sparse", "categorical", "float64", "fortran":
        CASES[f"predict/{name}-{table}"] = method("predict_proba", kind, TABLES[table])
    for action in "predict", "apply", "decision_path":
        CASES[f"predict/{name}-{action}"] = method(action, kind, W())
    for table, data in ("array", W()), ("pandas", HOLDERS["pandas"]), ("strings", CATEGORICAL):
        CASES[f"predict/{name}-one-row-{table}"] = method(
            "predict", kind, data._replace(rows=2000), 1
        )
    CASES[f"model/{name}-pickle"] = on_model(pickled, pickled, kind)
    CASES[f"model/{name}-save-load"] = on_model(saved, pickled, kind)
    CASES[f"model/{name}-to-and-from-sklearn"] = on_model(
        lambda fitted: fg.from_sklearn(fg.to_sklearn(fitted)), None, kind
    )
    for table in "100-rows", "20k-rows", "5000-features", "sparse":
        CASES[f"backend/{name}-{table}"] = backend(partial(model, False, kind), TABLES[table])
    CASES[f"backend/{name}-stump"] = backend(partial(model, False, kind, max_depth=1), W())


def importances(fitted: Any) -> np.ndarray:
    """As on first use: fastgini keeps the result, and scikit-learn does not."""
    getattr(fitted, "_cache", {}).clear()
    return fitted.feature_importances_


def first_prediction(fitted: Any, X: Any) -> np.ndarray:
    getattr(fitted, "_cache", {}).clear()
    return fitted.predict_proba(X)


CASES |= {
    "tree/entropy-1000-classes": fit(TREE, W(1000, 10, 1000), criterion="entropy"),
    "tree/random-splitter": fit(TREE, W(), splitter="random"),
    "tree/extra-tree": fit(EXTRA_TREE, W()),
    "tree/extra-tree-100-rows": fit(EXTRA_TREE, W(100, 4, 3)),
    "tree/pruning-path": both(
        lambda ours: partial(model(ours, TREE).cost_complexity_pruning_path, *W().make())
    ),
    "forest/two-threads": fit(FOREST, W(), n_jobs=2),
    "forest/out-of-bag": fit(FOREST, W(5000), n_estimators=30, oob_score=True),
    "forest/small-samples": fit(FOREST, W(500_000), max_samples=1000),
    "forest/subsample-balanced": fit(FOREST, W(), class_weight="balanced_subsample"),
    "extra/two-threads": fit(EXTRA, W(), n_jobs=2),
    "predict/forest-two-threads": method("predict_proba", FOREST, W(), n_jobs=2),
    "predict/forest-first-call": use(first_prediction, FOREST, W(), 1000),
    "predict/stump": method("predict", TREE, W(200_000, 4), max_depth=1),
    "model/importances": on_model(importances, importances, FOREST),
    "backend/bagging": backend(partial(ensemble.BaggingClassifier, random_state=0), W(5000)),
    "export/text": on_model(
        lambda fitted: fg.export_text(fitted), partial(tree.export_text, max_depth=1000)
    ),
    "export/graphviz": on_model(lambda fitted: fg.export_graphviz(fitted), tree.export_graphviz),
    "export/rules": on_model(lambda fitted: fg.export_rules(fitted), None),
    "export/sql": on_model(lambda fitted: fg.export_sql(fitted), None),
    "export/plot-tree": on_model(
        lambda fitted: drawn(fg.plot_tree, fitted), partial(drawn, tree.plot_tree), max_depth=4
    ),
    "export/plot-splits": on_table(lambda X, y: drawn(fg.plot_splits, X, y, 0), None, W()),
    "classic/id3": on_table(lambda X, y: fg.ID3Classifier().fit(X, y), entropy_tree, CATEGORICAL),
    "classic/c45": on_table(lambda X, y: fg.C45Classifier().fit(X, y), entropy_tree, CATEGORICAL),
    "classic/c45-missing": on_table(
        lambda X, y: fg.C45Classifier().fit(X, y), entropy_tree, TABLES["missing"]
    ),
    "function/gini": on_table(lambda _, y: fg.gini(y), None, ONE_COLUMN),
    "function/entropy": on_table(lambda _, y: fg.entropy(y), None, ONE_COLUMN),
    "function/intrinsic-value": on_table(lambda X, _: fg.intrinsic_value(X), None, ONE_COLUMN),
    "function/gain-ratio": on_table(fg.gain_ratio, None, ONE_COLUMN),
    "function/gini-index": on_table(fg.gini_index, None, ONE_COLUMN),
    "function/information-gain": on_table(
        fg.information_gain, lambda X, y: metrics.mutual_info_score(X[:, 0], y), ONE_COLUMN
    ),
    "function/presort": on_table(lambda X, _: fg.presort(X), None, W(200_000)),
    "function/split-table": on_table(fg.split_table, None, W()),
    "function/best-split-100-of-1k": small_node(1000),
    "function/best-split-100-of-1m": small_node(1_000_000),
    **{
        f"function/best-split-{table}": on_table(fg.best_split, stump, TABLES[table])
        for table in ("100-rows", "20k-rows", "5000-features", "binary", "sparse", "categorical")
    },
    **{
        f"function/score-features-{table}": on_table(
            fg.score_features, lambda X, y: [stump(x[:, None], y) for x in X.T], TABLES[table]
        )
        for table in ("20k-rows", "500-features")
    },
}
#: One case for each hot path.
QUICK = [
    "tree/100-rows",
    "tree/20k-rows",
    "tree/tied",
    "forest/20k-rows",
    "forest/categorical",
    "extra/20k-rows",
    "predict/forest-20k-rows",
    "predict/forest-one-row-array",
    "function/best-split-100-of-1k",
    "classic/c45",
    "backend/forest-20k-rows",
]
