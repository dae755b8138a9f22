"""The fitted tree as plain arrays; growing, pruning and predicting."""
