"""The N-block: scale each descriptor to a set length, clip, and perhaps repeat."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named, register
from lanner_hw.sapphire.back.double_buffer import DoubleBuffer
from lanner_hw.sapphire.back.loading import setting
from lanner_hw.sapphire.back.rescale import Rescale
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_hw.sapphire.gating import register_flags
from lanner_hw.sapphire.ports import HANDSHAKE, LOAD_WORDS, Handshake, Records, Values
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_formats import POSITION
from lanner_spec.sapphire.layout import POSITION_ELEMENTS


class Normalise(wiring.Component):
    """x = min(255, v·unit/‖v‖), once or several times; then the point's position, if asked.

    v is the pooled descriptor or, if asked, its square root. A pass reads it twice. For D elements
    the last pass takes about 2·D + 45 cycles, and an earlier one, which writes back through the
    bank's one port, 3·D + 45.

    A descriptor leaves on `o` without a pause, once `room` promises space for it. `end` follows a
    frame's last descriptor, and nothing more leaves until it is taken.
    """

    load: Records
    i: stream.Interface
    room: Signal
    o: Values
    end: Handshake
    busy: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._dimensions = build.max_dimensions
        self._buffer = DoubleBuffer(Banks.of(build).pooled)
        self._rescale = Rescale(max_dimensions=build.max_dimensions)
        self._read = Signal(name="read")
        self._index = Signal(range(build.max_dimensions), name="index")
        self._final = Signal(name="final_pass")
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(stream.Signature(DESCRIPTOR)),
                "room": In(1),
                "o": Out(Values.signature(payload=f.DESCRIPTOR.shape)),
                "end": Out(HANDSHAKE),
                "busy": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.buffer = buffer = self._buffer
        m.submodules.rescale = rescale = self._rescale
        wiring.connect(m, wiring.flipped(self.i), buffer.i)
        last_element = setting(m, self.load, "last_element", below=self._dimensions)
        at_last = named(m, "at_last", self._index == last_element)
        m.d.sync += rescale.i.valid.eq(self._read)
        m.d.comb += [
            buffer.last_element.eq(last_element),
            buffer.take_root.eq(setting(m, self.load, "root")),
            rescale.unit.eq(setting(m, self.load, "unit")),
            rescale.i.payload.value.eq(buffer.rdata),
            rescale.i.payload.last.eq(held(m, "read_last", at_last, self._read)),
        ]
        peak = self._write_back(m)
        m.d.sync += self.o.valid.eq(0)
        with m.If(rescale.o.valid & self._final):
            m.d.sync += [self.o.valid.eq(1), self.o.payload.eq(rescale.o.payload.value)]

        working, proceeding = self._sequence(m, at_last, peak)
        flag_moves = register_flags(m, [(self.busy, working)])
        m.d.comb += self.active.eq(
            self.load.valid | buffer.active | working | proceeding | self.o.valid | flag_moves
        )
        return m

    def _write_back(self, m: Module) -> Signal:
        """Store what a pass before the last gives. Returns the OR of those values."""
        buffer, scaled = self._buffer, self._rescale.o
        written, peak = (
            Signal.like(self._index, name="written"),
            register("peak", f.DESCRIPTOR.shape),
        )
        # Reads that are two cycles apart never meet their write-backs, which come five later.
        m.d.comb += [
            buffer.we.eq(scaled.valid & ~self._final),
            buffer.en.eq(self._read | buffer.we),
            buffer.addr.eq(Mux(buffer.we, written, self._index)),
            buffer.wdata.eq(scaled.payload.value),
        ]
        with m.If(self._rescale.start):
            m.d.sync += [written.eq(0), peak.eq(0)]
        with m.Elif(buffer.we):
            m.d.sync += [written.eq(written + 1), peak.eq(peak | scaled.payload.value)]
        return peak

    def _sequence(self, m: Module, at_last: Signal, peak: Signal) -> tuple[Signal, Signal]:
        """Run the passes. Returns whether the block is at work, and whether a wait is ending."""
        filled, rescale, index, final = self._buffer.o, self._rescale, self._index, self._final
        last_pass, with_position = (
            setting(m, self.load, "last_pass"),
            setting(m, self.load, "position"),
        )
        passes, position = Signal(len(last_pass)), register("point_position", 2 * POSITION.bits)
        working, proceeding, writing_back = Signal(init=1), Signal(), Signal()
        with m.FSM(name="normalise") as fsm:
            with m.State("IDLE"):
                m.d.comb += [working.eq(0), filled.ready.eq(1), rescale.start.eq(filled.valid)]
                with m.If(filled.valid):
                    m.d.sync += [position.eq(filled.payload.position), passes.eq(0), index.eq(0)]
                    m.next = "READ"
                    with m.If(filled.payload.frame_end):
                        m.next = "END"
            with m.State("READ"):
                m.d.comb += self._read.eq(1)
                m.d.sync += index.eq(index + 1)
                with m.If(at_last):
                    m.d.sync += [index.eq(0), writing_back.eq(0)]
                    m.next = "DRAIN"
                with m.Elif(writing_back):
                    m.next = "PAUSE"
            with m.State("PAUSE"):
                m.next = "READ"
            with m.State("DRAIN"):
                with m.If(rescale.measured):
                    m.d.sync += final.eq(passes == last_pass)
                    m.next = "AWAIT_ROOM"
                with m.If(rescale.o.valid & rescale.o.payload.last):
                    with m.If(~final):
                        m.next = "NEXT_PASS"
                    with m.Elif(with_position):
                        m.next = "POSITION"
                    with m.Else():
                        m.next = "IDLE"
            with m.State("AWAIT_ROOM"):
                m.d.comb += [working.eq(0), proceeding.eq(self.room | ~final)]
                with m.If(proceeding):
                    m.d.sync += writing_back.eq(~final)
                    m.next = "READ"
            with m.State("NEXT_PASS"):
                m.d.comb += rescale.start.eq(1)
                m.d.sync += passes.eq(passes + 1)
                m.next = "READ"
            with m.State("POSITION"):
                m.d.sync += [self.o.valid.eq(1), self.o.payload.eq(position[: POSITION.bits])]
                m.d.sync += [position.eq(position[POSITION.bits :]), index.eq(index + 1)]
                with m.If(index == POSITION_ELEMENTS - 1):
                    m.next = "IDLE"
            with m.State("END"):
                m.d.comb += [working.eq(0), proceeding.eq(self.end.ready), self.end.valid.eq(1)]
                with m.If(self.end.ready):
                    m.next = "IDLE"
        m.d.comb += rescale.peak.eq(Mux(fsm.ongoing("IDLE"), filled.payload.peak, peak))
        return working, proceeding
