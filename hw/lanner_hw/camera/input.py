"""The camera input: its registers, its blocks, and the wires between them."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Member, Out

from lanner_hw.bus.framer import BEAT
from lanner_hw.bus.registers import ACCESS, Access, Registers, addresses
from lanner_hw.camera.change_gate import ChangeGate
from lanner_hw.camera.dvp import DVP, Dvp, DvpReceiver
from lanner_hw.camera.ports import RGB_PIXEL, SIZE
from lanner_hw.camera.schedule import Schedule
from lanner_hw.camera.shaper import Shaper
from lanner_hw.camera.vsync import ANNOUNCEMENT, Announcement
from lanner_hw.lib.banks import Banks
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ram_fifo import RamFifo
from lanner_spec.build import Build
from lanner_spec.camera import Source
from lanner_spec.registers import Kind, shell_fields
from lanner_spec.streams import PIXEL_BITS


@dataclass(frozen=True)
class _Reception:
    """What the two sources share about the frame that is coming."""

    turned_away: Value
    begun: Value
    """Its first pixel has come."""
    cut_short: Signal
    """The next frame has started."""
    overflow: Signal


class CameraInput(wiring.Component):
    """source - shaper - change gate and buffer - `o`

    A frame that the buffer holds goes to the engine only once it is whole, and has changed. A
    larger one goes as it comes: it needs the engine idle, and if it fails it is ended by a spoiled
    beat. `again` asks for the last answer once more. Nothing is taken unless `ready`.
    """

    access: Access
    clear: Signal
    i: stream.Interface
    dvp: Dvp
    announcement: Announcement
    size: data.View
    sensor: data.View
    ready: Signal
    hold: Signal
    loaded: Signal
    cancel: Signal
    """The model or its size is changing."""
    busy: Signal
    o: stream.Interface
    again: Signal
    repeated: Signal
    in_use: Signal
    needs_engine: Signal
    has_error: Signal
    idle: Signal
    active: Signal

    def __init__(self, build: Build) -> None:
        self._build = build
        every = shell_fields(build).items()
        self._fields = {name: field for name, field in every if field.group in ("camera", "gate")}
        members: dict[str, Member] = {"access": In(ACCESS), "i": In(stream.Signature(BEAT))}
        if build.dvp:
            members |= {"dvp": In(DVP), "announcement": In(ANNOUNCEMENT)}
        inputs = ("clear", "ready", "hold", "loaded", "cancel", "busy", "repeated")
        outputs = ("again", "in_use", "needs_engine", "has_error", "idle", "active")
        members |= {"size": In(SIZE), "sensor": Out(SIZE), "o": Out(stream.Signature(BEAT))}
        super().__init__(members | dict.fromkeys(inputs, In(1)) | dict.fromkeys(outputs, Out(1)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._regs = regs = Registers(self._fields)
        self._schedule = schedule = Schedule()
        self._shaper = shaper = Shaper(scaled_side=self._build.scaled_side)
        counting = named(m, "counting", regs.active | regs["camera.dropped"].any())
        add_block(m, platform, "registers", regs, active=counting)
        add_block(m, platform, "schedule", schedule, active=schedule.active)
        add_block(m, platform, "shaper", shaper, active=shaper.active, reset=schedule.restart)
        wiring.connect(m, wiring.flipped(self.access), regs.access)
        shape = {"format": shaper.format, "sensor": shaper.sensor}
        for name, view in (shape | {"origin": shaper.origin, "crop": shaper.crop}).items():
            m.d.comb += [view[part].eq(regs[f"camera.{name}.{part}"]) for part, _ in view.shape()]
        m.d.comb += [
            shaper.size.eq(self.size),
            self.sensor.eq(shaper.sensor),
            regs.clear.eq(self.clear),
        ]

        self._take_frames(m, platform)
        whole = named(m, "whole", ~(shaper.o.payload.frame_end & schedule.receiving))
        taking = named(m, "taking", (schedule.receiving | schedule.draining) & whole)
        gate_ready, gate_fit, gate_done = self._add_gate(m, platform, taking)
        passed = self._pass_frames(m, platform, taking, gate_ready)
        self._count_frames(m)
        fit = named(m, "fit", shaper.fit & gate_fit)
        errors = Cat(regs.kept(f"camera.error.{name}") for name in ("shape", "settings"))
        m.d.comb += [
            schedule.usable.eq(self.loaded & fit),
            schedule.hold.eq(self.hold),
            schedule.complete.eq(shaper.complete),
            schedule.drained.eq(passed & gate_done),
            schedule.repeated.eq(self.repeated),
            regs["camera.error.settings"].eq(schedule.refused & self.loaded),
            self.has_error.eq(errors.any()),
            self.again.eq(schedule.repeating & ~self.busy),
            self.in_use.eq((regs["camera.control.source"] != Source.DIRECT.value) | ~schedule.idle),
            self.idle.eq(schedule.idle & ~schedule.announced & ~counting),
            self.active.eq(~self.idle | self.i.valid),
        ]
        return m

    def _take_frames(self, m: Module, platform: object) -> None:
        """From the chosen source to the shaper. What is not received is thrown away."""
        regs, schedule, shaper = self._regs, self._schedule, self._shaper
        turned_away = named(
            m, "turned_away", schedule.passed_over | schedule.missed | schedule.refused
        )
        begun, cut_short, overflow = Signal(), Signal(), Signal()
        arriving = named(m, "arriving", shaper.beats.valid | shaper.bytes.valid)
        with m.If(schedule.restart):
            m.d.sync += begun.eq(0)
        with m.Elif(arriving & ~begun):
            m.d.sync += begun.eq(1)
        reception = _Reception(turned_away, begun, cut_short, overflow)
        self._take_stream(m, reception)
        if self._build.dvp:
            self._take_dvp(m, platform, reception)

        settings = (field for field in self._fields.values() if field.kind is Kind.SETTING)
        changing = (
            self.access.write
            & ~self.access.restore
            & addresses(self.access.write_address, settings)
        )
        behind = arriving & ~begun & self.needs_engine & self.busy & ~schedule.can_wait
        misshapen = named(
            m, "misshapen", schedule.receiving & ~shaper.complete & (shaper.misshapen | cut_short)
        )
        m.d.comb += [
            schedule.cancel.eq(self.cancel | changing),
            schedule.fault.eq(misshapen | overflow | behind),
            regs["camera.error.shape"].eq(misshapen),
        ]

    def _chosen(self, source: Source) -> Value:
        return self.ready & (self._regs["camera.control.source"] == source.value)

    def _take_stream(self, m: Module, frame: _Reception) -> None:
        """A frame is announced by its first pixel."""
        schedule, shaper, beat = self._schedule, self._shaper, self.i.payload
        # TUSER may be unknown while TVALID is low, and TREADY must not follow it then.
        starting = named(m, "starting", self.i.valid & beat.first)
        with m.If(named(m, "from_stream", self._chosen(Source.STREAM))):
            next_frame = named(m, "next_frame", starting & frame.begun)
            m.d.comb += schedule.announced.eq(starting)
            m.d.comb += schedule.can_wait.eq(~self._regs["camera.control.live"])
            with m.If(schedule.receiving):
                m.d.comb += [
                    shaper.beats.valid.eq(self.i.valid & ~next_frame),
                    self.i.ready.eq(shaper.beats.ready & ~next_frame),
                    frame.cut_short.eq(next_frame & shaper.starved),
                ]
            with m.Else():
                m.d.comb += self.i.ready.eq(~starting | frame.turned_away)
        m.d.comb += shaper.beats.payload.eq(beat)

    def _take_dvp(self, m: Module, platform: object, frame: _Reception) -> None:
        """A frame is announced by VSYNC."""
        schedule, shaper, announcement = self._schedule, self._shaper, self.announcement
        receiver = DvpReceiver()
        add_block(m, platform, "dvp", receiver, active=schedule.receiving, reset=schedule.restart)
        # A twin of `schedule.restart`, so that no net resets some flip-flops at once and others
        # at a clock's edge, which linters object to.
        pixel_side_reset = Signal()
        m.d.sync += pixel_side_reset.eq(schedule.accepted)
        from_dvp = named(m, "from_dvp", self._chosen(Source.DVP))
        m.d.comb += [
            receiver.pclk.eq(self.dvp.pclk),
            receiver.href.eq(self.dvp.href),
            receiver.data.eq(self.dvp.data),
            receiver.restart.eq(pixel_side_reset),
            receiver.o.ready.eq(shaper.bytes.ready & schedule.receiving),
            shaper.bytes.payload.eq(receiver.o.payload),
            announcement.listening.eq(self.ready),
            announcement.vsync_low.eq(self._regs["camera.control.vsync_low"]),
            announcement.taken.eq(Mux(from_dvp, frame.turned_away | schedule.accepted, self.ready)),
        ]
        with m.If(from_dvp):
            m.d.comb += schedule.announced.eq(announcement.pending)
            with m.If(schedule.receiving):
                m.d.comb += [
                    shaper.bytes.valid.eq(receiver.o.valid),
                    frame.cut_short.eq(announcement.pending),
                    frame.overflow.eq(receiver.overflow),
                ]

    def _add_gate(self, m: Module, platform: object, taking: Value) -> tuple[Value, Value, Value]:
        """Decide whether the frame is computed. Returns the gate's `ready`, `fit` and `done`."""
        regs, schedule, scaled = self._regs, self._schedule, self._shaper.o
        if not self._build.change_gate:
            m.d.comb += schedule.computed.eq(1)
            return Const(1), Const(1), Const(1)
        gate = ChangeGate()
        add_block(m, platform, "gate", gate, active=gate.active, reset=schedule.restart)
        off = named(m, "gate_off", ~regs["gate.control.enable"])
        repeats_left, half = regs.kept("gate.state.repeats_left"), regs.kept("gate.state.half")
        m.d.comb += [
            gate.i.valid.eq(scaled.valid & scaled.ready & taking & ~off),
            gate.i.payload.eq(scaled.payload),
            gate.size.eq(self.size),
            gate.threshold.eq(regs["gate.control.threshold"]),
            gate.reference.eq(half),
            gate.compare.eq(repeats_left.any()),
            schedule.computed.eq(~gate.compare | gate.changed & schedule.buffered),
        ]
        with m.If(schedule.cancel):
            m.d.comb += regs.update("gate.state.repeats_left", 0)
        with m.Elif(schedule.decided & schedule.computed & ~off):
            m.d.comb += regs.update("gate.state.repeats_left", regs["gate.control.refresh"] - 1)
            m.d.comb += regs.update("gate.state.half", ~half)
        with m.Elif(schedule.decided & ~off):
            m.d.comb += regs.update(
                "gate.state.repeats_left", Mux(gate.changed, 0, repeats_left - 1)
            )
        return gate.i.ready, gate.fit | off, gate.done | off

    def _pass_frames(self, m: Module, platform: object, taking: Value, gate_ready: Value) -> Value:
        """From the shaper to the engine. Returns whether the frame has left the shaper."""
        schedule, scaled, out = self._schedule, self._shaper.o, self.o
        pixel = RGB_PIXEL(Signal(RGB_PIXEL.size, name="pixel"))
        passed, open_frame = Signal(), Signal()
        offered = named(m, "offered", scaled.valid & taking & gate_ready)
        as_it_comes = named(m, "as_it_comes", ~schedule.buffered & schedule.computed)
        m.d.comb += [
            self.needs_engine.eq(as_it_comes & (schedule.receiving | schedule.draining)),
            scaled.ready.eq(taking & gate_ready & (out.ready | ~as_it_comes)),
            out.valid.eq(offered & as_it_comes & ~schedule.fault),
            pixel.eq(scaled.payload),
            out.payload.rgb.eq(pixel.as_value()[:PIXEL_BITS]),
            out.payload.first.eq(~open_frame),
            out.payload.last.eq(pixel.line_end),
            schedule.sent.eq(~open_frame),
        ]
        if side := self._build.buffer_side:
            store = self._build.frame_buffer
            buffer = RamFifo(RGB_PIXEL, store.depth, ram=Banks(store))
            moving = buffer.i.valid | buffer.o.ready | buffer.level.any() & ~buffer.o.valid
            add_block(m, platform, "buffer", buffer, active=moving, reset=schedule.restart)
            m.d.comb += [
                schedule.buffered.eq((self.size.width <= side) & (self.size.height <= side)),
                buffer.i.valid.eq(offered & schedule.buffered),
                buffer.i.payload.eq(scaled.payload),
            ]
            with m.If(schedule.sending):
                m.d.comb += [out.valid.eq(buffer.o.valid), buffer.o.ready.eq(out.ready)]
                m.d.comb += pixel.eq(buffer.o.payload)
                # After its last pixel the buffer is empty.
                m.d.comb += schedule.sent.eq(~buffer.o.valid & (buffer.level == 0))
        with m.If(schedule.spoiling):
            m.d.comb += [out.valid.eq(open_frame), out.payload.spoiled.eq(1)]
        with m.If(out.valid & out.ready):
            m.d.sync += open_frame.eq(~schedule.spoiling & ~pixel.frame_end)
        with m.If(schedule.restart):
            m.d.sync += passed.eq(0)
        with m.Elif(scaled.valid & scaled.ready & scaled.payload.frame_end):
            m.d.sync += passed.eq(1)
        return passed

    def _count_frames(self, m: Module) -> None:
        regs, schedule = self._regs, self._schedule
        skips_left = regs.kept("camera.skips_left")
        lost = schedule.missed | schedule.refused
        m.d.comb += schedule.due.eq(skips_left == 0)
        m.d.comb += regs["camera.dropped"].eq(lost + schedule.abandoned)
        with m.If(schedule.accepted):
            m.d.comb += regs.update("camera.skips_left", regs["camera.control.skip"])
        with m.Elif(schedule.passed_over):
            m.d.comb += regs.update("camera.skips_left", skips_left - 1)
