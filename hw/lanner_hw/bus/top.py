"""A whole core: the bus shell around an engine."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.axi import AXI_LITE, AXI_PACKETS, AXI_READ, AXI_VIDEO
from lanner_hw.bus.engine import RESULT, Engine
from lanner_hw.bus.framer import BEAT, FRAME_ERRORS, Framer
from lanner_hw.bus.loader import Loader
from lanner_hw.bus.registers import Registers
from lanner_hw.bus.subordinate import BYTE_ADDRESS_BITS, Subordinate
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.skid import Skid
from lanner_spec.registers import COMMON, Kind, fields
from lanner_spec.streams import TRACE_BITS

_FRAMES_IN_FLIGHT_BITS = 6  # far more than any engine's queues hold


class Top(wiring.Component):
    """Registers and model loading on `s_axil`, pixels on `s_axis`, results on `m_axis`.

    An engine that reads outside memory adds `m_axi`. A traced build adds `trace_valid`, with a bit
    per channel, and `trace_data`, with an event per channel.
    """

    s_axil: Any
    s_axis: Any
    m_axis: Any
    m_axi: Any
    irq: Signal
    trace_valid: Signal
    trace_data: Signal

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        members = {
            "s_axil": In(AXI_LITE),
            "s_axis": In(AXI_VIDEO),
            "m_axis": Out(AXI_PACKETS),
            "irq": Out(1),
        }
        if "memory" in engine.signature.members:
            members["m_axi"] = Out(AXI_READ)
        if channels := len(engine.trace):
            members |= {"trace_valid": Out(channels), "trace_data": Out(channels * TRACE_BITS)}
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        engine = self.engine
        m.submodules.subordinate = bus = Subordinate()
        m.submodules.registers = regs = Registers(engine.core)
        m.submodules.pixels_in = pixels_in = Skid(BEAT)
        loader, framer, results_out = Loader(engine.build_id), Framer(), Skid(RESULT)
        abort, restart = regs["common.control.abort"], Signal()
        m.submodules.loader = ResetInserter(abort)(loader)
        m.submodules.framer = ResetInserter(abort)(framer)
        m.submodules.results_out = ResetInserter(restart)(results_out)
        add_block(m, platform, "engine", engine, active=engine.active, reset=restart)

        wiring.connect(m, wiring.flipped(self.s_axil), bus.bus)
        wiring.connect(m, bus.write, regs.write)
        wiring.connect(m, bus.read, regs.read)
        wiring.connect(m, loader.o, engine.load)
        wiring.connect(m, pixels_in.o, framer.i)
        wiring.connect(m, framer.o, engine.pixels)
        wiring.connect(m, engine.results, results_out.i)
        self._connect_pins(m, pixels_in, results_out)

        sent = self.m_axis.tvalid & self.m_axis.tready
        done = self._record_results(m, regs, sent, restart)
        in_flight = Signal(_FRAMES_IN_FLIGHT_BITS)
        busy = in_flight.any()
        with m.If(abort):
            m.d.sync += in_flight.eq(0)
        with m.Elif(framer.started & ~done):
            m.d.sync += in_flight.eq(in_flight + 1)
        with m.Elif(done & ~framer.started):
            m.d.sync += in_flight.eq(in_flight - 1)

        load = regs["common.control.load"]
        m.d.sync += restart.eq(abort | loader.begin)
        m.d.comb += [
            loader.begin.eq(load & ~busy),
            loader.finish.eq(regs["common.control.finish"]),
            loader.i.valid.eq(regs.word_valid),
            loader.i.payload.eq(bus.write.data),
            regs.word_ready.eq(loader.i.ready),
            regs.word_refused.eq(loader.refused),
            regs.preset.eq(loader.preset),
            regs.preset_address.eq(loader.o.payload.address[BYTE_ADDRESS_BITS:]),
            regs.busy.eq(busy),
            self.irq.eq(regs.irq),
            # No frame starts in the cycle of a write, which might change its size or its model.
            framer.hold.eq(regs["common.hold"] | loader.loading | load | bus.write.valid),
            framer.cut.eq(regs["common.control.cut"]),
            framer.loaded.eq(loader.loaded),
        ]
        for block in (framer, engine):
            m.d.comb += block.width.eq(regs["common.width"])
            m.d.comb += block.height.eq(regs["common.height"])

        refused = bus.write.valid & bus.write.ready & bus.write.refused | bus.read.refused
        shown = {
            "build": engine.build_id,
            "status.loaded": loader.loaded,
            "status.loading": loader.loading,
            "status.busy": busy,
            "done": done,
            "frames": sent & self.m_axis.tlast,
            "cycles": busy,
            "error.image_corrupt": loader.corrupt,
            "error.image_build": loader.wrong_build,
            "error.image_short": loader.short,
            "error.busy": load & busy | regs.size_refused,
            "error.bus": refused,
            "error.model": engine.model_fault,
            "error.memory": engine.memory_fault,
        } | {f"error.{error}": getattr(framer, error) for error in FRAME_ERRORS}
        m.d.comb += [regs[f"{COMMON}.{name}"].eq(value) for name, value in shown.items()]
        for name, field in fields(engine.core).items():
            if field.group != COMMON:
                ends = (engine.port(field), regs[name])
                sink, source = reversed(ends) if field.kind is Kind.COUNTER else ends
                m.d.comb += sink.eq(source)
        return m

    def _connect_pins(self, m: Module, pixels_in: Skid, results_out: Skid) -> None:
        video, packets = self.s_axis, self.m_axis
        m.d.comb += [
            pixels_in.i.valid.eq(video.tvalid),
            pixels_in.i.payload.rgb.eq(video.tdata),
            pixels_in.i.payload.first.eq(video.tuser),
            pixels_in.i.payload.last.eq(video.tlast),
            video.tready.eq(pixels_in.i.ready),
            packets.tvalid.eq(results_out.o.valid),
            results_out.o.ready.eq(packets.tready),
        ]
        with m.If(packets.tvalid):  # so that no pin is ever unknown after reset
            m.d.comb += packets.tdata.eq(results_out.o.payload.word)
            m.d.comb += packets.tlast.eq(results_out.o.payload.last)
        if "m_axi" in self.signature.members:
            wiring.connect(m, self.engine.memory, wiring.flipped(self.m_axi))
            m.d.comb += self.engine.core_reset.eq(ResetSignal())
        for n, event in enumerate(self.engine.trace):
            m.d.comb += self.trace_valid[n].eq(event.valid)
            packed = Cat(event.value, event.index, event.stage)
            m.d.comb += self.trace_data.word_select(n, TRACE_BITS).eq(packed)

    def _record_results(self, m: Module, regs: Registers, sent: Signal, restart: Signal) -> Signal:
        """Keep each packet's first word for the `result` register; pulse after its last."""
        parts = Cat(regs[f"common.result.{part}"] for part in ("label", "bad", "fault"))
        header, in_packet, done = Signal(len(parts)), Signal(), Signal()
        m.d.comb += parts.eq(header)
        m.d.sync += done.eq(sent & self.m_axis.tlast)
        with m.If(sent):
            m.d.sync += in_packet.eq(~self.m_axis.tlast)
            with m.If(~in_packet):
                m.d.sync += header.eq(self.m_axis.tdata)
        with m.If(restart | regs["common.control.abort"]):
            m.d.sync += [in_packet.eq(0), done.eq(0)]
        return done
