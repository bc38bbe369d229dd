"""The activation unit of a serial datapath, which multiplies and shifts a bit at a time."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, named, one_of, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.activation import KEPT_BITS, round_and_saturate, unlike_sign
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import READ_LATENCY, Read, Values, pass_shape, record
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import ACCUMULATOR, CURVE_INPUT, MULTIPLIER, SCORE, SHIFT

_FRACTION_BITS = CURVE_INPUT.frac


class Scaler(Block):
    """Gives what `ActivationUnit` would for the total on `i`, with the scale of `neuron`.

    One register does the arithmetic. Every step shifts it right, and first adds the multiplicand if
    the factor has that bit. It gives total × multiplier >> shift, in halves. In a curved layer it
    then gives start + rise × fraction >> 8.

    Latency 6 plus the neuron's shift, and 11 more in a curved layer. The total and the neuron must
    stay until the unit asks for a curve's piece on `read`, or gives its output.
    """

    layer: data.View
    i: Values
    neuron: data.View
    read: Read
    piece: data.View
    o: Values
    saturated: Signal

    def __init__(self, build: NeueBuild) -> None:
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(Values.signature(value=ACCUMULATOR.shape)),
                "neuron": In(record(layout.NEURON)),
                "read": Out(Read.signature(address=build.table.address_bits)),
                "piece": In(record(layout.PIECE)),
                "o": Out(Values.signature(value=SCORE.shape)),
                "saturated": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, layer = Module(), self.layer
        running, on_curve, finished = Signal(), Signal(), Signal()
        high, low = Signal(ACCUMULATOR.shape), Signal(MULTIPLIER.bits + 1)
        halves = named(m, "halves", Cat(low, high).as_signed())
        overflow = named(m, "overflow", unlike_sign(halves)[KEPT_BITS - 1 :].any())
        scaled = {"halves": trim(halves, KEPT_BITS), "overflow": overflow, "sign": halves[-1]}
        pipe = Pipeline(m, "round", finished & ~on_curve, **scaled)
        round_and_saturate(m, pipe, layer)
        fraction, number = pipe["value"][:_FRACTION_BITS], pipe["value"][_FRACTION_BITS:]
        asking = delayed(m, "asking", self.read.valid, READ_LATENCY)
        has_piece = asking[-1]
        m.d.comb += [
            self.read.valid.eq(pipe.valid & layer.curved),
            self.read.address.eq(layer.curve + number[: CURVE_INPUT.bits - _FRACTION_BITS]),
            self.o.valid.eq(Mux(layer.curved, finished & on_curve, pipe.valid)),
            self.o.value.eq(Mux(layer.curved, high, pipe["value"])),
            self.saturated.eq(pipe.valid & pipe["saturated"]),
            self.active.eq(self.i.valid | running | pipe.busy | Cat(asking).any()),
        ]

        # `shifted` is negative while a factor's bits are used up, the lowest first.
        factor, shifted = Signal(_FRACTION_BITS), Signal(signed(SHIFT.bits + 1))
        m.d.comb += finished.eq(running & (shifted == Mux(on_curve, 0, self.neuron.shift)))
        m.d.sync += running.eq(self.i.valid | has_piece | running & ~finished)
        with m.If(self.i.valid | has_piece):
            m.d.sync += [
                on_curve.eq(has_piece),
                factor.eq(Mux(has_piece, fraction, self.neuron.multiplier)),
                shifted.eq(Mux(has_piece, -_FRACTION_BITS, -MULTIPLIER.bits)),
            ]
        with m.Elif(running):
            m.d.sync += [factor.eq(factor[1:]), shifted.eq(shifted + 1)]

        terms = (
            (factor[0] & ~on_curve, self.i.value),
            (factor[0] & on_curve, self.piece.rise.as_signed()),
            (has_piece, self.piece.start.as_signed().shift_left(1)),  # This step shifts it back.
        )
        added = named(m, "added", high + one_of(terms))
        with m.If(self.i.valid | self.read.valid):
            m.d.sync += [high.eq(0), low.eq(0)]
        with m.Elif(running | has_piece):
            m.d.sync += [high.eq(added[1:]), low.eq(Cat(low[1:], added[0]))]
        return m
