"""The sums of the colour samples in each cell."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named
from lanner_hw.sapphire.front.cell_sums import cell_grid
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import Raster, branch, follow, past_border, setting_ports
from lanner_hw.sapphire.front.scale import SAMPLE
from lanner_hw.sapphire.ports import Records
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild

COLOUR_CELL = data.StructLayout(dict(f.COLOUR_CELL))


class ColourSums(wiring.Component):
    """Counts and sums the `sample` of each scaled pixel in `i` whose x and y are even.

    Its cells start 2·`margin` pixels in. So each ends with the same pixel of `i` as a cell of the
    T-block's does, and the two share their place in the ring. Latency 1, or 3 if `deep_pipelines`.
    """

    i: Raster
    sample: data.View
    o: Records
    margin: Signal
    large_cells: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank, self._deep = Banks.of(build).colour_sums, build.deep_pipelines
        super().__init__(
            {
                "i": In(Raster.of(0)),
                "sample": In(SAMPLE),
                "o": Out(Records.signature(payload=COLOUR_CELL)),
                **setting_ports("margin", "large_cells"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, marks = Module(), self.i.payload
        m.submodules.sums = store = RowStore(self._bank, deep=self._deep)
        inside = past_border(m, self.i.valid, marks, Cat(0, self.margin))
        p = follow(m, "pixels", self.i, inside)
        arriving = p.valid
        store.wait(p)
        cell = cell_grid(m, p.valid, marks, self.large_cells, store.place_bits)
        # A cell's last pixel has an odd x, so it brings no sample and only reads the sums.
        sampled = named(m, "sampled", ~cell.across[0] & ~cell.down[0])

        before = data.View(COLOUR_CELL, named(m, "before", Mux(cell.first, 0, store.stored)))
        after = data.View(COLOUR_CELL, store.value)
        m.d.comb += [after[name].eq(before[name] + self.sample[name]) for name in SAMPLE.members]
        m.d.comb += [
            after.samples.eq(before.samples + 1),
            store.read.eq(arriving & ~cell.first & (sampled | cell.last)),
            store.read_place.eq(cell.place),
            store.write.eq(p.valid & sampled),
            store.write_place.eq(cell.place),
        ]
        cells = branch(m, "cells", p, cell.last)
        cells.stage_if(self._deep, sums=store.stored)
        m.d.comb += [
            self.o.valid.eq(cells.valid),
            self.o.payload.eq(cells["sums"]),
            self.active.eq(self.i.valid | p.busy | store.active | cells.busy),
        ]
        return m
