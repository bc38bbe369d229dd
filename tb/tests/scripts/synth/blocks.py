"""Small designs for the tests of the flow."""

from pathlib import Path

from amaranth import Module, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.ram import Ram

TINY = Path(__file__).with_name("tiny.lib")

FORMULAS = {
    "mixed_product": lambda a, b, c, d: a * b,
    "unsigned_product": lambda a, b, c, d: b * d,
    "signed_product": lambda a, b, c, d: a * c,
    "thin_product": lambda a, b, c, d: a * (b & 3),
    "square": lambda a, b, c, d: a * a,
    "constants": lambda a, b, c, d: a * -93 + b * 119 - 1000,
    "products": lambda a, b, c, d: a * c - b * d + c - b,
    "long_sum": lambda a, b, c, d: (d << 20) + (a << 9) + (b - c),
    "negation": lambda a, b, c, d: -a,
    "comparisons": lambda a, b, c, d: (a < c) + 2 * (b >= d) + 4 * (a > b) + 8 * (c <= -3),
    "shift": lambda a, b, c, d: (a * 64 + b) >> (d & 7),
}
OPERANDS = {"a": signed(9), "b": 8, "c": signed(6), "d": 5}


class Formulas(wiring.Component):
    """Registers each of FORMULAS when `en` is set."""

    def __init__(self):
        inputs = {name: In(shape) for name, shape in OPERANDS.items()}
        super().__init__({"en": In(1), **inputs, **dict.fromkeys(FORMULAS, Out(signed(32)))})

    def elaborate(self, platform):
        m = Module()
        with m.If(self.en):
            for name, formula in FORMULAS.items():
                m.d.sync += getattr(self, name).eq(formula(self.a, self.b, self.c, self.d))
        return m


class Accumulator(wiring.Component):
    en: In(1)
    x: In(16)
    total: Out(24)

    def elaborate(self, platform):
        m = Module()
        with m.If(self.en):
            m.d.sync += self.total.eq(self.total + self.x[:8] * self.x[8:])
        return m


class Store(wiring.Component):
    """A RAM whose words feed `mac`."""

    write: In(1)
    address: In(11)
    data: In(16)
    total: Out(24)

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = Ram(depth=2048, width=16)
        m.submodules.mac = mac = Accumulator()
        m.d.comb += [ram.en.eq(1), ram.we.eq(self.write), ram.addr.eq(self.address)]
        m.d.comb += [ram.wdata.eq(self.data), mac.x.eq(ram.rdata), self.total.eq(mac.total)]
        m.d.sync += mac.en.eq(~self.write)
        return m
