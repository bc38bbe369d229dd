"""A core's buses, common registers and camera input."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Member, Out

from lanner_hw.bus.axi import AXI_LITE, AXI_PACKETS, AXI_VIDEO, AxiLite, AxiPackets, AxiVideo
from lanner_hw.bus.framer import BEAT, FRAME_ERRORS
from lanner_hw.bus.registers import Access, Registers, share_access
from lanner_hw.camera.answers import Answers
from lanner_hw.camera.dvp import DVP, Dvp
from lanner_hw.camera.input import CameraInput
from lanner_hw.camera.vsync import ANNOUNCEMENT, Announcement
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ports import POWER_PINS, PowerPins
from lanner_hw.power.governor import LEASE, Governor, Lease
from lanner_hw.power.retention import Retention
from lanner_hw.power.switch import CONTROL, Control
from lanner_hw.shell.bridge import Bridge
from lanner_hw.shell.feed import Feed
from lanner_hw.shell.link import LINK, WORKER_ERRORS, Link
from lanner_hw.shell.results import Results
from lanner_hw.shell.watch import Watch
from lanner_spec.build import ALWAYS_ON, Build
from lanner_spec.registers import COMMON, shell_fields
from lanner_spec.streams import BAD_FRAME_BIT, FAULT_BIT, LABEL_BITS

_FRAMES_IN_FLIGHT_BITS = 6  # far more than any engine's queues hold


class Shell(wiring.Component):
    """All that faces the outside, and that must work while the engine is off.

    In a build with power domains it switches the worker. It saves itself once the worker is off
    and nothing is coming in, and is `ready` from the time it has restored itself until then.
    """

    s_axil: AxiLite
    s_axis: AxiVideo
    m_axis: AxiPackets
    irq: Signal
    link: Link
    active: Signal
    dvp: Dvp
    announcement: Announcement
    cold: Signal
    ready: Signal
    saved: Signal
    engine_power: PowerPins
    worker_control: Control
    lease: Lease

    def __init__(self, build: Build) -> None:
        self._build, self._fields = build, shell_fields(build)
        members: dict[str, Member] = {"s_axil": In(AXI_LITE), "s_axis": In(AXI_VIDEO)}
        members |= {"m_axis": Out(AXI_PACKETS), "irq": Out(1), "link": Out(LINK), "active": Out(1)}
        if build.dvp:
            members |= {"dvp": In(DVP), "announcement": In(ANNOUNCEMENT)}
        if build.power_domains:
            members |= {"cold": In(1), "ready": Out(1), "saved": Out(1), "lease": Out(LEASE)}
            members |= {"engine_power": Out(POWER_PINS), "worker_control": Out(CONTROL)}
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m, link = Module(), self.link
        own = {k: field for k, field in self._fields.items() if field.group in (COMMON, "power")}
        self._regs, self._bridge, self._results = Registers(own), Bridge(own), Results()
        self._feed = Feed()
        # The parts that a build adds join these lists.
        self._register_sets: list[Access] = [self._regs.access]
        self._interrupts: list[Value] = []
        self._errors: list[Value] = []
        self._work: list[Value] = []
        self._engine_work: list[Value] = []
        self._restored, self._worker_usable = Signal(name="restored"), Signal(name="worker_usable")

        self._add_bus(m, platform)
        pixels = self._add_feed(m, platform)
        repeated, discarded, from_camera = Signal(), Signal(), Signal()
        if self._build.camera:
            self._add_camera(m, platform, pixels, repeated, discarded, from_camera)
        else:
            self._to_worker(m, pixels)
            wiring.connect(m, wiring.flipped(link.results), self._results.i)
        self._add_results(m, platform, repeated, discarded)
        self._give_commands(m)
        self._show_status(m, from_camera)
        if self._build.power_domains:
            self._add_power(m, platform)
        else:
            share_access(m, self._bridge.shell, self._register_sets)
            m.d.comb += [self._restored.eq(1), self._worker_usable.eq(1)]
            m.d.comb += self.active.eq(Cat(self._work).any())
        return m

    def _add_bus(self, m: Module, platform: object) -> None:
        bridge, regs, link = self._bridge, self._regs, self.link
        add_block(m, platform, "bridge", bridge, active=bridge.active)
        add_block(m, platform, "registers", regs, active=regs.active | link.busy)
        wiring.connect(m, wiring.flipped(self.s_axil), bridge.bus)
        wiring.connect(m, bridge.worker, wiring.flipped(link.access))
        m.d.comb += [
            bridge.open.eq(self._restored),
            bridge.serving.eq(self._worker_usable),
            bridge.busy.eq(link.busy),
            bridge.loading.eq(link.loading),
            bridge.word_ready.eq(link.word_ready),
            bridge.preset.eq(link.preset),
            bridge.preset_address.eq(link.preset_address),
            link.word_valid.eq(bridge.word_valid),
        ]
        self._work += [bridge.active, regs.active, link.busy, link.restart, link.frame_started]
        self._engine_work += [bridge.active, link.busy]

    def _add_feed(self, m: Module, platform: object) -> stream.Interface:
        feed, regs, link = self._feed, self._regs, self.link
        counted = regs["common.streams.counted"]
        recount = named(m, "recount", link.cut | link.abort | feed.inside & ~counted)
        add_block(m, platform, "feed", feed, active=feed.active, reset=recount)
        wiring.connect(m, wiring.flipped(self.s_axis), feed.video)
        wiring.connect(m, self._bridge.pixel, feed.written)
        m.d.comb += [
            feed.counted.eq(counted),
            feed.loaded.eq(link.loaded),
            feed.size.eq(Cat(link.width, link.height)),
            self._bridge.pixel_stuck.eq(
                ~counted | ~link.loaded | regs["common.hold"] | self._results.stalled
            ),
        ]
        self._work += [feed.active, feed.inside]
        return feed.o

    def _to_worker(self, m: Module, beats: stream.Interface) -> None:
        pixels = self.link.pixels
        m.d.comb += [
            pixels.valid.eq(beats.valid & self._worker_usable),
            pixels.payload.eq(beats.payload),
            beats.ready.eq(pixels.ready & self._worker_usable),
        ]
        self._engine_work.append(beats.valid)

    def _add_camera(
        self,
        m: Module,
        platform: object,
        pixels: stream.Interface,
        repeated: Signal,
        discarded: Signal,
        from_camera: Signal,
    ) -> None:
        link, regs, camera, answers = self.link, self._regs, CameraInput(self._build), Answers()
        add_block(m, platform, "camera", camera, active=camera.active)
        reset = link.abort | link.restart
        add_block(m, platform, "answers", answers, active=link.results.valid, reset=reset)
        wiring.connect(m, wiring.flipped(link.results), answers.i)
        wiring.connect(m, answers.o, self._results.i)
        if self._build.dvp:
            wiring.connect(m, wiring.flipped(self.dvp), camera.dvp)
            wiring.connect(m, wiring.flipped(self.announcement), camera.announcement)

        chosen = stream.Signature(BEAT).create(path=("chosen",))
        with m.If(camera.in_use):
            wiring.connect(m, pixels, camera.i)
            wiring.connect(m, camera.o, wiring.flipped(chosen))
            m.d.comb += self._feed.size.eq(camera.sensor)
        with m.Else():
            wiring.connect(m, pixels, wiring.flipped(chosen))
        self._to_worker(m, chosen)
        last_answer = Cat(regs.kept(f"common.result.{part}") for part in ("label", "bad", "fault"))
        m.d.comb += [
            camera.clear.eq(link.clear),
            camera.size.eq(Cat(link.width, link.height)),
            camera.ready.eq(self._restored),
            camera.hold.eq(regs["common.hold"] | link.loading),
            camera.loaded.eq(link.loaded),
            camera.cancel.eq(
                link.abort | link.begin | link.restart | link.cut | self._bridge.resized
            ),
            camera.busy.eq(link.busy),
            camera.repeated.eq(repeated),
            answers.strict.eq(camera.in_use),
            answers.again.valid.eq(camera.again),
            answers.again.payload.eq(last_answer),
            repeated.eq(camera.again & answers.again.ready),
            discarded.eq(answers.discarded),
            from_camera.eq(camera.in_use),
        ]
        self._register_sets.append(camera.access)
        self._errors.append(camera.has_error)
        self._work.append(camera.active)
        self._engine_work.append(camera.needs_engine)

    def _add_results(self, m: Module, platform: object, repeated: Value, discarded: Value) -> None:
        """Send the packets, keep each one's first word, and count the frames in flight."""
        results, regs, link, word = self._results, self._regs, self.link, self.m_axis.tdata
        add_block(
            m, platform, "results", results, active=results.active, reset=link.abort | link.restart
        )
        wiring.connect(m, results.o, wiring.flipped(self.m_axis))
        m.d.comb += [
            results.polled.eq(regs["common.streams.polled"]),
            results.advance.eq(regs["common.control.advance"]),
        ]
        with m.If(results.header):
            for name, field in self._fields.items():
                if name.startswith("common.result."):
                    m.d.comb += regs.update(name, word[field.low : field.low + field.width])

        in_flight = Signal(_FRAMES_IN_FLIGHT_BITS)
        m.d.comb += link.busy.eq(in_flight.any())
        with m.If(link.abort):
            m.d.sync += in_flight.eq(0)
        with m.Elif(link.frame_started | repeated | results.done | discarded):
            m.d.sync += in_flight.eq(
                in_flight + link.frame_started + repeated - results.done - discarded
            )
        self._work.append(results.active)

        if "watch.labels" in self._fields:
            watch = Watch(self._build)
            add_block(m, platform, "watch", watch, active=watch.active)
            m.d.comb += [
                watch.answer.eq(results.header & ~word[BAD_FRAME_BIT] & ~word[FAULT_BIT]),
                watch.label.eq(word[:LABEL_BITS]),
                watch.last_label.eq(regs.kept("common.result.label")),
            ]
            self._register_sets.append(watch.access)
            self._interrupts.append(watch.irq)

    def _give_commands(self, m: Module) -> None:
        regs, link = self._regs, self.link
        load = regs["common.control.load"]
        unload = named(m, "unload", link.abort | link.begin)
        m.d.sync += link.restart.eq(unload)
        m.d.comb += [
            link.begin.eq(load & ~link.busy),
            link.finish.eq(regs["common.control.finish"]),
            link.abort.eq(regs["common.control.abort"]),
            link.cut.eq(regs["common.control.cut"]),
            link.clear.eq(regs["common.control.clear"]),
            regs.clear.eq(link.clear),
            link.width.eq(regs["common.width"]),
            link.height.eq(regs["common.height"]),
            # No frame starts in the cycle of a write, which might change its size or its model.
            link.hold.eq(regs["common.hold"] | load | self._bridge.writing),
            link.loaded.eq(regs.kept("common.status.loaded")),
        ]
        with m.If(unload):
            m.d.comb += regs.update("common.status.loaded", 0)
        with m.Elif(link.load_complete):
            m.d.comb += regs.update("common.status.loaded", 1)
        with m.If(link.abort):
            m.d.comb += regs.lower("common.done")

    def _show_status(self, m: Module, from_camera: Value) -> None:
        regs, link, bridge = self._regs, self.link, self._bridge
        shown: dict[str, Value | int] = {
            "build": self._build.build_id,
            "status.loading": link.loading,
            "status.busy": link.busy,
            "status.waiting": self._results.waiting,
            "status.last": self._results.word.last,
            "packet": self._results.word.word,
            "done": self._results.done & ~self._results.polled,
            "frames": self._results.ended,
            "cycles": link.busy,
            "error.busy": regs["common.control.load"] & link.busy | bridge.size_refused,
            "error.bus": bridge.refused,
        }
        shown |= {f"parts.{part}": getattr(self._build, part) for part in ALWAYS_ON}
        for name, error in zip(WORKER_ERRORS, link.errors, strict=True):
            # The camera input reports for itself on the frames that it gives up.
            shown[f"error.{name}"] = error & ~from_camera if name in FRAME_ERRORS else error
        m.d.comb += [regs[f"{COMMON}.{name}"].eq(value) for name, value in shown.items()]

        errors = [regs.kept(name) for name in self._fields if name.startswith("common.error.")]
        causes = Cat(
            regs["common.irq_enable.done"] & (regs.kept("common.done") | self._results.waiting),
            regs["common.irq_enable.error"] & Cat(errors, self._errors).any(),
            self._interrupts,
        )
        interrupt = named(m, "interrupt", causes.any())
        m.d.sync += self.irq.eq(interrupt)
        self._work.append(self.irq != interrupt)

    def _add_power(self, m: Module, platform: object) -> None:
        retention, governor = Retention(self._fields), Governor()
        add_block(m, platform, "retention", retention, active=retention.active)
        add_block(m, platform, "governor", governor, active=governor.active)
        wiring.connect(m, self._bridge.shell, retention.i)
        share_access(m, retention.o, self._register_sets)
        wiring.connect(m, governor.pins, wiring.flipped(self.engine_power))
        wiring.connect(m, governor.control, wiring.flipped(self.worker_control))
        wiring.connect(m, governor.lease, wiring.flipped(self.lease))
        may_sleep = self._regs["power.enable"]
        working = named(m, "working", Cat(self._work, governor.active).any())
        m.d.comb += [
            self.link.may_sleep.eq(may_sleep),
            governor.wanted.eq(retention.ready & Cat(self._engine_work, ~may_sleep).any()),
            governor.cold.eq(self.cold),
            retention.cold.eq(self.cold),
            retention.retire.eq(governor.off & ~working),
            self._restored.eq(retention.ready),
            self._worker_usable.eq(governor.usable),
            self.ready.eq(retention.ready),
            self.saved.eq(retention.saved),
            self.active.eq(working | retention.active),
        ]
