"""The order in which a pass visits its windows."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.idioms import named
from lanner_hw.neue.block import Block
from lanner_hw.neue.positions import count_loops, place_across, place_down
from lanner_hw.neue.shapes import OFFSET_BITS, Move, last_lane, pass_shape
from lanner_spec.neue import formats, layout
from lanner_spec.neue.build import NeueBuild

_NO_LINE = 1 << layout.LINE_BITS - 1
"""So far below any input that every row of a kernel is padding there."""


def window_shape(build: NeueBuild) -> data.StructLayout:
    """The first row of a window, or of one of its columns, cut to what is not padding."""
    return data.StructLayout(
        {
            "start": build.address_bits,
            "last_byte": layout.INDEX_BITS,  # counted from `start`
            "index": layout.INDEX_BITS,
            "line": layout.LINE_BITS,
            "more_rows": range(formats.MAX_KERNEL),
            "more_columns": 1,
            "fill": 1,
            "move": Move,
            "tail": 1,
        }
    )


class Windows(Block):
    """Moves the window: along a pooling window, then over the outputs, then to the next group.

    A group that holds weights opens with a `fill` window, which spans them. It is one too long,
    which gives the weight FIFOs a cycle to turn from writing to reading. Two cycles per window.

    A channelwise window is given column by column, two cycles each, since the group's channels are
    only a part of each position. There, every weight has a word's worth of places.
    """

    start: Signal
    layer: data.View
    frame: Signal
    o: stream.Interface

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "start": In(1),
                "layer": In(pass_shape(build)),
                "frame": In(build.address_bits),
                "o": Out(stream.Signature(window_shape(build))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer, window = self.layer, self.o.payload
        move, fill, tail, moved = Signal(Move), Signal(), Signal(), Signal()
        kernel_column = Signal(len(layer.last_kernel_column))
        more_columns = named(m, "more_columns", kernel_column != layer.last_kernel_column)
        taken = named(m, "taken", self.o.valid & self.o.ready)
        leaving = named(m, "leaving", taken & ~fill)
        sliding = named(m, "sliding", leaving & more_columns)
        moving = named(m, "moving", self.start | leaving & ~more_columns)
        # A pass starts as a new group does.
        step = named(m, "step", Mux(self.start, Move.END, move))
        loops = count_loops(m, layer, moving, step)
        channel = loops.next_group.shift_left(exact_log2(self._build.depthwise_lanes))
        origin = Mux(layer.pixels, self.frame, Mux(layer.channelwise, channel, 0))
        x = place_across(m, layer, moving, sliding, step)
        y, line = place_down(m, layer, moving, step, origin)
        with m.If(self.start | taken):
            m.d.sync += fill.eq(moving & (step >= Move.GROUP) & layer.held.any())
        with m.If(moving | sliding):
            m.d.sync += kernel_column.eq(Mux(moving, 0, kernel_column + 1))

        # In the cycle after a move: find the next one, and how far the window overhangs the line.
        right_overhang = Signal(layout.INDEX_BITS)
        past_line = named(m, "past_line", x + Mux(layer.channelwise, 1, layer.span) - layer.pitch)
        m.d.sync += moved.eq(self.start | sliding | leaving & (move != Move.END))
        with m.If(moved):
            m.d.sync += [move.eq(loops.next_move), tail.eq(loops.in_last_group), self.o.valid.eq(1)]
            m.d.sync += right_overhang.eq(Mux(past_line < 0, 0, past_line))
        with m.Elif(leaving):
            m.d.sync += self.o.valid.eq(0)

        m.d.comb += [window.fill.eq(fill), window.move.eq(move), window.tail.eq(tail)]
        with m.If(fill):
            fill_places = Mux(layer.channelwise, layer.held.shift_left(OFFSET_BITS), layer.held)
            m.d.comb += window.last_byte.eq(fill_places)
        with m.Else():
            m.d.comb += [
                window.start.eq(y + Mux(x < 0, 0, x)),
                window.more_rows.eq(layer.last_kernel_row),
                window.more_columns.eq(more_columns),
            ]
        left_padding = named(m, "left_padding", Mux(x < 0, -x, 0)[: layout.INDEX_BITS])
        with m.If(~fill & layer.channelwise):
            m.d.comb += [
                window.last_byte.eq(last_lane(layer, self._build, tail)),
                window.index.eq(kernel_column.shift_left(OFFSET_BITS)),
                window.line.eq(Mux((x < 0) | right_overhang.any(), _NO_LINE, line)),
            ]
        with m.Elif(~fill):
            m.d.comb += [
                window.last_byte.eq(layer.span - left_padding - right_overhang - 1),
                window.index.eq(left_padding),
                window.line.eq(line),
            ]
        m.d.comb += self.active.eq(self.start | taken | moved)
        return m
