"""The SVM block: dot-product lanes, kernel unit and decision unit (the paper's GDU)."""

from typing import Any

from amaranth import Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.axi import AXI_READ
from lanner_hw.lib.idioms import flow
from lanner_hw.sapphire.back.dot_product import DotProduct, dot_layout
from lanner_hw.sapphire.back.kernel import Kernel
from lanner_hw.sapphire.back.ports import FISHER_ELEMENT, LOAD_WORDS, Flow, setting
from lanner_hw.sapphire.back.vector_reader import BASE_BITS, VectorReader
from lanner_spec.sapphire import formats as f

#: `polynomial` tells whose score `score` is. `fault` means that a support vector could not be read.
DECISION = data.StructLayout(
    {
        "score": signed(f.SCORE.bits),
        "linear_score": signed(f.SCORE.bits),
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

    load: Flow
    threshold: Signal
    band: Signal
    base: Signal
    i: Flow
    free: Signal
    memory: Any
    o: stream.Interface
    dots: Flow
    fault: Signal
    busy: Signal

    def __init__(self, *, lanes: int, max_terms: int) -> None:
        self._lanes, self._terms = lanes, max_terms
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "threshold": In(signed(f.SCORE.bits)),
                "band": In(f.SCORE.bits),
                "base": In(BASE_BITS),
                "i": In(flow(payload=FISHER_ELEMENT)),
                "free": Out(1),
                "memory": Out(AXI_READ),
                "o": Out(stream.Signature(DECISION)),
                "dots": Out(flow(payload=dot_layout(max_terms)["dot"].shape)),
                "fault": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        vectors = setting(m, self.load, "vectors")
        m.submodules.reader = reader = VectorReader()
        m.submodules.dot_product = lanes = DotProduct(lanes=self._lanes, max_terms=self._terms)
        m.submodules.kernel = kernel = Kernel(dot_layout(self._terms))
        wiring.connect(m, wiring.flipped(self.load), reader.load, lanes.load, kernel.load)
        wiring.connect(m, reader.memory, wiring.flipped(self.memory))
        wiring.connect(m, wiring.flipped(self.i), lanes.i)
        wiring.connect(m, reader.o, lanes.beats)
        wiring.connect(m, lanes.o, kernel.i)
        m.d.comb += [
            reader.base.eq(self.base),
            reader.start.eq(lanes.more),
            self.fault.eq(reader.fault),
            self.dots.valid.eq(lanes.o.valid & lanes.o.ready),
            self.dots.payload.eq(lanes.o.payload.dot),
        ]

        linear = Signal(signed(f.SCORE.bits), reset_less=True)
        threshold = Signal.like(linear)
        margin = Signal(signed(f.SCORE.bits + 1), reset_less=True)
        polynomial, fault, near = Signal(), Signal(), Signal()
        out = self.o.payload
        m.d.comb += [out.score.eq(linear), out.linear_score.eq(linear)]
        with m.If(polynomial):
            m.d.comb += out.score.eq(kernel.o.payload)
        m.d.comb += [
            out.positive.eq(margin >= 0),
            out.polynomial.eq(polynomial),
            out.fault.eq(fault),
        ]
        with m.If(reader.fault):
            m.d.sync += fault.eq(1)

        with m.FSM() as fsm:
            with m.State("FREE"), m.If(self.i.valid & self.i.payload.last):
                m.d.sync += [polynomial.eq(0), fault.eq(0)]
                m.next = "LINEAR"
            with m.State("LINEAR"), m.If(kernel.o.valid):
                m.d.sync += [linear.eq(kernel.o.payload), threshold.eq(self.threshold)]
                m.next = "COMPARE"
            with m.State("COMPARE"):
                m.d.sync += margin.eq(kernel.o.payload - threshold)
                m.next = "BAND"
                with m.If(polynomial):
                    m.next = "OFFER"
            with m.State("BAND"):
                # A negative margin's size is its complement plus one; the one goes in as a carry.
                negative = margin[-1]
                size = margin[:-1] ^ negative.replicate(f.SCORE.bits)
                m.d.sync += near.eq((size + negative - self.band)[-1])
                m.next = "CHOOSE"
            with m.State("CHOOSE"):
                m.next = "OFFER"
                with m.If(near & (vectors != 0)):
                    m.d.comb += lanes.more.eq(1)
                    m.next = "POLYNOMIAL"
            with m.State("POLYNOMIAL"), m.If(kernel.o.valid):
                m.d.sync += polynomial.eq(~fault)
                m.next = "COMPARE"
                with m.If(fault):
                    m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "FREE"
        m.d.comb += self.free.eq(fsm.ongoing("FREE"))
        m.d.sync += self.busy.eq(~fsm.ongoing("FREE") & ~fsm.ongoing("OFFER"))
        return m
