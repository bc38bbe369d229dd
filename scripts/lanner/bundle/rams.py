"""The cells that a design's RAMs become, and all that the flow needs to know of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lanner.bundle.render import render
from lanner_model.prices.sram import LOW_LEAKAGE, Bank, Sram
from lanner_tb.design import Design

# A table gives no figures for a bank's pins. These are a flip-flop's at 45 nm, rounded up.
_PIN_LOAD_FF, _SETUP_NS, _SLEW_NS = 3.4, 0.05, 0.02


@dataclass(frozen=True, order=True)
class RamShape:
    """The parameters of an instance of the RTL's RAM."""

    depth: int
    width: int
    grains: int
    address_bits: int

    @property
    def inputs(self) -> dict[str, int]:
        """The width of each input but the clock."""
        return {"en": 1, "we": self.grains, "addr": self.address_bits, "wdata": self.width}


@dataclass(frozen=True)
class RamCell:
    """A RAM macro. It is accessed in a cycle with `enable` high, and written if a `write` is."""

    bank: Bank
    bits: int
    outputs: tuple[str, ...] = ("rdata",)
    clock: str = "clk"
    enable: str = "en"
    write: str = "we"
    pin_load_ff: float = _PIN_LOAD_FF
    toggle_pj: Mapping[str, float] = field(default_factory=dict)
    """What a transition costs on a bit of each input, whether or not there is an access."""


@dataclass(frozen=True)
class Rams:
    """How a design's RAMs are built."""

    source: str
    """Where the figures come from, for reports."""
    paths: Sequence[str]
    """Those of the RTL's RAMs, from the top module."""
    cells: Mapping[str, RamCell]
    wrapper: str
    """The Verilog of the RTL's RAM module in terms of `cells`. Any logic in it is synthesised."""
    liberty: Mapping[str, str]
    """The Liberty text of `cells`, by file name."""
    models: str
    """Verilog that simulates `cells`."""
    is_tiled: bool = False
    """Whether `cells` are real macros. If not, `models` also has the RTL's RAM module."""
    has_buffers: bool = False
    """Whether `wrapper` has instances of `<top>_ram_buffer`, which synthesis must keep."""


def ram_shapes(design: Design) -> list[RamShape]:
    """Each shape of RAM that `design` has, once."""
    keys = ("DEPTH", "WIDTH", "GRAINS", "ADDR_BITS")
    return sorted({RamShape(*(ram.parameters[key] for key in keys)) for ram in design.rams})


def table_rams(design: Design, table: Sram = LOW_LEAKAGE) -> Rams:
    """One cell for each shape, with the figures of the table's next larger bank."""
    top = design.top
    shapes = {f"{top}_ram_{s.depth}x{s.width}_g{s.grains}": s for s in ram_shapes(design)}
    cells = {
        name: RamCell(table.bank(shape.depth, shape.width), shape.depth * shape.width)
        for name, shape in shapes.items()
    }
    liberty = render(
        "synth/rams.lib",
        top=top,
        shapes=shapes,
        cells=cells,
        bus_widths=sorted({bits for s in shapes.values() for bits in s.inputs.values()} - {1}),
        pin_load_ff=_PIN_LOAD_FF,
        setup_ns=_SETUP_NS,
        slew_ns=_SLEW_NS,
    )
    model = design.files.get(f"{top}_ram.v", "")
    return Rams(
        source=table.name,
        paths=[ram.path for ram in design.rams],
        cells=cells,
        wrapper=render("synth/ram.v", top=top, shapes=shapes),
        liberty={"rams.lib": liberty},
        models=render("synth/rams.v", top=top, shapes=shapes, model=model),
    )
