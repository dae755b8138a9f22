"""Tables as people load them, through the estimators."""

import datetime as dt
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastgini as fg

pytestmark = pytest.mark.filterwarnings("error")
SETTINGS = {
    "DecisionTreeClassifier": {"random_state": 0},
    "ExtraTreeClassifier": {"random_state": 0},
    "RandomForestClassifier": {"n_estimators": 5, "random_state": 0},
    "ExtraTreesClassifier": {"n_estimators": 5, "random_state": 0},
    "ID3Classifier": {},
    "C45Classifier": {},
}


@pytest.fixture(params=SETTINGS)
def make(request):
    return lambda **more: getattr(fg, request.param)(**SETTINGS[request.param] | more)


def csv_with_gaps(n_rows=1200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "city": rng.choice(["Oslo", "Lima", "北京", "Pune"], n_rows),
            "count": pd.array(rng.integers(9, size=n_rows)),
            "price": rng.normal(size=n_rows).round(2),
            "paid": pd.array(rng.random(n_rows) < 0.5),
            "when": pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.permutation(n_rows), "min"),
            "note": None,
        }
    )
    score = frame["city"].isin(["Oslo", "Pune"]) + frame["price"] + frame["when"].dt.hour / 10
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    frame["y"] = np.array(["low", "mid", "high"])[np.digitize(score, [1, 2])]
    return frame.to_csv(index=False).encode()


def test_pandas_polars_and_arrow_give_one_model(make):
    text = csv_with_gaps()
    nulls = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    frames = [
        pd.read_csv(io.BytesIO(text), parse_dates=["when"]),
        pd.read_csv(io.BytesIO(text), parse_dates=["when"]).convert_dtypes(),
        pl.read_csv(text, try_parse_dates=True),
        pyarrow.csv.read_csv(io.BytesIO(text), convert_options=nulls),
    ]
    tables = [f.drop(columns="y") if isinstance(f, pd.DataFrame) else f.drop(["y"]) for f in frames]
    models = [make().fit(X, frame["y"]) for X, frame in zip(tables, frames, strict=True)]
    expected = models[0].predict_proba(tables[0])
    assert models[0].score(tables[0], frames[0]["y"]) > 0.7
    for model in models:
        for X in tables:
            assert_array_equal(model.predict_proba(X), expected)
            assert_array_equal(model.predict_proba(X[7:8]), expected[7:8])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(tables[0]), expected)


@pytest.mark.parametrize("how", ["subset", "ordered"])
def test_a_stump_parts_the_middle_category_from_the_others(how):
    X = pd.DataFrame({"x": pd.Categorical(list("abcabc"))})
    model = fg.DecisionTreeClassifier(max_depth=1, categorical_split=how).fit(X, [1, 0, 1] * 2)
    assert model.score(X, [1, 0, 1] * 2) == 1
    assert model.predict(pd.DataFrame({"x": pd.Categorical(["c"])})) == 1
    assert model.predict(pd.DataFrame({"x": pd.Categorical(["b"])})) == 0


def test_an_unseen_category_is_missing_and_a_batch_of_them_warns(make):
    X = pd.DataFrame({"x": list("aaabbc") * 5})
    model = make().fit(X, [0, 0, 0, 1, 1, 0] * 5)
    unseen, missing = model.predict_proba(pd.DataFrame({"x": ["z", None]}))
    assert_array_equal(unseen, missing)
    with pytest.warns(UserWarning, match="Column 'x' has categories that were unseen"):
        model.predict(pd.DataFrame({"x": X["x"].str.upper()}))


@pytest.mark.parametrize("how", ["subset", "ordered"])
def test_for_cart_a_level_without_weighted_rows_is_unseen(how):
    X = pd.DataFrame({"x": pd.Categorical(["a", "b", None, "w"], list("abwz"))})
    model = fg.DecisionTreeClassifier(categorical_split=how)
    model.fit(X, [0, 1, 2, 0], sample_weight=[1, 1, 1, 0])
    assert model.predict(pd.DataFrame({"x": ["a", "b", "w", "z"]})).tolist() == [0, 1, 2, 2]


@pytest.mark.parametrize("values", [[f"id{i}" for i in range(120)], ["1.5", "2", "?"] * 40])
def test_ids_and_numbers_read_as_strings_are_refused_unless_listed(make, values):
    X, y = pd.DataFrame({"odd": values}), [0, 1, 1] * 40
    with pytest.raises(ValueError, match=r"Column 'odd'.*categorical_features"):
        make().fit(X, y)
    assert len(make(categorical_features=["odd"]).fit(X, y).predict(X)) == 120


def test_types_that_drift_at_predict(make):
    days = [dt.datetime(2026, 1, 1 + i) for i in range(24)]
    X = pd.DataFrame({"zip": ["10001", "10002"] * 12, "day": days})
    model = make().fit(X, [0] * 12 + [0, 1] * 6)
    expected = model.predict_proba(X)
    assert_array_equal(model.predict_proba(X.astype({"day": "M8[s]"})), expected)
    with pytest.warns(UserWarning, match="feature names"):
        assert_array_equal(model.predict_proba(X.to_numpy()), expected)
    assert_allclose(model.predict_proba(pd.DataFrame({"zip": [None], "day": [None]})).sum(), 1)
    with pytest.raises(ValueError, match="Column 'zip'"):
        model.predict(X.astype({"zip": int}))
    for other in X[["day", "zip"]], X[["day"]], X.assign(zipper=1):
        with pytest.raises(ValueError, match="zip"):
            model.predict(other)


@pytest.mark.parametrize("step", ["1ms", "1s", "1D"])
def test_close_timestamps_are_told_apart(step):
    X = pd.DataFrame({"t": pd.date_range("2027-01-01", periods=40, freq=step)})
    model = fg.DecisionTreeClassifier().fit(X, np.arange(40) >= 17)
    assert model.get_n_leaves() == 2 and model.score(X, np.arange(40) >= 17) == 1


def test_labels_of_each_kind(make):
    X = np.repeat([[0.0], [1.0]], 10, axis=0)
    for pair in ["no", "yes"], [False, True], ["one", "one"]:
        y = np.repeat(pair, 10).tolist()
        for held in y, pd.Series(y), pd.Categorical(y), pl.Series(y):
            model = make().fit(X, held)
            assert model.predict(X).tolist() == y and model.score(X, held) == 1
    for odd, cause in (np.nan, "NaN"), (None, "None"), (0.5, "continuous"):
        with pytest.raises(ValueError, match=cause):
            make().fit(X, [0] * 19 + [odd])
