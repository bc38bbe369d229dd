"""The SVM's dot-product lanes (the paper's DPUs)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from lanner_hw.lib.idioms import named, register, tree_sum, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.back.fisher_norm import FISHER_ELEMENT
from lanner_hw.sapphire.back.gather import gather
from lanner_hw.sapphire.back.loading import Table, setting
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region
from lanner_spec.streams import MEMORY_DATA_BITS

# No element of a Fisher vector is −128, which saves a bit.
_PRODUCT_BITS = f.FISHER.bits + f.LINEAR.bits - 1


def dot_layout(max_terms: int) -> data.StructLayout:
    """A dot product with its vector's coefficients. `last` ends a machine's vectors."""
    return data.StructLayout(
        {
            "dot": f.dot_format(max_terms).shape,
            "scale": f.SCALE.shape,
            "alpha": f.ALPHA.shape,
            "polynomial": 1,
            "last": 1,
        }
    )


class DotProduct(wiring.Component):
    """Stores the Fisher vector that comes on `i`, and gives its dot product with the linear one.

    A pulse on `more`, once that has left, gives those with the support vectors on `beats`. A
    vector of N elements takes N/`svm_lanes` + 5 cycles, whatever its elements' width.
    """

    load: Records
    i: Records
    more: Signal
    beats: stream.Interface
    o: stream.Interface
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lanes, self._banks = build.svm_lanes, Banks.of(build)
        self._step = Signal(ceil_log2(self._banks.fisher_vector.words), name="step")
        self._step_end = Signal(name="step_end")
        self._polynomial = Signal(name="polynomial")
        self._fetch, self._work = Signal(name="fetch"), Signal(name="work")
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(Records.signature(payload=FISHER_ELEMENT)),
                "more": In(1),
                "beats": In(stream.Signature(MEMORY_DATA_BITS)),
                "o": Out(stream.Signature(dot_layout(build.max_terms))),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, out, polynomial = Module(), self.o.payload, self._polynomial
        write, fisher, linear = self._read_vectors(m)
        weights, beat_end = self._unpack(m, linear)
        p = self._multiply(m, fisher, weights)
        vectors = setting(m, self.load, "vectors")
        dot, vectors_left = register("dot", out.dot.shape()), register("vectors_left", len(vectors))
        with m.If(p.valid):
            m.d.sync += dot.eq(dot + p["part"])
        linear_coefficients = Cat(setting(m, self.load, f"linear_{n}") for n in ("scale", "alpha"))
        m.d.comb += [
            out.dot.eq(dot),
            Cat(out.scale, out.alpha).eq(Mux(polynomial, self.beats.payload, linear_coefficients)),
            out.polynomial.eq(polynomial),
            out.last.eq(~polynomial | (vectors_left == 1)),
        ]

        present = named(m, "present", self.beats.valid | ~polynomial)
        with m.FSM(name="dot_product") as fsm:
            with m.State("IDLE"), m.If(write & self._step_end | self.more):
                m.d.sync += [polynomial.eq(self.more), vectors_left.eq(vectors)]
                m.next = "FETCH"
            with m.State("FETCH"):
                m.d.comb += self._fetch.eq(1)
                m.d.sync += dot.eq(0)
                m.next = "WORK"
            with m.State("WORK"):
                m.d.comb += [self._work.eq(present), self.beats.ready.eq(beat_end)]
                with m.If(present & self._step_end):
                    m.next = "DRAIN"
            with m.State("DRAIN"), m.If(p.valid & p["last"]):
                m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self.o.valid.eq(present)
                m.d.comb += self.beats.ready.eq(self.o.ready & polynomial)
                with m.If(present & self.o.ready):
                    m.d.sync += vectors_left.eq(vectors_left - 1)
                    m.next = "FETCH"
                    with m.If(out.last):
                        m.next = "IDLE"
        arriving = self.load.valid | self.i.valid | write | self.more
        m.d.comb += self.active.eq(arriving | ~fsm.ongoing("IDLE"))
        return m

    def _read_vectors(self, m: Module) -> tuple[Signal, Signal, Signal]:
        """Store the Fisher vector, and read it and the linear one a step ahead of the lanes.

        Returns whether a word is being stored, and the word of each.
        """
        m.submodules.fisher = fisher = RamGrid(self._banks.fisher_vector)
        m.submodules.linear = linear = Table(self._banks.linear_vector, Region.LINEAR)
        wiring.connect(m, wiring.flipped(self.load), linear.load)
        step, work = self._step, self._work
        last_step = setting(m, self.load, "last_step", below=fisher.depth)
        write, word = gather(m, self.i.valid, self.i.payload.value, self._lanes)
        following = named(m, "following", Mux(self._step_end, 0, step + 1)[: len(step)])
        with m.If(write | work):
            m.d.sync += step.eq(following)
        read = named(m, "read", self._fetch | work)
        m.d.comb += [
            self._step_end.eq(step == last_step),
            linear.en.eq(read & ~self._polynomial),
            linear.addr.eq(Mux(work, following, 0)),
            fisher.en.eq(write | read),
            fisher.we.eq(write),
            fisher.addr.eq(Mux(write, step, linear.addr)),
            fisher.wdata.eq(word),
        ]
        return write, fisher.rdata, linear.rdata

    def _unpack(self, m: Module, linear: Signal) -> tuple[data.View, Signal]:
        """This step's weights, of either machine, and whether they are the last of their beat."""
        vector_format = setting(m, self.load, "vector_format")
        layout, beat_end = data.ArrayLayout(f.LINEAR.shape, self._lanes), Signal()
        weights = layout(Signal(layout.size, name="weights"))
        m.d.comb += weights.eq(linear)
        for code, bits in enumerate(f.VECTOR_BITS):
            step_bits = self._lanes * bits
            part = self._step[: exact_log2(MEMORY_DATA_BITS // step_bits)]
            codes = named(m, f"codes_of_{bits}", self.beats.payload.word_select(part, step_bits))
            with m.If(self._polynomial & (vector_format == code)):
                for n in range(self._lanes):
                    m.d.comb += weights[n].eq(codes.word_select(n, bits).as_signed())
                m.d.comb += beat_end.eq(part.all() | self._step_end)
        return weights, beat_end

    def _multiply(self, m: Module, fisher: Signal, weights: data.View) -> Pipeline:
        """Each step's sum of products, as `part`."""
        lanes = range(self._lanes)
        p = Pipeline(m, "lanes", self._work, last=self._step_end)
        p.stage(
            **{f"x{n}": fisher.word_select(n, f.FISHER.bits).as_signed() for n in lanes},
            **{f"w{n}": weights[n] for n in lanes},
        )
        p.stage(**{f"product{n}": trim(p[f"x{n}"] * p[f"w{n}"], _PRODUCT_BITS) for n in lanes})
        p.stage(part=tree_sum([p[f"product{n}"] for n in lanes]))
        return p
