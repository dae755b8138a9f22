import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from exported import by_duckdb, by_rules, by_sqlite, mixed_table, on_the_thresholds

import fastgini as fg
from fastgini._render.sql import MAX_NESTING, double

TREES = {
    "cart": lambda: fg.DecisionTreeClassifier(random_state=0),
    "shallow": lambda: fg.DecisionTreeClassifier(max_leaf_nodes=12, random_state=0),
    "ordered": lambda: fg.DecisionTreeClassifier(categorical_split="ordered", random_state=0),
    "random": lambda: fg.ExtraTreeClassifier(random_state=0),
    "id3": lambda: fg.ID3Classifier(),
}


def assert_exports_predict(model, frame):
    expected = model.predict(frame).tolist()
    sql = fg.export_sql(model)
    assert by_rules(fg.export_rules(model, stops=True), frame) == expected
    assert by_sqlite(sql, frame) == expected
    assert by_duckdb(sql, frame) == expected
    assert by_duckdb(sql, frame, keep_nan=True) == expected


def with_unseen(frame):
    frame = frame.copy()
    frame.loc[::7, "town"] = "Atlantis"
    frame.loc[::11, "size"] = "XL"
    frame.loc[::13, "real"] = np.inf
    frame.loc[::17, "tenths"] = -np.inf
    return frame


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", TREES)
def test_every_kind_of_column_on_and_beside_the_thresholds(kind, seed):
    X, y = mixed_table(seed)
    model = TREES[kind]().fit(X, y)
    fresh = with_unseen(mixed_table(seed + 100)[0])
    assert_exports_predict(
        model, pd.concat([on_the_thresholds(model, X), fresh], ignore_index=True)
    )


@pytest.mark.parametrize("kind", ["cart", "id3"])
def test_flights(shared, kind):
    flights = pd.read_csv(shared / "data/flights.csv.gz", skiprows=lambda i: i % 100)
    X, y = flights.iloc[:, :-1], flights.iloc[:, -1]
    model = TREES[kind]().fit(X[::2], y[::2])
    assert_exports_predict(model, on_the_thresholds(model, X))


def test_a_forests_tree_gives_the_forests_labels():
    X, y = mixed_table(0)
    forest = fg.RandomForestClassifier(1, random_state=0).fit(X, y)
    assert by_sqlite(fg.export_sql(forest.estimators_[0]), X) == forest.predict(X).tolist()
    assert by_rules(fg.export_rules(forest.estimators_[0]), X) == forest.predict(X).tolist()


def test_clipped_probabilities_decide_the_class():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"]), rng.integers(0, 2, 300)
    model = fg.DecisionTreeClassifier(monotonic_cst=[1, 0], random_state=0).fit(X, y)
    assert_exports_predict(model, X)
    confidence = {rule["node"]: rule["confidence"] for rule in fg.export_rules(model)}
    assert [confidence[n] for n in model.apply(X)] == model.predict_proba(X).max(axis=1).tolist()


def test_each_of_several_outputs():
    X, y = mixed_table(0)
    model = fg.DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, np.c_[y, y[::-1]])
    for output in 0, 1:
        expected = model.predict(X)[:, output].tolist()
        assert by_sqlite(fg.export_sql(model, output=output), X) == expected
    with pytest.raises(ValueError, match="output=0 to output=1"):
        fg.export_rules(model)


def test_the_declared_order_of_labels_breaks_ties():
    X = pd.DataFrame({"a": list("ppqq")})
    model = fg.ID3Classifier().fit(X, pd.Categorical(list("xyzz"), list("zyx")))
    assert model.predict(X)[0] == "y"
    assert_exports_predict(model, pd.DataFrame({"a": ["p", "q", "new", None]}))


def test_c45_leaves_out_only_the_rows_that_it_shares():
    X, y = mixed_table(0)
    model = fg.C45Classifier(prune=False).fit(X, y)
    with pytest.raises(ValueError, match=r"shares a row.*shared='null'"):
        fg.export_sql(model)
    frame = with_unseen(on_the_thresholds(model, X))
    answers = by_rules(fg.export_rules(model), frame)
    sql = fg.export_sql(model, shared="null")
    assert by_sqlite(sql, frame) == by_duckdb(sql, frame, keep_nan=True) == answers
    whole = np.array([answer is not None for answer in answers])
    assert whole[frame.notna().all(axis=1) & (frame["town"] != "Atlantis")].all()
    assert np.array(answers)[whole].tolist() == model.predict(frame)[whole].tolist()


def test_a_rule_for_each_leaf_empty_ones_included(shared):
    table = json.loads((shared / "c45/soybean.json").read_text(encoding="utf-8"))
    frame = pd.DataFrame(table["rows"], columns=list(table["columns"]))
    model = fg.C45Classifier().fit(frame.iloc[:, :-1], frame.iloc[:, -1])
    rules = pd.DataFrame(fg.export_rules(model))
    assert len(rules) == model.get_n_leaves()
    assert rules["support"].min() == 0
    assert rules["support"].sum() == pytest.approx(len(frame))


def test_conditions_on_one_column_are_merged():
    X = pd.DataFrame({"x": [1.0, 2, 3, 4, 5, 6, np.nan]})
    model = fg.DecisionTreeClassifier().fit(X, list("aabbccb"))
    rules = pd.DataFrame(fg.export_rules(model)).set_index("class")
    assert rules["rule"].to_dict() == {
        "a": "x <= 2.5",
        "b": "(2.5 < x <= 4.5 or missing)",
        "c": "x > 4.5",
    }
    assert rules["support"].to_dict() == {"a": 2, "b": 3, "c": 2}


def test_a_deep_tree():
    X = pd.DataFrame({"x": np.arange(1500.0)})
    assert_exports_predict(fg.DecisionTreeClassifier().fit(X, np.arange(1500) % 2), X)


def test_a_lone_leaf():
    X = pd.DataFrame({"x": [1.0, 2.0]})
    assert_exports_predict(fg.DecisionTreeClassifier().fit(X, [True, True]), X)


def parity_tree(n_bits):
    bits = (np.arange(2**n_bits)[:, None] >> np.arange(n_bits)) & 1
    return fg.DecisionTreeClassifier(random_state=0).fit(bits, bits.sum(axis=1) % 2)


def test_the_most_nested_expression_parses_and_a_deeper_one_is_refused():
    hardest = "(replace(CAST(x AS TEXT), 'T', ' ') > 'a') IS NOT TRUE"
    sql = "0"
    for _ in range(MAX_NESTING):
        sql = f"CASE WHEN x THEN 1 WHEN {hardest} THEN {sql} ELSE 0 END"
    assert by_sqlite(sql, pd.DataFrame({"x": [0]})) == [0]
    with pytest.raises(ValueError, match="too deep for SQL"):
        fg.export_sql(parity_tree(MAX_NESTING + 1))


def test_sqlite_reads_each_number_exactly():
    numbers = np.random.default_rng(0).integers(0, 2**64, 5000, np.uint64).view(np.float64)
    with closing(sqlite3.connect(":memory:")) as db:
        for number in numbers[~np.isnan(numbers)].tolist():
            assert db.execute(f"SELECT {double(number)}").fetchone() == (number,)


def test_names_stay_text():
    X = pd.DataFrame({'R&D<5 "x"; --': [1.0, 2.0], "select": [1.0, 1.0]})
    assert_exports_predict(fg.DecisionTreeClassifier().fit(X, ["ends in \\", "'; DROP t"]), X)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"t": pd.to_datetime(["2020-01-01", "2021-01-01"], utc=True)}, "'t'.*time zone"),
        ({"t": pd.to_timedelta([1, 2], "D")}, "'t'.*durations"),
        ({"a": [1, 2], "A": [1, 1]}, "'a'.*letter case"),
        ({"a\0": [1, 2]}, "NUL"),
    ],
)
def test_what_has_no_expression_is_named_and_still_has_rules(columns, cause):
    X = pd.DataFrame(columns)
    model = fg.DecisionTreeClassifier().fit(X, [0, 1])
    with pytest.raises(ValueError, match=cause):
        fg.export_sql(model)
    assert by_rules(fg.export_rules(model), X) == [0, 1]
