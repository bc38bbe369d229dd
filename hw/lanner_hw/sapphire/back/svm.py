"""The SVM block: dot-product lanes, kernel unit and decision unit."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.axi import AXI_READ, AxiRead
from lanner_hw.lib.idioms import named
from lanner_hw.sapphire.back.decision import SCORE, Decision
from lanner_hw.sapphire.back.dot_product import DotProduct
from lanner_hw.sapphire.back.fisher_norm import FISHER_ELEMENT
from lanner_hw.sapphire.back.kernel import Kernel
from lanner_hw.sapphire.back.loading import setting
from lanner_hw.sapphire.back.vector_reader import BASE_BITS, VectorReader
from lanner_hw.sapphire.ports import LOAD_WORDS, Records, Values
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild

#: `polynomial` tells whose score `score` is. `fault` means that a support vector could not be read.
DECISION = data.StructLayout(
    {
        "score": f.SCORE.shape,
        "linear_score": f.SCORE.shape,
        "label": range(f.MAX_OBJECTS + 1),
        "fired": f.MAX_OBJECTS,
        "last_object": range(f.MAX_OBJECTS),
        "polynomial": 1,
        "fault": 1,
    }
)


class Svm(wiring.Component):
    """Scores the Fisher vector on `i`, and decides. The next may begin once that is taken.

    Each object's linear machine runs. The polynomial or RBF machine follows if the model has one
    and the linear score is nearer to `threshold` than `band`; after a memory fault the linear score
    stands. `dots` and `scores` show those stages' values. A build without `polynomial` leaves the
    `memory` port idle.
    """

    load: Records
    threshold: Signal
    band: Signal
    base: Signal
    i: Records
    core_reset: Signal
    memory: AxiRead
    o: stream.Interface
    dots: Values
    scores: Records
    fault: Signal
    busy: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._build = build
        self._lanes, self._kernel = DotProduct(build), Kernel(build)
        self._decision = Decision(build)
        # Whether the support vectors' machine has been started, and whether a read has failed.
        self._streaming, self._faulted = Signal(name="streaming"), Signal(name="faulted")
        self._stream, self._itself = Signal(name="stream"), Signal(name="itself")
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "threshold": In(f.SCORE.shape),
                "band": In(f.BAND.shape),
                "base": In(BASE_BITS),
                "i": In(Records.signature(payload=FISHER_ELEMENT)),
                "core_reset": In(1),
                "memory": Out(AXI_READ),
                "o": Out(stream.Signature(DECISION)),
                "dots": Out(Values.signature(payload=f.dot_format(build.max_terms).shape)),
                "scores": Out(Records.signature(payload=SCORE)),
                "fault": Out(1),
                "busy": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, out, score = Module(), self.o.payload, self.scores.payload
        m.submodules.dot_product, m.submodules.kernel = lanes, kernel = self._lanes, self._kernel
        m.submodules.decision = decision = self._decision
        wiring.connect(m, wiring.flipped(self.load), lanes.load, kernel.load)
        wiring.connect(m, wiring.flipped(self.i), lanes.i)
        is_polynomial = named(m, "is_polynomial", self._streaming & ~self._faulted)
        m.d.comb += [
            kernel.restart.eq(lanes.stored),
            kernel.i.valid.eq(lanes.o.valid),
            kernel.i.payload.dot.eq(lanes.o.payload),
            kernel.i.payload.operand.eq(lanes.operand),
            kernel.i.payload.last.eq(1),
            lanes.o.ready.eq(kernel.i.ready),
            self.dots.valid.eq(kernel.i.ready),
            self.dots.payload.eq(lanes.o.payload),
            self.scores.valid.eq(kernel.o.valid & ~self._faulted),
            score.value.eq(kernel.o.payload),
            score.replaces.eq(self._streaming),
            decision.threshold.eq(self.threshold),
            decision.band.eq(self.band),
            decision.start.eq(lanes.stored),
            decision.i.valid.eq(self.scores.valid),
            decision.i.payload.eq(score),
            out.score.eq(Mux(is_polynomial, score.value, decision.best)),
            out.linear_score.eq(decision.best),
            out.label.eq(decision.label),
            out.fired.eq(decision.fired),
            out.last_object.eq(setting(m, self.load, "last_object")),
            out.polynomial.eq(is_polynomial),
            out.fault.eq(self._faulted),
        ]
        has_vectors, reading = self._add_reader(m) if self._build.polynomial else (Const(0),) * 2
        self._sequence(m, has_vectors)
        working = reading | lanes.active | kernel.active
        m.d.comb += self.active.eq(working | self.busy | self.o.valid & self.o.ready)
        return m

    def _add_reader(self, m: Module) -> tuple[Value, Value]:
        """Feed the support vectors in. Returns whether the model has any, and whether at work."""
        m.submodules.reader = reader = VectorReader()
        lanes, dots, support = self._lanes, self._kernel.i, self._lanes.operand.support
        wiring.connect(m, wiring.flipped(self.load), reader.load)
        wiring.connect(m, reader.memory, wiring.flipped(self.memory))
        vector = Signal(range(f.MAX_SUPPORT_VECTORS))
        last_vector = named(m, "at_last_vector", vector == setting(m, self.load, "last_vector"))
        m.d.comb += [
            reader.base.eq(self.base),
            reader.start.eq(self._stream),
            reader.core_reset.eq(self.core_reset),
            self.fault.eq(reader.fault),
            support.eq(self._streaming & ~self._itself),
            lanes.operand.itself.eq(self._itself),
            lanes.beats.valid.eq(reader.o.valid),
            lanes.beats.payload.eq(reader.o.payload),
            # A vector's last beat is its scale and alpha, and waits until the kernel is done.
            dots.valid.eq(lanes.o.valid & (reader.o.valid | ~support)),
            Cat(dots.payload.scale, dots.payload.alpha).eq(reader.o.payload),
            dots.payload.last.eq(~self._streaming | support & last_vector),
            reader.o.ready.eq(lanes.beats.ready | dots.ready & support),
        ]
        with m.If(dots.ready & support):
            m.d.sync += vector.eq(Mux(last_vector, 0, vector + 1))
        with m.If(lanes.stored):
            m.d.sync += [self._streaming.eq(0), self._faulted.eq(0)]
        with m.If(self._stream):
            m.d.sync += self._streaming.eq(1)
        with m.If(reader.fault):
            m.d.sync += self._faulted.eq(1)
        if self._build.rbf:
            radial = setting(m, self.load, "radial")
            with m.If(self._stream | dots.ready):
                m.d.sync += self._itself.eq(self._stream & radial)
        return setting(m, self.load, "polynomial"), reader.active

    def _sequence(self, m: Module, has_vectors: Value) -> None:
        """Run each machine in turn, and offer the decision."""
        lanes, kernel, decision = self._lanes, self._kernel, self._decision
        current = Signal(range(f.MAX_OBJECTS), name="object")
        m.d.comb += self.scores.payload.object.eq(current)
        with m.FSM(name="svm") as fsm:
            with m.State("FREE"), m.If(lanes.stored):
                m.d.sync += current.eq(0)
                m.next = "START"
            with m.State("START"):
                m.d.comb += lanes.start.eq(1)
                m.next = "WORK"
            with m.State("WORK"), m.If(kernel.i.ready):
                m.next = "START"
                with m.If(kernel.i.payload.last):
                    m.next = "JUDGE"
            with m.State("JUDGE"), m.If(decision.judged | kernel.o.valid & self._faulted):
                m.next = "START"
                with m.If(current != self.o.payload.last_object):
                    m.d.sync += current.eq(current + 1)
                with m.Elif(has_vectors & decision.near & ~self._streaming):
                    m.d.comb += self._stream.eq(1)
                with m.Else():
                    m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "FREE"
        m.d.comb += self.busy.eq(~fsm.ongoing("FREE") & ~self.o.valid)
