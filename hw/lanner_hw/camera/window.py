"""Counts a camera's pixels, checks the frame's shape, and marks the crop."""

from amaranth import Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.camera.ports import ORIGIN, PLACED, RAW, SIZE
from lanner_hw.lib.idioms import named
from lanner_spec.streams import SIZE_BITS


class Window(wiring.Component):
    """Passes one frame after each reset, with no latency, and is then `complete`.

    A line that starts anywhere but after `sensor.width` pixels makes it `misshapen` instead. The
    `crop` begins at `origin`, and `fit` says that it lies inside the frame.
    """

    i: stream.Interface
    o: stream.Interface
    sensor: data.View
    origin: data.View
    crop: data.View
    fit: Signal
    complete: Signal
    misshapen: Signal

    def __init__(self) -> None:
        super().__init__(
            {"i": In(stream.Signature(RAW)), "o": Out(stream.Signature(PLACED))}
            | dict.fromkeys(("sensor", "crop"), In(SIZE))
            | {"origin": In(ORIGIN)}
            | dict.fromkeys(("fit", "complete", "misshapen"), Out(1))
        )

    def elaborate(self, platform: object) -> Module:
        m, out = Module(), self.o.payload
        step, line_step = Signal(), Signal()
        across = _Axis(m, self, "width", self.origin.left, step)
        down = _Axis(m, self, "height", self.origin.top, line_step)
        in_step = named(m, "in_step", self.i.payload.line_start == (across.position == 0))
        passing = named(m, "passing", in_step & ~self.complete)
        m.d.comb += [
            self.o.valid.eq(self.i.valid & passing),
            self.i.ready.eq(self.o.ready & passing),
            self.misshapen.eq(self.i.valid & ~in_step & ~self.complete),
            step.eq(self.o.valid & self.o.ready),
            line_step.eq(step & across.frame_ends),
            out.bytes.eq(self.i.payload.bytes),
            out.column.eq(across.position),
            out.first_line.eq(down.position == 0),
            out.odd_line.eq(down.position[0]),
            out.place.in_crop.eq(across.in_crop & down.in_crop),
            out.place.line_end.eq(across.crop_ends),
            out.place.frame_end.eq(across.crop_ends & down.crop_ends),
            self.fit.eq(across.fit & down.fit),
        ]
        with m.If(line_step & down.frame_ends):
            m.d.sync += self.complete.eq(1)
        return m


class _Axis:
    """The position along one side of the frame, and what begins or ends there."""

    def __init__(self, m: Module, window: Window, side: str, first: Value, step: Value) -> None:
        whole, length = window.sensor[side], window.crop[side]
        self.position = position = Signal(SIZE_BITS, name=f"{side}_position")
        following = named(m, f"{side}_following", position + 1)
        stop = named(m, f"{side}_stop", first + length)
        still_in_crop = Signal(name=f"{side}_still_in_crop")
        self.in_crop = named(m, f"{side}_in_crop", still_in_crop | (position == first))
        self.crop_ends = named(m, f"{side}_crop_ends", following == stop)
        self.frame_ends = named(m, f"{side}_frame_ends", following == whole)
        self.fit = length.any() & (stop <= whole)
        with m.If(step):
            m.d.sync += [position.eq(following), still_in_crop.eq(self.in_crop & ~self.crop_ends)]
            with m.If(self.frame_ends):
                m.d.sync += position.eq(0)
