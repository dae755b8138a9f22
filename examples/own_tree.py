"""A decision tree of your own, on fastgini's split search. Run it: python examples/own_tree.py"""

import numpy as np

import fastgini as fg


def grow(columns, y, rows, depth):
    """A leaf's label, or (split, left subtree, right subtree)."""
    split = fg.best_split(columns, y, rows=rows) if depth else None
    if split is None:
        classes, counts = np.unique(y[rows], return_counts=True)
        return classes[counts.argmax()]
    left = split.goes_left(columns, rows)
    return split, grow(columns, y, rows[left], depth - 1), grow(columns, y, rows[~left], depth - 1)


def predict(tree, X, rows, out):
    if isinstance(tree, tuple):
        left = tree[0].goes_left(X, rows)
        predict(tree[1], X, rows[left], out)
        predict(tree[2], X, rows[~left], out)
    else:
        out[rows] = tree
    return out


if __name__ == "__main__":
    X = np.random.default_rng(0).normal(size=(10_000, 4))
    y = np.where(X[:, 0] + X[:, 1] ** 2 > 1, "out", "in")
    rows = np.arange(len(y))
    tree = grow(fg.presort(X), y, rows, depth=6)
    print(tree[0])
    print("accuracy:", np.mean(predict(tree, X, rows, np.empty_like(y)) == y))
