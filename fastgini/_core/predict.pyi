import numpy as np

class Kernel:
    exact: bool
    by_threshold_only: bool
    n_used: int
    def __init__(
        self,
        n_trees: int,
        n_nodes: int,
        n_entries: int,
        n_columns: int,
        exact: bool,
        by_threshold_only: bool,
        columns: np.ndarray | None,
    ) -> None: ...
    def add(
        self,
        nodes: np.ndarray,
        counts: np.ndarray,
        n_first_labels: int,
        boundaries: np.ndarray | None,
        weights: np.ndarray | None,
        categories: np.ndarray,
    ) -> None: ...
    def read(self, values: np.ndarray) -> np.ndarray: ...
    def run(self, X: np.ndarray, proba: np.ndarray | None, leaves: np.ndarray | None) -> None: ...
    def run_sparse(
        self,
        starts: np.ndarray,
        features: np.ndarray,
        values: np.ndarray,
        proba: np.ndarray | None,
        leaves: np.ndarray | None,
    ) -> None: ...

def widest_test(nodes: np.ndarray) -> tuple[int, int]: ...
def choose_classes(proba: np.ndarray, ends: list[int], labels: np.ndarray) -> None: ...
