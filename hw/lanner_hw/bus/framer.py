"""Turns any video stream into whole frames."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL
from lanner_hw.lib.idioms import held, named
from lanner_spec.streams import PIXEL_BITS, SIZE_BITS

BEAT = data.StructLayout({"rgb": PIXEL_BITS, "first": 1, "last": 1, "spoiled": 1})
"""A `spoiled` beat is no pixel: its source has given up the frame."""
FRAME_ERRORS = ("line_short", "line_long", "frame_short", "stray_pixel", "no_model")
_FAST_BITS = 3


class Framer(wiring.Component):
    """Passes frames of exactly `width` × `height` pixels, one per cycle with no gaps.

    At a frame's first fault, the matching error pulses, the frame is filled up with black and
    marked `bad`, and input is dropped up to the next start of frame. So every frame that `started`
    gets its result without waiting for more input. `cut` ends a frame in the same way. No frame
    starts during `hold`; without a `loaded` model, frames are dropped.

    Latency 1 if `registered`. Otherwise it is 0, and `hold` or `cut` can withdraw an offered pixel.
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

    def __init__(self, *, registered: bool = True) -> None:
        self._registered = registered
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
        inside, filling, dropping, step = Signal(), Signal(), Signal(), Signal()
        line_end, frame_end = self._count_pixels(m, step)
        m.d.sync += [error.eq(0) for error in self.errors]
        work = Cat(self.i.valid, self.o.valid, self.cut, filling, self.errors)
        m.d.comb += self.active.eq(work.any())

        offer = Signal()
        room = self._pass_on(
            m, offer, Cat(Mux(filling, 0, beat.rgb), line_end, frame_end, filling), step
        )
        intruder = named(m, "intruder", beat.first & inside)
        faulty = named(m, "faulty", intruder | beat.spoiled | (beat.last != line_end))
        usable = self.loaded & self.width.any() & self.height.any()

        # A frame's first pixel is taken in the cycle that starts it, so a camera never waits.
        with m.If(~inside & ~(beat.first & usable & ~self.hold)):
            with m.If(self.i.valid & ~self.hold):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [dropping.eq(1), self.no_model.eq(beat.first)]
                m.d.sync += self.stray_pixel.eq(~beat.first & ~dropping)
        with m.Elif(filling):
            m.d.comb += [offer.eq(1), self.i.ready.eq(~beat.first)]
        with m.Elif(inside & self.cut):
            m.d.sync += [filling.eq(1), dropping.eq(1), self.frame_short.eq(1)]
        with m.Elif(self.i.valid):
            m.d.comb += offer.eq(~faulty)
            with m.If(room):
                m.d.comb += [self.i.ready.eq(~intruder), self.started.eq(~inside)]
                m.d.sync += [inside.eq(1), filling.eq(faulty), dropping.eq(faulty)]
                m.d.sync += self.frame_short.eq(intruder)
                m.d.sync += self.line_short.eq(faulty & ~intruder & beat.last)
                m.d.sync += self.line_long.eq(faulty & ~intruder & ~beat.last)

        m.d.comb += step.eq(offer & room)
        with m.If(step & frame_end):
            m.d.sync += [inside.eq(0), filling.eq(0)]
        return m

    def _pass_on(self, m: Module, offer: Value, pixel: Value, step: Value) -> Value:
        """Drive the output. Returns whether there is room for a pixel."""
        if not self._registered:
            m.d.comb += [self.o.valid.eq(offer), self.o.payload.eq(pixel)]
            return self.o.ready
        room = named(m, "room", self.o.ready | ~self.o.valid)
        with m.If(room):
            m.d.sync += self.o.valid.eq(offer)
        m.d.comb += self.o.payload.eq(held(m, "pixel", pixel, step))
        return room

    def _count_pixels(self, m: Module, step: Value) -> tuple[Signal, Signal]:
        """Returns whether the next pixel ends its line, and whether it ends its frame."""
        line_end = _at_last(m, "column", self.width, step)
        last_row = _at_last(m, "row", self.height, named(m, "line_step", step & line_end))
        return line_end, named(m, "frame_end", line_end & last_row)


def _at_last(m: Module, name: str, size: Value, step: Value) -> Signal:
    """Whether the next `step` is the last of `size`, after which the count starts again.

    The count looks one step ahead, which keeps its comparison off the handshake. Its upper bits are
    seldom clocked.
    """
    first, next_is_last = Signal(init=1, name=f"first_{name}"), Signal(name=f"{name}_ahead")
    low = Signal(_FAST_BITS, init=2, name=f"{name}_low")
    high = Signal(len(size) - _FAST_BITS, name=f"{name}_high")
    last = named(m, f"last_{name}", Mux(first, size == 1, next_is_last))
    with m.If(step):
        m.d.sync += [first.eq(last), next_is_last.eq(Cat(low, high) == size)]
        m.d.sync += low.eq(Mux(last, low.init, low + 1))
        with m.If(last | low.all()):
            m.d.sync += high.eq(Mux(last, 0, high + 1))
    return last
