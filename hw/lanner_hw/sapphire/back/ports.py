"""What the blocks from the N-block on share: their links, and how they take a memory image."""

from amaranth import Module, Shape, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out, PureInterface, Signature
from amaranth.utils import exact_log2

from lanner_hw.bus.engine import LOAD
from lanner_hw.lib.idioms import flow
from lanner_hw.lib.ram import Ram
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire import layout
from lanner_spec.sapphire.layout import Region


class Flow(PureInterface):
    """A `flow` whose one field is `payload`."""

    valid: Signal
    payload: data.View


class Handshake(PureInterface):
    """A stream with no payload."""

    valid: Signal
    ready: Signal


HANDSHAKE = Signature({"valid": Out(1), "ready": In(1)})
LOAD_WORDS = flow(payload=LOAD)
FISHER_ELEMENT = data.StructLayout({"value": Shape(f.FISHER.bits, True), "last": 1})


def loading(load: Flow, region: Region) -> Value:
    """Whether a word for `region` is being loaded."""
    return load.valid & (load.payload.address[layout.REGION_SHIFT :] == region.value)


def setting(m: Module, load: Flow, name: str, *, below: int | None = None) -> Signal:
    """A register that takes one of `layout.SETTINGS`, cut to what a build's limit `below` needs."""
    width = layout.SETTINGS[name] if below is None else max(1, (below - 1).bit_length())
    register = Signal(Shape(width, name in layout.SIGNED_SETTINGS), reset_less=True, name=name)
    address = Region.SETTINGS.base + list(layout.SETTINGS).index(name)
    with m.If(load.valid & (load.payload.address == address)):
        m.d.sync += register.eq(load.payload.data[:width])
    return register


def table(words: int, width: int) -> Ram:
    """A RAM that `fill` can load."""
    return Ram(depth=layout.ram_depth(words, width), width=width, lane_bits=layout.load_bits(width))


def fill(m: Module, load: Flow, region: Region, ram: Ram) -> None:
    """Write a region's words into a `table`. Call it last: it overrides the RAM's other uses."""
    grains = len(ram.we)
    part = exact_log2(grains)
    address = load.payload.address
    with m.If(loading(load, region)):
        m.d.comb += [
            ram.en.eq(1),
            ram.we.eq(1 << address[:part]),
            ram.addr.eq(address[part:][: len(ram.addr)]),
        ]
    m.d.comb += ram.wdata.eq(load.payload.data[: ram.width // grains].replicate(grains))
