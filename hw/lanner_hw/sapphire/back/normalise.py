"""The N-block: scale each descriptor to a set length, clip, and perhaps repeat."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.idioms import flow
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ram import Ram
from lanner_hw.lib.square_root import SquareRoot, pipeline_square_root
from lanner_hw.sapphire.back.ports import HANDSHAKE, LOAD_WORDS, Flow, Handshake, setting
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.front_formats import POOLED, POSITION
from lanner_spec.sapphire.layout import POSITION_ELEMENTS, ram_depth


class Normalise(wiring.Component):
    """x = min(255, v·unit/‖v‖), once or several times; then the point's position, if asked.

    v is the pooled descriptor or, if asked, its square root.

    One bank fills from `i` while the other is worked on. A pass shifts the descriptor so that its
    largest element has 12 bits, sums the squares, takes a root and a quotient, and scales; one
    multiplier does the squaring and the scaling. For D elements the last pass takes about 2·D + 45
    cycles, and an earlier one, which writes back through the bank's one port, 3·D + 45.

    A descriptor leaves on `o` without a pause, once `room` promises space for it. `end` follows a
    frame's last descriptor, and nothing more leaves until it is taken.
    """

    load: Flow
    i: stream.Interface
    room: Signal
    o: Flow
    end: Handshake
    busy: Signal

    def __init__(self, *, max_dimensions: int) -> None:
        self._dimensions = max_dimensions
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(stream.Signature(DESCRIPTOR)),
                "room": In(1),
                "o": Out(flow(payload=f.DESCRIPTOR.bits)),
                "end": Out(HANDSHAKE),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        last_element = setting(m, self.load, "last_element", below=self._dimensions)
        unit = setting(m, self.load, "unit")
        last_pass = setting(m, self.load, "last_pass")
        take_root = setting(m, self.load, "root")
        append_position = setting(m, self.load, "position")

        # The bank that is filling. `closed` means that it takes no more, since a descriptor or a
        # frame has ended, and `held` that the last value has also been stored.
        filling, closed, held = Signal(), Signal(), Signal()
        held_end = Signal(reset_less=True)
        filled = Signal(range(self._dimensions))
        filled_peak = Signal(POOLED.bits)
        filled_position = Signal(2 * POSITION.bits, reset_less=True)
        beat = self.i.payload
        taken = self.i.valid & ~closed & ~beat.frame_end
        m.d.comb += self.i.ready.eq(~closed)
        with m.If(self.i.valid & ~closed):
            m.d.sync += [closed.eq(beat.last | beat.frame_end), held_end.eq(beat.frame_end)]
            m.d.sync += held.eq(beat.frame_end)
        with m.If(taken & beat.last):
            m.d.sync += filled_position.eq(Cat(beat.x, beat.y))

        square = beat.value.shift_left(2 * f.ROOT.frac)
        roots = Pipeline(m, "roots", taken & take_root, square=square)
        pipeline_square_root(roots, "square", "root")
        store = Mux(take_root, roots.valid, taken)
        value = Mux(take_root, roots["root"], beat.value)
        with m.If(store):
            m.d.sync += [filled.eq(filled + 1), filled_peak.eq(filled_peak | value)]
            m.d.sync += held.eq(filled == last_element)

        # The bank that is worked on.
        read, index, written = Signal(), Signal.like(filled), Signal.like(filled)
        scaling, final, passes = Signal(), Signal(), Signal.like(last_pass)
        bit_length = Signal(range(POOLED.bits + 1), reset_less=True)
        peak = Signal(f.DESCRIPTOR.bits, reset_less=True)
        position = Signal.like(filled_position)
        root_bits = f.MANTISSA.bits + ((self._dimensions - 1).bit_length() + 1) // 2
        squares = Signal(2 * root_bits, reset_less=True)
        m.submodules.root = root = SquareRoot(root_bits=root_bits)
        m.submodules.gain = gain = Divider(denominator_bits=root_bits, quotient_bits=f.GAIN.bits)
        m.d.comb += [
            root.radicand.eq(squares),
            gain.start.eq(root.done),
            gain.numerator.eq(unit.shift_left(f.GAIN.frac)),
            gain.denominator.eq(root.root),
        ]
        depth = ram_depth(self._dimensions, POOLED.bits)
        banks = [Ram(depth=depth, width=POOLED.bits) for _ in range(2)]

        p = Pipeline(m, "elements", read, last=index == last_element)
        p.stage()
        p.stage(value=Mux(filling, banks[0].rdata, banks[1].rdata))
        mantissa = (p["value"].shift_left(f.MANTISSA.bits) >> bit_length)[: f.MANTISSA.bits]
        p.stage(mantissa=mantissa, factor=Mux(scaling, gain.quotient, mantissa))
        p.stage(product=p["mantissa"] * p["factor"])
        with m.If(p.valid & ~scaling):
            m.d.sync += squares.eq(squares + p["product"])
        near = p["product"][f.GAIN.frac :] + p["product"][f.GAIN.frac - 1]
        p.stage(clipped=Mux(near[f.DESCRIPTOR.bits :].any(), f.CLIP_LEVEL, near)[: len(peak)])
        passed = p.valid & p["last"]
        m.d.comb += root.start.eq(passed & ~scaling)

        # Reads that are two cycles apart never meet their write-backs, which come five later.
        write_back = p.valid & scaling & ~final
        with m.If(write_back):
            m.d.sync += [written.eq(written + 1), peak.eq(peak | p["clipped"])]
        m.d.sync += self.o.valid.eq(0)
        with m.If(p.valid & scaling & final):
            m.d.sync += [self.o.valid.eq(1), self.o.payload.eq(p["clipped"])]

        for number, bank in enumerate(banks):
            m.submodules[f"bank{number}"] = bank
            with m.If(filling == number):
                m.d.comb += [bank.en.eq(store), bank.we.eq(1), bank.addr.eq(filled)]
                m.d.comb += bank.wdata.eq(value)
            with m.Else():
                m.d.comb += [bank.en.eq(read | write_back), bank.we.eq(write_back)]
                m.d.comb += bank.addr.eq(Mux(write_back, written, index))
                m.d.comb += bank.wdata.eq(p["clipped"])

        def begin_pass(bits: Value) -> None:
            m.d.sync += [bit_length.eq(_bit_length(bits)), squares.eq(0), peak.eq(0)]
            m.d.sync += [scaling.eq(0), index.eq(0), written.eq(0)]
            m.next = "READ"

        with m.FSM() as fsm:
            with m.State("IDLE"), m.If(held):
                m.d.sync += [closed.eq(0), held.eq(0), filled.eq(0), filled_peak.eq(0)]
                m.d.sync += [filling.eq(~filling), position.eq(filled_position), passes.eq(0)]
                begin_pass(filled_peak)
                with m.If(held_end):
                    m.next = "END"
            with m.State("READ"):
                m.d.comb += read.eq(1)
                m.d.sync += index.eq(index + 1)
                with m.If(index == last_element):
                    m.d.sync += index.eq(0)
                    m.next = "DRAIN"
                with m.Elif(scaling & ~final):
                    m.next = "PAUSE"
            with m.State("PAUSE"):
                m.next = "READ"
            with m.State("DRAIN"):
                with m.If(gain.done):
                    m.d.sync += [scaling.eq(1), final.eq(passes == last_pass)]
                    m.next = "ROOM"
                with m.If(passed & scaling):
                    with m.If(~final):
                        m.next = "AGAIN"
                    with m.Elif(append_position):
                        m.next = "POSITION"
                    with m.Else():
                        m.next = "IDLE"
            with m.State("ROOM"), m.If(self.room | ~final):
                m.next = "READ"
            with m.State("AGAIN"):
                m.d.sync += passes.eq(passes + 1)
                begin_pass(peak)
            with m.State("POSITION"):
                m.d.sync += [self.o.valid.eq(1), self.o.payload.eq(position[: POSITION.bits])]
                m.d.sync += [position.eq(position[POSITION.bits :]), index.eq(index + 1)]
                with m.If(index == POSITION_ELEMENTS - 1):
                    m.next = "IDLE"
            with m.State("END"):
                m.d.comb += self.end.valid.eq(1)
                with m.If(self.end.ready):
                    m.next = "IDLE"
        m.d.sync += self.busy.eq(~Cat(map(fsm.ongoing, ("IDLE", "ROOM", "END"))).any())
        return m


def _bit_length(value: Value) -> Value:
    length: Value = Const(0)
    for index in range(len(value)):
        length = Mux(value[index], index + 1, length)
    return length
