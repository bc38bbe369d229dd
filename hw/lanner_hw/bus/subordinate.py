"""AXI4-Lite, turned into one plain access at a time."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, Signature
from amaranth.utils import exact_log2

from lanner_hw.bus.axi import AXI_LITE, OKAY, SLVERR
from lanner_spec.streams import REGISTER_ADDRESS_BITS, WORD_BITS, WORD_BYTES

BYTE_ADDRESS_BITS = exact_log2(WORD_BYTES)
WORD_ADDRESS_BITS = REGISTER_ADDRESS_BITS - BYTE_ADDRESS_BITS

WRITE = Signature(
    {
        "valid": Out(1),
        "address": Out(WORD_ADDRESS_BITS),
        "data": Out(WORD_BITS),
        "strobe": Out(WORD_BYTES),
        "ready": In(1),
        "refused": In(1),
    }
)
"""A write is held until `ready`, with which `refused` counts. Addresses count words."""

READ = Signature(
    {"valid": Out(1), "address": Out(WORD_ADDRESS_BITS), "data": In(WORD_BITS), "refused": In(1)}
)
"""A read is answered in the cycle in which it is valid."""


class Subordinate(wiring.Component):
    """An AXI4-Lite subordinate whose outputs all come from registers.

    Address and data may come in either order. A refused access is answered with SLVERR. A read or
    a write takes 2 cycles, more if the write has to wait for `ready`.
    """

    bus: Any
    write: Any
    read: Any

    def __init__(self) -> None:
        super().__init__({"bus": In(AXI_LITE), "write": Out(WRITE), "read": Out(READ)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._writes(m)
        self._reads(m)
        return m

    def _writes(self, m: Module) -> None:
        bus, write = self.bus, self.write
        has_address, has_data = Signal(), Signal()
        address = Signal.like(write.address, reset_less=True, name="held_write_address")
        data = Signal.like(write.data, reset_less=True, name="held_data")
        strobe = Signal.like(write.strobe, reset_less=True, name="held_strobe")
        m.d.comb += [
            bus.awready.eq(~has_address),
            bus.wready.eq(~has_data),
            write.valid.eq(has_address & has_data & ~bus.bvalid),
            write.address.eq(address),
            write.data.eq(data),
            write.strobe.eq(strobe),
        ]
        with m.If(bus.awvalid & ~has_address):
            m.d.sync += [has_address.eq(1), address.eq(bus.awaddr[BYTE_ADDRESS_BITS:])]
        with m.If(bus.wvalid & ~has_data):
            m.d.sync += [has_data.eq(1), data.eq(bus.wdata), strobe.eq(bus.wstrb)]
        with m.If(write.valid & write.ready):
            m.d.sync += [has_address.eq(0), has_data.eq(0), bus.bvalid.eq(1)]
            m.d.sync += bus.bresp.eq(Mux(write.refused, SLVERR, OKAY))
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)

    def _reads(self, m: Module) -> None:
        bus, read = self.bus, self.read
        has_address = Signal(name="has_read_address")
        address = Signal.like(read.address, reset_less=True, name="held_read_address")
        m.d.comb += [
            bus.arready.eq(~has_address),
            read.valid.eq(has_address & ~bus.rvalid),
            read.address.eq(address),
        ]
        with m.If(bus.arvalid & ~has_address):
            m.d.sync += [has_address.eq(1), address.eq(bus.araddr[BYTE_ADDRESS_BITS:])]
        with m.If(read.valid):
            m.d.sync += [has_address.eq(0), bus.rvalid.eq(1), bus.rdata.eq(read.data)]
            m.d.sync += bus.rresp.eq(Mux(read.refused, SLVERR, OKAY))
        with m.Elif(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
