"""The front end's settings, as the memory image loads them, and what they make of a frame size."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.idioms import named, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.patches import GRID_BITS
from lanner_hw.sapphire.front.pool import table_writes
from lanner_hw.sapphire.front.smooth import taps_layout
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire import front_load as layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import SIZE_BITS

#: What follows from the frame size. `fits` is low if the build cannot take the size, or has no
#: model.
GEOMETRY = data.StructLayout(
    {
        "fits": 1,
        "scaled_width": SIZE_BITS,
        "scaled_height": SIZE_BITS,
        "last_x": SIZE_BITS,
        "last_y": SIZE_BITS,
        "cells_across": GRID_BITS,
        "cells_down": GRID_BITS,
    }
)
SETTINGS = data.StructLayout(dict(layout.SETTINGS))


class FrontSetup(wiring.Component):
    """Holds the `settings` and `taps`, and gives the `geometry` two cycles after a change.

    The pooling entries go on to `table`. Load words of other blocks are ignored.
    """

    load: Records
    width: Signal
    height: Signal
    settings: data.View
    geometry: data.View
    taps: data.View
    table: Records
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._side, self._entries = build.g_columns, build.pooling_entries
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "width": In(SIZE_BITS),
                "height": In(SIZE_BITS),
                "settings": Out(SETTINGS),
                "geometry": Out(GEOMETRY),
                "taps": Out(taps_layout(build)),
                "table": Out(table_writes(build)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word = self.load.payload
        own = named(m, "own", self.load.valid & (word.address < layout.FRONT_END))
        words = Pipeline(m, "words", own)
        words.stage(address=word.address[: exact_log2(layout.FRONT_END)], data=word.data)
        self._store(m, words)
        measuring = self._measure(m, words.valid)
        m.d.comb += self.active.eq(own | measuring)
        return m

    def _store(self, m: Module, words: Pipeline) -> None:
        """Write each load word where it belongs."""
        address, value = words["address"], words["data"]
        for offset, (name, bits) in enumerate(layout.SETTINGS.items()):
            setting = Signal(bits, name=name)
            with m.If(words.valid & (address == layout.SETTINGS_BASE + offset)):
                m.d.sync += setting.eq(value)
            m.d.comb += self.settings[name].eq(setting)
        for up in range(self._side):
            for left in range(self._side):
                tap = register(f"tap_{up}_{left}", f.TAP.shape)
                offset = up * layout.TAP_STRIDE + left
                with m.If(words.valid & (address == layout.TAPS_BASE + offset)):
                    m.d.sync += tap.eq(value)
                m.d.comb += self.taps[up][left].eq(tap)
        first, end = layout.POOLING_BASE, layout.POOLING_BASE + self._entries
        m.d.comb += [
            self.table.valid.eq(words.valid & (address >= first) & (address < end)),
            self.table.payload.entry.eq(value),
            self.table.payload.index.eq(address),
        ]

    def _measure(self, m: Module, written: Value) -> Value:
        """Follow the size and the settings. Returns whether the geometry is still changing."""
        out, shift = self.geometry, self.settings.scale_shift
        width, height = Signal(SIZE_BITS), Signal(SIZE_BITS)
        size = named(m, "size", Cat(0, (self.width >> shift)[1:], self.height >> shift))
        changed, stale = named(m, "changed", written | (size != Cat(width, height))), Signal(init=1)
        m.d.sync += stale.eq(changed)
        with m.If(changed):
            m.d.sync += Cat(width, height).eq(size)
        m.d.comb += [out.scaled_width.eq(width), out.scaled_height.eq(height)]

        large_enough = (width >= f.MIN_SCALED_SIDE) & (height >= f.MIN_SCALED_SIDE)
        for name, value in {
            "fits": large_enough & (width <= self.settings.widest_line),
            "last_x": width - 1,
            "last_y": height - 1,
            "cells_across": self._cells(m, "span_across", width),
            "cells_down": self._cells(m, "span_down", height),
        }.items():
            kept = Signal(GEOMETRY[name].shape, name=name)
            with m.If(stale):
                m.d.sync += kept.eq(value)
            m.d.comb += out[name].eq(kept)
        return changed | stale

    def _cells(self, m: Module, name: str, side: Value) -> Value:
        """The cells along a side, less the margin of radius + 1 at each end, rounded up."""
        large = self.settings.large_cells
        round_up, gradient_margins = Mux(large, f.MAX_CELL - 1, f.MIN_CELL - 1), 2
        span = named(m, name, side + round_up - gradient_margins - 2 * self.settings.kernel_radius)
        return Mux(large, span[exact_log2(f.MAX_CELL) :], span[exact_log2(f.MIN_CELL) :])
