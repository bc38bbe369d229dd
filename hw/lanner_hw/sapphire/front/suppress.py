"""Non-maximum suppression of the corner measure."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import (
    Raster,
    branch,
    count,
    emit,
    follow,
    on_first_line,
    past_border,
    setting_ports,
)
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild

_WINDOW = 3


class Suppress(wiring.Component):
    """Zero all but the 3×3 maxima above `threshold`. The image loses one pixel at each edge.

    A maximum exceeds the neighbours before it in raster order, and is no less than those after it.
    One line of memory is enough: each column keeps the largest of its three pixels, and whether
    that is the middle one and has beaten the line above. Latency 2, or 3 with `deep_pipelines`.
    """

    i: Raster
    o: Raster
    threshold: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank, self._deep = Banks.of(build).maxima, build.deep_pipelines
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
        m, marks = Module(), self.i.payload
        m.submodules.store = store = RowStore(self._bank, deep=self._deep)
        p = self._line_maxima(m)
        x = count(m, "x", store.place_bits, step=p.valid, restart=marks.line_end)
        above, candidate = store.stored[:-1], store.stored[-1]
        higher = named(m, "higher", p["maximum"] > above)
        m.d.comb += [
            store.read.eq(self.i.valid & ~on_first_line(m, p.valid, marks)),
            store.read_place.eq(x),
            store.write.eq(p.valid),
            store.write_place.eq(x),
            store.value.eq(Cat(p["maximum"], p["in_middle"] & higher)),
        ]

        peaks = branch(m, "peaks", p, past_border(m, p.valid, marks, _WINDOW - 1))
        emit(m, self.o, peaks, Mux(candidate & ~higher & (above > self.threshold), above, 0))
        m.d.comb += self.active.eq(self.i.valid | p.busy | store.active | peaks.busy)
        return m

    def _line_maxima(self, m: Module) -> Pipeline:
        """The `maximum` of the last three responses, and whether it is `in_middle`.

        They come together with the stored word of the line above.
        """
        response, p = self.i.payload.value, follow(m, "lines", self.i)
        p.stage_if(not self._deep)
        previous = held(m, "previous", response, p.valid)
        rising = named(m, "rising", response > previous)
        p.stage_if(self._deep, rising=rising, pair=Mux(rising, response, previous))
        pair_before = held(m, "pair_before", p["pair"], p.valid)
        p.stage_if(
            self._deep,
            maximum=Mux(p["pair"] > pair_before, p["pair"], pair_before),
            in_middle=held(m, "was_rising", p["rising"], p.valid) & ~p["rising"],
        )
        return p
