"""Independent jobs, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import TypeVar

import joblib

from lanner_spec.errors import InputError, ToolError

T = TypeVar("T")
_CONNECT_SECONDS = 10


def in_parallel(
    work: Callable[..., T],
    arguments: Iterable[tuple[object, ...]],
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[T]:
    """`work(*each)` for each of `arguments`, in order, as the results come.

    It runs in `jobs` local processes, one per core by default, or on the Dask cluster whose
    scheduler is at the address `scheduler`. Dask reruns the jobs of a worker that dies.
    """
    if scheduler is None:
        pool = joblib.Parallel(n_jobs=jobs or -1, return_as="generator", batch_size=1)
        yield from pool(joblib.delayed(work)(*each) for each in arguments)
        return
    try:
        import distributed
    except ImportError:
        raise ToolError(
            '--scheduler needs Dask: pip install ".[cluster]" in Lanner\'s folder'
        ) from None
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers there: {error}") from None
    with client:
        for future in [client.submit(work, *each, pure=False) for each in arguments]:
            try:
                yield future.result()
            except (distributed.KilledWorker, CancelledError) as error:
                cause = (
                    "killed every worker that ran it" if future.status == "error" else "was lost"
                )
                raise ToolError(f"{scheduler}: a job {cause}; see the cluster's logs") from error
