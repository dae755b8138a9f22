"""scikit-learn's own trees, node for node, many times sooner.

Importing the package loads NumPy only. Each public name loads its module on first use.
"""

from importlib import import_module
from typing import Any

from fastgini import _core  # noqa: F401  (says how to build a checkout that is not built)

__version__ = "0.1.0"

_NAMES = {
    "impurity": [
        "entropy",
        "gain_ratio",
        "gini",
        "gini_index",
        "information_gain",
        "intrinsic_value",
    ],
    "splits": ["Presorted", "Split", "best_split", "presort", "score_features", "split_table"],
    "estimators.cart": ["DecisionTreeClassifier", "ExtraTreeClassifier"],
    "estimators.forest": ["ExtraTreesClassifier", "RandomForestClassifier"],
    "estimators.id3": ["ID3Classifier"],
    "estimators.c45": ["C45Classifier"],
    "backend": ["backend_report", "patch_sklearn", "unpatch_sklearn"],
    "convert": ["from_sklearn", "to_sklearn"],
    "export": [
        "export_graphviz",
        "export_rules",
        "export_sql",
        "export_text",
        "plot_splits",
        "plot_tree",
    ],
    "modelfile": ["load", "save"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fastgini' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fastgini.{_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
