"""The seam in a single tree's fit.

scikit-learn checks the input and works out the limits, then hands them to a builder. The builder
here grows the tree with fastgini's search and fills in scikit-learn's own `Tree`. Each public
function makes a replacement from the `stock` object that it replaces.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier, _criterion, _splitter

from fastgini._core.seeds import first_draws
from fastgini._data import Weights, whole_weights
from fastgini._data.weights import MAX_WHOLE_TOTAL
from fastgini._sktree import SIDE_FIRST, fill, to_sk_tree
from fastgini._tree.grow import Rules
from fastgini._tree.prune import prune
from fastgini._tree.tree import Tree
from fastgini.backend import session as reasons
from fastgini.backend.session import Session, current
from fastgini.backend.shared import Columns, Job, Pattern

#: Classes whose fit is known to change nothing but the estimator.
PLAIN_TREES = (DecisionTreeClassifier, ExtraTreeClassifier)
CRITERIA = {_criterion.Gini: "gini", _criterion.Entropy: "entropy"}
IS_RANDOM = {
    _splitter.BestSplitter: False,
    _splitter.BestSparseSplitter: False,
    _splitter.RandomSplitter: True,
    _splitter.RandomSparseSplitter: True,
}
INT32_MAX = 2**31 - 1
#: Up to this many labels, a Python set counts the classes sooner than NumPy does.
FEW_LABELS = 2000
#: Up to this many nodes, scikit-learn's own pruning is the sooner.
FEW_NODES = 100
#: scikit-learn allocates all its leaves at once, so it is left to raise for more than this.
MAX_LEAVES = 2**48


@dataclass
class Fit:
    """A classifier's fit in progress, which its builder sees and reports to."""

    session: Session
    model: Any
    X: Any  #: as it was given
    job: Job | None = None
    unpruned: Tree | None = None


_fit: ContextVar[Fit | None] = ContextVar("fastgini_fit", default=None)


def tree_fit(stock: Callable[..., Any]) -> Callable[..., Any]:
    """`BaseDecisionTree._fit`."""

    @wraps(stock)
    def fit(model: Any, X: Any, y: Any, sample_weight: Any = None, *args: Any, **more: Any) -> Any:
        session = current()
        if session is None or not isinstance(model, ClassifierMixin):
            result = stock(model, X, y, sample_weight, *args, **more)
            if session is not None:
                session.fall_back(reasons.REGRESSION)
            return result
        shared = session.shared
        if shared and shared.pattern and _follow(shared.pattern, model, X, y, sample_weight):
            session.ledger.add(1, {})
            return model
        before, state = dict(vars(model)), Fit(session, model, X)
        token = _fit.set(state)
        try:
            result = stock(model, X, y, sample_weight, *args, **more)
        except reasons.FallbackError:
            model.__dict__ = before
            raise
        finally:
            _fit.reset(token)
        if shared and state.job and _is_plain(model):
            added = {k: v for k, v in vars(model).items() if k not in before and k != "tree_"}
            shared.pattern = Pattern(X, y, sample_weight, before, added, state.job)
        return result

    return fit


def _is_plain(model: Any) -> bool:
    """Does scikit-learn do nothing for this tree that depends on its weights or its seed?"""
    return type(model) in PLAIN_TREES and model.class_weight is None and model.monotonic_cst is None


def _follow(pattern: Pattern, model: Any, X: Any, y: Any, sample_weight: Any) -> bool:
    """Fit a tree as the pattern was fitted, if only its seed and its rows' counts differ."""
    seed, job = model.random_state, pattern.job
    if not (type(seed) is int and 0 <= seed <= INT32_MAX and pattern.suits(model, X, y)):
        return False
    if not _are_counts(sample_weight, len(job.labels)):
        if sample_weight is not None or pattern.sample_weight is not None:
            return False
    else:
        total = int(sample_weight.sum())
        if not 0 < total <= MAX_WHOLE_TOTAL:
            return False
        weights = Weights(np.ascontiguousarray(sample_weight, np.int32), 1.0, float(total))
        rules = job.rules._replace(min_weight_leaf=model.min_weight_fraction_leaf * weights.total)
        job = replace(job, weights=weights, rules=rules)
    tree = job.grow(int(first_draws(np.array([seed], np.int64))[0]))
    tree = prune(tree, model.ccp_alpha) if model.ccp_alpha else tree
    vars(model).update(pattern.attributes(), tree_=to_sk_tree(tree))
    return True


def _are_counts(weights: Any, n_rows: int) -> bool:
    return (
        type(weights) is np.ndarray
        and weights.dtype.kind == "i"
        and weights.shape == (n_rows,)
        and weights.min() >= 0
    )


def builder(stock: type) -> Callable[..., Any]:
    """`DepthFirstTreeBuilder` and `BestFirstTreeBuilder`."""

    def choose(*arguments: Any) -> Any:
        fit = _fit.get()
        return stock(*arguments) if fit is None else Builder(fit, stock, arguments)

    return choose


class Builder:
    """Grows a classification tree, or says why not and lets the stock builder do it."""

    def __init__(self, fit: Fit, stock: type, arguments: tuple[Any, ...]) -> None:
        self.fit, self.stock, self.arguments = fit, stock, arguments

    def build(self, sk_tree: Any, X: Any, y: np.ndarray, sample_weight: Any, *more: Any) -> None:
        fit, splitter = self.fit, self.arguments[0]
        reason = self._model_reason() or _weight_reason(sample_weight, fit.session.identical)
        matrix = None if reason else _as_builder_reads(X)
        if matrix is not None and not getattr(matrix, "has_canonical_format", True):
            reason = reasons.DUPLICATE_ENTRIES
        if reason:
            fit.session.fall_back(reason)
        if reason or matrix is None or (fit.model.max_leaf_nodes or 0) > MAX_LEAVES:
            return self.stock(*self.arguments).build(sk_tree, X, y, sample_weight, *more)

        weights = whole_weights(sample_weight, len(y))
        criterion, max_features, _, _, random_state, monotonic = splitter.__reduce__()[1]
        rules = self._rules(CRITERIA[type(criterion)], max_features, monotonic, weights.scale)
        shared = fit.session.shared
        if shared is None:
            columns = Columns(matrix, rules.random)
        else:
            columns = shared.columns(fit.X, matrix, rules.random)
        n_classes = tuple(sk_tree.n_classes.tolist())
        fit.job = Job(columns, y.astype(np.int32, order="C"), n_classes, rules, weights)
        tree = fit.job.grow(random_state.randint(0, INT32_MAX))
        if fit.model.ccp_alpha and len(tree) > FEW_NODES:
            fit.unpruned = tree  # `pruner` fills the tree that takes this one's place
        else:
            fill(sk_tree, tree)
        fit.session.ledger.add(1, {})

    def _model_reason(self) -> str | None:
        splitter = self.arguments[0]
        known = type(splitter) in IS_RANDOM and type(splitter.criterion) in CRITERIA
        if not (known and isinstance(self.fit.model.criterion, str)):
            return reasons.CRITERION_OBJECT
        if getattr(self.fit.model, "is_categorical_", None) is not None:
            return reasons.CATEGORICAL
        return None

    def _rules(self, criterion: str, max_features: int, monotonic: Any, scale: float) -> Rules:
        splitter, min_split, min_leaf, min_weight, max_depth, *leaves, decrease = self.arguments
        constrained = self.fit.model.monotonic_cst is not None
        return Rules(
            criterion=criterion,
            random=IS_RANDOM[type(splitter)],
            side_first=SIDE_FIRST,
            max_features=max_features,
            max_depth=int(max_depth),
            min_samples_split=int(min_split),
            min_samples_leaf=int(min_leaf),
            min_weight_leaf=float(min_weight) / scale,
            max_leaf_nodes=int(leaves[0]) if leaves else None,
            min_impurity_decrease=float(decrease),
            monotonic=np.array(monotonic, np.int8) if constrained else None,
        )


def _weight_reason(weights: np.ndarray | None, identical: bool) -> str | None:
    if weights is None:
        return None
    if weights.min() < 0:
        return reasons.NEGATIVE_WEIGHTS
    total = weights.sum()
    if not 0 < total < np.inf:
        return reasons.FRACTIONAL_WEIGHTS
    if identical and (total > MAX_WHOLE_TOTAL or (weights != np.floor(weights)).any()):
        return reasons.FRACTIONAL_WEIGHTS
    return None


def _as_builder_reads(X: Any) -> Any:
    """X in float32, and CSC if sparse. None for unchecked input, on which scikit-learn raises."""
    if isinstance(X, np.ndarray):
        if X.ndim != 2 or not X.size:
            return None
        return np.require(X, np.float32, ["ALIGNED", "ENSUREARRAY"])
    if not hasattr(X, "tocsc"):
        return None
    X = X.tocsc().astype(np.float32, copy=False)
    X.sort_indices()
    return X if X.indices.dtype == X.indptr.dtype == np.int32 else None


def pruner(stock: Callable[..., None]) -> Callable[..., None]:
    """`_build_pruned_tree_ccp`, whose time is quadratic in the nodes."""

    def build_pruned(pruned: Any, whole: Any, alpha: float) -> None:
        fit = _fit.get()
        if fit is None or fit.unpruned is None:
            return stock(pruned, whole, alpha)
        fill(pruned, prune(fit.unpruned, alpha))

    return build_pruned


def target_check(stock: Callable[[Any], None]) -> Callable[[Any], None]:
    """`check_classification_targets`, which takes longer than the search of a small table."""

    def check(y: np.ndarray) -> None:
        if _fit.get() is None or not _are_plainly_classes(y):
            stock(y)

    return check


def _are_plainly_classes(y: np.ndarray) -> bool:
    """Would scikit-learn take these labels, without a warning that too many are distinct?"""
    if y.ndim != 2 or not y.size or y.dtype.kind not in "biufUO":
        return False
    most = max(len(y) // 2, 2) if len(y) > 20 else y.size
    if y.size > FEW_LABELS:
        if y.dtype.kind not in "biuf":
            return False
        low, high = float(y.min()), float(y.max())
        if not (low > -INT32_MAX and high < INT32_MAX and high - low < most):
            return False
        return y.dtype.kind != "f" or bool((y.astype(np.int32) == y).all())
    labels = y.ravel().tolist()
    if y.dtype.kind == "O" and set(map(type, labels)) != {str}:
        return False
    classes = set(labels)
    whole = y.dtype.kind != "f" or all(abs(c) < INT32_MAX and c == int(c) for c in classes)
    return whole and len(classes) <= most
