"""Where Lanner keeps what it can make again."""

import os
import tempfile
from pathlib import Path

import platformdirs

from lanner_spec.errors import InputError


def cache_folder(name: str) -> Path:
    """A folder of the user's cache, created if need be. `LANNER_CACHE` moves the whole cache."""
    root = os.environ.get("LANNER_CACHE") or platformdirs.user_cache_path("lanner")
    folder = Path(root).absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"the cache {folder} cannot be written: {error.strerror}; "
            "set LANNER_CACHE to a folder that can"
        ) from error
    return folder
