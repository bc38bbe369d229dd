"""The activation unit (AU)."""

from itertools import pairwise

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named, saturate, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import OUTPUTS, SUMS, Outputs, Sums, pass_shape
from lanner_spec.neue import formats
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import ACCUMULATOR, MULTIPLIER, SCORE, SIGNED_VALUE, VALUE, Activation

_KEPT_BITS = SCORE.bits + 2
"""Of the shifted product: a score, the half below it, and a bit above it for rounding up."""
_STAGES = 3


class ActivationUnit(Block):
    """Scales, rounds and saturates each total, then applies the layer's activation.

    `lanner_spec.neue.formats` gives the arithmetic. `saturated` pulses for a value that was cut,
    other than by ReLU at zero. Latency 3, or 5 with the sigmoid; one value per cycle.
    """

    layer: data.View
    i: Sums
    o: Outputs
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
        relu = named(m, "relu", layer.activation == Activation.RELU)
        sigmoid = named(m, "is_sigmoid", layer.activation == Activation.SIGMOID)

        # A total that is known to give zero stays out of the arithmetic.
        pipe = Pipeline(m, "scale", i.valid & ~i.zero, shift=i.shift)
        pipe.stage(product=trim(i.total * i.multiplier, ACCUMULATOR.bits + MULTIPLIER.bits))
        _shift(m, pipe)
        _round_and_saturate(m, pipe, relu, to_score=named(m, "to_score", layer.scores | sigmoid))
        m.d.comb += self.saturated.eq(pipe.valid & pipe["saturated"])

        flags = Pipeline(m, "flags", i.valid, zero=i.zero, end=i.end, move=i.move)
        for _ in range(_STAGES):
            flags.stage()
        linear = {name: flags[name] for name in ("end", "move")}
        linear["value"] = named(m, "linear", Mux(flags["zero"], 0, pipe["value"]))
        curve = Pipeline(m, "sigmoid", flags.valid & sigmoid, **linear)
        _sigmoid(m, curve, layer.scores)
        m.d.comb += self.o.valid.eq(curve.valid | flags.valid & ~sigmoid)
        for name, value in linear.items():
            m.d.comb += getattr(self.o, name).eq(Mux(sigmoid, curve[name], value))
        m.d.comb += self.active.eq(i.valid | flags.busy | curve.busy)
        return m


def _unlike_sign(value: Value) -> Value:
    """The bits of a signed value that differ from its sign: its magnitude, less one if negative."""
    return value.as_unsigned() ^ value[-1].replicate(len(value))


def _shift(m: Module, pipe: Pipeline) -> None:
    """One stage: `product` >> `shift`, in `halves`. With `overflow`, only `sign` is meaningful."""
    halves, shift = pipe["product"].shift_left(1), pipe["shift"]
    significant = _unlike_sign(halves)[_KEPT_BITS - 1 :]
    above_kept = (Const(-1, len(significant)) << shift)[: len(significant)]
    pipe.stage(
        halves=trim(halves >> shift, _KEPT_BITS),
        overflow=(significant & above_kept).any(),
        sign=halves[-1],
    )


def _round_and_saturate(m: Module, pipe: Pipeline, relu: Value, to_score: Value) -> None:
    """One stage, from `halves` to `value`, which has the limits of a score or of a tensor."""
    rounded = named(m, "rounded", (pipe["halves"] + 1).shift_right(1))
    negative = named(m, "negative", Mux(pipe["overflow"], pipe["sign"], rounded[-1]))
    significant = named(m, "significant", _unlike_sign(rounded))
    past_score = significant[SCORE.bits - 1 :].any()
    past_value = significant[VALUE.bits :].any() | ~relu & significant[SIGNED_VALUE.bits - 1]
    outside = named(m, "outside", pipe["overflow"] | Mux(to_score, past_score, past_value))
    lowest = Mux(to_score, SCORE.min, SIGNED_VALUE.min)
    highest = Mux(to_score, SCORE.max, Mux(relu, VALUE.max, SIGNED_VALUE.max))
    rectified = named(m, "rectified", relu & negative)
    value = Mux(rectified, 0, Mux(outside, Mux(negative, lowest, highest), rounded))
    pipe.stage(value=trim(value, SCORE.bits), saturated=outside & ~rectified)


def _sigmoid(m: Module, pipe: Pipeline, to_score: Value) -> None:
    """Two stages, which replace `value`: look up its segment, then interpolate."""
    knots, step_bits = formats.SIGMOID_KNOTS, formats.SIGMOID_STEP_BITS
    magnitude = named(m, "magnitude", _unlike_sign(pipe["value"]))
    segment_bits = (len(knots) - 1).bit_length()
    segment = named(m, "segment", saturate(magnitude[step_bits:], segment_bits))
    flat_segments = (1 << segment_bits) - len(knots) + 1
    starts = Array([*knots[:-1], *[SCORE.one] * flat_segments])
    rises = Array([*(after - before for before, after in pairwise(knots)), *[0] * flat_segments])
    pipe.stage(
        start=starts[segment],
        rise=rises[segment],
        fraction=magnitude[:step_bits],
        sign=pipe["value"][-1],
    )
    exact = Cat(Const(0, step_bits), pipe["start"]) + pipe["rise"] * pipe["fraction"]
    upper_half = named(m, "upper_half", exact[step_bits:][: SCORE.one.bit_length()])
    score = Mux(pipe["sign"], SCORE.one - upper_half, upper_half)
    score = named(m, "score", score[: len(upper_half)])
    pipe.stage(value=Mux(to_score, score, saturate(score[SCORE.frac - VALUE.bits :], VALUE.bits)))
