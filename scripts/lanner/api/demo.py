"""The main job, on both cores, with no data set."""

from pathlib import Path

from lanner.api.evaluate_falcon import evaluate_falcon
from lanner.api.evaluate_sapphire import evaluate_sapphire
from lanner.api.generate import generate
from lanner.api.train_falcon import train_falcon
from lanner.api.train_sapphire import train_sapphire
from lanner.api.verify import verify
from lanner.results.demo import Demo
from lanner_model.data.photographs import SIDE, write_task
from lanner_model.io.files import StrPath, output_folder
from lanner_model.train.sapphire.settings import FeatureSettings
from lanner_spec.progress import Progress, quiet
from lanner_tb.threads import stoppable_pool
from lanner_tb.tools import tool

POSITIVE = "gravel"
_FILTER = FeatureSettings(size=(SIDE, SIDE), scale=2, components=16)


def demo(out: StrPath = "lanner-demo", *, progress: Progress = quiet) -> Demo:
    """Train a tree and a filter, generate both cores, and verify them under cocotb.

    The images, the models and the Verilog stay in `out`.
    """
    progress("Looking for the simulators", 0, 0)
    tool("verilator")
    with output_folder(out, "demo", inputs=()) as folder, stoppable_pool(1) as pool:
        data, tree, detector = folder / "images", folder / "tree.lanner", folder / "filter.lanner"
        progress("Cutting images from scikit-image's photographs", 0, 0)
        write_task(data)
        train_falcon(data, tree, size=(32, 32), budget=5, progress=progress)
        # Most of a check is spent in other processes, so one can run beside the rest.
        neue = pool.submit(verify, tree, data, limit=16, backend="cocotb", jobs=1)
        train_sapphire(data, POSITIVE, detector, features=_FILTER, progress=progress)
        sapphire = verify(detector, data, limit=8, backend="cocotb", jobs=1, progress=progress)
        progress("Simulating NeuE under cocotb", 0, 0)
        result = Demo(
            Path(out),
            evaluate_falcon(tree, data),
            neue.result(),
            evaluate_sapphire(detector, data),
            sapphire,
        )
        for core in ("neue", "sapphire"):
            generate(core, folder / core)
    return result
