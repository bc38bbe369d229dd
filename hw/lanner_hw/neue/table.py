"""Takes in the memory image, and keeps its header and its table."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import LOAD
from lanner_hw.lib.idioms import flow, register
from lanner_hw.neue.banks import Banks
from lanner_hw.neue.shapes import record
from lanner_spec import streams
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.layout import TABLE_BITS

_HALVES = TABLE_BITS // streams.WORD_BITS


class Table(wiring.Component):
    """`entry` is the word that `read` asked for, from two cycles later until the next read.

    `load` takes a word per cycle. Those for the weight memory go on to `weights`, with `load_data`
    one cycle later. One that belongs nowhere is dropped, and pulses `stray`.
    """

    load: stream.Interface
    read: Any
    entry: Signal
    header: data.View
    weights: Any
    load_data: Signal
    stray: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        self._parts = build.weights.width // streams.WORD_BITS
        super().__init__(
            {
                "load": In(stream.Signature(LOAD)),
                "read": In(flow(address=build.table.address_bits)),
                "entry": Out(TABLE_BITS),
                "header": Out(record(layout.header(build))),
                "weights": Out(flow(address=range(self._parts << build.weights.address_bits))),
                "load_data": Out(streams.WORD_BITS),
                "stray": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        build, load = self._build, self.load
        m.submodules.banks = banks = Banks(build.table, grain=streams.WORD_BITS)
        address = load.payload.address

        def within(first: int, words: int) -> Value:
            bits = (words - 1).bit_length()
            return load.valid & (address[bits:] == first >> bits) & (address[:bits] < words)

        for_weights = within(layout.WEIGHTS_AT, self._parts * build.weights.depth)
        for_table = within(layout.TABLE_AT, _HALVES * build.table.depth)
        for_header = within(layout.HEADER_AT, _HALVES)
        word, word_at = register("word", streams.WORD_BITS), register("word_at", len(banks.addr))
        with m.If(load.valid):
            m.d.sync += word.eq(load.payload.data)
        with m.If(load.valid | self.read.valid):
            m.d.sync += word_at.eq(Mux(load.valid, address[1:], self.read.address))
        m.d.sync += [
            banks.en.eq(for_table | self.read.valid),
            banks.we.eq(Mux(for_table, 1 << address[0], 0)),
            self.stray.eq(load.valid & ~(for_weights | for_table | for_header)),
        ]
        # With a reset, so that an image with no header leaves a size that no frame has.
        header = [Signal(streams.WORD_BITS, name=f"header{n}") for n in range(_HALVES)]
        for number, half in enumerate(header):
            with m.If(for_header & (address[0] == number)):
                m.d.sync += half.eq(load.payload.data)
        m.d.comb += [
            load.ready.eq(1),
            banks.addr.eq(word_at),
            banks.wdata.eq(word.replicate(_HALVES)),
            self.entry.eq(banks.rdata),
            self.header.eq(Cat(header)),
            self.weights.valid.eq(for_weights),
            self.weights.address.eq(address),
            self.load_data.eq(word),
        ]
        return m
