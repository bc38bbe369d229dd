"""`--scheduler`: a Dask cluster on loopback, of which a worker dies in the middle of the run."""

import os
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import lanner
from lanner.parallel import in_parallel
from lanner_spec.errors import ToolError
from lanner_tb.cores.neue import trees


class Die(WorkerPlugin):
    """Ends the first worker that is about to report a finished job of `work`."""

    def __init__(self, work, marker):
        self.work, self.marker = work, marker

    def transition(self, key, start, finish, **_):
        if str(key).startswith(self.work) and (start, finish) == ("executing", "memory"):
            try:
                Path(self.marker).touch(exist_ok=False)
            except FileExistsError:
                return
            os._exit(1)


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"allowed_failures": 1}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def doom(address, work, marker):
    with Client(address) as client:
        client.register_plugin(Die(work, marker))


def test_explore_survives_and_finds_the_same_front(address, tmp_path, monkeypatch):
    images = trees.random_images(0, 60, (12, 10))
    model, data = trees.tree_model(0, images), tmp_path / "images.npz"
    np.savez(data, images=images, labels=np.resize(model.classes, len(images)))
    doom(address, "screen", tmp_path / "died")
    results = []
    for name, where in ("far", {"scheduler": address}), ("near", {"jobs": 1}):
        monkeypatch.setenv("LANNER_CACHE", str(tmp_path / f"{name}-cache"))
        results.append(lanner.explore(model, data, tmp_path / name, confirm=0, **where))
        assert (tmp_path / "died").exists()
    far, near = results
    assert far.front == near.front and far.jobs_run == near.jobs_run > 2


@pytest.mark.long
def test_regress_survives(address, tmp_path):
    doom(address, "run_job", tmp_path / "died")
    options = {"cores": ["neue"], "test": "reset_values", "backend": "native"}
    result = lanner.regress(tmp_path / "out", seeds=2, scheduler=address, **options)
    assert (tmp_path / "died").exists()
    assert (result.tests, result.failures) == (2, [])


@pytest.mark.long
def test_a_job_that_kills_its_workers_is_one_line(address):
    with pytest.raises(ToolError, match="killed every worker"):
        list(in_parallel(os._exit, [(1,)], scheduler=address))
