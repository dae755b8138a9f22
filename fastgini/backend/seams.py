"""Where the patch goes into scikit-learn, and the check that those places work as expected."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import joblib
import numpy as np
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from fastgini.backend.session import Ledger, Session, local

UNDEFINED_IN_LEAVES = ("missing_go_to_left", "split_kind")

_lock = threading.RLock()
_users = 0
_replaced: list[tuple[Any, str, Any]] = []
_sound_parts: list[Any] = []


def _seams() -> list[tuple[Any, str, Any]]:
    """Each owner, its attribute, and the function that makes the replacement from that."""
    # These are imported here so that a change in them is a fault to report, not a crash.
    from sklearn.ensemble import _bagging, _base, _forest, _weight_boosting
    from sklearn.tree import _classes

    from fastgini.backend import ensembles, trees, workers

    return [
        (_classes.BaseDecisionTree, "_fit", trees.tree_fit),
        (_classes, "DepthFirstTreeBuilder", trees.builder),
        (_classes, "BestFirstTreeBuilder", trees.builder),
        (_classes, "_build_pruned_tree_ccp", trees.pruner),
        (_classes, "check_classification_targets", trees.target_check),
        (_forest.BaseForest, "fit", ensembles.ensemble_fit),
        (_bagging.BaseBagging, "_fit", ensembles.ensemble_fit),
        (_weight_boosting.BaseWeightBoosting, "fit", ensembles.ensemble_fit),
        (_base.BaseEnsemble, "_make_estimator", ensembles.member_maker),
        (_forest, "_parallel_build_trees", ensembles.forest_member_fit),
        (joblib.Parallel, "__call__", workers.parallel_call),
    ]


def install() -> None:
    """Put the replacements in place, until `uninstall` has been called as often as this."""
    global _users
    with _lock:
        if _users == 0:
            found = [(owner, name, vars(owner)[name], wrap) for owner, name, wrap in _seams()]
            for owner, name, stock, wrap in found:
                _replaced.append((owner, name, stock))
                setattr(owner, name, wrap(stock))
        _users += 1


def uninstall() -> None:
    global _users
    with _lock:
        _users -= 1
        while _users == 0 and _replaced:
            setattr(*_replaced.pop())


@contextmanager
def installed() -> Iterator[None]:
    install()
    try:
        yield
    finally:
        uninstall()


def find_fault() -> str | None:
    """What keeps the patch from giving scikit-learn's own trees here, if anything does."""
    with _lock:
        if _users:
            return None
        try:
            parts = _parts()
            if parts != _sound_parts:
                _compare_fits()
                _sound_parts[:] = parts
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return None


def _parts() -> list[Any]:
    """The functions and classes in and around the seams. The check holds until one is rebound."""
    owners = dict.fromkeys(owner for owner, _, _ in _seams())
    return [part for owner in owners for part in vars(owner).values() if callable(part)]


def _compare_fits() -> None:
    session = Session(True, True, Ledger(quiet=True))
    expected = _fit_samples(None)
    with installed():
        found = _fit_samples(session)
    if session.ledger.report().accelerated != len(expected):
        raise RuntimeError("trees are grown past the patch")
    if list(map(_describe, found)) != list(map(_describe, expected)):
        raise RuntimeError("the patch would change the trees")


def _fit_samples(session: Session | None) -> list[Any]:
    """Trees that pass through every seam of a tree and of a forest."""
    stream = np.random.RandomState(0)
    X = stream.randint(8, size=(120, 4)).astype(np.float64)
    X[::7, 1] = np.nan
    y, weights = stream.randint(3, size=120), stream.randint(9, size=120)
    trees = [
        DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=9, min_samples_leaf=2, random_state=0
        ),
        ExtraTreeClassifier(ccp_alpha=0.005, random_state=0),
    ]
    forest = RandomForestClassifier(2, max_depth=5, n_jobs=1, random_state=0)
    token = local.set(session)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            joblib.parallel_config("sequential"),
            sklearn.config_context(assume_finite=False),
        ):
            return [*(tree.fit(X, y, weights) for tree in trees), *forest.fit(X, y).estimators_]
    finally:
        local.reset(token)


def _describe(model: Any) -> dict[str, Any]:
    """All of a fitted tree as plain values, but for what scikit-learn leaves undefined."""
    facts = {name: np.asarray(value).tolist() for name, value in vars(model).items()}
    state = facts.pop("tree_").__getstate__()
    nodes = state["nodes"]
    splits = nodes["left_child"] >= 0
    for name in nodes.dtype.names:
        if name in ("impurity", "weighted_n_node_samples"):
            facts[name] = nodes[name].round(9).tolist()
        elif name != "left_cat_bitset":
            facts[name] = nodes[name][splits if name in UNDEFINED_IN_LEAVES else ...].tolist()
    return facts | {"depth": state["max_depth"], "values": state["values"].tolist()}
