"""The SVM's kernel unit (the paper's KFU)."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named, register, trim
from lanner_hw.lib.serial_multiplier import SerialMultiplier
from lanner_hw.sapphire.back.loading import setting
from lanner_hw.sapphire.ports import LOAD_WORDS, Records, Values
from lanner_spec.sapphire import formats as f


class Kernel(wiring.Component):
    """score = Σ alpha·(scale·dot + beta)^degree + bias, over the dot products up to `last`.

    The linear machine has degree 1 and no beta. One serial multiplier does everything, since the
    lanes need far longer for a dot product: with dots of B bits, each takes
    (degree + 1)·(B + 2) + 2 cycles. The score holds after its pulse on `o`.
    """

    load: Records
    i: stream.Interface
    o: Values
    active: Signal

    def __init__(self, dots: data.StructLayout) -> None:
        b_bits = max(dots["dot"].width, f.KERNEL.bits)
        self._multiplier = SerialMultiplier(a_bits=f.ALPHA.bits, b_bits=b_bits)
        # Two bits more than beta has: a scaled dot product that needs more saturates in any case.
        self._argument = register("argument", signed(f.KERNEL.bits + 2))
        self._polynomial = register("polynomial", 1)
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(stream.Signature(dots)),
                "o": Out(Values.signature(payload=f.SCORE.shape)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, given, polynomial = Module(), self.i.payload, self._polynomial
        m.submodules.multiplier = multiplier = self._multiplier
        degree, beta = setting(m, self.load, "degree"), setting(m, self.load, "beta")
        bias, linear_bias = setting(m, self.load, "bias"), setting(m, self.load, "linear_bias")
        alpha, power = register("alpha", f.ALPHA.shape), register("power", len(degree))
        first, last = Signal(init=1), register("last", 1)
        total = register("total", signed(f.SCORE.bits + f.MAX_SUPPORT_VECTORS.bit_length()))
        product = named(m, "rescaled", multiplier.product.shift_right(f.KERNEL.frac))
        argument = trim(self._argument, f.KERNEL.bits)
        raised = named(m, "raised", power == Mux(polynomial, degree, 1))

        m.d.sync += self.o.valid.eq(0)
        with m.FSM(name="kernel") as fsm:
            with m.State("IDLE"):
                m.d.comb += [self.i.ready.eq(1), multiplier.start.eq(self.i.valid)]
                m.d.comb += [multiplier.a.eq(given.scale), multiplier.b.eq(given.dot)]
                with m.If(self.i.valid):
                    m.d.sync += [alpha.eq(given.alpha), polynomial.eq(given.polynomial)]
                    m.d.sync += [last.eq(given.last), first.eq(given.last), power.eq(1)]
                    with m.If(first):
                        m.d.sync += total.eq(Mux(given.polynomial, bias, linear_bias))
                    m.next = "SCALE"
            self._argument_states(m, beta)
            with m.State("MULTIPLY"):
                m.d.comb += [
                    multiplier.start.eq(1),
                    multiplier.a.eq(Mux(raised, alpha, argument)),
                    multiplier.b.eq(Mux(power == 1, argument, trim(product, f.KERNEL.bits))),
                ]
                m.next = "RAISE"
                with m.If(raised):
                    m.next = "SUM"
            with m.State("RAISE"), m.If(multiplier.done):
                m.d.sync += power.eq(power + 1)
                m.next = "MULTIPLY"
            with m.State("SUM"), m.If(multiplier.done):
                m.d.sync += total.eq(total + trim(product, f.ALPHA.bits + 1))
                m.next = "IDLE"
                with m.If(last):
                    m.next = "FINISH"
            with m.State("FINISH"):
                m.d.sync += [total.eq(_clip(total, f.SCORE.bits)), self.o.valid.eq(1)]
                m.next = "IDLE"
        m.d.comb += [
            self.o.payload.eq(trim(total, f.SCORE.bits)),
            self.active.eq(self.load.valid | self.i.valid | ~fsm.ongoing("IDLE") | self.o.valid),
        ]
        return m

    def _argument_states(self, m: Module, beta: Signal) -> None:
        """Make scale·dot + beta, saturated at ±1."""
        argument, multiplier = self._argument, self._multiplier
        with m.State("SCALE"), m.If(multiplier.done):
            scaled = multiplier.product.shift_right(f.SCALE.frac)
            m.d.sync += argument.eq(_clip(scaled, len(argument) - 1))
            m.next = "ADD_BETA"
        with m.State("ADD_BETA"):
            m.d.sync += argument.eq(argument + Mux(self._polynomial, beta, 0))
            m.next = "CLIP"
        with m.State("CLIP"):
            m.d.sync += argument.eq(_clip(argument, f.KERNEL.bits))
            m.next = "MULTIPLY"


def _clip(value: Value, bits: int) -> Value:
    """Saturate to ±(2^(bits − 1) − 1), with no comparator."""
    limit = (1 << bits - 1) - 1
    high, low, negative = value[bits - 1 :], value[: bits - 1], value[-1]
    fits = Mux(negative, high.all() & low.any(), ~high.any())
    return Mux(fits, value[:bits].as_signed(), Mux(negative, -limit, limit))
