import numpy as np

from fastgini._core.table import Table

def values_of(table: Table, feature: int, ranks: np.ndarray) -> np.ndarray: ...
def running_impurities(
    labels: np.ndarray, weights: np.ndarray, n_classes: int, entropy: bool
) -> np.ndarray: ...
