"""The benchmark tables. Four are CSV files in a folder beside the checkout."""

import gzip
import os
from pathlib import Path
from typing import Any

import numpy as np

DATA = Path(os.environ.get("FASTGINI_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
STANDARD = ("spam", "letter", "shuttle", "flights", "dense-100k", "multi-100k")
LARGE = ("fashion", "dense-1m")
GENERATED: dict[str, dict[str, int]] = {
    "dense-100k": {"n_samples": 100_000, "n_features": 50, "n_informative": 20},
    "multi-100k": {"n_samples": 100_000, "n_features": 30, "n_informative": 15, "n_classes": 10},
    "dense-1m": {"n_samples": 1_000_000, "n_features": 20, "n_informative": 10},
}


def path_of(name: str, folder: Path = DATA) -> Path:
    """What must exist for a table to load."""
    if name in GENERATED:
        return Path(__file__)
    return FASHION if name == "fashion" else folder / f"{name}.csv.gz"


def load_frame(name: str, folder: Path = DATA) -> tuple[Any, Any]:
    """(X, y) of a CSV table, as pandas reads it by default."""
    import pandas as pd

    frame = pd.read_csv(path_of(name, folder))
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def load(name: str, folder: Path = DATA, dtype: str = "float32") -> tuple[np.ndarray, np.ndarray]:
    """(X, y): X in C order with strings as integer codes, and labels numbered from 0."""
    if name in GENERATED:
        from sklearn.datasets import make_classification

        X, y = make_classification(**GENERATED[name], random_state=0)
    elif name == "fashion":
        X = _read_idx("train-images-idx3-ubyte.gz", header=16).reshape(-1, 28 * 28)
        y = _read_idx("train-labels-idx1-ubyte.gz", header=8)
    else:
        frame, labels = load_frame(name, folder)
        strings = frame.select_dtypes(exclude="number")
        X = frame.assign(**{c: strings[c].factorize(sort=True)[0] for c in strings}).to_numpy()
        y = labels.factorize(sort=True)[0]
    return np.ascontiguousarray(X, dtype), y.astype(np.int64)


def _read_idx(name: str, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header)
