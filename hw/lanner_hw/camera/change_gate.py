"""Compares a frame with the last one that was computed."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.camera.downscaler import Downscaler
from lanner_hw.camera.ports import RGB_PIXEL, SIZE
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ram import Ram
from lanner_spec.camera import GATE_GRID, GATE_RAM_WORDS, GATE_SIDE_BITS
from lanner_spec.streams import CHANNEL_BITS


class ChangeGate(wiring.Component):
    """Takes one frame of `size` after each reset, and is `done` when it has seen every cell.

    A cell is the mean of (R + 2G + B) / 4 over its pixels. Each is written to the RAM's other
    half, and with `compare` is held against the same cell in the `reference` half. The frame has
    `changed` if one differs by `threshold` or more.
    """

    i: stream.Interface
    size: data.View
    threshold: Signal
    reference: Signal
    compare: Signal
    fit: Signal
    done: Signal
    changed: Signal
    active: Signal

    def __init__(self) -> None:
        super().__init__(
            {"i": In(stream.Signature(RGB_PIXEL)), "size": In(SIZE), "threshold": In(CHANNEL_BITS)}
            | {"reference": In(1), "compare": In(1)}
            | dict.fromkeys(("fit", "done", "changed", "active"), Out(1))
        )

    def elaborate(self, platform: object) -> Module:
        m, pixel = Module(), self.i.payload
        m.submodules.cells = cells = Downscaler(channels="y", side_bits=GATE_SIDE_BITS)
        m.submodules.grids = grids = Ram(depth=GATE_RAM_WORDS, width=CHANNEL_BITS)
        for side, most in zip(SIZE.members, GATE_GRID, strict=True):
            m.d.comb += cells.thumbnail[side].eq(Mux(self.size[side] < most, self.size[side], most))
        index, fetched = Signal(ceil_log2(GATE_GRID[0] * GATE_GRID[1])), Signal()
        cell = cells.o.payload
        m.d.comb += [
            cells.frame.eq(self.size),
            cells.i.valid.eq(self.i.valid),
            cells.i.payload.y.eq((pixel.r + (pixel.g << 1) + pixel.b) >> 2),
            cells.i.payload.line_end.eq(pixel.line_end),
            cells.i.payload.frame_end.eq(pixel.frame_end),
            self.i.ready.eq(cells.i.ready),
            cells.o.ready.eq(fetched),
            grids.en.eq(cells.o.valid),
            grids.we.eq(fetched),
            grids.addr.eq(Cat(index, self.reference ^ fetched)),
            grids.wdata.eq(cell.y),
            self.fit.eq(cells.fit),
            self.active.eq(cells.active),
        ]
        m.d.sync += fetched.eq(cells.o.valid & ~fetched)
        difference = named(m, "difference", cell.y - grids.rdata)
        with m.If(fetched):
            m.d.sync += [index.eq(index + 1), self.done.eq(cell.frame_end)]
            with m.If(self.compare & (abs(difference) >= self.threshold)):
                m.d.sync += self.changed.eq(1)
        return m
