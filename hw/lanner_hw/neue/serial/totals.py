"""Reads the lanes out one by one, each when the one before has become an output."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, held, named, one_of
from lanner_hw.neue.block import Block
from lanner_hw.neue.positions import follow_residual
from lanner_hw.neue.serial.scanner import Window, window
from lanner_hw.neue.shapes import (
    BYTE,
    HALF_BITS,
    PARTIAL_BITS,
    Read,
    Values,
    last_lane,
    pass_shape,
    record,
    write_shape,
)
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import ACCUMULATOR

_STEPS = 6


class Totals(Block):
    """After `closed`, gives sum + bias + (residual << shift), or sum + partial sum, for each lane.

    It asks for the neuron on `neuron`, and reads `entry` from two cycles later. In the same cycle
    it asks for the residual or the partial sum on `side`, and reads `half` three cycles later.

    A total comes six cycles after `closed`, or after the one before was `taken`, and stays until it
    is taken itself. `end` marks the window's last. If the pass suspends, totals go to `spill`
    instead, which must be ready.
    """

    start: Signal
    layer: data.View
    frame: Signal
    window: Window
    closed: Signal
    lane: Signal
    sum: Signal
    neuron: Read
    entry: data.View
    side: Read
    half: Signal
    spill: stream.Interface
    o: Values
    end: Signal
    taken: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "frame": In(build.address_bits),
                "window": In(window(build)),
                "lane": Out(build.lane_bits),
                "sum": In(ACCUMULATOR.bits),
                "neuron": Out(Read.signature(address=build.table.address_bits)),
                "entry": In(record(layout.NEURON)),
                "side": Out(Read.signature(address=build.address_bits)),
                "half": In(PARTIAL_BITS),
                "spill": Out(stream.Signature(write_shape(build))),
                "o": Out(Values.signature(value=ACCUMULATOR.shape)),
                "end": Out(1),
            }
            | dict.fromkeys(("start", "closed", "taken"), In(1))
        )

    def elaborate(self, platform: object) -> Module:
        m, layer, window, spill = Module(), self.layer, self.window, self.spill
        leaving = named(m, "leaving", self.taken | spill.valid)
        steps = delayed(m, "step", self.closed | leaving & ~self.end, _STEPS)
        asking, complete = steps[1], steps[-1]
        with m.If(asking):
            m.d.sync += self.end.eq(self.lane == last_lane(layer, self._build, window.tail))
        with m.If(leaving):
            m.d.sync += self.lane.eq(Mux(self.end, 0, self.lane + 1))
        m.d.sync += window.drained.eq(leaving & self.end)

        # A partial sum is read before its successor is written, so one address serves both.
        partials = Signal(len(self.frame) - HALF_BITS)
        with m.If(self.start | leaving):
            m.d.sync += partials.eq(Mux(self.start, layer.spill[HALF_BITS:], partials + 1))
        partial_at = partials.shift_left(HALF_BITS)
        channel = Mux(layer.channelwise, window.group, Cat(self.lane, window.group))
        channel = named(m, "channel", channel[: layout.CHANNEL_BITS])
        base = follow_residual(m, layer, self.frame, self.start, window.drained, window.move)
        residual_at = named(m, "residual_at", (base + channel)[: len(base)])
        total = self._add(m, steps[1:-1], residual_at[:HALF_BITS])
        m.d.comb += [
            self.neuron.valid.eq(asking),
            self.neuron.address.eq(layer.neurons + channel),
            self.side.valid.eq(asking & (layer.resume | layer.residual)),
            self.side.address.eq(Mux(layer.resume, partial_at, residual_at)),
            self.o.valid.eq(complete & ~layer.suspend),
            self.o.value.eq(total),
            spill.valid.eq(complete & layer.suspend),
            spill.payload.address.eq(partial_at),
            spill.payload.data.eq(total),
            spill.payload.half.eq(1),
            spill.payload.flush.eq(1),
            self.active.eq(self.start | self.taken | window.drained | Cat(steps).any()),
        ]
        return m

    def _add(self, m: Module, steps: list[Value], byte: Value) -> Signal:
        """One adder takes the terms as they arrive. The residual is that `byte` of `half`."""
        layer = self.layer
        asking, _, has_neuron, has_half, _ = steps
        stored = named(m, "stored", self.half.word_select(byte, BYTE))
        residual = Cat(stored, stored[-1] & layer.residual_signed).as_signed()
        terms = (
            (asking, self.sum),
            (has_neuron & ~layer.resume, self.entry.bias),
            (has_half & layer.resume, self.half),
            (has_half & layer.residual, residual << self.entry.residual_shift),
        )
        working = named(m, "working", Cat(steps).any())
        term = held(m, "term", one_of(terms)[: ACCUMULATOR.bits], working)
        total = Signal(ACCUMULATOR.bits)
        with m.If(working):
            m.d.sync += total.eq(Mux(asking, 0, total + term))
        return total
