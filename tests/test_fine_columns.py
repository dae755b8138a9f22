"""Which columns are fine, against the rule written out plainly."""

import numpy as np
import pytest
import sklearn.tree
from helpers import assert_same_tree, is_fine

import fastgini as fg
from fastgini._core.records import Kind


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("seed", range(120))
def test_a_column_is_split_exactly_if_and_only_if_it_is_fine(seed, splitter):
    rng = np.random.default_rng(seed)
    n = rng.choice([30, 400, 2500, 6000])
    column = rng.normal(size=n) * 10.0 ** rng.integers(-5, 7) + rng.choice([0, 0, 40.7, 1e6])
    if seed % 3 == 0:  # a cluster too tight for float32
        size = max(2, int(n * rng.choice([0.004, 0.03])))
        column[:size] = rng.random(size) * 10.0 ** rng.integers(-20, -5)
    if seed % 5 == 0:
        column[-3:] = np.nan
    column = column.astype(rng.choice(["f4", "f8"]))
    model = fg.DecisionTreeClassifier(splitter=splitter, max_depth=1, random_state=seed)
    y = np.arange(n) == np.nanargmin(column)
    kind = model.fit(np.tile(column[:, None], 1 + 2000 // n), y)._tree.nodes["kind"][0]
    if np.nanmin(column) < np.nanmax(column):
        assert kind == (Kind.EXACT if is_fine(column) else Kind.ROUNDED)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(
    "values",
    [
        [-np.inf, np.inf],
        [-np.inf, 0, 5e-324, 1, np.inf],
        [-1.7e308, 1.7e308],
        [1, np.nextafter(1, 2), 1e300],
    ],
)
def test_extreme_values_are_told_apart(values, splitter):
    X, y = np.array(values)[:, None], np.arange(len(values))
    for seed in range(5):
        model = fg.DecisionTreeClassifier(splitter=splitter, random_state=seed).fit(X, y)
        assert np.array_equal(model.predict(X), y)


def test_a_few_rows_do_not_make_a_column_fine():
    X = np.float32([0.11111112, 0.11111111, 0.5, 0.7, 0.9])[:, None]
    data = X, [0, 1, 0, 1, 0], [1, 1, 0, 0, 0]
    assert is_fine(X[:2, 0]) and not is_fine(X[:, 0])
    ours, theirs = (lib.DecisionTreeClassifier().fit(*data) for lib in (fg, sklearn.tree))
    assert_same_tree(ours, theirs)
