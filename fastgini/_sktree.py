"""To and from scikit-learn's `Tree`, and all else that the estimators take from its internals."""

from sklearn.utils._param_validation import InvalidParameterError

__all__ = ["InvalidParameterError"]
