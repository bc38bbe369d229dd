"""Which part of the ring of cells is in use."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_spec.sapphire.front_load import RING_MARGIN


class RingSpace(wiring.Component):
    """Follows the ring's writes, and frees its `oldest` row of `row_cells` cells on `release`.

    `rows` counts the whole rows that it holds. `room` falls, two cycles late, before it is full.
    """

    cell_written: Signal
    row_written: Signal
    release: Signal
    row_cells: Signal
    oldest: Signal
    rows: Signal
    room: Signal
    active: Signal

    def __init__(self, *, depth: int, row_bits: int) -> None:
        self._depth = depth
        super().__init__(
            {
                "cell_written": In(1),
                "row_written": In(1),
                "release": In(1),
                "row_cells": In(row_bits),
                "oldest": Out(exact_log2(depth)),
                "rows": Out(range(depth)),
                "room": Out(1),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The pointers have one bit more than an address, so that full differs from empty.
        tail = Signal(range(2 * self._depth))
        head, moved, full = Signal.like(tail, name="head"), Signal(), Signal()
        with m.If(self.cell_written):
            m.d.sync += tail.eq(tail + 1)
        with m.If(self.release):
            m.d.sync += head.eq(head + self.row_cells)
        with m.If(self.row_written != self.release):
            m.d.sync += self.rows.eq(self.rows + Mux(self.release, -1, 1))
        m.d.sync += moved.eq(self.cell_written | self.release)
        with m.If(moved):
            m.d.sync += full.eq((tail - head)[: len(tail)] > self._depth - RING_MARGIN)
        m.d.comb += [
            self.room.eq(~full),
            self.oldest.eq(head),
            self.active.eq(self.cell_written | self.release | moved),
        ]
        return m
