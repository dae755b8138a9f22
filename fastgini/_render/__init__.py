"""Text, dot, plots, rules and SQL from a tree and a schema. It knows no estimator."""
