"""The SVM's kernel unit (the paper's KFU)."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import flow
from lanner_hw.lib.serial_multiplier import SerialMultiplier
from lanner_hw.sapphire.back.ports import LOAD_WORDS, Flow, setting
from lanner_spec.sapphire import formats as f


class Kernel(wiring.Component):
    """score = Σ alpha·(scale·dot + beta)^degree + bias, over the dot products up to `last`.

    The linear machine has degree 1 and no beta. One serial multiplier does everything, since the
    lanes need far longer for a dot product: with dots of B bits, each takes
    (degree + 1)·(B + 2) + 2 cycles. The score holds after its pulse on `o`.
    """

    load: Flow
    i: stream.Interface
    o: Flow

    def __init__(self, dots: data.StructLayout) -> None:
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(stream.Signature(dots)),
                "o": Out(flow(payload=signed(f.SCORE.bits))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        given = self.i.payload
        degree, beta = setting(m, self.load, "degree"), setting(m, self.load, "beta")
        bias, linear_bias = setting(m, self.load, "bias"), setting(m, self.load, "linear_bias")
        m.submodules.multiplier = multiplier = SerialMultiplier(
            a_bits=f.ALPHA.bits, b_bits=max(len(given.dot), len(beta))
        )
        product = multiplier.product

        alpha = Signal.like(given.alpha, reset_less=True)
        polynomial, last = Signal(reset_less=True), Signal(reset_less=True)
        first, raised = Signal(init=1), Signal(len(degree), reset_less=True)
        # Two bits more than beta has: a scaled dot product that needs more saturates in any case.
        argument = Signal(signed(len(beta) + 2), reset_less=True)
        total = Signal(signed(f.SCORE.bits + f.MAX_SUPPORT_VECTORS.bit_length()), reset_less=True)
        scaled = product.shift_right(f.SCALE.frac)
        rescaled = product.shift_right(f.KERNEL.frac)
        clipped = argument[: len(beta)].as_signed()
        weighing = raised == Mux(polynomial, degree, 1)

        m.d.sync += self.o.valid.eq(0)
        m.d.comb += self.o.payload.eq(total[: f.SCORE.bits].as_signed())
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += [self.i.ready.eq(1), multiplier.start.eq(self.i.valid)]
                m.d.comb += [multiplier.a.eq(given.scale), multiplier.b.eq(given.dot)]
                with m.If(self.i.valid):
                    m.d.sync += [alpha.eq(given.alpha), polynomial.eq(given.polynomial)]
                    m.d.sync += [last.eq(given.last), first.eq(given.last), raised.eq(1)]
                    with m.If(first):
                        m.d.sync += total.eq(Mux(given.polynomial, bias, linear_bias))
                    m.next = "SCALE"
            with m.State("SCALE"), m.If(multiplier.done):
                m.d.sync += argument.eq(_clip(scaled, len(argument) - 1))
                m.next = "SHIFT"
            with m.State("SHIFT"):
                m.d.sync += argument.eq(argument + Mux(polynomial, beta, 0))
                m.next = "CLIP"
            with m.State("CLIP"):
                m.d.sync += argument.eq(_clip(argument, len(beta)))
                m.next = "START"
            with m.State("START"):
                m.d.comb += [
                    multiplier.start.eq(1),
                    multiplier.a.eq(Mux(weighing, alpha, clipped)),
                    multiplier.b.eq(Mux(raised == 1, clipped, rescaled[: len(beta)].as_signed())),
                ]
                m.next = "RAISE"
                with m.If(weighing):
                    m.next = "SUM"
            with m.State("RAISE"), m.If(multiplier.done):
                m.d.sync += raised.eq(raised + 1)
                m.next = "START"
            with m.State("SUM"), m.If(multiplier.done):
                m.d.sync += total.eq(total + rescaled[: f.ALPHA.bits + 1].as_signed())
                m.next = "IDLE"
                with m.If(last):
                    m.next = "FINISH"
            with m.State("FINISH"):
                m.d.sync += [total.eq(_clip(total, f.SCORE.bits)), self.o.valid.eq(1)]
                m.next = "IDLE"
        return m


def _clip(value: Value, bits: int) -> Value:
    """Saturate to ±(2^(bits − 1) − 1), with no comparator."""
    limit = (1 << bits - 1) - 1
    high, low, negative = value[bits - 1 :], value[: bits - 1], value[-1]
    fits = Mux(negative, high.all() & low.any(), ~high.any())
    return Mux(fits, value[:bits].as_signed(), Mux(negative, -limit, limit))
