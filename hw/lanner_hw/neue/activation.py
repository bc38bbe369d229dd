"""The activation unit (AU)."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import (
    OUTPUTS,
    READ_LATENCY,
    SUMS,
    Outputs,
    Read,
    Sums,
    pass_shape,
    record,
)
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import ACCUMULATOR, CURVE_INPUT, MULTIPLIER, SCORE, THRESHOLD

KEPT_BITS = SCORE.bits + 2
"""Of the shifted product: a score, the half below it, and a bit above it for rounding up."""
_STAGES = 3


class ActivationUnit(Block):
    """Scales, rounds and saturates each total, then applies the layer's activation.

    `lanner_spec.neue.formats` gives the arithmetic. `saturated` pulses for a value that was cut,
    other than by ReLU at zero. Latency 3; one value per cycle.

    The sigmoid is a curve like any other. Four cycles after a total of a `curved` layer, the unit
    asks the table for its piece on `read`, and takes `piece` two cycles later. Latency 8.
    """

    layer: data.View
    i: Sums
    read: Read
    piece: data.View
    o: Outputs
    saturated: Signal

    def __init__(self, build: NeueBuild) -> None:
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(SUMS),
                "read": Out(Read.signature(address=build.table.address_bits)),
                "piece": In(record(layout.PIECE)),
                "o": Out(OUTPUTS),
                "saturated": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, layer = self.i, self.layer

        # A total that is known to give zero stays out of the arithmetic.
        pipe = Pipeline(m, "scale", i.valid & ~i.zero, shift=i.shift)
        pipe.follower_stage(
            product=trim(i.total * i.multiplier, ACCUMULATOR.bits + MULTIPLIER.bits)
        )
        _shift(m, pipe)
        round_and_saturate(m, pipe, layer)
        m.d.comb += self.saturated.eq(pipe.valid & pipe["saturated"])

        flags = Pipeline(m, "flags", i.valid, zero=i.zero, end=i.end, move=i.move)
        for _ in range(_STAGES):
            flags.stage()
        linear = {name: flags[name] for name in ("end", "move")}
        linear["value"] = named(m, "linear", Mux(flags["zero"], 0, pipe["value"]))
        curve = Pipeline(m, "curve", flags.valid & layer.curved, **linear)
        self._interpolate(m, curve)
        m.d.comb += self.o.valid.eq(curve.valid | flags.valid & ~layer.curved)
        for name, value in linear.items():
            m.d.comb += getattr(self.o, name).eq(Mux(layer.curved, curve[name], value))
        m.d.comb += self.active.eq(i.valid | flags.busy | curve.busy)
        return m

    def _interpolate(self, m: Module, pipe: Pipeline) -> None:
        """Five stages, which replace `value` by the curve's height there."""
        value, step_bits = pipe["value"], CURVE_INPUT.frac
        # This stage puts the read between two of the drain's, which come in every other cycle.
        pipe.stage(number=value[step_bits : CURVE_INPUT.bits], fraction=value[:step_bits])
        m.d.comb += self.read.valid.eq(pipe.valid)
        m.d.comb += self.read.address.eq(self.layer.curve + pipe["number"])
        for _ in range(READ_LATENCY):
            pipe.stage()
        pipe.follower_stage(start=self.piece.start.as_signed(), rise=self.piece.rise.as_signed())
        exact = trim(pipe["start"] + pipe["rise"] * pipe["fraction"], len(self.piece.start))
        pipe.stage(value=exact.shift_right(step_bits))


def unlike_sign(value: Value) -> Value:
    """The bits of a signed value that differ from its sign: its magnitude, less one if negative."""
    return value.as_unsigned() ^ value[-1].replicate(len(value))


def _shift(m: Module, pipe: Pipeline) -> None:
    """One stage: `product` >> `shift`, in `halves`. With `overflow`, only `sign` is meaningful."""
    halves, shift = pipe["product"].shift_left(1), pipe["shift"]
    significant = unlike_sign(halves)[KEPT_BITS - 1 :]
    above_kept = (Const(-1, len(significant)) << shift)[: len(significant)]
    pipe.stage(
        halves=trim(halves >> shift, KEPT_BITS),
        overflow=(significant & above_kept).any(),
        sign=halves[-1],
    )


def round_and_saturate(m: Module, pipe: Pipeline, layer: data.View) -> None:
    """One stage, from `halves` to a `value` of `layer.value_bits` and a sign, after any ReLU."""
    rounded = named(m, "rounded", (pipe["halves"] + 1).shift_right(1))
    negative = named(m, "negative", Mux(pipe["overflow"], pipe["sign"], rounded[-1]))
    lowest = named(m, "lowest", (Const(-1, len(rounded)) << layer.value_bits)[: len(rounded)])
    outside = named(m, "outside", pipe["overflow"] | (unlike_sign(rounded) & lowest).any())
    small = ~pipe["overflow"] & ~rounded[THRESHOLD.bits :].any()
    below = small & (rounded[: THRESHOLD.bits] < layer.threshold)
    rectified = named(m, "rectified", layer.relu & (negative | below))
    value = Mux(rectified, 0, Mux(outside, Mux(negative, lowest, ~lowest), rounded))
    pipe.follower_stage(value=value[: SCORE.bits].as_signed(), saturated=outside & ~rectified)
