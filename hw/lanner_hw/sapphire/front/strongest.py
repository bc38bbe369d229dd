"""The strongest corner of each tile."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import Raster, branch, count, follow, grid, setting_ports
from lanner_hw.sapphire.ports import Records
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import SIZE_BITS


def point_layout(build: SapphireBuild) -> data.StructLayout:
    """A response of zero means no corner: the entry only marks the end of a row of tiles."""
    corner = {"response": f.RESPONSE.shape, "x": build.x_bits, "y": SIZE_BITS}
    return data.StructLayout({**corner, "row_end": 1, "frame_end": 1})


class Strongest(wiring.Component):
    """The largest peak of each tile, the first among equals, as the tile's last line goes by.

    Coordinates are those of the scaled frame. A tile with no peak gives nothing, unless it ends a
    row of tiles. The best so far is kept in RAM, since peaks are few. Latency 1, or 3 with
    `deep_pipelines`.
    """

    i: Raster
    o: Records
    last_in_tile: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank, self._deep = Banks.of(build).tiles, build.deep_pipelines
        super().__init__(
            {
                "i": In(Raster.of(f.RESPONSE.shape)),
                "o": Out(Records.signature(payload=point_layout(build))),
                **setting_ports("last_in_tile"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, peak, point = Module(), self.i.payload, self.o.payload
        m.submodules.tiles = tiles = RowStore(self._bank, deep=self._deep)
        p = follow(m, "peaks", self.i)
        tiles.wait(p)
        tile = grid(m, p.valid, peak, self.last_in_tile, tiles.place_bits)
        first, line = f.CORNER_MARGIN, p.valid & peak.line_end
        x = count(m, "x", len(point.x), step=p.valid, restart=peak.line_end, first=first)
        y = count(m, "y", len(point.y), step=line, restart=peak.last_line, first=first)

        found = named(m, "found", peak.value != 0)
        higher = peak.value > tiles.stored[: f.RESPONSE.bits]
        better = named(m, "better", tile.first | (found & higher))
        m.d.comb += [
            tiles.read.eq(self.i.valid & ~tile.first & (found | tile.last)),
            tiles.read_place.eq(tile.place),
            tiles.write.eq(p.valid & better & ~tile.last),
            tiles.write_place.eq(tile.place),
            tiles.value.eq(Cat(peak.value, x, y)),
        ]

        winners = branch(m, "winners", p, tile.last)
        winner = Mux(better, tiles.value, tiles.stored)
        ends = Cat(peak.line_end, peak.line_end & peak.last_line)
        winners.stage_if(self._deep, point=Cat(winner, ends))
        m.d.comb += [
            point.eq(winners["point"]),
            self.o.valid.eq(winners.valid & (point.row_end | (point.response != 0))),
            self.active.eq(self.i.valid | p.busy | tiles.active | winners.busy),
        ]
        return m
