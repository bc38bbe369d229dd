"""The checksum that stands for a stage's values when there is no trace."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_spec.sapphire.front_formats import CHECKSUM_HALF


class Checksum(wiring.Component):
    """Fletcher's sums modulo 2^16, the sum of sums above, of values folded to 16 bits by XOR.

    One value per cycle; `total` follows two cycles later. `clear` wins over a value.
    """

    valid: Signal
    value: Signal
    clear: Signal
    total: Signal

    def __init__(self, bits: int) -> None:
        super().__init__(
            {"valid": In(1), "value": In(bits), "clear": In(1), "total": Out(2 * CHECKSUM_HALF)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        low, high, added = Signal(CHECKSUM_HALF), Signal(CHECKSUM_HALF), Signal()
        m.d.sync += added.eq(self.valid & ~self.clear)
        m.d.comb += self.total.eq(Cat(low, high))
        with m.If(self.valid):
            m.d.sync += low.eq(low + (self.value ^ (self.value >> CHECKSUM_HALF)))
        with m.If(added):
            m.d.sync += high.eq(high + low)
        with m.If(self.clear):
            m.d.sync += [low.eq(0), high.eq(0)]
        return m
