"""A patch's sums and its place, as the values of its descriptor."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import enum, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.idioms import named, register, saturate
from lanner_hw.sapphire.front.pool import SUM
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_hw.sapphire.front.raster import setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.streams import SIZE_BITS


class _Part(enum.Enum, shape=2):
    SUMS = 0
    X = 1
    Y = 2


class Describe(wiring.Component):
    """Rounds the regions' sums, turns those of the colours into means, and appends the position.

    That is `x` and `y` as shares of the scaled frame; `placing` is high while it is offered. One
    divider makes the means and the shares, in 11 cycles each. Pooled values take no time. A
    patch's last sum is accepted with `y`, so that the patch holds until then.
    """

    i: stream.Interface
    o: stream.Interface
    placing: Signal
    samples: Signal
    x: Signal
    y: Signal
    scaled_width: Signal
    scaled_height: Signal
    grey: Signal
    active: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(SUM)),
                "o": Out(stream.Signature(DESCRIPTOR)),
                "placing": Out(1),
                "samples": In(f.PATCH_SAMPLES.shape),
                **dict.fromkeys(("x", "y", "scaled_width", "scaled_height"), In(SIZE_BITS)),
                **setting_ports("grey"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, given, out = Module(), self.i.payload, self.o.payload
        m.submodules.divider = divider = Divider(
            denominator_bits=max(f.PATCH_SAMPLES.bits, SIZE_BITS), quotient_bits=f.PIXEL.bits
        )
        part, started = Signal(_Part, name="part"), Signal()
        dividing = named(m, "dividing", self.placing | given.colour)
        sent = named(m, "sent", self.o.valid & self.o.ready)
        m.d.comb += [
            self.placing.eq(part != _Part.SUMS),
            divider.start.eq(self.i.valid & dividing & ~started),
            self.o.valid.eq(self.i.valid & (~dividing | (started & ~divider.busy))),
            self.i.ready.eq(sent & (out.last | ~given.last)),
            out.last.eq(part == _Part.Y),
            out.frame_end.eq(given.frame_end),
            self.active.eq(divider.start | divider.busy | sent),
        ]
        with m.If(divider.start | sent):
            m.d.sync += started.eq(divider.start)
        with m.If(sent & given.last):
            m.d.sync += part.eq(Mux(out.last, _Part.SUMS, Value.cast(part) + 1))

        with m.If(self.placing):
            place = Mux(out.last, self.y, self.x)
            m.d.comb += [
                divider.numerator.eq(place << f.POSITION.frac),
                divider.denominator.eq(Mux(out.last, self.scaled_height, self.scaled_width)),
            ]
        with m.Else():
            m.d.comb += [divider.numerator.eq(given.value), divider.denominator.eq(self.samples)]

        # The quotient is hidden while it is being worked out, so that the readers stay still.
        quotient = named(m, "quotient", Mux(self.o.valid, divider.quotient, 0))
        colour = self._colour(m, quotient, sent)
        rounded = given.value[f.WEIGHT.frac :] + given.value[f.WEIGHT.frac - 1]
        m.d.comb += out.value.eq(Mux(self.placing, quotient, Mux(given.colour, colour, rounded)))
        return m

    def _colour(self, m: Module, mean: Signal, sent: Value) -> Value:
        """A patch's first mean is its luma. The other two are sent as opponents of that."""
        luma, has_luma = register("luma", f.PIXEL.shape), Signal()
        with m.If(sent):
            m.d.sync += has_luma.eq(self.i.payload.colour & ~self.placing)
            with m.If(self.i.payload.colour & ~has_luma & ~self.placing):
                m.d.sync += luma.eq(mean)
        # A grey pixel's other bytes mean nothing.
        difference = Mux(self.grey, 0, mean - luma)
        opponent = named(m, "opponent", f.NEUTRAL + f.OPPONENT_GAIN * difference)
        clipped = Mux(opponent[-1], 0, saturate(opponent[:-1], f.PIXEL.bits))
        return Mux(has_luma, clipped, mean)
