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
from lanner_spec.sapphire.front_formats import POOLED

_POOLED = data.StructLayout({"value": POOLED.shape, "last": 1})
_SCALED = data.StructLayout({"value": f.DESCRIPTOR.shape, "last": 1})


class Rescale(wiring.Component):
    """x = min(255, v·unit/‖v‖), from two readings of v. One element per cycle; latency 4.

    `start` samples `peak`, the OR of the elements, by which they are shifted into 12-bit mantissas.
    The first reading sums their squares, and a root and a quotient follow. Then `measured` pulses,
    and the second reading comes out on `o`. One multiplier does the squaring and the scaling.
    """

    start: Signal
    peak: Signal
    unit: Signal
    i: Records
    measured: Signal
    o: Records

    def __init__(self, *, max_dimensions: int) -> None:
        self._length = f.length_format(max_dimensions)
        super().__init__(
            {
                "start": In(1),
                "peak": In(POOLED.shape),
                "unit": In(f.UNIT.shape),
                "i": In(Records.signature(payload=_POOLED)),
                "measured": Out(1),
                "o": Out(Records.signature(payload=_SCALED)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, length_bits = Module(), self._length.bits
        m.submodules.length = length = SquareRoot(root_bits=length_bits)
        m.submodules.gain = gain = Divider(denominator_bits=length_bits, quotient_bits=f.GAIN.bits)
        scaling, squares = Signal(), register("squares", 2 * length_bits)
        exponent = register("exponent", range(POOLED.bits + 1))

        p = Pipeline(m, "elements", self.i.valid, last=self.i.payload.last)
        p.stage(value=self.i.payload.value)
        shifted = p["value"].shift_left(f.MANTISSA.bits) >> exponent
        mantissa = named(m, "mantissa", shifted[: f.MANTISSA.bits])
        p.stage(mantissa=mantissa, factor=Mux(scaling, gain.quotient, mantissa))
        p.stage(product=p["mantissa"] * p["factor"])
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
