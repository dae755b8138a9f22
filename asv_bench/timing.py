"""Timing for the side-by-side commands."""

import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

__all__ = ["best_time", "format_table", "format_time", "geometric_mean", "timed"]


def timed(
    call: Callable[[], Any], budget: float = 0.5, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Any]:
    """(the shortest time in seconds, the last result) of calls repeated for `budget` seconds.

    There is at least one call. Noise only ever adds time, so the shortest is the truest.
    """
    best, end = float("inf"), time.perf_counter() + budget
    while True:
        start = clock()
        result = call()
        best = min(best, clock() - start)
        if time.perf_counter() >= end:
            return best, result
        del result


def best_time(
    call: Callable[[], Any], budget: float = 0.5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """As `timed`, without the result."""
    return timed(call, budget, clock)[0]


def format_time(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


def format_table(rows: list[list[str]], n_left: int = 1) -> str:
    """A Markdown table that also reads as plain text. Columns after `n_left` align right."""
    widths = [max(4, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * (width - 1) + "-:"[i >= n_left] for i, width in enumerate(widths)]

    def line(row: list[str]) -> str:
        cells = (f"{cell:{'<>'[i >= n_left]}{widths[i]}}" for i, cell in enumerate(row))
        return f"| {' | '.join(cells)} |"

    return "\n".join(map(line, [rows[0], rule, *rows[1:]]))
