"""Folders that are made once and shared by every run."""

import contextlib
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import AcquireReturnProxy, BaseFileLock, FileLock, Timeout

from lanner_spec.folders import cache_folder
from lanner_tb.threads import POLL_SECONDS, checkpoint

_FINISHED = ".finished"


def cached(kind: str, key: object, make: Callable[[Path], object]) -> Path:
    """The folder that `make` fills for `key`. Runs that want it at once take turns.

    It is made in place, because installed tools and builds record their own path; a marker tells a
    finished folder from an interrupted one.
    """
    folder = _folder(kind, key)
    if not is_cached(kind, key):
        with _turn(FileLock(folder.with_suffix(".lock"))):
            if not is_cached(kind, key):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                (folder / _FINISHED).touch()
    return folder


def is_cached(kind: str, key: object) -> bool:
    return (_folder(kind, key) / _FINISHED).exists()


def _turn(lock: BaseFileLock) -> AcquireReturnProxy:
    while True:
        checkpoint()
        with contextlib.suppress(Timeout):
            return lock.acquire(POLL_SECONDS)


def _folder(kind: str, key: object) -> Path:
    return cache_folder(kind) / hashlib.sha256(repr(key).encode()).hexdigest()[:20]
