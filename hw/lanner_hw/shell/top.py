"""A whole core: the shell, the worker, and what is always on."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Member, Out

from lanner_hw.bus.axi import (
    AXI_LITE,
    AXI_PACKETS,
    AXI_READ,
    AXI_VIDEO,
    AxiLite,
    AxiPackets,
    AxiRead,
    AxiVideo,
)
from lanner_hw.bus.engine import Engine
from lanner_hw.camera.dvp import DVP, Dvp
from lanner_hw.camera.vsync import VsyncWatch
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.ports import POWER_PINS, PowerPins
from lanner_hw.power.controller import Controller
from lanner_hw.power.domain import add_domain
from lanner_hw.shell.shell import Shell
from lanner_hw.shell.worker import Worker
from lanner_spec.streams import TRACE_BITS


class Top(wiring.Component):
    """Registers and model loading on `s_axil`, pixels on `s_axis`, results on `m_axis`.

    An engine that reads outside memory adds `m_axi`. A traced build adds `trace_valid`, with a bit
    per channel, and `trace_data`, with an event per channel. A build may add a camera's `dvp` pins,
    and for power management `clock_request` and the pins of each domain's switch.
    """

    s_axil: AxiLite
    s_axis: AxiVideo
    m_axis: AxiPackets
    m_axi: AxiRead
    irq: Signal
    dvp: Dvp
    clock_request: Signal
    input_power: PowerPins
    engine_power: PowerPins
    trace_valid: Signal
    trace_data: Signal

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        members: dict[str, Member] = {
            "s_axil": In(AXI_LITE),
            "s_axis": In(AXI_VIDEO),
            "m_axis": Out(AXI_PACKETS),
            "irq": Out(1),
        }
        if "memory" in engine.signature.members:
            members["m_axi"] = Out(AXI_READ)
        if engine.build.dvp:
            members["dvp"] = In(DVP)
        if engine.build.power_domains:
            domains = ["input", "engine", *filter(None, [engine.inner_domain])]
            members |= {"clock_request": Out(1)} | {
                f"{each}_power": Out(POWER_PINS) for each in domains
            }
        if channels := len(engine.trace):
            members |= {"trace_valid": Out(channels), "trace_data": Out(channels * TRACE_BITS)}
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m, build = Module(), self.engine.build
        shell, worker = Shell(build), Worker(self.engine)
        vsync = VsyncWatch() if build.dvp else None
        if build.power_domains:
            shell, worker = self._add_domains(m, platform, shell, worker, vsync)
        else:
            add_block(m, platform, "shell", shell, active=shell.active)
            add_block(m, platform, "worker", worker)
            m.d.comb += self.irq.eq(shell.irq)
        wiring.connect(m, wiring.flipped(self.s_axil), shell.s_axil)
        wiring.connect(m, wiring.flipped(self.s_axis), shell.s_axis)
        wiring.connect(m, shell.m_axis, wiring.flipped(self.m_axis))
        wiring.connect(m, shell.link, worker.link)
        if vsync:
            m.submodules.vsync = vsync
            m.d.comb += vsync.vsync.eq(self.dvp.vsync)
            wiring.connect(m, wiring.flipped(self.dvp), shell.dvp)
            wiring.connect(m, vsync.o, shell.announcement)
        if "m_axi" in self.signature.members:
            wiring.connect(m, worker.memory, wiring.flipped(self.m_axi))
        if "trace_valid" in self.signature.members:
            m.d.comb += [
                self.trace_valid.eq(worker.trace_valid),
                self.trace_data.eq(worker.trace_data),
            ]
        return m

    def _add_domains(
        self, m: Module, platform: object, shell: Shell, worker: Worker, vsync: VsyncWatch | None
    ) -> tuple[Shell, Worker]:
        """Returns the two blocks' ports, as they are seen from outside their domains."""
        controller = Controller()
        add_block(m, platform, "controller", controller, active=controller.active)
        shell = add_domain(
            m, platform, "shell", shell, controller.control, unisolated=("link", "lease")
        )
        worker = add_domain(m, platform, "worker", worker, shell.worker_control)
        wiring.connect(m, shell.lease, worker.lease)
        wiring.connect(m, controller.pins, wiring.flipped(self.input_power))
        wiring.connect(m, shell.engine_power, wiring.flipped(self.engine_power))
        if inner := self.engine.inner_domain:
            wiring.connect(m, worker.inner_power, wiring.flipped(getattr(self, f"{inner}_power")))

        bus = self.s_axil
        calls = [bus.awvalid, bus.wvalid, bus.arvalid, self.s_axis.tvalid]
        clock_users = [controller.needs_clock]
        if vsync:
            calls.append(vsync.o.pending)
            clock_users.append(vsync.needs_clock)
        m.d.comb += [
            controller.call.eq(Cat(calls).any()),
            controller.ready.eq(shell.ready),
            controller.saved.eq(shell.saved),
            controller.shell_irq.eq(shell.irq),
            shell.cold.eq(controller.cold),
            self.irq.eq(controller.irq),
            self.clock_request.eq(Cat(clock_users).any()),
        ]
        return shell, worker
