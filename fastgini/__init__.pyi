# What type checkers and editors see in place of the lazy loading in __init__.py.

from fastgini.backend import backend_report, patch_sklearn, unpatch_sklearn
from fastgini.convert import from_sklearn, to_sklearn
from fastgini.estimators.c45 import C45Classifier
from fastgini.estimators.cart import DecisionTreeClassifier, ExtraTreeClassifier
from fastgini.estimators.forest import ExtraTreesClassifier, RandomForestClassifier
from fastgini.estimators.id3 import ID3Classifier
from fastgini.export import (
    export_graphviz,
    export_rules,
    export_sql,
    export_text,
    plot_splits,
    plot_tree,
)
from fastgini.impurity import (
    entropy,
    gain_ratio,
    gini,
    gini_index,
    information_gain,
    intrinsic_value,
)
from fastgini.modelfile import load, save
from fastgini.splits import Presorted, Split, best_split, presort, score_features, split_table

__version__: str
__all__ = [
    "C45Classifier",
    "DecisionTreeClassifier",
    "ExtraTreeClassifier",
    "ExtraTreesClassifier",
    "ID3Classifier",
    "Presorted",
    "RandomForestClassifier",
    "Split",
    "backend_report",
    "best_split",
    "entropy",
    "export_graphviz",
    "export_rules",
    "export_sql",
    "export_text",
    "from_sklearn",
    "gain_ratio",
    "gini",
    "gini_index",
    "information_gain",
    "intrinsic_value",
    "load",
    "patch_sklearn",
    "plot_splits",
    "plot_tree",
    "presort",
    "save",
    "score_features",
    "split_table",
    "to_sklearn",
    "unpatch_sklearn",
]
