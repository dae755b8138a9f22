"""Fitted trees and forests, to and from scikit-learn's own classes."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
from sklearn.utils.validation import check_is_fitted

from fastgini._data import Schema
from fastgini._sktree import NUMERIC_ONLY, from_sk_tree, to_sk_tree
from fastgini._tree.storage import check_tree
from fastgini._tree.tree import Tree
from fastgini.estimators import cart, forest

#: Each class with its twin; subclasses come before their bases.
TWINS = (
    (cart.ExtraTreeClassifier, sklearn.tree.ExtraTreeClassifier),
    (cart.DecisionTreeClassifier, sklearn.tree.DecisionTreeClassifier),
    (forest.RandomForestClassifier, sklearn.ensemble.RandomForestClassifier),
    (forest.ExtraTreesClassifier, sklearn.ensemble.ExtraTreesClassifier),
)
#: What a fitted forest keeps of its training rows, under the same names in both libraries.
ROW_ATTRIBUTES = ("_n_samples", "_n_samples_bootstrap", "_sample_weight", *forest.OOB_ATTRIBUTES)


def to_sklearn(model: Any) -> Any:
    """Copy a fitted tree or forest into scikit-learn's class of the same name.

    The copy predicts the same, and its pickle loads without fastgini. It takes numbers only:
    give it `model.encode(X)` if the table has categories or dates.

    Parameters
    ----------
    model : DecisionTreeClassifier, ExtraTreeClassifier, RandomForestClassifier or \
            ExtraTreesClassifier of fastgini

    Returns
    -------
    The fitted scikit-learn estimator.

    Raises
    ------
    ValueError
        If a split is by a subset of categories, or finer than float32.
    """
    twin = next((theirs for ours, theirs in TWINS if isinstance(model, ours)), None)
    if twin is None:
        raise TypeError(_wrong_type("to_sklearn", "fastgini", model))
    model._check_fitted()
    parameters = _shared_parameters(model, twin)
    if isinstance(model, cart.DecisionTreeClassifier):
        return _sklearn_tree(model, twin, parameters)
    model._trees()  # refuses a list that was joined from unlike forests
    result = twin(**parameters)
    vars(result).update(_fitted_attributes(model, ROW_ATTRIBUTES), estimator_=result.estimator)
    if model._n_samples is None:  # a loaded model knows nothing of its rows
        del result._n_samples, result._n_samples_bootstrap, result._sample_weight
    kind = type(result.estimator)
    names = list(_shared_parameters(result.estimator, kind))
    result.estimators_ = [
        _sklearn_tree(member, kind, {name: getattr(member, name) for name in names})
        for member in model.estimators_
    ]
    return result


def from_sklearn(model: Any) -> Any:
    """Copy a fitted scikit-learn tree or forest into fastgini's class of the same name.

    The copy predicts the same, sooner and in less memory, and can be exported and saved.

    Parameters
    ----------
    model : DecisionTreeClassifier, ExtraTreeClassifier, RandomForestClassifier or \
            ExtraTreesClassifier of scikit-learn

    Returns
    -------
    The fitted fastgini estimator.

    Raises
    ------
    ValueError
        If the model has scikit-learn's categorical features, a criterion object or negative
        weights.
    """
    twins = next(((ours, theirs) for ours, theirs in TWINS if isinstance(model, theirs)), None)
    if twins is None:
        raise TypeError(_wrong_type("from_sklearn", "scikit-learn", model))
    check_is_fitted(model)
    if isinstance(model, cart.Cart):
        return copy.deepcopy(model)
    if getattr(model, "is_categorical_", None) is not None:
        raise ValueError(
            "from_sklearn cannot take over scikit-learn's categorical features. "
            "Fit a fastgini estimator on the frame itself."
        )
    result = twins[0](**_shared_parameters(model, twins[1]))
    names = getattr(model, "feature_names_in_", None)
    schema = Schema(model.n_features_in_, None if names is None else tuple(map(str, names)))
    classes = [np.array(c) for c in (model.classes_ if model.n_outputs_ > 1 else [model.classes_])]
    if isinstance(result, cart.DecisionTreeClassifier):
        extras = {"max_features_": model.max_features_, "in_forest": False}
        result._restore(schema, classes, [_tree_of(model)], extras)
    else:
        seeds = [member.random_state for member in model.estimators_]
        extras = {"seeds": seeds, "oob_score_": None}
        result._restore(schema, classes, list(map(_tree_of, model.estimators_)), extras)
        kept = {name: vars(model)[name] for name in ROW_ATTRIBUTES if name in vars(model)}
        result.__dict__.update(copy.deepcopy(kept))
    return result


def _wrong_type(function: str, library: str, model: Any) -> str:
    names = ", ".join(ours.__name__ for ours, _ in TWINS)
    found = f"{type(model).__module__}.{type(model).__name__}"
    return f"{function} takes one of {library}'s {names}. It was given a {found}."


def _shared_parameters(model: Any, sklearn_class: type) -> dict[str, Any]:
    """The parameters that mean the same in both libraries."""
    names = sklearn_class().get_params(deep=False).keys() - {"categorical_features"}
    return {name: copy.deepcopy(getattr(model, name)) for name in names}


def _fitted_attributes(model: Any, more: tuple[str, ...]) -> dict[str, Any]:
    names = ("classes_", "n_classes_", "n_outputs_", "n_features_in_", "feature_names_in_", *more)
    found = {name: copy.deepcopy(vars(model)[name]) for name in names if name in vars(model)}
    if model._schema.features:  # `encode` gives an array, which has no names
        found.pop("feature_names_in_", None)
    return found | NUMERIC_ONLY


def _sklearn_tree(
    model: cart.DecisionTreeClassifier, kind: type, parameters: dict[str, Any]
) -> Any:
    tree, schema = model._tree, model._schema
    if problem := cart.subset_problem(tree, schema) or cart.rounding_problem(tree, schema):
        raise ValueError(f"This model has no twin in scikit-learn: {problem}")
    result = kind(**parameters)
    vars(result).update(_fitted_attributes(model, ("max_features_",)), tree_=to_sk_tree(tree))
    return result


def _tree_of(model: Any) -> Tree:
    if not isinstance(model.criterion, str):
        raise ValueError('from_sklearn takes the criteria "gini" and "entropy", not objects.')
    criterion = "gini" if model.criterion == "gini" else "entropy"
    tree = from_sk_tree(model.tree_, criterion, model.monotonic_cst is not None)
    check_tree(tree)
    return tree
