"""Fixtures for every test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from lanner_spec.folders import cache_folder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of benchmark data and technology files, for tests marked `data`."""
    folder = Path(os.environ.get("LANNER_SHARED", Path(__file__).parents[3] / "shared"))
    assert (folder / "data").is_dir(), f"no benchmark data in {folder}; set LANNER_SHARED"
    return folder


@pytest.fixture(scope="session")
def cifar10(shared):
    """CIFAR-10 in its official binary layout."""
    folder = cache_folder("data") / "cifar10"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "batches.meta.txt").exists():
            subprocess.run([sys.executable, shared / "data/unpack_cifar10.py", folder], check=True)
    return folder
