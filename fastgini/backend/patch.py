"""Switching the patch on and off."""

from __future__ import annotations

import threading
import warnings

import sklearn

from fastgini.backend import seams
from fastgini.backend.session import (
    BackendReport,
    FallbackError,
    FallbackWarning,
    Ledger,
    Process,
    Session,
)

_lock = threading.RLock()


class Patch:
    """What `patch_sklearn` returns. As a context manager, it ends by undoing that one call."""

    def __init__(self, earlier: Session | None) -> None:
        self._earlier = earlier

    def __enter__(self) -> Patch:
        return self

    def __exit__(self, *exception: object) -> None:
        _switch_to(self._earlier)

    def __repr__(self) -> str:
        return f"<scikit-learn is {'patched' if Process.session else 'not patched'} by fastgini>"


def patch_sklearn(identical: bool = True, strict: bool = False) -> Patch:
    """Have scikit-learn's own estimators grow their classification trees with fastgini.

    The patch holds for every thread and for joblib's workers, and for classes that were imported
    before it. The fitted models are plain scikit-learn objects. It first checks itself on a tiny
    fit; if that fails, it warns and leaves scikit-learn as it is.

    Parameters
    ----------
    identical : bool, default=True
        Take only the fits whose result is the same as scikit-learn's. False takes fractional
        weights too, under which ties may be settled otherwise.
    strict : bool, default=False
        Raise `FallbackError` where a classifier would be left to scikit-learn, in place of a
        `FallbackWarning`.

    Returns
    -------
    context manager
        Use it in a `with` statement to patch for one block, or ignore it.
    """
    with _lock:
        earlier = Process.session
        if earlier is None:
            Process.ledger = Ledger()
            if fault := seams.find_fault():
                _refuse(fault, strict)
                return Patch(None)
        _switch_to(Session(bool(identical), bool(strict), Process.ledger))
        return Patch(earlier)


def unpatch_sklearn() -> None:
    """Put scikit-learn back as it was. `backend_report` still tells what the patch did."""
    _switch_to(None)


def backend_report() -> BackendReport:
    """Count the trees grown since scikit-learn was last patched, in workers too.

    Returns
    -------
    BackendReport
        `accelerated` counts the trees that fastgini grew. `fallbacks` maps each reason to the
        number that scikit-learn grew.
    """
    return Process.ledger.report()


def _switch_to(session: Session | None) -> None:
    with _lock:
        if session and not Process.session:
            seams.install()
        elif Process.session and not session:
            seams.uninstall()
        Process.session = session


def _refuse(fault: str, strict: bool) -> None:
    message = (
        f"fastgini leaves scikit-learn {sklearn.__version__} unpatched, because its internals "
        f"have changed ({fault}). Upgrade fastgini, or use its own estimators."
    )
    if strict:
        raise FallbackError(message)
    warnings.warn(message, FallbackWarning, stacklevel=3)
