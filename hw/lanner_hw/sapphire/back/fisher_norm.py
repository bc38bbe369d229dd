"""Power and L2 normalisation of the Fisher sums."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.idioms import flow, saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.square_root import pipeline_square_root
from lanner_hw.sapphire.back.fisher_sums import SUM_BITS
from lanner_hw.sapphire.back.ports import FISHER_ELEMENT, LOAD_WORDS, Flow, fill, setting, table
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.layout import Region
from lanner_spec.streams import WORD_BITS

#: `run_end` marks the last of the sums that share a weight.
SUM = data.StructLayout({"value": signed(max(SUM_BITS)), "run_end": 1, "last": 1})


class FisherNorm(wiring.Component):
    """y = sign(w)·√(|w| / Σ|w|), where w is a sum times its component's weight.

    That is the signed square root (α = 0.5) and the division by the L2 norm in one step. After
    `start`, the sums come twice on `i`, one per cycle at most: first for Σ|w|, and after the pulse
    on `again` for the result, which follows them by 11 cycles.
    """

    load: Flow
    start: Signal
    i: Flow
    again: Signal
    o: Flow

    def __init__(self, *, max_terms: int) -> None:
        self._length = 2 * max_terms
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "start": In(1),
                "i": In(flow(payload=SUM)),
                "again": Out(1),
                "o": Out(flow(payload=FISHER_ELEMENT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fraction = setting(m, self.load, "fisher_fraction")
        given = self.i.payload

        # The next weight is fetched as the last sum of a run passes.
        m.submodules.weights = weights = table(2 * f.MAX_COMPONENTS, WORD_BITS)
        run = Signal(range(2 * f.MAX_COMPONENTS), reset_less=True)
        next_run = Mux(self.start | given.last, 0, run + 1)[: len(run)]
        with m.If(self.start | self.i.valid & given.run_end):
            m.d.comb += [weights.en.eq(1), weights.addr.eq(next_run)]
            m.d.sync += run.eq(next_run)
        fill(m, self.load, Region.WEIGHTS, weights)

        w = Pipeline(m, "weigh", self.i.valid, last=given.last, negative=given.value[-1])
        w.stage(size=abs(given.value)[:-1], weight=weights.rdata[: f.WEIGHT.bits])
        w.stage(weighted=w["size"] * w["weight"])

        # Σ|w| is shifted down into `leading`, and `shift` counts its bits.
        most_fraction = f.fisher_fraction(self._length)
        headroom = 2 * (most_fraction + 1) + 1
        total = Signal(len(w["weighted"]) + ceil_log2(self._length), reset_less=True)
        leading = Signal(f.TOTAL.bits, reset_less=True)
        shift = Signal(range(len(total) + 2 * most_fraction + 1), reset_less=True)
        m.submodules.reciprocal = reciprocal = Divider(
            denominator_bits=f.TOTAL.bits, quotient_bits=f.TOTAL.bits
        )
        m.d.comb += [
            reciprocal.numerator.eq((1 << 2 * f.TOTAL.bits - 1) - 1),
            reciprocal.denominator.eq(leading),
            self.again.eq(reciprocal.done),
        ]
        with m.FSM() as fsm:
            with m.State("OUTPUT"), m.If(self.start):
                m.d.sync += [total.eq(0), leading.eq(0), shift.eq(2 * (most_fraction - fraction))]
                m.next = "TOTAL"
            with m.State("TOTAL"), m.If(w.valid):
                m.d.sync += total.eq(total + w["weighted"])
                with m.If(w["last"]):
                    m.next = "ALIGN"
            with m.State("ALIGN"):
                with m.If(total != 0):
                    m.d.sync += Cat(leading, total).eq(Cat(leading[1:], total))
                    m.d.sync += shift.eq(shift + 1)
                with m.Else():
                    m.d.comb += reciprocal.start.eq(1)
                    m.next = "OUTPUT"

        # The root has one more fraction bit than is kept. The reciprocal is at least a half, so
        # whatever is cut to `root_input` + 1 bits would have saturated anyway.
        root_input = 2 * f.FISHER.bits
        flags = {"last": w["last"], "negative": w["negative"]}
        p = Pipeline(m, "scale", w.valid & fsm.ongoing("OUTPUT"), **flags)
        p.stage(aligned=(w["weighted"].shift_left(headroom) >> shift)[:headroom])
        p.stage(capped=saturate(p["aligned"], root_input + 1))
        p.stage(share=(p["capped"] * reciprocal.quotient)[f.TOTAL.bits :])
        p.stage(square=saturate(p["share"], root_input))
        pipeline_square_root(p, "square", "doubled")
        size = saturate(p["doubled"][1:] + p["doubled"][0], f.FISHER.bits - 1)
        p.stage(value=Mux(p["negative"], -size, size))
        m.d.comb += [
            self.o.valid.eq(p.valid),
            self.o.payload.value.eq(p["value"]),
            self.o.payload.last.eq(p["last"]),
        ]
        return m
