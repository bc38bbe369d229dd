"""Ctrl-C ends a check within two seconds, whatever its jobs are doing, and leaves none running."""

import gc
import os
import signal
import threading
import time

import numpy as np
import psutil
import pytest

import lanner
from lanner_tb.cores.neue import trees
from lanner_tb.threads import stoppable_pool
from lanner_tb.tools import run_tool


def require_prompt_stop(work, after):
    """The signal reaches this process alone, so its children must be ended for it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    before = set(psutil.Process().children(recursive=True))
    timer = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    gc.disable()  # Python drops an interrupt that lands in a finaliser, such as Amaranth's.
    began = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        timer.cancel()
        gc.enable()
    assert time.monotonic() - began < after + 2
    left = set(psutil.Process().children(recursive=True)) - before
    assert [each for each in left if "resource_tracker" not in " ".join(each.cmdline())] == []


def test_a_tool_and_its_children(tmp_path):
    def work():
        with stoppable_pool(1) as pool:
            script = "sleep 60 & echo $! > child; wait"
            pool.submit(run_tool, ["sh", "-c", script], cwd=tmp_path).result()

    require_prompt_stop(work, 0.3)
    child = int((tmp_path / "child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(("backend", "jobs"), [("native", 1), ("native", 2), ("cocotb", 2)])
def test_verify(backend, jobs, tmp_path):
    images = trees.random_images(0, 400, (36, 36))
    make = trees.Maker(0, images[:4])
    make.dense(make.conv(trees.PIXELS, 5, 64, pool=(8, 8)), 2)  # 300,000 cycles to an image
    model, data = make.model([make.node()]), tmp_path / "data.npz"
    np.savez(data, images=images, labels=np.arange(len(images)) % 2)
    require_prompt_stop(lambda: lanner.verify(model, data, backend=backend, jobs=jobs), 2)


def test_regress(tmp_path):
    require_prompt_stop(lambda: lanner.regress(tmp_path / "out", cores=["neue"], jobs=2), 3)
    assert not (tmp_path / "out").exists()
