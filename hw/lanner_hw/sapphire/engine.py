"""SAPPHIRE's engine: from a frame's pixels to its result packet."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from lanner_hw.bus.engine import Engine
from lanner_hw.sapphire import tap
from lanner_hw.sapphire.back.descriptor_queue import DescriptorQueue
from lanner_hw.sapphire.back.fisher import Fisher
from lanner_hw.sapphire.back.normalise import Normalise
from lanner_hw.sapphire.back.svm import Svm
from lanner_hw.sapphire.front import ports as front_ports
from lanner_hw.sapphire.front.front_end import FrontEnd
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import Stage
from lanner_spec.sapphire.layout import CHECKED_STAGES, POLYNOMIAL_BIT
from lanner_spec.streams import BAD_FRAME_BIT, FAULT_BIT, WORD_BITS


class SapphireEngine(Engine):
    """pixels - front end - N-block - queue - Fisher block - SVM - results

    The three tiers of pipelining: the front end works on pixels as they come; the S-block, the
    N-block and the Fisher block each work on a different patch; and the SVM scores one frame while
    the others work on the next.
    """

    def __init__(self, build: SapphireBuild) -> None:
        self._build = build
        super().__init__(build, trace_channels=front_ports.TRACE_CHANNELS + len(Stage), memory=True)

    def elaborate(self, platform: object) -> Module:
        m, build = Module(), self._build
        m.submodules.front = front = FrontEnd(build)
        m.submodules.normalise = normalise = Normalise(max_dimensions=build.max_dimensions)
        m.submodules.queue = queue = DescriptorQueue(
            lanes=build.fisher_lanes, elements=build.queue_bytes, burst=build.max_dimensions
        )
        m.submodules.fisher = fisher = Fisher(
            lanes=build.fisher_lanes,
            max_dimensions=build.max_dimensions,
            max_components=build.max_components,
            max_terms=build.max_terms,
        )
        m.submodules.svm = svm = Svm(lanes=build.svm_lanes, max_terms=build.max_terms)

        for source, sink in (
            (wiring.flipped(self.pixels), front.pixels),
            (wiring.flipped(self.load), front.load),
            (front.descriptors, normalise.i),
            (normalise.o, queue.i),
            (queue.o, fisher.i),
            (fisher.o, svm.i),
            (svm.memory, wiring.flipped(self.memory)),
            *zip(front.trace, map(wiring.flipped, self.trace), strict=False),
        ):
            wiring.connect(m, source, sink)
        for block in (normalise, fisher, svm):
            m.d.comb += block.load.valid.eq(self.load.valid & self.load.ready)
            m.d.comb += block.load.payload.eq(self.load.payload)
        m.d.comb += [
            front.width.eq(self.width),
            front.height.eq(self.height),
            normalise.room.eq(queue.room),
            fisher.end.valid.eq(normalise.end.valid & queue.empty),
            normalise.end.ready.eq(fisher.end.ready),
            fisher.free.eq(svm.free),
            svm.threshold.eq(self.settings.threshold),
            svm.band.eq(self.settings.band),
            svm.base.eq(self.settings.base),
            self.memory_fault.eq(svm.fault),
        ]

        events = self.events
        for name in front_ports.EVENTS.members:
            m.d.comb += getattr(events, name).eq(getattr(front.events, name))
        m.d.comb += [
            events.n_busy.eq(normalise.busy),
            events.fisher_busy.eq(fisher.busy),
            events.svm_busy.eq(svm.busy),
            events.updates.eq(fisher.posteriors.valid & (fisher.posteriors.payload != 0)),
            events.polynomials.eq(svm.o.valid & svm.o.ready & svm.o.payload.polynomial),
            events.memory_beats.eq(self.memory.rvalid & self.memory.rready),
        ]
        self._report(m, front, normalise, fisher, svm)
        return m

    def _report(
        self, m: Module, front: FrontEnd, normalise: Normalise, fisher: Fisher, svm: Svm
    ) -> None:
        """Gather the result packet, and trace the stages."""
        # When the SVM takes a frame, it takes over what the earlier blocks have to say about it.
        handover, sent = Signal(), svm.o.valid & svm.o.ready
        m.d.sync += handover.eq(fisher.end.ready)
        stages: dict[Stage, tuple[Value, Any, Value]] = {
            Stage.DESCRIPTORS: (normalise.o.valid, normalise.o.payload, handover),
            Stage.POSTERIORS: (fisher.posteriors.valid, fisher.posteriors.payload, handover),
            Stage.SUMS: (fisher.sums.valid, fisher.sums.payload, handover),
            Stage.FISHER: (fisher.o.valid, fisher.o.payload.value, handover),
            Stage.DOTS: (svm.dots.valid, svm.dots.payload, sent),
        }
        summary: Any = Signal(front_ports.SUMMARY, reset_less=True)
        m.d.comb += front.summary.ready.eq(handover)
        with m.If(handover):
            m.d.sync += summary.eq(front.summary.payload)
        checksums = []
        for stage in CHECKED_STAGES:
            valid, value, clear = stages[stage]
            checksums.append(tap.checksum(m, stage.name.lower(), valid, Value.cast(value), clear))
            if clear is handover:
                kept = Signal(WORD_BITS, reset_less=True, name=f"{stage.name.lower()}_kept")
                with m.If(handover):
                    m.d.sync += kept.eq(checksums[-1])
                checksums[-1] = kept

        decision = svm.o.payload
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
        last, taken = index == len(words) - 1, self.results.valid & self.results.ready
        with m.If(taken):
            m.d.sync += index.eq(Mux(last, 0, index + 1))
        m.d.comb += [
            self.results.valid.eq(svm.o.valid),
            self.results.payload.eq(Cat(Value.cast(Array(words)[index])[:WORD_BITS], last)),
            svm.o.ready.eq(self.results.ready & last),
            self.model_fault.eq(sent & summary.fault),
        ]

        scores = Array([decision.linear_score, decision.score, decision.positive])
        stages[Stage.SCORE] = (taken & (index < len(scores)), Value.cast(scores[index]), sent)
        own = self.trace[front_ports.TRACE_CHANNELS :]
        for channel, (stage, (valid, value, clear)) in zip(own, stages.items(), strict=False):
            tap.trace(m, channel, stage.value, valid, Value.cast(value), clear)
