"""Non-maximum suppression of the corner measure."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import Raster, count, emit, follow, past_border, setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild

_WINDOW = 3


class Suppress(wiring.Component):
    """Zero all but the 3×3 maxima above `threshold`. The image loses one pixel at each edge.

    A maximum exceeds the neighbours before it in raster order, and is no less than those after it.
    One line of memory is enough: each column keeps the largest of its three pixels, and whether
    that is the middle one and has beaten the line above. One pixel per cycle; latency 4.
    """

    i: Raster
    o: Raster
    threshold: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank = Banks.of(build).maxima
        responses = Raster.of(f.RESPONSE.shape)
        super().__init__(
            {
                "i": In(responses),
                "o": Out(responses),
                **setting_ports("threshold"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.even = even = RowStore(self._bank)
        m.submodules.odd = odd = RowStore(self._bank)
        x = count(m, "x", len(even.place) + 1, step=self.i.valid, restart=self.i.payload.line_end)
        first_line = Signal(init=1)  # with nothing above it in the RAMs
        with m.If(self.i.valid & self.i.payload.line_end):
            m.d.sync += first_line.eq(self.i.payload.last_line)
        p = self._line_maxima(m, x[0])

        stored = named(m, "stored", Mux(p["odd"], odd.stored, even.stored))
        above, candidate = stored[:-1], stored[-1]
        higher = named(m, "higher", p["maximum"] > above)
        entry = named(m, "entry", Cat(p["maximum"], p["in_middle"] & higher))
        for parity, store in enumerate((even, odd)):
            m.d.comb += [
                store.visit.eq(self.i.valid & (x[0] == parity)),
                store.place.eq(x[1:]),
                store.fetch.eq(~first_line),
                store.keep.eq(1),
                store.value.eq(entry),
            ]

        peaks = Pipeline(m, "peaks", named(m, "whole", p.valid & p["whole"]), marks=p["marks"])
        peaks.stage(peak=Mux(candidate & ~higher, above, 0))
        peaks.stage(peak=Mux(peaks["peak"] > self.threshold, peaks["peak"], 0))
        emit(m, self.o, peaks, peaks["peak"])
        m.d.comb += self.active.eq(even.active | odd.active | peaks.busy)
        return m

    def _line_maxima(self, m: Module, odd: Value) -> Pipeline:
        """The `maximum` of the last three responses, and whether it is `in_middle`."""
        response = self.i.payload.value
        p = follow(m, "lines", self.i, odd=odd, whole=past_border(m, self.i, _WINDOW - 1))
        previous = held(m, "previous", response, self.i.valid)
        rising = named(m, "rising", response > previous)
        p.stage(rising=rising, pair=Mux(rising, response, previous))
        pair_before = held(m, "pair_before", p["pair"], p.valid)
        p.stage(
            maximum=Mux(p["pair"] > pair_before, p["pair"], pair_before),
            in_middle=held(m, "was_rising", p["rising"], p.valid) & ~p["rising"],
        )
        return p
