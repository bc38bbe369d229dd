"""The register maps, read from their one description in SystemRDL."""

import enum
import functools
import threading
from dataclasses import dataclass
from pathlib import Path

from systemrdl import RDLCompiler
from systemrdl.node import AddrmapNode, FieldNode

from lanner_spec.build import Build

RDL_FOLDER = Path(__file__).parent / "rdl"
COMMON = "common"
"""The group of registers that every core has."""
ALWAYS_ON_MAP = "always_on"
"""The map of the parts that any core may be built with, named as a core's map is."""
_COMPILING = threading.Lock()
"""SystemRDL compilers share state, and fail if two threads run them at once."""


class Kind(enum.Enum):
    """What a field does, from its SystemRDL properties."""

    CONSTANT = enum.auto()  # sw = r; hw = na
    STATUS = enum.auto()  # sw = r; hw = w
    SETTING = enum.auto()  # sw = rw; hw = r
    COUNTER = enum.auto()  # counter
    STICKY = enum.auto()  # hwset; onwrite = woclr
    PULSE = enum.auto()  # singlepulse
    PORT = enum.auto()  # sw = w; swmod


@dataclass(frozen=True)
class Field:
    """One field, named `group.register.field`, or `group.register` if it is called `value`."""

    name: str
    kind: Kind
    address: int
    low: int
    width: int
    reset: int
    step_bits: int
    """A counter's increment per cycle has this many bits."""
    latched: bool
    """A status that keeps what the hardware last wrote to it."""
    lowered: bool
    """A sticky bit that the hardware can clear too."""

    @property
    def stored(self) -> bool:
        """Whether it holds a value from one frame to the next."""
        return self.latched or self.kind in (Kind.SETTING, Kind.COUNTER, Kind.STICKY)

    @property
    def group(self) -> str:
        return self.name.split(".")[0]

    @property
    def register(self) -> str:
        """`group.register`."""
        return ".".join(self.name.split(".")[:2])

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.low

    def extract(self, word: int) -> int:
        """This field's value in a word read from its register."""
        return (word & self.mask) >> self.low

    def place(self, value: int) -> int:
        """A register word with `value` in this field; a negative one in two's complement."""
        if not -(1 << (self.width - 1)) <= value < 1 << self.width:
            raise ValueError(f"{value} does not fit the {self.width} bits of {self.name}")
        return (value << self.low) & self.mask


@functools.cache
def address_map(core: str) -> AddrmapNode:
    """The elaborated SystemRDL of `core`."""
    with _COMPILING:
        compiler = RDLCompiler()
        compiler.compile_file(str(RDL_FOLDER / f"lanner_{core}.rdl"))
        return compiler.elaborate().top


@functools.cache
def fields(core: str) -> dict[str, Field]:
    """Every field of `core` by name, in address order."""
    top = address_map(core)
    found = [
        Field(
            name=node.get_rel_path(top).removesuffix(".value"),
            kind=_kind(node),
            address=node.parent.absolute_address,
            low=node.low,
            width=node.width,
            reset=reset if isinstance(reset := node.get_property("reset"), int) else 0,
            step_bits=node.get_property("incrwidth") or 1,
            latched=bool(node.get_property("we")),
            lowered=bool(node.get_property("hwclr")),
        )
        for node in top.descendants()
        if isinstance(node, FieldNode)
    ]
    return {field.name: field for field in found}


def shell_fields(build: Build) -> dict[str, Field]:
    """The fields that are not the engine's: the common ones, and those of the build's parts."""
    present = {
        COMMON: True,
        "camera": build.camera,
        "gate": build.change_gate,
        "watch": build.camera or build.power_domains,
        "power": build.power_domains,
    }
    every = fields(build.core) | fields(ALWAYS_ON_MAP)
    return {name: field for name, field in every.items() if present.get(field.group)}


def engine_fields(core: str) -> dict[str, Field]:
    return {name: field for name, field in fields(core).items() if field.group != COMMON}


def _kind(node: FieldNode) -> Kind:
    if node.get_property("counter"):
        return Kind.COUNTER
    if node.get_property("singlepulse"):
        return Kind.PULSE
    if node.get_property("hwset"):
        return Kind.STICKY
    if node.is_sw_writable:
        return Kind.SETTING if node.is_sw_readable else Kind.PORT
    return Kind.STATUS if node.is_hw_writable else Kind.CONSTANT
