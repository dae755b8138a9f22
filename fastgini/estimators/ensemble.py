"""A fitted forest: what it predicts and reports follows the list `estimators_`, edited or not."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from fastgini._data import Schema
from fastgini._tree.bootstrap import Bootstrap
from fastgini._tree.predict import Predictor
from fastgini._tree.storage import check_model
from fastgini._tree.tree import Tree
from fastgini.estimators import parameters as p
from fastgini.estimators.base import describe_fit, path_matrix
from fastgini.estimators.cart import Cart, DecisionTreeClassifier, class_codes
from fastgini.estimators.recipe import count_features

NOT_SAVED = "a model file holds nothing for each training row. Fit the forest again to have it."


class Ensemble(Cart):
    """A mixin for a model that averages the trees in `estimators_`.

    One kernel predicts for all of them if they read a table as the forest does. A list that was
    joined from other forests may not: then each tree is asked in turn.
    """

    _tree_class: ClassVar[type[DecisionTreeClassifier]]
    _unlisted = frozenset({"estimators_samples_"})
    #: The parameters that a forest hands down to its trees.
    estimator_params = tuple(name for name in Cart._allowed if name not in ("n_jobs", "verbose"))

    estimators_: list[Any]
    # What was drawn, under scikit-learn's names. A loaded model has None for all three.
    _n_samples: int | None
    _n_samples_bootstrap: int | None
    _sample_weight: np.ndarray | None

    @property
    def estimator(self) -> DecisionTreeClassifier:
        """An unfitted tree of the kind that this forest grows."""
        return self._tree_class()

    @property
    def estimator_(self) -> DecisionTreeClassifier:
        """An unfitted tree of the kind that this forest has grown."""
        self._check_fitted()
        return self.estimator

    def predict(self, X: Any) -> np.ndarray:
        if predictor := self._joint_predictor():
            matrix = self._encode(X)
            return self._labels_of(predictor.labels(matrix, self._threads_for(matrix)))
        return self._labels_of(np.column_stack([o.argmax(axis=1) for o in self._ask_each(X)]))

    def predict_proba(self, X: Any) -> Any:
        if predictor := self._joint_predictor():
            matrix = self._encode(X)
            return self._by_output(predictor.proba(matrix, self._threads_for(matrix)))
        return self._by_output(np.hstack(self._ask_each(X)))

    def apply(self, X: Any) -> np.ndarray:
        """Find the number of the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_trees)
        """
        if predictor := self._joint_predictor():
            matrix = self._encode(X)
            return predictor.leaves(matrix, self._threads_for(matrix)).astype(np.intp)
        return np.column_stack([member.apply(X) for member in self.estimators_])

    def decision_path(self, X: Any) -> tuple[Any, np.ndarray]:
        """Mark the nodes that each row passes through, in all the trees.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        indicator : CSR matrix of shape (n_rows, n_nodes)
        start : ndarray of shape (n_trees + 1,)
            Tree i has the columns `start[i]:start[i + 1]`.
        """
        if predictor := self._joint_predictor():
            matrix = self._encode(X)
            leaves = predictor.leaves(matrix, self._threads_for(matrix))
            return path_matrix(predictor.trees, leaves), np.cumsum([0, *map(len, predictor.trees)])
        paths = [member.decision_path(X) for member in self.estimators_]
        return sparse.hstack(paths, "csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean of the trees' importances, scaled to add up to 1."""
        self._check_fitted()
        members = [getattr(member, "_tree", member) for member in self.estimators_]
        total = self._derived("importances", members, self._add_importances)
        return total / total.sum() if total.any() else total.copy()

    def _add_importances(self, members: list[Any]) -> np.ndarray:
        total = np.zeros(self.n_features_in_)
        for m in members:
            total += m.feature_importances() if isinstance(m, Tree) else m.feature_importances_
        return total

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """For each tree, the numbers of the rows that it drew."""
        self._check_fitted()
        if self._n_samples is None:
            raise AttributeError(f"This forest has no estimators_samples_: {NOT_SAVED}")
        if self._n_samples_bootstrap is None:
            return [np.arange(self._n_samples, dtype=np.int32) for _ in self.estimators_]
        bootstrap = Bootstrap(self._n_samples, self._n_samples_bootstrap, self._sample_weight)
        return [bootstrap.rows(member.random_state) for member in self.estimators_]

    @cached_property
    def oob_decision_function_(self) -> np.ndarray:
        """Each training row's probabilities, from the trees that did not draw it."""
        self._check_fitted()  # a fit that has them sets an attribute, which hides this one
        why = NOT_SAVED if "oob_score_" in vars(self) else "fit it with oob_score=True."
        raise AttributeError(f"This forest has no oob_decision_function_: {why}")

    def _joint_predictor(self) -> Predictor | None:
        """The predictor of all the trees, or None if some read a table in their own way."""
        self._check_fitted()
        try:
            trees = [member._tree for member in self.estimators_]
        except AttributeError:
            return None
        return self._derived("predictor", trees, self._join)

    def _join(self, trees: list[Tree]) -> Predictor | None:
        return Predictor(trees) if self._is_uniform() else None

    def _is_uniform(self) -> bool:
        if len(self.estimators_) == 0:
            raise ValueError("This forest has no trees: its estimators_ is empty.")
        if not all(isinstance(m, Cart) and m.__sklearn_is_fitted__() for m in self.estimators_):
            return False
        schemas = {id(m._schema): m._schema for m in self.estimators_}
        labels = {id(m._classes): m._classes for m in self.estimators_}
        return all(schema == self._schema for schema in schemas.values()) and all(
            [c.tolist() for c in classes] == [c.tolist() for c in self._classes]
            for classes in labels.values()
        )

    def _trees(self) -> list[Tree]:
        self._check_fitted()
        if not self._is_uniform():
            raise ValueError(
                "This forest's estimators_ holds trees that were fitted on other columns, "
                "categories or classes than it was, or by another library. It can predict, but "
                "not this. Keep the forests apart, or grow one with warm_start=True."
            )
        return [member._tree for member in self.estimators_]

    def _ask_each(self, X: Any) -> list[np.ndarray]:
        """For each output, the mean of the trees' own probabilities, matched by label."""
        totals: list[np.ndarray] = []
        for member in self.estimators_:
            proba = member.predict_proba(X)
            parts = proba if isinstance(proba, list) else [proba]
            totals = totals or [np.zeros((len(parts[0]), len(c))) for c in self._classes]
            for total, part, columns in zip(totals, parts, self._columns_of(member), strict=True):
                total[:, columns] += part
        return [total / len(self.estimators_) for total in totals]

    def _columns_of(self, member: Any) -> Iterator[np.ndarray]:
        """For each output, the places of a tree's classes among the forest's."""
        if isinstance(member, Cart):
            return map(places_in, self._classes, member._classes)
        return map(np.arange, np.atleast_1d(self.n_classes_))  # scikit-learn's trees hold places

    def _members(
        self, schema: Schema, classes: list[np.ndarray], trees: list[Tree], seeds: list[Any]
    ) -> list[DecisionTreeClassifier]:
        """An estimator for each tree, made by copying attributes: `clone` is slower than a fit."""
        kind = self._tree_class
        unfitted = kind(**{name: getattr(self, name) for name in self.estimator_params})
        shared = {**vars(unfitted), **describe_fit(schema, classes)}
        shared.pop("feature_names_in_", None)
        shared["classes_"] = class_codes(classes)
        shared["max_features_"] = count_features(self.max_features, schema.n_features)
        members = [kind.__new__(kind) for _ in trees]
        for member, tree, seed in zip(members, trees, seeds, strict=True):
            member.__dict__ = {**shared, "random_state": seed, "_tree": tree, "_cache": {}}
        return members

    def _extras(self) -> dict[str, Any]:
        self._trees()
        seeds = [member.random_state for member in self.estimators_]
        score = vars(self).get("oob_score_")
        return {
            "seeds": [int(seed) if p.is_whole(seed) else None for seed in seeds],
            "oob_score_": None if score is None else float(score),
        }

    def _restore(
        self, schema: Schema, classes: list[np.ndarray], trees: list[Tree], extras: dict[str, Any]
    ) -> None:
        seeds = p.stored(extras, "seeds", p.instance("a list", list))
        if not trees or len(seeds) != len(trees) or not all(map((p.NONE | p.SEED).test, seeds)):
            raise ValueError("a forest needs at least one tree, and a seed for each")
        score = p.stored(extras, "oob_score_", p.NONE | p.instance("a number", int, float))
        p.check_parameters(self, {"max_features": self._allowed["max_features"]})
        check_model(trees, schema, classes)
        self._set_fitted(
            schema,
            classes,
            estimators_=self._members(schema, classes, trees, seeds),
            **dict.fromkeys(["_n_samples", "_n_samples_bootstrap", "_sample_weight"]),
            **({} if score is None else {"oob_score_": score}),
        )


def places_in(known: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Where each of `labels` stands among a forest's `known` classes."""
    place = {label: index for index, label in enumerate(known.tolist())}
    if unknown := [label for label in labels.tolist() if label not in place]:
        raise ValueError(
            f"The classes {unknown[:5]} are not among this forest's classes_. "
            "Fit a new forest on rows of all the classes."
        )
    return np.array([place[label] for label in labels.tolist()], np.int32)
