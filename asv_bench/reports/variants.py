"""What entropy, float64, fractional weights and each instruction set cost, beside a plain fit.

python -m asv_bench.reports.variants
"""

from functools import partial
from unittest.mock import patch

import numpy as np

import fastgini as fg
from asv_bench.tables import STANDARD, load
from asv_bench.timing import best_time, format_table, geometric_mean
from fastgini._core import BUILD, BUILDS
from fastgini._tree import grow

MODELS = {"tree": fg.DecisionTreeClassifier, "forest": partial(fg.RandomForestClassifier, 10)}
ROUNDS = 3  # the variants take turns, so that a slow spell of the machine falls on all of them


def ratios(kind, X, y):
    """Each variant's time over that of gini on float32, with no weights and the fastest build."""

    def fit(X=X, weights=None, criterion="gini", build=BUILD):
        with patch.object(grow, "TUNING", grow.Tuning(build)):
            kind(criterion=criterion, random_state=0).fit(X, y, weights)

    calls = {
        "plain": fit,
        "entropy": partial(fit, criterion="entropy"),
        "float64": partial(fit, X.astype(np.float64)),
        "fractional weights": partial(
            fit, weights=np.random.default_rng(0).uniform(0.1, 1, len(y))
        ),
        **{f"{build} build": partial(fit, build=build) for build in BUILDS if build != BUILD},
    }
    plain, *times = np.min([[best_time(c, 0.1) for c in calls.values()] for _ in range(ROUNDS)], 0)
    return dict(zip(list(calls)[1:], times / plain, strict=True))


def main():
    rows = [["model", "variant", *STANDARD, "geometric mean"]]
    for model, kind in MODELS.items():
        found = [ratios(kind, *load(name)) for name in STANDARD]
        for variant in found[0]:
            costs = [table[variant] for table in found]
            rows.append([model, variant, *(f"{c:.2f}" for c in [*costs, geometric_mean(costs)])])
    print(format_table(rows, n_left=2))


if __name__ == "__main__":
    main()
