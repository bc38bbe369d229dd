"""The address generator: every window of a pass, as reads of the activation memory."""

from typing import Any

from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import register
from lanner_hw.neue.shapes import OFFSET_BITS, Move, pass_shape, read_shape
from lanner_spec.neue import formats, layout
from lanner_spec.neue.build import WORD_BYTES, NeueBuild


def _window_shape(build: NeueBuild) -> data.StructLayout:
    """A window's first row, cut to the bytes that are not padding."""
    return data.StructLayout(
        {
            "start": build.address_bits,
            "reach": layout.INDEX_BITS,  # its length less one
            "index": layout.INDEX_BITS,
            "line": layout.LINE_BITS,
            "more_rows": range(formats.MAX_KERNEL),
            "fill": 1,
            "move": Move,
            "tail": 1,
        }
    )


class Windows(wiring.Component):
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
                "o": Out(stream.Signature(_window_shape(build))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer, window = self.layer, self.o.payload
        x = register("x", signed(len(layer.x_first)))
        y, line = register("y", len(layer.y_first)), register("line", layout.LINE_BITS)
        move, fill = register("move", Move), register("fill", 1)
        over, tail = register("over", layout.INDEX_BITS), register("tail", 1)
        # In the order of `Move`: each wraps to zero on the moves after its own.
        limits = {
            name: layer[f"last_{name}"]
            for name in ("pool_column", "pool_row", "column", "row", "group")
        }
        counts = [register(name, len(limit)) for name, limit in limits.items()]
        ends = [count == limit for count, limit in zip(counts, limits.values(), strict=True)]

        taken = self.o.valid & self.o.ready
        moving = taken & ~fill
        placed = Signal()
        m.d.sync += placed.eq(self.start | moving & (move != Move.END))
        with m.If(placed):
            following: Value | int = Move.END
            for own in reversed(range(len(ends))):
                following = Mux(ends[own], following, own)
            beyond = x + layer.span - layer.pitch
            m.d.sync += [move.eq(following), tail.eq(ends[-1]), over.eq(Mux(beyond < 0, 0, beyond))]
            m.d.sync += self.o.valid.eq(1)
        with m.Elif(moving):
            m.d.sync += self.o.valid.eq(0)

        step = Mux(self.start, Move.END, move)
        anew = step >= Move.GROUP

        def steps(
            right: Value | int, down: Value, across: Value, row: Value, first: Value
        ) -> Value:
            return Mux(anew, first, Array([right, down, across, row])[step[:2]])

        with m.If(self.start | taken):
            m.d.sync += fill.eq((self.start | moving) & anew & layer.held.any())
        with m.If(self.start | moving):
            dx = steps(layer.x_step, layer.x_back, layer.x_step, layer.x_first, layer.x_first)
            dy = steps(0, layer.y_step, layer.y_back, layer.y_step, layer.y_first)
            down = steps(0, layer.line_step, layer.line_back, layer.line_step, layer.line_first)
            m.d.sync += [
                x.eq(Mux(step >= Move.ROW, 0, x) + dx),
                y.eq(Mux(anew, Mux(layer.pixels, self.frame, 0), y) + dy),
                line.eq(Mux(anew, 0, line) + down),
            ]
            for own, count in enumerate(counts):
                m.d.sync += count.eq(Mux(step > own, 0, count + (step == own)))

        left = Mux(x < 0, x, 0)[: layout.INDEX_BITS]
        m.d.comb += [window.fill.eq(fill), window.move.eq(move), window.tail.eq(tail)]
        with m.If(fill):
            m.d.comb += window.reach.eq(layer.held)
        with m.Else():
            m.d.comb += [
                window.start.eq(y + Mux(x < 0, 0, x)),
                window.reach.eq(layer.span + left + ~over),
                window.index.eq(-left),
                window.line.eq(line),
                window.more_rows.eq(layer.last_kernel_row),
            ]
        return m


class AddressGenerator(wiring.Component):
    """After `start`, gives the words that each window of `layer` covers, row by row.

    A dense layer is one window of one row. A row that is all padding is one word, which is not
    read. `frame` is the address of the image. Latency 4; one word per cycle.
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
                "o": Out(stream.Signature(read_shape(build))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer = self.layer
        m.submodules.windows = windows = Windows(self._build)
        m.d.comb += [
            windows.start.eq(self.start),
            windows.layer.eq(layer),
            windows.frame.eq(self.frame),
        ]

        row: Any = register("row", _window_shape(self._build))
        has_row = Signal()
        read: Any = register("read", read_shape(self._build))
        left = register("left", layout.INDEX_BITS - OFFSET_BITS)
        row_ends = register("row_ends", 1)
        taken = self.o.valid & self.o.ready
        free = ~self.o.valid | self.o.ready & row_ends

        m.d.comb += windows.o.ready.eq(~has_row)
        with m.If(windows.o.valid & ~has_row):
            m.d.sync += [row.eq(windows.o.payload), has_row.eq(1)]
        with m.Elif(has_row & free):
            m.d.sync += [
                row.start.eq(row.start + layer.pitch),
                row.index.eq(row.index + layer.span),
                row.line.eq(row.line + 1),
                row.more_rows.eq(row.more_rows - 1),
                has_row.eq(row.more_rows != 0),
            ]

        with m.If(free):
            m.d.sync += self.o.valid.eq(has_row)
        with m.If(has_row & free):
            low = row.start[:OFFSET_BITS]
            reach = (row.reach + low)[: layout.INDEX_BITS]
            # A line above the input has wrapped to a large number.
            padding = ~row.fill & (row.line >= layer.height)
            m.d.sync += [
                read.word.eq(row.start[OFFSET_BITS:]),
                read.tag.low.eq(low),
                read.tag.high.eq(reach[:OFFSET_BITS]),
                read.tag.padding.eq(padding),
                read.tag.index.eq(row.index - low),
                read.tag.fill.eq(row.fill),
                read.tag.last.eq(~row.fill & (row.more_rows == 0)),
                read.tag.move.eq(row.move),
                read.tag.tail.eq(row.tail),
                left.eq(reach[OFFSET_BITS:]),
                row_ends.eq(padding | (reach < WORD_BYTES)),
            ]
        with m.Elif(taken):
            m.d.sync += [
                read.word.eq(read.word + 1),
                read.tag.low.eq(0),
                read.tag.index.eq(read.tag.index + WORD_BYTES),
                left.eq(left - 1),
                row_ends.eq(left == 1),
            ]

        m.d.comb += self.o.payload.eq(read)
        with m.If(~row_ends):
            m.d.comb += [self.o.payload.tag.high.eq(WORD_BYTES - 1), self.o.payload.tag.last.eq(0)]
        return m
