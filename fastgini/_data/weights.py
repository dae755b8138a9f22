"""Sample weights and class weights, and their conversion to whole numbers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastgini._data.labels import Labels
from fastgini._data.messages import some
from fastgini._data.sources import as_array

MAX_WHOLE_TOTAL = 2**31 - 1  # whole weights are summed in int32
#: Fractional weights are scaled to total under 2**51, which leaves room below 2**52 to round up.
FRACTIONAL_BITS = 51
SMALLEST_EXPONENT = -1074  # of a double


class Weights(NamedTuple):
    """Weights as whole numbers, whose sums are exact in any order."""

    units: np.ndarray | None  #: None if all are 1; int32 if whole; otherwise int64
    scale: float  #: the user's weight is `units * scale`
    total: float  #: of the units


def read_sample_weight(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Checked float64 weights. They may be the user's own array, so never write to them."""
    if sample_weight is None:
        return None
    weights = read_amounts(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    check_weight_shape(weights.shape, n_rows)
    _refuse_all_zero(weights, "sample_weight")
    return weights


def check_weight_shape(shape: tuple[int, ...], n_rows: int) -> None:
    if shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {shape}, expected {(n_rows,)}: one weight for each row."
        )


def read_amounts(amounts: Any, name: str) -> np.ndarray:
    """Numbers that are at least 0 and have a finite sum, as float64."""
    array = as_array(amounts, name)
    try:
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        numbers = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers, none missing: {error}.") from None
    if type(numbers) is not np.ndarray:
        numbers = np.ma.filled(numbers, np.nan)
    if not numbers.size:
        return numbers
    lowest, highest = numbers.item(numbers.argmin()), numbers.item(numbers.argmax())
    if not math.isfinite(highest):
        problem = "NaN" if math.isnan(highest) else "infinity"
        raise ValueError(f"Input {name} contains {problem}. Each must be a finite number.")
    if lowest < 0:
        raise ValueError(f"Negative values in data passed to {name}: {lowest}. Use 0 or more.")
    if math.isinf(highest * numbers.size):
        with np.errstate(over="ignore"):
            if np.isinf(numbers.sum()):
                raise ValueError(f"The sum of {name} is beyond float64. Scale them down.")
    return numbers


def _refuse_all_zero(weights: np.ndarray, name: str) -> None:
    if not weights[0] and not weights.any():
        raise ValueError(f"{name} leaves every row a weight of zero. At least one must be above 0.")


def class_weighted(
    class_weight: Any, labels: Labels, sample_weight: np.ndarray | None
) -> np.ndarray | None:
    """Each row's sample weight times the weights of its classes."""
    if class_weight is None:
        return sample_weight
    n_outputs = len(labels.classes)
    if isinstance(class_weight, list):
        if len(class_weight) != n_outputs:
            raise ValueError(
                "For multi-output, number of elements in class_weight should match number of "
                f"outputs. Got {len(class_weight)} element(s) while having {n_outputs} outputs."
            )
    elif isinstance(class_weight, Mapping) and n_outputs > 1:
        raise ValueError(
            "For multi-output, class_weight should be a list of dicts, or the string 'balanced'."
        )
    else:
        class_weight = [class_weight] * n_outputs
    factors = [
        _class_weights(rule, classes, codes, sample_weight).take(codes)
        for rule, classes, codes in zip(class_weight, labels.classes, labels.codes.T, strict=True)
    ]
    with np.errstate(over="ignore"):
        weights = math.prod(factors[1:], start=factors[0])
        if sample_weight is not None:
            weights *= sample_weight
    _refuse_all_zero(weights, "class_weight")
    return read_amounts(weights, "class_weight")


def _class_weights(
    rule: Any, classes: np.ndarray, codes: np.ndarray, sample_weight: np.ndarray | None
) -> np.ndarray:
    if isinstance(rule, str) and rule == "balanced":
        totals = np.bincount(codes, sample_weight, len(classes)).astype(np.float64)
        shares = np.count_nonzero(totals) * totals
        return np.divide(totals.sum(), shares, out=np.zeros(len(classes)), where=totals > 0)
    if not isinstance(rule, Mapping):
        raise ValueError(
            f"class_weight must be a dict, a list of dicts, 'balanced' or None; got {rule!r}."
        )
    names = classes.tolist()
    unweighted = [name for name in names if name not in rule]
    # A key for an absent class is usual in cross-validation; beside a class without one, a typo.
    if unweighted and len(names) - len(unweighted) < len(rule):
        known = set(names)
        raise ValueError(
            f"The classes, [{some(unweighted)}], are not in class_weight, whose keys "
            f"{some([key for key in rule if key not in known])} are not in y."
        )
    weights = read_amounts([rule.get(name, 1) for name in names], "class_weight")
    if weights.ndim != 1:
        raise ValueError("class_weight must have one number for each class.")
    return weights


def whole_weights(weights: np.ndarray | None, n_rows: int) -> Weights:
    """Whole weights stay as they are. Equal ones become 1. All others are scaled and rounded."""
    if weights is None:
        return Weights(None, 1.0, float(n_rows))
    total, highest = float(weights.sum()), float(weights.max())
    if total <= MAX_WHOLE_TOTAL and highest.is_integer():
        units = weights.astype(np.int32)
        if (units == weights).all():
            return Weights(None if highest == 1 and total == n_rows else units, 1.0, total)
    positive = weights > 0
    n_positive = np.count_nonzero(positive)
    if np.count_nonzero(weights == highest) == n_positive:
        ones = None if n_positive == n_rows else positive.astype(np.int32)
        return Weights(ones, highest, float(n_positive))
    # A power of two rounds nothing that it can avoid: halves and quarters keep their ties.
    exponent = max(math.frexp(total)[1] - FRACTIONAL_BITS, SMALLEST_EXPONENT)
    scale = math.ldexp(1.0, exponent)
    with np.errstate(over="ignore"):  # NumPy 1.26 reports one in vector lanes that it does not use
        units = np.maximum(np.rint(weights / scale).astype(np.int64), positive)
    return Weights(units, scale, float(units.sum()))
