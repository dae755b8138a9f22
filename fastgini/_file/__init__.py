"""The bytes of a model file, and the JSON in it. It knows no tree and no estimator."""
