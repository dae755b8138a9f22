import numpy as np

def weakest_links(
    nodes: np.ndarray, risk: np.ndarray, max_alpha: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
