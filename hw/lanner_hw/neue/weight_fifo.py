"""The weight memory, and the weight FIFOs that keep a group's weights near the lanes."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, flow, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.banks import Banks
from lanner_hw.neue.neurons import factor, operands
from lanner_hw.neue.shapes import PICKED, Move, pass_shape
from lanner_spec import streams
from lanner_spec.neue import formats
from lanner_spec.neue.build import NeueBuild


class WeightFifos(wiring.Component):
    """Pairs each input with its weight for every lane. Latency 4; one input per cycle.

    A fill copies the group's first `layer.held` words into the FIFOs, in order. Every window then
    replays them, and steps over those of its zeros. Other weights come from the weight memory,
    whose large banks cost ten times as much to read.

    `move` must be valid with a window's last input. `closed` pulses two cycles before that input
    leaves, or one in a `dsp` build. `load` writes 32 bits of the memory, with `load_data` one cycle
    later.
    """

    LATENCY = 4

    start: Signal
    layer: data.View
    i: Any
    move: Signal
    o: Any
    closed: Signal
    load: Any
    load_data: Signal
    memory_read: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        self._parts = build.weights.width // streams.WORD_BITS
        super().__init__(
            {
                "start": In(1),
                "layer": In(pass_shape(build)),
                "i": In(PICKED),
                "move": In(Move),
                "o": Out(operands(build.lanes)),
                "closed": Out(1),
                "load": In(flow(address=range(self._parts << build.weights.address_bits))),
                "load_data": In(streams.WORD_BITS),
                "memory_read": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        build, layer, i = self._build, self.layer, self.i
        m.submodules.memory = memory = Banks(build.weights, grain=streams.WORD_BITS)
        m.submodules.fifos = fifos = Banks(build.weight_fifo)

        base = register("base", len(memory.addr))
        all_held = register("all_held", 1)  # then the large banks' address lines can rest
        with m.If(self.start):
            m.d.sync += [base.eq(layer.weights), all_held.eq(layer.held == layer.fan_in)]
        with m.Elif(i.valid & i.last & (self.move == Move.GROUP)):
            m.d.sync += base.eq(base + layer.fan_in)

        # Every fourth place in a row of pixels has no weight.
        word = (i.index - Mux(layer.pixels & ~i.fill, i.index >> 2, 0))[: len(i.index)]
        held = word < layer.held
        far = delayed(m, "far", i.valid & (held == i.fill), 2)
        near = delayed(m, "near", i.valid & held & ~i.fill, 3)
        filling = delayed(m, "filling", i.valid & held & i.fill, 3, rare=True)

        address, part = register("address", len(memory.addr)), Signal(self._parts)
        part_bits = len(self.load.address) - len(address)
        with m.If(self.load.valid):
            m.d.sync += address.eq(self.load.address[part_bits:])
        with m.Elif(i.valid & (i.fill | ~all_held)):
            m.d.sync += address.eq(base + word)
        with m.If(self.load.valid | part.any()):
            m.d.sync += part.eq(Mux(self.load.valid, 1 << self.load.address[:part_bits], 0))
        m.d.comb += [
            memory.en.eq(far[1] | part.any()),
            memory.we.eq(part),
            memory.addr.eq(address),
            memory.wdata.eq(self.load_data.replicate(self._parts)),
            self.memory_read.eq(far[1]),
        ]
        fetched = register("fetched", build.weights.width)
        with m.If(far[2]):
            m.d.sync += fetched.eq(memory.rdata)

        slots = [register(f"slot{n}", len(fifos.addr)) for n in range(3)]
        with m.If(i.valid & layer.held.any()):
            m.d.sync += slots[0].eq(word)
        with m.If(near[1] | filling[1]):
            m.d.sync += slots[1].eq(slots[0])
        with m.If(filling[2]):
            m.d.sync += slots[2].eq(slots[1])
        m.d.comb += [
            fifos.en.eq(near[2] | filling[3]),
            fifos.we.eq(filling[3]),
            fifos.addr.eq(Mux(filling[3], slots[2], slots[1])),
            fifos.wdata.eq(fetched),
        ]

        inputs = Pipeline(m, "inputs", i.valid & ~i.fill, value=i.value)
        for _ in range(self.LATENCY - 1):
            inputs.stage()
        weights = self._hold(m, Mux(near[3], fifos.rdata, fetched), inputs.valid)
        inputs.stage(value=factor(inputs["value"]))
        last = delayed(m, "last", i.valid & i.last, self.LATENCY, rare=True)
        m.d.comb += [
            self.o.valid.eq(inputs.valid),
            self.o.value.eq(inputs["value"]),
            self.o.weights.eq(weights),
            self.o.last.eq(last[-1]),
            self.closed.eq(last[-3 + build.dsp]),
        ]
        return m

    def _hold(self, m: Module, word: Value, valid: Value) -> Value:
        """The lanes' register. The bits that narrow weights lack are cleared once, and rest."""
        bits, lanes = formats.WEIGHT.bits, self._build.lanes
        upper = (1 << bits - 1) - (1 << formats.NARROW_MAGNITUDE.bits)
        mask = sum(upper << bits * lane for lane in range(lanes))
        always, seldom = register("weights", len(word)), register("upper_bits", len(word))
        with m.If(valid):
            m.d.sync += always.eq(word)
        with m.If(self.start | valid & ~self.layer.narrow):
            m.d.sync += seldom.eq(Mux(self.start, 0, word))
        return always & ~Const(mask, len(word)) | seldom & mask
