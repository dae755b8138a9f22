"""Runs exported rules and SQL, and makes tables on which to do so."""

import datetime as dt
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa


def meets(frame, condition):
    column = frame[condition["feature"]]
    if column.dtype.kind in "fiu":
        column = column.astype("float64")
    met = pd.Series(True, frame.index)
    if "above" in condition:
        met &= column > condition["above"]
    if "at_most" in condition:
        met &= column <= condition["at_most"]
    if "in" in condition:
        met &= column.isin(condition["in"])
    if "not_in" in condition:
        met &= ~column.isin(condition["not_in"])
    return np.where(column.isna(), condition["missing"], met.fillna(False).to_numpy(bool))


def by_rules(rules, frame):
    """Each row's class, or None if it meets no rule. No row may meet two."""
    answers, known = [None] * len(frame), {}
    for rule in rules:
        met = np.ones(len(frame), bool)
        for condition in rule["conditions"]:
            if id(condition) not in known:
                known[id(condition)] = meets(frame, condition)
            met &= known[id(condition)]
        for row in np.flatnonzero(met):
            assert answers[row] is None
            answers[row] = rule["class"]
    return answers


def by_sqlite(sql, frame):
    with closing(sqlite3.connect(":memory:")) as db:
        frame.to_sql("t", db, index=False)
        return [row[0] for row in db.execute(f"SELECT {sql} FROM t ORDER BY rowid")]


def by_duckdb(sql, frame, keep_nan=False):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    for i, name in enumerate(frame):
        if keep_nan and frame[name].dtype.kind == "f":
            table = table.set_column(i, name, pa.array(frame[name].to_numpy(), from_pandas=False))
    with duckdb.connect(config={"threads": 1}) as db:
        db.register("given", table)
        db.execute("CREATE TABLE t AS SELECT * FROM given")
        return [row[0] for row in db.execute(f"SELECT {sql} FROM t ORDER BY rowid").fetchall()]


def mixed_table(seed, n=300):
    """Every kind of column that SQL can test, with gaps, and three classes."""
    rng = np.random.default_rng(seed)
    start = np.datetime64(dt.datetime(2021, 3, 1), "us")
    X = pd.DataFrame(
        {
            "real": rng.normal(size=n),
            "single": rng.normal(size=n).astype(np.float32),
            "tenths": rng.integers(0, 50, n) / 10,
            "stamp": 1.8e9 + rng.integers(0, 60, n),
            "wide": rng.choice([-np.inf, -1e300, -1e-300, 0, 5e-324, 1e-200, 1e60, np.inf], n),
            "count": pd.array(rng.integers(0, 9, n), "Int64"),
            "town": rng.choice(["Oslo", "O'Fallon", 'the "Hague"', "a, b", "北京", ""], n),
            "code": pd.Categorical(rng.choice([3, 10, 200], n)),
            "size": pd.Categorical(rng.choice(list("SML"), n), ["S", "M", "L", "XL"], True),
            "member": pd.array(rng.random(n) < 0.5, "boolean"),
            "day": start + rng.integers(0, 90, n) * np.timedelta64(1, "D"),
            "moment": start + rng.integers(0, 10**8, n) * np.timedelta64(1, "us"),
        }
    )
    return X.mask(rng.random(X.shape) < 0.1), rng.choice(["yes", "no", "it's so"], n)


def on_the_thresholds(model, X, seed=0):
    """Rows of X, each with one value moved onto or next to a threshold on its own path."""
    rng, tree = np.random.default_rng(seed), model._tree
    nodes, boundaries = tree.nodes, tree.boundaries()
    rows, passed = model.decision_path(X).nonzero()
    picked = np.flatnonzero(np.isin(nodes["kind"][passed], (1, 2)))
    picked = rng.choice(picked, 1500) if len(picked) else picked
    rows, passed = rows[picked], passed[picked]
    exact = np.where(rng.random(len(rows)) < 0.5, boundaries[passed], nodes["threshold"][passed])
    with np.errstate(over="ignore"):
        near = np.nextafter(exact, rng.choice([-np.inf, np.inf], len(rows)))
    values = np.where(rng.random(len(rows)) < 0.5, exact, near)
    moved = X.iloc[rows].reset_index(drop=True)
    for i, name in enumerate(X):
        mine = (nodes["feature"][passed] == i) & ~np.isnan(values)
        if X[name].dtype == np.float64:
            moved.loc[mine, name] = values[mine]
        elif X[name].dtype.kind == "M":
            mine &= np.isfinite(values) & (np.abs(values) < 1e10)
            ticks = np.rint(values[mine] * 1e6).astype(np.int64) + rng.integers(-1, 2, mine.sum())
            moved.loc[mine, name] = ticks.view("M8[us]")
    return pd.concat([X, moved], ignore_index=True)
