"""Carries the patch to joblib's workers with each task, and their counts back with each result.

A worker is patched for just as long as it runs such a task, so a pool that was started before the
patch has it, and one that outlives the patch does not.
"""

from __future__ import annotations

from collections.abc import Callable, Sized
from functools import wraps
from typing import Any, NamedTuple

from fastgini.backend.session import CHANGED_WORKER, BackendReport, Ledger, Session, current, local
from fastgini.backend.shared import Shared


class Outcome(NamedTuple):
    """What a task in another process returns."""

    result: Any
    report: BackendReport


class Task:
    """A function that runs under a session: this one in a thread, and its like elsewhere."""

    def __init__(self, function: Callable[..., Any], session: Session) -> None:
        self.function, self.session = function, session
        self.__name__ = getattr(function, "__name__", "task")  # Dask names its jobs after this

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        token = local.set(self.session)
        try:
            return self.function(*args, **kwargs)
        finally:
            local.reset(token)

    def __reduce__(self) -> tuple[Any, ...]:
        identical, strict, _, shared = self.session
        return RemoteTask, (self.function, identical, strict, shared and shared.n_trees)


class RemoteTask:
    """A task as another process receives it. `n_trees` is that of the ensemble it is part of."""

    def __init__(
        self, function: Callable[..., Any], identical: bool, strict: bool, n_trees: int | None
    ) -> None:
        self.function, self.options, self.n_trees = function, (identical, strict), n_trees

    def __call__(self, /, *args: Any, **kwargs: Any) -> Outcome:
        from fastgini.backend import seams

        shared = Shared(self.n_trees, 1) if self.n_trees else None
        session = Session(*self.options, Ledger(quiet=True), shared)
        if seams.find_fault():
            session.fall_back(CHANGED_WORKER)
            return Outcome(self.function(*args, **kwargs), session.ledger.report())
        with seams.installed():
            result = Task(self.function, session)(*args, **kwargs)
        return Outcome(result, session.ledger.report())


def parallel_call(stock: Callable[..., Any]) -> Callable[..., Any]:
    """The replacement for `joblib.Parallel.__call__`, which scikit-learn's `Parallel` calls too."""

    @wraps(stock)
    def call(self: Any, iterable: Any) -> Any:
        session = current()
        if session is None:
            return stock(self, iterable)

        def settle(outcome: Any) -> Any:
            if type(outcome) is not Outcome:
                return outcome
            session.ledger.add(outcome.report.accelerated, outcome.report.fallbacks)
            return outcome.result

        tasks = ((Task(function, session), args, kwargs) for function, args, kwargs in iterable)
        outcomes = stock(self, list(tasks) if isinstance(iterable, Sized) else tasks)
        results = (settle(outcome) for outcome in outcomes)
        return list(results) if isinstance(outcomes, list) else results

    return call
