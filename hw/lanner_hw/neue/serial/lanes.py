"""Reads each input and its weights, and adds up their products."""

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.banks import Banks
from lanner_hw.lib.idioms import delayed, follower, held, named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.serial.scanner import Places, places
from lanner_hw.neue.shapes import (
    BYTE,
    HALF_BITS,
    PARTIAL_BITS,
    READ_LATENCY,
    Move,
    Read,
    Write,
    pass_shape,
)
from lanner_hw.neue.weight_fifo import weight_writes
from lanner_spec import streams
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import ACCUMULATOR, INPUT, WEIGHT

_TO_SUM = 4
"""Cycles from asking for an input's weights until its products are in the sums."""


class Lanes(Block):
    """Asks for each input of `i` on `read`, and finds it in `half` three cycles later.

    A zero is `skipped`: it takes its cycle, but no weights are read for it and nothing is
    `multiplied`. With `layer.maximum`, only a window's largest input is multiplied.

    `closed` pulses eight cycles after a window's last input. `sum` is then that of `lane`, until
    the window is `drained` and makes its `move`. Weights are in two's complement.
    """

    start: Signal
    layer: data.View
    i: Places
    read: Read
    half: Signal
    load: Write
    drained: Signal
    move: Signal
    closed: Signal
    lane: Signal
    sum: Signal
    multiplied: Signal
    skipped: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(places(build)),
                "read": Out(Read.signature(address=build.address_bits)),
                "half": In(PARTIAL_BITS),
                "load": In(weight_writes(build)),
                "move": In(Move),
                "lane": In(build.lane_bits),
                "sum": Out(ACCUMULATOR.bits),
            }
            | dict.fromkeys(("start", "drained"), In(1))
            | dict.fromkeys(("closed", "multiplied", "skipped"), Out(1))
        )

    def elaborate(self, platform: object) -> Module:
        m, layer = Module(), self.layer
        inputs, value = self._read_inputs(m)
        wanted = Mux(layer.maximum, inputs["last"], value.any())
        m.d.comb += [
            self.multiplied.eq(inputs.valid & wanted),
            self.skipped.eq(inputs.valid & ~inputs["padding"] & ~wanted & ~layer.maximum),
        ]
        opening = delayed(m, "opening", self.start | self.drained)[-1]
        weights = self._read_weights(m, opening, inputs.valid)
        adding = self._add_up(m, opening, value, weights)
        closing = delayed(m, "closing", inputs.valid & inputs["last"], _TO_SUM)
        m.d.comb += self.closed.eq(closing[-1])
        asked = self.start | self.drained | opening | self.load.valid | self.i.valid
        m.d.comb += self.active.eq(asked | inputs.busy | adding | Cat(closing).any())
        return m

    def _read_inputs(self, m: Module) -> tuple[Pipeline, Signal]:
        """A pipeline that has reached the cycle in which the value is there, and that value."""
        i, layer = self.i, self.layer
        m.d.comb += [self.read.valid.eq(i.valid & ~i.padding), self.read.address.eq(i.address)]
        inputs = Pipeline(
            m, "inputs", i.valid, byte=i.address[:HALF_BITS], padding=i.padding, last=i.last
        )
        for _ in range(READ_LATENCY + 1):
            inputs.stage()
        byte = named(m, "byte", self.half.word_select(inputs["byte"], BYTE))
        # In offset binary, signed values rank as unsigned ones do, and nothing is less than zero.
        offset = Cat(Const(0, BYTE - 1), layer.maximum & layer.signed)
        given = named(m, "given", Mux(inputs["padding"], 0, byte ^ offset))
        value = Signal(INPUT.shape)
        with m.If(self.drained):
            m.d.sync += value.eq(0)
        with m.Elif(inputs.valid & (~layer.maximum | (given > value[:BYTE]))):
            m.d.sync += value.eq(Cat(given, given[-1] & layer.signed & ~layer.maximum))
        inputs.stage()
        return inputs, value

    def _read_weights(self, m: Module, opening: Value, stepping: Value) -> Value:
        """Step through the group's words, and read those of inputs that are multiplied."""
        load = self.load
        m.submodules.memory = memory = Banks(self._build.weights, lane_bits=streams.WORD_BITS)
        first, word = Signal.like(memory.addr), Signal.like(memory.addr)
        # The next group's weights follow this one's.
        with m.If(self.start | self.drained & (self.move == Move.GROUP)):
            m.d.sync += first.eq(Mux(self.start, self.layer.weights, word))
        with m.If(opening | stepping):
            m.d.sync += word.eq(Mux(opening, first, word + 1))
        lane_bits = len(load.address) - len(memory.addr)
        m.d.comb += [
            memory.en.eq(load.valid | self.multiplied),
            memory.we.eq(Mux(load.valid, 1 << load.address[:lane_bits], 0)),
            memory.addr.eq(Mux(load.valid, load.address[lane_bits:], word)),
            memory.wdata.eq(load.data.replicate(len(memory.we))),
        ]
        return memory.rdata

    def _add_up(self, m: Module, opening: Value, value: Value, weights: Value) -> Value:
        """Operands and products have no reset, as in a DSP block. Returns whether lanes work."""
        steps = delayed(m, "multiplying", self.multiplied, _TO_SUM - 1)
        _, fetched, multiplying, adding = steps
        factor = follower(m, "factor", held(m, "waiting", value, self.multiplied), fetched)
        sums = []
        for lane in range(self._build.lanes):
            stored = weights.word_select(lane, WEIGHT.bits).as_signed()
            weight = follower(m, f"weight{lane}", stored, fetched)
            product = follower(m, f"product{lane}", factor * weight, multiplying)
            total = Signal(ACCUMULATOR.shape, name=f"sum{lane}")
            with m.If(opening | adding):
                m.d.sync += total.eq(Mux(opening, 0, total + product))
            sums.append(total)
        m.d.comb += self.sum.eq(Array(sums)[self.lane])
        return Cat(steps).any()
