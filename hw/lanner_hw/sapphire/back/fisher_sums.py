"""The Fisher sums of one frame (the paper's FV-compute elements and global feature memory)."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import flow
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ram import Ram
from lanner_hw.sapphire.back.ports import Flow
from lanner_hw.sapphire.back.posterior import POSTERIOR_BITS
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.front_formats import MAX_POINTS
from lanner_spec.sapphire.layout import ram_depth, sum_bits

SUM_BITS = sum_bits(MAX_POINTS)


class FisherSums(wiring.Component):
    """Reads a word of sums, one for each lane, and with `add` adds posterior × term to each.

    `row` picks the mean sums or the variance sums. Without `keep` the word counts as zeros, so
    nothing ever has to clear the RAMs. The sums as they were are in `o` from two cycles later
    until the next are. A write comes three cycles after its read: additions must alternate between
    the rows, and then both single-port RAMs and the multipliers work in every cycle.
    """

    i: Flow
    posterior: Signal
    o: data.View
    busy: Signal

    def __init__(self, *, lanes: int, words: int) -> None:
        self._lanes, self._words = lanes, words
        request = {
            "terms": data.ArrayLayout(signed(f.SQUARE.bits + 1), lanes),
            "address": ceil_log2(words),
            "row": 1,
            "keep": 1,
            "add": 1,
        }
        super().__init__(
            {
                "i": In(flow(payload=data.StructLayout(request))),
                "posterior": In(POSTERIOR_BITS),
                "o": Out(data.ArrayLayout(signed(max(SUM_BITS)), lanes)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes, request = range(self._lanes), self.i.payload
        widths = [self._lanes * bits for bits in SUM_BITS]
        rams = [Ram(depth=ram_depth(self._words, width), width=width) for width in widths]

        reads = Pipeline(m, "reads", self.i.valid, row=request.row, keep=request.keep)
        reads.stage()

        def old(lane: int) -> Value:
            mean, variance = (
                ram.rdata.word_select(lane, bits).as_signed()
                for ram, bits in zip(rams, SUM_BITS, strict=True)
            )
            return Mux(reads["keep"], Mux(reads["row"], variance, mean), 0)

        reads.stage(**{f"old{n}": old(n) for n in lanes})
        m.d.comb += [self.o[n].eq(reads[f"old{n}"]) for n in lanes]

        p = Pipeline(m, "adds", self.i.valid & request.add, row=request.row, at=request.address)
        p.stage(**{f"term{n}": request.terms[n] for n in lanes})

        def product(lane: int) -> Value:
            # A posterior is at most 1, so the product is no wider than the term. One bit more is
            # kept below, as the carry that rounds it.
            full = p[f"term{lane}"] * self.posterior
            return full[f.POSTERIOR.frac - 1 :][: f.SQUARE.bits + 2]

        p.stage(**{f"product{n}": product(n) for n in lanes})

        def total(lane: int) -> Value:
            halves = p[f"product{lane}"]
            return (self.o[lane] + halves[1:].as_signed() + halves[0])[: max(SUM_BITS)]

        p.stage(**{f"sum{n}": total(n) for n in lanes})
        m.d.comb += self.busy.eq(p.busy)

        for row, (name, ram) in enumerate(zip(("means", "variances"), rams, strict=True)):
            m.submodules[name] = ram
            write = p.valid & (p["row"] == row)
            m.d.comb += [
                ram.en.eq(write | self.i.valid & request.keep & (request.row == row)),
                ram.we.eq(write),
                ram.addr.eq(Mux(write, p["at"], request.address)),
                ram.wdata.eq(Cat(p[f"sum{n}"][: SUM_BITS[row]] for n in lanes)),
            ]
        return m
