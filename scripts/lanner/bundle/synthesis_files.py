"""The Yosys script and the constraints: a bundle ships them, and `lanner synth` runs them."""

from dataclasses import dataclass

from lanner.bundle.rams import Rams
from lanner.bundle.render import render
from lanner_tb.blif import WRITE_BLIF
from lanner_tb.design import Design

CLOCK, CAMERA_CLOCK = "clk", "dvp_pclk"
CAMERA_CLOCK_MHZ = 100.0
"""Faster than any parallel camera's pixel clock."""
PORT_SHARE = 0.2
"""The share of a cycle that is spent outside the core, on each input and on each output."""
UNCERTAINTY_NS = 0.05
GATE_LEAD_NS = 0.1
"""How early a clock gate's own clock comes, for each level of gating from it down."""
FEWEST_GATED = 3
"""A clock gate costs more than it saves on fewer flip-flops than this."""
REGISTER_SUFFIX = "_reg"
REFERENCE = "rtl.blif"
"""The RTL in generic gates, as the script leaves it before any gating or mapping."""
RAM_WRAPPER = "synth/ram.v"
SCRIPT, TIMING_SCRIPT = "synth/synth.ys", "synth/timing.tcl"
_ABC_FILES = ("synth/optimise.script", "synth/abc.script", "synth/abc.constr")
_TEMPLATES = (SCRIPT, TIMING_SCRIPT, *_ABC_FILES, "synth/clock_gate.v")


@dataclass(frozen=True)
class ClockGate:
    """An integrated clock-gating cell, and the names of its pins."""

    cell: str
    clock: str
    enable: str
    test: str | None
    output: str


@dataclass(frozen=True)
class Cells:
    """All that the scripts say of a cell library."""

    files: tuple[str, ...]
    gate: ClockGate
    driver: str
    """The buffer that ABC takes to drive each input of the logic."""
    driver_pins: tuple[str, str]
    """Its input and its output."""
    load_ff: float
    """The load on each output of the logic."""
    slew_ns: float
    """The transition time of the clock and of the input ports."""
    wire_load: str | None
    dont_use: tuple[str, ...] = ()


NANGATE45 = Cells(
    files=("cells.lib",),
    gate=ClockGate("CLKGATETST_X1", clock="CK", enable="E", test="SE", output="GCK"),
    driver="BUF_X1",
    driver_pins=("A", "Z"),
    load_ff=3.2,
    slew_ns=0.015,
    wire_load="5K_hvratio_1_1",
)
"""The library of the published figures, for which a bundle's scripts are written."""


def logic_sources(design: Design) -> list[str]:
    """The Verilog files but for the models of the cells that synthesis replaces."""
    models = (f"{design.top}_ram.v", f"{design.top}_clock_gate.v")
    return sorted(name for name in design.files if name not in models)


def constraints(design: Design, clock_mhz: float, cells: Cells) -> str:
    """The SDC file."""
    period_ns = round(1000 / clock_mhz, 6)
    inputs = [
        name + "[*]" * (port.bits > 1)
        for name, port in design.ports.items()
        if port.is_input and name not in (CLOCK, CAMERA_CLOCK)
    ]
    from_camera = [name for name in inputs if name.startswith("dvp_")]
    camera_period_ns = 1000 / min(CAMERA_CLOCK_MHZ, clock_mhz)
    return render(
        "constraints.sdc",
        top=design.top,
        cells=cells,
        clock_mhz=clock_mhz,
        period_ns=period_ns,
        port_ns=round(PORT_SHARE * period_ns, 6),
        uncertainty_ns=UNCERTAINTY_NS,
        gate_lead_ns=GATE_LEAD_NS,
        inputs=[name for name in inputs if name not in from_camera],
        camera_inputs=from_camera,
        camera_period_ns=round(camera_period_ns, 6),
        camera_port_ns=round(PORT_SHARE * camera_period_ns, 6),
    )


def synthesis_files(design: Design, cells: Cells, rams: Rams) -> dict[str, str]:
    """The scripts, and the RAMs as they read them, by path. They run beside `rtl/` and the SDC."""
    values = {
        "top": design.top,
        "cells": cells,
        "ram_files": tuple(rams.liberty),
        "sources": logic_sources(design),
        "write_blif": WRITE_BLIF,
        "reference": REFERENCE,
        "register_suffix": REGISTER_SUFFIX,
        "has_test_enable": "test_en" in design.ports,
        "has_buffers": rams.has_buffers,
        "fewest_gated": FEWEST_GATED,
    }
    names = *_TEMPLATES, *["synth/buffer.v"] * rams.has_buffers
    scripts = {name: render(name, **values) for name in names}
    return scripts | {RAM_WRAPPER: rams.wrapper, **rams.liberty}
