"""The Cython core."""
