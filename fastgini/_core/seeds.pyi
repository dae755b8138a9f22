from collections.abc import Callable

import numpy as np

def first_draws(seeds: np.ndarray) -> np.ndarray: ...
def bootstrap_counts(
    seed: int,
    n_rows: int,
    n_draws: int,
    cdf: np.ndarray | None = None,
    check: Callable[[], None] | None = None,
) -> np.ndarray: ...
