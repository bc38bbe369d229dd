"""The system's engine: SAPPHIRE and a downscaler on every frame, NeuE on those that pass."""

from typing import Any

from amaranth import (
    Const,
    Module,
    Mux,
    Signal,
    Value,
)
from amaranth.lib import data, stream, wiring

from lanner_hw.bus.engine import Engine
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.ram_fifo import RamFifo
from lanner_hw.neue.engine import NeueEngine
from lanner_hw.sapphire.engine import SapphireEngine
from lanner_hw.system.downscaler import THUMBNAIL_PIXEL, Downscaler
from lanner_hw.system.sequencer import Sequencer
from lanner_hw.system.sleep import Sleep
from lanner_spec.registers import COMMON, Kind, fields
from lanner_spec.system import NEUE_BIT, SAPPHIRE_STAGES, SETUP_BIT, SETUP_FIELDS, SystemBuild


class SystemEngine(Engine):
    """Thumbnails queue until SAPPHIRE's verdict, which comes while the next frame is arriving."""

    def __init__(self, build: SystemBuild) -> None:
        self._build = build
        self._neue = NeueEngine(build.neue.changed({"trace": build.trace}))
        self._sapphire = SapphireEngine(build.sapphire.changed({"trace": build.trace}))
        channels = len(self._neue.trace) + len(self._sapphire.trace) + 1
        super().__init__(build, trace_channels=channels, memory=True)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        neue, sapphire = self._neue, self._sapphire
        m.submodules.sleep = sleep = Sleep(gated=self._build.gate_clock)
        add_block(m, platform, "neue", neue, active=neue.active, reset=sleep.reset)
        add_block(m, platform, "sapphire", sapphire, active=sapphire.active)
        m.submodules.downscaler = downscaler = Downscaler()
        m.submodules.thumbnails = queue = RamFifo(THUMBNAIL_PIXEL, self._build.thumbnail_pixels)
        m.submodules.sequencer = sequencer = Sequencer()

        running = sleep.running
        setup = self._route_loads(m, running)
        _join(m, self.pixels, sapphire.pixels, downscaler.i.ready)
        wiring.connect(m, wiring.flipped(self.memory), sapphire.memory)
        wiring.connect(m, downscaler.o, queue.i)
        wiring.connect(m, queue.o, sequencer.thumbnails)
        wiring.connect(m, sapphire.results, sequencer.verdicts)
        _join(m, sequencer.pixels, neue.pixels, running)
        _join(m, neue.results, sequencer.labels, running)
        wiring.connect(m, sequencer.results, wiring.flipped(self.results))
        m.d.comb += [
            sleep.wake.eq(sequencer.wake | (self.load.valid & self.load.payload.address[NEUE_BIT])),
            downscaler.i.valid.eq(self.pixels.valid & sapphire.pixels.ready),
            downscaler.i.payload.eq(self.pixels.payload),
            sequencer.fit.eq(downscaler.fit),
            sequencer.dropped.eq(setup.dropped),
            self.model_fault.eq(
                sapphire.model_fault | sequencer.fault | neue.model_fault & running
            ),
            self.memory_fault.eq(sapphire.memory_fault),
            sapphire.core_reset.eq(self.core_reset),
            self.events.kept_frames.eq(sequencer.kept),
            self.events.awake_cycles.eq(running),
        ]
        for side in ("width", "height"):
            m.d.comb += [
                getattr(sapphire, side).eq(getattr(self, side)),
                downscaler.frame[side].eq(getattr(self, side)),
                getattr(neue, side).eq(setup[side]),
                downscaler.thumbnail[side].eq(setup[side]),
            ]
        self._connect_registers(m, sapphire, 1)
        self._connect_registers(m, neue, running)
        if self._build.trace:
            sources: list[tuple[Any, Value, int]] = [(event, running, 0) for event in neue.trace]
            sources += [(event, Const(1), SAPPHIRE_STAGES) for event in sapphire.trace]
            sources.append((sequencer.trace, Const(1), 0))
            for ours, (event, live, offset) in zip(self.trace, sources, strict=True):
                m.d.comb += [ours.valid.eq(event.valid & live), ours.stage.eq(event.stage + offset)]
                m.d.comb += [ours.index.eq(event.index), ours.value.eq(event.value)]
        return m

    def _route_loads(self, m: Module, running: Signal) -> data.View:
        """Hand each word to its core, and return the setup word."""
        load, layout = self.load, data.StructLayout(SETUP_FIELDS)
        setup = Signal(layout.size)
        for core in (self._neue, self._sapphire):
            m.d.comb += core.load.payload.address.eq(load.payload.address[:SETUP_BIT])
            m.d.comb += core.load.payload.data.eq(load.payload.data)
        with m.If(load.valid):
            with m.If(load.payload.address[NEUE_BIT]):
                m.d.comb += self._neue.load.valid.eq(running)
                m.d.comb += load.ready.eq(running & self._neue.load.ready)
            with m.Elif(load.payload.address[SETUP_BIT]):
                m.d.sync += setup.eq(load.payload.data)
                m.d.comb += load.ready.eq(1)
            with m.Else():
                m.d.comb += [
                    self._sapphire.load.valid.eq(1),
                    load.ready.eq(self._sapphire.load.ready),
                ]
        return data.View(layout, setup)

    def _connect_registers(self, m: Module, core: Engine, live: Value | int) -> None:
        for field in fields(core.core).values():
            if field.group == COMMON:
                continue
            if field.kind is Kind.COUNTER:
                m.d.comb += self.port(field).eq(Mux(live, core.port(field), 0))
            else:
                m.d.comb += core.port(field).eq(self.port(field))


def _join(m: Module, source: stream.Interface, sink: stream.Interface, allowed: Value) -> None:
    m.d.comb += [sink.valid.eq(source.valid & allowed), source.ready.eq(sink.ready & allowed)]
    m.d.comb += sink.payload.eq(source.payload)
