"""The files of a bundle that depend only on the build: Verilog, scripts, registers and driver."""

import importlib.metadata
import json
import re
import tempfile
from pathlib import Path

from peakrdl_markdown import MarkdownExporter

from lanner.bundle.driver_files import driver_files
from lanner.bundle.ip_xact import ip_xact
from lanner.bundle.power_intent import power_intent
from lanner.bundle.rams import table_rams
from lanner.bundle.render import render
from lanner.bundle.synthesis_files import NANGATE45, constraints, synthesis_files
from lanner_spec.build import Build
from lanner_spec.config import RECORD_NAME, record
from lanner_spec.registers import ALWAYS_ON_MAP, RDL_FOLDER, address_map
from lanner_tb.design import Design


def rtl_names(design: Design) -> list[str]:
    """The top module's file, those of its blocks, and then the cells."""
    top, cells = f"{design.top}.v", design.cell_files
    return [top, *sorted(design.files.keys() - {top, *cells}), *cells]


def core_files(design: Design, build: Build) -> dict[str, str | bytes]:
    top, version = design.top, importlib.metadata.version("lanner")
    values = {
        "top": top,
        "build": build,
        "version": version,
        "rtl": rtl_names(design),
        "cells": design.cell_files,
    }
    settings = {"trace": build.trace} | build.parameters
    header = [
        f"{top}: the {build.core} core of Lanner {version}. Generated; do not edit.",
        f"Build id 0x{build.build_id:08X}, from these parameters:",
        *(f"  {key} = {json.dumps(value)}" for key, value in settings.items()),
    ]
    rams = [
        f"{path},{top}_ram,{shape['DEPTH']},{shape['WIDTH']},{shape['GRAINS']}\n"
        for path, shape in design.rams
    ]
    driver = {f"driver/{name}": text for name, text in driver_files(build.core).items()}
    packaged = [*(f"rtl/{name}" for name in rtl_names(design)), f"{top}.sdc", *sorted(driver)]
    return {
        **{f"rtl/{name}": text for name, text in design.files.items()},
        f"rtl/{top}.v": "".join(f"// {line}\n" for line in header) + design.files[f"{top}.v"],
        RECORD_NAME: record(build, top),
        "memories.csv": "".join(["instance,module,depth,width,write_enables\n", *rams]),
        f"{top}.f": "".join(f"rtl/{name}\n" for name in rtl_names(design)),
        f"{top}.sdc": constraints(design, build.clock_mhz, NANGATE45),
        **synthesis_files(design, NANGATE45, table_rams(design)),
        f"{top}.vlt": render("waivers.vlt", **values),
        f"{top}.core": render("core", **values),
        "fusesoc_synth.tcl": render("fusesoc_synth.tcl", **values),
        f"{top}.xml": ip_xact(design, build, version, packaged),
        **_register_files(build.core),
        **driver,
        **_always_on_files(design, build),
    }


def _always_on_files(design: Design, build: Build) -> dict[str, str | bytes]:
    """What the camera input and power management add, if the build has either."""
    if not (build.camera or build.power_domains):
        return {}
    files = _register_files(ALWAYS_ON_MAP)
    files["registers_always_on.md"] = files.pop("registers.md")
    return files | ({f"{design.top}.upf": power_intent(design)} if build.power_domains else {})


def _register_files(core: str) -> dict[str, str | bytes]:
    """The SystemRDL, and the page that PeakRDL makes of it."""
    files: dict[str, str | bytes] = {}
    rdl = f"lanner_{core}.rdl"
    for name in (rdl, *re.findall(r'`include "(.*)"', (RDL_FOLDER / rdl).read_text("utf-8"))):
        files[f"rdl/{name}"] = (RDL_FOLDER / name).read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        MarkdownExporter().export(address_map(core), str(path := Path(scratch, "registers.md")))
        files[path.name] = path.read_bytes()
    return files
