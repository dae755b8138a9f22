"""Fork and Ctrl-C, each in a process of its own."""

import os

import pytest
from helpers import run_program

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and POSIX signals")

START = """
import os, signal, threading
import numpy as np
import fastgini as fg
rng = np.random.default_rng(0)
"""


def run(program):
    run_program(START, program)


def test_a_forked_child_fits_with_threads():
    run("""
        X, y = rng.normal(size=(20_000, 5)), rng.integers(2, size=20_000)
        options = dict(n_jobs=2, max_depth=4, random_state=0)
        models = fg.RandomForestClassifier(4, **options), fg.DecisionTreeClassifier(**options)
        expected = [model.fit(X, y).predict(X) for model in models]
        if os.fork() == 0:
            os._exit(not np.array_equal([m.fit(X, y).predict(X) for m in models], expected))
        assert os.wait()[1] == 0
    """)


def test_ctrl_c_leaves_the_earlier_model_and_no_threads():
    # Alternating labels make a chain of nodes: uninterrupted, a fit would outlast the timeout.
    run("""
        X, y = np.arange(2_000_000, dtype=np.float32)[:, None], np.arange(2_000_000) % 2
        for n_jobs in (1, 2):
            for model in (
                fg.DecisionTreeClassifier(n_jobs=n_jobs),
                fg.RandomForestClassifier(4, bootstrap=False, n_jobs=n_jobs),
            ):
                model.fit([[0, 0], [1, 1]], ["a", "b"])
                timer = threading.Timer(0.4, os.kill, (os.getpid(), signal.SIGINT))
                signal.signal(signal.SIGINT, signal.default_int_handler)
                try:
                    timer.start()
                    model.fit(X, y)
                    raise SystemExit("the fit ran to its end")
                except KeyboardInterrupt:
                    timer.join()
                assert model.predict([[1, 1]]).tolist() == ["b"]
                assert threading.active_count() == 1
    """)


def test_ctrl_c_stops_a_long_draw():
    """A share of large weights is very many rows. The signal comes from within the draw."""
    run("""
        from fastgini._core.seeds import bootstrap_counts

        signal.signal(signal.SIGINT, signal.default_int_handler)
        for cdf in None, np.array([0.5, 1]):
            pauses = []
            def check():
                pauses.append(os.kill(os.getpid(), signal.SIGINT))
            try:
                bootstrap_counts(0, 2, 2**31 - 1, cdf, check)
                raise SystemExit("the draw ran to its end")
            except KeyboardInterrupt:
                assert len(pauses) <= 1
    """)
