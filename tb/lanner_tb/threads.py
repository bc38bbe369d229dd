"""Threads that stop soon after Ctrl-C, which Python delivers to the main thread alone."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

POLL_SECONDS = 0.1
"""How long a wait may last between two calls of `checkpoint`."""

_own = threading.local()


class Stopped(BaseException):
    """Unwinds a thread whose result is no longer wanted."""


def checkpoint() -> None:
    """Raise `Stopped` if this thread's pool has been left. Long work calls this often."""
    if (stop := getattr(_own, "stop", None)) and stop.is_set():
        raise Stopped


@contextlib.contextmanager
def stoppable_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose unfinished work ends at its next `checkpoint` once the block is left."""
    stop = threading.Event()
    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_own, "stop", stop))
    try:
        yield pool
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
