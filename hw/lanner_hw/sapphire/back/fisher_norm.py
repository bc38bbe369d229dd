"""Power and L2 normalisation of the Fisher sums."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.idioms import named, register, saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.square_root import pipeline_square_root
from lanner_hw.sapphire.back.fisher_sums import SUM
from lanner_hw.sapphire.back.loading import Table, setting
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region

#: `run_end` marks the last of the sums that share a weight.
SCANNED_SUM = data.StructLayout({"value": SUM.shape, "run_end": 1, "last": 1})
FISHER_ELEMENT = data.StructLayout({"value": f.FISHER.shape, "last": 1})

# The root has one more fraction bit than is kept, for rounding, and no sign.
_RADICAND_BITS = 2 * f.FISHER.bits


class FisherNorm(wiring.Component):
    """y = sign(w)·√(|w| / Σ|w|), where w is a sum times its component's weight.

    That is the signed square root (α = 0.5) and the division by the L2 norm in one step. After
    `start`, the sums come twice on `i`, one per cycle at most: first for Σ|w|, and after the pulse
    on `again` for the result, which follows them by 11 cycles.
    """

    load: Records
    start: Signal
    i: Records
    again: Signal
    o: Records
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._length, self._bank = 2 * build.max_terms, Banks.of(build).weights
        self._most_fraction = f.fisher_fraction(self._length)
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "start": In(1),
                "i": In(Records.signature(payload=SCANNED_SUM)),
                "again": Out(1),
                "o": Out(Records.signature(payload=FISHER_ELEMENT)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.reciprocal = reciprocal = Divider(
            denominator_bits=f.TOTAL.bits, quotient_bits=f.TOTAL.bits
        )
        weighted = self._weigh(m)
        totalling, shift = self._invert_total(m, weighted, reciprocal)
        p = self._divide(m, weighted, ~totalling, shift, reciprocal.quotient)
        pipeline_square_root(p, "square", "doubled")
        rounded = named(m, "rounded", p["doubled"][1:] + p["doubled"][0])
        size = named(m, "size", saturate(rounded, f.FISHER.bits - 1))
        p.stage(value=Mux(p["negative"], -size, size))
        arriving = self.load.valid | self.start | self.i.valid
        m.d.comb += [
            self.again.eq(reciprocal.done),
            self.o.valid.eq(p.valid),
            self.o.payload.value.eq(p["value"]),
            self.o.payload.last.eq(p["last"]),
            self.active.eq(arriving | weighted.busy | totalling | reciprocal.busy | p.busy),
        ]
        return m

    def _weigh(self, m: Module) -> Pipeline:
        """|w| as `weighted`. The next weight is fetched as the last sum of a run passes."""
        given = self.i.payload
        m.submodules.weights = weights = Table(self._bank, Region.WEIGHTS)
        wiring.connect(m, wiring.flipped(self.load), weights.load)
        run = register("run", len(weights.addr))
        m.d.comb += [
            weights.en.eq(self.start | self.i.valid & given.run_end),
            weights.addr.eq(Mux(self.start | given.last, 0, run + 1)),
        ]
        with m.If(weights.en):
            m.d.sync += run.eq(weights.addr)
        p = Pipeline(m, "weigh", self.i.valid, last=given.last, negative=given.value[-1])
        p.stage(size=abs(given.value)[:-1], weight=weights.rdata)
        p.stage(weighted=p["size"] * p["weight"])
        return p

    def _invert_total(self, m: Module, p: Pipeline, reciprocal: Divider) -> tuple[Signal, Signal]:
        """Sum |w|, and divide by its leading bits.

        Returns whether the sum is still being made, and the shift that matches its exponent.
        """
        fraction = setting(m, self.load, "fisher_fraction")
        total = register("total", len(p["weighted"]) + ceil_log2(self._length))
        leading = register("leading", f.TOTAL.shape)
        shift = register("shift", range(len(total) + 2 * self._most_fraction + 1))
        m.d.comb += [
            reciprocal.numerator.eq(f.TOTAL.one**2 // 2 - 1),
            reciprocal.denominator.eq(leading),
        ]
        with m.FSM(name="norm") as fsm:
            with m.State("OUTPUT"), m.If(self.start):
                m.d.sync += [total.eq(0), leading.eq(0)]
                m.d.sync += shift.eq(2 * (self._most_fraction - fraction))
                m.next = "TOTAL"
            with m.State("TOTAL"), m.If(p.valid):
                m.d.sync += total.eq(total + p["weighted"])
                with m.If(p["last"]):
                    m.next = "ALIGN"
            with m.State("ALIGN"):
                with m.If(total != 0):
                    m.d.sync += Cat(leading, total).eq(Cat(leading[1:], total))
                    m.d.sync += shift.eq(shift + 1)
                with m.Else():
                    m.d.comb += reciprocal.start.eq(1)
                    m.next = "OUTPUT"
        return named(m, "totalling", ~fsm.ongoing("OUTPUT")), shift

    def _divide(
        self, m: Module, weighted: Pipeline, wanted: Value, shift: Signal, reciprocal: Signal
    ) -> Pipeline:
        """|w| / Σ|w| as `square`, with twice the fraction bits of its root."""
        headroom = 2 * (self._most_fraction + 1) + 1
        dividing = named(m, "dividing", weighted.valid & wanted)
        p = Pipeline(m, "scale", dividing, last=weighted["last"], negative=weighted["negative"])
        p.stage(aligned=(weighted["weighted"].shift_left(headroom) >> shift)[:headroom])
        # The reciprocal is at least a half, so whatever is capped here would saturate anyway.
        p.stage(capped=saturate(p["aligned"], _RADICAND_BITS + 1))
        p.stage(share=(p["capped"] * reciprocal)[f.TOTAL.frac :])
        p.stage(square=saturate(p["share"], _RADICAND_BITS))
        return p
