"""Fixtures for every test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

import lanner
from lanner_spec.folders import cache_folder
from tests.support.tasks import CLASSES, write_task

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


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("stripes"), CLASSES)


@pytest.fixture(scope="session")
def efficient(task):
    return lanner.train_falcon(task, task.with_name("efficient.lanner"), epochs=40, budget=6)


@pytest.fixture(scope="session")
def paper(task):
    return lanner.train_falcon(task, task.with_name("paper.lanner"), recipe="paper")
