"""The records that trees are made of. records.pxd gives Cython the same layouts."""

from enum import IntEnum

import numpy as np


class Kind(IntEnum):
    """The test that a node makes."""

    LEAF = 0
    ROUNDED = 1  #: the first child takes `float32(x) <= threshold`, as in scikit-learn
    EXACT = 2  #: the first child takes `x <= threshold`
    SUBSET = 3  #: the first child takes the listed categories, the second child the others
    BRANCHES = 4  #: a child per listed category; the others are empty branches, which stop here


class Missing(IntEnum):
    """What a node does with a row whose value is missing, or is a category unseen at fit."""

    RIGHT = 0  #: the last child takes it
    LEFT = 1  #: the first child takes it
    SHARE = 2  #: each child takes the share of it that the child has of the node's weight
    STOP = 3  #: the node's own class counts answer


#: `parent` is -1 at the root, and `feature` is -1 in a leaf. `rows` counts distinct training rows.
NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("parent", "i4"),
        ("feature", "i4"),
        ("rows", "i4"),
        ("kind", "u1"),
        ("missing", "u1"),
    ],
    align=True,
)
#: The weight of one class in one leaf. Labels of several outputs are numbered one after another.
COUNT = np.dtype([("node", "i4"), ("label", "i4"), ("weight", "f8")], align=True)
#: One category that a node lists.
CATEGORY = np.dtype([("node", "i4"), ("code", "i4")], align=True)
