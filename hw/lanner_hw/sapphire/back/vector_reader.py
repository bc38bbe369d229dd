"""Reads the support vectors through the AXI4 port."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.bus.axi import AXI_READ, INCR
from lanner_hw.sapphire.back.ports import LOAD_WORDS, Flow, setting
from lanner_spec.sapphire.layout import BEAT_BYTES, BURST_BEATS, BURSTS_IN_FLIGHT
from lanner_spec.streams import MEMORY_ADDRESS_BITS, MEMORY_DATA_BITS

_BURST_SHIFT = exact_log2(BURST_BEATS * BEAT_BYTES)
BASE_BITS = MEMORY_ADDRESS_BITS - _BURST_SHIFT


class VectorReader(wiring.Component):
    """On `start`, streams the model's beats from `base`, which counts bursts of 256 bytes.

    Four bursts may be in flight, which hides a latency of up to 96 beats; RREADY, not a buffer,
    holds the data back. A beat with an error response still leaves on `o`, so that the count is
    kept, and pulses `fault`. There is no time-out: a slow memory only delays the result.

    A reset of the engine alone, as `abort` gives, must not break the bus's rules. So the bursts in
    flight are forgotten only on the core's reset; after any other, their beats are thrown away.
    """

    load: Flow
    start: Signal
    base: Signal
    memory: Any
    o: stream.Interface
    fault: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "start": In(1),
                "base": In(BASE_BITS),
                "memory": Out(AXI_READ),
                "o": Out(stream.Signature(MEMORY_DATA_BITS)),
                "fault": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus = self.memory
        beats = setting(m, self.load, "beats")
        low = exact_log2(BURST_BEATS)
        last_beat = (beats - 1)[: len(beats)]

        asking = Signal(reset_less=True)
        in_flight = Signal(range(BURSTS_IN_FLIGHT + 1), reset_less=True)
        burst = Signal(BASE_BITS, reset_less=True)
        length = Signal(low, reset_less=True)
        bursts_left = Signal(len(beats) - low, reset_less=True)  # after the one in `burst`
        wanted = Signal()
        m.d.comb += [
            bus.arvalid.eq(asking),
            bus.araddr.eq(Cat(Const(0, _BURST_SHIFT), burst)),
            bus.arlen.eq(length),
            bus.arsize.eq(exact_log2(BEAT_BYTES)),
            bus.arburst.eq(INCR),
        ]
        asked, got = bus.arvalid & bus.arready, bus.rvalid & bus.rready
        with m.If(asked):
            m.d.sync += [asking.eq(0), burst.eq(burst + 1), bursts_left.eq(bursts_left - 1)]
        m.d.sync += in_flight.eq(in_flight + asked - (got & bus.rlast))

        with m.FSM():
            with m.State("IDLE"), m.If(self.start):
                m.next = "SETTLE"
            with m.State("SETTLE"), m.If((in_flight == 0) & ~asking):
                m.d.sync += [burst.eq(self.base), bursts_left.eq(last_beat[low:]), wanted.eq(1)]
                m.next = "ASK"
            with m.State("ASK"), m.If((in_flight != BURSTS_IN_FLIGHT) & ~asking):
                final = bursts_left == 0
                m.d.sync += [asking.eq(1), length.eq(Mux(final, last_beat[:low], BURST_BEATS - 1))]
                with m.If(final):
                    m.next = "IDLE"
        with m.If(ResetSignal()):
            m.d.sync += [asking.eq(0), in_flight.eq(0), burst.eq(0), length.eq(0)]

        beat = Signal(MEMORY_DATA_BITS, reset_less=True)
        m.d.comb += [bus.rready.eq(self.o.ready | ~self.o.valid), self.o.payload.eq(beat)]
        with m.If(bus.rready):
            m.d.sync += self.o.valid.eq(bus.rvalid & wanted)
        with m.If(got):
            m.d.sync += beat.eq(bus.rdata)
        m.d.sync += self.fault.eq(got & wanted & bus.rresp[1])  # SLVERR or DECERR
        return m
