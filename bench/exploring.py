"""The area model of `lanner explore`: python bench/exploring.py SHARED_DIR OUT_DIR.

Each block's area is a line through two synthesised builds. This prints the sum of those lines, as
`LOGIC_UM2` of lanner/exploring/area.py, and the error of the figures there on a third build.
"""

import json
import sys
from pathlib import Path
from typing import Any

from lanner.bundle.constraints import ASIC_CLOCK_MHZ
from lanner.exploring.area import logic_terms, logic_um2
from lanner.synth.asic import Mapped
from lanner.synth.blocks import Blocks
from lanner.synth.liberty import Library
from lanner_model.files import write_file
from lanner_spec.build import Build, build_class
from lanner_tb.design import core_design

BUILDS: dict[str, dict[str, dict[str, Any]]] = {
    "neue": {
        "default": {},
        "small": {"lanes": 4, "weight_kib": 64, "weight_fifo_depth": 256, "t_buffer_depth": 8},
        "check": {"lanes": 8, "weight_kib": 96, "bank_kib": 16, "t_buffer_depth": 8},
    },
    "sapphire": {
        "default": {},
        "small": {"g_rows": 1, "g_columns": 3, "s_lanes": 1, "fisher_lanes": 1, "svm_lanes": 1},
        "check": {"g_columns": 3, "s_lanes": 4, "fisher_lanes": 2, "svm_lanes": 4, "max_line": 320},
    },
}
BLOCKS = {
    "lanes": ("neurons", "weight_fifo", "drain"),
    "stored_bits": ("t_buffer", "input_fifo"),
    "g_macs": ("front.smooth", "front.lines"),
    "s_lanes": ("front.pool", "front.patches", "front.out"),
    "fisher_lanes": ("fisher", "queue"),
    "svm_lanes": ("svm",),
}


def block_areas(build: Build, shared: Path, out: Path) -> dict[str, float]:
    path = out / f"exploring/{build.core}-{build.build_id:08x}.json"
    if not path.exists():
        library = Library(shared / "tech/nangate45_typ.lib.gz")
        netlist = Mapped(core_design(build), library, ASIC_CLOCK_MHZ[build.core]).netlist
        write_file(path, json.dumps(Blocks(netlist).totals(netlist.area)))
    return dict(json.loads(path.read_text()))


def fit(builds: list[Build], areas: list[dict[str, float]]) -> dict[str, float]:
    """Exact for the first build."""
    first, second = map(logic_terms, builds)
    fitted = {}
    for term in [name for name in first if name in BLOCKS]:
        starts = tuple(f"engine.{block}" for block in BLOCKS[term])
        own = [sum(um2 for name, um2 in each.items() if name.startswith(starts)) for each in areas]
        fitted[term] = round((own[0] - own[1]) / (first[term] - second[term]), 1)
    fixed = sum(areas[0].values()) - sum(first[term] * um2 for term, um2 in fitted.items())
    return {"fixed": round(fixed, 1)} | fitted


def main(shared: Path, out: Path) -> None:
    builds = {
        (core, name): build_class(core).preset(**BUILDS[core][name])
        for name in ("default", "small", "check")
        for core in BUILDS
    }
    areas = {key: block_areas(build, shared, out) for key, build in builds.items()}
    for core in BUILDS:
        keys = [(core, "default"), (core, "small")]
        print(core, fit([builds[key] for key in keys], [areas[key] for key in keys]))
    print("\n| Core | Build | Synthesised, µm² | Estimate | Error |\n|---|---|--:|--:|--:|")
    for (core, name), build in sorted(builds.items()):
        true, estimate = sum(areas[core, name].values()), logic_um2(build)
        print(f"| {core} | {name} | {true:,.0f} | {estimate:,.0f} | {estimate / true - 1:+.1%} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
