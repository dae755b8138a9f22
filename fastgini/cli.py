"""The `fastgini` command."""

from __future__ import annotations

import argparse
import atexit
import os
import runpy
import sys
import time
from collections.abc import Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Any

import numpy as np

import fastgini

#: Large enough to time, and small enough for scikit-learn to finish in a few seconds.
DEMO_SHAPE = 50_000, 30


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    parser = argparse.ArgumentParser("fastgini", description=fastgini.__doc__.splitlines()[0])
    parser.add_argument("--version", action="version", version=f"fastgini {fastgini.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="fit one table with both libraries, and compare")
    run = commands.add_parser(
        "run",
        help="run a Python program with scikit-learn patched",
        usage="fastgini run [options] (script.py | -m module) [args ...]",
        description="Run a Python program, unedited, with scikit-learn patched.",
        allow_abbrev=False,
    )
    run.add_argument(
        "--identical",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="take only fits whose result is scikit-learn's; --no-identical takes fractional "
        "weights too",
    )
    run.add_argument("--strict", action="store_true", help="raise where a classifier falls back")
    run.add_argument("--report", action="store_true", help="at the end, say who grew the trees")
    run.add_argument("-m", dest="module", action="store_true", help="the program is a module")
    run.add_argument("program", nargs=argparse.REMAINDER, help="the program and its arguments")
    options = parser.parse_args(argv)
    if options.command == "demo":
        return _demo()
    program = options.program[options.program[:1] == ["--"] :]
    if not program:
        run.error("name a script, or -m and a module")
    home = os.getcwd() if options.module else os.path.dirname(os.path.realpath(program[0]))
    if options.module:
        package = program[0].partition(".")[0]
        if not package or not (PathFinder.find_spec(package, [home]) or find_spec(package)):
            run.error(f"there is no module {program[0]!r}")
    elif not os.path.exists(program[0]):
        run.error(f"there is no file {program[0]!r}")
    _run(program, home, options)
    return 0


def _run(program: list[str], home: str, options: argparse.Namespace) -> None:
    """Start the program as `python` would. The patch stays for threads that outlast it."""
    fastgini.patch_sklearn(options.identical, options.strict)
    if options.report:
        atexit.register(lambda: print(fastgini.backend_report(), file=sys.stderr))
    sys.argv = program
    if not sys.flags.safe_path:
        sys.path[0] = home
    if options.module:
        runpy.run_module(program[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(program[0], run_name="__main__")


def _demo() -> int:
    from sklearn.datasets import make_classification
    from sklearn.tree import DecisionTreeClassifier

    n_rows, n_features = DEMO_SHAPE
    X, y = make_classification(n_rows, n_features, n_informative=n_features // 2, random_state=0)
    print(f"A full-depth tree on {n_rows:,} rows of {n_features} features, on one thread:")
    theirs, slow = _timed_fit("scikit-learn", DecisionTreeClassifier(random_state=0), X, y)
    ours, fast = _timed_fit("fastgini", fastgini.DecisionTreeClassifier(random_state=0), X, y)
    fields = "children_left", "children_right", "feature", "threshold", "n_node_samples", "value"
    for name in fields:
        if not np.array_equal(getattr(ours, name), getattr(theirs, name)):
            print(f"The trees differ in {name}. Please report this.")
            return 1
    print(f"The trees are equal in all {ours.node_count:,} nodes.")
    print(f"fastgini was {slow / fast:.1f}x as fast.")
    return 0


def _timed_fit(name: str, model: Any, X: np.ndarray, y: np.ndarray) -> tuple[Any, float]:
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    print(f"  {name:<13}{seconds:7.3f} s", flush=True)
    return model.tree_, seconds
