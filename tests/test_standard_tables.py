"""One tree on the benchmark tables. FASTGINI_ALL_TABLES=1 adds the five that take minutes."""

import os

import pytest
import sklearn.tree
from helpers import assert_same_tree
from numpy.testing import assert_allclose

import fastgini as fg

tables = pytest.importorskip("asv_bench.tables")
ALL = os.environ.get("FASTGINI_ALL_TABLES")


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("name", tables.STANDARD + tables.LARGE if ALL else tables.STANDARD[:3])
def test_the_tree_is_sklearns(name, criterion, shared):
    X, y = tables.load(name, shared / "data", "float64")
    theirs = sklearn.tree.DecisionTreeClassifier(criterion=criterion, random_state=0).fit(X, y)
    for given in X, X.astype("float32"):
        ours = fg.DecisionTreeClassifier(criterion=criterion, random_state=0).fit(given, y)
        assert_same_tree(ours, theirs)
        for rows in given[:50_000], given[:50_000] * 0.9:
            assert_allclose(
                ours.predict_proba(rows), theirs.predict_proba(rows), rtol=0, atol=1e-12
            )
