"""Tables of every type become the same schema and numbers, or an error that names the cause."""

import datetime as dt
import decimal
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from fastgini._data import Feature, Schema, read_features

pytestmark = pytest.mark.filterwarnings("error")
LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table]
DAY = 86_400


def read(X, categorical_features="from_dtype"):
    return read_features(X, categorical_features, "Model")


def encode(schema, X):
    return schema.encode(X, "Model")


def mixed_columns(repeats):
    columns = {
        "text": ["b", None, "a"],
        "whole": [1, None, 3],
        "real": [0.1, np.inf, None],
        "flag": [True, None, False],
        "day": [dt.date(1970, 1, 2), None, dt.date(1969, 12, 31)],
        "moment": [dt.datetime(1970, 1, 1, 0, 0, 1, 500), None, dt.datetime(1970, 1, 2)],
        "span": [dt.timedelta(hours=1), None, dt.timedelta(0)],
        "clock": [dt.time(0, 1), None, dt.time(2)],
        "money": [decimal.Decimal("1.5"), None, decimal.Decimal("2.0")],
        "empty": [None, None, None],
    }
    return {name: values * repeats for name, values in columns.items()}


MIXED_KINDS = [
    "category",
    "number",
    "number",
    "boolean",
    "date",
    "date",
    "duration",
    "duration",
    "number",
    "number",
]
MIXED_NUMBERS = [
    [1, 1, 0.1, 1, DAY, 1.0005, 3600, 60, 1.5, nan],
    [nan, nan, np.inf, *[nan] * 7],
    [0, 3, nan, 0, -DAY, DAY, 0, 7200, 2, nan],
]
HOLDERS = {
    "pandas": pd.DataFrame,
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "chunked": lambda columns: pa.Table.from_batches(pa.table(columns).to_batches(2)),
    "batch": pa.RecordBatch.from_pydict,
}


@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize("holder", HOLDERS)
def test_frames_as_loaded_give_one_schema(holder, repeats):
    columns = mixed_columns(repeats)
    with np.errstate(invalid="ignore"):
        frame = HOLDERS[holder](columns)
    schema, matrix = read(frame)
    assert schema == read(pd.DataFrame(columns))[0]
    assert [schema.feature(i).kind for i in range(10)] == MIXED_KINDS
    assert_array_equal(matrix, MIXED_NUMBERS * repeats)
    assert_array_equal(encode(schema, frame), matrix)
    assert_array_equal(encode(schema, frame[1:2]), matrix[1:2])


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_few_rows_without_times_are_encoded_as_many_are(holder):
    columns = {name: mixed_columns(60)[name] for name in ("text", "whole", "real", "flag")}
    with np.errstate(invalid="ignore"):
        frame = HOLDERS[holder](columns)
    schema, matrix = read(frame, ["whole"])
    for start, end in (0, 1), (1, 2), (0, 3), (0, 180):
        assert_array_equal(encode(schema, frame[start:end]), matrix[start:end])


@pytest.mark.parametrize("library", LIBRARIES)
def test_nulls_among_integers_and_booleans(library):
    whole, flag = [2**24 + 1, None], [True, None]
    for columns in {"a": whole}, {"b": flag}, {"a": whole, "b": flag}, {"a": [1, 2], "b": flag}:
        schema, matrix = read(library(columns))
        assert schema == read(pd.DataFrame(columns))[0]
        assert_array_equal(matrix.T, np.array(list(columns.values()), float))
        assert_array_equal(encode(schema, library(columns)), matrix)


def test_lists_and_object_arrays_of_mixed_rows():
    rows = list(zip(*mixed_columns(1).values(), strict=True))
    for X in rows, np.array(rows, object), pd.DataFrame(mixed_columns(1)).to_numpy():
        schema, matrix = read(X)
        assert [schema.feature(i).kind for i in range(10)] == MIXED_KINDS
        assert_array_equal(matrix, MIXED_NUMBERS)
    assert_array_equal(read([["a", 1], [nan, 2.5]])[1], [[0, 1], [nan, 2.5]])


@pytest.mark.parametrize("dtype", [str, bytes, object])
def test_a_table_of_nothing_but_strings_has_its_numbers_parsed(dtype):
    X = np.array([["a", "1.5"], ["b", ""], ["a", "-2e1"]], dtype)
    schema, matrix = read(X)
    assert schema.features == {0: Feature("category", ("a", "b"))}
    assert_array_equal(matrix, [[0, 1.5], [1, nan], [0, -20]])
    assert_array_equal(encode(schema, X), matrix)


def test_masked_and_structured_arrays():
    masked = np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]])
    for X in masked, masked.astype(float), masked.astype(object), masked.astype(str):
        schema, matrix = read(X)
        assert_array_equal(matrix, [[1, nan], [3, 4]])
        assert_array_equal(encode(schema, X), matrix)
    schema, matrix = read(np.array([("x", 1.5), ("w", 2)], [("kind", "U1"), ("size", "f8")]))
    assert schema.names == ("kind", "size")
    assert_array_equal(matrix, [[1, 1.5], [0, 2]])


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "f2", "f4", "f8"])
def test_plain_arrays_are_not_copied(dtype, tmp_path):
    base = (np.arange(24).reshape(6, 4) % 5).astype(dtype)
    np.save(tmp_path / "X.npy", base)
    for X in base, base[::-2, 1:], np.asfortranarray(base), np.load(tmp_path / "X.npy", "r"):
        schema, matrix = read(X)
        assert type(matrix) is np.ndarray and np.shares_memory(matrix, X)
        assert np.shares_memory(encode(schema, X), X)
    assert np.shares_memory(read(pd.DataFrame(base, copy=False))[1], base)


def test_buffers_that_the_core_cannot_read_are_converted():
    values = np.arange(6.0).reshape(3, 2)
    unaligned = np.frombuffer(b"." + values.tobytes(), offset=1).reshape(3, 2)
    for X in values.astype(">f8"), values.astype(">i2"), values.astype(np.longdouble), unaligned:
        schema, matrix = read(X)
        for result in matrix, encode(schema, X):
            assert result.dtype.isnative and result.flags.aligned and result.itemsize <= 8
            assert_array_equal(result, values)


@pytest.mark.parametrize("library", LIBRARIES)
def test_copies_are_float32_only_where_that_is_exact(library):
    for other in [True, False], [1, 2], ["a", "b"]:
        assert read(library({"a": [0.5, nan], "b": other}))[1].dtype == np.float32
        assert_array_equal(read(library({"a": [0.1, 1e300], "b": other}))[1][:, 0], [0.1, 1e300])
    X = library({"a": np.float32([1, 2]), "b": np.int32([2**24 + 1, 0])})
    assert read(X)[1][0, 1] == 2**24 + 1
    assert read(library({"a": [1, 2], "b": [True, False]}))[0].features == {1: Feature("boolean")}


@pytest.mark.parametrize(
    "X",
    [
        np.array([[2**60], [2**60 + 1]]),
        np.array([[2**64 - 1], [2**64 - 2]], np.uint64),
        [[2**60, 0.5], [2**60 + 1, 0.5]],
        [[2**80], [None], [2**80 + 1]],
        pd.DataFrame({0: [-(2**60), -(2**60) - 1], 1: [0.5, 1.5]}),
        pd.DataFrame({0: pd.array([2**60, None, 2**60 + 1], "Int64")}),
        pl.DataFrame({"0": [2**60, None, 2**60 + 1]}),
        pl.DataFrame({"0": [2**60, 2**60 + 1], "1": [0.5, 1.5]}),
        np.array([[1_800_000_000 * 10**9], [1_800_000_000 * 10**9 + 1]], "M8[ns]"),
    ],
)
def test_values_that_float64_would_merge_are_refused(X):
    with pytest.raises(ValueError, match=r"Column '?0'? holds .* cannot tell apart"):
        read(X)
    assert len(read(X, [0])[0].feature(0).levels) == 2


def test_large_values_that_stay_apart_are_taken():
    assert_array_equal(read(np.array([[2**60], [2**61], [2**60]]))[1].T, [[2**60, 2**61, 2**60]])
    ticks = np.array([[1_800_000_000 * 10**9], [1_800_000_000 * 10**9 + 1000]], "M8[ns]")
    assert np.diff(read(ticks)[1].ravel()) > 0


def test_categoricals_keep_their_declared_levels():
    plain = pd.Categorical(["lo", "hi", None], ["lo", "mid", "hi"])
    frame = pd.DataFrame({"plain": plain, "ordered": plain.as_ordered()})
    for X in frame, pa.Table.from_pandas(frame):
        schema, matrix = read(X)
        assert schema.feature(0) == Feature("category", ("lo", "mid", "hi"))
        assert schema.feature(1) == Feature("ordinal", ("lo", "mid", "hi"))
        assert_array_equal(schema.categorical, [True, False])
        assert_array_equal(matrix, [[0, 0], [2, 2], [nan, nan]])
    types = {"plain": pl.Categorical, "ordered": pl.Enum(["lo", "mid", "hi"])}
    polars = pl.DataFrame({name: ["lo", "hi", None] for name in types}, types)
    assert read(polars)[0].features == {0: Feature("category", ("hi", "lo")), 1: schema.feature(1)}
    assert_array_equal(encode(schema, polars), matrix)


def test_categories_are_matched_by_label():
    schema, _ = read(pd.DataFrame({"x": pd.Categorical(list("abcabc"))}))
    for values in pd.Categorical(["c"]), pd.Categorical(["c"], ["z", 7, "c"]), ["c"]:
        assert encode(schema, pd.DataFrame({"x": values})) == 2
    binned = pd.DataFrame({"x": pd.cut([1, 5, 9], 3), "p": pd.period_range("2020", periods=3)})
    schema, matrix = read(binned)
    assert_array_equal(encode(schema, binned.astype({"x": object})), matrix)


def test_listed_columns_by_name_position_or_mask():
    frame = pd.DataFrame({"zip": [30.0, nan, 10.0], "text": list("aba"), "n": [1, 2, 3]})
    polars = pl.DataFrame({"zip": [30, None, 10], "text": list("aba"), "n": [1, 2, 3]})
    for listed in ["zip"], [0], np.array([True, False, False]), frame.columns[:1], {"zip"}:
        schema, matrix = read(frame, listed)
        assert repr(schema) == repr(read(polars, listed)[0])
        assert schema.feature(0).levels == (10, 30)
        assert_array_equal(matrix, [[1, 0, 1], [nan, 1, 2], [0, 0, 3]])


def test_a_categorical_of_numbers_that_is_not_listed_is_numbers():
    frame = pd.DataFrame({"x": pd.Categorical([30, 10, None])})
    for listed in None, []:
        schema, matrix = read(frame, listed)
        assert not schema.features
        assert_array_equal(matrix.T, [[30, 10, nan]])
        assert_array_equal(encode(schema, frame), matrix)


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        (["nope"], "'nope'"),
        ([2], "from 0 to 1"),
        ([0.5], "whole numbers"),
        ([True], "mask of length 1"),
        ("text", "must be a list"),
        (None, "Column 'text' holds categories"),
    ],
)
def test_bad_categorical_features(listed, message):
    with pytest.raises(ValueError, match=message):
        read(pd.DataFrame({"text": ["a", "b"], "n": [1, 2]}), listed)


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_id_is_refused_unless_listed(library):
    ids = [f"user{i}" for i in range(101)]
    with pytest.raises(ValueError, match="Column 'id' has 101 different strings"):
        read(library({"id": ids}))
    assert len(read(library({"id": ids}), ["id"])[0].feature(0).levels) == 101
    assert len(read(library({"id": ids * 2}))[0].feature(0).levels) == 101
    assert len(read(library({"id": ids[1:]}))[0].feature(0).levels) == 100


@pytest.mark.parametrize(
    ("values", "odd"),
    [
        (["1", "2", "?"], r"'\?'"),
        (["1.5", "2", "n/a", " "], "'n/a'"),
        (["1.5", "2.5", "<0.1"], "'<0.1'"),
        ([*"12345678", "oops"], "'oops'"),
        ([1, 2, "?"], r"'\?'"),
        ([1, 2, "three"], "'three'"),
        (["1.5", "2.5"], ""),
        ([*map(str, range(500)), "?"], r"'\?'"),
    ],
)
def test_numbers_read_as_strings_are_refused_unless_listed(values, odd):
    frame = pd.DataFrame({"size": values})
    with pytest.raises(ValueError, match=f"Column 'size' looks like numbers.*{odd}"):
        read(frame)
    assert set(read(frame, ["size"])[0].feature(0).levels) == set(values)


@pytest.mark.parametrize("values", [["2", "3", "4", "5more"], ["10001", "07030"], ["a", "?"]])
def test_categories_that_only_resemble_numbers_are_taken(values):
    assert read(pd.DataFrame({"x": values}))[0].feature(0).levels == tuple(sorted(values))


def test_unseen_categories_are_missing_and_a_batch_of_them_warns():
    schema, _ = read(pd.DataFrame({"x": ["a", "b"]}))
    assert np.isnan(encode(schema, pd.DataFrame({"x": ["z"] * 19}))).all()
    assert np.isnan(encode(schema, pd.DataFrame({"x": ["z", "a"] * 10}))).sum() == 10
    assert np.isnan(encode(schema, pd.DataFrame({"x": [None] * 30}))).all()
    with pytest.warns(UserWarning, match="Column 'x'.* 11 of 20 rows: 'A'") as caught:
        encode(schema, pd.DataFrame({"x": ["A"] * 11 + ["a"] * 9}))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_row_of_nones_converts_whatever_the_kinds(library):
    schema, _ = read(pd.DataFrame(mixed_columns(1)))
    for missing in None, nan:
        assert np.isnan(encode(schema, library({name: [missing] for name in schema.names}))).all()


def test_dates_are_the_same_in_any_unit_and_zone():
    dates = pd.Series(pd.to_datetime(["2024-03-01 10:00:00.123", "1931-01-01 00:00:00.007", None]))
    schema, matrix = read(pd.DataFrame({"t": dates}))
    for unit in "ms", "us", "ns":
        assert_array_equal(encode(schema, pd.DataFrame({"t": dates.dt.as_unit(unit)})), matrix)
    assert schema.feature(0).describe(matrix[0, 0]) == dates[0]

    zoned = pd.DataFrame({"t": dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")})
    with pytest.raises(ValueError, match="'t' held dates without a time zone"):
        encode(schema, zoned)
    for X in zoned, zoned.astype(object), pl.from_pandas(zoned), pa.Table.from_pandas(zoned):
        assert read(X)[0].feature(0) == Feature("date", utc=True)
        assert_array_equal(read(X)[1], matrix)
    assert Feature("date", utc=True).describe(matrix[0, 0]) == zoned["t"][0]


def test_far_dates_do_not_overflow_beside_nanoseconds():
    near, far = pd.Timestamp("1970-01-02").as_unit("ns"), dt.datetime(9999, 1, 1)
    schema, matrix = read([[near], [far]])
    assert [schema.feature(0).describe(seconds) for seconds in matrix[:, 0]] == [near, far]
    with pytest.raises(ValueError, match="Column 0 has both nanoseconds and centuries"):
        read([[near + pd.Timedelta(1, "ns")], [far]])


def test_objects_in_place_of_the_frame_convert():
    frame = pd.DataFrame(mixed_columns(1))
    schema, matrix = read(frame)
    with pytest.warns(UserWarning, match="X does not have valid feature names, but Model"):
        assert_array_equal(encode(schema, frame.to_numpy()), matrix)


@pytest.mark.parametrize(
    ("then", "now", "message"),
    [
        (["10001", "10002"], [10001], "had strings as its categories.*10001"),
        (pd.Categorical([1, 2]), ["1"], "had numbers as its categories"),
        ([1.5, 2.5], ["3", "?"], r"held numbers at fit.*'\?'"),
        ([dt.date(2020, 1, 1)], [5], "held dates at fit, but now holds numbers"),
        ([dt.date(2020, 1, 1)], ["2020-01-01"], "held dates at fit"),
        ([1, 2], [dt.date(2020, 1, 1)], "held numbers at fit, but now holds dates"),
        ([True, False], ["yes"], "held booleans"),
    ],
)
def test_a_changed_kind_is_refused_by_name(then, now, message):
    schema, _ = read(pd.DataFrame({"zip": then}))
    with pytest.raises(ValueError, match=f"Column 'zip' {message}"):
        encode(schema, pd.DataFrame({"zip": now}))


def test_a_column_that_was_empty_at_fit_may_hold_anything():
    schema, _ = read(pd.DataFrame({"note": [nan, nan], "n": [1.0, 2.0]}))
    assert_array_equal(encode(schema, pd.DataFrame({"note": ["late"], "n": [3]})), [[nan, 3]])


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("names", "message"),
    [("bac", "same order.*\n.*'b', 'a'"), ("ab", "now missing:\n- c"), ("abcd", "time:\n- d")],
)
def test_columns_at_predict_must_match(library, names, message):
    schema, _ = read(library({name: [1] for name in "abc"}))
    with pytest.raises(ValueError, match=message):
        encode(schema, library({name: [1] for name in names}))


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([1, 2], ValueError, "Reshape your data"),
        (pd.Series([1, 2]), ValueError, "Reshape your data"),
        (None, ValueError, "Expected 2D array"),
        (np.zeros((2, 2, 2)), ValueError, "dim 3"),
        (np.zeros((0, 2)), ValueError, r"0 sample\(s\)"),
        (pd.DataFrame(index=[1]), ValueError, r"0 feature\(s\)"),
        ([[1, 2], [3]], ValueError, "differ in length"),
        ([[10**400, 1]], ValueError, "Column 0 holds an integer beyond"),
        ([[1j, 2]], ValueError, "Complex data not supported"),
        ([[1j, None]], ValueError, "Complex data not supported"),
        (np.array([[{}, 1]]), TypeError, "Column 0 holds a dict.*argument must be"),
        (pl.DataFrame({"x": [[1]]}), TypeError, "Column 'x' holds a list"),
        (pl.DataFrame({"x": [1]}).lazy(), TypeError, "Collect"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "more than one column named 'a'"),
        (pd.DataFrame([[1, 2]], columns=["a", 1]), TypeError, "string names"),
        (np.broadcast_to(np.int64(0), (2**31, 2)), ValueError, "at most 2,147,483,647"),
        (np.broadcast_to(np.int64(0), (2**20, 2**24)), ValueError, "at most 16,777,215"),
    ],
)
def test_bad_tables_are_refused_at_fit_and_at_predict(X, error, message):
    with pytest.raises(error, match=message):
        read(X)
    if "'x'" not in message:
        with pytest.raises(error, match=message):
            encode(Schema(2), X)


def test_a_schema_survives_json_and_pickle():
    columns = mixed_columns(1) | {"odd": [1.5, np.inf, "x"], "yes": [True, False, True]}
    schema, _ = read(pd.DataFrame(columns), ["odd", "yes", "day", "whole"])
    stored = json.dumps(schema.to_json(), allow_nan=False)
    assert repr(Schema.from_json(json.loads(stored))) == repr(schema)
    assert pickle.loads(pickle.dumps(schema)) == schema


@pytest.mark.parametrize(
    "damage",
    [
        {"n_features": 0},
        {"n_features": True},
        {"names": ["a"]},
        {"names": ["a", "a"]},
        {"features": {}},
        {"features": [[2, Feature("boolean").to_json()]]},
        {"features": [[0, Feature("category").to_json()]]},
        {"features": [[0, Feature("category", ("a", "a")).to_json()]]},
        {"features": [[0, Feature("category", ([],)).to_json()]]},
        {"features": [[0, Feature(["date"]).to_json()]]},
        {"blank": [[0]]},
        {"more": 1},
    ],
)
def test_a_damaged_schema_is_refused(damage):
    with pytest.raises(ValueError, match="damaged"):
        Schema.from_json(Schema(2).to_json() | damage)


def test_flights_is_the_same_from_pandas_and_polars(shared):
    path = shared / "data" / "flights.csv.gz"
    (schema, matrix), (other_schema, other) = read(pd.read_csv(path)), read(pl.read_csv(path))
    assert schema == other_schema and np.array_equal(matrix, other, equal_nan=True)
