"""The feature unit: one fixed-latency pipeline from pixel reads to feature bytes."""

from typing import Any

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import hold
from lanner_hw.neue.features.colour import Colour, GreyPlane
from lanner_hw.neue.features.formats import (
    DESCRIPTOR,
    PIXEL,
    PLACE,
    TERMS,
    delays,
    is_kind,
    is_texture,
)
from lanner_hw.neue.features.gabor import Gabor
from lanner_hw.neue.features.pool import BYTES, Narrow, Pool
from lanner_hw.neue.features.walker import Walker
from lanner_hw.neue.features.window import Window
from lanner_spec.neue.features import DESCRIPTOR_WORDS, INDEX_BITS, POOLED
from lanner_spec.streams import WORD_BITS


class FeatureUnit(wiring.Component):
    """Computes one `lanner_spec.neue.features.Feature` of the stored image.

    Pulse `start`, and hold `descriptor` from then until `o.last`. `read` asks for the pixel at
    y × width + x; `pixel` is sampled exactly `read_latency` cycles after each accepted read.
    The bytes leave on `o`, in order, with no back-pressure. The last leaves
    `Feature.events().cycles` + `read_latency` cycles after `start`, plus those in which `read`
    was stalled. While the unit is idle, one register is clocked.
    """

    start: Signal
    descriptor: Signal
    read: stream.Interface
    pixel: data.View
    o: Any

    def __init__(self, *, read_latency: int = 1) -> None:
        if read_latency < 1:
            raise ValueError("a pixel comes one cycle after its read at the earliest")
        self._read_latency = read_latency
        super().__init__(
            {
                "start": In(1),
                "descriptor": In(WORD_BITS * DESCRIPTOR_WORDS),
                "read": Out(stream.Signature(INDEX_BITS)),
                "pixel": In(PIXEL),
                "o": Out(BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        busy = Signal()
        m.d.sync += busy.eq(self.start | (busy & ~self.o.last))
        m.submodules.path = EnableInserter(self.start | busy)(self._path())
        return m

    def _path(self) -> Module:
        m = Module()
        m.submodules.walker = walker = Walker()
        m.submodules.colour = colour = Colour()
        m.submodules.grey_plane = grey_plane = GreyPlane()
        m.submodules.slider = window = Window()
        m.submodules.gabor = gabor = Gabor()
        m.submodules.pool = pool = Pool()
        m.submodules.narrow = narrow = Narrow()
        wiring.connect(m, walker.read, wiring.flipped(self.read))
        wiring.connect(m, pool.o, narrow.i)
        wiring.connect(m, narrow.o, wiring.flipped(self.o))

        d = data.View(DESCRIPTOR, self.descriptor[: DESCRIPTOR.size])
        with m.If(self.start):
            texture = hold(m, "texture", is_texture(d))
            pooled, coloured, magnitude = (
                hold(m, f"is_{kind}", is_kind(d, kind))
                for kind in ("pooled", "colour", "magnitude")
            )

        answered = _later(m, "asked", walker.place, self._read_latency)
        with m.If(answered.valid):
            pixel = data.View(PIXEL, hold(m, "fetched", self.pixel.as_value()))
        fetched = _later(m, "answered", answered, 1)
        mixed = _later(m, "mixing", fetched, GreyPlane.LATENCY)
        m.d.comb += [
            walker.start.eq(self.start),
            walker.descriptor.eq(d),
            colour.valid.eq(fetched.valid & coloured),
            colour.pixel.eq(pixel),
            grey_plane.valid.eq(fetched.valid & ~coloured),
            grey_plane.plane.eq(d.plane),
            grey_plane.pixel.eq(pixel),
            window.level.eq(d.level),
            window.place.eq(mixed),
            window.place.valid.eq(mixed.valid & texture),
            window.grey.eq(grey_plane.grey),
            gabor.valid.eq(window.full),
            gabor.mask.eq(d.mask),
            gabor.magnitude.eq(magnitude),
            gabor.window.eq(window.window),
            narrow.linear.eq(pooled),
            narrow.texture.eq(texture),
            narrow.shift.eq(d.shift),
        ]

        # Pooled red, green and blue are added as they come, and grey when it has been mixed.
        plain = data.View(TERMS, Signal(TERMS.size, name="plain"))
        for k, name in enumerate(POOLED):
            grey = name == "grey"
            m.d.comb += plain["values"][k].eq(grey_plane.grey if grey else pixel[name[0]])
            m.d.comb += plain.add[2 * k].eq((mixed if grey else fetched).valid)
        early = Mux(d.mask[2 * POOLED.index("grey")] | coloured, _ends(mixed), _ends(fetched))
        late = [
            delays(m, name, flag & texture, Window.LATENCY + Gabor.LATENCY)[-1]
            for name, flag in zip(("cell_ending", "ending"), _ends(mixed), strict=True)
        ]
        m.d.comb += [
            pool.start.eq(self.start),
            pool.mask.eq(d.mask),
            pool.terms.eq(Mux(texture, gabor.terms, Mux(coloured, colour.terms, plain))),
            Cat(pool.cell_end, pool.last).eq(Mux(texture, Cat(late), early)),
        ]
        return m


def _ends(place: data.View) -> Value:
    return Cat(place.valid & place.cell_end, place.valid & place.last)


def _later(m: Module, name: str, place: data.View, cycles: int) -> data.View:
    for k in range(cycles):
        with m.If(place.valid):
            flags = hold(m, f"{name}_{k}", place.as_value()[1:])
        place = data.View(PLACE, Cat(delays(m, f"{name}_{k}_valid", place.valid, 1)[-1], flags))
    return place
