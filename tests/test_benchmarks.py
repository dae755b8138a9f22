"""The benchmark commands check what they say they check. No test here depends on a time."""

import pytest
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import fastgini as fg

compare = pytest.importorskip("asv_bench.compare", reason="needs a checkout")
results = pytest.importorskip("asv_bench.results")
wide = pytest.importorskip("asv_bench.wide")


def test_unequal_trees_are_noticed():
    X, y = load_iris(return_X_y=True)
    ours = fg.DecisionTreeClassifier(random_state=0).fit(X, y)
    assert compare.same_trees(ours, DecisionTreeClassifier(random_state=0).fit(X, y))
    assert not compare.same_trees(ours, DecisionTreeClassifier(random_state=0).fit(X + 0.01, y))
    assert not compare.same_trees(ours, DecisionTreeClassifier(max_depth=1).fit(X, y))


def test_the_table_has_geometric_means_and_shows_losses():
    found = [
        results.Result("a", "tree", {"scikit-learn": 16, "peer": 8, "fastgini": 1}, True),
        results.Result("b", "tree", {"scikit-learn": 4, "peer": 0.5, "fastgini": 1}, False),
    ]
    lines = results.markdown(found, ["scikit-learn", "peer", "fastgini"]).splitlines()
    loss, means = (line.replace(" ", "") for line in lines[-2:])
    assert loss.endswith("|4.0x|0.5x|NO|") and means.endswith("|4.0x|8.0x|**8.0x**|2.0x||")


def test_the_wide_table_puts_the_worst_first_and_marks_what_falls_short():
    timings = [("tree/small", 0.01, 0.015), ("tree/long", 1, 1.4), ("backend/x", 1.05, 1)]
    lines = wide.summary([wide.Timing(*timing) for timing in timings]).splitlines()[2:5]
    assert [(line.split()[1], "SHORT" in line) for line in lines] == [
        ("backend/x", False),
        ("tree/long", True),
        ("tree/small", False),
    ]
