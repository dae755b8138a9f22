"""Random forests and extra trees, with scikit-learn's parameters and results."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import sklearn.ensemble
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_random_state

from fastgini._data import (
    Labels,
    Schema,
    as_if_left_out,
    class_weighted,
    read_features,
    read_labels,
    read_sample_weight,
)
from fastgini._tree.bootstrap import Bootstrap, count_draws
from fastgini.estimators import parameters as p
from fastgini.estimators.bagging import grow_trees, out_of_bag
from fastgini.estimators.cart import Cart, DecisionTreeClassifier, ExtraTreeClassifier
from fastgini.estimators.ensemble import Ensemble, places_in
from fastgini.estimators.recipe import INT32_MAX, Recipe

OOB_ATTRIBUTES = ("oob_score_", "oob_decision_function_")


class Forest(Ensemble):
    """How both kinds of forest are fitted."""

    _allowed: ClassVar[dict[str, p.Allowed]] = Cart._allowed | {
        "n_estimators": p.whole(1),
        "bootstrap": p.BOOLEAN,
        "oob_score": p.BOOLEAN | p.Allowed("a callable", callable),
        "warm_start": p.BOOLEAN,
        "max_samples": p.NONE | p.whole(1) | p.real(0.0, math.inf, "()", ints=False),
        "class_weight": (
            p.NONE
            | p.one_of("balanced", "balanced_subsample")
            | p.instance("a dict or list", dict, list)
        ),
    }
    _splitter: ClassVar[str]
    n_estimators: int
    bootstrap: bool
    oob_score: Any
    warm_start: bool
    max_samples: float | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), default=None
            With `bootstrap`, rows are drawn in proportion to it. Rows of weight 0 are left out.

        Returns
        -------
        self
        """
        self._validate_params()
        kept = list(self.estimators_) if self.warm_start and self.__sklearn_is_fitted__() else []
        self._check_sizes(len(kept))
        schema, matrix, labels, weights = self._read_data(X, y, sample_weight, bool(kept))
        n_rows = len(labels.codes)
        recipe = Recipe.of(self, self._splitter, schema, labels)
        recipe.n_trees = int(self.n_estimators)
        if self.bootstrap:
            recipe.n_draws = count_draws(self.max_samples, n_rows, weights)
            recipe.balance_draws = self.class_weight == "balanced_subsample"
        if self.oob_score and len(labels.classes) > 1 and set(labels.n_classes) != {2}:
            raise ValueError(
                "The type of target cannot be used to compute OOB estimates: with several outputs, "
                "oob_score needs two classes in each."
            )

        members = kept + self._grow(recipe, schema, matrix, labels, weights, len(kept))
        results = {name: value for name, value in vars(self).items() if name in OOB_ATTRIBUTES}
        results = results if len(members) == len(kept) else {}
        if self.oob_score and recipe.n_draws and not results:
            trees = (self._trees() if kept else []) + [m._tree for m in members[len(kept) :]]
            seeds = [member.random_state for member in members]
            bootstrap = Bootstrap(n_rows, recipe.n_draws, weights)
            if self.categorical_split == "ordered":
                matrix = as_if_left_out(schema, matrix, labels, weights)
            proba = out_of_bag(trees, seeds, bootstrap, matrix, p.count_threads(self.n_jobs))
            results = self._score_out_of_bag(proba, labels.codes)
        self._set_fitted(
            schema,
            labels.classes,
            estimators_=members,
            _n_samples=n_rows,
            _n_samples_bootstrap=recipe.n_draws,
            _sample_weight=weights.copy() if self.bootstrap and weights is not None else None,
            **results,
        )
        return self

    def _check_sizes(self, n_kept: int) -> None:
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`: every tree takes every row. "
                "Set bootstrap=True, or max_samples=None."
            )
        if not self.bootstrap and self.oob_score:
            raise ValueError("Out of bag estimation only available if bootstrap=True.")
        if self.n_estimators < n_kept:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={n_kept} when warm_start is set, since trees are only added."
            )

    def _read_data(
        self, X: Any, y: Any, sample_weight: Any, resumed: bool
    ) -> tuple[Schema, Any, Labels, np.ndarray | None]:
        """The table, labels and weights. A resumed fit reads them as the earlier trees did."""
        owner = type(self).__name__
        if resumed:
            schema, matrix = self._schema, self._encode(X)
            matrix = matrix if isinstance(matrix, np.ndarray) else matrix.tocsc()
        else:
            schema, matrix = read_features(X, self.categorical_features, owner)
        labels = read_labels(y, matrix.shape[0], owner)
        if len(labels.classes) == 1 and len(getattr(y, "shape", None) or np.asarray(y).shape) == 2:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. It is read as one.",
                DataConversionWarning,
                stacklevel=3,
            )
        weights = self._weigh(labels, read_sample_weight(sample_weight, matrix.shape[0]))
        if resumed:
            labels = self._in_known_classes(labels)
        else:
            schema, matrix = self._code_categories(schema, matrix, labels, weights)
        in_float32 = getattr(sample_weight, "dtype", None) == np.float32
        if in_float32 and self.bootstrap and self.class_weight in (None, "balanced_subsample"):
            weights = np.asarray(weights, np.float32)  # the draws rest on how their shares round
        return schema, matrix, labels, weights

    def _weigh(self, labels: Labels, weights: np.ndarray | None) -> np.ndarray | None:
        if not isinstance(self.class_weight, str):
            return class_weighted(self.class_weight, labels, weights)
        if self.warm_start:
            warnings.warn(
                f"class_weight={self.class_weight!r} balances each fit's own rows, so with "
                "warm_start the trees may weigh the classes differently. Give a dict of weights.",
                stacklevel=4,
            )
        if self.bootstrap and self.class_weight == "balanced_subsample":
            return weights
        return class_weighted("balanced", labels, weights)

    def _in_known_classes(self, labels: Labels) -> Labels:
        known = self._classes
        if len(labels.classes) != len(known):
            raise ValueError(
                f"y has {len(labels.classes)} outputs, and the trees that warm_start keeps have "
                f"{len(known)}."
            )
        places = map(places_in, known, labels.classes)
        codes = np.column_stack(list(map(np.take, places, labels.codes.T)))
        return labels._replace(codes=codes, classes=known, n_classes=tuple(map(len, known)))

    def _grow(
        self,
        recipe: Recipe,
        schema: Schema,
        matrix: Any,
        labels: Labels,
        weights: np.ndarray | None,
        n_kept: int,
    ) -> list[DecisionTreeClassifier]:
        if n_kept == self.n_estimators:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.",
                stacklevel=3,
            )
            return []
        stream = check_random_state(self.random_state)
        seeds = stream.randint(INT32_MAX, size=self.n_estimators)[n_kept:].astype(np.int64)
        with self._progress(len(seeds), "tree") as progress:
            data = matrix, labels.codes, weights
            trees = grow_trees(recipe, data, seeds, self.n_jobs, progress)
        return self._members(schema, labels.classes, trees, seeds.tolist())

    def _score_out_of_bag(self, proba: np.ndarray, codes: np.ndarray) -> dict[str, Any]:
        scored = ~np.isnan(proba[:, 0])
        if not scored.all():
            warnings.warn(
                f"Some inputs do not have OOB scores: {np.count_nonzero(~scored)} rows were drawn "
                "by every tree. They are NaN in oob_decision_function_ and left out of oob_score_. "
                "More trees would score them.",
                stacklevel=3,
            )
        if codes.shape[1] > 1:
            proba = proba.reshape(len(codes), -1, 2).transpose(0, 2, 1)
        truth, predicted = codes[scored], proba.argmax(axis=1)[scored]
        if not scored.any():
            score = math.nan
        elif callable(self.oob_score):
            score = self.oob_score(truth.astype(np.float64), predicted)
        else:
            score = float((truth == predicted.reshape(truth.shape)).all(axis=1).mean())
        return {"oob_score_": score, "oob_decision_function_": proba}


class RandomForestClassifier(Forest, sklearn.ensemble.RandomForestClassifier):
    """A random forest: for the same parameters and seed, scikit-learn's tree for tree.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `DecisionTreeClassifier`.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many features a node draws; None takes all.
    max_leaf_nodes, min_impurity_decrease, ccp_alpha, monotonic_cst, categorical_features
        As for `DecisionTreeClassifier`.
    bootstrap : bool, default=True
        Whether each tree draws its own rows, with replacement.
    oob_score : bool or callable, default=False
        Score each row by the trees that did not draw it: by accuracy, or by
        `oob_score(y_true, y_pred)`, which is given places in `classes_`.
    n_jobs : int, default=None
        Threads for fitting and predicting; -1 takes every core. Under another joblib backend,
        its workers grow the trees. The forest does not depend on it.
    random_state : int or RandomState, default=None
        Seeds the trees.
    verbose : int, default=0
        Above 0, fitting shows a progress bar.
    warm_start : bool, default=False
        Keep the trees of the last fit, and add to them up to `n_estimators`.
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", default=None
        Multiplies each row's weight by its class's. The last balances each tree's own rows.
    max_samples : int or float, default=None
        The rows that each tree draws; a float is a share of the total weight, and None as many
        as there are.
    categorical_split : {"ordered", "subset"}, default="ordered"
        Whether a column's categories are put in order once and split as numbers, or each node
        seeks the best subset of them, which overfits more.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The trees. Predictions follow this list if it is edited.
    estimators_samples_ : list of ndarray
    classes_ : ndarray, or a list of them for several outputs
    n_classes_ : int, or an ndarray for several outputs
    n_outputs_, n_features_in_ : int
    feature_names_in_ : ndarray of str, where `X` had column names
    feature_importances_ : ndarray of shape (n_features,)
    is_categorical_ : ndarray of bool, or None
    oob_score_ : float
    oob_decision_function_ : ndarray of shape (n_rows, n_classes) or (n_rows, 2, n_outputs)
        NaN for a row that every tree drew.
    """

    _tree_class = DecisionTreeClassifier
    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        categorical_split: str = "ordered",
    ) -> None:
        self._keep(locals())


class ExtraTreesClassifier(Forest, sklearn.ensemble.ExtraTreesClassifier):
    """Extremely randomized trees: for the same parameters and seed, scikit-learn's tree for tree.

    A node tries one random threshold for each feature that it draws. The parameters and attributes
    are those of `RandomForestClassifier`, with the default `bootstrap=False`.
    """

    _tree_class = ExtraTreeClassifier
    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        categorical_split: str = "ordered",
    ) -> None:
        self._keep(locals())
