"""The feature unit: one fixed-latency pipeline from pixel reads to feature bytes."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, held, named
from lanner_hw.neue.block import Block
from lanner_hw.neue.features.colour import Colour, GreyPlane
from lanner_hw.neue.features.formats import (
    DESCRIPTOR,
    PIXEL,
    PLACE,
    TERMS,
    CellValues,
    is_kind,
    is_texture,
)
from lanner_hw.neue.features.gabor import Gabor
from lanner_hw.neue.features.narrow import BYTES, Narrow
from lanner_hw.neue.features.pool import Pool
from lanner_hw.neue.features.walker import Walker
from lanner_hw.neue.features.window import Window
from lanner_spec.neue.features import INDEX_BITS, POOLED


class FeatureUnit(Block):
    """Computes one `lanner_spec.neue.features.Feature` of the stored image.

    Pulse `start`, and hold `descriptor` from then until `o.last`. `read` asks for the pixel at
    y × width + x; `pixel` is sampled exactly `read_latency` cycles after each accepted read.
    The bytes leave on `o`, in order, with no back-pressure. The last leaves
    `Feature.events().cycles` + `read_latency` cycles after `start`, plus those in which `read`
    was stalled.
    """

    start: Signal
    descriptor: data.View
    read: stream.Interface
    pixel: data.View
    o: CellValues

    def __init__(self, *, read_latency: int = 1) -> None:
        if read_latency < 1:
            raise ValueError("a pixel comes one cycle after its read at the earliest")
        self._read_latency = read_latency
        super().__init__(
            {
                "start": In(1),
                "descriptor": In(DESCRIPTOR),
                "read": Out(stream.Signature(INDEX_BITS)),
                "pixel": In(PIXEL),
                "o": Out(BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, d = Module(), self.descriptor
        m.submodules.walker = walker = Walker()
        m.submodules.colour = colour = Colour()
        m.submodules.grey_plane = grey_plane = GreyPlane()
        m.submodules.pool = pool = Pool()
        m.submodules.narrow = narrow = Narrow()
        wiring.connect(m, walker.read, wiring.flipped(self.read))
        wiring.connect(m, pool.o, narrow.i)
        wiring.connect(m, narrow.o, wiring.flipped(self.o))
        texture = held(m, "texture", is_texture(d), self.start)
        coloured = held(m, "coloured", is_kind(d, "colour"), self.start)

        answered = _later(m, "asked", walker.place, self._read_latency)
        pixel = PIXEL(held(m, "fetched", self.pixel.as_value(), answered.valid))
        fetched = _later(m, "answered", answered, 1)
        mixed = _later(m, "mixing", fetched, GreyPlane.LATENCY)
        texture_terms, texture_ends = self._filter(m, mixed, grey_plane.grey, texture)
        pooled_terms = _pooled_terms(m, pixel, fetched, grey_plane.grey, mixed)
        ends_mixed = d.mask[2 * POOLED.index("grey")] | coloured
        other_ends = Mux(ends_mixed, _ends(mixed), _ends(fetched))

        busy = Signal()
        m.d.sync += busy.eq(self.start | busy & ~self.o.last)
        m.d.comb += [
            self.active.eq(self.start | busy),
            walker.start.eq(self.start),
            walker.descriptor.eq(d),
            colour.valid.eq(fetched.valid & coloured),
            colour.pixel.eq(pixel),
            grey_plane.valid.eq(fetched.valid & ~coloured),
            grey_plane.plane.eq(d.plane),
            grey_plane.pixel.eq(pixel),
            pool.start.eq(self.start),
            pool.mask.eq(d.mask),
            pool.terms.eq(Mux(texture, texture_terms, Mux(coloured, colour.terms, pooled_terms))),
            Cat(pool.cell_end, pool.last).eq(Mux(texture, texture_ends, other_ends)),
            narrow.linear.eq(~texture & ~coloured),
            narrow.texture.eq(texture),
            narrow.shift.eq(d.shift),
        ]
        return m

    def _filter(
        self, m: Module, place: data.View, grey: Value, texture: Value
    ) -> tuple[data.View, Value]:
        """The Gabor filters' terms, and the `_ends` that go with them."""
        d = self.descriptor
        m.submodules.window = window = Window()
        m.submodules.gabor = gabor = Gabor()
        m.d.comb += [
            window.level.eq(d.level),
            window.place.eq(place),
            window.place.valid.eq(place.valid & texture),
            window.grey.eq(grey),
            gabor.valid.eq(window.full),
            gabor.mask.eq(d.mask),
            gabor.magnitude.eq(held(m, "magnitude", is_kind(d, "magnitude"), self.start)),
            gabor.window.eq(window.pixels),
        ]
        ends, latency = named(m, "ends", _ends(window.place)), Window.LATENCY + Gabor.LATENCY
        cell_end = delayed(m, "cell_ending", ends[0], latency)[-1]
        return gabor.terms, Cat(cell_end, delayed(m, "ending", ends[1], latency)[-1])


def _pooled_terms(
    m: Module, pixel: data.View, fetched: data.View, grey: Value, mixed: data.View
) -> data.View:
    """Red, green and blue are added as they come, and grey when it has been mixed."""
    terms = TERMS(Signal(TERMS.size, name="pooled_terms"))
    sources = ((pixel.r, fetched), (pixel.g, fetched), (pixel.b, fetched), (grey, mixed))
    for lane, (value, place) in enumerate(sources):
        m.d.comb += [terms["values"][lane].eq(value), terms.add[2 * lane].eq(place.valid)]
    return terms


def _ends(place: data.View) -> Value:
    """Whether the pixel ends its cell, and whether it ends the feature."""
    return Cat(place.valid & place.cell_end, place.valid & place.last)


def _later(m: Module, name: str, place: data.View, cycles: int) -> data.View:
    for k in range(cycles):
        flags = held(m, f"{name}_{k}", place.as_value()[1:], place.valid)
        place = PLACE(Cat(delayed(m, f"{name}_{k}_valid", place.valid)[-1], flags))
    return place
