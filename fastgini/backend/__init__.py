"""Makes scikit-learn's own estimators grow their classification trees with fastgini's search."""

from fastgini.backend.patch import backend_report, patch_sklearn, unpatch_sklearn
from fastgini.backend.session import BackendReport, FallbackError, FallbackWarning

__all__ = [
    "BackendReport",
    "FallbackError",
    "FallbackWarning",
    "backend_report",
    "patch_sklearn",
    "unpatch_sklearn",
]
