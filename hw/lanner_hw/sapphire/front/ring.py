"""The ring that holds the newest rows of cells."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.sapphire.front.cell_sums import HALF_CELL
from lanner_hw.sapphire.front.colour_sums import COLOUR_CELL
from lanner_hw.sapphire.front.raster import setting_ports
from lanner_hw.sapphire.ports import Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild

BINS = data.ArrayLayout(f.CELL.shape, f.BINS)


class Ring(wiring.Component):
    """`cells` and `colours` fill it in order. A `read` must wait while it is `writing`.

    From the next cycle, a read shows the cell at `address` in `bins`, or with `of_colour` in
    `colour`. The upper bins are read only with `diagonals`.
    """

    cells: Records
    colours: Records
    writing: Signal
    read: Signal
    of_colour: Signal
    address: Signal
    bins: data.View
    colour: data.View
    diagonals: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._banks, self._colour = Banks.of(build), build.colour
        super().__init__(
            {
                "cells": In(Records.signature(payload=HALF_CELL)),
                "colours": In(Records.signature(payload=COLOUR_CELL)),
                "writing": Out(1),
                "read": In(1),
                "of_colour": In(1),
                "address": In(exact_log2(build.ring_cells)),
                "bins": Out(BINS),
                "colour": Out(COLOUR_CELL),
                **setting_ports("diagonals"),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, half = Module(), self.cells.payload
        m.d.comb += self.writing.eq(self.cells.valid | self.colours.valid)
        address = self._address(m, "tail", self.cells.valid, half.cell_end)
        for upper, name in enumerate(("lower", "upper")):
            m.submodules[name] = ram = RamGrid(self._banks.ring)
            m.d.comb += [
                ram.we.eq(self.cells.valid & (half.upper == upper)),
                ram.en.eq(ram.we | (self.read & ~self.of_colour & (self.diagonals >= upper))),
                ram.addr.eq(address),
                ram.wdata.eq(half.bins),
                self.bins.as_value().word_select(upper, len(ram.rdata)).eq(ram.rdata),
            ]
        if self._colour:
            m.submodules.colours = ram = RamGrid(self._banks.colour_ring)
            m.d.comb += [
                ram.we.eq(self.colours.valid),
                ram.en.eq(ram.we | (self.read & self.of_colour)),
                ram.addr.eq(self._address(m, "colour_tail", ram.we, ram.we)),
                ram.wdata.eq(self.colours.payload),
                self.colour.eq(ram.rdata),
            ]
        return m

    def _address(self, m: Module, name: str, write: Value, cell_end: Value) -> Signal:
        """That of the next cell for a write, else the reader's."""
        tail, address = Signal.like(self.address, name=name), Signal.like(self.address)
        with m.If(write & cell_end):
            m.d.sync += tail.eq(tail + 1)
        m.d.comb += address.eq(Mux(write, tail, self.address))
        return address
