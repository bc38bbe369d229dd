"""The SVM block: dot-product lanes, kernel unit and decision unit (the paper's GDU)."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.axi import AXI_READ, AxiRead
from lanner_hw.lib.idioms import named, register
from lanner_hw.sapphire.back.dot_product import DotProduct, dot_layout
from lanner_hw.sapphire.back.fisher_norm import FISHER_ELEMENT
from lanner_hw.sapphire.back.kernel import Kernel
from lanner_hw.sapphire.back.loading import setting
from lanner_hw.sapphire.back.vector_reader import BASE_BITS, VectorReader
from lanner_hw.sapphire.gating import register_flags
from lanner_hw.sapphire.ports import LOAD_WORDS, Records, Values
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild

#: `polynomial` tells whose score `score` is. `fault` means that a support vector could not be read.
DECISION = data.StructLayout(
    {
        "score": f.SCORE.shape,
        "linear_score": f.SCORE.shape,
        "positive": 1,
        "polynomial": 1,
        "fault": 1,
    }
)


class Svm(wiring.Component):
    """Scores the Fisher vector on `i`, and decides. A vector may begin only while `free`.

    The linear machine always runs. The polynomial one follows if the model has one and the linear
    score is nearer to `threshold` than `band`; after a memory fault the linear score stands. The
    threshold is sampled once per frame, with the linear score. `dots` shows that stage's values.
    """

    load: Records
    threshold: Signal
    band: Signal
    base: Signal
    i: Records
    free: Signal
    core_reset: Signal
    memory: AxiRead
    o: stream.Interface
    dots: Values
    fault: Signal
    busy: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._build = build
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "threshold": In(f.SCORE.shape),
                "band": In(f.BAND.shape),
                "base": In(BASE_BITS),
                "i": In(Records.signature(payload=FISHER_ELEMENT)),
                "free": Out(1),
                "core_reset": In(1),
                "memory": Out(AXI_READ),
                "o": Out(stream.Signature(DECISION)),
                "dots": Out(Values.signature(payload=f.dot_format(build.max_terms).shape)),
                "fault": Out(1),
                "busy": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.reader = reader = VectorReader()
        m.submodules.dot_product = lanes = DotProduct(self._build)
        m.submodules.kernel = kernel = Kernel(dot_layout(self._build.max_terms))
        wiring.connect(m, wiring.flipped(self.load), reader.load, lanes.load, kernel.load)
        wiring.connect(m, reader.memory, wiring.flipped(self.memory))
        wiring.connect(m, wiring.flipped(self.i), lanes.i)
        wiring.connect(m, reader.o, lanes.beats)
        wiring.connect(m, lanes.o, kernel.i)
        m.d.comb += [
            reader.base.eq(self.base),
            reader.start.eq(lanes.more),
            reader.core_reset.eq(self.core_reset),
            self.fault.eq(reader.fault),
            self.dots.valid.eq(lanes.o.valid & lanes.o.ready),
            self.dots.payload.eq(lanes.o.payload.dot),
        ]
        self._decide(m, kernel.o, lanes.more)
        scoring = named(m, "scoring", ~self.free & ~self.o.valid)
        flag_moves = register_flags(m, [(self.busy, scoring)])
        working = reader.active | lanes.active | kernel.active
        m.d.comb += self.active.eq(working | scoring | self.o.valid & self.o.ready | flag_moves)
        return m

    def _decide(self, m: Module, scores: Values, run_polynomial: Signal) -> None:
        """Compare each machine's score with the threshold, and offer the decision."""
        vectors, out = setting(m, self.load, "vectors"), self.o.payload
        linear, threshold = register("linear", f.SCORE.shape), register("level", f.SCORE.shape)
        margin = register("margin", signed(f.SCORE.bits + 1))
        polynomial, faulted, in_band = Signal(), Signal(), Signal()
        m.d.comb += [
            out.score.eq(Mux(polynomial, scores.payload, linear)),
            out.linear_score.eq(linear),
            out.positive.eq(margin >= 0),
            out.polynomial.eq(polynomial),
            out.fault.eq(faulted),
        ]
        with m.If(self.fault):
            m.d.sync += faulted.eq(1)

        with m.FSM(name="decision"):
            with m.State("FREE"):
                m.d.comb += self.free.eq(1)
                with m.If(self.i.valid & self.i.payload.last):
                    m.d.sync += [polynomial.eq(0), faulted.eq(0)]
                    m.next = "LINEAR"
            with m.State("LINEAR"), m.If(scores.valid):
                m.d.sync += [linear.eq(scores.payload), threshold.eq(self.threshold)]
                m.next = "COMPARE"
            with m.State("COMPARE"):
                m.d.sync += margin.eq(scores.payload - threshold)
                m.next = "BAND"
                with m.If(polynomial):
                    m.next = "OFFER"
            with m.State("BAND"):
                # A negative margin's size is its complement plus one; the one goes in as a carry.
                negative = margin[-1]
                size = margin[:-1] ^ negative.replicate(f.SCORE.bits)
                m.d.sync += in_band.eq((size + negative - self.band)[-1])
                m.next = "CHOOSE"
            with m.State("CHOOSE"):
                m.next = "OFFER"
                with m.If(in_band & (vectors != 0)):
                    m.d.comb += run_polynomial.eq(1)
                    m.next = "POLYNOMIAL"
            with m.State("POLYNOMIAL"), m.If(scores.valid):
                m.d.sync += polynomial.eq(~faulted)
                m.next = "COMPARE"
                with m.If(faulted):
                    m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "FREE"
