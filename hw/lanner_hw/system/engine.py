"""The system's engine: SAPPHIRE and a downscaler on every frame, NeuE on those that pass."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring

from lanner_hw.bus.engine import Engine, Trace, register_port
from lanner_hw.camera.downscaler import Downscaler
from lanner_hw.camera.ports import RGB_PIXEL
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ram_fifo import RamFifo
from lanner_hw.neue.engine import NeueEngine
from lanner_hw.power.domain import add_domain
from lanner_hw.power.replay import Replay
from lanner_hw.power.switch import PowerSwitch
from lanner_hw.sapphire.engine import SapphireEngine
from lanner_hw.system.sequencer import Sequencer
from lanner_hw.system.sleep import Sleep
from lanner_spec.registers import Kind, engine_fields
from lanner_spec.system import (
    NEUE_BIT,
    SAPPHIRE_STAGES,
    SETUP_BIT,
    SETUP_FIELDS,
    SIDE_BITS,
    SystemBuild,
)


@dataclass(frozen=True)
class _Neue:
    """NeuE as the rest of the system sees it, whether or not it has a power domain."""

    ports: Engine
    load: stream.Interface
    """Where its load words go."""
    running: Value
    active: Value


class SystemEngine(Engine):
    """Thumbnails queue until SAPPHIRE's verdict, which comes while the next frame is arriving."""

    def __init__(self, build: SystemBuild) -> None:
        self._build = build
        self._neue = NeueEngine(build.neue.changed({"trace": build.trace}))
        self._sapphire = SapphireEngine(build.sapphire.changed({"trace": build.trace}))
        channels = len(self._neue.trace) + len(self._sapphire.trace) + 1
        volatile = (*self._sapphire.volatile, range(1 << SETUP_BIT, (1 << SETUP_BIT) + 1))
        super().__init__(
            build,
            trace_channels=channels,
            memory=build.sapphire.polynomial,
            volatile=volatile,
            inner_domain="neue",
        )

    def elaborate(self, platform: object) -> Module:
        m, sapphire = Module(), self._sapphire
        sleep, sequencer = Sleep(gated=self._build.gate_clock), Sequencer()
        downscaler = Downscaler(side_bits=SIDE_BITS)
        queue = RamFifo(RGB_PIXEL, self._build.thumbnail_pixels)
        queue_moves = named(m, "queue_moves", queue.i.valid | queue.level.any() | queue.o.valid)
        add_block(m, platform, "sleep", sleep, active=sleep.active)
        add_block(m, platform, "sapphire", sapphire, active=sapphire.active)
        add_block(m, platform, "downscaler", downscaler, active=downscaler.active)
        add_block(m, platform, "thumbnails", queue, active=queue_moves)
        add_block(m, platform, "sequencer", sequencer, active=sequencer.active)
        neue = self._add_neue(m, platform, sleep)
        blocks = (sleep, sapphire, downscaler, sequencer)
        busy = Cat(self.load.valid, queue_moves, neue.active, (each.active for each in blocks))
        m.d.comb += self.active.eq(busy.any())

        setup = self._route_loads(m, neue)
        self._connect_sizes(m, downscaler, neue, setup)
        # A pixel goes to SAPPHIRE and to the downscaler in the same cycle.
        _join(m, self.pixels, sapphire.pixels, downscaler.i.ready)
        m.d.comb += downscaler.i.valid.eq(self.pixels.valid & sapphire.pixels.ready)
        m.d.comb += downscaler.i.payload.eq(self.pixels.payload)
        if self._build.sapphire.polynomial:
            wiring.connect(m, wiring.flipped(self.memory), sapphire.memory)
            m.d.comb += sapphire.core_reset.eq(self.core_reset)
        wiring.connect(m, downscaler.o, queue.i)
        wiring.connect(m, queue.o, sequencer.thumbnails)
        wiring.connect(m, sapphire.results, sequencer.verdicts)
        _join(m, sequencer.pixels, neue.ports.pixels, neue.running)
        _join(m, neue.ports.results, sequencer.labels, neue.running)
        wiring.connect(m, sequencer.results, wiring.flipped(self.results))
        neue_fault = neue.ports.model_fault & neue.running
        m.d.comb += [
            sleep.wake.eq(sequencer.wake | (self.load.valid & self.load.payload.address[NEUE_BIT])),
            sequencer.fit.eq(downscaler.fit),
            sequencer.dropped.eq(setup.dropped),
            self.model_fault.eq(sapphire.model_fault | sequencer.fault | neue_fault),
            self.memory_fault.eq(sapphire.memory_fault),
            self.events.kept_frames.eq(sequencer.kept),
            self.events.awake_cycles.eq(neue.running),
        ]
        self._connect_registers(m, sapphire, self._sapphire.core, 1)
        self._connect_registers(m, neue.ports, self._neue.core, neue.running)
        if self._build.trace:
            self._connect_trace(m, neue, sequencer.trace)
        return m

    def _add_neue(self, m: Module, platform: object, sleep: Sleep) -> _Neue:
        if not self.inner_domain:
            neue = self._neue
            add_block(m, platform, "neue", neue, active=neue.active, reset=sleep.reset)
            return _Neue(neue, neue.load, sleep.running, neue.active)

        switch, replay = PowerSwitch(), Replay(self._neue.volatile)
        awake = switch.control.awake
        add_block(m, platform, "neue_switch", switch, active=switch.active)
        replaying = named(m, "replaying", awake & replay.active)
        add_block(m, platform, "neue_replay", replay, active=replaying, reset=switch.control.reset)
        neue = add_domain(m, platform, "neue", self._neue, switch.control)
        wiring.connect(m, switch.pins, wiring.flipped(self.inner_power))
        wiring.connect(m, replay.o, neue.load)
        m.d.comb += [
            switch.want.eq(sleep.active | ~self.loaded | ~self.may_sleep),
            switch.saved.eq(~switch.want & ~neue.active),  # Its registers are outside it.
            replay.loaded.eq(self.loaded),
        ]
        running = named(m, "running", sleep.running & awake & replay.ready)
        active = self.may_sleep & ~switch.off | switch.active | replaying | neue.active
        return _Neue(neue, replay.i, running, active)

    def _route_loads(self, m: Module, neue: _Neue) -> data.View:
        """Hand each word to its core, and return the setup word."""
        load, layout = self.load, data.StructLayout(SETUP_FIELDS)
        setup = Signal(layout.size)
        for port in (neue.load, self._sapphire.load):
            m.d.comb += port.payload.address.eq(load.payload.address[:SETUP_BIT])
            m.d.comb += port.payload.data.eq(load.payload.data)
        with m.If(load.valid):
            with m.If(load.payload.address[NEUE_BIT]):
                m.d.comb += neue.load.valid.eq(neue.running)
                m.d.comb += load.ready.eq(neue.running & neue.load.ready)
            with m.Elif(load.payload.address[SETUP_BIT]):
                m.d.sync += setup.eq(load.payload.data)
                m.d.comb += load.ready.eq(1)
            with m.Else():
                m.d.comb += [
                    self._sapphire.load.valid.eq(1),
                    load.ready.eq(self._sapphire.load.ready),
                ]
        return data.View(layout, setup)

    def _connect_sizes(
        self, m: Module, downscaler: Downscaler, neue: _Neue, setup: data.View
    ) -> None:
        """SAPPHIRE takes the frame's size, and NeuE the thumbnail's."""
        for frame in (self._sapphire, downscaler.frame):
            m.d.comb += [frame.width.eq(self.width), frame.height.eq(self.height)]
        for thumbnail in (neue.ports, downscaler.thumbnail):
            m.d.comb += [thumbnail.width.eq(setup.width), thumbnail.height.eq(setup.height)]

    def _connect_trace(self, m: Module, neue: _Neue, thumbnail: Trace) -> None:
        """Each source has a condition under which it counts, and an offset for its stages."""
        sources = [(event, neue.running, 0) for event in neue.ports.trace]
        sources += [(event, Const(1), SAPPHIRE_STAGES) for event in self._sapphire.trace]
        sources.append((thumbnail, Const(1), 0))
        for ours, (event, live, offset) in zip(self.trace, sources, strict=True):
            m.d.comb += [ours.valid.eq(event.valid & live), ours.stage.eq(event.stage + offset)]
            m.d.comb += [ours.index.eq(event.index), ours.value.eq(event.value)]

    def _connect_registers(self, m: Module, inner: Engine, core: str, live: Value | int) -> None:
        for field in engine_fields(core).values():
            ours, theirs = register_port(self, self.core, field), register_port(inner, core, field)
            if field.kind is Kind.COUNTER:
                m.d.comb += ours.eq(Mux(live, theirs, 0))
            else:
                m.d.comb += theirs.eq(ours)


def _join(m: Module, source: stream.Interface, sink: stream.Interface, allowed: Value) -> None:
    m.d.comb += [sink.valid.eq(source.valid & allowed), source.ready.eq(sink.ready & allowed)]
    m.d.comb += sink.payload.eq(source.payload)
