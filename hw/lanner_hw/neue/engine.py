"""NeuE: its blocks, and the wires between them."""

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data, wiring

from lanner_hw.bus.engine import Engine
from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.idioms import one_of
from lanner_hw.neue.activation_memory import ActivationMemory
from lanner_hw.neue.block import Block
from lanner_hw.neue.collector import Collector
from lanner_hw.neue.datapath import Ends, Surroundings
from lanner_hw.neue.features import FeatureUnit
from lanner_hw.neue.frames import Frames
from lanner_hw.neue.packet import Packet
from lanner_hw.neue.parallel import ParallelDatapath
from lanner_hw.neue.selective_path import SelectivePath
from lanner_hw.neue.sequencer import Sequencer
from lanner_hw.neue.serial import SerialDatapath
from lanner_hw.neue.shapes import HALF_BITS, OFFSET_BITS, READ_LATENCY, Move, record
from lanner_hw.neue.table import Table
from lanner_hw.neue.watchdog import Watchdog
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.layout import Op


class _Blocks:
    """Each block that has a clock gate, under its name in the Verilog."""

    def __init__(self, build: NeueBuild) -> None:
        self.table = Table(build)
        self.activation_memory = ActivationMemory(build)
        self.frames = Frames(build)
        self.sequencer = Sequencer(build)
        self.selective_path = SelectivePath(build)
        self.packet = Packet(build)
        self._control: list[Block] = list(vars(self).values())

        self.features = FeatureUnit(read_latency=READ_LATENCY + 1) if build.feature_slots else None
        self.collector = Collector(build)
        self.datapath = SerialDatapath(build) if build.serial else ParallelDatapath(build)

    def add_to(self, m: Module, platform: object) -> None:
        """Every image ends with a reset of the datapath, which stops what a fault left running."""
        for name, block in (vars(self) | vars(self.datapath)).items():
            if isinstance(block, Block):
                reset = None if block in self._control else self.sequencer.finished
                add_block(m, platform, name, block, active=block.active, reset=reset)

    def instruction(self, fields: layout.Record) -> data.View:
        """The current instruction, read as one of that kind."""
        return data.View(record(fields), self.sequencer.instruction[: fields.bits])


class NeueEngine(Engine):
    """Runs a FALCON tree on each frame. `docs/neue.md` has the block diagram.

    One instruction runs at a time, so blocks that serve different instructions share the memories'
    ports without an arbiter. Each block's clock runs only while the block has work.
    """

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(build, trace_channels=1, volatile=layout.VOLATILE)

    def elaborate(self, platform: object) -> Module:
        m, b = Module(), _Blocks(self._build)
        b.add_to(m, platform)
        layer = b.instruction(layout.layer_pass(self._build))
        frame = b.frames.o.payload.address
        around = Surroundings(layer, b.sequencer.start_pass, frame, b.table, b.activation_memory)
        ends = b.datapath.connect(m, around)
        self._connect_frames(m, b)
        self._connect_control(m, b, ends)
        self._connect_outputs(m, b, layer, ends)
        if b.features:
            self._connect_features(m, b, b.features, layer)
        self._connect_table(m, b, ends)
        self._connect_activation_memory(m, b, ends)
        if self._build.counters:
            events = {**ends.events, "activation_accesses": b.activation_memory.accessed}
            m.d.comb += [getattr(self.events, name).eq(step) for name, step in events.items()]
        # All other blocks work only while a frame is held.
        loading = b.table.active | ends.loading
        storing = b.frames.active | b.activation_memory.accessed
        m.d.comb += self.active.eq(b.frames.o.valid | storing | loading)
        return m

    def _connect_frames(self, m: Module, b: _Blocks) -> None:
        """Pixels come in, and a packet goes out."""
        sequencer, frame = b.sequencer, b.frames.o
        wiring.connect(m, wiring.flipped(self.pixels), b.frames.i)
        wiring.connect(m, b.packet.o, wiring.flipped(self.results))
        m.d.comb += [
            b.frames.header.eq(b.table.header),
            b.frames.width.eq(self.width),
            b.frames.height.eq(self.height),
            frame.ready.eq(b.packet.sent),
            sequencer.frame.eq(frame.valid),
            sequencer.wrong_size.eq(frame.payload.wrong_size),
            sequencer.sent.eq(b.packet.sent),
            b.packet.start.eq(sequencer.finished),
            b.packet.label.eq(b.selective_path.label),
            b.packet.bad.eq(frame.payload.bad),
            b.packet.fault.eq(sequencer.fault),
            b.packet.logging.eq(b.collector.logging),
            b.collector.logged.eq(b.packet.logged),
        ]

    def _connect_control(self, m: Module, b: _Blocks, ends: Ends) -> None:
        """An instruction ends, and the next one is chosen."""
        sequencer, path = b.sequencer, b.selective_path
        m.submodules.watchdog = watchdog = Watchdog()
        m.d.comb += [
            watchdog.restart.eq(sequencer.decoding),
            watchdog.running.eq(sequencer.running),
            watchdog.timeout.eq(b.table.header.timeout),
            sequencer.expired.eq(watchdog.expired),
            sequencer.done.eq(b.collector.done | ends.suspended | path.done),
            sequencer.descends.eq(path.descends),
            sequencer.child.eq(path.child),
            path.clear.eq(sequencer.start_image),
            path.start.eq(sequencer.start_decision),
            path.decision.eq(sequencer.instruction),
            path.delta.eq(self.settings.delta),
            path.divergence.eq(self.settings.divergence),
            self.model_fault.eq(sequencer.finished & sequencer.fault | b.table.stray),
        ]

    def _connect_outputs(self, m: Module, b: _Blocks, layer: data.View, ends: Ends) -> None:
        """A layer's outputs go to the collector, and its scores on to the selective path."""
        sequencer, collector, placed = b.sequencer, b.collector, b.collector.placed
        wiring.connect(m, ends.outputs, collector.i)
        m.d.comb += [
            collector.start.eq(sequencer.start_pass | sequencer.start_feature),
            collector.layer.eq(layer),
            b.selective_path.i.valid.eq(placed.valid & placed.score),
            b.selective_path.i.value.eq(placed.value),
        ]
        for event in self.trace:
            with m.If(placed.valid):
                m.d.comb += [event.valid.eq(1), event.stage.eq(layer.stage)]
                m.d.comb += [event.index.eq(placed.index), event.value.eq(placed.value)]

    def _connect_features(self, m: Module, b: _Blocks, unit: FeatureUnit, layer: data.View) -> None:
        """During a feature's instruction, its bytes take the place of the outputs."""
        given, made = b.collector.i, unit.o
        m.d.comb += [
            unit.start.eq(b.sequencer.start_feature),
            unit.descriptor.eq(b.instruction(layout.feature(self._build)).descriptor),
            unit.pixel.eq(b.activation_memory.half),
            b.collector.feature.eq(layer.op == Op.FEATURE),
        ]
        with m.If(b.collector.feature):
            m.d.comb += [given.valid.eq(made.valid), given.value.eq(made.value), given.end.eq(1)]
            m.d.comb += given.move.eq(Mux(made.last, Move.END, Move.NEXT))

    def _connect_table(self, m: Module, b: _Blocks, ends: Ends) -> None:
        table = b.table
        readers = (b.sequencer.read, *ends.table_reads, b.selective_path.read)
        wiring.connect(m, wiring.flipped(self.load), table.load)
        m.d.comb += [
            table.read.valid.eq(Cat(reader.valid for reader in readers).any()),
            table.read.address.eq(one_of((reader.valid, reader.address) for reader in readers)),
            b.sequencer.entry.eq(table.entry),
            b.selective_path.route.eq(table.entry),
        ]

    def _connect_activation_memory(self, m: Module, b: _Blocks, ends: Ends) -> None:
        memory, frame = b.activation_memory, b.frames.o.payload.address
        wiring.connect(m, b.frames.store, memory.image)
        urgent, writers, log = ends.urgent_reads, (b.collector.write, *ends.writes), b.packet.read
        word_reads = [(read, read.payload.shift_left(OFFSET_BITS)) for read in ends.word_reads]
        half_reads = [(log, log.payload)]
        if b.features:
            pixels = b.features.read
            half_reads.append((pixels, frame + pixels.payload.shift_left(HALF_BITS)))
        readers = [read for read, _ in word_reads + half_reads]
        addresses = [(read.valid, address) for read, address in word_reads + half_reads]
        for port, users in ((memory.write, writers), (memory.read, readers)):
            m.d.comb += port.valid.eq(Cat(user.valid for user in users).any())
            m.d.comb += [user.ready.eq(port.ready) for user in users]
        m.d.comb += [
            memory.urgent.valid.eq(Cat(user.valid for user in urgent).any()),
            memory.urgent.address.eq(one_of((user.valid, user.address) for user in urgent)),
            memory.write.payload.eq(one_of((w.valid, Value.cast(w.payload)) for w in writers)),
            memory.read.payload.address.eq(one_of(addresses)),
            memory.read.payload.half.eq(Cat(read.valid for read, _ in half_reads).any()),
            memory.drop.eq(b.sequencer.finished),
            memory.pixels.eq(b.frames.pair),
            b.packet.half.eq(memory.half),
        ]
