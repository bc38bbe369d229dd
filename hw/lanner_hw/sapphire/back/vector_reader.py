"""Reads the support vectors through the AXI4 port."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.bus.axi import (
    AXI_READ,
    INCR,
    NON_CACHEABLE_BUFFERABLE,
    UNPRIVILEGED_NON_SECURE_DATA,
    AxiRead,
)
from lanner_hw.lib.idioms import named, register
from lanner_hw.sapphire.back.loading import setting
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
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
    flight are forgotten only on `core_reset`; after any other reset, their beats are thrown away.
    """

    load: Records
    core_reset: Signal
    start: Signal
    base: Signal
    memory: AxiRead
    o: stream.Interface
    fault: Signal
    active: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "core_reset": In(1),
                "start": In(1),
                "base": In(BASE_BITS),
                "memory": Out(AXI_READ),
                "o": Out(stream.Signature(MEMORY_DATA_BITS)),
                "fault": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, bus = Module(), self.memory
        received, wanted = named(m, "received", bus.rvalid & bus.rready), Signal()
        requesting = self._request(m, received & bus.rlast, wanted)

        beat = register("beat", MEMORY_DATA_BITS)
        m.d.comb += [bus.rready.eq(self.o.ready | ~self.o.valid), self.o.payload.eq(beat)]
        with m.If(bus.rready):
            m.d.sync += self.o.valid.eq(bus.rvalid & wanted)
        with m.If(received):
            m.d.sync += beat.eq(bus.rdata)
        m.d.sync += self.fault.eq(received & wanted & bus.rresp[1])  # SLVERR or DECERR
        receiving = bus.rvalid | self.o.valid | self.fault
        m.d.comb += self.active.eq(self.load.valid | requesting | receiving)
        return m

    def _request(self, m: Module, burst_ends: Value, wanted: Signal) -> Value:
        """Ask for the bursts, and set `wanted` once no stale one is left. Returns whether busy."""
        bus, low = self.memory, exact_log2(BURST_BEATS)
        last_beat = setting(m, self.load, "last_beat")
        # These outlast the engine's own reset.
        asking = Signal(reset_less=True)
        in_flight = Signal(range(BURSTS_IN_FLIGHT + 1), reset_less=True)
        burst = Signal(BASE_BITS, reset_less=True)
        length = Signal(low, reset_less=True)
        bursts_left = register("bursts_left", len(last_beat) - low)  # after the one in `burst`
        m.d.comb += [
            bus.arvalid.eq(asking),
            bus.araddr.eq(Cat(Const(0, _BURST_SHIFT), burst)),
            bus.arlen.eq(length),
            bus.arsize.eq(exact_log2(BEAT_BYTES)),
            bus.arburst.eq(INCR),
            bus.arcache.eq(NON_CACHEABLE_BUFFERABLE),
            bus.arprot.eq(UNPRIVILEGED_NON_SECURE_DATA),
        ]
        asked, final = named(m, "asked", asking & bus.arready), named(m, "last", bursts_left == 0)
        with m.If(asked):
            m.d.sync += [asking.eq(0), burst.eq(burst + 1), bursts_left.eq(bursts_left - 1)]
        m.d.sync += in_flight.eq(in_flight + asked - burst_ends)

        with m.FSM(name="reader") as fsm:
            with m.State("IDLE"), m.If(self.start):
                m.next = "SETTLE"
            with m.State("SETTLE"), m.If((in_flight == 0) & ~asking):
                m.d.sync += [burst.eq(self.base), bursts_left.eq(last_beat[low:]), wanted.eq(1)]
                m.next = "ASK"
            with m.State("ASK"), m.If((in_flight != BURSTS_IN_FLIGHT) & ~asking):
                m.d.sync += [asking.eq(1), length.eq(Mux(final, last_beat[:low], BURST_BEATS - 1))]
                with m.If(final):
                    m.next = "IDLE"
        with m.If(self.core_reset):
            m.d.sync += [asking.eq(0), in_flight.eq(0), burst.eq(0), length.eq(0)]
        return self.core_reset | self.start | asking | ~fsm.ongoing("IDLE")
