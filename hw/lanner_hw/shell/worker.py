"""An engine, with all that runs only while it does."""

from amaranth import Cat, Module, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Member, Out

from lanner_hw.bus.axi import AXI_READ, AxiRead
from lanner_hw.bus.engine import Engine, register_port
from lanner_hw.bus.framer import BEAT, Framer
from lanner_hw.bus.loader import Loader
from lanner_hw.bus.registers import Registers
from lanner_hw.bus.subordinate import BYTE_ADDRESS_BITS
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ports import POWER_PINS, PowerPins
from lanner_hw.lib.skid import Skid
from lanner_hw.power.governor import LEASE, Lease
from lanner_hw.power.replay import Replay
from lanner_hw.power.retention import Retention
from lanner_hw.shell.link import LINK, Link
from lanner_spec.registers import Kind, engine_fields
from lanner_spec.streams import TRACE_BITS


class Worker(wiring.Component):
    """The engine and its registers, the loader that gives it a model, and the framer.

    In a build with power domains it saves the registers when it is released and idle. After the
    next reset it restores them, and what the engine keeps of the model in flip-flops.
    """

    link: Link
    active: Signal
    lease: Lease
    memory: AxiRead
    inner_power: PowerPins
    trace_valid: Signal
    trace_data: Signal

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        members: dict[str, Member] = {"link": In(LINK), "active": Out(1)}
        if engine.build.power_domains:
            members["lease"] = In(LEASE)
        if "memory" in engine.signature.members:
            members["memory"] = Out(AXI_READ)
        if engine.inner_domain:
            members["inner_power"] = Out(POWER_PINS)
        if channels := len(engine.trace):
            members |= {"trace_valid": Out(channels), "trace_data": Out(channels * TRACE_BITS)}
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m, engine, link = Module(), self._engine, self.link
        regs, loader = Registers(engine_fields(engine.core)), Loader(engine.build.build_id)
        pixels_in, framer = Skid(BEAT), Framer(registered=engine.registered_pixels)
        flowing = named(m, "flowing", pixels_in.i.valid | pixels_in.o.valid)
        # An engine counts only while it is active, or has a frame.
        counting = named(m, "counting", regs.active | engine.active | link.busy)
        add_block(m, platform, "registers", regs, active=counting)
        add_block(m, platform, "loader", loader, active=loader.active, reset=link.abort)
        add_block(m, platform, "pixels_in", pixels_in, active=flowing)
        add_block(m, platform, "framer", framer, active=framer.active, reset=link.abort)
        add_block(m, platform, "engine", engine, active=engine.active, reset=link.restart)
        wiring.connect(m, wiring.flipped(link.pixels), pixels_in.i)
        wiring.connect(m, pixels_in.o, framer.i)
        wiring.connect(m, framer.o, engine.pixels)
        wiring.connect(m, engine.results, wiring.flipped(link.results))

        resets = link.abort | link.restart
        working = named(
            m, "working", Cat(counting, loader.active, flowing, framer.active, resets).any()
        )
        log_overflow = Signal()
        if engine.build.power_domains:
            self._add_retention(m, platform, regs, loader, working, log_overflow)
        else:
            wiring.connect(m, wiring.flipped(link.access), regs.access)
            wiring.connect(m, loader.o, engine.load)
            m.d.comb += self.active.eq(working)
        self._connect_link(m, regs, loader, framer, log_overflow)
        self._connect_pins(m)
        return m

    def _add_retention(
        self,
        m: Module,
        platform: object,
        regs: Registers,
        loader: Loader,
        working: Value,
        log_overflow: Signal,
    ) -> None:
        engine, link, lease = self._engine, self.link, self.lease
        retention, replay = Retention(engine_fields(engine.core)), Replay(engine.volatile)
        add_block(m, platform, "retention", retention, active=retention.active)
        add_block(m, platform, "replay", replay, active=replay.active, reset=link.restart)
        wiring.connect(m, wiring.flipped(link.access), retention.i)
        wiring.connect(m, retention.o, regs.access)
        wiring.connect(m, loader.o, replay.i)
        wiring.connect(m, replay.o, engine.load)
        m.d.comb += [
            replay.loaded.eq(link.loaded),
            log_overflow.eq(replay.overflow),
            retention.cold.eq(lease.cold),
            retention.retire.eq(lease.release & ~working & ~replay.active),
            lease.ready.eq(retention.ready & replay.ready),
            lease.saved.eq(retention.saved),
            self.active.eq(working | retention.active | replay.active),
        ]

    def _connect_link(
        self, m: Module, regs: Registers, loader: Loader, framer: Framer, log_overflow: Value
    ) -> None:
        engine, link = self._engine, self.link
        errors = [*framer.errors, loader.corrupt, loader.wrong_build, loader.short]
        m.d.comb += [
            regs.clear.eq(link.clear),
            loader.begin.eq(link.begin),
            loader.finish.eq(link.finish),
            loader.i.valid.eq(link.word_valid),
            loader.i.payload.eq(link.access.write_data),
            framer.hold.eq(link.hold | loader.loading),
            framer.cut.eq(link.cut),
            framer.loaded.eq(link.loaded),
            link.word_ready.eq(loader.i.ready),
            link.preset.eq(loader.preset),
            link.preset_address.eq(loader.o.payload.address[BYTE_ADDRESS_BITS:]),
            link.loading.eq(loader.loading),
            link.load_complete.eq(loader.complete),
            link.frame_started.eq(framer.started),
            link.errors.eq(Cat(errors, engine.model_fault | log_overflow, engine.memory_fault)),
        ]
        for block in (framer, engine):
            m.d.comb += [block.width.eq(link.width), block.height.eq(link.height)]
        for name, field in engine_fields(engine.core).items():
            ends = (register_port(engine, engine.core, field), regs[name])
            sink, source = reversed(ends) if field.kind is Kind.COUNTER else ends
            m.d.comb += sink.eq(source)

    def _connect_pins(self, m: Module) -> None:
        engine = self._engine
        if "memory" in self.signature.members:
            wiring.connect(m, engine.memory, wiring.flipped(self.memory))
            m.d.comb += engine.core_reset.eq(ResetSignal())
        if engine.inner_domain:
            wiring.connect(m, engine.inner_power, wiring.flipped(self.inner_power))
            m.d.comb += [
                engine.loaded.eq(self.link.loaded),
                engine.may_sleep.eq(self.link.may_sleep),
            ]
        for number, event in enumerate(engine.trace):
            m.d.comb += self.trace_valid[number].eq(event.valid)
            packed = Cat(event.value, event.index, event.stage)
            m.d.comb += self.trace_data.word_select(number, TRACE_BITS).eq(packed)
