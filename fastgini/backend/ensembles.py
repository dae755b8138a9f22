"""The seams in an ensemble's fit, which spare its trees the work that the first one has done.

Each public function makes a replacement from the `stock` function that it replaces.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from fastgini._tree.bootstrap import MAX_DRAWS, Bootstrap
from fastgini.backend.session import current, local
from fastgini.backend.shared import Shared
from fastgini.backend.trees import INT32_MAX, PLAIN_TREES

PLAIN_FORESTS = (RandomForestClassifier, ExtraTreesClassifier)


def ensemble_fit(stock: Callable[..., Any]) -> Callable[..., Any]:
    """The fit of a forest, of bagging or of AdaBoost."""

    @wraps(stock)
    def fit(self: Any, *args: Any, **more: Any) -> Any:
        session = current()
        if session is None:
            return stock(self, *args, **more)
        token = local.set(session._replace(shared=_shared_by(self)))
        try:
            return stock(self, *args, **more)
        finally:
            local.reset(token)

    return fit


def _shared_by(ensemble: Any) -> Shared | None:
    """None unless the members are plain trees: a pipeline may change X between two of them."""
    member = getattr(ensemble, "estimator", None)
    n_trees, n_jobs = getattr(ensemble, "n_estimators", None), getattr(ensemble, "n_jobs", None)
    if not (isinstance(ensemble, ClassifierMixin) and isinstance(n_trees, Integral)):
        return None
    if member is not None and type(member) not in PLAIN_TREES:
        return None
    n_threads = effective_n_jobs(n_jobs) if isinstance(n_jobs, Integral) and n_jobs else 1
    return Shared(int(n_trees), n_threads)


def _shared() -> Shared | None:
    session = current()
    return None if session is None else session.shared


def member_maker(stock: Callable[..., Any]) -> Callable[..., Any]:
    """`BaseEnsemble._make_estimator`: a forest clones its first tree, and copies the others."""

    @wraps(stock)
    def make(self: Any, append: bool = True, random_state: Any = None) -> Any:
        shared = _shared()
        if shared is None or append or type(self) not in PLAIN_FORESTS or random_state is None:
            return stock(self, append, random_state)
        if shared.unfitted is None:
            tree = stock(self, append, random_state)
            shared.unfitted = dict(vars(tree))
            return tree
        tree = object.__new__(type(self.estimator_))
        vars(tree).update(shared.unfitted, random_state=random_state.randint(INT32_MAX))
        return tree

    return make


def forest_member_fit(stock: Callable[..., Any]) -> Callable[..., Any]:
    """`_parallel_build_trees`: the same bootstrap sample, drawn straight into counts."""

    @wraps(stock)
    def fit(
        tree: Any, bootstrap: bool, X: Any, y: Any, weights: Any, *place: int, **more: Any
    ) -> Any:
        shared, rest = _shared(), dict(more)
        n_draws = rest.pop("n_samples_bootstrap", None)
        plain = rest.pop("verbose", 0) <= 1 and rest.pop("class_weight", 0) != "balanced_subsample"
        if not (shared and bootstrap and plain and n_draws and n_draws < MAX_DRAWS):
            return stock(tree, bootstrap, X, y, weights, *place, **more)
        if shared.bootstrap is None:  # the stock draw goes first, to raise on weights it refuses
            stock(tree, bootstrap, X, y, weights, *place, **more)
            shared.bootstrap = Bootstrap(len(y), int(n_draws), weights)
        else:
            counts: np.ndarray = shared.bootstrap.counts(tree.random_state)
            tree._fit(X, y, sample_weight=counts, check_input=False, **rest)
        return tree

    return fit
