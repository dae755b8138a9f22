"""Read a tree, draw it, or take it elsewhere as rules or SQL."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from importlib.util import find_spec
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO

import numpy as np

from fastgini._core.records import Kind
from fastgini._render.boxes import MAX_LEVELS, Style, readable_depth
from fastgini._render.dot import to_dot
from fastgini._render.outline import Outline, Subject
from fastgini._render.rules import to_rules
from fastgini._render.sql import to_sql
from fastgini._render.text import to_text
from fastgini._render.words import Words
from fastgini.splits import best_split, split_table
from fastgini.splits.node import read_criterion, read_node

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastgini._render.splitplot import Column

#: Of `export_text`'s indent, which each line repeats for each level.
MAX_SPACING = 100
#: In points. Drawing far larger glyphs exhausts memory.
MAX_FONTSIZE = 1000


def export_text(
    model: Any,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    output: int | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int | None = None,
    show_weights: bool = False,
    show_missing: bool = True,
) -> str:
    """Write a tree as indented text.

    Parameters
    ----------
    model : fitted tree
        Any of fastgini's single trees, such as `forest.estimators_[0]`.
    feature_names : sequence of str, optional
        Names in place of those of the fitted columns.
    class_names : sequence, optional
        Names in place of the labels, in the order of `classes_`.
    output : int, optional
        The output to show. A model of several outputs needs it.
    max_depth : int or None, default=10
        The levels of splits to show; a line says what lies below. None shows all.
    spacing : int, default=3
        The width of each level of indentation, up to 100.
    decimals : int, optional
        Round thresholds to this many decimals. By default each has as few as separate the rows.
    show_weights : bool, default=False
        List the weight of each class in each leaf.
    show_missing : bool, default=True
        Say where missing values go.

    Returns
    -------
    str
    """
    _check_whole("spacing", spacing, 1, MAX_SPACING)
    _check_flags(show_weights=show_weights, show_missing=show_missing)
    outline = _outline(_subject(model, feature_names, class_names, output), max_depth)
    _check_whole("decimals", decimals, 0, optional=True)
    return to_text(Words(outline, decimals, show_missing), spacing, show_weights)


def export_graphviz(
    model: Any,
    out_file: str | os.PathLike[str] | TextIO | None = None,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    output: int | None = None,
    max_depth: int | None = None,
    precision: int | None = None,
    show_missing: bool = True,
    filled: bool = True,
    rounded: bool = True,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    leaves_parallel: bool = False,
    special_characters: bool = False,
    fontname: str = "helvetica",
) -> str | None:
    """Write a tree in Graphviz's dot language.

    Parameters
    ----------
    model : fitted tree
    out_file : path or text file, optional
        Where to write it; a path is written as UTF-8. By default the text is returned.
    feature_names, class_names, output, show_missing
        As in `export_text`.
    max_depth : int, optional
        The levels of splits to show. By default, all.
    precision, filled, rounded, impurity, node_ids, proportion
        As in `plot_tree`.
    rotate : bool, default=False
        Grow the tree from left to right.
    leaves_parallel : bool, default=False
        Put all leaves on one level.
    special_characters : bool, default=False
        Write "≤" for "<=".
    fontname : str, default="helvetica"

    Returns
    -------
    str, or None if `out_file` is given
    """
    outline = _outline(_subject(model, feature_names, class_names, output), max_depth)
    _check_whole("precision", precision, 0, optional=True)
    style = Style(filled, rounded, impurity, node_ids, proportion)
    _check_flags(**style._asdict(), show_missing=show_missing, rotate=rotate)
    _check_flags(leaves_parallel=leaves_parallel, special_characters=special_characters)
    if not isinstance(fontname, str):
        raise ValueError(f"fontname must be a str, not {fontname!r}.")
    words = Words(outline, precision, show_missing, "≤" if special_characters else "<=", MAX_LEVELS)
    dot = to_dot(words, style, fontname, rotate, leaves_parallel)
    if out_file is None:
        return dot
    if isinstance(out_file, str | os.PathLike):
        Path(out_file).write_text(dot, encoding="utf-8")
    else:
        out_file.write(dot)
    return None


def plot_tree(
    model: Any,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    output: int | None = None,
    max_depth: int | Literal["auto"] | None = "auto",
    precision: int | None = None,
    show_missing: bool = True,
    filled: bool = True,
    rounded: bool = True,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    ax: Axes | None = None,
    fontsize: float | None = None,
) -> Axes:
    """Draw a tree with matplotlib.

    Parameters
    ----------
    model : fitted tree
    feature_names, class_names, output, show_missing
        As in `export_text`.
    max_depth : int, "auto" or None, default="auto"
        The levels of splits to show. "auto" shows as many as stay readable, and None all.
    precision : int, optional
        Round thresholds to this many decimals. By default each has as few as separate the rows.
    filled : bool, default=True
        Colour each node by its class, more strongly the purer it is.
    rounded : bool, default=True
        Round the corners of the boxes.
    impurity : bool, default=True
        Show each node's impurity.
    node_ids : bool, default=False
        Show each node's number, as `apply` gives it.
    proportion : bool, default=False
        Show a node's rows as a share of all rows.
    ax : matplotlib Axes, optional
        By default the current axes if they are empty, or else a new figure of a size that fits.
    fontsize : float, optional
        In points. By default the text is scaled to the axes.

    Returns
    -------
    matplotlib Axes
    """
    subject = _subject(model, feature_names, class_names, output)
    outline = _outline(subject, readable_depth(subject.tree) if max_depth == "auto" else max_depth)
    _check_whole("precision", precision, 0, optional=True)
    style = Style(filled, rounded, impurity, node_ids, proportion)
    _check_flags(**style._asdict(), show_missing=show_missing)
    if not (fontsize is None or (isinstance(fontsize, Real) and 0 < fontsize <= MAX_FONTSIZE)):
        raise ValueError(f"fontsize must be None, or from 0 to {MAX_FONTSIZE}, not {fontsize!r}.")
    _need_matplotlib("plot_tree")
    from fastgini._render.plot import draw_tree

    words = Words(outline, precision, show_missing, "≤", MAX_LEVELS)
    return draw_tree(words, style, ax, fontsize)


def plot_splits(
    X: Any,
    y: Any,
    feature: int | str = 0,
    *,
    criterion: str = "gini",
    sample_weight: Any = None,
    min_samples_leaf: int = 1,
    ax: Axes | None = None,
) -> Axes:
    """Plot the impurity at every threshold of one column, over the values of each class.

    Parameters
    ----------
    X : array or frame of shape (n_rows, n_features), or one column
    y : array-like of shape (n_rows,)
    feature : int or str, default=0
        The position or name of an ordered column.
    criterion, sample_weight, min_samples_leaf
        As in `best_split`.
    ax : matplotlib Axes, optional
        As in `plot_tree`. Axes for the classes' values are taken from its lower part.

    Returns
    -------
    matplotlib Axes
        Those of the impurity.
    """
    _need_matplotlib("plot_splits")
    from fastgini._render.splitplot import draw_splits

    criterion = read_criterion(criterion)
    column, weights = _read_column(X, y, feature, sample_weight)
    search = column.values, column.labels, criterion, weights
    best = best_split(*search, min_samples_leaf=min_samples_leaf)
    if best is None:
        raise ValueError(
            f"Column {column.name!r} has no split to plot: the rows have one class or one value, "
            "or are too few for min_samples_leaf."
        )
    table = split_table(*search, min_samples_leaf=min_samples_leaf)
    return draw_splits(column, table, best, criterion, ax)


def export_rules(
    model: Any,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    output: int | None = None,
    stops: bool = False,
) -> list[dict[str, Any]]:
    """List a rule for each leaf, as records that `pandas.DataFrame` accepts.

    Parameters
    ----------
    model : fitted tree
    feature_names, class_names, output
        As in `export_text`.
    stops : bool, default=False
        For ID3, add a rule for each inner node at which missing and unseen values stop.

    Returns
    -------
    list of dict
        With the keys "node", "rule" (in words), "class", "support" (the training weight),
        "confidence" (the class's probability) and "conditions". A row meets a rule if it meets
        each condition: a dict of "feature", "position", "missing" (whether a missing value meets
        it), and what a present value must be: "above", "at_most", "in" or "not_in".
    """
    _check_flags(stops=stops)
    return to_rules(Words(Outline(_subject(model, feature_names, class_names, output))), stops)


def export_sql(
    model: Any,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    output: int | None = None,
    shared: Literal["raise", "null"] = "raise",
) -> str:
    """Write a tree's predicted class as one SQL expression, for SQLite and DuckDB alike.

    Parameters
    ----------
    model : fitted tree
    feature_names, class_names, output
        As in `export_text`.
    shared : {"raise", "null"}, default="raise"
        C4.5 shares a row with a missing or unseen value between branches, which the expression
        cannot do. "null" makes it give NULL for such a row.

    Returns
    -------
    str

    Raises
    ------
    ValueError
        If the tree has no such expression. The message names the cause.
    """
    if shared not in ("raise", "null"):
        raise ValueError(f"shared must be 'raise' or 'null', not {shared!r}.")
    return to_sql(Outline(_subject(model, feature_names, class_names, output)), shared == "null")


def _read_column(X: Any, y: Any, feature: Any, sample_weight: Any) -> tuple[Column, np.ndarray]:
    from fastgini._render.splitplot import Column

    node = read_node(
        "plot_splits",
        X,
        y,
        sample_weight,
        rows=None,
        features=[feature],
        min_samples_leaf=1,
        categorical_features="from_dtype",
    )
    schema, position = node.columns._schema, node.feature_list()[0]
    name, described = schema.name(position), schema.feature(position)
    if described.kind == "category":
        raise ValueError(
            f"Column {name!r} holds categories, which have no thresholds to plot. Make it an "
            "ordered categorical, or list its splits with split_table."
        )
    values = node.columns._values(position, node.rows)
    return Column(name, described, values, node.labels, node.classes), node.float_units()


def _subject(model: Any, feature_names: Any, class_names: Any, output: int | None) -> Subject:
    _check_single_tree(model)
    n_outputs = len(model._classes)
    _check_whole("output", output, 0, optional=True)
    if n_outputs > 1 if output is None else output >= n_outputs:
        choices = "output=0" + f" to output={n_outputs - 1}" * (n_outputs > 1)
        raise ValueError(
            f"An export shows one output, of this model's {n_outputs}: pass {choices}."
        )
    classes = model._classes[output or 0]
    if class_names is not None and not isinstance(class_names, bool):  # scikit-learn takes True
        classes = _one_for_each("class_names", class_names, len(classes), "classes")
    elif classes.dtype.kind not in "mM":  # these would become integers
        classes = classes.tolist()
    names = None
    if feature_names is not None:
        given = _one_for_each("feature_names", feature_names, model.n_features_in_, "features")
        names = [str(name) for name in given]
    tie_order = getattr(model, "_tie_order", None)
    named = model._named_thresholds() if hasattr(model, "_named_thresholds") else None
    return Subject(
        model._tree, model._schema, classes, output or 0, names, tie_order, _halved(model), named
    )


def _halved(model: Any) -> Kind | None:
    """The nodes whose thresholds have room for a shorter number, being midpoints of two rows."""
    from fastgini.estimators.id3 import ID3Classifier

    if isinstance(model, ID3Classifier):
        return Kind.EXACT
    return Kind.ROUNDED if getattr(model, "splitter", None) == "best" else None


def _check_single_tree(model: Any) -> None:
    from fastgini.estimators.base import SingleTree, TreeModel

    name = type(model).__name__
    if isinstance(model, SingleTree):
        return model._check_fitted()
    if isinstance(model, TreeModel):
        advice = "Pass one of its trees, such as model.estimators_[0]."
    elif hasattr(model, "steps"):
        advice = "Pass its last step, model[-1], with feature_names if earlier steps change them."
    elif hasattr(model, "best_estimator_"):
        advice = "Pass model.best_estimator_."
    else:
        advice = "A tree of scikit-learn's can be converted with fastgini.from_sklearn(model)."
    raise TypeError(f"An export shows one of fastgini's trees, not a {name}. {advice}")


def _outline(subject: Subject, max_depth: Any) -> Outline:
    _check_whole("max_depth", max_depth, 0, optional=True)
    return Outline(subject, max_depth)


def _one_for_each(parameter: str, given: Any, n: int, things: str) -> list[Any]:
    if isinstance(given, str | dict | set) or not isinstance(given, Iterable):
        raise TypeError(f"{parameter} must be a list, not a {type(given).__name__}.")
    names = [name.item() if isinstance(name, np.number | np.bool_) else name for name in given]
    if len(names) != n:
        raise ValueError(f"{parameter} has {len(names)} names, but the model has {n} {things}.")
    return names


def _check_whole(
    parameter: str, value: Any, lowest: int, highest: float = math.inf, optional: bool = False
) -> None:
    if optional and value is None:
        return
    if not (isinstance(value, Integral) and lowest <= int(value) <= highest):
        allowed = f"an int of at least {lowest}" + f" and at most {highest}" * (highest < math.inf)
        raise ValueError(f"{parameter} must be {allowed}{' or None' * optional}, not {value!r}.")


def _check_flags(**flags: Any) -> None:
    for parameter, value in flags.items():
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{parameter} must be True or False, not {value!r}.")


def _need_matplotlib(function: str) -> None:
    if find_spec("matplotlib") is None:
        raise ImportError(f"{function} needs matplotlib. Install it: pip install matplotlib")
