"""The S-block's first half: sums over small cells, which overlapping patches share."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.idioms import delayed, named, one_of
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.axes import AXES
from lanner_hw.sapphire.front.lines import RowStore, read_latency
from lanner_hw.sapphire.front.raster import Raster, Square, grid, setting_ports
from lanner_hw.sapphire.ports import Records
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import BEAT

#: The bins of a cell's first two axes, or with `upper` those of the others. `cell_end` marks a
#: cell's last half, and `line_end` the last cell of a row.
HALF_CELL = data.StructLayout(
    {"bins": data.ArrayLayout(f.CELL.shape, f.BINS // 2), "upper": 1, "cell_end": 1, "line_end": 1}
)

_LANES = f.AXES // 2
_SMALL_DROP, _LARGE_DROP = (
    exact_log2(side * side * f.AXIS.one // f.CELL.one) for side in (f.MIN_CELL, f.MAX_CELL)
)


def cell_grid(m: Module, step: Value, marks: data.View, large: Value, place_bits: int) -> Square:
    """Lay the cells on a raster."""
    last = named(m, "last_in_cell", Mux(large, f.MAX_CELL - 1, f.MIN_CELL - 1))
    return grid(m, step, marks, last, place_bits)


class _Halves(Pipeline):
    PERIOD = BEAT // 2


class CellSums(wiring.Component):
    """Each bin's mean over each cell of 4×4 pixels (8×8 with `large_cells`), rounded half up.

    Bin 2a is the negative part of axis a, and bin 2a + 1 its positive part. The sums stay in RAM,
    a word for each axis. Two lanes add the first two axes in the first half of a beat, and with
    `diagonals` the others in the second. A size of zero costs no access. A row of cells comes out
    as its last line goes by. Latency 1, or 3 with `deep_pipelines`.
    """

    i: Raster
    o: Records
    large_cells: Signal
    diagonals: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank, self._deep = Banks.of(build).cell_sums, build.deep_pipelines
        super().__init__(
            {
                "i": In(Raster.of(AXES)),
                "o": Out(Records.signature(payload=HALF_CELL)),
                **setting_ports("large_cells", "diagonals"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, pixel = Module(), self.i.payload
        stores = [RowStore(self._bank, deep=self._deep) for _ in range(_LANES)]
        cycles = delayed(m, "cycles", self.i.valid, BEAT - 1)
        cell = cell_grid(m, cycles[-1], pixel, self.large_cells, stores[0].place_bits - 1)
        upper = named(m, "upper", Cat(cycles[BEAT // 2 :]).any() & self.diagonals)
        visit = named(m, "visit", cycles[0] | (cycles[BEAT // 2] & upper))

        place = Cat(upper, cell.place)
        lanes: dict[str, Value] = {}
        for lane, store in enumerate(stores):
            m.submodules[f"lane{lane}"] = store
            axis = named(
                m, f"axis{lane}", Mux(upper, pixel.value[_LANES + lane], pixel.value[lane])
            )
            counts = named(m, f"counts{lane}", axis[:-1] != 0)
            lanes |= {f"axis{lane}": axis, f"counts{lane}": counts}
            m.d.comb += store.read.eq(visit & ~cell.first & (counts | cell.last))
            m.d.comb += store.read_place.eq(place)
        flags = Cat(upper, upper == self.diagonals, pixel.line_end)
        p = _Halves(
            m, "halves", visit, place=place, first=cell.first, last=cell.last, flags=flags, **lanes
        )
        for _ in range(read_latency(deep=self._deep)):
            p.stage()

        totals = [total for n, store in enumerate(stores) for total in self._add(m, p, n, store)]
        # The means stay zero between cells, so that the ring's inputs are still.
        large, small = p["last"] & self.large_cells, p["last"] & ~self.large_cells
        means = Cat(
            one_of([(large, total[_LARGE_DROP:]), (small, total[_SMALL_DROP:])])[: f.CELL.bits]
            for total in totals
        )
        cells = Pipeline(m, "cells", named(m, "cell_end", p.valid & p["last"]))
        cells.stage_if(self._deep, half=Cat(means, p["flags"]))
        storing = Cat(store.active for store in stores)
        m.d.comb += [
            self.o.valid.eq(cells.valid),
            self.o.payload.eq(cells["half"]),
            self.active.eq(Cat(cycles, p.busy, cells.busy, storing).any()),
        ]
        return m

    def _add(self, m: Module, p: Pipeline, lane: int, store: RowStore) -> list[Value]:
        """Add a lane's size to one of its axis's two sums. Returns both."""
        size, negative, bits = p[f"axis{lane}"][:-1], p[f"axis{lane}"][-1], f.CELL_SUM.bits
        half = Mux(self.large_cells, 1 << _LARGE_DROP - 1, 1 << _SMALL_DROP - 1)
        low, high = (
            named(m, f"old{lane}_{k}", Mux(p["first"], half, store.stored.word_select(k, bits)))
            for k in range(2)
        )
        total = named(m, f"total{lane}", (Mux(negative, low, high) + size)[:bits])
        m.d.comb += [
            store.value.eq(Mux(negative, Cat(total, high), Cat(low, total))),
            store.write.eq(p.valid & ~p["last"] & (p[f"counts{lane}"] | p["first"])),
            store.write_place.eq(p["place"]),
        ]
        return [store.value[:bits], store.value[bits:]]
