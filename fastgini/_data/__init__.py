"""The one validator: tables, labels and weights become a schema and plain arrays.

Nothing here imports scikit-learn, but errors are worded as its estimator checks expect.
"""

from fastgini._data.feature import Feature
from fastgini._data.inference import read_features
from fastgini._data.labels import Labels, read_labels
from fastgini._data.ordering import as_if_left_out, order_categories, seen_categories
from fastgini._data.schema import Schema
from fastgini._data.sources import Matrix
from fastgini._data.weights import Weights, class_weighted, read_sample_weight, whole_weights

__all__ = [
    "Feature",
    "Labels",
    "Matrix",
    "Schema",
    "Weights",
    "as_if_left_out",
    "class_weighted",
    "order_categories",
    "read_features",
    "read_labels",
    "read_sample_weight",
    "seen_categories",
    "whole_weights",
]
