"""The example SoC: a VexRiscv, a UART, a camera and one core. It is the same on board and bench."""

import contextlib
import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from litex.build.generic_platform import GenericPlatform
from litex.gen import LiteXModule
from litex.soc.cores.bitbang import I2CMaster
from litex.soc.cores.gpio import GPIOOut
from litex.soc.integration.common import get_mem_data
from litex.soc.integration.soc_core import SoCCore
from migen import Signal

from lanner.soc import sensor
from lanner.soc.builds import for_fpga, soc_build
from lanner.soc.firmware import compile_firmware
from lanner.soc.peripheral import add_lanner
from lanner_model import kinds
from lanner_model.models.model import Model
from lanner_spec.build import Build
from lanner_spec.camera import Camera
from lanner_spec.config import BuildChoice
from lanner_spec.streams import WORD_BYTES
from lanner_tb.design import Design

TOP = "lanner_soc"
CLOCK_HZ = 50_000_000
_PROGRAM_BYTES = 16 << 10
"""Of ROM, besides the model. Its size is a multiple of this, so like models share one Verilog."""
_DATED_COMMENT = re.compile(r"^//.*(Date +:|sha1|Auto-Generated).*\n", re.MULTILINE)


@dataclass(frozen=True)
class Plan:
    """What an example SoC runs, and on what."""

    model: Model
    choice: BuildChoice
    build: Build
    rom_bytes: int
    camera: Camera | None
    """With none, frames of the model's size come on the pixel stream."""

    @classmethod
    def of(cls, model: Model, choice: BuildChoice, *, dvp: bool) -> "Plan":
        camera = sensor.camera_for(model) if dvp else None
        build = soc_build(kinds.kind_of(model).core, choice, model, dvp=dvp)
        return cls(model, choice, build, _rom_bytes(model, build), camera)

    @property
    def build_name(self) -> str:
        """With the options that give the same build to other commands."""
        return for_fpga(self.choice).describe(self.build)


def _rom_bytes(model: Model, build: Build) -> int:
    image = kinds.compile_model(model, build)
    names = sum(len(name.encode()) + 2 * WORD_BYTES for name in model.classes)
    data = len(image.words()) * WORD_BYTES + len(image.external) + names
    return (1 + math.ceil(data / _PROGRAM_BYTES)) * _PROGRAM_BYTES


@dataclass(frozen=True)
class Gateware:
    """An SoC, ready for a simulator or for synthesis."""

    design: Design
    data: dict[str, str]
    """By name: the files that fill the Verilog's memories, and any constraints."""

    @classmethod
    def of(cls, platform: GenericPlatform, written: dict[str, str]) -> "Gateware":
        """From the files that LiteX has `written`, less their dates, and `platform`'s sources."""
        paths = (Path(path) for path, *_ in platform.sources)
        verilog = {path.name: path.read_text("utf-8") for path in paths}
        verilog[f"{TOP}.v"] = _DATED_COMMENT.sub("", written[f"{TOP}.v"])
        data = {name: text for name, text in written.items() if name not in verilog}
        return cls(Design(TOP, verilog), data)

    @property
    def files(self) -> dict[str, str | bytes]:
        return {**self.design.files, **self.data}


class ExampleSoC(SoCCore):
    """`platform` has `serial`, `camera`, `camera_i2c` and `camera_run`. A stream adds `pixels`."""

    def __init__(
        self, platform: GenericPlatform, crg: LiteXModule, plan: Plan, *, baud: int, bus: str
    ) -> None:
        super().__init__(
            platform,
            CLOCK_HZ,
            cpu_type="vexriscv",
            cpu_variant="full",  # The smaller variants take WFI as no operation.
            bus_standard=bus,
            integrated_rom_size=plan.rom_bytes,
            uart_baudrate=baud,
        )
        self.crg, self._plan = crg, plan
        pads = platform.request("camera") if plan.camera else None
        add_lanner(self, plan.build.core, model=plan.model, build=plan.choice, dvp=pads)
        if plan.camera:
            self._add_sensor(plan.camera)
        else:
            platform.add_extension(self.lanner.sink.get_ios("pixels"))
            self.comb += self.lanner.sink.connect_to_pads(platform.request("pixels"), "slave")

    def _add_sensor(self, camera: Camera) -> None:
        xclk = self.platform.lookup_request("camera").xclk
        phase = Signal(max=sensor.XCLK_DIVIDER)
        self.sync += [phase.eq(phase + 1), xclk.eq(phase[-1])]
        self.sccb = I2CMaster(self.platform.request("camera_i2c"))
        self.sensor_run = GPIOOut(self.platform.request("camera_run"))
        self.add_constant("sensor_divider", sensor.pclk_divider(camera, self._plan.model.size))
        for name, value in camera.registers.items():
            self.add_constant(name.replace(".", "_"), value)

    def load_firmware(self, folder: Path) -> None:
        """Finalise the SoC, compile its firmware in `folder`, and put that in the ROM."""
        self.finalize()
        firmware = compile_firmware(self, self.lanner.software(self._plan.model), folder)
        words = get_mem_data(str(firmware), endianness="little")
        self.init_rom("rom", words + [0] * (self.rom.mem.depth - len(words)), auto_size=False)


@contextlib.contextmanager
def quiet_litex() -> Iterator[None]:
    """LiteX logs pages about every SoC, and sets up the root logger if nothing else has."""
    root, placeholder = logging.getLogger(), logging.NullHandler()
    root.addHandler(placeholder)
    try:
        yield
    finally:
        root.removeHandler(placeholder)
