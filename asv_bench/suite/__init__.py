"""The cases that asv tracks and `asv_bench.wide` times. They need no data files.

asv loads this folder as a package of its own, so its imports are relative.
"""
