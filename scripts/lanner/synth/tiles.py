"""RAMs that are built from a process's macros: how each macro is wired into its RAM."""

from collections import Counter
from dataclasses import dataclass

from lanner.bundle.rams import RamCell, Rams, RamShape, ram_shapes, table_rams
from lanner.bundle.render import render
from lanner_model.prices.macros import Column, Macro, Macros, Pinout
from lanner_model.prices.sram import SramTable
from lanner_tb.design import Design

_MASK_PINS_PER_BUFFER = 16


@dataclass(frozen=True)
class Tile:
    """A macro in a RAM. Its wires are Verilog, in the names of templates/synth/tiled_ram.v."""

    macro: Macro
    suffix: str
    """Its row and column, which end the names of its instance and its wires."""
    lanes: str
    """The write enables of the lanes that it holds."""
    held: str
    """The bits of its output that belong to the word."""
    pins: dict[str, str]
    buffers: dict[str, str]
    """The wires that drive its write mask, each with the write enable that it repeats."""


def rams_of(design: Design, sram: SramTable | Macros) -> Rams:
    """The macros themselves if their pins are known. Else each RAM is one cell with figures."""
    if isinstance(sram, SramTable):
        return table_rams(design, sram)
    pinouts = {macro: macro.pinout for macro in sram.macros if macro.pinout}
    if len(pinouts) < len(sram.macros):
        return table_rams(design, Macros(f"{sram.name} (figures only)", sram.macros))

    shapes = {}
    for shape in ram_shapes(design):
        tiling = sram.tile(shape.depth, shape.width, shape.grains)
        shapes[shape] = [
            [_tile(shape, c, pinouts[c.macro], row, k) for k, c in enumerate(tiling.columns)]
            for row in range(tiling.rows)
        ]
    used = list(dict.fromkeys(tile.macro for rows in shapes.values() for tile in rows[0]))
    has_buffers = any(tile.buffers for rows in shapes.values() for tile in rows[0])
    # One file may define several macros, and must be read only once.
    files = {macro.liberty: f"sram/{macro.name}.lib" for macro in used}
    return Rams(
        source=sram.name,
        paths=[ram.path for ram in design.rams],
        cells={macro.name: _cell(macro, pinouts[macro]) for macro in used},
        wrapper=render("synth/tiled_ram.v", top=design.top, shapes=shapes, has_buffers=has_buffers),
        liberty={name: text for text, name in files.items()},
        models=render("synth/macros.v", macros=used),
        is_tiled=True,
        has_buffers=has_buffers,
    )


def _cell(macro: Macro, pinout: Pinout) -> RamCell:
    return RamCell(
        bank=macro.bank,
        bits=macro.depth * macro.width,
        outputs=(pinout.data_out,),
        clock=pinout.clock,
        enable=pinout.enable,
        write=pinout.write,
        pin_load_ff=macro.pin_load_ff,
        toggle_pj=macro.toggle_pj,
    )


def _tile(shape: RamShape, column: Column, pinout: Pinout, row: int, place: int) -> Tile:
    macro, low, bits = column
    suffix, spare = f"{row}_{place}", macro.width - bits
    lanes = [bit // (shape.width // shape.grains) for bit in range(low, low + bits)]
    # An idle macro's read and write pins are low too, since its clock costs energy otherwise.
    pins = {
        pinout.clock: "clk",
        pinout.enable: f"read{row} || write{suffix}",
        pinout.read: f"read{row}",
        pinout.write: f"write{suffix}",
        pinout.address: _padded(max(macro.address_bits - shape.address_bits, 0), f"addr{row}"),
        pinout.data_in: _padded(spare, f"wdata[{low + bits - 1}:{low}]"),
        pinout.data_out: f"out{suffix}",
    }
    buffers = {}
    if pinout.mask and lanes[0] == lanes[-1]:
        pins[pinout.mask] = _padded(spare, _repeated(bits, "1'b1"))
    elif pinout.mask:
        groups = Counter((lane, bit // _MASK_PINS_PER_BUFFER) for bit, lane in enumerate(lanes))
        buffers = {f"mask{suffix}_{k}": f"we{row}[{lane}]" for k, (lane, _) in enumerate(groups)}
        runs = list(map(_repeated, groups.values(), buffers))
        pins[pinout.mask] = _padded(spare, *runs[::-1])
    pins |= {pin: _repeated(macro.inputs[pin], f"1'b{level}") for pin, level in pinout.ties.items()}
    enables, held = f"we{row}[{lanes[-1]}:{lanes[0]}]", f"out{suffix}[{bits - 1}:0]"
    return Tile(macro, suffix, enables, held, pins, buffers)


def _repeated(count: int, bit: str) -> str:
    return bit if count == 1 else f"{{{count}{{{bit}}}}}"


def _padded(zeros: int, *parts: str) -> str:
    """The parts joined, the highest first, below so many zeros."""
    joined = [f"{zeros}'b0", *parts] if zeros else parts
    return joined[0] if len(joined) == 1 else f"{{{', '.join(joined)}}}"
