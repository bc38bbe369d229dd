"""Runs the example SoC under Verilator, with a model of its camera."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from litex.build.generic_platform import GenericPlatform, Pins
from litex.gen import LiteXModule
from migen import ClockDomain
from numpy.typing import NDArray

from lanner.soc import sensor
from lanner.soc.example import CLOCK_HZ, TOP, ExampleSoC, Gateware, Plan, quiet_litex
from lanner.soc.ulx3s import PINS
from lanner_model import kinds
from lanner_tb.design import Design
from lanner_tb.tools import run_tool
from lanner_tb.verilate import FAST, verilate

UART_LOG = "uart.log"
_FRAMES = "frames.bin"
_CYCLES_PER_BIT = 10
"""Of the UART: far fewer than on the board, so that printing takes little of a simulation."""
_START_CYCLES = 2_000_000
_CYCLES_PER_ROM_BYTE = 8
"""To load the model from there, or to fetch its support vectors."""
_MARGIN = 4


@dataclass(frozen=True)
class Observed:
    """What the bench saw. Sleep is counted in cycles, from the first frame on."""

    lines: list[str]
    """What the firmware printed."""
    cycles: int
    watched: int
    slept: int
    wakes: int
    """Interrupts that found the processor asleep."""


class _Clocks(LiteXModule):
    """The bench drives the clock and the reset, where the board has a PLL."""

    def __init__(self, platform: GenericPlatform) -> None:
        self.cd_sys = ClockDomain("sys")
        self.cd_sys.clk, self.cd_sys.rst = map(platform.request, ("sys_clk", "sys_rst"))


def bench_gateware(plan: Plan, folder: Path, *, bus: str = "wishbone") -> Gateware:
    """The SoC, with the board's pins. The firmware is compiled in `folder`."""
    with quiet_litex():
        pins = [*PINS, ("sys_clk", 0, Pins(1)), ("sys_rst", 0, Pins(1))]
        platform = GenericPlatform("simulation", pins, name="bench")
        baud = CLOCK_HZ // _CYCLES_PER_BIT
        soc = ExampleSoC(platform, _Clocks(platform), plan, baud=baud, bus=bus)
        soc.load_firmware(folder)
        verilog = platform.get_verilog(soc, name=TOP)
    return Gateware.of(platform, {f"{TOP}.v": verilog.main_source, **verilog.data_files})


def build_simulator(plan: Plan, gateware: Gateware) -> Path:
    """It reads the firmware when it starts, so one cached program serves many models."""
    sources = {
        path.name: path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.sv"))
    }
    flags = [*FAST, "--main", "--timing", f"-GCYCLES_PER_BIT={_CYCLES_PER_BIT}"]
    flags += ["-DDVP"] if plan.camera else []
    return verilate(Design("bench", {**gateware.design.files, **sources}), flags, {})


def timeout_cycles(plan: Plan, images: NDArray[np.uint8]) -> int:
    """Far more than start-up or any of `images` takes, by the cost model."""
    run = kinds.kind_of(plan.model).run
    costs = (run(plan.model, image[None]).cost(plan.build) for image in images)
    work = max(cost.cycles + cost.start_cycles for cost in costs)
    readout = sensor.frame_cycles(plan.camera, plan.model.size) if plan.camera else 0
    return _START_CYCLES + _CYCLES_PER_ROM_BYTE * plan.rom_bytes + _MARGIN * int(work) + readout


def run_simulator(
    simulator: Path,
    plan: Plan,
    frames: Iterable[NDArray[np.uint8]],
    folder: Path,
    timeout: int,
) -> Observed:
    """Feed `frames`, as the camera's bytes, to the SoC whose gateware is in `folder`.

    The bench gives up `timeout` cycles after the last interrupt.
    """
    count = 0
    with (folder / _FRAMES).open("wb") as file:
        for frame in frames:
            file.write(frame.tobytes())
            count += 1
    width, height = plan.model.size
    options = {"frames": count, "width": width, "height": height, "timeout": timeout}
    arguments = [f"+{name}={value}" for name, value in options.items()]
    random_start = ["+verilator+rand+reset+2", "+verilator+seed+1"]
    printed = run_tool([simulator, *arguments, *random_start], cwd=folder)
    (folder / _FRAMES).unlink()
    counts = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", printed)}
    lines = (folder / UART_LOG).read_bytes().decode(errors="replace").split("\r\n")
    return Observed(list(filter(None, lines)), **counts)
