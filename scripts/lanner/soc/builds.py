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
    side = power_of_two(max(LEAST_BUFFER_SIDE, *model.size)) if model else usual.buffer_side
    return {
        "camera": True,
        "scaled_side": max(usual.scaled_side, power_of_two(max(model.size) + 1) if model else 0),
        "buffer_side": min(side, usual.buffer_side),
    }
