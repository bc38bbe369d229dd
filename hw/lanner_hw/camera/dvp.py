"""The DVP port: bytes on the camera's own clock, handed over to the core's."""

from amaranth import Array, ClockDomain, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.ports import Port
from lanner_spec.streams import CHANNEL_BITS

DEPTH = 8
BYTE = data.StructLayout({"value": CHANNEL_BITS, "line_start": 1})


class Dvp(Port):
    """`href` and `data` are sampled as `pclk` rises. `vsync` needs no clock."""

    pclk: Signal
    vsync: Signal
    href: Signal
    data: Signal


DVP = Dvp.signature(pclk=1, vsync=1, href=1, data=CHANNEL_BITS)


class DvpReceiver(wiring.Component):
    """A queue across the two clocks, whose pointers cross in Gray code.

    A camera cannot wait, so a byte that finds the queue full raises `overflow`, and no later byte
    is taken. `restart` must come from a register, with this block's reset: it resets the camera's
    side at once, which needs no `pclk`. That side takes bytes from the fourth `pclk` after it.
    """

    pclk: Signal
    href: Signal
    data: Signal
    restart: Signal
    o: stream.Interface
    overflow: Signal

    def __init__(self, *, depth: int = DEPTH) -> None:
        self._depth = depth
        pins = {"pclk": In(1), "href": In(1), "data": In(CHANNEL_BITS), "restart": In(1)}
        super().__init__(pins | {"o": Out(stream.Signature(BYTE)), "overflow": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        slots = [Signal(BYTE.size, reset_less=True, name=f"slot{n}") for n in range(self._depth)]
        bits = exact_log2(self._depth) + 1  # One more tells a full queue from an empty one.
        written, read, overflowed = Signal(bits), Signal(bits), Signal()
        m.domains += (pixel := ClockDomain("pixel", local=True, async_reset=True))
        m.d.comb += [pixel.clk.eq(self.pclk), pixel.rst.eq(self.restart)]  # type: ignore[attr-defined]
        self._write(m, slots, written, _synchronised(m, "pixel", read, "read"), overflowed)

        m.d.comb += [
            self.overflow.eq(_synchronised(m, "sync", overflowed, "overflowed")),
            self.o.valid.eq(_synchronised(m, "sync", written, "written") != read),
        ]
        count = _binary(m, read, "read_count")
        m.d.comb += self.o.payload.as_value().eq(Array(slots)[count[:-1]])
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += read.eq(_gray((count + 1)[:bits]))
        return m

    def _write(
        self, m: Module, slots: list[Signal], written: Signal, read: Signal, overflowed: Signal
    ) -> None:
        # High after a restart, so that a line that has already begun shows no start.
        in_line = Signal(init=1)
        # The reset may end at any moment, so nothing else moves for two cycles after it.
        released, offered = Signal(2), Signal()
        m.d.pixel += released.eq(released << 1 | 1)
        m.d.comb += offered.eq(self.href & released[-1])
        with m.If(released[-1]):
            m.d.pixel += in_line.eq(self.href)
        count, full = _binary(m, written, "write_count"), Signal()
        m.d.comb += full.eq((written ^ read) == 0b11 << len(written) - 2)
        with m.If(offered & full):
            m.d.pixel += overflowed.eq(1)
        with m.Elif(offered & ~overflowed):
            m.d.pixel += written.eq(_gray((count + 1)[: len(written)]))
            for number, slot in enumerate(slots):
                with m.If(count[:-1] == number):
                    m.d.pixel += slot.eq(self.data | ~in_line << CHANNEL_BITS)


def _synchronised(m: Module, domain: str, value: Signal, name: str) -> Signal:
    """Through two flip-flops. At most one bit of `value` may change at a time."""
    sampled = Signal(len(value), name=f"{name}_sampled")
    settled = Signal(len(value), name=f"{name}_settled")
    m.d[domain] += [sampled.eq(value), settled.eq(sampled)]
    return settled


def _gray(count: Value) -> Value:
    return count ^ count >> 1


def _binary(m: Module, gray: Signal, name: str) -> Signal:
    count = Signal(len(gray), name=name)
    m.d.comb += [count[bit].eq(gray[bit:].xor()) for bit in range(len(gray))]
    return count
