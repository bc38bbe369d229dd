"""The Fisher sums of one frame (the paper's FV-compute elements and global feature memory)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.ports import Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.fixed import Q
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild

TERM = Q(f.SQUARE.bits + 1, f.SQUARE.frac, signed=True)
"""Holds z or z² − 1."""
SUM = f.VARIANCE_SUM
"""Holds a sum of either row."""

_ROWS = (f.MEAN_SUM, f.VARIANCE_SUM)


class FisherSums(wiring.Component):
    """Reads a word of sums, one for each lane, and with `add` adds posterior × term to each.

    `row` picks the mean sums or the variance sums. Without `keep` the word counts as zeros, so
    nothing ever has to clear the RAMs. The sums as they were are in `o` from two cycles later
    until the next are. A write comes three cycles after its read: additions must alternate between
    the rows, and then both single-port RAMs and the multipliers work in every cycle.
    """

    READ_LATENCY = 2

    i: Records
    posterior: Signal
    o: data.View
    busy: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._lanes, self._banks = build.fisher_lanes, Banks.of(build)
        request = {
            "terms": data.ArrayLayout(TERM.shape, self._lanes),
            "address": ceil_log2(self._banks.mean_sums.words),
            "row": 1,
            "keep": 1,
            "add": 1,
        }
        super().__init__(
            {
                "i": In(Records.signature(payload=data.StructLayout(request))),
                "posterior": In(f.POSTERIOR.shape),
                "o": Out(data.ArrayLayout(SUM.shape, self._lanes)),
                "busy": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, request = Module(), self.i.payload
        m.submodules.means = means = RamGrid(self._banks.mean_sums)
        m.submodules.variances = variances = RamGrid(self._banks.variance_sums)
        reads = self._read(m, means, variances)
        adds = self._add(m)
        for row, (ram, number) in enumerate(zip((means, variances), _ROWS, strict=True)):
            m.d.comb += [
                ram.we.eq(adds.valid & (adds["row"] == row)),
                ram.en.eq(ram.we | self.i.valid & request.keep & (request.row == row)),
                ram.addr.eq(Mux(ram.we, adds["address"], request.address)),
                ram.wdata.eq(Cat(adds[f"sum{n}"][: number.bits] for n in range(self._lanes))),
            ]
        m.d.comb += [self.busy.eq(adds.busy), self.active.eq(self.i.valid | reads.busy | self.busy)]
        return m

    def _read(self, m: Module, means: RamGrid, variances: RamGrid) -> Pipeline:
        """Put the sums as they were in `o`."""
        request, lanes = self.i.payload, range(self._lanes)
        p = Pipeline(m, "reads", self.i.valid, row=request.row, keep=request.keep)
        p.stage()

        def old(lane: int) -> Value:
            mean = means.rdata.word_select(lane, f.MEAN_SUM.bits).as_signed()
            variance = variances.rdata.word_select(lane, f.VARIANCE_SUM.bits).as_signed()
            return Mux(p["keep"], Mux(p["row"], variance, mean), 0)

        p.stage(**{f"old{n}": old(n) for n in lanes})
        m.d.comb += [self.o[n].eq(p[f"old{n}"]) for n in lanes]
        return p

    def _add(self, m: Module) -> Pipeline:
        """Each lane's new `sum`."""
        request, lanes = self.i.payload, range(self._lanes)
        adding = named(m, "adding", self.i.valid & request.add)
        p = Pipeline(m, "adds", adding, row=request.row, address=request.address)
        p.stage(**{f"term{n}": request.terms[n] for n in lanes})

        def product(lane: int) -> Value:
            # A posterior is at most 1, so the product is no wider than the term. One bit more is
            # kept below, as the carry that rounds it.
            return (p[f"term{lane}"] * self.posterior)[f.POSTERIOR.frac - 1 :][: TERM.bits + 1]

        p.stage(**{f"product{n}": product(n) for n in lanes})

        def total(lane: int) -> Value:
            halves = p[f"product{lane}"]
            return (self.o[lane] + halves[1:].as_signed() + halves[0])[: SUM.bits]

        p.stage(**{f"sum{n}": total(n) for n in lanes})
        return p
