"""The SVM's kernel unit (the paper's KFU)."""

from amaranth import Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import register, trim
from lanner_hw.lib.serial_multiplier import SerialMultiplier
from lanner_hw.sapphire.back.dot_product import OPERAND
from lanner_hw.sapphire.back.loading import Table, setting
from lanner_hw.sapphire.ports import LOAD_WORDS, Records, Values
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region


def dot_layout(max_terms: int) -> data.StructLayout:
    """A dot product. Only a support vector brings its scale and alpha. `last` ends a machine."""
    return data.StructLayout(
        {
            "dot": f.dot_format(max_terms).shape,
            "operand": OPERAND,
            "scale": f.SCALE.shape,
            "alpha": f.ALPHA.shape,
            "last": 1,
        }
    )


class Kernel(wiring.Component):
    """score = Σ alpha·(scale·dot + beta)^degree + bias, over the dot products up to `last`.

    Each machine has three words in a table, which is read in order from `restart` on. A linear
    machine has degree 1 and no beta. An RBF machine's first dot product is ‖x‖², which sets its
    beta, and its power is made by squaring.

    One serial multiplier does everything, since the lanes need far longer for a dot product. With
    dots of B bits, a product takes B + 2 cycles. A dot product is taken when it is done with, and
    the score holds after its pulse on `o`.
    """

    load: Records
    restart: Signal
    i: stream.Interface
    o: Values
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._build, dots = build, dot_layout(build.max_terms)
        b_bits = max(dots["dot"].width, f.KERNEL.bits)
        self._multiplier = SerialMultiplier(a_bits=f.ALPHA.bits, b_bits=b_bits)
        self._table = Table(Banks.of(build).coefficients, Region.COEFFICIENTS)
        # Two bits more than beta has: a scaled dot product that needs more saturates in any case.
        self._argument = register("argument", signed(f.KERNEL.bits + 2 * build.polynomial))
        terms = f.MAX_SUPPORT_VECTORS if build.polynomial else 1
        self._total = register("total", signed(f.SCORE.bits + terms.bit_length()))
        self._first = Signal(init=1, name="first")
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "restart": In(1),
                "i": In(stream.Signature(dots)),
                "o": Out(Values.signature(payload=f.SCORE.shape)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, build = Module(), self._build
        m.submodules.multiplier, m.submodules.table = self._multiplier, self._table
        table, total = self._table, self._total
        wiring.connect(m, wiring.flipped(self.load), table.load)
        with m.If(self.restart):
            m.d.sync += table.addr.eq(0)
        with m.Elif(table.en):
            m.d.sync += table.addr.eq(table.addr + 1)
        radial = setting(m, self.load, "radial") if build.rbf else Const(0)
        most = f.RBF_SQUARINGS if build.rbf else f.MAX_DEGREE - 1
        raisings = (
            setting(m, self.load, "raisings", below=most + 1) if build.polynomial else Const(0)
        )

        m.d.sync += self.o.valid.eq(0)
        with m.FSM(name="kernel") as fsm:
            self._argument_states(m)
            if build.polynomial:
                self._beta_states(m, radial)
            self._power_states(m, radial, raisings)
            with m.State("FINISH"):
                m.d.sync += [total.eq(_clip(total, f.SCORE.bits)), self.o.valid.eq(1)]
                m.next = "IDLE"
        arriving = self.load.valid | self.restart | self.i.valid
        m.d.comb += [
            self.o.payload.eq(trim(total, f.SCORE.bits)),
            self.active.eq(arriving | ~fsm.ongoing("IDLE") | self.o.valid),
        ]
        return m

    def _argument_states(self, m: Module) -> None:
        """Make scale·dot. A machine begins by reading its words: bias, scale, and a third."""
        given, table, multiplier = self.i.payload, self._table, self._multiplier
        with m.State("IDLE"), m.If(self.i.valid):
            m.d.comb += table.en.eq(self._first)
            m.next = "BIAS"
        with m.State("BIAS"):
            m.d.comb += table.en.eq(self._first)
            with m.If(self._first):
                m.d.sync += self._total.eq(table.rdata.as_signed())
            m.next = "START"
        with m.State("START"):
            m.d.comb += [
                table.en.eq(self._first),
                multiplier.start.eq(1),
                multiplier.a.eq(Mux(given.operand.support, given.scale, table.rdata)),
                multiplier.b.eq(given.dot),
            ]
            m.d.sync += self._first.eq(given.last)
            m.next = "SCALE"
        with m.State("SCALE"), m.If(multiplier.done):
            scaled = multiplier.product.shift_right(f.SCALE.frac)
            m.d.sync += self._argument.eq(_clip(scaled, f.KERNEL.bits + self._build.polynomial))
            m.next = "ADD_BETA" if self._build.polynomial else "MULTIPLY"

    def _beta_states(self, m: Module, radial: Value) -> None:
        """Add beta, which is the third word, and saturate at ±1."""
        argument, operand = self._argument, self.i.payload.operand
        radial_beta = register("radial_beta", f.KERNEL.shape)
        beta = Mux(operand.support & radial, radial_beta, self._table.rdata[: f.KERNEL.bits])
        with m.State("ADD_BETA"):
            with m.If(operand.support | operand.itself):
                m.d.sync += argument.eq(argument + trim(beta, f.KERNEL.bits).as_signed())
            m.next = "CLIP"
        with m.State("CLIP"):
            clipped = _clip(argument, f.KERNEL.bits)
            m.d.sync += argument.eq(clipped)
            m.next = "MULTIPLY"
            if self._build.rbf:
                with m.If(operand.itself):
                    m.d.sync += radial_beta.eq(clipped)
                    m.d.comb += self.i.ready.eq(1)
                    m.next = "IDLE"

    def _power_states(self, m: Module, radial: Value, raisings: Value) -> None:
        """Raise the argument to its power, and add that, times alpha, to the total."""
        given, multiplier, total = self.i.payload, self._multiplier, self._total
        product, done = multiplier.product.shift_right(f.KERNEL.frac), Signal(len(raisings))
        argument = trim(self._argument, f.KERNEL.bits)
        with m.State("MULTIPLY"):
            raised = ~given.operand.support | (done == raisings)
            power = Mux(done == 0, argument, trim(product, f.KERNEL.bits))
            alpha = Mux(given.operand.support, given.alpha, self._table.rdata.as_signed())
            m.d.comb += [
                multiplier.start.eq(1),
                multiplier.a.eq(Mux(raised, alpha, Mux(radial, power, argument))),
                multiplier.b.eq(power),
            ]
            m.next = "SUM"
            if self._build.polynomial:
                m.d.sync += done.eq(Mux(raised, 0, done + 1))
                with m.If(~raised):
                    m.next = "RAISE"
        if self._build.polynomial:
            with m.State("RAISE"), m.If(multiplier.done):
                m.next = "MULTIPLY"
        with m.State("SUM"), m.If(multiplier.done):
            m.d.sync += total.eq(total + trim(product, f.ALPHA.bits + 1))
            m.d.comb += self.i.ready.eq(1)
            m.next = "IDLE"
            with m.If(given.last):
                m.next = "FINISH"


def _clip(value: Value, bits: int) -> Value:
    """Saturate to ±(2^(bits − 1) − 1), with no comparator."""
    limit = (1 << bits - 1) - 1
    high, low, negative = value[bits - 1 :], value[: bits - 1], value[-1]
    fits = Mux(negative, high.all() & low.any(), ~high.any())
    return Mux(fits, value[:bits].as_signed(), Mux(negative, -limit, limit))
