"""Pieces of errors and warnings."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

MAX_SHOWN = 5
PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def some(values: Sequence[Any]) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in values[:MAX_SHOWN])
    return shown + ", ..." * (len(values) > MAX_SHOWN)


def warn(message: str) -> None:
    """Warns at the line that called fastgini, so that each such line is told once."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def column_title(names: Sequence[str] | None, feature: int) -> str:
    return f"Column {feature if names is None else names[feature]!r}"


def name_mismatch(fitted: Sequence[str], given: Sequence[str]) -> str:
    """Says how the columns at predict differ from those at fit."""

    def listed(names: list[str]) -> str:
        shown = names[:MAX_SHOWN] + ["..."] * (len(names) > MAX_SHOWN)
        return "".join(f"- {name}\n" for name in shown)

    message = "The feature names should match those that were passed during fit.\n"
    extra, absent = sorted(set(given) - set(fitted)), sorted(set(fitted) - set(given))
    if extra:
        message += "Feature names unseen at fit time:\n" + listed(extra)
    if absent:
        message += "Feature names seen at fit time, yet now missing:\n" + listed(absent)
    if not extra and not absent:
        moved = [name for name, old in zip(given, fitted, strict=True) if name != old]
        message += "Feature names must be in the same order as they were in fit.\n"
        message += f"Out of place: {some(moved)}.\n"
    return message + "Select the columns of `feature_names_in_`, in that order."
