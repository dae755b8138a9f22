import numpy as np

from fastgini._core.table import Table

def values_of(table: Table, feature: int, ranks: np.ndarray) -> np.ndarray: ...
def read_stump(
    nodes: np.ndarray, count_records: np.ndarray, n_classes: int, entropy: bool
) -> tuple[int, float, bool, tuple[int, ...], np.ndarray, list[float], list[float]]: ...
def running_impurities(
    labels: np.ndarray, weights: np.ndarray, n_classes: int, entropy: bool
) -> np.ndarray: ...
