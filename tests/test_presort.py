"""The presorted table against np.unique, and the bootstrap against RandomState."""

import numpy as np
import pytest
from scipy import sparse

from fastgini._core.seeds import bootstrap_counts, first_draws
from fastgini._core.table import Table


def columns(rng, n):
    normal = rng.normal(size=n)
    X = np.column_stack(
        [
            normal,
            normal.round(1),
            rng.integers(0, 3000, n),
            np.where(rng.random(n) < 0.9, 0, normal),
            np.where(rng.random(n) < 0.2, np.nan, normal),
            rng.choice([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1], n),
            1 + normal * 1e-14,
            np.append(1e300, normal[1:] * 1e-300),
            np.full(n, np.nan),
            np.zeros(n),
        ]
    )
    return X


@pytest.mark.parametrize("n", [1, 2, 21, 300, 70_000])
@pytest.mark.parametrize("form", ["C", "F", "float32", "float16", "swapped", "sparse"])
@pytest.mark.parametrize("rounding", ["never", "always"])
@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
def test_ranks_and_values_are_those_of_unique(n, form, rounding):
    X = columns(np.random.default_rng(n), n)
    X = X.astype({"swapped": ">f8", "float32": "f4", "float16": "f2"}.get(form, "f8"))
    given = {"F": np.asfortranarray, "sparse": sparse.csc_array}.get(form, np.asarray)(X)
    table = Table(given, rounding)
    table.release()
    for feature, column in enumerate(X.astype("f4" if rounding == "always" else "f8").T):
        values = np.unique(column[~np.isnan(column)])
        np.testing.assert_array_equal(table.values(feature), values)
        np.testing.assert_array_equal(table.ranks(feature), np.searchsorted(values, column))


def test_first_draws_are_random_states():
    seeds = [0, 1, 42, 2**31 - 2, 2**32 - 1]
    expected = [np.random.RandomState(seed).randint(0, 2**31 - 1) for seed in seeds]
    assert first_draws(np.array(seeds)).tolist() == expected


@pytest.mark.parametrize("n", [1, 2, 5, 64, 65, 5000])
@pytest.mark.parametrize("draws", [1, 312, 9000])
def test_bootstrap_is_random_states(n, draws):
    expected = np.random.RandomState(n).randint(0, n, draws)
    assert np.array_equal(bootstrap_counts(n, n, draws), np.bincount(expected, minlength=n))
    rng = np.random.default_rng(n)
    for p in np.ones(n), rng.random(n) ** 9 * (rng.random(n) < 0.6) + (np.arange(n) == n // 2):
        p = p / p.sum()
        cdf = p.cumsum()
        expected = np.random.RandomState(n).choice(n, draws, p=p)
        counts = bootstrap_counts(n, n, draws, cdf / cdf[-1])
        assert np.array_equal(counts, np.bincount(expected, minlength=n))
