"""The fitted tree as plain arrays; growing, pruning and predicting."""

from fastgini._tree import storage  # noqa: F401  (registers how a Tree is pickled)
