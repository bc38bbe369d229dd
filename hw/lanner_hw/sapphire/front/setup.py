"""The front end's settings, as the memory image loads them, and what they make of a frame size."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.bus.engine import LOAD
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.patches import GRID_BITS
from lanner_hw.sapphire.front.pool import table_writes
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire import front_load as layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import SIZE_BITS

#: What follows from the frame size. `fits` is low if the build cannot take the size, or has no
#: model.
GEOMETRY = {
    "fits": 1,
    "scaled_width": SIZE_BITS,
    "scaled_height": SIZE_BITS,
    "last_x": SIZE_BITS,
    "last_y": SIZE_BITS,
    "cells_across": GRID_BITS,
    "cells_down": GRID_BITS,
}


class FrontSetup(wiring.Component):
    """An output for each setting and for each of GEOMETRY, two cycles after a change.

    A load word is taken in every cycle; those of other blocks are ignored.
    """

    load: stream.Interface
    width: Signal
    height: Signal
    taps: Any
    table: Any

    def __init__(self, build: SapphireBuild) -> None:
        self._side = side = build.g_columns
        self._entries = build.pooling_entries
        super().__init__(
            {
                "load": In(stream.Signature(LOAD)),
                "width": In(SIZE_BITS),
                "height": In(SIZE_BITS),
                "taps": Out(data.ArrayLayout(data.ArrayLayout(f.TAP.bits, side), side)),
                "table": Out(table_writes(build)),
                **{name: Out(bits) for name, bits in (layout.SETTINGS | GEOMETRY).items()},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.load.ready.eq(1)
        word = self.load.payload
        p = Pipeline(m, "words", self.load.valid & (word.address < layout.FRONT_END))
        p.stage(address=word.address[: exact_log2(layout.FRONT_END)], data=word.data)
        address = p["address"]
        for offset, name in enumerate(layout.SETTINGS):
            with m.If(p.valid & (address == layout.SETTINGS_BASE + offset)):
                m.d.sync += self._port(name).eq(p["data"])
        for up in range(self._side):
            for left in range(self._side):
                tap = Signal(f.TAP.bits, reset_less=True, name=f"tap_{up}_{left}")
                with m.If(p.valid & (address == layout.TAPS_BASE + up * layout.TAP_STRIDE + left)):
                    m.d.sync += tap.eq(p["data"])
                m.d.comb += self.taps[up][left].eq(tap)
        in_table = (address >= layout.POOLING_BASE) & (
            address < layout.POOLING_BASE + self._entries
        )
        m.d.comb += [
            self.table.valid.eq(p.valid & in_table),
            self.table.payload.entry.eq(p["data"]),
            self.table.payload.index.eq(address),
        ]
        self._measure(m)
        return m

    def _port(self, name: str) -> Signal:
        return getattr(self, name)

    def _measure(self, m: Module) -> None:
        port = self._port
        width, height = port("scaled_width"), port("scaled_height")
        m.d.sync += [
            width.eq(Cat(0, (self.width >> port("scale_shift"))[1:])),
            height.eq(self.height >> port("scale_shift")),
            port("last_x").eq(width - 1),
            port("last_y").eq(height - 1),
            port("cells_across").eq(self._cells(width)),
            port("cells_down").eq(self._cells(height)),
            port("fits").eq(
                (width >= f.MIN_SCALED_SIDE)
                & (height >= f.MIN_SCALED_SIDE)
                & (width <= port("widest_line"))
            ),
        ]

    def _cells(self, side: Value) -> Value:
        """The cells along a side, less the margin of radius + 1 at each end, rounded up."""
        large = self._port("large_cells")
        span = (
            side + Mux(large, f.MAX_CELL - 3, f.MIN_CELL - 3) - Cat(0, self._port("kernel_radius"))
        )
        return Mux(large, span[exact_log2(f.MAX_CELL) :], span[exact_log2(f.MIN_CELL) :])
