"""Parameters and conventions: the estimators that users call."""
