"""Arrays as the loops that run on pointers need them."""

from typing import Any

import numpy as np


def plain(array: Any, dtype: Any = None) -> np.ndarray:
    """Contiguous and aligned, which an array cut from a file or a message need not be.

    `np.require` does the same in ten times the time, which a small node would notice.
    """
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()
