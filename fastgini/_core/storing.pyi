from collections.abc import Sequence

import numpy as np

def to_columns(
    nodes: np.ndarray, counts: np.ndarray, categories: np.ndarray
) -> list[np.ndarray]: ...
def from_columns(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

class Checker:
    def __init__(
        self, nodes: np.ndarray, counts: np.ndarray, categories: np.ndarray, end_labels: np.ndarray
    ) -> None: ...
    def check(self, n_features: int) -> None: ...
