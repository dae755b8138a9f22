"""Runs scikit-learn's own tests of its trees and their ensembles under the patch.

    python tests/sklearn_suite.py [pytest options]

The run fails on a test that fails, and on a fallback for any reason but those expected.
"""

import contextlib
import sys
import tempfile

import pytest

import fastgini

MODULES = [
    "sklearn.tree.tests",
    "sklearn.ensemble.tests.test_forest",
    "sklearn.ensemble.tests.test_bagging",
    "sklearn.ensemble.tests.test_weight_boosting",
]
EXPECTED_FALLBACKS = {
    "regression",
    "criterion object",
    "categorical features",
    "negative weights",
    "fractional weights",
}


def main():
    fastgini.patch_sklearn()
    # Away from this project's pytest settings.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        options = ["-q", "-p", "no:cacheprovider", "--disable-warnings", *sys.argv[1:]]
        status = pytest.main([*options, "--pyargs", *MODULES])
    report = fastgini.backend_report()
    print(report)
    if unexpected := report.fallbacks.keys() - EXPECTED_FALLBACKS:
        return f"Unexpected fallbacks: {sorted(unexpected)}"
    return status if report.accelerated else "The patch grew no tree."


if __name__ == "__main__":
    sys.exit(main())
