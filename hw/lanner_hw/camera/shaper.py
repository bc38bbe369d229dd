"""From a camera's bytes to a frame of the model's size."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.bus.framer import BEAT
from lanner_hw.camera.converter import Converter
from lanner_hw.camera.downscaler import Downscaler
from lanner_hw.camera.dvp import BYTE
from lanner_hw.camera.packer import Packer
from lanner_hw.camera.ports import FORMAT, ORIGIN, RGB_PIXEL, SIZE
from lanner_hw.camera.window import Window
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.idioms import named
from lanner_spec.camera import Encoding


class Shaper(wiring.Component):
    """packer - window - converter - downscaler, for one frame after each reset.

    A crop of the model's `size` passes the downscaler by. `fit` says that the settings can make
    that size, and `starved` that the window has been given all that has come in.
    """

    beats: stream.Interface
    bytes: stream.Interface
    format: data.View
    sensor: data.View
    origin: data.View
    crop: data.View
    size: data.View
    o: stream.Interface
    fit: Signal
    complete: Signal
    misshapen: Signal
    starved: Signal
    active: Signal

    def __init__(self, *, scaled_side: int) -> None:
        self._side_bits = exact_log2(scaled_side)
        super().__init__(
            {"beats": In(stream.Signature(BEAT)), "bytes": In(stream.Signature(BYTE))}
            | {"format": In(FORMAT), "origin": In(ORIGIN)}
            | dict.fromkeys(("sensor", "crop", "size"), In(SIZE))
            | {"o": Out(stream.Signature(RGB_PIXEL))}
            | dict.fromkeys(("fit", "complete", "misshapen", "starved", "active"), Out(1))
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.packer = packer = Packer()
        m.submodules.window = window = Window()
        m.submodules.converter = converter = Converter()
        scaler = Downscaler(side_bits=self._side_bits)
        add_block(m, platform, "downscaler", scaler, active=scaler.active)
        wiring.connect(m, wiring.flipped(self.beats), packer.beats)
        wiring.connect(m, wiring.flipped(self.bytes), packer.bytes)
        wiring.connect(m, packer.o, window.i)
        wiring.connect(m, window.o, converter.i)

        rgb = converter.o
        unscaled = named(m, "unscaled", self.crop.as_value() == self.size.as_value())
        half_a_pair = (self.format.encoding == Encoding.YUV422.value) & self.sensor.width[0]
        moving = Cat(self.beats.valid, self.bytes.valid, packer.o.valid, rgb.valid, scaler.active)
        m.d.comb += [
            packer.encoding.eq(self.format.encoding),
            window.sensor.eq(self.sensor),
            window.origin.eq(self.origin),
            window.crop.eq(self.crop),
            converter.format.eq(self.format),
            scaler.frame.eq(self.crop),
            scaler.thumbnail.eq(self.size),
            scaler.i.valid.eq(rgb.valid & ~unscaled),
            scaler.i.payload.eq(rgb.payload),
            scaler.o.ready.eq(self.o.ready),
            rgb.ready.eq(Mux(unscaled, self.o.ready, scaler.i.ready)),
            self.o.valid.eq(Mux(unscaled, rgb.valid, scaler.o.valid)),
            self.o.payload.eq(Mux(unscaled, rgb.payload, scaler.o.payload)),
            self.fit.eq(window.fit & converter.known & ~half_a_pair & (unscaled | scaler.fit)),
            self.complete.eq(window.complete),
            self.misshapen.eq(window.misshapen),
            self.starved.eq(~packer.o.valid),
            self.active.eq(moving.any()),
        ]
        return m
