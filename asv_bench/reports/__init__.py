"""One script for each topic, which prints its figures side by side."""
