"""Times fastgini beside scikit-learn, and beside other libraries, on one thread in one run.

python -m asv_bench.compare
python -m asv_bench.compare --tables spam letter --jobs tree forest predict --peers
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from asv_bench import results, tables
from asv_bench.contenders import PEERS, Call, Contender, Fastgini, ScikitLearn
from asv_bench.results import JOBS, Result
from asv_bench.timing import timed

#: CPU time over this many times the wall time means that a library used a second thread.
MAX_CPU_SHARE = 1.2
#: Full-depth models fit their own rows far better than this; below it, a setting is wrong.
MIN_TRAINING_ACCURACY = 0.8
CHECKED_ROWS = 2000
EXACT_FIELDS = (
    "children_left",
    "children_right",
    "feature",
    "threshold",
    "missing_go_to_left",
    "n_node_samples",
)


def same_trees(ours: Any, theirs: Any) -> bool:
    pairs = zip(*(getattr(model, "estimators_", [model]) for model in (ours, theirs)), strict=True)
    return all(
        all(np.array_equal(getattr(a, name), getattr(b, name)) for name in EXACT_FIELDS)
        and close(a.value, b.value)
        and close(a.impurity, b.impurity)
        for a, b in ((a.tree_, b.tree_) for a, b in pairs)
    )


def close(a: np.ndarray, b: np.ndarray) -> bool:
    return np.allclose(a, b, rtol=0, atol=1e-12)


def on_one_thread(call: Call, budget: float) -> tuple[float, Any]:
    wall, cpu = time.perf_counter(), time.process_time()
    seconds, outcome = timed(call, budget)
    if time.process_time() - cpu > MAX_CPU_SHARE * (time.perf_counter() - wall) + 0.02:
        raise RuntimeError("it used more than one thread")
    return seconds, outcome


def check_fit(contender: Contender, model: Any, X: np.ndarray, y: np.ndarray) -> None:
    proba = contender.untimed_proba(model, contender.prepared(X[:CHECKED_ROWS]))
    labels = proba > 0.5 if proba.ndim == 1 else proba.argmax(axis=1)
    if (accuracy := np.mean(labels == y[:CHECKED_ROWS])) < MIN_TRAINING_ACCURACY:
        raise RuntimeError(f"its accuracy on its own rows is only {accuracy:.2f}")


def run_table(
    name: str, contenders: list[Contender], options: argparse.Namespace
) -> Iterator[Result]:
    X, y = tables.load(name, options.data, options.dtype)
    forests: dict[str, Any] = {}

    def run(contender: Contender, job: str) -> tuple[float, Any]:
        data = contender.prepared(X)
        if job != "predict":
            fit = contender.fitter(job, data, y, options.trees)
            seconds, model = on_one_thread(fit, options.budget)
            if contender in PEERS:
                check_fit(contender, model, X, y)
            if job == "forest":
                forests[contender.name] = model
            return seconds, model
        if contender.name not in forests:
            forests[contender.name] = contender.fitter("forest", data, y, options.trees)()
        model = forests[contender.name]
        check_fit(contender, model, X, y)
        contender.predict_proba(model, contender.prepared(X[:CHECKED_ROWS]))  # prepares its trees
        return on_one_thread(lambda: contender.predict_proba(model, data), options.budget)

    for job in options.jobs:
        seconds, outcomes = {}, {}
        for contender in contenders:
            if contender.takes("forest" if job == "predict" else job, y):
                try:
                    seconds[contender.name], outcomes[contender.name] = run(contender, job)
                except Exception as error:
                    if contender not in PEERS:
                        raise
                    print(f"{contender.name} has no time for {name} {job}: {error}")
        same = close if job == "predict" else same_trees
        yield Result(name, job, seconds, same(outcomes[results.OURS], outcomes[results.BASE]))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m asv_bench.compare", description=__doc__)
    add = parser.add_argument
    add("--tables", nargs="+", default=tables.STANDARD, choices=tables.STANDARD + tables.LARGE)
    add("--large", action="store_true", help=f"add {' and '.join(tables.LARGE)}")
    add("--jobs", nargs="+", default=list(JOBS), choices=JOBS)
    add("--peers", action="store_true", help="add oneDAL, Snap ML, YDF and biosphere")
    add("--trees", type=int, default=10, help="in a forest (default: 10)")
    add("--dtype", default="float32", choices=["float32", "float64"])
    add("--budget", type=float, default=0.5, help="seconds to repeat each call for (default: 0.5)")
    add("--data", type=Path, default=tables.DATA, help="the CSV files (default: ../shared/data)")
    add("--markdown", type=Path, help="write the table to this file")
    add("--chart", type=Path, help="draw a chart into this .svg or .png file")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    contenders: list[Contender] = [ScikitLearn(), Fastgini()]
    for peer in PEERS if options.peers else ():
        if peer.is_installed():
            contenders.insert(-1, peer)
        else:
            print(f"{peer.name} is left out: pip install {peer.package}")
    print(results.setting(contenders))
    found = []
    for name in dict.fromkeys([*options.tables, *(tables.LARGE if options.large else ())]):
        if not tables.path_of(name, options.data).exists():
            print(f"{name} is left out: there is no {tables.path_of(name, options.data)}")
            continue
        for result in run_table(name, contenders, options):
            print(f"{name} {result.job}: {result.speedup():.1f}x", file=sys.stderr, flush=True)
            found.append(result)
    if not found:
        sys.exit("There was no table to time.")
    table = results.markdown(found, [contender.name for contender in contenders])
    print(f"\n{table}")
    if options.markdown:
        options.markdown.write_text(f"{table}\n\n{results.setting(contenders)}\n", "utf-8")
    if options.chart:
        results.draw(found, options.chart)
    if not all(result.same for result in found):
        sys.exit("Some of fastgini's results are not scikit-learn's.")


if __name__ == "__main__":
    main()
