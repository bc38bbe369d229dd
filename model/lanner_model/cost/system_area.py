"""An estimate of the system's area at 45 nm, without synthesis."""

from lanner_model.cost import neue_area, sapphire_area
from lanner_model.cost.system import banks
from lanner_spec.system import SystemBuild

JOINING_UM2 = 5000.0
"""The downscaler, queue and sequencer."""


def logic_um2(build: SystemBuild) -> float:
    return neue_area.logic_um2(build.neue) + sapphire_area.logic_um2(build.sapphire) + JOINING_UM2


def ram_shapes(build: SystemBuild) -> list[tuple[int, int]]:
    inner = neue_area.ram_shapes(build.neue) + sapphire_area.ram_shapes(build.sapphire)
    return [*inner, *banks(build)]
