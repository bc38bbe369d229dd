"""The example SoC on a ULX3S-85F board."""

import tempfile
from dataclasses import replace
from pathlib import Path

from litex.build.generic_platform import IOStandard, Misc, Pins, Subsignal
from litex.build.lattice import LatticeECP5Platform
from litex.gen import LiteXModule
from litex.soc.cores.clock import ECP5PLL
from migen import ClockDomain, Signal

from lanner.soc import sensor
from lanner.soc.example import CLOCK_HZ, TOP, ExampleSoC, Gateware, Plan, quiet_litex
from lanner.synth.devices import ECP5

DEVICE = replace(
    ECP5,
    name="ULX3S-85F",
    part=("--85k", "--speed", "6", "--package", "CABGA381"),
    advice="use a smaller model, since the ROM holds it too",
)
BAUD = 115_200
CONSTRAINTS = f"{TOP}.lpf"
_PART_NUMBER = "LFE5U-85F-6BG381C"
_CRYSTAL_HZ = 25e6
_KEPT = (".v", ".init", ".lpf")
"""Of what LiteX writes. Its scripts are for tools on PATH, and name temporary folders."""
_3V3 = IOStandard("LVCMOS33")
_PULL_UP = Misc("PULLMODE=UP")
# The camera is on header J1. Of its pins, GP0 can carry a clock, and none is the radio's.
PINS = [
    ("clk25", 0, Pins("G2"), _3V3),
    ("button", 0, Pins("R1"), _3V3, Misc("PULLMODE=DOWN")),  # F1
    ("serial", 0, Subsignal("tx", Pins("L4")), Subsignal("rx", Pins("M1"), _PULL_UP), _3V3),
    (
        "camera",
        0,
        Subsignal("pclk", Pins("B11")),  # GP0
        Subsignal("xclk", Pins("C11")),  # GN0
        Subsignal("vsync", Pins("A10")),  # GP1
        Subsignal("href", Pins("A11")),  # GN1
        Subsignal("data", Pins("A9 B10 B9 C10 A7 A8 C8 B8")),  # GP2, GN2, ... GP5, GN5
        _3V3,
    ),
    (
        "camera_i2c",
        0,
        Subsignal("scl", Pins("C6")),  # GP6
        Subsignal("sda", Pins("C7")),  # GN6
        _3V3,
        _PULL_UP,
    ),
    ("camera_run", 0, Pins("A6"), _3V3),  # GP7, to the sensor's active-low RESET
]


class _Clocks(LiteXModule):
    """The SoC's clock from the crystal. The button resets it."""

    def __init__(self, platform: LatticeECP5Platform) -> None:
        self.rst = Signal()
        self.cd_sys = ClockDomain("sys")
        self.pll = ECP5PLL()
        crystal = platform.request("clk25")
        platform.add_period_constraint(crystal, 1e9 / _CRYSTAL_HZ)
        self.comb += self.pll.reset.eq(platform.request("button") | self.rst)
        self.pll.register_clkin(crystal, _CRYSTAL_HZ)
        self.pll.create_clkout(self.cd_sys, CLOCK_HZ, margin=0)


def board_gateware(plan: Plan, folder: Path) -> Gateware:
    """The SoC, with its pins and clocks in `CONSTRAINTS`. The firmware is compiled in `folder`."""
    with quiet_litex(), tempfile.TemporaryDirectory() as scratch:
        platform = LatticeECP5Platform(_PART_NUMBER, PINS, toolchain="trellis", name="ulx3s")
        soc = ExampleSoC(platform, _Clocks(platform), plan, baud=BAUD, bus="wishbone")
        pixel_clock = platform.lookup_request("camera").pclk
        platform.add_period_constraint(pixel_clock, 1e9 / CLOCK_HZ * sensor.XCLK_DIVIDER)
        soc.load_firmware(folder)
        platform.build(soc, build_dir=scratch, build_name=TOP, run=False)
        paths = (path for path in sorted(Path(scratch).iterdir()) if path.suffix in _KEPT)
        return Gateware.of(platform, {path.name: path.read_text("utf-8") for path in paths})
