"""Turns any video stream into whole frames."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL
from lanner_hw.lib.idioms import named
from lanner_spec.streams import PIXEL_BITS, SIZE_BITS

BEAT = data.StructLayout({"rgb": PIXEL_BITS, "first": 1, "last": 1, "spoiled": 1})
"""A `spoiled` beat is no pixel: its source has given up the frame."""
FRAME_ERRORS = ("line_short", "line_long", "frame_short", "stray_pixel", "no_model")


class Framer(wiring.Component):
    """Passes frames of exactly `width` × `height` pixels. Latency 1; one pixel per cycle.

    At a frame's first fault, the matching error pulses, the frame is filled up with black and
    marked `bad`, and input is dropped up to the next start of frame. So every frame that `started`
    gets its result without waiting for more input. `cut` ends a frame in the same way. No frame
    starts during `hold`; without a `loaded` model, frames are dropped.
    """

    i: stream.Interface
    o: stream.Interface
    width: Signal
    height: Signal
    hold: Signal
    cut: Signal
    loaded: Signal
    started: Signal
    line_short: Signal
    line_long: Signal
    frame_short: Signal
    stray_pixel: Signal
    no_model: Signal
    active: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(BEAT)),
                "o": Out(stream.Signature(PIXEL)),
                "width": In(SIZE_BITS),
                "height": In(SIZE_BITS),
                "hold": In(1),
                "cut": In(1),
                "loaded": In(1),
                "started": Out(1),
                "active": Out(1),
            }
            | {error: Out(1) for error in FRAME_ERRORS}
        )

    @property
    def errors(self) -> list[Signal]:
        """In the order of `FRAME_ERRORS`."""
        return [self.line_short, self.line_long, self.frame_short, self.stray_pixel, self.no_model]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat = self.i.payload
        inside, filling, dropping = Signal(), Signal(), Signal()
        at_start, step = Signal(), Signal()
        line_end, last_row = self._count_pixels(m, step)
        pixel = Signal(PIXEL.size)
        m.d.comb += self.o.payload.as_value().eq(pixel)
        m.d.sync += [error.eq(0) for error in self.errors]
        work = Cat(self.i.valid, self.o.valid, self.cut, filling, self.errors)
        m.d.comb += self.active.eq(work.any())

        room = named(m, "room", self.o.ready | ~self.o.valid)
        intruder = named(m, "intruder", beat.first & ~at_start)
        faulty = intruder | beat.spoiled | (beat.last != line_end)
        usable = self.loaded & self.width.any() & self.height.any()

        with m.If(~inside):
            with m.If(self.i.valid & ~self.hold):
                with m.If(beat.first & usable):
                    m.d.comb += self.started.eq(1)
                with m.Else():
                    m.d.comb += self.i.ready.eq(1)
                    m.d.sync += [dropping.eq(1), self.no_model.eq(beat.first)]
                    m.d.sync += self.stray_pixel.eq(~beat.first & ~dropping)
        with m.Elif(filling):
            m.d.comb += [step.eq(room), self.i.ready.eq(~beat.first)]
        with m.Elif(self.cut):
            m.d.sync += [filling.eq(1), dropping.eq(1), self.frame_short.eq(1)]
        with m.Elif(self.i.valid & room):
            m.d.comb += [step.eq(~faulty), self.i.ready.eq(~intruder)]
            m.d.sync += at_start.eq(0)
            with m.If(faulty):
                m.d.sync += [filling.eq(1), dropping.eq(1), self.frame_short.eq(intruder)]
                m.d.sync += self.line_short.eq(~intruder & beat.last)
                m.d.sync += self.line_long.eq(~intruder & ~beat.last)

        with m.If(room):
            m.d.sync += self.o.valid.eq(step)
        frame_end = named(m, "frame_end", line_end & last_row)
        with m.If(step):
            m.d.sync += pixel.eq(Cat(Mux(filling, 0, beat.rgb), line_end, frame_end, filling))
            with m.If(frame_end):
                m.d.sync += [inside.eq(0), filling.eq(0)]
        with m.If(self.started):
            m.d.sync += [inside.eq(1), at_start.eq(1), dropping.eq(0)]
        return m

    def _count_pixels(self, m: Module, step: Value) -> tuple[Signal, Signal]:
        """Returns whether the next pixel ends its line, and whether that line is the last.

        Down-counters with flags that look one pixel ahead keep comparisons off the handshake.
        """
        columns = Signal(SIZE_BITS)
        rows = Signal(SIZE_BITS)
        line_end, last_row = Signal(), Signal()
        with m.If(self.started):
            m.d.sync += [rows.eq(self.height), last_row.eq(self.height == 1)]
        with m.Elif(step & line_end):
            m.d.sync += [rows.eq(rows - 1), last_row.eq(rows == 2)]
        with m.If(self.started | (step & line_end)):
            m.d.sync += [columns.eq(self.width), line_end.eq(self.width == 1)]
        with m.Elif(step):
            m.d.sync += [columns.eq(columns - 1), line_end.eq(columns == 2)]
        return line_end, last_row
