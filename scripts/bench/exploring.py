"""The area model of `lanner explore`.

Each block's area is a line through a few synthesised builds. This prints the sum of those lines, as
`LOGIC_UM2` of each core's area model, and the error of the figures there on one more build.
"""

from typing import Any

import numpy as np

from bench.common import Bench, heading, main, row
from lanner.synth.asic import Mapped
from lanner.synth.blocks import Blocks
from lanner.synth.liberty import Library
from lanner_model import kinds
from lanner_model.cost import neue_area, sapphire_area
from lanner_spec.build import Build
from lanner_spec.cores import build_class
from lanner_spec.neue.build import NeueBuild
from lanner_spec.sapphire.build import SapphireBuild
from lanner_tb.design import core_design

BUILDS: dict[str, dict[str, dict[str, Any]]] = {
    "neue": {
        "default": {},
        "small": {"lanes": 4, "weight_kib": 64, "weight_fifo_depth": 256, "t_buffer_depth": 8},
        "check": {"lanes": 8, "weight_kib": 96, "bank_kib": 16, "t_buffer_depth": 8},
    },
    "sapphire": {
        "default": {},
        "wide": {
            **{"g_lanes": 3, "s_lanes": 8, "fisher_lanes": 4, "svm_lanes": 8},
            **{"t3": True, "t4": True, "embedding_bytes": 0},
        },
        "small": SapphireBuild.named["small"],
        "check": {"g_rows": 1, "s_lanes": 4, "fisher_lanes": 1, "svm_lanes": 4, "max_line": 320},
    },
    "system": {"default": {}},
}
# The blocks whose area follows each term, or each group of terms.
BLOCKS = {
    "lanes": ("neurons", "weight_fifo", "drain"),
    "stored_bits": ("t_buffer", "input_fifo"),
    "g_macs": ("front.smooth", "front.lines"),
    "filters": ("front.u_transform",),
    "line_bits": (
        "front.harris",
        "front.suppress",
        "front.strongest",
        "front.patches",
        "front.setup",
    ),
    "s_lanes": ("front.pool",),
    "embedding": ("embed",),
    "fisher_lanes": ("fisher", "queue"),
    "svm_lanes polynomial": ("svm",),
}


def block_areas(bench: Bench, build: Build) -> dict[str, float]:
    netlist = Mapped(core_design(build), Library(bench.liberty), build.clock_mhz).netlist
    return Blocks(netlist).totals(netlist.area)


def logic_terms(build: Build) -> dict[str, int]:
    if isinstance(build, NeueBuild):
        return neue_area.logic_terms(build)
    return sapphire_area.logic_terms(SapphireBuild.checked(build))


def fit(builds: list[Build], areas: list[dict[str, float]]) -> dict[str, float]:
    """Exact for the first build."""
    first, *others = map(logic_terms, builds)
    fitted: dict[str, float] = {}
    for group, blocks in BLOCKS.items():
        if (terms := group.split())[0] not in first:
            continue
        starts = tuple(f"engine.{block}" for block in blocks)
        own = [sum(um2 for name, um2 in each.items() if name.startswith(starts)) for each in areas]
        steps = [[other[term] - first[term] for term in terms] for other in others]
        slopes, *_ = np.linalg.lstsq(np.array(steps, float), np.subtract(own[1:], own[0]))
        fitted |= dict(zip(terms, slopes.round(1).tolist(), strict=True))
    fixed = sum(areas[0].values()) - sum(first[term] * um2 for term, um2 in fitted.items())
    return {"fixed": round(fixed, 1)} | fitted


def area(bench: Bench) -> None:
    for core, changes in BUILDS.items():
        builds = [build_class(core).preset(**each) for each in changes.values()]
        areas = [block_areas(bench, build) for build in builds]
        heading(core, "Synthesised, µm²", "Estimate", "Error")
        for name, build, blocks in zip(changes, builds, areas, strict=True):
            true, estimate = sum(blocks.values()), kinds.kind_on(core).logic_um2(build)
            row(name, f"{true:,.0f}", f"{estimate:,.0f}", f"{estimate / true - 1:+.1%}")
        if len(builds) > 1:
            print(fit(builds[:-1], areas[:-1]))


if __name__ == "__main__":
    main(area)
