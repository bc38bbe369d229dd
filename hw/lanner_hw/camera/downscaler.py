"""Shrinks a frame to a thumbnail."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.camera.ports import SIZE, pixel_of
from lanner_hw.lib.divider import Divider
from lanner_hw.lib.fifo import Fifo
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ram import Ram
from lanner_spec.camera import BOX_SUM_BITS, SHRINK_BITS
from lanner_spec.streams import CHANNEL_BITS, SIZE_BITS


class Downscaler(wiring.Component):
    """Each output pixel is the rounded mean of the input pixels whose centres lie in its box.

    Both sizes must stand still during a frame. Unless they `fit` (each side of
    the frame from 1 to under 128 times the thumbnail's), frames are taken and nothing comes out.
    One pixel per cycle, but a line of a box takes 2 cycles at least, and its last line 12.
    The thumbnail's sides have `side_bits` bits, and each letter of `channels` names a channel.
    """

    i: stream.Interface
    o: stream.Interface
    frame: data.View
    thumbnail: data.View
    fit: Signal
    active: Signal

    def __init__(self, *, side_bits: int, channels: str = "rgb") -> None:
        self._side_bits, self._channels = side_bits, channels
        # One line of one box.
        self._run = data.StructLayout(
            {
                "sums": data.ArrayLayout(CHANNEL_BITS + SHRINK_BITS, len(channels)),
                "length": SHRINK_BITS + 1,
                "bottom": 1,
                "line_end": 1,
                "frame_end": 1,
            }
        )
        pixels = stream.Signature(pixel_of(channels))
        super().__init__(
            {
                "i": In(pixels),
                "o": Out(pixels),
                "frame": In(SIZE),
                "thumbnail": In(SIZE),
                "fit": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.runs = runs = Fifo(self._run, 2)
        sides = [(self.frame[side], self.thumbnail[side]) for side in SIZE.members]
        fits = Cat((small <= large) & (large[SHRINK_BITS:] < small) for large, small in sides)
        too_long = Cat(small[self._side_bits :] for _, small in sides).any()
        m.d.comb += self.fit.eq(fits.all() & ~too_long)
        self._sum_runs(m, runs.i)
        dividing = self._sum_boxes(m, runs.o)
        m.d.comb += self.active.eq(self.i.valid | runs.o.valid | dividing | self.o.valid)
        return m

    def _sum_runs(self, m: Module, runs: stream.Interface) -> None:
        pixel = self.i.payload
        step = named(m, "step", self.i.valid & self.i.ready)
        first_pixel, first_line, within_run = Signal(init=1), Signal(init=1), Signal()
        right = self._box_ends(m, "width", step, first_pixel)
        bottom = self._box_ends(m, "height", step & pixel.line_end, first_line)

        run = runs.payload
        so_far = data.View(self._run, Signal(self._run.size, name="so_far"))
        for k, channel in enumerate(self._channels):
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
            m.d.sync += [so_far.eq(run), first_pixel.eq(pixel.frame_end)]
            with m.If(pixel.line_end):
                m.d.sync += first_line.eq(pixel.frame_end)
            m.d.sync += within_run.eq(~right & ~pixel.line_end)

    def _box_ends(self, m: Module, side: str, step: Value, starts: Value) -> Value:
        """Whether the next pixel's centre lies beyond this box, by Bresenham's method."""
        large, small = self.frame[side], self.thumbnail[side][: self._side_bits]
        left = Signal(signed(SIZE_BITS + 2), name=f"{side}_left")
        room = Signal(signed(SIZE_BITS + 2), name=f"{side}_room")
        m.d.comb += room.eq(Mux(starts, (large - small).shift_left(1) - small, left))
        ends = named(m, f"{side}_box_ends", room < 0)
        with m.If(step):
            m.d.sync += left.eq(room + (Mux(ends, large, 0) - small).shift_left(1))
        return ends

    def _sum_boxes(self, m: Module, runs: stream.Interface) -> Value:
        """Returns whether a box is being divided."""
        run = runs.payload
        column, lines = Signal(self._side_bits), Signal(SHRINK_BITS + 1, init=1)
        top = named(m, "top", lines == 1)
        fetched, dividing, start = Signal(), Signal(), Signal()
        sums = Signal(data.ArrayLayout(BOX_SUM_BITS, len(self._channels)))
        accessing = named(m, "accessing", Mux(fetched, ~run.bottom, runs.valid))
        # A RAM for each channel, since one for all would leave the adders too little of a cycle.
        for k, channel in enumerate(self._channels):
            boxes = Ram(depth=1 << self._side_bits, width=BOX_SUM_BITS)
            m.submodules[f"boxes_{channel}"] = boxes
            m.d.comb += [
                sums[k].eq(Mux(top, 0, boxes.rdata) + run.sums[k]),
                boxes.en.eq(accessing),
                boxes.we.eq(fetched),
                boxes.addr.eq(column),
                boxes.wdata.eq(sums[k]),
            ]

        area = Signal(2 * SHRINK_BITS + 1)
        m.d.comb += [
            runs.ready.eq(fetched & ~(run.bottom & (dividing | self.o.valid))),
            start.eq(runs.ready & run.bottom),
        ]
        m.d.sync += fetched.eq(runs.valid & ~runs.ready)
        with m.If(runs.ready):
            m.d.sync += column.eq(Mux(run.line_end, 0, column + 1))
            with m.If(run.line_end):
                m.d.sync += lines.eq(Mux(run.bottom, 1, lines + 1))

        ends = Signal(2)
        with m.If(start):
            m.d.sync += [area.eq(run.length * lines), ends.eq(Cat(run.line_end, run.frame_end))]
        # One more quotient bit than the pixel has is worth one half, so adding it rounds.
        dividers = [
            Divider(denominator_bits=len(area), quotient_bits=CHANNEL_BITS + 1)
            for _ in self._channels
        ]
        for k, (channel, divider) in enumerate(zip(self._channels, dividers, strict=True)):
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
        return dividing
