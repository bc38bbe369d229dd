"""The order in which a pass visits its windows."""

from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import Move, pass_shape
from lanner_spec.neue import formats, layout
from lanner_spec.neue.build import NeueBuild

_LOOPS = ("pool_column", "pool_row", "column", "row", "group")
"""From the innermost out, in the order of `Move`: each wraps on the moves after its own."""


def window_shape(build: NeueBuild) -> data.StructLayout:
    """A window's first row, cut to the bytes that are not padding."""
    return data.StructLayout(
        {
            "start": build.address_bits,
            "last_byte": layout.INDEX_BITS,  # counted from `start`
            "index": layout.INDEX_BITS,
            "line": layout.LINE_BITS,
            "more_rows": range(formats.MAX_KERNEL),
            "fill": 1,
            "move": Move,
            "tail": 1,
        }
    )


class Windows(Block):
    """Moves the window: along a pooling window, then over the outputs, then to the next group.

    A group that holds weights opens with a `fill` window, which spans them. It is one too long,
    which gives the weight FIFOs a cycle to turn from writing to reading. Two cycles per window.
    """

    start: Signal
    layer: data.View
    frame: Signal
    o: stream.Interface

    def __init__(self, build: NeueBuild) -> None:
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
        layer = self.layer
        move, fill, tail, moved = Signal(Move), Signal(), Signal(), Signal()
        taken = named(m, "taken", self.o.valid & self.o.ready)
        leaving = named(m, "leaving", taken & ~fill)
        moving = named(m, "moving", self.start | leaving)
        # A pass starts as a new group does.
        step = named(m, "step", Mux(self.start, Move.END, move))
        new_group = named(m, "new_group", step >= Move.GROUP)
        x, y, line = self._place(m, moving, step, new_group)
        at_end = self._count(m, moving, step)
        with m.If(self.start | taken):
            m.d.sync += fill.eq(moving & new_group & layer.held.any())

        # In the cycle after a move: find the next one, and how far the window overhangs the line.
        right_overhang = Signal(layout.INDEX_BITS)
        past_line = named(m, "past_line", x + layer.span - layer.pitch)
        m.d.sync += moved.eq(self.start | leaving & (move != Move.END))
        with m.If(moved):
            next_move: Value | int = Move.END
            for loop in reversed(range(len(_LOOPS))):
                next_move = Mux(at_end[loop], next_move, loop)
            m.d.sync += [move.eq(next_move), tail.eq(at_end[-1]), self.o.valid.eq(1)]
            m.d.sync += right_overhang.eq(Mux(past_line < 0, 0, past_line))
        with m.Elif(leaving):
            m.d.sync += self.o.valid.eq(0)

        window = self.o.payload
        left_padding = named(m, "left_padding", Mux(x < 0, -x, 0)[: layout.INDEX_BITS])
        m.d.comb += [window.fill.eq(fill), window.move.eq(move), window.tail.eq(tail)]
        with m.If(fill):
            m.d.comb += window.last_byte.eq(layer.held)
        with m.Else():
            m.d.comb += [
                window.start.eq(y + Mux(x < 0, 0, x)),
                window.last_byte.eq(layer.span - left_padding - right_overhang - 1),
                window.index.eq(left_padding),
                window.line.eq(line),
                window.more_rows.eq(layer.last_kernel_row),
            ]
        m.d.comb += self.active.eq(self.start | taken | moved)
        return m

    def _place(
        self, m: Module, moving: Value, step: Value, new_group: Value
    ) -> tuple[Signal, Signal, Signal]:
        """The window's corner: its byte in a line, that line's address, and that line's number."""
        layer = self.layer
        x, y = Signal(signed(len(layer.x_first))), Signal(len(layer.y_first))
        line = Signal(layout.LINE_BITS)

        def stride(first: Value, *by_move: Value | int) -> Value:
            return Mux(new_group, first, Array(by_move)[step[: (len(by_move) - 1).bit_length()]])

        dx = stride(layer.x_first, layer.x_step, layer.x_back, layer.x_step, layer.x_first)
        dy = stride(layer.y_first, 0, layer.y_step, layer.y_back, layer.y_step)
        lines = stride(layer.line_first, 0, layer.line_step, layer.line_back, layer.line_step)
        with m.If(moving):
            m.d.sync += [
                x.eq(Mux(step >= Move.ROW, 0, x) + dx),
                y.eq(Mux(new_group, Mux(layer.pixels, self.frame, 0), y) + dy),
                line.eq(Mux(new_group, 0, line) + lines),
            ]
        return x, y, line

    def _count(self, m: Module, moving: Value, step: Value) -> list[Value]:
        """For each of `_LOOPS`, whether it is in its last turn."""
        at_end: list[Value] = []
        for loop, name in enumerate(_LOOPS):
            last = self.layer[f"last_{name}"]
            count = Signal(len(last), name=name)
            at_end.append(named(m, f"at_last_{name}", count == last))
            with m.If(moving):
                m.d.sync += count.eq(Mux(step > loop, 0, count + (step == loop)))
        return at_end
