"""The build that a core has in an SoC."""

from dataclasses import replace

from lanner_model import kinds
from lanner_model.models.model import Model
from lanner_spec.bits import power_of_two
from lanner_spec.build import LEAST_BUFFER_SIDE, Build, Setting
from lanner_spec.config import BuildChoice


def for_fpga(choice: BuildChoice) -> BuildChoice:
    """`ecp5` unless one is named: it has no clock gates, and no cell of any one maker."""
    return replace(choice, name=choice.name or "ecp5")


def soc_build(core: str, choice: BuildChoice, model: Model | None, *, dvp: bool) -> Build:
    """The chosen build, with a camera input for `dvp`.

    With no build or parameter given, it is enlarged if `model` needs that.
    """
    build = for_fpga(choice).resolve(core)
    if dvp:
        build = build.changed({"dvp": True} | ({} if build.camera else _camera_input(build, model)))
    return kinds.least_build(model, build) if model and choice == BuildChoice() else build


def _camera_input(build: Build, model: Model | None) -> dict[str, Setting]:
    """That of `always_on`, with no larger a buffer than `model` needs: block RAM is scarce."""
    usual = build.preset("always_on")
    scaled_side, buffer_side = usual.scaled_side, usual.buffer_side
    if model:
        side = max(model.size)
        scaled_side = max(scaled_side, power_of_two(side + 1))
        buffer_side = power_of_two(max(side, LEAST_BUFFER_SIDE)) if usual.buffers(model.size) else 0
    return {"camera": True, "scaled_side": scaled_side, "buffer_side": buffer_side}
