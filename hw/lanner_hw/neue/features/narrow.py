"""The one place where a feature drops bits."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.square_root import pipeline_square_root
from lanner_hw.neue.features.formats import CellValues
from lanner_hw.neue.features.pool import SUMS
from lanner_spec.neue.features import CELL_BITS, COLOUR_MEAN, RESPONSE, TEXTURE_MEAN
from lanner_spec.neue.formats import VALUE

BYTES = CellValues.signature(value=VALUE.shape, last=1)


class Narrow(wiring.Component):
    """sum / 2**shift if `linear`; else the floor of that mean's square root, which saturates.

    One value per cycle. Latency 1 if `linear`, else 5.
    """

    linear: Signal
    texture: Signal
    shift: Signal
    i: CellValues
    o: CellValues

    def __init__(self) -> None:
        super().__init__(
            {
                "linear": In(1),
                "texture": In(1),
                "shift": In(range(CELL_BITS + 1)),
                "i": In(SUMS),
                "o": Out(BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        total = self.i.value
        fixed = Mux(
            self.texture, total.shift_left(TEXTURE_MEAN.frac), total.shift_left(COLOUR_MEAN.frac)
        )
        exact = (fixed >> self.shift)[: RESPONSE.bits + TEXTURE_MEAN.frac]
        scale = Pipeline(m, "scale", self.i.valid, last=self.i.last)
        scale.stage(mean=saturate(exact, COLOUR_MEAN.bits))
        mean, last = scale["mean"], scale["last"]
        root = Pipeline(m, "root", scale.valid & ~self.linear, mean=mean, last=last)
        pipeline_square_root(root, "mean", "root")
        m.d.comb += [
            self.o.valid.eq(root.valid | (scale.valid & self.linear)),
            self.o.value.eq(Mux(self.linear, mean[COLOUR_MEAN.frac :], root["root"])),
            self.o.last.eq(self.o.valid & Mux(self.linear, last, root["last"])),
        ]
        return m
