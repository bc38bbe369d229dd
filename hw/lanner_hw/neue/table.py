"""Takes in the memory image, and keeps its header and its table."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import LOAD
from lanner_hw.lib.banks import Banks
from lanner_hw.lib.idioms import named, register
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import Read, Write, record
from lanner_hw.neue.weight_fifo import weight_writes
from lanner_spec import streams
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.layout import TABLE_BITS, TABLE_HALVES


class Table(Block):
    """`entry` is the word that `read` asked for, from two cycles later until the next read.

    `load` takes a word per cycle. Those for the weight memory leave on `weights` a cycle later.
    One that belongs nowhere is dropped, and pulses `stray`.
    """

    load: stream.Interface
    read: Read
    entry: Signal
    header: data.View
    weights: Write
    stray: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "load": In(stream.Signature(LOAD)),
                "read": In(Read.signature(address=build.table.address_bits)),
                "entry": Out(TABLE_BITS),
                "header": Out(record(layout.header(build))),
                "weights": Out(weight_writes(build)),
                "stray": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        build, load = self._build, self.load
        m.submodules.banks = banks = Banks(build.table, lane_bits=streams.WORD_BITS)
        address = load.payload.address
        weight_words = build.weights.depth * build.weights.width // streams.WORD_BITS
        for_weights = named(m, "for_weights", self._loads(layout.WEIGHTS_AT, weight_words))
        for_table = named(
            m, "for_table", self._loads(layout.TABLE_AT, TABLE_HALVES * build.table.depth)
        )
        for_header = named(m, "for_header", self._loads(layout.HEADER_AT, TABLE_HALVES))

        load_data = register("load_data", streams.WORD_BITS)
        load_address = register("load_address", len(self.weights.address))
        table_address = register("table_address", len(banks.addr))
        with m.If(load.valid):
            m.d.sync += [load_data.eq(load.payload.data), load_address.eq(address)]
        asked = named(m, "asked", load.valid | self.read.valid)
        with m.If(asked):
            m.d.sync += table_address.eq(Mux(load.valid, address[1:], self.read.address))
        m.d.sync += [
            banks.en.eq(for_table | self.read.valid),
            banks.we.eq(Mux(for_table, 1 << address[0], 0)),
            self.weights.valid.eq(for_weights),
            self.stray.eq(load.valid & ~(for_weights | for_table | for_header)),
        ]
        # With a reset, so that an image with no header leaves a size that no frame has.
        header = [Signal(streams.WORD_BITS, name=f"header{n}") for n in range(TABLE_HALVES)]
        for number, half in enumerate(header):
            with m.If(for_header & (address[0] == number)):
                m.d.sync += half.eq(load.payload.data)
        m.d.comb += [
            load.ready.eq(1),
            banks.addr.eq(table_address),
            banks.wdata.eq(load_data.replicate(TABLE_HALVES)),
            self.entry.eq(banks.rdata),
            self.header.eq(Cat(header)),
            self.weights.address.eq(load_address),
            self.weights.data.eq(load_data),
            self.active.eq(asked | banks.en | self.weights.valid | self.stray),
        ]
        return m

    def _loads(self, first: int, words: int) -> Value:
        """Whether a word is being loaded into a region, which is aligned to a power of two."""
        address, bits = self.load.payload.address, (words - 1).bit_length()
        return self.load.valid & (address[bits:] == first >> bits) & (address[:bits] < words)
