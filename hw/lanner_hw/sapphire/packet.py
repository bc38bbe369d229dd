"""SAPPHIRE's result packet, and the trace of the stages from the N-block on."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import RESULT, TRACE, Trace
from lanner_hw.lib.idioms import held, named, struct_register
from lanner_hw.sapphire.back.fisher_sums import SUM
from lanner_hw.sapphire.back.svm import DECISION
from lanner_hw.sapphire.front.ports import SUMMARY
from lanner_hw.sapphire.ports import Values
from lanner_hw.sapphire.tap import Tap, trace
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import Stage
from lanner_spec.sapphire.layout import CHECKED_STAGES, POLYNOMIAL_BIT
from lanner_spec.streams import BAD_FRAME_BIT, FAULT_BIT, WORD_BITS


class Packet(wiring.Component):
    """Sends a packet for each `decision`, a word per cycle, with the checksums of its frame.

    `frame_done` says that the SVM has taken a frame. A cycle later this block takes the frame's
    `summary` and keeps the earlier stages' checksums, so that those can go on to the next frame.
    """

    descriptors: Values
    posteriors: Values
    sums: Values
    fisher: Values
    dots: Values
    frame_done: Signal
    summary: stream.Interface
    decision: stream.Interface
    o: stream.Interface
    model_fault: Signal
    trace: list[Trace]
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        super().__init__(
            {
                "descriptors": In(Values.signature(payload=f.DESCRIPTOR.shape)),
                "posteriors": In(Values.signature(payload=f.POSTERIOR.shape)),
                "sums": In(Values.signature(payload=SUM.shape)),
                "fisher": In(Values.signature(payload=f.FISHER.shape)),
                "dots": In(Values.signature(payload=f.dot_format(build.max_terms).shape)),
                "frame_done": In(1),
                "summary": In(stream.Signature(SUMMARY)),
                "decision": In(stream.Signature(DECISION)),
                "o": Out(stream.Signature(RESULT)),
                "model_fault": Out(1),
                "trace": Out(TRACE).array(len(Stage) * build.trace),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, decision = Module(), self.decision.payload
        handover = Signal()
        m.d.comb += self.summary.ready.eq(handover)
        m.d.sync += handover.eq(self.frame_done)
        summary = struct_register("kept_summary", SUMMARY)
        with m.If(handover):
            m.d.sync += summary.eq(self.summary.payload)
        sent = named(m, "sent", self.decision.valid & self.decision.ready)
        checksums, checking = self._check_stages(m, handover, sent)

        fault = summary.fault | decision.fault
        words = [
            decision.positive | summary.bad << BAD_FRAME_BIT | fault << FAULT_BIT,
            decision.score.as_unsigned(),
            decision.linear_score.as_unsigned(),
            summary.points | decision.polynomial << POLYNOMIAL_BIT,
            summary.corner_checksum,
            summary.pooled_checksum,
            *checksums,
        ]
        index = Signal(range(len(words)))
        last, taken = self.o.payload.last, named(m, "taken", self.o.valid & self.o.ready)
        with m.If(taken):
            m.d.sync += index.eq(Mux(last, 0, index + 1))
        m.d.comb += [
            self.o.valid.eq(self.decision.valid),
            self.o.payload.word.eq(Value.cast(Array(words)[index])[:WORD_BITS]),
            last.eq(index == len(words) - 1),
            self.decision.ready.eq(self.o.ready & last),
            self.model_fault.eq(sent & summary.fault),
            self.active.eq(self.frame_done | checking | taken),
        ]
        if self.trace:
            scores = Array([decision.linear_score, decision.score, decision.positive])
            scoring = taken & (index < len(scores))
            trace(m, self.trace[-1], Stage.SCORE.value, scoring, Value.cast(scores[index]), sent)
        return m

    def _check_stages(
        self, m: Module, handover: Signal, sent: Signal
    ) -> tuple[list[Signal], Value]:
        """The checksums of the frame that the SVM has, and whether any tap is at work."""
        sources = (self.descriptors, self.posteriors, self.sums, self.fisher, self.dots)
        checksums, working = [], []
        for number, (stage, values) in enumerate(zip(CHECKED_STAGES, sources, strict=True)):
            name = stage.name.lower()
            tap = Tap(stage.value, values.payload.shape(), traced=bool(self.trace))
            m.submodules[f"{name}_tap"] = tap
            wiring.connect(m, wiring.flipped(values), tap.i)
            for channel in tap.trace:
                wiring.connect(m, channel, wiring.flipped(self.trace[number]))
            if stage is Stage.DOTS:
                m.d.comb += tap.clear.eq(sent)
                checksums.append(tap.checksum)
            else:
                m.d.comb += tap.clear.eq(handover)
                checksums.append(held(m, f"{name}_checksum", tap.checksum, handover))
            working.append(tap.active)
        return checksums, Cat(*working).any()
