"""Power and L2 normalisation of the Fisher sums."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.idioms import named, register, saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.serial_multiplier import DigitMultiplier
from lanner_hw.lib.square_root import SquareRoot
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
_SIZE_BITS = SUM.bits - 1


class FisherNorm(wiring.Component):
    """y = sign(w)·√(|w| / Σ|w|), where w is a sum times its component's weight.

    That is the signed square root (α = 0.5) and the division by the L2 norm in one step. After
    `start`, the sums come twice on `i`: for Σ|w| at 6 cycles each, then for the result at 11. This
    happens once a frame, so one small multiplier does it all.
    """

    load: Records
    start: Signal
    i: stream.Interface
    o: Records
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        length = 2 * build.max_terms
        self._most_fraction = f.fisher_fraction(length)
        self._weights = Table(Banks.of(build).weights, Region.WEIGHTS)
        self._multiplier = DigitMultiplier(a_bits=_SIZE_BITS, b_bits=f.TOTAL.bits)
        self._reciprocal = Divider(denominator_bits=f.TOTAL.bits, quotient_bits=f.TOTAL.bits)
        self._total = register("total", _SIZE_BITS + f.WEIGHT.bits + ceil_log2(length))
        self._shift = register("shift", range(len(self._total) + 2 * self._most_fraction + 1))
        self._negative, self._last = register("negative", 1), register("last", 1)
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "start": In(1),
                "i": In(stream.Signature(SCANNED_SUM)),
                "o": Out(Records.signature(payload=FISHER_ELEMENT)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.multiplier, m.submodules.reciprocal = self._multiplier, self._reciprocal
        self._fetch_weights(m)
        totalling, divided = Signal(), Signal()
        weighted = self._multiplier.product[: _SIZE_BITS + f.WEIGHT.bits]
        fraction, aligned = setting(m, self.load, "fisher_fraction"), self._align(m, weighted)
        with m.FSM(name="norm") as fsm:
            with m.State("IDLE"), m.If(self.start):
                m.d.sync += [totalling.eq(1), self._shift.eq(2 * (self._most_fraction - fraction))]
                m.next = "TAKE"
            self._element_states(m, totalling, weighted, aligned, divided)
            self._total_states(m, totalling)
        rooting = self._take_root(m, divided)
        m.d.comb += self.active.eq(self.load.valid | self.start | ~fsm.ongoing("IDLE") | rooting)
        return m

    def _fetch_weights(self, m: Module) -> None:
        """The next weight is fetched as the last sum of a run is taken."""
        m.submodules.weights = weights = self._weights
        wiring.connect(m, wiring.flipped(self.load), weights.load)
        given, run = self.i.payload, register("run", len(weights.addr))
        m.d.comb += [
            weights.en.eq(self.start | self.i.valid & self.i.ready & given.run_end),
            weights.addr.eq(Mux(self.start | given.last, 0, run + 1)),
        ]
        with m.If(weights.en):
            m.d.sync += run.eq(weights.addr)

    def _align(self, m: Module, weighted: Value) -> Value:
        """|w| over the total's power of two, with twice the fraction bits of its root."""
        headroom = 2 * (self._most_fraction + 1) + 1
        # The shifter stands still while the product is being made.
        finished = named(m, "finished", Mux(self._multiplier.done, weighted, 0))
        aligned = named(m, "aligned", (finished.shift_left(headroom) >> self._shift)[:headroom])
        # The reciprocal is at least a half, so whatever is capped here would saturate anyway.
        return saturate(aligned, _RADICAND_BITS + 1)

    def _element_states(
        self, m: Module, totalling: Signal, weighted: Value, aligned: Value, divided: Signal
    ) -> None:
        """Weigh a sum; then add it to the total or, on the second reading, divide it by that."""
        given, multiplier = self.i.payload, self._multiplier
        with m.State("TAKE"):
            m.d.comb += [self.i.ready.eq(1), multiplier.start.eq(self.i.valid)]
            m.d.comb += [multiplier.a.eq(abs(given.value)), multiplier.b.eq(self._weights.rdata)]
            with m.If(self.i.valid):
                m.d.sync += [self._negative.eq(given.value[-1]), self._last.eq(given.last)]
                m.next = "WEIGH"
        with m.State("WEIGH"):
            m.d.comb += [multiplier.a.eq(aligned), multiplier.b.eq(self._reciprocal.quotient)]
            with m.If(multiplier.done & totalling):
                m.d.sync += self._total.eq(self._total + weighted)
                m.next = "TAKE"
                with m.If(self._last):
                    m.next = "ALIGN"
            with m.Elif(multiplier.done):
                m.d.comb += multiplier.start.eq(1)
                m.next = "DIVIDE"
        with m.State("DIVIDE"), m.If(multiplier.done):
            m.d.comb += divided.eq(1)
            m.next = "TAKE"
            with m.If(self._last):
                m.next = "IDLE"

    def _total_states(self, m: Module, totalling: Signal) -> None:
        """Shift the total out, which leaves it zero, and invert the last bits to go."""
        total, reciprocal, leading = self._total, self._reciprocal, self._reciprocal.denominator
        with m.State("ALIGN"):
            m.d.comb += reciprocal.numerator.eq(f.TOTAL.one**2 // 2 - 1)
            with m.If(total != 0):
                m.d.sync += Cat(leading, total).eq(Cat(leading[1:], total))
                m.d.sync += self._shift.eq(self._shift + 1)
            with m.Else():
                m.d.comb += reciprocal.start.eq(1)
                m.next = "INVERT"
        with m.State("INVERT"), m.If(reciprocal.done):
            m.d.sync += [totalling.eq(0), leading.eq(0)]
            m.next = "TAKE"

    def _take_root(self, m: Module, divided: Signal) -> Value:
        """Send the product's signed root, while the next is made. Returns whether at work."""
        m.submodules.root = root = SquareRoot(root_bits=f.FISHER.bits)
        share = self._multiplier.product[f.TOTAL.frac :][: _RADICAND_BITS + 1]
        m.d.comb += [root.start.eq(divided), root.radicand.eq(saturate(share, _RADICAND_BITS))]
        negative, last = register("root_negative", 1), register("root_last", 1)
        with m.If(divided):
            m.d.sync += [negative.eq(self._negative), last.eq(self._last)]
        rounded = named(m, "rounded", root.root[1:] + root.root[0])
        size = named(m, "size", saturate(rounded, f.FISHER.bits - 1))
        p = Pipeline(m, "signs", root.done)
        p.stage(value=Mux(negative, -size, size))
        m.d.comb += [
            self.o.valid.eq(p.valid),
            self.o.payload.value.eq(p["value"]),
            self.o.payload.last.eq(last),
        ]
        return root.busy | p.valid
