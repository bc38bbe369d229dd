"""The AXI interfaces, each as its manager or transmitter sees it."""

from amaranth import Signal
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.ports import Port
from lanner_spec.streams import (
    MEMORY_ADDRESS_BITS,
    MEMORY_DATA_BITS,
    PIXEL_BITS,
    REGISTER_ADDRESS_BITS,
    WORD_BITS,
    WORD_BYTES,
)

OKAY, SLVERR = 0b00, 0b10
INCR = 0b01
NON_CACHEABLE_BUFFERABLE = 0b0011
"""ARCACHE: normal memory, so an interconnect may split, merge or resize the bursts."""
UNPRIVILEGED_NON_SECURE_DATA = 0b010
"""ARPROT: the least rights that an access can ask for."""


class AxiLite(Port):
    """AXI4-Lite."""

    awaddr: Signal
    awprot: Signal
    awvalid: Signal
    awready: Signal
    wdata: Signal
    wstrb: Signal
    wvalid: Signal
    wready: Signal
    bresp: Signal
    bvalid: Signal
    bready: Signal
    araddr: Signal
    arprot: Signal
    arvalid: Signal
    arready: Signal
    rdata: Signal
    rresp: Signal
    rvalid: Signal
    rready: Signal


AXI_LITE = AxiLite.signature(
    awaddr=Out(REGISTER_ADDRESS_BITS),
    awprot=Out(3),
    awvalid=Out(1),
    awready=In(1),
    wdata=Out(WORD_BITS),
    wstrb=Out(WORD_BYTES),
    wvalid=Out(1),
    wready=In(1),
    bresp=In(2),
    bvalid=In(1),
    bready=Out(1),
    araddr=Out(REGISTER_ADDRESS_BITS),
    arprot=Out(3),
    arvalid=Out(1),
    arready=In(1),
    rdata=In(WORD_BITS),
    rresp=In(2),
    rvalid=In(1),
    rready=Out(1),
)


class AxiVideo(Port):
    """AXI4-Stream, where TUSER starts a frame and TLAST ends a line."""

    tdata: Signal
    tuser: Signal
    tlast: Signal
    tvalid: Signal
    tready: Signal


AXI_VIDEO = AxiVideo.signature(
    tdata=Out(PIXEL_BITS), tuser=Out(1), tlast=Out(1), tvalid=Out(1), tready=In(1)
)


class AxiPackets(Port):
    """AXI4-Stream, where TLAST ends a packet."""

    tdata: Signal
    tlast: Signal
    tvalid: Signal
    tready: Signal


AXI_PACKETS = AxiPackets.signature(tdata=Out(WORD_BITS), tlast=Out(1), tvalid=Out(1), tready=In(1))


class AxiRead(Port):
    """The read channels of AXI4."""

    arid: Signal
    araddr: Signal
    arlen: Signal
    arsize: Signal
    arburst: Signal
    arcache: Signal
    arprot: Signal
    arvalid: Signal
    arready: Signal
    rid: Signal
    rdata: Signal
    rresp: Signal
    rlast: Signal
    rvalid: Signal
    rready: Signal


AXI_READ = AxiRead.signature(
    arid=Out(1),
    araddr=Out(MEMORY_ADDRESS_BITS),
    arlen=Out(8),
    arsize=Out(3),
    arburst=Out(2),
    arcache=Out(4),
    arprot=Out(3),
    arvalid=Out(1),
    arready=In(1),
    rid=In(1),
    rdata=In(MEMORY_DATA_BITS),
    rresp=In(2),
    rlast=In(1),
    rvalid=In(1),
    rready=Out(1),
)
