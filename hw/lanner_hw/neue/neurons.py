"""The array of neuron units."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named
from lanner_hw.lib.ports import Flow
from lanner_hw.neue.block import Block
from lanner_hw.neue.lane import FACTOR, STEPS, Lane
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
    with `SUM_START` still in it. It stays while the next window is added up. In a paired
    layer, the high halves hold the later outputs, and they change a cycle sooner.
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
        lower_steps, upper_steps = self._step(m)
        results = []
        for number in range(build.lanes):
            m.submodules[f"lane{number}"] = lane = Lane(dsp=build.dsp)
            wiring.connect(m, lower_steps if 2 * number < build.lanes else upper_steps, lane.steps)
            value: Value = i.value
            if number < build.depthwise_lanes:
                value = Mux(layer.channelwise, self.own[number], value)
            m.d.comb += [
                lane.paired.eq(layer.paired),
                lane.value.eq(value),
                lane.weight.eq(i.weights.word_select(number, WEIGHT.bits)),
            ]
            results.append(lane.result)

        result = named(m, "result", Array(results)[self.lane[:-1]])
        low, high = result[: HALF_SUM.bits], result[HALF_SUM.bits :]
        above = Mux(layer.paired, HALF_SUM_START, high)
        m.d.comb += self.sum.eq(Cat(Mux(self.lane[-1], high, low), above))
        return m

    def _step(self, m: Module) -> tuple[wiring.PureInterface, wiring.PureInterface]:
        """What the lower half of the lanes does, and the upper half, which may have no outputs."""
        i, paired = self.i, self.layer.paired
        lower, upper = STEPS.create(path=("lower",)), STEPS.create(path=("upper",))
        first, last, added = Signal(init=1), Signal(), Signal()
        # A DSP block and its wires take most of an FPGA's cycle, so its product has a register.
        multiplied = m.d.sync if self._build.dsp else m.d.comb
        multiplied += [lower.add.eq(i.valid), last.eq(i.last)]
        with m.If(lower.add):
            m.d.sync += first.eq(last)
        m.d.sync += [added.eq(lower.add), lower.closed.eq(last)]
        m.d.comb += [
            lower.multiply.eq(i.valid),
            lower.first.eq(first),
            lower.high_add.eq(Mux(paired, lower.add, added)),
            lower.high_last.eq(Mux(paired, last, lower.closed)),
            self.active.eq(i.valid | lower.add | added),
        ]
        for name in STEPS.members:
            m.d.comb += getattr(upper, name).eq(getattr(lower, name) & ~self.layer.half_idle)
        return lower, upper
