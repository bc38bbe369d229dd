"""The S-block's first half: sums over small cells, which overlapping patches share."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import emit, follow, grid_edges, raster, setting_ports
from lanner_hw.sapphire.front.transform import AXES
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_banks import front_banks

CELL = data.ArrayLayout(f.CELL.bits, f.BINS)

_RUN_BITS = f.AXIS.bits + (f.MAX_CELL - 1).bit_length()
_SMALL_DROP, _LARGE_DROP = (
    (side * side - 1).bit_length() - f.CELL.frac + f.AXIS.frac for side in (f.MIN_CELL, f.MAX_CELL)
)


class CellSums(wiring.Component):
    """Each bin's sum over each cell of 4×4 pixels (8×8 with `large_cells`), rounded to CELL_BITS.

    Bin 2a is the negative part of axis a, and bin 2a + 1 its positive part. A row of cells comes
    out as its last line goes by. One pixel per cycle; latency 3.
    """

    i: Any
    o: Any
    large_cells: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank = front_banks(build)["cell_sums"]
        super().__init__(
            {"i": In(raster(AXES)), "o": Out(raster(CELL)), **setting_ports("large_cells")}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sums = sums = RowStore(self._bank)
        last = Mux(self.large_cells, f.MAX_CELL - 1, f.MIN_CELL - 1)
        edges = grid_edges(m, self.i, last, len(sums.place))

        # The pixels wait a cycle, so that a cell's line is summed just as its word arrives.
        pixels = Pipeline(m, "pixels", self.i.valid)
        pixels.stage(axes=self.i.payload.value.as_value(), left=edges.left)
        runs = []
        for index in range(f.BINS):
            axis = data.View(AXES, pixels["axes"])[index // 2]
            mine = axis.negative != index % 2
            run = Signal(_RUN_BITS, reset_less=True, name=f"run_{index}")
            with m.If(pixels.valid & (pixels["left"] | mine)):
                m.d.sync += run.eq(Mux(pixels["left"], 0, run) + Mux(mine, axis.size, 0))
            runs.append(run)

        p = follow(m, "runs", self.i, edges.right, top=edges.top, bottom=edges.bottom)
        m.d.comb += [sums.visit.eq(p.valid), sums.place.eq(edges.place), sums.fetch.eq(~edges.top)]
        p.stage()
        p.stage()
        half = Mux(self.large_cells, 1 << _LARGE_DROP - 1, 1 << _SMALL_DROP - 1)
        totals = [
            (Mux(p["top"], half, sums.stored.word_select(index, f.CELL_SUM.bits)) + run)[
                : f.CELL_SUM.bits
            ]
            for index, run in enumerate(runs)
        ]
        m.d.comb += [sums.keep.eq(~p["bottom"]), sums.value.eq(Cat(*totals))]

        narrow = (Mux(self.large_cells, t[_LARGE_DROP:], t[_SMALL_DROP:]) for t in totals)
        out = Pipeline(m, "cells", p.valid & p["bottom"], marks=p["marks"])
        out.stage(cell=Cat(*(value[: f.CELL.bits] for value in narrow)))
        emit(m, self.o, out, out["cell"])
        return m
