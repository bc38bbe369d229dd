"""NeuE: its blocks, and the wires between them."""

from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Value
from amaranth.lib import data, wiring

from lanner_hw.bus.engine import Engine
from lanner_hw.lib.idioms import delayed, one_of
from lanner_hw.neue.activation import ActivationUnit
from lanner_hw.neue.activation_memory import ActivationMemory
from lanner_hw.neue.address import AddressGenerator
from lanner_hw.neue.collector import Collector
from lanner_hw.neue.drain import Drain
from lanner_hw.neue.features import FeatureUnit
from lanner_hw.neue.frames import Frames
from lanner_hw.neue.input_fifo import InputFifo
from lanner_hw.neue.neurons import NeuronArray
from lanner_hw.neue.packet import Packet
from lanner_hw.neue.pooling import Pooling
from lanner_hw.neue.selective_path import SelectivePath
from lanner_hw.neue.sequencer import Sequencer
from lanner_hw.neue.shapes import HALF_BITS, OFFSET_BITS, READ_LATENCY, Move, pass_shape, record
from lanner_hw.neue.t_buffer import TBuffer
from lanner_hw.neue.table import Table
from lanner_hw.neue.weight_fifo import WeightFifos
from lanner_hw.neue.zero_checker import ZeroChecker
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.layout import Op


class NeueEngine(Engine):
    """Runs a FALCON tree on each frame. `docs/neue.md` has the block diagram.

    One instruction runs at a time, so blocks that serve different instructions share the memories'
    ports without an arbiter.
    """

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(build, trace_channels=1)

    def elaborate(self, platform: object) -> Module:
        m, build = Module(), self._build
        control = {
            "table": Table(build),
            "activation_memory": ActivationMemory(build),
            "frames": Frames(build),
            "sequencer": Sequencer(build),
            "selective_path": SelectivePath(build),
            "packet": Packet(build),
        }
        datapath = {
            "features": FeatureUnit(read_latency=READ_LATENCY + 1),
            "address": AddressGenerator(build),
            "input_fifo": InputFifo(build),
            "zero_checker": ZeroChecker(build),
            "weight_fifo": WeightFifos(build),
            "neurons": NeuronArray(build.lanes, build.dsp),
            "drain": Drain(build),
            "t_buffer": TBuffer(build),
            "activation": ActivationUnit(build),
            "pooling": Pooling(build),
            "collector": Collector(build),
        }
        blocks = SimpleNamespace(**control, **datapath)
        for name, block in control.items():
            m.submodules[name] = block
        # Every image ends with a reset, which stops whatever a fault has left running.
        for name, block in datapath.items():
            m.submodules[name] = ResetInserter(blocks.sequencer.finished)(block)

        shape = pass_shape(build)
        layer = data.View(shape, blocks.sequencer.instruction[: shape.size])
        self._connect_control(m, blocks, layer)
        self._connect_layers(m, blocks, layer)
        self._connect_outputs(m, blocks, layer)
        self._connect_memories(m, blocks)
        self._connect_counters(m, blocks)
        return m

    def _connect_control(self, m: Module, b: Any, layer: data.View) -> None:
        sequencer, path, frame = b.sequencer, b.selective_path, b.frames.o
        wiring.connect(m, wiring.flipped(self.load), b.table.load)
        wiring.connect(m, wiring.flipped(self.pixels), b.frames.i)
        wiring.connect(m, b.packet.o, wiring.flipped(self.results))
        sums = b.drain.o
        suspended = sums.valid & layer.suspend & sums.end & (sums.move == Move.END)
        m.d.comb += [
            b.frames.header.eq(b.table.header),
            b.frames.width.eq(self.width),
            b.frames.height.eq(self.height),
            frame.ready.eq(b.packet.sent),
            sequencer.frame.eq(frame.valid),
            sequencer.misfit.eq(frame.payload.misfit),
            sequencer.timeout.eq(b.table.header.timeout),
            sequencer.done.eq(b.collector.done | suspended | path.done),
            sequencer.goes_on.eq(path.goes_on),
            sequencer.child.eq(path.child),
            sequencer.sent.eq(b.packet.sent),
            path.clear.eq(sequencer.start_image),
            path.start.eq(sequencer.start_decision),
            path.decision.eq(sequencer.instruction),
            path.delta.eq(self.settings.delta),
            path.divergence.eq(self.settings.divergence),
            b.packet.start.eq(sequencer.finished),
            b.packet.label.eq(path.label),
            b.packet.bad.eq(frame.payload.bad),
            b.packet.fault.eq(sequencer.fault),
            b.packet.logged.eq(b.collector.logged),
            self.model_fault.eq(sequencer.finished & sequencer.fault | b.table.stray),
        ]

    def _connect_layers(self, m: Module, b: Any, layer: data.View) -> None:
        started = (b.address, b.weight_fifo, b.drain, b.t_buffer)
        m.d.comb += [block.start.eq(b.sequencer.start_pass) for block in started]
        for block in (*started, b.zero_checker, b.activation, b.pooling, b.collector):
            m.d.comb += block.layer.eq(layer)
        wiring.connect(m, b.address.o, b.input_fifo.i)
        wiring.connect(m, b.input_fifo.o, b.zero_checker.i)
        wiring.connect(m, b.zero_checker.o, b.weight_fifo.i)
        wiring.connect(m, b.weight_fifo.o, b.neurons.i)
        wiring.connect(m, b.activation.o, b.pooling.i)
        sums = b.drain.o
        m.d.comb += [
            b.address.frame.eq(b.frames.o.payload.address),
            b.weight_fifo.move.eq(b.zero_checker.move),
            b.drain.frame.eq(b.frames.o.payload.address),
            b.drain.closed.eq(b.weight_fifo.closed),
            b.drain.move.eq(b.zero_checker.move),
            b.drain.tail.eq(b.zero_checker.tail),
            b.neurons.narrow.eq(layer.narrow),
            b.neurons.lane.eq(b.drain.lane),
            b.drain.sum.eq(b.neurons.sum),
            b.t_buffer.resume.eq(b.drain.resume),
            b.drain.partial.eq(b.t_buffer.partial),
            b.t_buffer.i.valid.eq(sums.valid & layer.suspend),
            b.t_buffer.i.total.eq(sums.total),
            b.activation.i.valid.eq(sums.valid & ~layer.suspend),
        ]
        for name in ("total", "zero", "multiplier", "shift", "end", "move"):
            m.d.comb += getattr(b.activation.i, name).eq(getattr(sums, name))

    def _connect_outputs(self, m: Module, b: Any, layer: data.View) -> None:
        sequencer, collector, made, pooled = b.sequencer, b.collector, b.features.o, b.pooling.o
        shape = record(layout.feature(self._build))
        feature = layer.op == Op.FEATURE
        placed = collector.placed
        m.d.comb += [
            b.features.start.eq(sequencer.start_feature),
            b.features.descriptor.eq(
                data.View(shape, sequencer.instruction[: shape.size]).descriptor
            ),
            collector.clear.eq(sequencer.start_image),
            collector.start.eq(sequencer.start_pass | sequencer.start_feature),
            collector.feature.eq(feature),
            collector.i.valid.eq(made.valid | pooled.valid),
            collector.i.value.eq(Mux(feature, made.value, pooled.value)),
            collector.i.end.eq(feature | pooled.end),
            collector.i.move.eq(Mux(feature, Mux(made.last, Move.END, Move.NEXT), pooled.move)),
            b.selective_path.i.valid.eq(placed.valid & placed.score),
            b.selective_path.i.value.eq(placed.value),
        ]
        for event in self.trace:
            with m.If(placed.valid):
                m.d.comb += [event.valid.eq(1), event.stage.eq(layer.stage)]
                m.d.comb += [event.index.eq(placed.index), event.value.eq(placed.value)]

    def _connect_memories(self, m: Module, b: Any) -> None:
        memory, table = b.activation_memory, b.table
        wiring.connect(m, b.frames.store, memory.image)
        wiring.connect(m, table.weights, b.weight_fifo.load)
        for port, users in (
            (table.read, (b.sequencer.read, b.drain.neuron, b.selective_path.read)),
            (memory.urgent, (b.drain.residual, b.t_buffer.recall)),
        ):
            m.d.comb += port.valid.eq(Cat(user.valid for user in users).any())
            m.d.comb += port.address.eq(one_of((user.valid, user.address) for user in users))

        writers = (b.collector.write, b.t_buffer.spill)
        readers = (b.input_fifo.read, b.features.read, b.packet.read)
        inputs, pixel, log = readers
        frame = b.frames.o.payload.address
        addresses = (
            inputs.payload << OFFSET_BITS,
            frame + (pixel.payload << HALF_BITS),
            log.payload,
        )
        for port, users in ((memory.write, writers), (memory.read, readers)):
            m.d.comb += port.valid.eq(Cat(user.valid for user in users).any())
            m.d.comb += [user.ready.eq(port.ready) for user in users]
        m.d.comb += [
            memory.write.payload.eq(one_of((w.valid, Value.cast(w.payload)) for w in writers)),
            memory.read.payload.address.eq(
                one_of(zip((user.valid for user in readers), addresses, strict=True))
            ),
            memory.read.payload.narrow.eq(~inputs.valid),
            memory.drop.eq(b.sequencer.finished),
            memory.pixels.eq(b.frames.pair),
            b.input_fifo.data.eq(memory.data),
            b.features.pixel.eq(memory.half),
            b.weight_fifo.load_data.eq(table.load_data),
            b.sequencer.entry.eq(table.entry),
            b.drain.entry.eq(table.entry),
            b.selective_path.route.eq(table.entry),
        ]
        m.d.comb += [block.half.eq(memory.half) for block in (b.drain, b.t_buffer, b.packet)]

    def _connect_counters(self, m: Module, b: Any) -> None:
        spill = b.t_buffer.spill
        m.d.comb += [
            self.events.macs.eq(b.zero_checker.macs),
            self.events.skipped_inputs.eq(b.zero_checker.skipped),
            self.events.weight_reads.eq(b.weight_fifo.memory_read),
            self.events.activation_accesses.eq(b.activation_memory.accessed),
            self.events.spills.eq(delayed(m, "spilled", spill.valid & spill.ready)[-1]),
            self.events.saturations.eq(b.activation.saturated),
        ]
