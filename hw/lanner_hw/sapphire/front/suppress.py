"""Non-maximum suppression of the corner measure."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import count, emit, follow, past_border, raster, setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_banks import front_banks


class Suppress(wiring.Component):
    """Zero all but the 3×3 maxima above `threshold`. The image loses one pixel at each edge.

    A maximum exceeds the neighbours before it in raster order, and is no less than those after it.
    One line of memory is enough: each column keeps the largest of its three pixels, and whether
    that is the middle one and has beaten the line above. One pixel per cycle; latency 4.
    """

    i: Any
    o: Any
    threshold: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank = front_banks(build)["maxima"]
        responses = raster(f.RESPONSE.bits)
        super().__init__({"i": In(responses), "o": Out(responses), **setting_ports("threshold")})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.even = even = RowStore(self._bank)
        m.submodules.odd = odd = RowStore(self._bank)
        response = self.i.payload.value
        x = count(m, "x", len(even.place) + 1, step=self.i.valid, restart=self.i.payload.line_end)

        p = follow(m, "lines", self.i, odd=x[0], whole=past_border(m, self.i, 2))
        previous = held(m, "previous", response, self.i.valid)
        rising = response > previous
        p.stage(rising=rising, pair=Mux(rising, response, previous))
        last_pair = held(m, "last_pair", p["pair"], p.valid)
        p.stage(
            widest=Mux(p["pair"] > last_pair, p["pair"], last_pair),
            crest=held(m, "was_rising", p["rising"], p.valid) & ~p["rising"],
        )
        stored = Mux(p["odd"], odd.stored, even.stored)
        above, candidate = stored[:-1], stored[-1]
        higher = p["widest"] > above
        for parity, store in enumerate((even, odd)):
            m.d.comb += [
                store.visit.eq(self.i.valid & (x[0] == parity)),
                store.place.eq(x[1:]),
                store.fetch.eq(1),
                store.keep.eq(1),
                store.value.eq(Cat(p["widest"], p["crest"] & higher)),
            ]

        peaks = Pipeline(m, "peaks", p.valid & p["whole"], marks=p["marks"])
        peaks.stage(peak=Mux(candidate & ~higher, above, 0))
        peaks.stage(peak=Mux(peaks["peak"] > self.threshold, peaks["peak"], 0))
        emit(m, self.o, peaks, peaks["peak"])
        return m
