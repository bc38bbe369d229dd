"""Shrinks a frame to a thumbnail."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL
from lanner_hw.lib.divider import Divider
from lanner_hw.lib.fifo import Fifo
from lanner_hw.lib.ram import Ram
from lanner_spec.streams import CHANNEL_BITS, SIZE_BITS
from lanner_spec.system import BOX_SUM_BITS, SHRINK_BITS, SIDE_BITS

SIZE = data.StructLayout({"width": SIZE_BITS, "height": SIZE_BITS})
THUMBNAIL_PIXEL = data.StructLayout(
    {"r": CHANNEL_BITS, "g": CHANNEL_BITS, "b": CHANNEL_BITS, "line_end": 1, "frame_end": 1}
)

_BOX_SUMS = data.ArrayLayout(BOX_SUM_BITS, 3)
# One line of one box.
_RUN = data.StructLayout(
    {
        "sums": data.ArrayLayout(CHANNEL_BITS + SHRINK_BITS, 3),
        "length": SHRINK_BITS + 1,
        "bottom": 1,
        "line_end": 1,
        "frame_end": 1,
    }
)


class Downscaler(wiring.Component):
    """Each output pixel is the rounded mean of the input pixels whose centres lie in its box.

    Both sizes must stand still from two cycles before a frame. Unless they `fit` (each side of
    the frame from 1 to under 128 times the thumbnail's), frames are taken and nothing comes out.
    One pixel per cycle, but a line of a box takes 2 cycles at least, and its last line 12.
    """

    i: stream.Interface
    o: stream.Interface
    frame: data.View
    thumbnail: data.View
    fit: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(PIXEL)),
                "o": Out(stream.Signature(THUMBNAIL_PIXEL)),
                "frame": In(SIZE),
                "thumbnail": In(SIZE),
                "fit": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.runs = runs = Fifo(_RUN, 2)
        sides = [(self.frame[side], self.thumbnail[side]) for side in SIZE.members]
        fits = Cat((small <= large) & (large[SHRINK_BITS:] < small) for large, small in sides)
        m.d.sync += self.fit.eq(fits.all())
        self._sum_runs(m, runs.i)
        self._sum_boxes(m, runs.o)
        return m

    def _sum_runs(self, m: Module, runs: stream.Interface) -> None:
        pixel = self.i.payload
        step = self.i.valid & self.i.ready
        inside, within_run = Signal(), Signal()
        right = self._box_ends(m, "width", step, inside)
        bottom = self._box_ends(m, "height", step & pixel.line_end, inside | step)

        run = runs.payload
        so_far = data.View(_RUN, Signal(_RUN.size, name="so_far", reset_less=True))
        for k, channel in enumerate("rgb"):
            m.d.comb += run.sums[k].eq(Mux(within_run, so_far.sums[k], 0) + pixel[channel])
        m.d.comb += [
            run.length.eq(Mux(within_run, so_far.length, 0) + 1),
            run.bottom.eq(bottom),
            run.line_end.eq(pixel.line_end),
            run.frame_end.eq(pixel.frame_end),
            runs.valid.eq(self.i.valid & right & self.fit),
            self.i.ready.eq(runs.ready),
        ]
        with m.If(step):
            m.d.sync += [so_far.eq(run), inside.eq(~pixel.frame_end)]
            m.d.sync += within_run.eq(~right & ~pixel.line_end)

    def _box_ends(self, m: Module, side: str, step: Value, inside: Value) -> Value:
        """Whether the next pixel's centre lies beyond this box, by Bresenham's method.

        The count returns to its start after a whole side, so it is set only between frames.
        """
        large, small = self.frame[side], self.thumbnail[side][:SIDE_BITS]
        room = Signal(signed(SIZE_BITS + 2), name=f"{side}_room", reset_less=True)
        with m.If(step):
            m.d.sync += room.eq(room + (Mux(room < 0, large, 0) - small).shift_left(1))
        with m.Elif(~inside):
            m.d.sync += room.eq((large - small).shift_left(1) - small)
        return room < 0

    def _sum_boxes(self, m: Module, runs: stream.Interface) -> None:
        m.submodules.boxes = boxes = Ram(depth=1 << SIDE_BITS, width=_BOX_SUMS.size)
        run = runs.payload
        column, lines = Signal(SIDE_BITS), Signal(SHRINK_BITS + 1, init=1)
        top = lines == 1
        above, sums = data.View(_BOX_SUMS, boxes.rdata), Signal(_BOX_SUMS)
        for k in range(3):
            m.d.comb += sums[k].eq(Mux(top, 0, above[k]) + run.sums[k])

        fetched, dividing, start = Signal(), Signal(), Signal()
        area = Signal(2 * SHRINK_BITS + 1, reset_less=True)
        m.d.comb += [
            runs.ready.eq(fetched & ~(run.bottom & (dividing | self.o.valid))),
            boxes.en.eq(Mux(fetched, ~run.bottom, runs.valid)),
            boxes.we.eq(fetched),
            boxes.addr.eq(column),
            boxes.wdata.eq(sums),
            start.eq(runs.ready & run.bottom),
        ]
        m.d.sync += fetched.eq(runs.valid & ~runs.ready)
        with m.If(runs.ready):
            m.d.sync += column.eq(Mux(run.line_end, 0, column + 1))
            with m.If(run.line_end):
                m.d.sync += lines.eq(Mux(run.bottom, 1, lines + 1))

        ends = Signal(2, reset_less=True)
        with m.If(start):
            m.d.sync += [area.eq(run.length * lines), ends.eq(Cat(run.line_end, run.frame_end))]
        # One more quotient bit than the pixel has is worth one half, so adding it rounds.
        dividers = [
            Divider(denominator_bits=len(area), quotient_bits=CHANNEL_BITS + 1) for _ in "rgb"
        ]
        for k, (channel, divider) in enumerate(zip("rgb", dividers, strict=True)):
            m.submodules[f"mean_{channel}"] = divider
            m.d.comb += [
                divider.start.eq(start),
                divider.numerator.eq(sums[k].shift_left(1)),
                divider.denominator.eq(area),
                self.o.payload[channel].eq(divider.quotient[1:] + divider.quotient[0]),
            ]
        m.d.comb += Cat(self.o.payload.line_end, self.o.payload.frame_end).eq(ends)
        done = dividers[0].done
        m.d.sync += dividing.eq(start | (dividing & ~done))
        m.d.sync += self.o.valid.eq(done | (self.o.valid & ~self.o.ready))
