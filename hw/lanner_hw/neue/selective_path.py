"""The selective-path activation unit (SAU): Algorithm 2's choice of what runs next."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, named
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import READ_LATENCY, Read, Values, record
from lanner_spec import streams
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import MARGIN, SCORE, Divergence


class SelectivePath(Block):
    """Ranks the scores of `i`, from any number of nodes; ties go to the earliest.

    After `start` it asks on `read` for the winner's route, which comes on `route` two cycles
    later and must stay there. `done` pulses in the third cycle, and forgets the scores, as `clear`
    does. From then, `descends` says that the program continues at `child`, or else `label` is the
    answer. One score per cycle.
    """

    clear: Signal
    i: Values
    start: Signal
    decision: data.View
    delta: Signal
    divergence: Signal
    read: Read
    route: data.View
    done: Signal
    descends: Signal
    child: Signal
    label: Signal

    def __init__(self, build: NeueBuild) -> None:
        table_bits = build.table.address_bits
        super().__init__(
            {
                "clear": In(1),
                "i": In(Values.signature(value=SCORE.shape)),
                "start": In(1),
                "decision": In(record(layout.decide(build))),
                "delta": In(MARGIN.shape),
                "divergence": In(1),
                "read": Out(Read.signature(address=table_bits)),
                "route": In(record(layout.route(build))),
                "done": Out(1),
                "descends": Out(1),
                "child": Out(table_bits),
                "label": Out(streams.LABEL_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        decision, route = self.decision, self.route
        best, second, worst, winner = self._rank(m)

        # One subtractor and one comparator serve both tests, the roots' and then the route's.
        steps = delayed(m, "step", self.start, READ_LATENCY + 1)
        _, testing_roots, testing_route, done = steps
        margin, threshold, diverged = Signal(MARGIN.shape), Signal(MARGIN.shape), Signal()
        spread = self.start & (self.divergence == Divergence.SPREAD)
        too_close = named(m, "too_close", margin < threshold)
        with m.If(self.start | testing_roots):
            m.d.sync += margin.eq(best - Mux(spread, worst, second))
        with m.If(testing_roots):
            m.d.sync += diverged.eq(decision.root & too_close)
        # The route comes late in its cycle, so what is to be compared goes to a register first.
        with m.If(self.start | testing_route):
            m.d.sync += threshold.eq(Mux(self.start, self.delta, route.sure))
        with m.If(testing_route):
            m.d.sync += self.child.eq(Mux(diverged, decision.fallback, route.child))
        asks_child = route.has_child & (~route.has_label | too_close)
        m.d.comb += [
            self.read.valid.eq(self.start),
            self.read.address.eq(decision.routes + winner),
            self.done.eq(done),
            self.descends.eq(Mux(diverged, decision.has_fallback, asks_child)),
            self.label.eq(Mux(diverged, streams.NOT_FOUND, route.label)),
            self.active.eq(self.clear | self.i.valid | Cat(steps).any()),
        ]
        return m

    def _rank(self, m: Module) -> tuple[Signal, Signal, Signal, Signal]:
        """The highest score so far, the second highest, the lowest, and the highest's number."""
        best, second, worst = (Signal(SCORE.shape, name=n) for n in ("best", "second", "worst"))
        count, winner = Signal(len(self.child)), Signal(len(self.child))
        # Other outputs share the bus, and must not stir the comparators.
        score = named(m, "score", Mux(self.i.valid, self.i.value, 0))
        with m.If(self.clear | self.done):
            m.d.sync += [best.eq(SCORE.min), second.eq(SCORE.min), worst.eq(SCORE.max)]
            m.d.sync += [count.eq(0), winner.eq(0)]
        with m.Elif(self.i.valid):
            m.d.sync += count.eq(count + 1)
            with m.If(score > best):
                m.d.sync += [best.eq(score), second.eq(best), winner.eq(count)]
            with m.Elif(score > second):
                m.d.sync += second.eq(score)
            with m.If(score < worst):
                m.d.sync += worst.eq(score)
        return best, second, worst, winner
