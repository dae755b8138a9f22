"""Times fastgini beside scikit-learn on many kinds of input, and lists the worst ratios first.

python -m asv_bench.wide                  every case
python -m asv_bench.wide sparse tree/     those whose names hold any of these
python -m asv_bench.wide --scaling        time and memory from 1 to 10 million rows
"""

import argparse
import math
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from asv_bench.suite.cases import CASES, TREE, model
from asv_bench.suite.workloads import Workload
from asv_bench.timing import best_time, format_table, format_time, geometric_mean

#: Where scikit-learn takes longer than this, fastgini should take at most half its time.
LONG_SECONDS = 0.05
BACKEND_ALLOWANCE = 1.1  # the backend may take this many times the stock time
SCALING_ROWS = (1_000_000, 10_000_000)


class Timing(NamedTuple):
    name: str
    ours: float
    theirs: float | None

    def ratio(self) -> float:
        return math.inf if self.theirs is None else self.theirs / self.ours

    def is_short(self) -> bool:
        """Does it fall short of the project's aim?"""
        if self.name.startswith("backend/"):
            return self.ratio() < 1 / BACKEND_ALLOWANCE
        return self.ratio() < (2 if (self.theirs or 0) > LONG_SECONDS else 1)

    def cells(self) -> list[str]:
        if self.theirs is None:
            return [self.name, "", format_time(self.ours), ""]
        ratio = f"{'SHORT ' * self.is_short()}{self.ratio():.2f}x"
        return [self.name, format_time(self.theirs), format_time(self.ours), ratio]


def measure(name: str, options: argparse.Namespace) -> Timing:
    clock = time.process_time if options.cpu else time.perf_counter
    case = CASES[name]
    call = case.ours()
    call()  # the first call of its kind loads modules
    ours = best_time(call, options.budget, clock)
    return Timing(name, ours, case.theirs and best_time(case.theirs(), options.budget, clock))


def fit_once(n_rows: int) -> tuple[float, int, int]:
    """(seconds, rows summed over the levels, peak bytes beyond the input), in a new process."""
    import resource

    def peak() -> int:
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

    X, y = Workload(n_rows, 10).make()
    fitted = model(True, TREE)
    before, start = peak(), time.perf_counter()
    fitted.fit(X, y)
    seconds, grown = time.perf_counter() - start, peak() - before
    return seconds, int(fitted.tree_.n_node_samples[fitted.tree_.feature >= 0].sum()), grown


def scaling(sizes: list[int]) -> str:
    rows = [["rows x 10 features", "fit", "ns per row and level", "bytes per row"]]
    costs = []
    for n_rows in sizes:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, row_levels, grown = pool.submit(fit_once, n_rows).result()
        costs.append((seconds / row_levels * 1e9, max(grown, 1) / n_rows))
        rows.append([f"{n_rows:,}", format_time(seconds), *(f"{cost:.1f}" for cost in costs[-1])])
    growth = [f"{last / first:.2f}x" for first, last in zip(costs[0], costs[-1], strict=True)]
    return format_table([*rows, ["growth", "", *growth]])


def summary(timings: list[Timing]) -> str:
    rows = [timing.cells() for timing in sorted(timings, key=Timing.ratio)]
    text = format_table([["case", "scikit-learn", "fastgini", "ratio"], *rows])
    if ratios := [timing.ratio() for timing in timings if timing.theirs is not None]:
        text += (
            f"\n\nGeometric mean of {len(ratios)} ratios: {geometric_mean(ratios):.1f}x. "
            f"Cases that fall short: {sum(timing.is_short() for timing in timings)}."
        )
    return text


def main() -> None:
    parser = argparse.ArgumentParser("python -m asv_bench.wide", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="run the cases whose names hold any of these")
    add("--list", action="store_true", help="print the names of the cases")
    add("--budget", type=float, default=0.15, help="seconds to repeat each call for")
    add("--cpu", action="store_true", help="count CPU time, which a busy machine disturbs less")
    add("--scaling", nargs="*", type=int, metavar="ROWS", help="one tree at these sizes instead")
    add("--markdown", type=Path, help="write the table to this file")
    options = parser.parse_args()
    names = [name for name in CASES if any(part in name for part in options.names or [""])]
    if not names:
        parser.error("no case has such a name; --list prints them")
    if options.list:
        text = "\n".join(sorted(names))
    elif options.scaling is not None:
        text = scaling(options.scaling or list(SCALING_ROWS))
    else:
        warnings.filterwarnings("ignore", "The number of unique classes")
        timings = []
        for name in names:
            timings.append(measure(name, options))
            print(*timings[-1].cells(), sep="  ", file=sys.stderr, flush=True)
        text = summary(timings)
    print(text)
    if options.markdown:
        options.markdown.write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
