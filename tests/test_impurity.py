from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import mutual_info_score

import fastgini as fg

pytestmark = pytest.mark.filterwarnings("error")
WATERMELON = pd.read_csv(Path(__file__).parent / "data" / "watermelon.csv")
#: Information gain, intrinsic value, gain ratio and gini index.
WATERMELON_MEASURES = {
    "色泽": (0.108125, 1.579863, 0.068440, 0.427451),
    "根蒂": (0.142675, 1.402081, 0.101759, 0.422269),
    "敲声": (0.140781, 1.332820, 0.105627, 0.423529),
    "纹理": (0.380592, 1.446648, 0.263085, 0.277124),
    "脐部": (0.289159, 1.548565, 0.186727, 0.344538),
    "触感": (0.006046, 0.873981, 0.006918, 0.494118),
}


def measures(x, y, weights=None):
    return (
        fg.information_gain(x, y, weights),
        fg.intrinsic_value(x, weights),
        fg.gain_ratio(x, y, weights),
        fg.gini_index(x, y, weights),
    )


def test_impurity_of_labels_and_of_counts():
    y = list("aaaaaabbbc")
    assert fg.gini(y) == fg.gini(counts=[6, 3, 1]) == approx(0.54)
    assert fg.gini(counts=Counter(y)) == fg.gini(counts=pd.Series(y).value_counts()) == fg.gini(y)
    assert (fg.gini([True, False]), fg.entropy([True, False])) == (0.5, 1)
    assert repr((fg.gini(["a", "a"]), fg.entropy([7]), fg.entropy(counts=[0, 3]))) == (
        "(0.0, 0.0, 0.0)"
    )


@pytest.mark.parametrize("holder", [pd.Series, list, np.array, pd.Categorical, pl.Series])
@pytest.mark.parametrize("name", WATERMELON_MEASURES)
def test_watermelon_with_one_branch_per_value(name, holder):
    x, y = holder(WATERMELON[name].tolist()), holder(WATERMELON["好瓜"].tolist())
    assert measures(x, y) == approx(WATERMELON_MEASURES[name], abs=1e-6)


def test_watermelon_entropy_before_and_after_colour():
    y = WATERMELON["好瓜"]
    after = sum(len(part) / len(y) * fg.entropy(part) for _, part in y.groupby(WATERMELON["色泽"]))
    assert (fg.entropy(y), after) == approx((0.997503, 0.889377), abs=1e-6)
    assert fg.information_gain(WATERMELON["色泽"], y) == approx(fg.entropy(y) - after)


def test_score_features_gives_the_measures_of_categorical_columns():
    X, y = WATERMELON[list(WATERMELON_MEASURES)], WATERMELON["好瓜"]
    gain, _, ratio, index = np.array(list(WATERMELON_MEASURES.values())).T
    assert fg.score_features(X, y, "entropy") == approx(gain, abs=1e-6)
    assert fg.score_features(X, y, "gain_ratio") == approx(ratio, abs=1e-6)
    assert fg.score_features(X, y) == approx(fg.gini(y) - index, abs=1e-6)


@pytest.mark.parametrize("scale", [1, 1e-170, 1e160])
def test_weights_count_as_repeated_rows(scale):
    x, y, repeats = np.random.default_rng(0).integers(4, size=(3, 60))
    assert measures(x, y, repeats * scale) == approx(measures(x.repeat(repeats), y.repeat(repeats)))
    assert fg.gini(y, repeats * scale) == approx(fg.gini(y.repeat(repeats)))


def test_many_values_and_classes_need_no_full_table():
    x, y = np.random.default_rng(0).integers(100_000, size=(2, 200_000))
    assert fg.information_gain(x, y) == approx(mutual_info_score(x, y) / np.log(2))


def test_missing_values_are_a_branch_and_one_value_gains_nothing():
    for x in ["a", "a", None, np.nan], [1.0, 1.0, np.nan, np.nan], pd.array([1, 1, None, None]):
        assert measures(x, [0, 0, 1, 1]) == (1, 1, 1, 0)
    assert measures([5, 5], [0, 1]) == (0, 0, 0, 0.5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fg.information_gain([0.5, 0.7], [0, 1]), ValueError, "continuous.*best_split"),
        (lambda: fg.intrinsic_value([0.5, None]), ValueError, "continuous.*best_split"),
        (lambda: fg.gain_ratio([[1, 2]], [0]), ValueError, "score_features"),
        (lambda: fg.gini_index([1, 2], [0]), ValueError, "does not match"),
        (lambda: fg.gini([0.6, 0.4]), ValueError, "continuous"),
        (lambda: fg.gini([]), ValueError, "empty"),
        (lambda: fg.gini([[0, 1]]), ValueError, "one label for each row"),
        (lambda: fg.gini(counts=[0, 0]), ValueError, "counts"),
        (lambda: fg.gini(counts=[2, -1]), ValueError, "counts"),
        (lambda: fg.entropy([0], counts=[1]), TypeError, "either"),
        (lambda: fg.entropy(), TypeError, "either"),
    ],
)
def test_bad_input_names_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
