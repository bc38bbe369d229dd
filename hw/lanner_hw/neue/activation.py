"""The activation unit (AU)."""

from itertools import pairwise
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.shapes import OUTPUTS, SCORE, SUM, SUMS, pass_shape
from lanner_spec.neue import formats
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import Activation

_KEPT = SCORE.width + 2
"""Of the shifted product: a score, the half below it, and a bit above it for rounding up."""


class ActivationUnit(wiring.Component):
    """Scales, rounds and saturates each total, then applies the layer's activation.

    `lanner_spec.neue.formats` gives the arithmetic. `saturated` pulses for a value that was cut,
    other than by ReLU at zero. Latency 3, or 5 with the sigmoid; one value per cycle.
    """

    layer: data.View
    i: Any
    o: Any
    saturated: Signal

    def __init__(self, build: NeueBuild) -> None:
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(SUMS),
                "o": Out(OUTPUTS),
                "saturated": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, layer = self.i, self.layer
        relu, curved = (layer.activation == kind for kind in (Activation.RELU, Activation.SIGMOID))

        flags = Pipeline(m, "flags", i.valid, zero=i.zero, end=i.end, move=i.move)
        pipe = Pipeline(m, "scale", i.valid & ~i.zero, shift=i.shift)
        pipe.stage(product=(i.total * i.multiplier)[: SUM.width + len(i.multiplier)].as_signed())
        halves, shift = pipe["product"] << 1, pipe["shift"]
        # The bits that the shift leaves above those kept must all equal the sign.
        differing = Mux(halves < 0, ~halves, halves)[_KEPT - 1 :]
        above = (Const(-1, len(differing)) << shift)[: len(differing)]
        pipe.stage(
            halves=(halves >> shift)[:_KEPT], huge=(differing & above).any(), sign=halves < 0
        )

        value = (pipe["halves"].as_signed() + 1) >> 1
        negative = Mux(pipe["huge"], pipe["sign"], value < 0)
        wide = layer.scores | curved
        differing = Mux(value < 0, ~value, value)
        outside = pipe["huge"] | Mux(
            wide,
            differing[SCORE.width - 1 :].any(),
            differing[formats.VALUE.bits :].any() | ~relu & differing[formats.VALUE.bits - 1],
        )
        low, high = formats.output_limits(Activation.IDENTITY, scores=False)
        top = formats.output_limits(Activation.RELU, scores=False)[1]
        limit = Mux(
            negative,
            Mux(wide, formats.SCORE.min, low),
            Mux(wide, formats.SCORE.max, Mux(relu, top, high)),
        )
        clipped = Mux(relu & negative, 0, Mux(outside, limit, value))[: SCORE.width]
        pipe.stage(value=clipped, cut=outside & ~(relu & negative))
        m.d.comb += self.saturated.eq(pipe.valid & pipe["cut"])

        for _ in range(3):
            flags.stage()
        passed = {name: flags[name] for name in ("end", "move")}
        passed["value"] = Mux(flags["zero"], 0, pipe["value"])
        curve = Pipeline(m, "sigmoid", flags.valid & curved, **passed)
        _sigmoid(curve, layer.scores)
        m.d.comb += self.o.valid.eq(curve.valid | flags.valid & ~curved)
        for name, straight in passed.items():
            m.d.comb += getattr(self.o, name).eq(Mux(curved, curve[name], straight))
        return m


def _sigmoid(pipe: Pipeline, scores: Value) -> None:
    """Two stages, which replace `value`."""
    knots, step_bits = formats.SIGMOID_KNOTS, formats.SIGMOID_STEP_BITS
    value = pipe["value"].as_signed()
    size = Mux(value < 0, ~value, value)[:-1]
    segment_bits = (len(knots) - 1).bit_length()
    spare = (1 << segment_bits) - len(knots) + 1
    segment = Mux(size[step_bits + segment_bits :].any(), -1, size[step_bits:])[:segment_bits]
    starts = Array([*knots[:-1], *[formats.SCORE_ONE] * spare])
    rises = Array([*(after - before for before, after in pairwise(knots)), *[0] * spare])
    pipe.stage(start=starts[segment], rise=rises[segment], part=size[:step_bits], sign=value < 0)
    upper = Cat(Const(0, step_bits), pipe["start"]) + pipe["rise"] * pipe["part"]
    upper = upper[step_bits:][: formats.SCORE.frac + 1]
    score = Mux(pipe["sign"], formats.SCORE_ONE - upper, upper)[: len(upper)]
    hidden = Mux(score[-1], formats.VALUE.max, score[1:-1])
    pipe.stage(value=Mux(scores, score, hidden))
