"""A Lanner core as a LiteX peripheral."""

import re

from litex.build.generic_platform import GenericPlatform
from litex.gen import LiteXModule
from litex.soc.integration.soc import SoC, SoCRegion
from litex.soc.interconnect.axi import AXIInterface, AXILiteInterface, AXIStreamInterface
from migen import ClockSignal, Constant, Instance, Record, ResetSignal, Signal

from lanner.bundle.driver_files import driver_files
from lanner.bundle.model_files import model_files
from lanner.bundle.render import write_files
from lanner.soc.builds import soc_build
from lanner_model import kinds
from lanner_model.io.files import StrPath, output_folder
from lanner_model.models.file import as_model
from lanner_model.models.model import Model
from lanner_spec.build import Build
from lanner_spec.config import BuildChoice
from lanner_spec.cores import build_class
from lanner_spec.errors import InputError
from lanner_spec.streams import (
    CHANNEL_BITS,
    MEMORY_DATA_BITS,
    PIXEL_BITS,
    REGISTER_ADDRESS_BITS,
    WORD_BITS,
)
from lanner_tb.cache import cached
from lanner_tb.design import core_design

DVP_PADS = {"pclk": 1, "vsync": 1, "href": 1, "data": CHANNEL_BITS}
_NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
_AXI_PORT = re.compile(r"(s_axil|m_axi)_(aw|ar|w|b|r)(\w+)")


def add_lanner(
    soc: SoC,
    core: str,
    *,
    name: str = "lanner",
    model: StrPath | Model | None = None,
    build: BuildChoice = BuildChoice(),
    dvp: Record | None = None,
) -> "Peripheral":
    """Add `core` to `soc` as `soc.<name>`, with its registers, interrupt, read port and Verilog.

    The build is `ecp5` unless one is named. With no build or parameter given, it is enlarged if
    `model` needs that. `dvp` holds a camera's `pclk`, `vsync`, `href` and `data` pads.
    """
    build_class(core)
    if not _NAME.fullmatch(name) or hasattr(soc, name):
        raise InputError(f"name {name!r}: expected a lower-case identifier that is new to the SoC")
    if soc.bus.data_width != WORD_BITS:
        raise InputError(f"the core's registers need an SoC with bus_data_width={WORD_BITS}")
    loaded = None if model is None else as_model(model, kinds.kind_on(core).model_class.kind)
    parameters = soc_build(core, build, loaded, dvp=dvp is not None)
    if loaded:
        kinds.compile_model(loaded, parameters)  # A misfit shows before the long synthesis.
    peripheral = Peripheral(soc.platform, parameters, name=name, dvp=dvp)
    peripheral.attach(soc)
    return peripheral


class Peripheral(LiteXModule):
    """One core in the `sys` clock domain. Its Verilog's top module is `<name>_<core>`."""

    bus: AXILiteInterface
    """The registers."""
    sink: AXIStreamInterface
    """Pixels, with red in the lowest byte of `data`. `user` starts a frame; `last` ends a line."""
    source: AXIStreamInterface
    """Result packets. While nothing is connected, they are taken and dropped."""
    read_port: AXIInterface | None
    """Fetches SAPPHIRE's support vectors."""

    def __init__(
        self,
        platform: GenericPlatform,
        build: Build,
        *,
        name: str = "lanner",
        dvp: Record | None = None,
    ) -> None:
        self.build, self._name = build, name
        self._pads = {} if dvp is None else _checked_pads(dvp)
        design = core_design(build, f"{name}_{build.core}")
        self.bus = AXILiteInterface(WORD_BITS)
        self.sink = AXIStreamInterface(PIXEL_BITS, user_width=1)
        self.source = AXIStreamInterface(WORD_BITS)
        self.source.ready.reset = Constant(1)
        reads = "m_axi_arvalid" in design.ports
        self.read_port = AXIInterface(MEMORY_DATA_BITS) if reads else None
        # LiteX takes an interrupt from `ev.irq`. The core has its own enable and pending bits, so
        # an EventManager would only add a second set for the firmware to mind.
        self.ev = Record([("irq", 1)])
        self._power = {domain: Signal(name=f"{domain}_power") for domain in design.power_domains}

        ports = {}
        for port_name, port in design.ports.items():
            signal = self._signal_for(port_name)
            if port.is_input:
                ports[f"i_{port_name}"] = Constant(0, port.bits) if signal is None else signal
            elif signal is not None:
                ports[f"o_{port_name}"] = signal
        self.specials += Instance(design.top, **ports)
        folder = cached("litex", design, design.write)
        platform.add_sources(str(folder), *design.files, copy=True)

    def _signal_for(self, port: str) -> Signal | None:
        """What a port of the Verilog connects to. None ties an input low."""
        if axi := _AXI_PORT.fullmatch(port):
            bus, channel, field = axi.groups()
            signal = getattr(
                getattr(self.bus if bus == "s_axil" else self.read_port, channel), field
            )
            return signal[:REGISTER_ADDRESS_BITS] if (bus, field) == ("s_axil", "addr") else signal
        group, _, field = port.rpartition("_")
        if stream := {"s_axis": self.sink, "m_axis": self.source}.get(group):
            return getattr(stream, field.removeprefix("t"))
        if group == "dvp":
            return self._pads.get(field)
        if group.endswith("_power"):  # There are no switches, so `_good` follows `_on`.
            return self._power[group.removesuffix("_power")]
        return {"clk": ClockSignal(), "rst": ResetSignal(), "irq": self.ev.irq}.get(port)

    def attach(self, soc: SoC) -> None:
        """Join `soc`'s buses and interrupts. LiteX defines <NAME>_BASE and <NAME>_INTERRUPT."""
        name = self._name
        soc.add_module(name, self)
        region = SoCRegion(soc.mem_map.get(name), 1 << REGISTER_ADDRESS_BITS, cached=False)
        soc.bus.add_slave(name, self.bus, region)
        if self.read_port is not None:
            getattr(soc, "dma_bus", soc.bus).add_master(name, self.read_port)
        if soc.irq.enabled:
            soc.irq.add(name, use_loc_if_exists=True)

    def write_software(self, output: StrPath, model: StrPath | Model) -> None:
        """Write the C driver, and `model` as `model.c` and `model.h`, compiled for this build."""
        with output_folder(output, "software", [model]) as folder:
            write_files(folder, self.software(as_model(model)))

    def software(self, model: Model) -> dict[str, str | bytes]:
        """What `write_software` writes, by file name."""
        image = kinds.compile_model(model, self.build)
        return driver_files(self.build.core) | model_files(model, image, "model")


def _checked_pads(dvp: Record) -> dict[str, Signal]:
    for name, bits in DVP_PADS.items():
        if len(getattr(dvp, name, ())) != bits:
            raise InputError(f"dvp: expected a subsignal {name!r} of width {bits}")
    return {name: getattr(dvp, name) for name in DVP_PADS}
