"""Work shared among threads, in flat memory. NumPy and Pillow release the interpreter's lock."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from threadpoolctl import threadpool_limits

_MAX_THREADS = 8  # Each may hold a picture at its full size.

A = TypeVar("A")
B = TypeVar("B")
P = ParamSpec("P")


def in_threads(work: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Like `map`. Unlike `Executor.map`, it reads only a few items ahead of its consumer."""
    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    pending: deque[Future[B]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def one_blas_thread(function: Callable[P, B]) -> Callable[P, B]:
    """For work on small matrices. BLAS threads spin for each other, which is slow on a busy
    machine, and their number changes how sums round, so that a seed would not repeat."""

    @functools.wraps(function)
    def limited(*arguments: P.args, **options: P.kwargs) -> B:
        with threadpool_limits(1, "blas"):
            return function(*arguments, **options)

    return limited
