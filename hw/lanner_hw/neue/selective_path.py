"""The selective-path activation unit (SAU): Algorithm 2's choice of what runs next."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, flow, register
from lanner_hw.neue.shapes import READ_LATENCY, SCORE, record
from lanner_spec import streams
from lanner_spec.neue import formats, layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import Divergence


class SelectivePath(wiring.Component):
    """Ranks the scores of `i`, from any number of nodes; ties go to the earliest.

    After `start` it asks on `read` for the winner's route, which comes on `route` two cycles
    later and must stay there. `done` pulses in the third cycle, and forgets the scores, as `clear`
    does. From then, `goes_on` says that the program continues at `child`, or else `label` is the
    answer. One score per cycle.
    """

    clear: Signal
    i: Any
    start: Signal
    decision: data.View
    delta: Signal
    divergence: Signal
    read: Any
    route: data.View
    done: Signal
    goes_on: Signal
    child: Signal
    label: Signal

    def __init__(self, build: NeueBuild) -> None:
        table_bits = build.table.address_bits
        super().__init__(
            {
                "clear": In(1),
                "i": In(flow(value=SCORE)),
                "start": In(1),
                "decision": In(record(layout.decide(build))),
                "delta": In(formats.SCORE.bits),
                "divergence": In(1),
                "read": Out(flow(address=table_bits)),
                "route": In(record(layout.route(build))),
                "done": Out(1),
                "goes_on": Out(1),
                "child": Out(table_bits),
                "label": Out(streams.LABEL_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        decision, route = self.decision, self.route
        best, second, worst = (register(name, SCORE) for name in ("best", "second", "worst"))
        count, winner = (register(name, len(self.child)) for name in ("count", "winner"))
        # Other outputs share the bus, and must not stir the comparators.
        score = Mux(self.i.valid, self.i.value, 0)
        with m.If(self.clear | self.done):
            m.d.sync += [best.eq(formats.SCORE.min), second.eq(formats.SCORE.min)]
            m.d.sync += [worst.eq(formats.SCORE.max), count.eq(0), winner.eq(0)]
        with m.Elif(self.i.valid):
            m.d.sync += count.eq(count + 1)
            with m.If(score > best):
                m.d.sync += [best.eq(score), second.eq(best), winner.eq(count)]
            with m.Elif(score > second):
                m.d.sync += second.eq(score)
            with m.If(score < worst):
                m.d.sync += worst.eq(score)

        # One subtractor and one comparator serve both tests, the roots' and then the route's.
        after = delayed(m, "after", self.start, READ_LATENCY + 1, rare=True)
        lead = register("lead", formats.SCORE.bits)
        diverged, sure = register("diverged", 1), register("sure", 1)
        spread = self.start & (self.divergence == Divergence.SPREAD)
        short = lead < Mux(after[1], self.delta, Mux(after[2], route.sure, 0))
        with m.If(after[0] | after[1]):
            m.d.sync += lead.eq(best - Mux(spread, worst, second))
        with m.If(after[1]):
            m.d.sync += diverged.eq(decision.root & short)
        with m.If(after[2]):
            m.d.sync += sure.eq(~short)
        descends = route.has_child & ~(route.has_label & sure)
        m.d.comb += [
            self.read.valid.eq(self.start),
            self.read.address.eq(decision.routes + winner),
            self.done.eq(after[-1]),
            self.goes_on.eq(Mux(diverged, decision.has_fallback, descends)),
            self.child.eq(Mux(diverged, decision.fallback, route.child)),
            self.label.eq(Mux(diverged, streams.NOT_FOUND, route.label)),
        ]
        return m
