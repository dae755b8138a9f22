"""Keep a model in a file of arrays and JSON that runs no code when it is loaded."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

import fastgini
from fastgini._data import Schema
from fastgini._data.messages import warn
from fastgini._file import container
from fastgini._file.values import NotStorable, decode, encode
from fastgini._tree.storage import pack, unpack

ESTIMATORS = (
    "DecisionTreeClassifier",
    "ExtraTreeClassifier",
    "RandomForestClassifier",
    "ExtraTreesClassifier",
    "ID3Classifier",
    "C45Classifier",
)
#: What comes of using JSON that has another shape than the format's.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Save a fitted model, in a file that later releases and any scikit-learn can load.

    The file holds nothing for each training row. If saving fails, `path` is left as it was.

    Parameters
    ----------
    model : fitted tree or forest
        One of fastgini's own estimators; not a pipeline or another wrapper.
    path : str or path-like

    Warns
    -----
    UserWarning
        For a parameter that cannot be stored, such as a callable. It loads as its default.
    """
    name = type(model).__name__
    if name not in ESTIMATORS or type(model) is not getattr(fastgini, name):
        raise TypeError(_refusal(model))
    model._check_fitted()
    model._validate_params()  # as loading does
    extras = model._extras()
    try:
        classes = encode(list(model._classes))
    except NotStorable as error:
        raise TypeError(
            f"A model file cannot hold labels of the type {error}. Fit the model on strings or "
            "numbers, or keep it with pickle."
        ) from None
    header = {
        "estimator": name,
        "written_by": fastgini.__version__,
        "parameters": _parameters(model),
        "schema": model._schema.to_json(),
        "classes": classes,
        "extras": {key: encode(value) for key, value in extras.items()},
    }
    container.write(Path(path), header, pack(model._trees()))


def load(path: str | os.PathLike[str]) -> Any:
    """Load a model that `save` wrote. No code in the file is run, and all of it is checked.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    fitted tree or forest

    Raises
    ------
    ValueError
        If the file is damaged, of another kind, or of a newer format.
    """
    path = Path(path)
    try:
        return _build(*container.read(path))
    except container.NotReadable as error:
        raise ValueError(f"Cannot load {str(path)!r}: {error}.") from None
    except _MALFORMED as error:
        cause = str(error).rstrip(".") if isinstance(error, ValueError) else repr(error)
        raise ValueError(f"The model file {str(path)!r} is damaged: {cause}.") from error


def _refusal(model: Any) -> str:
    kind = type(model)
    if isinstance(model, str | os.PathLike):
        return "save takes the model first and the path second."
    if kind.__name__ in ESTIMATORS and kind.__module__.startswith("sklearn."):
        return f"This {kind.__name__} is scikit-learn's. Save fastgini.from_sklearn(model)."
    return (
        f"A model file holds one of fastgini's own estimators, not a {kind.__name__}. Save the "
        "tree or forest inside it, such as pipeline[-1] or search.best_estimator_, or keep the "
        "whole with pickle."
    )


def _parameters(model: Any) -> dict[str, Any]:
    stored = {}
    for name, value in model.get_params(deep=False).items():
        try:
            stored[name] = encode(value)
        except NotStorable as error:
            warn(
                f"The parameter {name!r} holds a {error}, which a model file cannot. The loaded "
                f"model will predict the same, with the default {name}: set it before a new fit."
            )
    return stored


def _build(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    if header["estimator"] not in ESTIMATORS:
        raise ValueError(f"it names the unknown estimator {header['estimator']!r}")
    parameters, extras = (
        {name: decode(value) for name, value in header[part].items()}
        for part in ("parameters", "extras")
    )
    model = getattr(fastgini, header["estimator"])(**parameters)
    model._validate_params()
    schema, classes = Schema.from_json(header["schema"]), list(decode(header["classes"]))
    for labels in classes:
        if not isinstance(labels, np.ndarray) or labels.ndim != 1:
            raise ValueError("its classes are not arrays")
    trees = unpack(arrays, schema.n_features, tuple(map(len, classes)))
    model._restore(schema, classes, trees, extras)
    return model
