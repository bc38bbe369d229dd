"""The E-block: project each descriptor with a matrix that the model loads."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.idioms import named, register, saturate
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.back.loading import Table, setting
from lanner_hw.sapphire.back.rescale import ELEMENT
from lanner_hw.sapphire.ports import LOAD_WORDS, Records, Values
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import ROW_SCALE, ROW_SPAN, Region
from lanner_spec.streams import WORD_BYTES

_SCALE, _SPAN = data.StructLayout(ROW_SCALE), data.StructLayout(ROW_SPAN)


class Embed(wiring.Component):
    """y = clip((weights·x + bias) >> shift) for each row of the table, with one multiplier.

    A row reads only the span of x between its first and last weights that are not zero, and takes
    5 cycles more than that has elements, or 7 with `deep_pipelines`. A descriptor may begin on `i`
    while `ready`, and its projection begins once there is `room`. For a model with no embedding,
    the block is a wire. `empty` means that all that came has left.
    """

    load: Records
    i: Records
    ready: Signal
    room: Signal
    o: Values
    empty: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        banks, self._deep = Banks.of(build), build.deep_pipelines
        self._inputs = RamGrid(banks.embedding_input)
        self._table = Table(banks.embedding, Region.EMBEDDING)
        self._index = Signal(range(build.max_dimensions), name="index")
        self._total = register("total", f.projection_format(build.max_dimensions).shape)
        self._shift = register("shift", _SCALE["shift"].width)
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "i": In(Records.signature(payload=ELEMENT)),
                "ready": Out(1),
                "room": In(1),
                "o": Out(Values.signature(payload=f.DESCRIPTOR.shape)),
                "empty": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.inputs, m.submodules.table = inputs, table = self._inputs, self._table
        wiring.connect(m, wiring.flipped(self.load), table.load)
        embedded = setting(m, self.load, "embedded")
        storing, reading = named(m, "storing", self.i.valid & embedded), Signal()
        m.d.comb += [
            inputs.en.eq(storing | reading),
            inputs.we.eq(storing),
            inputs.addr.eq(self._index),
            inputs.wdata.eq(self.i.payload.value),
        ]
        with m.If(inputs.en):
            m.d.sync += self._index.eq(self._index + 1)
        with m.If(table.en):
            m.d.sync += table.addr.eq(table.addr + 1)

        emit, emitted = Signal(), Signal()
        result = register("result", f.DESCRIPTOR.shape)
        idle, waiting = self._sequence(m, storing, reading, self._multiply(m, reading), emit)
        clipped = self._narrow(m)
        m.d.sync += emitted.eq(emit)
        with m.If(emit):
            m.d.sync += result.eq(clipped)
        m.d.comb += [
            self.ready.eq(Mux(embedded, idle, self.room)),
            self.o.valid.eq(Mux(embedded, emitted, self.i.valid)),
            self.o.payload.eq(Mux(embedded, result, self.i.payload.value)),
            self.empty.eq(idle & ~storing),
            self.active.eq(self.load.valid | storing | ~idle & ~waiting | emitted),
        ]
        return m

    def _multiply(self, m: Module, reading: Signal) -> Value:
        """Add each product to the total. Returns whether any is still on its way."""
        p = Pipeline(m, "products", reading)
        p.stage(byte=self._index[: exact_log2(WORD_BYTES)])
        weight = self._table.rdata.word_select(p["byte"], f.EMBEDDING_WEIGHT.bits).as_signed()
        p.stage_if(self._deep, weight=weight, x=self._inputs.rdata)
        p.stage_if(self._deep, product=p["weight"] * p["x"])
        with m.If(p.valid):
            m.d.sync += self._total.eq(self._total + p["product"])
        return p.busy

    def _narrow(self, m: Module) -> Value:
        """The total, shifted and clipped to a descriptor's range."""
        shifted = named(m, "shifted", self._total[f.EMBEDDING_SHIFTS[0] : -1] >> self._shift)
        return Mux(self._total[-1], 0, saturate(shifted, f.DESCRIPTOR.bits))

    def _sequence(
        self, m: Module, storing: Signal, reading: Signal, multiplying: Value, emit: Signal
    ) -> tuple[Value, Value]:
        """Walk the table for each descriptor. Returns whether idle, and whether awaiting room."""
        table, index = self._table, self._index
        scale, span = _SCALE(table.rdata[: _SCALE.size]), _SPAN(table.rdata[: _SPAN.size])
        last_input, last_row = register("last_input", len(index)), register("last_row", 1)
        with m.FSM(name="embed") as fsm:
            with m.State("FILL"), m.If(storing & self.i.payload.last):
                m.next = "ROW"
            with m.State("ROW"), m.If(self.room | table.addr.any()):
                m.d.comb += table.en.eq(1)
                m.next = "SCALE"
            with m.State("SCALE"):
                m.d.comb += table.en.eq(1)
                m.d.sync += [self._total.eq(scale.bias.as_signed()), self._shift.eq(scale.shift)]
                m.next = "SPAN"
            with m.State("SPAN"):
                m.d.comb += table.en.eq(1)
                m.d.sync += [index.eq(span.first), last_input.eq(span.last)]
                m.d.sync += last_row.eq(span.last_row)
                m.next = "FIRST"
            for state in ("FIRST", "MULTIPLY"):
                with m.State(state):
                    m.d.comb += reading.eq(1)
                    if state == "MULTIPLY":  # The first weight's word has been fetched.
                        m.d.comb += table.en.eq(index[: exact_log2(WORD_BYTES)] == 0)
                    m.next = "MULTIPLY"
                    with m.If(index == last_input):
                        m.next = "DRAIN"
            with m.State("DRAIN"), m.If(~multiplying):
                m.d.comb += emit.eq(1)
                m.next = "ROW"
                with m.If(last_row):
                    m.d.sync += [index.eq(0), table.addr.eq(0)]
                    m.next = "FILL"
        return fsm.ongoing("FILL"), fsm.ongoing("ROW") & ~table.en
