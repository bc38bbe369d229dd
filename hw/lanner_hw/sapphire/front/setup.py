"""The front end's settings, as the memory image loads them, and what they make of a frame size."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.patches import GRID_BITS
from lanner_hw.sapphire.front.pool import table_writes
from lanner_hw.sapphire.front.smooth import TAP_WRITES
from lanner_hw.sapphire.gating import register_flags
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire import front_load as layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import SIZE_BITS

#: What follows from the frame size. `fits` is low if the build cannot take the size, lacks a unit
#: that the model uses, or has no model.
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
    """Holds the `settings`, and gives the `geometry`, two cycles late with `deep_pipelines`.

    The `taps` and the pooling `table` go on to their RAMs. Load words of other blocks are ignored.
    """

    load: Records
    width: Signal
    height: Signal
    settings: data.View
    geometry: data.View
    taps: Records
    table: Records
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._build = build
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "width": In(SIZE_BITS),
                "height": In(SIZE_BITS),
                "settings": Out(SETTINGS),
                "geometry": Out(GEOMETRY),
                "taps": Out(TAP_WRITES),
                "table": Out(table_writes(build)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, word = Module(), self.load.payload
        own = named(m, "own", self.load.valid & (word.address < layout.FRONT_END))
        words = Pipeline(m, "words", own)
        address = word.address[: exact_log2(layout.FRONT_END)]
        words.stage_if(self._build.deep_pipelines, address=address, data=word.data)
        self._store(m, words)
        m.d.comb += self.active.eq(own | words.valid | self._measure(m))
        return m

    def _store(self, m: Module, words: Pipeline) -> None:
        """Write each load word where it belongs."""
        address, value = words["address"], words["data"]
        for offset, (name, bits) in enumerate(layout.SETTINGS.items()):
            setting = Signal(bits, name=name)
            with m.If(words.valid & (address == layout.SETTINGS_BASE + offset)):
                m.d.sync += setting.eq(value)
            m.d.comb += self.settings[name].eq(setting)
        first, end = layout.POOLING_BASE, layout.POOLING_BASE + self._build.pooling_entries
        m.d.comb += [
            self.taps.valid.eq(words.valid & (address >= layout.TAPS_BASE) & (address < first)),
            self.taps.payload.taps.eq(value),
            self.taps.payload.index.eq(address),
            self.table.valid.eq(words.valid & (address >= first) & (address < end)),
            self.table.payload.entry.eq(value),
            self.table.payload.index.eq(address),
        ]

    def _measure(self, m: Module) -> Value:
        """Follow the size and the settings. Returns whether the geometry is still changing."""
        shift = self.settings.scale_shift
        width, height = Signal(SIZE_BITS), Signal(SIZE_BITS)
        large_enough = (width >= f.MIN_SCALED_SIDE) & (height >= f.MIN_SCALED_SIDE)
        derived = {
            "fits": large_enough & (width <= self.settings.widest_line) & self._has_units(),
            "last_x": (width - 1)[:SIZE_BITS],
            "last_y": (height - 1)[:SIZE_BITS],
            "cells_across": self._cells(m, "span_across", width),
            "cells_down": self._cells(m, "span_down", height),
        }
        values = [(width, Cat(0, (self.width >> shift)[1:])), (height, self.height >> shift)]
        m.d.comb += [self.geometry.scaled_width.eq(width), self.geometry.scaled_height.eq(height)]
        for name, value in derived.items():
            values.append((kept := Signal(GEOMETRY[name].shape, name=name), value))
            m.d.comb += self.geometry[name].eq(kept)
        if self._build.deep_pipelines:
            return register_flags(m, values)
        m.d.comb += [kept.eq(value) for kept, value in values]
        return Const(0)

    def _has_units(self) -> Value:
        build, units = self._build, enumerate(layout.TRANSFORM_UNITS)
        built = self.settings.transform.matches(*(code for code, u in units if getattr(build, u)))
        return built if build.colour else built & ~self.settings.patch_colour

    def _cells(self, m: Module, name: str, side: Value) -> Value:
        """The cells along a side, less the margin at each end, rounded up."""
        large = self.settings.large_cells
        round_up = Mux(large, f.MAX_CELL - 1, f.MIN_CELL - 1)
        span = named(m, name, side + round_up - 2 * self.settings.margin)
        cells = Mux(large, span[exact_log2(f.MAX_CELL) :], span[exact_log2(f.MIN_CELL) :])
        return cells[:GRID_BITS]
