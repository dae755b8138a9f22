"""Benchmarks: the asv suite, and commands that time fastgini beside other libraries."""
