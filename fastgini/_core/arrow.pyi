from typing import Any

import numpy as np

def take_strings(arrays: list[Any], is_large: bool, rows: np.ndarray) -> list[str | None]: ...
