from collections.abc import Sequence
from typing import Any

import numpy as np

class Table:
    n_rows: int
    n_features: int
    n_bytes: int
    has_sparse: bool
    has_exact: bool
    has_categories: bool
    source: Any
    rounding: str
    categorical: np.ndarray | None
    for_random: bool
    def __init__(
        self, X: Any, rounding: str, categorical: np.ndarray | None = None, for_random: bool = False
    ) -> None: ...
    def sorted_mask(self) -> np.ndarray: ...
    def sort(self, features: Sequence[int] | np.ndarray) -> None: ...
    def copy_by_row(self, most_bytes: int) -> None: ...
    def release(self) -> None: ...
    def ranks(self, feature: int, rows: np.ndarray | None = None) -> np.ndarray: ...
    def values(self, feature: int) -> np.ndarray: ...
