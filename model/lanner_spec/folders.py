"""Where Lanner keeps what it can make again."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """A folder of the user's cache, created if need be. `LANNER_CACHE` moves the whole cache."""
    root = os.environ.get("LANNER_CACHE") or platformdirs.user_cache_path("lanner")
    folder = Path(root).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
