"""The Fisher sums of one frame (the paper's FV-compute elements and global feature memory)."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.ports import Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild

SUM = f.VARIANCE_SUM
"""Holds a sum of either kind."""

_SUMS = data.StructLayout({"mean": f.MEAN_SUM.shape, "variance": f.VARIANCE_SUM.shape})


def terms_layout(lanes: int) -> data.ArrayLayout:
    """Each lane's z and z²."""
    fields = {"deviation": signed(f.DEVIATION.bits + 1), "square": f.SQUARE.shape}
    return data.ArrayLayout(data.StructLayout(fields), lanes)


class FisherSums(wiring.Component):
    """Reads a word of sums, two for each lane, and with `write` adds q·z and q·(z² − 1) to them.

    `terms` and the `posterior` q are taken in the cycle after their request. Without `keep` the
    word and q count as zeros, so a write clears it. The sums as they were are in `o` from
    `READ_LATENCY` cycles later until the next request.

    A write comes one cycle after its read, or three with `deep_pipelines`. Even and odd words are
    in different RAMs, so a run of addresses can be updated at one word per cycle; the next run must
    wait for its last write.
    """

    READ_LATENCY = 2

    i: Records
    terms: data.View
    posterior: Signal
    o: data.View
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lanes, self._bank = build.fisher_lanes, Banks.of(build).sums
        self._deep, self._word = build.deep_pipelines, data.ArrayLayout(_SUMS, build.fisher_lanes)
        request = {"address": ceil_log2(build.max_terms // self._lanes), "keep": 1, "write": 1}
        super().__init__(
            {
                "i": In(Records.signature(payload=data.StructLayout(request))),
                "terms": In(terms_layout(self._lanes)),
                "posterior": In(f.POSTERIOR.shape),
                "o": Out(self._word),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, request = Module(), self.i.payload
        m.submodules.even, m.submodules.odd = rams = RamGrid(self._bank), RamGrid(self._bank)
        p = Pipeline(m, "words", self.i.valid, write=request.write)
        p.stage(address=request.address, keep=request.keep)
        stored = Mux(p["keep"], Mux(p["address"][0], rams[1].rdata, rams[0].rdata), 0)
        p.stage_if(self._deep, old=stored, **self._products(m, p.valid & p["keep"] & p["write"]))
        m.d.comb += self.o.eq(p["old"])

        def total(old: Value, product: Value) -> Value:
            """The product's highest dropped bit is the carry that rounds it."""
            halves = product[f.POSTERIOR.frac - 1 :]
            return (old + halves[1:].as_signed() + halves[0])[: len(old)]

        totals = (
            total(self.o[n][kind], p[f"{kind}{n}"]) for n in range(self._lanes) for kind, _ in _SUMS
        )
        p.stage_if(self._deep, new=Cat(totals))
        for parity, ram in enumerate(rams):
            m.d.comb += [
                ram.we.eq(p.valid & p["write"] & (p["address"][0] == parity)),
                ram.en.eq(ram.we | self.i.valid & request.keep & (request.address[0] == parity)),
                ram.addr.eq(Mux(ram.we, p["address"], request.address)[1:]),
                ram.wdata.eq(p["new"]),
            ]
        m.d.comb += self.active.eq(self.i.valid | p.busy)
        return m

    def _products(self, m: Module, adding: Value) -> dict[str, Value]:
        """Each lane's `mean` and `variance` term. Unless `adding`, the multipliers are still."""
        posterior, products = named(m, "share", Mux(adding, self.posterior, 0)), {}
        for n in range(self._lanes):
            terms = self.terms[n]
            for kind, term in (
                ("mean", terms.deviation),
                ("variance", terms.square - f.SQUARE.one),
            ):
                # A posterior is at most 1, so the product has no more whole bits than the term.
                products[f"{kind}{n}"] = (term * posterior)[: len(term) + f.POSTERIOR.frac]
        return products
