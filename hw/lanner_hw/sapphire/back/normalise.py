"""The N-block: scale each descriptor to a set length, clip, and perhaps repeat."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.square_root import SquareRoot
from lanner_hw.sapphire.back.loading import setting
from lanner_hw.sapphire.back.rescale import ELEMENT, Rescale
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_hw.sapphire.ports import HANDSHAKE, LOAD_WORDS, Handshake, Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_formats import POOLED
from lanner_spec.sapphire.layout import POSITION_VALUES


class Normalise(wiring.Component):
    """x = min(255, v·unit/‖v‖), once or several times; then the extra values, and zeros.

    v is the pooled descriptor or, if asked, its square roots, which take 12 cycles each as they
    come in. The colours and the position follow it on `i`; those that the model wants are kept as
    they are. A pass reads v twice. For D elements the last takes about 2·D + 40 cycles, and an
    earlier one, which writes back, 5·D + 40.

    A descriptor leaves on `o` without a pause, once `room` promises space for it. `end` follows a
    frame's last descriptor, and nothing more comes in until it is taken.
    """

    load: Records
    i: stream.Interface
    room: Signal
    o: Records
    end: Handshake
    busy: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._dimensions = build.max_dimensions
        self._ram, self._rescale = RamGrid(Banks.of(build).pooled), Rescale(build)
        self._root = SquareRoot(root_bits=f.ROOT.bits)
        self._index = Signal(range(build.max_dimensions + POSITION_VALUES), name="index")
        self._read, self._write = Signal(name="read"), Signal(name="write")
        self._sending = Signal(name="sending")
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(stream.Signature(DESCRIPTOR)),
                "room": In(1),
                "o": Out(Records.signature(payload=ELEMENT)),
                "end": Out(HANDSHAKE),
                "busy": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, index = Module(), self._index
        m.submodules.ram = ram = self._ram
        m.submodules.root, m.submodules.rescale = self._root, self._rescale
        last_element = setting(m, self.load, "last_element", below=self._dimensions)
        last_value = setting(m, self.load, "last_value", below=self._dimensions)
        extra = named(m, "extra", index > last_element)
        unwanted = named(m, "unwanted", index > last_value)
        last_sent = last_value | f.DIMENSION_STEP - 1
        at_last = named(m, "at_last", index == Mux(self._sending, last_sent, last_element))
        m.d.comb += [
            ram.en.eq((self._read | self._write) & ~unwanted),
            ram.we.eq(self._write),
            ram.addr.eq(index),
            self._root.radicand.eq(self.i.payload.value.shift_left(2 * f.ROOT.frac)),
        ]
        self._connect_rescale(m, extra, unwanted, at_last)

        rooting = named(m, "rooting", setting(m, self.load, "root") & ~extra)
        last_pass, waiting = setting(m, self.load, "last_pass"), Signal()
        with m.FSM(name="normalise") as fsm:
            self._input_states(m, rooting, waiting)
            self._pass_states(m, last_pass, at_last, waiting)
        taking = fsm.ongoing("FILL") | fsm.ongoing("ROOT")
        m.d.comb += [
            self.busy.eq(~taking & ~waiting & ~self.end.valid),
            self.active.eq(self.load.valid | ~waiting),
        ]
        return m

    def _connect_rescale(self, m: Module, extra: Signal, padding: Signal, last: Signal) -> None:
        """Give it what is read, and the OR of the pooled values that were written."""
        rescale, peak = self._rescale, Signal(POOLED.shape)
        with m.If(rescale.start):
            m.d.sync += peak.eq(0)
        with m.Elif(self._write & ~extra):
            m.d.sync += peak.eq(peak | self._ram.wdata)
        p = Pipeline(m, "reads", self._read)
        p.stage(extra=extra, padding=padding, last=last)
        m.d.comb += [
            rescale.peak.eq(peak),
            rescale.unit.eq(setting(m, self.load, "unit")),
            rescale.i.valid.eq(p.valid),
            rescale.i.payload.value.eq(self._ram.rdata),
            rescale.i.payload.extra.eq(p["extra"]),
            rescale.i.payload.padding.eq(p["padding"]),
            rescale.i.payload.last.eq(p["last"]),
            self.o.valid.eq(rescale.o.valid & self._sending),
            self.o.payload.eq(rescale.o.payload),
        ]

    def _store(self, m: Module) -> None:
        m.d.comb += self._write.eq(1)
        m.d.sync += self._index.eq(self._index + 1)

    def _input_states(self, m: Module, rooting: Signal, waiting: Signal) -> None:
        """Store a descriptor, or pass a frame's end on."""
        beat, root = self.i.payload, self._root
        with m.State("FILL"):
            m.d.comb += [self.i.ready.eq(1), waiting.eq(~self.i.valid)]
            m.d.comb += self._ram.wdata.eq(beat.value)
            with m.If(self.i.valid & beat.frame_end):
                m.next = "END"
            with m.Elif(self.i.valid & rooting):
                m.d.comb += root.start.eq(1)
                m.next = "ROOT"
            with m.Elif(self.i.valid):
                self._store(m)
                with m.If(beat.last):
                    m.next = "START"
        with m.State("ROOT"):
            m.d.comb += self._ram.wdata.eq(root.root)
            with m.If(root.done):
                self._store(m)
                m.next = "FILL"
        with m.State("END"):
            m.d.comb += [self.end.valid.eq(1), waiting.eq(~self.end.ready)]
            with m.If(self.end.ready):
                m.next = "FILL"

    def _pass_states(self, m: Module, last_pass: Signal, at_last: Signal, waiting: Signal) -> None:
        """Measure the descriptor; then send it scaled or, for a further pass, write it back."""
        rescale, index, passes = self._rescale, self._index, Signal.like(last_pass, name="passes")
        with m.State("START"):
            m.d.comb += rescale.start.eq(1)
            m.d.sync += index.eq(0)
            m.next = "READ"
        with m.State("READ"):
            m.d.comb += self._read.eq(1)
            m.d.sync += index.eq(Mux(at_last, 0, index + 1))
            with m.If(at_last):
                m.next = "DRAIN"
        with m.State("DRAIN"):
            with m.If(rescale.measured & (passes == last_pass)):
                m.d.sync += passes.eq(0)
                m.next = "AWAIT_ROOM"
            with m.Elif(rescale.measured):
                m.d.sync += passes.eq(passes + 1)
                m.next = "REREAD"
            with m.If(self.o.valid & self.o.payload.last):
                m.d.sync += self._sending.eq(0)
                m.next = "FILL"
        with m.State("AWAIT_ROOM"):
            m.d.comb += waiting.eq(~self.room)
            with m.If(self.room):
                m.d.sync += self._sending.eq(1)
                m.next = "READ"
        with m.State("REREAD"):
            m.d.comb += self._read.eq(1)
            m.next = "WRITE_BACK"
        with m.State("WRITE_BACK"):
            m.d.comb += self._ram.wdata.eq(rescale.o.payload.value)
            with m.If(rescale.o.valid):
                self._store(m)
                m.next = "REREAD"
                with m.If(at_last):
                    m.next = "START"
