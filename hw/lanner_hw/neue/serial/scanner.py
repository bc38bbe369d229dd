"""Visits every input of every window, one window at a time."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ports import Flow, Port
from lanner_hw.neue.block import Block
from lanner_hw.neue.positions import count_loops, place_across, place_down
from lanner_hw.neue.shapes import HALF_BITS, Move, column_bytes, pass_shape
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild

_BLUE = 2
"""The last byte of a stored pixel that holds a colour."""


class Places(Flow):
    """Where an input lies, unless it is `padding`. `last` closes its window."""

    address: Signal
    padding: Signal
    last: Signal


def places(build: NeueBuild) -> wiring.Signature:
    return Places.signature(address=build.address_bits, padding=1, last=1)


class Window(Port):
    """The window at hand. It stays until it has been `drained`, and then makes its `move`."""

    group: Signal
    tail: Signal
    """Of the last group, which may not fill the lanes."""
    move: Signal
    drained: Signal


def window(build: NeueBuild) -> wiring.Signature:
    groups = layout.layer_pass(build).fields["last_group"]
    return Window.signature(group=groups, tail=1, move=Move, drained=In(1))


class Scanner(Block):
    """Gives a window's inputs in the order of their weights, padding included. One per cycle.

    The first comes three cycles after `start`, or after the window before was drained. A
    channelwise layer has a group for each channel, whose inputs lie a column apart.
    """

    start: Signal
    layer: data.View
    frame: Signal
    window: Window
    o: Places

    def __init__(self, build: NeueBuild) -> None:
        super().__init__(
            {
                "start": In(1),
                "layer": In(pass_shape(build)),
                "frame": In(build.address_bits),
                "window": Out(window(build)),
                "o": Out(places(build)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, layer = Module(), self.layer
        # A pass starts with the move that ended the one before.
        move, moved, scanning = Signal(Move, init=Move.END), Signal(), Signal()
        moving = named(m, "moving", self.start | self.window.drained & (move != Move.END))
        loops = count_loops(m, layer, moving, move)
        x = place_across(m, layer, moving, Value.cast(False), move)
        y, line = place_down(m, layer, moving, move, Mux(layer.pixels, self.frame, 0))
        m.d.sync += moved.eq(moving)
        with m.If(moved):
            m.d.sync += [move.eq(loops.next_move), self.window.tail.eq(loops.in_last_group)]
        m.d.comb += [self.window.move.eq(move), self.window.group.eq(loops.group)]

        offset, row_ends = self._scan_row(m, scanning)
        row, row_address = Signal(len(layer.last_kernel_row)), register("row_address", len(y))
        last = named(m, "last", row_ends & (row == layer.last_kernel_row))
        m.d.sync += scanning.eq(moved | scanning & ~last)
        with m.If(moved | row_ends):
            step = Mux(moved, Mux(layer.channelwise, loops.group, 0), layer.pitch)
            m.d.sync += row_address.eq(Mux(moved, y, row_address) + step)
            m.d.sync += row.eq(Mux(moved, 0, row + 1))

        # What lies left of the input, or above it, has wrapped to a large number.
        across = named(m, "across", (x + offset)[: len(x)])
        down = named(m, "down", (line + row)[: len(line)])
        out = Pipeline(m, "out", scanning, last=last)
        out.stage(
            address=(row_address + across)[: len(row_address)],
            padding=(across >= layer.pitch) | (down >= layer.height),
        )
        for name in ("address", "padding", "last"):
            m.d.comb += getattr(self.o, name).eq(out[name])
        m.d.comb += self.o.valid.eq(out.valid)
        m.d.comb += self.active.eq(moving | moved | scanning | out.busy)
        return m

    def _scan_row(self, m: Module, scanning: Value) -> tuple[Signal, Value]:
        """The input's byte in a row of the kernel, and whether it ends the row."""
        layer, offset = self.layer, Signal(layout.INDEX_BITS)
        next_byte = Mux(layer.pixels & (offset[:HALF_BITS] == _BLUE), 2, 1)
        step = Mux(layer.channelwise, column_bytes(layer, layer.pixels), next_byte)
        after = named(m, "next_offset", (offset + step)[: len(offset)])
        row_ends = named(m, "row_ends", scanning & (after == layer.span))
        with m.If(scanning):
            m.d.sync += offset.eq(Mux(row_ends, 0, after))
        return offset, row_ends
