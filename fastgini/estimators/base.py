"""What all estimators share: prediction, the fitted attributes and pickling."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from fastgini._core.records import Kind
from fastgini._data import Schema
from fastgini._tree.predict import Predictor, decision_paths
from fastgini._tree.storage import check_model
from fastgini._tree.tree import Tree
from fastgini.estimators.parameters import Allowed, check_parameters, count_threads

#: Fewer rows than this are predicted sooner than threads can be started.
MIN_ROWS_FOR_THREADS = 64
#: The fitted attributes that one fit may set and the next may not.
OPTIONAL = frozenset({"feature_names_in_", "oob_score_", "oob_decision_function_"})


class TreeModel:
    """A mixin for a model of one or more trees. It goes before scikit-learn's classes.

    `fit` calls `_validate_params()` first and `_set_fitted(...)` last, and sets nothing between
    the two, so that a fit that fails leaves the model as it was.
    """

    _allowed: ClassVar[Mapping[str, Allowed]] = {}
    #: Attributes that are too costly for `dir()`, whose every name a notebook evaluates.
    _unlisted: ClassVar[frozenset[str]] = frozenset()

    _schema: Schema
    #: The user's labels, for each output. A forest's trees have them here, and codes in `classes_`.
    _classes: list[np.ndarray]
    #: What is derived from the fitted model on first use. It is never pickled.
    _cache: dict[str, Any]
    classes_: Any
    n_classes_: Any
    n_outputs_: int
    n_features_in_: int

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class of each row.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
        """
        return self._predict(self._encode(X))

    def predict_proba(self, X: Any) -> Any:
        """Predict each class's probability, in the order of `classes_`.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or a list of them for several outputs
        """
        return self._predict_proba(self._encode(X))

    def predict_log_proba(self, X: Any) -> Any:
        """Predict the logarithm of each class's probability.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or a list of them for several outputs
        """
        proba = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(proba) if self.n_outputs_ == 1 else [np.log(part) for part in proba]

    def _predict(self, matrix: Any) -> np.ndarray:
        return self._labels_of(self._predictor().labels(matrix, self._threads_for(matrix)))

    def _predict_proba(self, matrix: Any) -> Any:
        return self._by_output(self._predictor().proba(matrix, self._threads_for(matrix)))

    def _leaves(self, matrix: Any) -> np.ndarray:
        return self._predictor().leaves(matrix, self._threads_for(matrix))

    def _labels_of(self, codes: np.ndarray) -> np.ndarray:
        if self.n_outputs_ == 1:
            return self.classes_.take(codes[:, 0])
        return np.column_stack([c.take(k) for c, k in zip(self.classes_, codes.T, strict=True)])

    def _by_output(self, proba: np.ndarray) -> Any:
        return proba if self.n_outputs_ == 1 else np.hsplit(proba, np.cumsum(self.n_classes_)[:-1])

    def _threads_for(self, matrix: Any) -> int:
        if matrix.shape[0] < MIN_ROWS_FOR_THREADS:
            return 1
        return count_threads(getattr(self, "n_jobs", 1))

    def _encode(self, X: Any) -> Any:
        self._check_fitted()
        return self._schema.encode(X, type(self).__name__)

    def _trees(self) -> list[Tree]:
        raise NotImplementedError

    def _predictor(self) -> Predictor:
        return self._derived("predictor", self._trees(), Predictor)

    def _derived(self, name: str, source: Any, derive: Callable[[Any], Any]) -> Any:
        """`derive(source)`, kept for as long as the source is the same tree or list of trees."""
        known, value = self._cache.get(name, (None, None))
        if source != known:
            value = derive(source)
            self._cache[name] = source, value
        return value

    def _validate_params(self) -> None:
        check_parameters(self, self._allowed)

    def _check_fitted(self) -> None:
        if "_schema" not in self.__dict__:
            check_is_fitted(self)

    def __sklearn_is_fitted__(self) -> bool:
        return "_schema" in self.__dict__

    def _set_fitted(self, schema: Schema, classes: list[np.ndarray], **attributes: Any) -> None:
        """Replace all that an earlier fit left, in one step that Ctrl-C cannot divide."""
        kept = {name: value for name, value in vars(self).items() if name not in OPTIONAL}
        self.__dict__ = kept | describe_fit(schema, classes) | attributes

    def __dir__(self) -> list[str]:
        names = object.__dir__(self)
        return [name for name in names if name not in self._unlisted and hasattr(self, name)]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_schema" in state:
            self._cache = {}


class SingleTree(TreeModel):
    """A mixin for a model of one tree."""

    _tree: Tree

    def apply(self, X: Any) -> np.ndarray:
        """Find the number of the node at which each row ends.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._apply(self._encode(X))

    def decision_path(self, X: Any) -> Any:
        """Mark the nodes that each row passes through.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        CSR matrix of shape (n_rows, n_nodes)
        """
        return self._decision_path(self._encode(X))

    def get_depth(self) -> int:
        """Count the splits on the longest path from the root to a leaf."""
        self._check_fitted()
        return self._derived("depth", self._tree, lambda tree: int(tree.depths().max()))

    def get_n_leaves(self) -> int:
        """Count the leaves, empty branches included."""
        self._check_fitted()
        return self._derived("n_leaves", self._tree, self._count_leaves)

    def _count_leaves(self, tree: Tree) -> int:
        nodes = tree.nodes
        if not len(tree.categories):
            return (len(nodes) + 1) // 2
        branching = nodes["kind"] == Kind.BRANCHES
        features, uses = np.unique(nodes["feature"][branching], return_counts=True)
        widths = [len(self._schema.feature(int(i)).levels or (False, True)) for i in features]
        empty = np.dot(uses, widths) - np.count_nonzero(branching[nodes["parent"][1:]])
        return int(np.count_nonzero(tree.is_leaf) + empty)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the impurity that the splits remove."""
        self._check_fitted()
        return self._derived("importances", self._tree, Tree.feature_importances).copy()

    def _apply(self, matrix: Any) -> np.ndarray:
        return self._leaves(matrix)[:, 0].astype(np.intp)

    def _decision_path(self, matrix: Any) -> Any:
        return path_matrix([self._tree], self._leaves(matrix))

    def _trees(self) -> list[Tree]:
        return [self._tree]

    def _extras(self) -> dict[str, Any]:
        """What a model file keeps besides the parameters, the schema, the classes and the trees."""
        return {}

    def _restore(
        self, schema: Schema, classes: list[np.ndarray], trees: list[Tree], extras: dict[str, Any]
    ) -> None:
        """Become the fitted model that a file describes."""
        if len(trees) != 1:
            raise ValueError(f"A {type(self).__name__} has one tree, not {len(trees)}.")
        check_model(trees, schema, classes)
        self._set_fitted(schema, classes, _tree=trees[0])

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_schema" in state:
            check_model([self._tree], self._schema, self._classes)


def describe_fit(schema: Schema, classes: list[np.ndarray]) -> dict[str, Any]:
    """The attributes that every fitted model has."""
    several = len(classes) > 1
    attributes = {
        "_schema": schema,
        "_classes": classes,
        "_cache": {},
        "classes_": classes if several else classes[0],
        "n_classes_": np.array([len(c) for c in classes]) if several else len(classes[0]),
        "n_outputs_": len(classes),
        "n_features_in_": schema.n_features,
    }
    if schema.names is not None:
        attributes["feature_names_in_"] = np.array(schema.names, object)
    return attributes


def path_matrix(trees: list[Tree], leaves: np.ndarray) -> Any:
    """The rows x nodes indicator of the paths that end at `leaves`."""
    indptr, indices = decision_paths(trees, leaves)
    as_array = get_config().get("sparse_interface") == "sparray"
    csr = sparse.csr_array if as_array else sparse.csr_matrix
    shape = len(leaves), sum(map(len, trees))
    return csr((np.ones(len(indices), np.intp), indices, indptr), shape=shape)
