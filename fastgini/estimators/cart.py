"""Single CART trees, with scikit-learn's parameters and results."""

from __future__ import annotations

import copy
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import sklearn.tree
from sklearn.utils import Bunch

from fastgini._core.records import Kind
from fastgini._data import (
    Labels,
    Schema,
    class_weighted,
    order_categories,
    read_features,
    read_labels,
    read_sample_weight,
    seen_categories,
)
from fastgini._sktree import to_sk_tree
from fastgini._tree.prune import pruning_path
from fastgini._tree.tree import Tree
from fastgini.estimators import parameters as p
from fastgini.estimators.base import SingleTree, TreeModel
from fastgini.estimators.recipe import Grower, Recipe, count_features, splitter_seed


class Cart(TreeModel):
    """What CART trees and their forests share."""

    _allowed: ClassVar[dict[str, p.Allowed]] = {
        "criterion": p.one_of("gini", "entropy", "log_loss"),
        "max_depth": p.NONE | p.whole(1),
        "min_samples_split": p.whole(2) | p.real(0.0, 1.0, "(]", ints=False),
        "min_samples_leaf": p.whole(1) | p.real(0.0, 1.0, "()", ints=False),
        "min_weight_fraction_leaf": p.real(0.0, 0.5),
        "max_features": (
            p.NONE | p.one_of("sqrt", "log2") | p.whole(1) | p.real(0.0, 1.0, "(]", ints=False)
        ),
        "max_leaf_nodes": p.NONE | p.whole(2),
        "min_impurity_decrease": p.real(0.0, math.inf, "[)"),
        "ccp_alpha": p.real(0.0, math.inf, "[)"),
        "monotonic_cst": p.NONE | p.ARRAY_LIKE,
        "categorical_features": p.CATEGORICAL_FEATURES,
        "categorical_split": p.one_of("subset", "ordered"),
        "random_state": p.RANDOM_STATE,
        "n_jobs": p.N_JOBS,
        "verbose": p.BOOLEAN | p.whole(0),
    }
    criterion: str
    max_features: float | str | None
    class_weight: Any
    ccp_alpha: float
    categorical_features: Any
    categorical_split: str
    random_state: Any
    n_jobs: int | None
    verbose: int

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Set an attribute for each of a constructor's arguments."""
        vars(self).update({name: arguments[name] for name in arguments if name != "self"})

    def encode(self, X: Any) -> Any:
        """Turn a table into the numbers that the trees split, for tools that read `tree_`.

        Categories become their codes, dates become numbers, and what is missing or unseen
        becomes NaN. The result is for shap and its like: `predict` takes the table itself.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray, or CSR matrix if `X` is sparse, of shape (n_rows, n_features)
        """
        return self._encode(X)

    @property
    def is_categorical_(self) -> np.ndarray | None:
        """A mask of the columns whose categories have no order, or None if there are none."""
        self._check_fitted()
        return self._schema.categorical

    def _code_categories(
        self, schema: Schema, matrix: Any, labels: Labels, weights: np.ndarray | None
    ) -> tuple[Schema, Any]:
        if self.categorical_split == "ordered":
            return order_categories(schema, matrix, labels, weights)
        return seen_categories(schema, matrix, weights)

    @contextmanager
    def _progress(self, total: int, unit: str) -> Iterator[Callable[[int], Any] | None]:
        """A function that tells a progress bar how much is done, or None unless `verbose`."""
        if not self.verbose:
            yield None
            return
        from tqdm import tqdm

        with tqdm(total=total, unit=unit, desc=type(self).__name__) as bar:

            def advance(done: int) -> None:
                with bar.get_lock():
                    bar.update(max(0, done - bar.n))

            yield advance

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = True
        return tags


class DecisionTreeClassifier(Cart, SingleTree, sklearn.tree.DecisionTreeClassifier):
    """A decision tree: for the same parameters and seed, scikit-learn's tree node for node.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits reduce. The last two are the same.
    splitter : {"best", "random"}, default="best"
        Whether a node tries every threshold of a feature, or one at random.
    max_depth : int, default=None
        The most splits on a path from the root.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split; a float is a share of all rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf; a float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the total weight in a leaf.
    max_features : int, float, "sqrt" or "log2", default=None
        How many features a node draws; None takes all.
    random_state : int or RandomState, default=None
        Seeds the order of the features, which settles ties, and random thresholds.
    max_leaf_nodes : int, default=None
        Grow the best splits first, up to this many leaves.
    min_impurity_decrease : float, default=0.0
        The least that a split must take off the whole tree's impurity.
    class_weight : dict, list of dicts or "balanced", default=None
        Multiplies each row's weight by its class's. A list has a dict for each output.
    ccp_alpha : float, default=0.0
        The cost of a leaf in minimal cost-complexity pruning.
    monotonic_cst : array-like of -1, 0 and 1, default=None
        For two classes: the direction that the second one's probability takes in each feature.
    categorical_features : "from_dtype", names, positions, a mask or None, default="from_dtype"
        The columns that hold categories. The default takes strings and categoricals.
    categorical_split : {"subset", "ordered"}, default="subset"
        Whether each node seeks the best subset of a column's categories, or they are put in
        order once and split as numbers. Only "ordered" leaves the model a `tree_`.
    n_jobs : int, default=None
        Threads for fitting and predicting; -1 takes every core. The tree does not depend on it.
    verbose : int, default=0
        Above 0, fitting shows a progress bar.

    Attributes
    ----------
    classes_ : ndarray, or a list of them for several outputs
    n_classes_ : int, or an ndarray for several outputs
    n_outputs_, n_features_in_, max_features_ : int
    feature_names_in_ : ndarray of str, where `X` had column names
    feature_importances_ : ndarray of shape (n_features,)
    is_categorical_ : ndarray of bool, or None
    tree_ : sklearn.tree._tree.Tree
        A copy for other tools to read, built on first use.
    """

    _allowed: ClassVar[dict[str, p.Allowed]] = Cart._allowed | {
        "splitter": p.one_of("best", "random"),
        "class_weight": p.NONE | p.one_of("balanced") | p.instance("a dict or list", dict, list),
    }
    _unlisted = frozenset({"tree_"})

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        categorical_split: str = "subset",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), default=None
            Rows of weight 0 are left out.
        check_input : bool, default=True
            False vouches that `X` needs no check. It is checked all the same, as that takes a few
            microseconds and keeps bad data from the compiled code.

        Returns
        -------
        self
        """
        self._validate_params()
        owner = type(self).__name__
        schema, matrix = read_features(X, self.categorical_features, owner)
        n_rows = matrix.shape[0]
        labels = read_labels(y, n_rows, owner)
        weights = read_sample_weight(sample_weight, n_rows)
        weights = class_weighted(self.class_weight, labels, weights)
        schema, matrix = self._code_categories(schema, matrix, labels, weights)
        grower = Grower(
            Recipe.of(self, self.splitter, schema, labels), matrix, labels.codes, weights
        )
        n_threads = p.count_threads(self.n_jobs)
        n_present = n_rows if weights is None else int(np.count_nonzero(weights))
        with self._progress(n_present, "row") as progress:
            tree = grower.one_tree(splitter_seed(self.random_state), n_threads, progress)
        max_features = count_features(self.max_features, schema.n_features)
        self._set_fitted(schema, labels.classes, _tree=tree, max_features_=max_features)
        return self

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree, and find the values of `ccp_alpha` at which it loses a branch.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. This estimator is not changed.

        Returns
        -------
        Bunch
            `ccp_alphas`, and the `impurities` of the leaves together at each.
        """
        model = copy.copy(self)
        model.ccp_alpha, model.random_state = 0.0, copy.deepcopy(self.random_state)
        alphas, impurities = pruning_path(model.fit(X, y, sample_weight)._tree)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self._predict(self._read(X, check_input))

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        return self._predict_proba(self._read(X, check_input))

    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self._apply(self._read(X, check_input))

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        return self._decision_path(self._read(X, check_input))

    def _read(self, X: Any, check_input: bool) -> Any:
        """Without `check_input`, an array holds what `encode` gives and has no names to check."""
        self._check_fitted()
        schema = self._schema
        if isinstance(X, np.ndarray):
            if not check_input:
                schema = Schema(schema.n_features)
            elif schema.names is not None and "feature_names_in_" not in vars(self):
                schema = replace(schema, names=None)  # a forest's trees take arrays too
        return schema.encode(X, type(self).__name__)

    @property
    def tree_(self) -> Any:
        """The tree as scikit-learn keeps it. Changes to it do not reach this model."""
        self._check_fitted()
        return self._derived("tree_", self._tree, self._sklearn_tree)

    def _sklearn_tree(self, tree: Tree) -> Any:
        if problem := subset_problem(tree, self._schema):
            raise AttributeError(f"This model has no tree_: {problem}")
        if problem := rounding_problem(tree, self._schema):
            warnings.warn(f"Tools that read tree_ may misread it: {problem}", stacklevel=4)
        return to_sk_tree(tree)

    def _restore(
        self, schema: Schema, classes: list[np.ndarray], trees: list[Tree], extras: dict[str, Any]
    ) -> None:
        super()._restore(schema, classes, trees, extras)
        self.max_features_ = p.stored(extras, "max_features_", p.whole(1))
        if p.stored(extras, "in_forest", p.BOOLEAN):
            self.classes_ = class_codes(classes)
            self.__dict__.pop("feature_names_in_", None)

    def _extras(self) -> dict[str, Any]:
        own = self.classes_ if self.n_outputs_ > 1 else [self.classes_]
        in_forest = own[0].dtype != self._classes[0].dtype or not all(
            map(np.array_equal, own, self._classes)
        )
        return {"max_features_": self.max_features_, "in_forest": in_forest}


class ExtraTreeClassifier(DecisionTreeClassifier, sklearn.tree.ExtraTreeClassifier):
    """An extremely randomized tree: for the same parameters and seed, scikit-learn's.

    It is a `DecisionTreeClassifier`, whose parameters and attributes it shares, with the defaults
    `splitter="random"` and `max_features="sqrt"`.
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        categorical_split: str = "subset",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())


def class_codes(classes: list[np.ndarray]) -> Any:
    """The `classes_` of a forest's tree: as in scikit-learn, places in the forest's `classes_`."""
    codes = [np.arange(len(labels), dtype=np.float64) for labels in classes]
    return codes if len(codes) > 1 else codes[0]


def subset_problem(tree: Tree, schema: Schema) -> str | None:
    """Why scikit-learn's `Tree` cannot hold this tree, if it cannot."""
    name = _first_column(tree, schema, Kind.SUBSET)
    return name and (
        f"it splits the column {name} by subsets of its categories, which scikit-learn's trees "
        'cannot hold. Fit with categorical_split="ordered", and give other tools model.encode(X).'
    )


def rounding_problem(tree: Tree, schema: Schema) -> str | None:
    """Why rounding to float32 changes this tree's predictions, if it does."""
    name = _first_column(tree, schema, Kind.EXACT)
    return name and (
        f"it splits the column {name} more finely than scikit-learn, which rounds to float32. "
        "Shift or rescale that column, as a number, so that float32 tells its values apart, "
        "and fit again."
    )


def _first_column(tree: Tree, schema: Schema, kind: Kind) -> str | None:
    features = tree.nodes["feature"][tree.nodes["kind"] == kind]
    return repr(schema.name(int(features[0]))) if len(features) else None
