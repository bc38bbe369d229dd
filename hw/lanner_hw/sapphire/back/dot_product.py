"""The SVM's dot-product lanes (the paper's DPUs)."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from lanner_hw.lib.idioms import held, named, register, tree_sum, trim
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

#: What a Fisher vector is multiplied with: a `support` vector, `itself`, or else a linear one.
OPERAND = data.StructLayout({"support": 1, "itself": 1})


class DotProduct(wiring.Component):
    """Stores the Fisher vector that comes on `i`, and gives a dot product for each `start`.

    `stored` pulses once the vector is in. The linear vectors then come in the order of the objects,
    and support vectors from `beats`. `operand` must hold until the result is taken. N elements take
    N/`svm_lanes` + 3 cycles, whatever their width, and 2 more with `deep_pipelines`.
    """

    load: Records
    i: Records
    stored: Signal
    start: Signal
    operand: data.View
    beats: stream.Interface
    o: stream.Interface
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._build, self._lanes, self._banks = build, build.svm_lanes, Banks.of(build)
        self._step = Signal(ceil_log2(self._banks.fisher_vector.words), name="step")
        self._step_end = Signal(name="step_end")
        self._work = Signal(name="work")
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(Records.signature(payload=FISHER_ELEMENT)),
                "stored": Out(1),
                "start": In(1),
                "operand": In(OPERAND),
                "beats": In(stream.Signature(MEMORY_DATA_BITS)),
                "o": Out(stream.Signature(f.dot_format(build.max_terms).shape)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        write, fisher, linear = self._read_vectors(m)
        # A block RAM's output comes too late to choose the operand, so that follows a register.
        on_chip = Mux(self.operand.itself, fisher, linear)
        weights, beat_end = self._unpack(m, Const(0) if self._build.deep_pipelines else on_chip)
        p = self._multiply(m, fisher, weights, on_chip)
        dot = register("dot", self.o.payload.shape())
        with m.If(self.start):
            m.d.sync += dot.eq(0)
        with m.Elif(p.valid):
            m.d.sync += dot.eq(dot + p["part"])
        m.d.comb += [self.o.payload.eq(dot), self.stored.eq(write & self._step_end)]

        with m.FSM(name="dot_product") as fsm:
            with m.State("IDLE"), m.If(self.start):
                m.next = "WORK"
            with m.State("WORK"):
                m.d.comb += self._work.eq(self.beats.valid | ~self.operand.support)
                m.d.comb += self.beats.ready.eq(beat_end)
                with m.If(self._work & self._step_end):
                    m.next = "DRAIN"
            with m.State("DRAIN"), m.If(p.valid & p["last"]):
                m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "IDLE"
        arriving = self.load.valid | self.i.valid | write | self.start
        m.d.comb += self.active.eq(arriving | ~fsm.ongoing("IDLE"))
        return m

    def _read_vectors(self, m: Module) -> tuple[Signal, Signal, Signal]:
        """Store the Fisher vector, and read it and a linear one a step ahead of the lanes.

        Returns whether a word is being stored, and the word of each.
        """
        m.submodules.fisher = fisher = RamGrid(self._banks.fisher_vector)
        m.submodules.linear = linear = Table(
            self._banks.linear_vectors, Region.LINEAR, entry_bits=self._lanes * f.LINEAR.bits
        )
        wiring.connect(m, wiring.flipped(self.load), linear.load)
        step, work = self._step, self._work
        last_step = setting(m, self.load, "last_step", below=fisher.depth)
        write, word = gather(m, self.i.valid, self.i.payload.value, self._lanes)
        following = named(m, "following", Mux(self._step_end, 0, step + 1)[: len(step)])
        with m.If(write | work):
            m.d.sync += step.eq(following)
        with m.If(self.stored):
            m.d.sync += linear.addr.eq(0)
        with m.Elif(linear.en):
            m.d.sync += linear.addr.eq(linear.addr + 1)
        read = named(m, "read", self.start | work & ~self._step_end)
        m.d.comb += [
            self._step_end.eq(step == last_step),
            linear.en.eq(read & ~self.operand.support & ~self.operand.itself),
            fisher.en.eq(write | read),
            fisher.we.eq(write),
            fisher.addr.eq(Mux(work, following, step)),
            fisher.wdata.eq(word),
        ]
        return write, fisher.rdata, linear.rdata

    def _unpack(self, m: Module, on_chip: Value) -> tuple[data.View, Value]:
        """This step's weights, and whether they are the last of a support vector's beat."""
        layout, beat_end = data.ArrayLayout(f.LINEAR.shape, self._lanes), Signal()
        weights = layout(Signal(layout.size, name="weights"))
        m.d.comb += weights.eq(on_chip)
        if not self._build.polynomial:
            return weights, Const(0)
        vector_format = setting(m, self.load, "vector_format")
        for code, bits in enumerate(f.VECTOR_BITS):
            step_bits = self._lanes * bits
            part = self._step[: exact_log2(MEMORY_DATA_BITS // step_bits)]
            codes = named(m, f"codes_of_{bits}", self.beats.payload.word_select(part, step_bits))
            with m.If(self.operand.support & (vector_format == code)):
                for n in range(self._lanes):
                    m.d.comb += weights[n].eq(codes.word_select(n, bits).as_signed())
                m.d.comb += beat_end.eq(part.all() | self._step_end)
        return weights, beat_end

    def _multiply(self, m: Module, fisher: Signal, weights: data.View, on_chip: Value) -> Pipeline:
        """Each step's sum of products, as `part`."""
        lanes, deep = range(self._lanes), self._build.deep_pipelines
        p = Pipeline(m, "lanes", self._work, last=self._step_end)
        p.stage_if(
            deep,
            **{f"x{n}": fisher.word_select(n, f.FISHER.bits).as_signed() for n in lanes},
            **{f"w{n}": weights[n] for n in lanes},
        )
        factors = [p[f"w{n}"] for n in lanes]
        if deep:
            stored = weights.shape()(held(m, "stored_weights", on_chip, self._work))
            factors = [Mux(self.operand.support, factors[n], stored[n]) for n in lanes]
        products = [trim(p[f"x{n}"] * factors[n], _PRODUCT_BITS) for n in lanes]
        p.stage_if(deep, **{f"product{n}": products[n] for n in lanes})
        p.stage(part=tree_sum([p[f"product{n}"] for n in lanes]))
        return p
