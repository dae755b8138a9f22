from typing import Any

import numpy as np

from fastgini._core.table import Table

class Grower:
    def __init__(
        self, table: Table, labels: np.ndarray, weights: np.ndarray, n_classes: int, method: Any
    ) -> None: ...
    def advance(self, work: int) -> bool: ...
    def records(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
