"""Python threads over `nogil` calls, in a pool that does not outlive its `with` block."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")


class Threads:
    """Runs tasks on `n` threads; with one, in the caller's own."""

    def __init__(self, n: int) -> None:
        self.n = n
        self._stopped = False
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Threads:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def check(self) -> None:
        """A long task calls this now and then, and so gives up after another's error or Ctrl-C."""
        if self._stopped:
            raise InterruptedError("The fit was stopped.")

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Each item's result, in order. An error ends all the tasks before it is raised."""
        items = list(items)
        if self.n == 1 or len(items) == 1:
            return [task(item) for item in items]
        from concurrent.futures import FIRST_EXCEPTION, wait

        pool = self._open_pool()
        try:
            futures = [pool.submit(task, item) for item in items]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
            return [future.result() for future in futures]
        except BaseException:
            self._stopped = True
            pool.shutdown(cancel_futures=True)
            raise

    def each(self, task: Callable[[int], None], n: int) -> None:
        """Run short tasks 0 to n - 1. The caller takes the first, and so waits for no waking."""
        pool = self._open_pool()
        futures = [pool.submit(task, part) for part in range(1, n)]
        task(0)
        for future in futures:
            future.result()

    def _open_pool(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor

        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.n, "fastgini")
        return self._pool
