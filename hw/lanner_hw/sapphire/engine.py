"""SAPPHIRE's engine: from a frame's pixels to its result packet."""

from amaranth import Const, Module, Value
from amaranth.lib import wiring

from lanner_hw.bus.engine import Engine
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.back.descriptor_queue import DescriptorQueue
from lanner_hw.sapphire.back.embed import Embed
from lanner_hw.sapphire.back.fisher import Fisher
from lanner_hw.sapphire.back.normalise import Normalise
from lanner_hw.sapphire.back.svm import Svm
from lanner_hw.sapphire.front.front_end import FrontEnd
from lanner_hw.sapphire.front.ports import TRACE_CHANNELS
from lanner_hw.sapphire.gating import add_gated
from lanner_hw.sapphire.packet import Packet
from lanner_hw.sapphire.ports import Records
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import Stage
from lanner_spec.sapphire.volatile import volatile


class SapphireEngine(Engine):
    """pixels - front end - N-block - E-block - queue - Fisher block - SVM - results

    The three tiers of pipelining: the front end works on pixels as they come; the blocks from the
    S-block to the Fisher block each work on a different patch; and the SVM scores one frame while
    the others work on the next. Each block's clock stops while it has nothing to do.
    """

    def __init__(self, build: SapphireBuild) -> None:
        self._build = build
        channels = TRACE_CHANNELS + len(Stage)
        super().__init__(
            build,
            trace_channels=channels,
            memory=build.polynomial,
            volatile=volatile(),
            registered_pixels=build.deep_pipelines,
        )

    def elaborate(self, platform: object) -> Module:
        m, build = Module(), self._build
        m.submodules.front = front = FrontEnd(build)  # it gates its own blocks
        self._model = Pipeline(m, "model", self.load.valid, word=self.load.payload.as_value())
        if build.deep_pipelines:  # The words go to block RAMs all over the chip.
            self._model.stage()
        normalise = Normalise(build)
        queue = DescriptorQueue(Banks.of(build).queue, burst=build.max_dimensions)
        fisher, svm, packet = Fisher(build), Svm(build), Packet(build)
        working = add_gated(
            m,
            platform,
            normalise=normalise,
            queue=queue,
            fisher=fisher,
            svm=svm,
            packet=packet,
        )
        embedding, embedded = self._embed(m, platform, normalise, queue)

        wiring.connect(m, wiring.flipped(self.pixels), front.pixels)
        wiring.connect(m, front.descriptors, normalise.i)
        wiring.connect(m, queue.o, fisher.i)
        wiring.connect(m, fisher.o, svm.i)
        if build.polynomial:
            wiring.connect(m, svm.memory, wiring.flipped(self.memory))
            m.d.comb += svm.core_reset.eq(self.core_reset)
        for load in (front.load, normalise.load, fisher.load, svm.load, packet.load):
            self._give_model(m, load)
        m.d.comb += [
            self.load.ready.eq(1),
            front.width.eq(self.width),
            front.height.eq(self.height),
            packet.descriptors.valid.eq(queue.i.valid),
            packet.descriptors.payload.eq(queue.i.payload),
            fisher.end.valid.eq(normalise.end.valid & embedded & queue.empty),
            normalise.end.ready.eq(fisher.end.ready),
            svm.threshold.eq(self.settings.threshold),
            svm.band.eq(self.settings.band),
            svm.base.eq(self.settings.base),
            self.memory_fault.eq(svm.fault),
            self.active.eq(front.active | working | embedding),
        ]
        if build.deep_pipelines:
            with m.If(self.load.valid):
                m.d.comb += self.active.eq(1)
        self._report(m, packet, front, fisher, svm)
        self._count(m, front, normalise, fisher, svm)
        return m

    def _give_model(self, m: Module, load: Records) -> None:
        m.d.comb += [load.valid.eq(self._model.valid), load.payload.eq(self._model["word"])]

    def _embed(
        self, m: Module, platform: object, normalise: Normalise, queue: DescriptorQueue
    ) -> tuple[Value, Value]:
        """Join the N-block to the queue. Returns whether what lies between is active, and empty."""
        if not self._build.embedding_bytes:
            m.d.comb += [
                queue.i.valid.eq(normalise.o.valid),
                queue.i.payload.eq(normalise.o.payload.value),
                normalise.room.eq(queue.room),
            ]
            return Const(0), Const(1)
        embed = Embed(self._build)
        self._give_model(m, embed.load)
        wiring.connect(m, normalise.o, embed.i)
        wiring.connect(m, embed.o, queue.i)
        m.d.comb += [normalise.room.eq(embed.ready), embed.room.eq(queue.room)]
        return add_gated(m, platform, embed=embed), embed.empty

    def _report(self, m: Module, packet: Packet, front: FrontEnd, fisher: Fisher, svm: Svm) -> None:
        """Give the packet what it sums up, and pass it and the trace on."""
        wiring.connect(m, front.summary, packet.summary)
        wiring.connect(m, fisher.posteriors, packet.posteriors)
        wiring.connect(m, fisher.sums, packet.sums)
        wiring.connect(m, fisher.checkpoint, packet.checkpoint)
        wiring.connect(m, svm.dots, packet.dots)
        wiring.connect(m, svm.scores, packet.scores)
        wiring.connect(m, svm.o, packet.decision)
        wiring.connect(m, packet.o, wiring.flipped(self.results))
        for source, sink in zip((*front.trace, *packet.trace), self.trace, strict=True):
            wiring.connect(m, source, wiring.flipped(sink))
        m.d.comb += [
            packet.fisher.valid.eq(fisher.o.valid),
            packet.fisher.payload.eq(fisher.o.payload.value),
            self.model_fault.eq(packet.model_fault),
        ]

    def _count(
        self, m: Module, front: FrontEnd, normalise: Normalise, fisher: Fisher, svm: Svm
    ) -> None:
        """Step the counters."""
        events = self.events
        m.d.comb += [
            events.input_busy.eq(front.events.input_busy),
            events.ipd_busy.eq(front.events.ipd_busy),
            events.g_busy.eq(front.events.g_busy),
            events.t_busy.eq(front.events.t_busy),
            events.s_busy.eq(front.events.s_busy),
            events.n_busy.eq(normalise.busy),
            events.fisher_busy.eq(fisher.busy),
            events.svm_busy.eq(svm.busy),
            events.stalled.eq(front.events.stalled),
            events.points.eq(front.events.points),
            events.updates.eq(fisher.posteriors.valid & (fisher.posteriors.payload != 0)),
            events.polynomials.eq(svm.o.valid & svm.o.ready & svm.o.payload.polynomial),
            events.memory_beats.eq(svm.memory.rvalid & svm.memory.rready),
        ]
