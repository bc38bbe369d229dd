"""Measure a model of any kind on test data."""

from lanner.api.evaluate_falcon import evaluate_falcon
from lanner.api.evaluate_filter_tree import evaluate_filter_tree
from lanner.api.evaluate_sapphire import evaluate_sapphire
from lanner.api.evaluate_system import evaluate_system
from lanner.results.evaluation import Evaluation
from lanner_model.cost.device import Device
from lanner_model.io.files import StrPath, StrPaths, as_paths
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import as_model
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.prices.sram import priced_with
from lanner_model.prices.sram_files import read_sram
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet

_SENDING = ("sensor_mj", "encoder_mj", "radio_mj")


def evaluate(
    model: StrPath | Model,
    data: StrPath,
    *,
    baselines: bool = False,
    delta: float | None = None,
    divergence: str | None = None,
    device: Device | None = None,
    sram: StrPaths = (),
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> Evaluation:
    """Call the `evaluate_*` function for the model's kind.

    A tree that is no filter has no use for `device`'s sensor, encoder and radio.
    `sram` is a table of banks, or macros' Liberty files. It prices the RAMs, and not the logic.
    """
    loaded = as_model(model)
    with priced_with(read_sram(as_paths(sram))):
        if isinstance(loaded, FalconModel) and loaded.positive is None:
            if device and any(getattr(device, name) != getattr(Device, name) for name in _SENDING):
                raise InputError(
                    "this tree is no filter, so sensor, encoder and radio do not apply"
                )
            return evaluate_falcon(
                loaded,
                data,
                baselines=baselines,
                delta=delta,
                divergence=divergence,
                device=device,
                build=build,
                progress=progress,
            )
        for_trees = {"baselines": baselines or None, "delta": delta, "divergence": divergence}
        for option, value in for_trees.items():
            if value is not None:
                raise InputError(f"the {option} option applies only to a tree that is no filter")
        device = device or Device()
        if isinstance(loaded, FalconModel):
            return evaluate_filter_tree(loaded, data, device=device, build=build, progress=progress)
        if isinstance(loaded, SapphireModel):
            return evaluate_sapphire(loaded, data, device=device, build=build, progress=progress)
        return evaluate_system(loaded, data, device=device, build=build, progress=progress)
