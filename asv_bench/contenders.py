"""The libraries that `compare` times, each set to do the same job on one thread.

Whatever a library needs done to its input first is left out of its time.
"""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

Call = Callable[[], Any]


class Contender:
    name: str
    package: str  #: what pip installs
    module: str
    jobs = ("tree", "forest")

    def is_installed(self) -> bool:
        return find_spec(self.module) is not None

    def takes(self, job: str, y: np.ndarray) -> bool:
        return job in self.jobs

    def prepared(self, X: np.ndarray) -> Any:
        return X

    def fitter(self, job: str, X: Any, y: np.ndarray, n_trees: int) -> Call:
        raise NotImplementedError

    def predict_proba(self, model: Any, X: Any) -> np.ndarray:
        return model.predict_proba(X)

    def untimed_proba(self, model: Any, X: Any) -> np.ndarray:
        return self.predict_proba(model, X)


class ScikitLearn(Contender):
    name, package, module = "scikit-learn", "scikit-learn", "sklearn"
    jobs = ("tree", "entropy", "forest", "extra")
    trees, forests = "sklearn.tree", "sklearn.ensemble"

    def fitter(self, job: str, X: Any, y: np.ndarray, n_trees: int) -> Call:
        trees, forests = import_module(self.trees), import_module(self.forests)
        model = {
            "tree": lambda: trees.DecisionTreeClassifier(random_state=0),
            "entropy": lambda: trees.DecisionTreeClassifier(criterion="entropy", random_state=0),
            "forest": lambda: forests.RandomForestClassifier(n_trees, random_state=0),
            "extra": lambda: forests.ExtraTreesClassifier(n_trees, random_state=0),
        }[job]
        model()  # loads the class
        return lambda: model().fit(X, y)


class Fastgini(ScikitLearn):
    name = package = module = trees = forests = "fastgini"


class OneDal(Contender):
    name, package, module = "oneDAL exact", "scikit-learn-intelex", "sklearnex"
    jobs = ("tree", "forest", "extra")
    bins: int | None = None

    def prepared(self, X: np.ndarray) -> Any:
        return filled(X)

    def fitter(self, job: str, X: Any, y: np.ndarray, n_trees: int) -> Call:
        from sklearnex import ensemble

        kind = ensemble.ExtraTreesClassifier if job == "extra" else ensemble.RandomForestClassifier
        settings = forest_settings(job, n_trees) | {"max_bins": self.bins or len(X)}

        def fit() -> Any:
            model = kind(**settings, min_bin_size=1).fit(X, y)
            if not hasattr(model, "_onedal_estimator"):
                raise RuntimeError("it fell back to scikit-learn")
            return model

        return fit


class OneDalBinned(OneDal):
    name, bins = "oneDAL 256 bins", 256


class SnapMl(Contender):
    name, package, module = "Snap ML", "snapml", "snapml"

    def prepared(self, X: np.ndarray) -> Any:
        return filled(X)

    def fitter(self, job: str, X: Any, y: np.ndarray, n_trees: int) -> Call:
        from snapml import RandomForestClassifier

        settings = forest_settings(job, n_trees)
        return lambda: RandomForestClassifier(**settings, use_histograms=False).fit(X, y)


class Ydf(Contender):
    """YDF has only entropy, and runs the gini jobs with it."""

    name, package, module = "YDF", "ydf", "ydf"
    jobs = ("tree", "entropy", "forest")

    def prepared(self, X: np.ndarray) -> Any:
        return {f"x{i}": column for i, column in enumerate(np.ascontiguousarray(X.T))}

    def fitter(self, job: str, X: Any, y: np.ndarray, n_trees: int) -> Call:
        import ydf

        is_forest = job == "forest"
        learner = ydf.RandomForestLearner(
            label="y",
            num_trees=n_trees if is_forest else 1,
            bootstrap_training_dataset=is_forest,
            num_candidate_attributes=int(len(X) ** 0.5) if is_forest else -1,
            max_depth=-1,
            min_examples=1,
            compute_oob_performances=False,
            num_threads=1,
        )
        return lambda: learner.train(X | {"y": y}, verbose=0)

    def predict_proba(self, model: Any, X: Any) -> np.ndarray:
        return model.predict(X, num_threads=1)

    def untimed_proba(self, model: Any, X: Any) -> np.ndarray:
        return model.predict(X, use_slow_engine=True)  # the fast one refuses very large trees


class Biosphere(Contender):
    """A regression forest, whose squared error on two classes is gini."""

    name = package = module = "biosphere"

    def takes(self, job: str, y: np.ndarray) -> bool:
        return job == "forest" and y.max() == 1

    def prepared(self, X: np.ndarray) -> Any:
        return filled(X).astype(np.float64)

    def fitter(self, job: str, X: Any, y: np.ndarray, n_trees: int) -> Call:
        from biosphere import RandomForest

        targets = y.astype(np.float64)

        def fit() -> Any:
            model = RandomForest(n_trees, max_depth=None, max_features="sqrt", n_jobs=1)
            model.fit(X, targets)
            return model

        return fit

    def predict_proba(self, model: Any, X: Any) -> np.ndarray:
        return model.predict(X)


PEERS = (OneDal(), OneDalBinned(), SnapMl(), Ydf(), Biosphere())


def forest_settings(job: str, n_trees: int) -> dict[str, Any]:
    """One tree is a forest of one, without a bootstrap, on all features."""
    return {
        "n_estimators": 1 if job == "tree" else n_trees,
        "max_features": None if job == "tree" else "sqrt",
        "bootstrap": job == "forest",
        "n_jobs": 1,
        "random_state": 0,
    }


def filled(X: np.ndarray) -> np.ndarray:
    """For libraries that take no NaN: it becomes a value below all others."""
    return np.nan_to_num(X, nan=np.nanmin(X) - 1)
