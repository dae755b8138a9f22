"""Prints a hash of some trees and their predictions, which is the same on every processor.

    python tools/fingerprint.py [BUILD]

With BUILD, it fails unless fastgini chose that instruction set by itself.
"""

import hashlib
import sys

import numpy as np

import fastgini as fg
from fastgini._core import BUILD

if sys.argv[1:] not in ([], [BUILD]):
    sys.exit(f"fastgini chose its {BUILD} build.")

# Whole numbers only: NumPy's own functions may round otherwise on another processor.
rng = np.random.RandomState(0)
X = rng.randint(0, [2, 9, 200, 3000, 10**6], (4000, 5)) / 8
y = (X[:, 1] * 8 + (X[:, 4] > 50_000) + rng.randint(2, size=len(X))).astype(int) % 4
X[::7, 3] = np.nan
digest = hashlib.sha256()
for criterion in "gini", "entropy":
    for weights in None, rng.randint(1, 99, len(X)) / 7:
        options = {"criterion": criterion, "random_state": 0}
        for model in (
            fg.DecisionTreeClassifier(**options),
            fg.RandomForestClassifier(3, **options),
            fg.ExtraTreesClassifier(3, **options),
        ):
            model.fit(X, y, weights)
            for tree in getattr(model, "estimators_", [model]):
                digest.update(tree.tree_.feature.tobytes() + tree.tree_.threshold.tobytes())
            digest.update(model.predict_proba(X[::-1] + 1).tobytes())
print(digest.hexdigest())
