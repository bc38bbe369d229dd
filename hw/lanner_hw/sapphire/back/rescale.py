"""The N-block's arithmetic: a descriptor's length, the gain, and the scaled elements."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.idioms import bit_length, named, register, saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.square_root import SquareRoot
from lanner_hw.sapphire.ports import Records
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_formats import POOLED

#: An `extra` value, a colour or a coordinate, goes through as it is. `padding` comes out as zero.
_STORED = data.StructLayout({"value": POOLED.shape, "extra": 1, "padding": 1, "last": 1})
ELEMENT = data.StructLayout({"value": f.DESCRIPTOR.shape, "last": 1})


class Rescale(wiring.Component):
    """x = min(255, v·unit/‖v‖), from two readings of v. One element per cycle.

    `start` samples `peak`, the OR of the elements, by which they are shifted into 12-bit mantissas.
    The first reading sums their squares, and a root and a quotient follow. Then `measured` pulses,
    and the second reading comes out on `o`. One multiplier does the squaring and the scaling.
    Latency 2, or 5 with `deep_pipelines`.
    """

    start: Signal
    peak: Signal
    unit: Signal
    i: Records
    measured: Signal
    o: Records

    def __init__(self, build: SapphireBuild) -> None:
        self._length, self._deep = f.length_format(build.max_dimensions), build.deep_pipelines
        super().__init__(
            {
                "start": In(1),
                "peak": In(POOLED.shape),
                "unit": In(f.UNIT.shape),
                "i": In(Records.signature(payload=_STORED)),
                "measured": Out(1),
                "o": Out(Records.signature(payload=ELEMENT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, length_bits, given = Module(), self._length.bits, self.i.payload
        m.submodules.length = length = SquareRoot(root_bits=length_bits)
        m.submodules.gain = gain = Divider(denominator_bits=length_bits, quotient_bits=f.GAIN.bits)
        scaling, squares = Signal(), register("squares", 2 * length_bits)
        exponent = register("exponent", range(POOLED.bits + 1))

        flags = {"extra": given.extra, "padding": given.padding, "last": given.last}
        p = Pipeline(m, "elements", self.i.valid, **flags)
        p.stage_if(self._deep, value=given.value)
        shifted = p["value"].shift_left(f.MANTISSA.bits) >> Mux(
            p["extra"], f.MANTISSA.bits, exponent
        )
        p.stage(mantissa=shifted[: f.MANTISSA.bits])
        scale = Mux(p["extra"], Mux(p["padding"], 0, f.GAIN.one), gain.quotient)
        p.stage_if(self._deep, factor=Mux(scaling, scale, p["mantissa"]))
        p.stage_if(self._deep, product=p["mantissa"] * p["factor"])
        with m.If(p.valid & ~scaling):
            m.d.sync += squares.eq(squares + p["product"])
        rounded = named(m, "rounded", p["product"][f.GAIN.frac :] + p["product"][f.GAIN.frac - 1])
        p.stage(clipped=saturate(rounded, f.DESCRIPTOR.bits))

        peak_bits = bit_length(m, "peak_bits", self.peak)
        with m.If(self.start):
            m.d.sync += [exponent.eq(peak_bits), squares.eq(0), scaling.eq(0)]
        with m.Elif(gain.done):
            m.d.sync += scaling.eq(1)
        m.d.comb += [
            length.start.eq(p.valid & p["last"] & ~scaling),
            length.radicand.eq(squares),
            gain.start.eq(length.done),
            gain.numerator.eq(self.unit.shift_left(f.GAIN.frac)),
            gain.denominator.eq(length.root),
            self.measured.eq(gain.done),
            self.o.valid.eq(p.valid & scaling),
            self.o.payload.value.eq(p["clipped"]),
            self.o.payload.last.eq(p["last"]),
        ]
        return m
