"""The array of neuron units."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named
from lanner_hw.lib.ports import Flow
from lanner_hw.neue.block import Block
from lanner_hw.neue.half_sum import STEPS, Steps
from lanner_hw.neue.lane import FACTOR, Lane
from lanner_hw.neue.shapes import pass_shape
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import ACCUMULATOR, HALF_SUM, HALF_SUM_START, WEIGHT


class Operands(Flow):
    """One input, and its weight for every lane. `last` closes a window, and implies `valid`."""

    value: Signal
    weights: Signal
    last: Signal


def operands(lanes: int) -> wiring.Signature:
    return Operands.signature(value=FACTOR.size, weights=WEIGHT.bits * lanes, last=1)


class NeuronArray(Block):
    """Each lane adds up value × weight over a window. One value per cycle.

    The value is broadcast, but in a channelwise layer the first lanes take their `own`. From the
    second cycle after `i.last`, or the third with `dsp`, `sum` is the group's output number `lane`,
    with `SUM_START` still in it. In that first cycle, only output 0 is ready. The sums stay while
    the next window is added up. In a paired layer, the high halves hold the later outputs.
    """

    layer: data.View
    i: Operands
    own: data.View
    lane: Signal
    sum: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(operands(build.lanes)),
                "own": In(data.ArrayLayout(FACTOR, build.depthwise_lanes)),
                "lane": In(build.lane_bits),
                "sum": Out(ACCUMULATOR.bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        build, layer, i = self._build, self.layer, self.i
        low, high = self._step(m)
        upper = self._unless_idle(m, "upper_low", low), self._unless_idle(m, "upper_high", high)
        results = []
        for number in range(build.lanes):
            m.submodules[f"lane{number}"] = lane = Lane(dsp=build.dsp, prompt=number == 0)
            low_steps, high_steps = (low, high) if 2 * number < build.lanes else upper
            wiring.connect(m, low_steps, lane.low)
            wiring.connect(m, high_steps, lane.high)
            value: Value = i.value
            if number < build.depthwise_lanes:
                value = Mux(layer.channelwise, self.own[number], value)
            m.d.comb += [
                lane.multiply.eq(i.valid),
                lane.paired.eq(layer.paired),
                lane.value.eq(value),
                lane.weight.eq(i.weights.word_select(number, WEIGHT.bits)),
            ]
            results.append(lane.result)

        result = named(m, "result", Array(results)[self.lane[:-1]])
        low_sum, high_sum = result[: HALF_SUM.bits], result[HALF_SUM.bits :]
        above = Mux(layer.paired, HALF_SUM_START, high_sum)
        m.d.comb += self.sum.eq(Cat(Mux(self.lane[-1], high_sum, low_sum), above))
        return m

    def _step(self, m: Module) -> tuple[Steps, Steps]:
        """What the lanes' low halves do, and their high halves."""
        i, paired = self.i, self.layer.paired
        low, high = STEPS.create(path=("low",)), STEPS.create(path=("high",))
        last, first, late_first = Signal(), Signal(init=1), Signal(init=1)
        # A DSP block and its wires take most of an FPGA's cycle, so its product has a register.
        multiplied = m.d.sync if self._build.dsp else m.d.comb
        multiplied += [low.add.eq(i.valid), last.eq(i.last)]
        with m.If(low.add):
            m.d.sync += [first.eq(last), late_first.eq(first)]
        late_add, late_closed = Signal(), Signal()
        m.d.sync += [low.closed.eq(last), late_add.eq(low.add), late_closed.eq(low.closed)]
        m.d.comb += [
            low.first.eq(first),
            high.add.eq(Mux(paired, low.add, late_add)),
            high.first.eq(Mux(paired, first, late_first)),
            high.closed.eq(Mux(paired, low.closed, late_closed)),
            self.active.eq(i.valid | low.add | late_add | late_closed),
        ]
        return low, high

    def _unless_idle(self, m: Module, name: str, steps: Steps) -> Steps:
        """The steps of the upper half of the lanes, which may have no outputs."""
        upper, idle = STEPS.create(path=(name,)), self.layer.half_idle
        m.d.comb += [
            upper.add.eq(steps.add & ~idle),
            upper.first.eq(steps.first | idle),
            upper.closed.eq(steps.closed & ~idle),
        ]
        return upper
