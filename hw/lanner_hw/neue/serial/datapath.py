"""The serial datapath's blocks, and the wires between them."""

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from lanner_hw.lib.banks import Banks
from lanner_hw.neue.block import Block
from lanner_hw.neue.datapath import Datapath, Ends, Surroundings
from lanner_hw.neue.pooling import Pooling, Running, running
from lanner_hw.neue.serial.lanes import Lanes
from lanner_hw.neue.serial.scaler import Scaler
from lanner_hw.neue.serial.scanner import Scanner
from lanner_hw.neue.serial.totals import Totals
from lanner_hw.neue.shapes import Move, last_lane
from lanner_spec.neue.build import NeueBuild


class RunningValues(Block):
    """Pooling's value for each lane. Outputs come so far apart that one port serves."""

    running: Running

    def __init__(self, build: NeueBuild) -> None:
        self._store = build.t_buffer
        super().__init__({"running": In(running(build))})

    def elaborate(self, platform: object) -> Module:
        m, read, write = Module(), self.running.read, self.running.write
        m.submodules.banks = banks = Banks(self._store)
        m.d.comb += [
            self.active.eq(read.valid | write.valid),
            banks.en.eq(self.active),
            banks.we.eq(write.valid),
            banks.addr.eq(Mux(write.valid, write.address, read.address)),
            banks.wdata.eq(write.data),
            self.running.value.eq(banks.rdata),
        ]
        return m


class SerialDatapath(Datapath):
    """Adds up a window, makes its outputs one by one, and only then moves to the next.

    So nothing waits in a FIFO or in a second register, and no two blocks want a memory at once.
    """

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        self.scanner = Scanner(build)
        self.lanes = Lanes(build)
        self.totals = Totals(build)
        self.scaler = Scaler(build)
        self.pooling = Pooling(build)
        self.t_buffer = RunningValues(build)

    def connect(self, m: Module, around: Surroundings) -> Ends:
        self._connect_blocks(m)
        self._connect_surroundings(m, around)
        layer, lanes, totals, window = around.layer, self.lanes, self.totals, self.scanner.window
        outputs = last_lane(layer, self._build, window.tail) + 1
        return Ends(
            outputs=self.pooling.o,
            suspended=window.drained & layer.suspend & (window.move == Move.END),
            loading=lanes.load.valid,
            table_reads=(totals.neuron, self.scaler.read),
            urgent_reads=(lanes.read, totals.side),
            word_reads=(),
            writes=(totals.spill,),
            events={
                "macs": Mux(lanes.multiplied & ~layer.maximum, outputs, 0),
                "skipped_inputs": lanes.skipped,
                "weight_reads": lanes.multiplied,
                "spills": totals.spill.valid,
                "saturations": self.scaler.saturated,
            },
        )

    def _connect_blocks(self, m: Module) -> None:
        lanes, totals, scaler, pooling = self.lanes, self.totals, self.scaler, self.pooling
        window = self.scanner.window
        wiring.connect(m, self.scanner.o, lanes.i)
        wiring.connect(m, window, totals.window)
        wiring.connect(m, totals.o, scaler.i)
        wiring.connect(m, pooling.running, self.t_buffer.running)
        m.d.comb += [
            lanes.drained.eq(window.drained),
            lanes.move.eq(window.move),
            lanes.lane.eq(totals.lane),
            totals.closed.eq(lanes.closed),
            totals.sum.eq(lanes.sum),
            totals.taken.eq(scaler.o.valid),
            pooling.i.valid.eq(scaler.o.valid),
            pooling.i.value.eq(scaler.o.value),
            pooling.i.end.eq(totals.end),
            pooling.i.move.eq(window.move),
        ]

    def _connect_surroundings(self, m: Module, around: Surroundings) -> None:
        scanner, lanes, totals, scaler = self.scanner, self.lanes, self.totals, self.scaler
        wiring.connect(m, around.table.weights, lanes.load)
        for block in (scanner, lanes, totals, scaler, self.pooling):
            m.d.comb += block.layer.eq(around.layer)
        m.d.comb += [block.start.eq(around.start) for block in (scanner, lanes, totals)]
        m.d.comb += [block.frame.eq(around.frame) for block in (scanner, totals)]
        m.d.comb += [block.half.eq(around.memory.half) for block in (lanes, totals)]
        entries = (totals.entry, scaler.neuron, scaler.piece)
        m.d.comb += [entry.eq(around.table.entry) for entry in entries]
