"""A core as an IP-XACT component (IEEE 1685-2014). PeakRDL writes its registers."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.dom import minidom

from peakrdl_ipxact import IPXACTExporter

from lanner.bundle.render import render
from lanner_spec.build import Build
from lanner_spec.registers import ALWAYS_ON_MAP, address_map, fields, shell_fields
from lanner_spec.streams import (
    MEMORY_ADDRESS_BITS,
    MEMORY_DATA_BITS,
    REGISTER_ADDRESS_BITS,
    WORD_BITS,
)
from lanner_tb.design import Design


@dataclass(frozen=True)
class _Bus:
    """A published bus definition. Its abstraction has the same name with `_rtl`."""

    vendor: str
    library: str
    name: str
    version: str


@dataclass(frozen=True)
class _Interface:
    name: str
    bus: _Bus
    is_manager: bool
    ports: dict[str, str]
    """The Verilog's port for each of the abstraction's."""


def _amba(name: str, version: str) -> _Bus:
    return _Bus("amba.com", "AMBA4", name, version)


def _spirit(library: str, name: str) -> _Bus:
    return _Bus("spiritconsortium.org", f"busdef.{library}", name, "1.0")


_STREAM = _amba("AXI4Stream", "r0p0_1")
_AXI_BY_PREFIX = {
    "s_axil": _amba("AXI4-Lite", "r0p0_0"),
    "s_axis": _STREAM,
    "m_axis": _STREAM,
    "m_axi": _amba("AXI4_RO", "r0p0_0"),
}
_CLOCK = _Interface("clock", _spirit("clock", "clockSingle"), False, {"CLK": "clk"})
_INTERRUPT = _Interface("interrupt", _spirit("interrupt", "interrupt"), True, {"IRQ": "irq"})
_PARAMETER_TYPES = {bool: "bit", int: "int", float: "real", str: "string"}


def ip_xact(design: Design, build: Build, version: str, files: list[str]) -> str:
    """The component's XML. It lists the Verilog, the constraints and the C among `files`."""
    parameters = [
        (
            name.replace(".", "_"),
            _PARAMETER_TYPES[type(value)],
            f"1'b{value:d}" if isinstance(value, bool) else json.dumps(value),
        )
        for name, value in build.parameters.items()
    ]
    return render(
        "component.xml",
        top=design.top,
        version=version,
        build=build,
        interfaces=[*_axi_interfaces(design), _CLOCK, _INTERRUPT],
        ports=design.ports,
        parameters=parameters,
        files=files,
        register_files=_register_files(build),
        registers={"range": 1 << REGISTER_ADDRESS_BITS, "width": WORD_BITS},
        memory={"range": 1 << MEMORY_ADDRESS_BITS, "width": MEMORY_DATA_BITS},
    )


def _axi_interfaces(design: Design) -> list[_Interface]:
    """AXI's reset is active low and the core's is not, so `rst` is in none of them."""
    interfaces = []
    for prefix, bus in _AXI_BY_PREFIX.items():
        own = [name for name in design.ports if name.startswith(f"{prefix}_")]
        if own:
            ports = {"ACLK": "clk"} | {
                name.removeprefix(f"{prefix}_").upper(): name for name in own
            }
            interfaces.append(_Interface(prefix, bus, prefix.startswith("m_"), ports))
    return interfaces


def _register_files(build: Build) -> list[str]:
    """The `registerFile` elements of the groups that this build answers for."""
    groups = {field.group for field in (fields(build.core) | shell_fields(build)).values()}
    elements = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in (build.core, ALWAYS_ON_MAP):
            path = str(Path(scratch, "map.xml"))
            IPXACTExporter().export(address_map(name), path)
            for element in minidom.parse(path).getElementsByTagName("ipxact:registerFile"):
                group = element.getElementsByTagName("ipxact:name")[0].childNodes[0].nodeValue
                if group in groups:
                    elements.append(element.toxml())
    return elements
