"""Memory stays flat, and running out of it is an ordinary error. Each has a process of its own."""

import os
import platform
import sys

import pytest
from helpers import run_program

pytestmark = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or "asan" in os.environ.get("LD_PRELOAD", ""),
    reason="asks glibc's own allocator what is in use",
)

START = """
import ctypes, gc, itertools, resource, signal, sys
import numpy as np
from scipy import sparse
import fastgini as fg

class Info(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in "a b c d mapped e f allocated g h".split()]

mallinfo = ctypes.CDLL(None).mallinfo
mallinfo.restype = Info

def in_use():
    gc.collect()
    sys._clear_type_cache()  # it keeps thousands of names alive
    info = mallinfo()
    return info.mapped + info.allocated

def jobs(n_rows):
    "A call for each way in which the core allocates."
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 6)), rng.integers(3, size=n_rows)
    codes, stored, weights = (X * 2).round(), sparse.csc_array(X * (X > 1.3)), rng.random(n_rows)
    options = dict(random_state=0)
    tree = lambda **more: fg.DecisionTreeClassifier(**options, **more)
    return [
        lambda: tree().fit(X, y).predict(X),
        lambda: tree(max_leaf_nodes=50, ccp_alpha=1e-5).fit(X, y, weights).predict(X),
        lambda: tree(max_depth=9).fit(stored, y).predict(stored),
        lambda: tree(categorical_features=[0]).fit(codes, y).predict(codes),
        lambda: fg.RandomForestClassifier(2, **options).fit(X, y).predict(X),
        lambda: fg.ExtraTreesClassifier(2, **options).fit(X, y).predict(X),
        lambda: fg.C45Classifier().fit(codes, y).predict(codes),
        lambda: fg.best_split(X, y).left_counts,
    ]

# The caches of Python, NumPy and malloc take up to 70 KB, and fill slowly. A leak of the smallest
# block in each of 10,000 fits is 320 KB, and one of an interrupted fit's lists of rows is far more.
SLACK = 150_000

def assert_flat(step, n_steps):
    for _ in range(n_steps // 5):
        step()
    before = in_use()
    for _ in range(n_steps):
        step()
    assert in_use() - before < SLACK, f"{in_use() - before:,} bytes more are in use"
"""


@pytest.fixture
def run(environment):
    # Python's objects go through malloc too, and every large block goes back to the system.
    variables = {"PYTHONMALLOC": "malloc", "MALLOC_MMAP_THRESHOLD_": "65536"}
    if "t" in sys.abiflags:
        del variables["PYTHONMALLOC"]  # free-threaded Python needs its own allocator
    return lambda program: run_program(START, program, environment | variables)


def test_ten_thousand_fits_leak_nothing(run):
    run("""
        calls = itertools.cycle(jobs(40))
        assert_flat(lambda: next(calls)(), 10_000)
    """)


def test_a_thousand_interrupted_fits_leak_nothing(run):
    run("""
        calls, rng = itertools.cycle(jobs(3000)), np.random.default_rng(0)
        for _ in range(8):
            next(calls)()  # imports what it needs, in peace
        signal.signal(signal.SIGALRM, signal.default_int_handler)

        def interrupted():
            call = next(calls)
            try:
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 3e-3), 0.1)
                while True:
                    call()
            except KeyboardInterrupt:
                signal.setitimer(signal.ITIMER_REAL, 0)

        assert_flat(interrupted, 1000)
    """)


def test_a_failed_allocation_raises_memory_error_and_leaks_nothing(run):
    run("""
        def with_room(call, n_bytes):
            limits = resource.getrlimit(resource.RLIMIT_AS)
            with open("/proc/self/statm") as file:
                size = int(file.read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (size + n_bytes, limits[1]))
            try:
                return call()
            except MemoryError:
                return None
            finally:
                resource.setrlimit(resource.RLIMIT_AS, limits)

        for call in jobs(40_000):
            expected, before, room, n_failed = call(), in_use(), 2**18, 0
            while (result := with_room(call, room)) is None:
                room, n_failed = room + 2**17, n_failed + 1
            assert n_failed > 0 and np.array_equal(result, expected)
            del result
            assert in_use() - before < SLACK, f"{in_use() - before:,} bytes more are in use"
    """)
