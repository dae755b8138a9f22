"""The search, compiled once for each instruction set and kind of weights."""
