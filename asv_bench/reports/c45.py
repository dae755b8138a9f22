"""C4.5 beside Weka's J48, on letter and on flights.

    python -m asv_bench.reports.c45           # the first 40,000 rows of flights
    python -m asv_bench.reports.c45 --full    # all of flights, on which J48 takes minutes

It needs Debian's `weka`. J48's time is that of building the model in a running JVM; on letter
it is the best of several fits, so that Java has compiled it.
"""

import argparse

import pandas as pd

import fastgini as fg
from asv_bench.tables import load, load_frame
from asv_bench.timing import best_time, format_time
from tests.weka_oracle import HAS_WEKA, Case, difference, run_weka

QUICK_ROWS = 40_000
LETTER_REPEATS = 8


def compare(name, X, y, repeats):
    text = X.select_dtypes(exclude="number").columns
    X = X.astype(dict.fromkeys(text, "category"))
    case = Case(fg.C45Classifier(), X, pd.Series(y, dtype="category"))
    [j48] = run_weka([case], repeats)
    seconds = best_time(case.fit)
    print(
        f"{name:8} {len(X):8,} {format_time(j48.seconds):>9} {format_time(seconds):>9} "
        f"{j48.seconds / seconds:7.1f}x {j48.leaves:7,}  {difference(case, j48) or 'same'}"
    )


def main():
    parser = argparse.ArgumentParser(description="Time C4.5 beside Weka's J48.")
    parser.add_argument("--full", action="store_true", help="use all of flights")
    rows = slice(None if parser.parse_args().full else QUICK_ROWS)
    if not HAS_WEKA:
        parser.exit(1, "This needs Weka and a JDK: apt-get install weka default-jdk-headless\n")
    print(f"{'table':8} {'rows':>8} {'J48':>9} {'fastgini':>9} {'sooner':>8} {'leaves':>7}  model")
    X, y = load("letter")
    compare("letter", pd.DataFrame(X), y, LETTER_REPEATS)
    X, y = load_frame("flights")
    compare("flights", X[rows], y[rows], 1)


if __name__ == "__main__":
    main()
