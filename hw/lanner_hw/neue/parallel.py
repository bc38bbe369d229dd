"""The datapath that is built for energy and speed: all of its blocks work at once."""

from amaranth import Module, Mux
from amaranth.lib import wiring

from lanner_hw.neue.activation import ActivationUnit
from lanner_hw.neue.address import AddressGenerator
from lanner_hw.neue.datapath import Datapath, Ends, Surroundings
from lanner_hw.neue.drain import Drain
from lanner_hw.neue.input_fifo import InputFifo
from lanner_hw.neue.neurons import NeuronArray
from lanner_hw.neue.pooling import Pooling
from lanner_hw.neue.shapes import Move
from lanner_hw.neue.t_buffer import TBuffer
from lanner_hw.neue.taps import Taps
from lanner_hw.neue.weight_fifo import WeightFifos
from lanner_hw.neue.windows import Windows
from lanner_hw.neue.zero_checker import ZeroChecker
from lanner_spec.neue.build import NeueBuild


class ParallelDatapath(Datapath):
    """`docs/neue.md` has the block diagram."""

    def __init__(self, build: NeueBuild) -> None:
        self.windows = Windows(build)
        self.address = AddressGenerator(build)
        self.input_fifo = InputFifo(build)
        self.zero_checker = ZeroChecker(build)
        self.taps = Taps(build)
        self.weight_fifo = WeightFifos(build)
        self.neurons = NeuronArray(build)
        self.drain = Drain(build)
        self.t_buffer = TBuffer(build)
        self.activation = ActivationUnit(build)
        self.pooling = Pooling(build)

    def connect(self, m: Module, around: Surroundings) -> Ends:
        self._connect_inputs(m, around)
        self._connect_sums(m, around)
        self._connect_memories(m, around)
        sums = self.drain.o
        return Ends(
            outputs=self.pooling.o,
            suspended=sums.valid & around.layer.suspend & sums.end & (sums.move == Move.END),
            loading=self.weight_fifo.loading,
            table_reads=(self.drain.neuron, self.activation.read),
            urgent_reads=(self.drain.residual, self.t_buffer.recall),
            word_reads=(self.input_fifo.read, self.taps.read),
            writes=(self.t_buffer.spill,),
            events={
                "macs": self.zero_checker.macs | self.taps.macs,
                "skipped_inputs": self.zero_checker.skipped,
                "weight_reads": self.weight_fifo.memory_read,
                "spills": self.t_buffer.spilled,
                "saturations": self.activation.saturated,
            },
        )

    def _connect_inputs(self, m: Module, around: Surroundings) -> None:
        """A pass, from its windows to the lanes: through the zero checker, or through the taps."""
        layer, reads, picked, taps = around.layer, self.address.o, self.zero_checker, self.taps
        for block in (self.windows, self.address, picked, taps, self.weight_fifo, self.neurons):
            m.d.comb += block.layer.eq(layer)
        wiring.connect(m, self.windows.o, self.address.i)
        wiring.connect(m, self.input_fifo.o, self.zero_checker.i)
        wiring.connect(m, self.weight_fifo.o, self.neurons.i)
        m.d.comb += [
            self.windows.start.eq(around.start),
            self.windows.frame.eq(around.frame),
            self.input_fifo.i.valid.eq(reads.valid & ~layer.channelwise),
            self.input_fifo.i.payload.eq(reads.payload),
            taps.i.valid.eq(reads.valid & layer.channelwise),
            taps.i.payload.eq(reads.payload),
            reads.ready.eq(Mux(layer.channelwise, taps.i.ready, self.input_fifo.i.ready)),
            self.weight_fifo.start.eq(around.start),
            self.weight_fifo.i.valid.eq(picked.o.valid | taps.o.valid),
            self.weight_fifo.i.value.eq(picked.o.value),
            self.weight_fifo.move.eq(self.drain.move),
            self.neurons.own.eq(taps.values),
            self.drain.move.eq(Mux(layer.channelwise, taps.move, picked.move)),
            self.drain.tail.eq(Mux(layer.channelwise, taps.tail, picked.tail)),
        ]
        for name in ("index", "fill", "last"):
            either = Mux(layer.channelwise, getattr(taps.o, name), getattr(picked.o, name))
            m.d.comb += getattr(self.weight_fifo.i, name).eq(either)

    def _connect_sums(self, m: Module, around: Surroundings) -> None:
        """A pass, from the lanes to its pooled outputs."""
        layer, sums = around.layer, self.drain.o
        for block in (self.drain, self.t_buffer, self.activation, self.pooling):
            m.d.comb += block.layer.eq(layer)
        wiring.connect(m, self.activation.o, self.pooling.i)
        wiring.connect(m, self.pooling.running, self.t_buffer.running)
        m.d.comb += [
            self.drain.start.eq(around.start),
            self.drain.frame.eq(around.frame),
            self.drain.closed.eq(self.weight_fifo.closed),
            self.t_buffer.start.eq(around.start),
            self.neurons.lane.eq(self.drain.lane),
            self.drain.sum.eq(self.neurons.sum),
            self.t_buffer.resume.eq(self.drain.resume),
            self.drain.partial.eq(self.t_buffer.partial),
            self.t_buffer.i.valid.eq(sums.valid & layer.suspend),
            self.t_buffer.i.value.eq(sums.total),
            self.activation.i.valid.eq(sums.valid & ~layer.suspend),
        ]
        for name in ("total", "zero", "multiplier", "shift", "end", "move"):
            m.d.comb += getattr(self.activation.i, name).eq(getattr(sums, name))

    def _connect_memories(self, m: Module, around: Surroundings) -> None:
        table, memory = around.table, around.memory
        wiring.connect(m, table.weights, self.weight_fifo.load)
        m.d.comb += [
            self.drain.entry.eq(table.entry),
            self.activation.piece.eq(table.entry),
            self.input_fifo.data.eq(memory.data),
            self.taps.data.eq(memory.data),
            self.drain.half.eq(memory.half),
            self.t_buffer.half.eq(memory.half),
        ]
