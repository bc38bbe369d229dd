"""An estimate of a build's area at 45 nm, without synthesis."""

from lanner_model.cost import sapphire, system
from lanner_model.prices import sram
from lanner_spec.build import Build
from lanner_spec.neue.build import WORD_BYTES, NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.system import SystemBuild

LOGIC_UM2 = {
    "neue": {"fixed": 38205.8, "lanes": 994.8, "stored_bits": 5.6},
    "sapphire": {
        "fixed": 72008.2,
        "g_macs": 665.1,
        "s_lanes": 596.3,
        "fisher_lanes": 2397.5,
        "svm_lanes": 562.6,
    },
}
"""The area of one of each of `logic_terms`. bench.exploring fits it to synthesised blocks."""
JOINING_UM2 = 5000.0
"""The system's downscaler, queue, sequencer and clock gate."""


def logic_terms(build: Build) -> dict[str, int]:
    """The counts that the logic grows with."""
    if isinstance(build, SapphireBuild):
        lanes = {name: getattr(build, name) for name in ("s_lanes", "fisher_lanes", "svm_lanes")}
        return {"fixed": 1, "g_macs": build.g_rows * build.g_columns} | lanes
    assert isinstance(build, NeueBuild)
    bits = sum(store.depth * store.width for store in build.stores.values() if not store.banks)
    bits += build.input_fifo_depth * 8 * WORD_BYTES
    return {"fixed": 1, "lanes": build.lanes, "stored_bits": bits}


def logic_um2(build: Build) -> float:
    if isinstance(build, SystemBuild):
        return logic_um2(build.neue) + logic_um2(build.sapphire) + JOINING_UM2
    return sum(LOGIC_UM2[build.core][name] * count for name, count in logic_terms(build).items())


def area_mm2(build: Build) -> float:
    """Logic and SRAM, before layout."""
    return logic_um2(build) * 1e-6 + sum(sram.bank(*shape).area_mm2 for shape in _banks(build))


def _banks(build: Build) -> list[tuple[int, int]]:
    """The depth and width of each."""
    if isinstance(build, SystemBuild):
        return [*_banks(build.neue), *_banks(build.sapphire), *system.banks(build)]
    if isinstance(build, SapphireBuild):
        return [(b.depth, b.width) for b in sapphire.banks(build).values() for _ in range(b.copies)]
    assert isinstance(build, NeueBuild)
    return [(depth, store.width) for store in build.stores.values() for depth in store.banks]
