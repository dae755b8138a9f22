"""The options that are in force, and the record of who grew which trees."""

from __future__ import annotations

import threading
import warnings
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from fastgini.backend.shared import Shared

REGRESSION = "regression"
CRITERION_OBJECT = "criterion object"
CATEGORICAL = "categorical features"
NEGATIVE_WEIGHTS = "negative weights"
FRACTIONAL_WEIGHTS = "fractional weights"
DUPLICATE_ENTRIES = "duplicate sparse entries"
CHANGED_WORKER = "unsupported scikit-learn in a worker"

#: What to do about each reason for which a classifier falls back.
ADVICE = {
    CRITERION_OBJECT: 'Name the criterion: "gini" or "entropy".',
    CATEGORICAL: "fastgini's own estimators split categories.",
    NEGATIVE_WEIGHTS: "fastgini takes weights of 0 and above.",
    FRACTIONAL_WEIGHTS: (
        "Unless weights are whole and add up to less than 2**31, scikit-learn settles ties by its "
        "rounding. patch_sklearn(identical=False) takes such fits, and may settle ties otherwise."
    ),
    DUPLICATE_ENTRIES: "Call X.sum_duplicates() first.",
    CHANGED_WORKER: "Install the same scikit-learn on the workers as here.",
}


class FallbackWarning(UserWarning):
    """scikit-learn's own code grew a classification tree under the patch."""


class FallbackError(ValueError):
    """Under `strict=True`, a classifier would have fallen back to scikit-learn's own code."""


@dataclass
class BackendReport:
    """Who grew the trees under the patch.

    Attributes
    ----------
    accelerated : int
        The trees that fastgini grew.
    fallbacks : dict of str to int
        For each reason, the trees that were left to scikit-learn.
    """

    accelerated: int = 0
    fallbacks: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"fastgini grew {_trees(self.accelerated)}."]
        lines += [f"scikit-learn grew {_trees(n)}: {why}." for why, n in self.fallbacks.items()]
        return "\n".join(lines)


def _trees(n: int) -> str:
    return "1 tree" if n == 1 else f"{n:,} trees"


class Ledger:
    """A report that threads add to. Unless `quiet`, it warns of each new reason to fall back."""

    def __init__(self, quiet: bool = False) -> None:
        self._report = BackendReport()
        self._lock = threading.RLock()
        self._quiet = quiet

    def add(self, accelerated: int, fallbacks: dict[str, int]) -> None:
        with self._lock:
            known = self._report.fallbacks
            new = [reason for reason in fallbacks if reason not in known]
            self._report.accelerated += accelerated
            for reason, count in fallbacks.items():
                known[reason] = known.get(reason, 0) + count
        for reason in new:
            if reason != REGRESSION and not self._quiet:
                message = f"fastgini left a tree to scikit-learn: {reason}. {ADVICE[reason]}"
                warnings.warn(message, FallbackWarning, stacklevel=2)

    def report(self) -> BackendReport:
        with self._lock:
            return BackendReport(self._report.accelerated, dict(self._report.fallbacks))


class Session(NamedTuple):
    """The patch as one fit sees it."""

    identical: bool
    strict: bool
    ledger: Ledger
    shared: Shared | None = None  #: set while an ensemble is being fitted

    def fall_back(self, reason: str) -> None:
        if self.strict and reason != REGRESSION:
            raise FallbackError(
                f"fastgini cannot take this fit, and strict=True: {reason}. {ADVICE[reason]}"
            )
        self.ledger.add(0, {reason: 1})


class Process:
    """What `patch_sklearn` has set for every thread."""

    session: Session | None = None
    ledger = Ledger()  #: of the patch that is in force, or of the last one


#: Overrides the process's session within an ensemble's fit or a joblib task.
local: ContextVar[Session | None] = ContextVar("fastgini_session")


def current() -> Session | None:
    return local.get(Process.session)
