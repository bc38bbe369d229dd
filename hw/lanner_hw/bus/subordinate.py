"""AXI4-Lite, turned into one plain access at a time."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.bus.axi import AXI_LITE, OKAY, SLVERR, AxiLite
from lanner_hw.lib.ports import Port
from lanner_spec.streams import REGISTER_ADDRESS_BITS, WORD_BITS, WORD_BYTES

BYTE_ADDRESS_BITS = exact_log2(WORD_BYTES)
WORD_ADDRESS_BITS = REGISTER_ADDRESS_BITS - BYTE_ADDRESS_BITS


class Write(Port):
    """A write is held until `ready`, with which `refused` counts. Addresses count words."""

    valid: Signal
    address: Signal
    data: Signal
    strobe: Signal
    ready: Signal
    refused: Signal


WRITE = Write.signature(
    valid=Out(1),
    address=Out(WORD_ADDRESS_BITS),
    data=Out(WORD_BITS),
    strobe=Out(WORD_BYTES),
    ready=In(1),
    refused=In(1),
)


class Read(Port):
    """A read is answered in the cycle in which it is valid."""

    valid: Signal
    address: Signal
    data: Signal
    refused: Signal


READ = Read.signature(
    valid=Out(1), address=Out(WORD_ADDRESS_BITS), data=In(WORD_BITS), refused=In(1)
)


class Subordinate(wiring.Component):
    """An AXI4-Lite subordinate with no path from the bus's inputs to its outputs.

    Address and data may come in either order. A refused access is answered with SLVERR. A read or
    a write takes 2 cycles, more if the write has to wait for `ready`. Requests are taken only
    while it is `open`, and passed on only while it is `serving`.
    """

    bus: AxiLite
    write: Write
    read: Read
    open: Signal
    serving: Signal
    active: Signal

    def __init__(self) -> None:
        super().__init__(
            {"bus": In(AXI_LITE), "write": Out(WRITE), "read": Out(READ)}
            | {"open": In(1), "serving": In(1), "active": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, held = self.bus, Cat(self._writes(m), self._reads(m))
        valid = Cat(bus.awvalid, bus.wvalid, bus.bvalid, bus.arvalid, bus.rvalid)
        m.d.comb += self.active.eq(valid.any() | held.any())
        return m

    def _writes(self, m: Module) -> Value:
        """Returns whether any part of a request is held."""
        bus, write = self.bus, self.write
        has_address, has_data = Signal(), Signal()
        address = Signal.like(write.address, name="held_write_address")
        data = Signal.like(write.data, name="held_data")
        strobe = Signal.like(write.strobe, name="held_strobe")
        m.d.comb += [
            bus.awready.eq(self.open & ~has_address),
            bus.wready.eq(self.open & ~has_data),
            write.valid.eq(has_address & has_data & ~bus.bvalid & self.serving),
            write.address.eq(address),
            write.data.eq(data),
            write.strobe.eq(strobe),
        ]
        with m.If(bus.awvalid & bus.awready):
            m.d.sync += [has_address.eq(1), address.eq(bus.awaddr[BYTE_ADDRESS_BITS:])]
        with m.If(bus.wvalid & bus.wready):
            m.d.sync += [has_data.eq(1), data.eq(bus.wdata), strobe.eq(bus.wstrb)]
        with m.If(write.valid & write.ready):
            m.d.sync += [has_address.eq(0), has_data.eq(0), bus.bvalid.eq(1)]
            m.d.sync += bus.bresp.eq(Mux(write.refused, SLVERR, OKAY))
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        return has_address | has_data

    def _reads(self, m: Module) -> Value:
        """Returns whether a request is held."""
        bus, read = self.bus, self.read
        has_address = Signal(name="has_read_address")
        address = Signal.like(read.address, name="held_read_address")
        m.d.comb += [
            bus.arready.eq(self.open & ~has_address),
            read.valid.eq(has_address & ~bus.rvalid & self.serving),
            read.address.eq(address),
        ]
        with m.If(bus.arvalid & bus.arready):
            m.d.sync += [has_address.eq(1), address.eq(bus.araddr[BYTE_ADDRESS_BITS:])]
        with m.If(read.valid):
            m.d.sync += [has_address.eq(0), bus.rvalid.eq(1), bus.rdata.eq(read.data)]
            m.d.sync += bus.rresp.eq(Mux(read.refused, SLVERR, OKAY))
        with m.Elif(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        return has_address
