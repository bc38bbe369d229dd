"""The array of neuron units."""

from amaranth import Array, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.ports import Flow
from lanner_hw.neue.block import Block
from lanner_hw.neue.lane import FACTOR, STEPS, Lane
from lanner_spec.neue.formats import ACCUMULATOR, WEIGHT


class Operands(Flow):
    """One input, and its weight for every lane. `last` closes a window, and implies `valid`."""

    value: Signal
    weights: Signal
    last: Signal


def operands(lanes: int) -> wiring.Signature:
    return Operands.signature(value=FACTOR.size, weights=WEIGHT.bits * lanes, last=1)


class NeuronArray(Block):
    """Each lane adds up value × weight over a window; the value is broadcast. One per cycle.

    From the second cycle after `i.last`, or the third with `dsp`, `sum` is the result of lane
    `lane`, with the lanes' offset still in it. It stays while the next window is added up.
    `narrow` promises weights so small that a lane's top bits need no clock.
    """

    i: Operands
    narrow: Signal
    lane: Signal
    sum: Signal

    def __init__(self, lanes: int, dsp: bool = False) -> None:
        self._lanes, self._dsp = lanes, dsp
        super().__init__(
            {
                "i": In(operands(lanes)),
                "narrow": In(1),
                "lane": In(range(lanes)),
                "sum": Out(ACCUMULATOR.shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, steps = self.i, STEPS.create(path=("steps",))
        first, last = Signal(init=1), Signal()
        # A DSP block and its wires take most of an FPGA's cycle, so its product has a register.
        multiplied = m.d.sync if self._dsp else m.d.comb
        multiplied += [steps.add.eq(i.valid), last.eq(i.last)]
        with m.If(steps.add):
            m.d.sync += first.eq(last)
        m.d.sync += [
            steps.added.eq(steps.add),
            steps.opened.eq(steps.add & first),
            steps.closed.eq(last),
        ]
        m.d.comb += [
            steps.multiply.eq(i.valid),
            steps.first.eq(first),
            steps.wide.eq(steps.add & (first | ~self.narrow)),
            self.active.eq(i.valid | steps.add | steps.added),
        ]

        results = []
        for number in range(self._lanes):
            m.submodules[f"lane{number}"] = lane = Lane(dsp=self._dsp)
            wiring.connect(m, steps, lane.steps)
            m.d.comb += lane.value.eq(i.value)
            m.d.comb += lane.weight.eq(i.weights.word_select(number, WEIGHT.bits))
            results.append(lane.result)
        m.d.comb += self.sum.eq(Array(results)[self.lane])
        return m
