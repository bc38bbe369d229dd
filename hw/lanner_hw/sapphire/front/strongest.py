"""The strongest corner of each tile."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import Raster, count, follow, grid_edges, setting_ports
from lanner_hw.sapphire.ports import Records
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import SIZE_BITS

#: A response of zero means no corner: the entry only marks the end of a row of tiles.
POINT = data.StructLayout(
    {"response": f.RESPONSE.shape, "x": SIZE_BITS, "y": SIZE_BITS, "row_end": 1, "frame_end": 1}
)


class Strongest(wiring.Component):
    """The largest peak of each tile, the first among equals, as the tile's last line goes by.

    Coordinates are those of the scaled frame. A tile with no peak gives nothing, unless it ends a
    row of tiles. One pixel per cycle; latency 3.
    """

    i: Raster
    o: Records
    last_in_tile: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank = Banks.of(build).tiles
        super().__init__(
            {
                "i": In(Raster.of(f.RESPONSE.shape)),
                "o": Out(Records.signature(payload=POINT)),
                **setting_ports("last_in_tile"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.tiles = tiles = RowStore(self._bank)
        peak = self.i.payload
        line = self.i.valid & peak.line_end
        edges = grid_edges(m, self.i, self.last_in_tile, len(tiles.place))
        first = f.CORNER_MARGIN
        x = count(m, "x", SIZE_BITS, step=self.i.valid, restart=peak.line_end, first=first)
        y = count(m, "y", SIZE_BITS, step=line, restart=peak.last_line, first=first)

        # The best of the tile's part of this line.
        best, best_x = register("best", f.RESPONSE.shape), register("best_x", SIZE_BITS)
        with m.If(self.i.valid & (edges.left | (peak.value > best))):
            m.d.sync += [best.eq(peak.value), best_x.eq(x)]

        p = follow(m, "runs", self.i, edges.right, y=y, top=edges.top, bottom=edges.bottom)
        m.d.comb += [
            tiles.visit.eq(p.valid),
            tiles.place.eq(edges.place),
            tiles.fetch.eq(~edges.top),
        ]
        p.stage()
        p.stage(best=best, x=best_x)
        better = named(m, "better", p["top"] | (p["best"] > tiles.stored[: f.RESPONSE.bits]))
        m.d.comb += [
            tiles.keep.eq(better & ~p["bottom"]),
            tiles.value.eq(Cat(p["best"], p["x"], p["y"])),
        ]

        line_end, last_line = p["marks"]
        winners = Pipeline(m, "winners", named(m, "tile_end", p.valid & p["bottom"]))
        winner = Mux(better, tiles.value, tiles.stored)
        winners.stage(point=Cat(winner, line_end, line_end & last_line))
        point = self.o.payload
        m.d.comb += [
            point.eq(winners["point"]),
            self.o.valid.eq(winners.valid & (point.row_end | (point.response != 0))),
            self.active.eq(self.i.valid | tiles.active | winners.busy),
        ]
        return m
