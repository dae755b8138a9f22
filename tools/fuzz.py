"""Fuzzes fastgini through its public interface. `tools/sanitize.sh fuzz` runs it under sanitizers.

Each seed is one case of `fuzz_cases.py`. A finding is a crash, a hang, a wrong result, or any
exception but a deliberate refusal. `--seed N --cases 1` repeats one.
"""

import argparse
import faulthandler
import multiprocessing
import sys
import time
import traceback
import warnings

from fuzz_cases import run_case

#: The slowest case takes a few seconds under the sanitizers.
HANG_SECONDS = 180


def work(current, end, deadline):
    """Run cases from `current` on. A finding ends the process, and `current` is then its seed."""
    warnings.simplefilter("ignore")
    faulthandler.enable()
    while current.value < end and time.monotonic() < deadline:
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            run_case(current.value)
        except Exception:
            traceback.print_exc()
            sys.exit(1)
        current.value += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="how long to run")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--cases", type=int, default=2**31, help="stop after this many")
    options = parser.parse_args()
    end, deadline = options.seed + options.cases, time.monotonic() + 60 * options.minutes
    context = multiprocessing.get_context("fork")
    current, findings = context.RawValue("q", options.seed), []
    while current.value < end and time.monotonic() < deadline:
        worker = context.Process(target=work, args=(current, end, deadline), daemon=True)
        worker.start()
        worker.join()
        if worker.exitcode:
            print(f"FINDING: seed {current.value}, exit code {worker.exitcode}\n", flush=True)
            findings.append(current.value)
            current.value += 1
    print(f"Seeds {options.seed} to {current.value - 1}. Findings: {findings or 'none'}")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
