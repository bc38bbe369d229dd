"""The S-block's first half: sums over small cells, which overlapping patches share."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.idioms import named, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import Raster, emit, follow, grid_edges, setting_ports
from lanner_hw.sapphire.front.transform import AXES
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild

CELL = data.ArrayLayout(f.CELL.shape, f.BINS)

_SUMS = data.ArrayLayout(f.CELL_SUM.shape, f.BINS)
_SMALL_DROP, _LARGE_DROP = (
    exact_log2(side * side * f.AXIS.one // f.CELL.one) for side in (f.MIN_CELL, f.MAX_CELL)
)


class CellSums(wiring.Component):
    """Each bin's mean over each cell of 4×4 pixels (8×8 with `large_cells`), rounded half up.

    Bin 2a is the negative part of axis a, and bin 2a + 1 its positive part. A row of cells comes
    out as its last line goes by. One pixel per cycle; latency 3.
    """

    i: Raster
    o: Raster
    large_cells: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank = Banks.of(build).cell_sums
        super().__init__(
            {
                "i": In(Raster.of(AXES)),
                "o": Out(Raster.of(CELL)),
                **setting_ports("large_cells"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sums = sums = RowStore(self._bank)
        last = named(m, "last_in_cell", Mux(self.large_cells, f.MAX_CELL - 1, f.MIN_CELL - 1))
        edges = grid_edges(m, self.i, last, len(sums.place))

        # The pixels wait a cycle, so that a cell's line is summed just as its word arrives.
        pixels = Pipeline(m, "pixels", self.i.valid)
        axes = [self.i.payload.value[axis] for axis in range(f.AXES)]
        pixels.stage(
            **{f"size{n}": axis.size for n, axis in enumerate(axes)},
            negative=Cat(axis.negative for axis in axes),
            left=edges.left,
        )
        runs = [_sum_along_line(m, pixels, index) for index in range(f.BINS)]

        p = follow(m, "runs", self.i, edges.right, top=edges.top, bottom=edges.bottom)
        m.d.comb += [sums.visit.eq(p.valid), sums.place.eq(edges.place), sums.fetch.eq(~edges.top)]
        p.stage()
        p.stage()
        half = named(m, "half", Mux(self.large_cells, 1 << _LARGE_DROP - 1, 1 << _SMALL_DROP - 1))
        above, totals = data.View(_SUMS, sums.stored), data.View(_SUMS, sums.value)
        m.d.comb += sums.keep.eq(~p["bottom"])
        for index, run in enumerate(runs):
            m.d.comb += totals[index].eq(Mux(p["top"], half, above[index]) + run)

        means = (
            Mux(self.large_cells, total[_LARGE_DROP:], total[_SMALL_DROP:])[: f.CELL.bits]
            for total in (totals[index] for index in range(f.BINS))
        )
        cells = Pipeline(m, "cells", named(m, "cell_end", p.valid & p["bottom"]), marks=p["marks"])
        cells.stage(cell=Cat(*means))
        emit(m, self.o, cells, cells["cell"])
        m.d.comb += self.active.eq(self.i.valid | pixels.busy | sums.active | cells.busy)
        return m


def _sum_along_line(m: Module, pixels: Pipeline, index: int) -> Signal:
    """One bin's sum over the current line of the current cell."""
    size, negative = pixels[f"size{index // 2}"], pixels["negative"][index // 2]
    in_bin = named(m, f"in_bin{index}", ~negative if index % 2 else negative)
    run = register(f"run{index}", range(f.MAX_CELL * f.AXIS.max + 1))
    with m.If(pixels.valid & (pixels["left"] | in_bin)):
        m.d.sync += run.eq(Mux(pixels["left"], 0, run) + Mux(in_bin, size, 0))
    return run
