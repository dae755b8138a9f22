"""Labels, weights, and the order of categories that follows from them."""

import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.class_weight import compute_sample_weight

from fastgini._data import (
    class_weighted,
    limits,
    order_categories,
    ordering,
    read_features,
    read_labels,
    read_sample_weight,
    seen_categories,
    whole_weights,
)

pytestmark = pytest.mark.filterwarnings("error")


def labels_of(y):
    return read_labels(y, len(y), "Model")


@pytest.mark.parametrize("n_classes", [1, 3, 5000])
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u2", ">i4", "i8", "f2", "f8", "g", "U4", "U5", "S3", "S7", "S20", "M8[s]"]
)
def test_labels_are_numbered_as_numpy_numbers_them(dtype, n_classes):
    y = (np.random.default_rng(0).integers(n_classes, size=40_000) - 2).astype(dtype)[::2]
    classes, codes = np.unique(y, return_inverse=True)
    for labels in [labels_of(y), labels_of(y.astype(object))][: 1 + (dtype[0] in "?iUS")]:
        assert labels.codes.dtype == np.int32 and labels.n_classes == (len(classes),)
        assert_array_equal(labels.codes[:, 0], codes)
        assert_array_equal(labels.classes[0], classes)
    assert labels_of(y).classes[0].dtype == y.dtype


@pytest.mark.parametrize("repeats", [1, 500])
@pytest.mark.parametrize(
    "values", [["b", "a", "b"], [7, -1, 7], [True, False, True], [0.0, -1, -0.0]]
)
@pytest.mark.parametrize(
    "holder", [list, tuple, pd.Series, pd.Index, pd.array, pd.Categorical, pl.Series, pa.array]
)
def test_labels_in_any_holder(holder, values, repeats):
    labels = labels_of(holder(values * repeats))
    assert_array_equal(labels.codes.T, [[1, 0, 1] * repeats])
    assert labels.classes[0].tolist() == [values[1], values[0]]
    assert type(labels.classes[0].tolist()[0]) is type(values[0])


def test_declared_levels_several_outputs_and_enums():
    labels = labels_of(pd.Series(pd.Categorical(["yes", "no"], ["yes", "maybe", "no"])))
    assert labels.declared == ("yes", "maybe", "no") and list(labels.classes[0]) == ["no", "yes"]
    labels = labels_of(pd.DataFrame({"a": ["y", "x", "x"], "b": [1, 2, 3]}))
    assert labels.n_classes == (2, 3) and labels.codes.flags.c_contiguous
    assert_array_equal(labels.codes, [[1, 0], [0, 1], [0, 2]])
    Colour = enum.Enum("Colour", "RED BLUE")
    assert list(labels_of([Colour.RED, Colour.BLUE]).classes[0]) == [Colour.BLUE, Colour.RED]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1.0, nan], "contains NaN"),
        (["a", nan], "contains NaN"),
        (["a", None], "contains NaN, None"),
        (pd.array([1, None]), "contains NaN"),
        (pd.array(["a", None]), "contains NaN"),
        (pd.Categorical(["a", None]), "contains NaN"),
        (pl.Series([True, None]), "contains NaN"),
        (np.ma.array([1, 2], mask=[0, 1]), "contains NaN"),
        ([1, np.inf], "infinity"),
        ([1, 2.5], "Unknown label type: continuous.*2.5"),
        (np.array([1, 2.5], object), "continuous"),
        ([1, "1"], "mixes labels"),
        ([1j, 2], "Complex data"),
        ([1, 2, 3], "labels=3 does not match number of samples=2"),
        (np.zeros((2, 1, 1)), "y should be a 1d array"),
        (None, "requires y to be passed"),
    ],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y, 2, "Model")


def test_too_many_classes_or_categories_are_refused(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "classes", 2)
    monkeypatch.setitem(limits.LIMITS, "categories", 2)
    with pytest.raises(ValueError, match="y has 3 classes, and fastgini takes at most 2"):
        labels_of([1, 2, 3])
    with pytest.raises(ValueError, match="Column 0 has 3 categories"):
        read_features([["a"], ["b"], ["c"]], "from_dtype", "Model")


@pytest.mark.parametrize(
    "weights",
    [
        [3, -1],
        [1, nan],
        [1, None],
        [1, np.inf],
        [0, 0],
        [1e308, 1e308],
        [1],
        [[1], [1]],
        ["a", "b"],
        [1j, 1],
        pd.array([1, None]),
        np.ma.array([1, 2], mask=[0, 1]),
    ],
)
def test_bad_weights_are_refused_by_name(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        read_sample_weight(weights, 2)


def test_weights_in_any_holder():
    for weights in 2, [2, 2], pd.array([2, 2]), pl.Series([2, 2]), np.float16([2, 2]):
        assert read_sample_weight(weights, 2).tolist() == [2.0, 2.0]


def test_whole_weights_are_kept_and_equal_ones_become_one():
    units, scale, total = whole_weights(np.array([2.0, 0, 4]), 3)
    assert (units.dtype, units.tolist(), scale, total) == (np.int32, [2, 0, 4], 1, 6)
    for weight in 1, 0.1, 1 / 3, 1e-170, 1e160, 2.0**31:
        assert whole_weights(np.full(3, float(weight)), 3) == (None, weight, 3)
        assert whole_weights(np.array([weight, 0.0]), 2).units.tolist() == [1, 0]


@pytest.mark.parametrize("size", [1e-322, 1e-170, 1, 2**40, 1e300])
def test_fractional_weights_become_whole_with_an_exact_total(size):
    weights = np.append(np.random.default_rng(0).uniform(0.1, 1, 500) * size, [0, 5e-324])
    units, scale, total = whole_weights(weights, len(weights))
    assert units.dtype == np.int64 and total == sum(units.tolist()) < 2**52
    assert units[-2:].tolist() == [0, 1]
    assert_allclose(units[:-2] * scale, weights[:-2], rtol=1e-11)


@pytest.mark.parametrize(
    ("class_weight", "n_outputs"),
    [("balanced", 1), ({0: 2.5}, 1), ({0: 1, 1: 2, 2: 3, 9: 4}, 1), ([{1: 3}, {2: 0.1}], 2)],
)
def test_class_weights_are_scikit_learns(class_weight, n_outputs):
    y = np.random.default_rng(0).integers(3, size=(50, n_outputs))
    expected = compute_sample_weight(class_weight, y)
    assert_array_equal(class_weighted(class_weight, labels_of(y), None), expected)


def test_balanced_counts_the_sample_weights():
    weights = np.array([1.0, 1, 4, 4, 0])
    balanced = class_weighted("balanced", labels_of([0, 0, 1, 1, 2]), weights)
    assert balanced.tolist() == [2.5, 2.5, 2.5, 2.5, 0] and weights[2] == 4


@pytest.mark.parametrize(
    "class_weight", [{"A": 2}, {"a": -1}, {"a": 0, "b": 0}, {"a": "x"}, "even", [{}, {}]]
)
def test_bad_class_weights_are_refused_by_name(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        class_weighted(class_weight, labels_of(["a", "b"]), None)


def ordered_levels(x, y, weights=None):
    frame = pd.DataFrame({"x": x})
    schema, matrix = read_features(frame, "from_dtype", "Model")
    schema, matrix = order_categories(schema, matrix, labels_of(y), weights)
    assert_array_equal(matrix, schema.encode(frame, "Model"))
    return list(schema.feature(0).levels)


def test_two_classes_order_by_share_and_labels_break_ties():
    x = pd.Categorical([*"aabbccdd", None], list("zdcba"))
    y = [1, 1, 0, 1, 0, 0, 1, 0, 1]
    assert ordered_levels(x, y) == list("cbda")
    assert ordered_levels(x, y, np.array([0, 0, 1, 3, 1, 1, 1, 1, 1.0])) == list("cdb")


@pytest.mark.parametrize("max_dense", [0, ordering.MAX_DENSE_SHARES])
@pytest.mark.parametrize("weighted", [False, True])
def test_more_classes_order_by_the_first_principal_component(monkeypatch, max_dense, weighted):
    monkeypatch.setattr(ordering, "MAX_DENSE_SHARES", max_dense)
    rng = np.random.default_rng(1)
    x = rng.integers(12, size=3000) * rng.integers(1, 3, size=3000) % 12
    y = np.where(rng.random(3000) < (x * 5 % 12) / 15, 2, rng.integers(5, size=3000))
    weights = rng.random(3000) if weighted else None
    counts = np.bincount(x * 5 + y, weights).reshape(12, 5)
    shares = counts / counts.sum(axis=1, keepdims=True)
    component = np.linalg.eigh(np.cov(shares.T, aweights=counts.sum(axis=1)))[1][:, -1]
    expected = np.argsort(shares @ component * np.sign(component[2])).tolist()
    assert ordered_levels(pd.Categorical(x), y, weights) == expected
    assert ordered_levels(pd.Categorical(x), 4 - y, weights) == expected
    assert ordered_levels(pd.Categorical(x), np.c_[y, y], weights) == expected


def test_levels_without_weighted_rows_are_unseen():
    frame = pd.DataFrame({"x": pd.Categorical(["c", "a", "b", None], list("zcba"))})
    schema, matrix = read_features(frame, "from_dtype", "Model")
    schema, matrix = seen_categories(schema, matrix, np.array([1.0, 1, 0, 1]))
    assert schema.feature(0).levels == ("a", "c")
    assert_array_equal(matrix.T, [[1, 0, nan, nan]])
