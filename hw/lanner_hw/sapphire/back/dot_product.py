"""The SVM's dot-product lanes (the paper's DPUs)."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from lanner_hw.lib.idioms import flow, tree_sum
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ram import Ram
from lanner_hw.sapphire.back.ports import FISHER_ELEMENT, LOAD_WORDS, Flow, fill, setting, table
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.layout import Region, ram_depth
from lanner_spec.streams import MEMORY_DATA_BITS


def dot_layout(max_terms: int) -> data.StructLayout:
    """A dot product with its vector's coefficients. `last` ends a machine's vectors."""
    return data.StructLayout(
        {
            "dot": signed(f.FISHER.bits + f.LINEAR.bits - 1 + ceil_log2(2 * max_terms)),
            "scale": signed(f.ALPHA.bits),
            "alpha": signed(f.ALPHA.bits),
            "polynomial": 1,
            "last": 1,
        }
    )


class DotProduct(wiring.Component):
    """Stores the Fisher vector that comes on `i`, and gives its dot product with the linear one.

    A pulse on `more`, once that has left, gives those with the support vectors on `beats`. A
    vector of N elements takes N/`lanes` + 5 cycles, whatever its elements' width. No element of a
    Fisher vector is −128, which is why the sum needs no further bit.
    """

    load: Flow
    i: Flow
    more: Signal
    beats: stream.Interface
    o: stream.Interface

    def __init__(self, *, lanes: int, max_terms: int) -> None:
        self._lanes, self._steps = lanes, 2 * max_terms // lanes
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(flow(payload=FISHER_ELEMENT)),
                "more": In(1),
                "beats": In(stream.Signature(MEMORY_DATA_BITS)),
                "o": Out(stream.Signature(dot_layout(max_terms))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes, out = range(self._lanes), self.o.payload
        last_step = setting(m, self.load, "last_step", below=self._steps)
        vectors = setting(m, self.load, "vectors")
        vector_format = setting(m, self.load, "vector_format")
        linear_coefficients = Cat(setting(m, self.load, f"linear_{n}") for n in ("scale", "alpha"))

        width = self._lanes * f.FISHER.bits
        m.submodules.fisher = fisher = Ram(depth=ram_depth(self._steps, width), width=width)
        m.submodules.linear = linear = table(self._steps, self._lanes * f.LINEAR.bits)
        step, left = Signal(len(last_step)), Signal(len(vectors), reset_less=True)
        polynomial, work, fetch = Signal(), Signal(), Signal()
        step_end = step == last_step
        next_step = Mux(step_end | ~work, 0, step + 1)[: len(step)]

        # The vector is gathered into words, so that the RAM is written once for each.
        word, write = Signal(width, reset_less=True), Signal()
        lane = Signal(range(max(2, self._lanes)))
        whole = lane == self._lanes - 1
        m.d.sync += write.eq(self.i.valid & whole)
        with m.If(self.i.valid):
            m.d.sync += word.eq(Cat(word[f.FISHER.bits :], self.i.payload.value))
            m.d.sync += lane.eq(Mux(whole, 0, lane + 1))
        with m.If(write | work):
            m.d.sync += step.eq(Mux(step_end, 0, step + 1))

        # Both RAMs are read one step ahead.
        m.d.comb += [
            fisher.en.eq(write | fetch | work),
            fisher.we.eq(write),
            fisher.addr.eq(Mux(write, step, next_step)),
            fisher.wdata.eq(word),
            linear.en.eq((fetch | work) & ~polynomial),
            linear.addr.eq(next_step),
        ]
        fill(m, self.load, Region.LINEAR, linear)

        weights = Signal(data.ArrayLayout(signed(f.LINEAR.bits), self._lanes))
        beat_end = Signal()
        m.d.comb += weights.eq(linear.rdata)
        for code, bits in enumerate(f.VECTOR_BITS):
            part = step[: exact_log2(MEMORY_DATA_BITS // (self._lanes * bits))]
            codes = self.beats.payload.word_select(part, self._lanes * bits)
            with m.If(polynomial & (vector_format == code)):
                m.d.comb += [weights[n].eq(codes.word_select(n, bits).as_signed()) for n in lanes]
                m.d.comb += beat_end.eq(part.all() | step_end)

        p = Pipeline(m, "lanes", work, last=step_end)
        p.stage(
            **{f"x{n}": fisher.rdata.word_select(n, f.FISHER.bits).as_signed() for n in lanes},
            **{f"w{n}": weights[n] for n in lanes},
        )
        p.stage(**{f"product{n}": (p[f"x{n}"] * p[f"w{n}"])[:-1].as_signed() for n in lanes})
        p.stage(part=tree_sum([p[f"product{n}"] for n in lanes]))
        dot = Signal(out.dot.shape(), reset_less=True)
        with m.If(p.valid):
            m.d.sync += dot.eq(dot + p["part"])
        m.d.comb += [
            out.dot.eq(dot),
            Cat(out.scale, out.alpha).eq(Mux(polynomial, self.beats.payload, linear_coefficients)),
            out.polynomial.eq(polynomial),
            out.last.eq(~polynomial | (left == 1)),
        ]

        present = self.beats.valid | ~polynomial
        with m.FSM():
            with m.State("IDLE"), m.If(write & step_end | self.more):
                m.d.sync += [polynomial.eq(self.more), left.eq(vectors)]
                m.next = "FETCH"
            with m.State("FETCH"):
                m.d.comb += fetch.eq(1)
                m.d.sync += dot.eq(0)
                m.next = "WORK"
            with m.State("WORK"):
                m.d.comb += [work.eq(present), self.beats.ready.eq(beat_end)]
                with m.If(present & step_end):
                    m.next = "DRAIN"
            with m.State("DRAIN"), m.If(p.valid & p["last"]):
                m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += [
                    self.o.valid.eq(present),
                    self.beats.ready.eq(self.o.ready & polynomial),
                ]
                with m.If(present & self.o.ready):
                    m.d.sync += left.eq(left - 1)
                    m.next = "FETCH"
                    with m.If(out.last):
                        m.next = "IDLE"
        return m
