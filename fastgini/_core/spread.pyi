import numpy as np

def spread_tests(nodes: np.ndarray, records: np.ndarray) -> int: ...
def spread_counts(
    nodes: np.ndarray,
    counts: np.ndarray,
    n_classes: tuple[int, ...],
    entropy: bool,
    weight_scale: float,
    records: np.ndarray,
) -> np.ndarray: ...
