"""SAPPHIRE's front end: pixels in, pooled descriptors out."""

from typing import TypeVar

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL, TRACE, Trace
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ram_fifo import RamFifo
from lanner_hw.sapphire.front.cell_sums import CellSums
from lanner_hw.sapphire.front.colour_sums import ColourSums
from lanner_hw.sapphire.front.describe import Describe
from lanner_hw.sapphire.front.harris import Harris
from lanner_hw.sapphire.front.lines import Lines
from lanner_hw.sapphire.front.patches import Patches
from lanner_hw.sapphire.front.pool import Pool
from lanner_hw.sapphire.front.ports import DESCRIPTOR, EVENTS, SUMMARY, TRACE_CHANNELS, Events
from lanner_hw.sapphire.front.raster import marks_of, newest_lines
from lanner_hw.sapphire.front.scale import Scale
from lanner_hw.sapphire.front.setup import GEOMETRY, SETTINGS, FrontSetup
from lanner_hw.sapphire.front.smooth import Smooth
from lanner_hw.sapphire.front.strongest import Strongest, point_layout
from lanner_hw.sapphire.front.summary import Summariser
from lanner_hw.sapphire.front.suppress import Suppress
from lanner_hw.sapphire.front.transform import Transform
from lanner_hw.sapphire.gating import Block, add_gated, register_flags
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import FIFO_MARGIN
from lanner_spec.streams import SIZE_BITS

_Added = TypeVar("_Added", bound=Block)


class FrontEnd(wiring.Component):
    """Input, interest-point detection (IPD), and the G, T and S blocks, in one pass.

        pixels - scale -+- lines -+- harris - suppress - strongest - point FIFO - patches
                        |         +- smooth - transform - cell sums -+               |
                        +- colour sums ------------------------------+- ring ----- pool - describe

    Everything up to the point FIFO and the ring of cells has a fixed latency. The input stops when
    either is nearly full, so nothing is lost however long `descriptors` stalls. A frame's `summary`
    is offered after the beat that ends it, and the next frame's descriptors wait until it is taken.
    """

    pixels: stream.Interface
    width: Signal
    height: Signal
    load: Records
    descriptors: stream.Interface
    summary: stream.Interface
    events: Events
    trace: list[Trace]
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._build = build
        super().__init__(
            {
                "pixels": In(stream.Signature(PIXEL)),
                "width": In(SIZE_BITS),
                "height": In(SIZE_BITS),
                "load": In(LOAD_WORDS),
                "descriptors": Out(stream.Signature(DESCRIPTOR)),
                "summary": Out(stream.Signature(SUMMARY)),
                "events": Out(EVENTS),
                "trace": Out(TRACE).array(TRACE_CHANNELS * build.trace),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, setup, room = Module(), FrontSetup(self._build), Signal()
        self._blocks: dict[str, Block] = {"setup": setup}
        wiring.connect(m, wiring.flipped(self.load), setup.load)
        m.d.comb += [setup.width.eq(self.width), setup.height.eq(self.height)]
        self._shared = {
            **{name: setup.settings[name] for name in SETTINGS.members},
            **{name: setup.geometry[name] for name in GEOMETRY.members},
        }
        scale, lines = self._input(m)
        strongest = self._detector(m, lines)
        cells = self._transforms(m, setup, scale, lines)
        points, patches, pool = self._pooling(m, setup, strongest, cells)
        if self._build.colour:
            self._colours(m, scale, pool)
        summariser = self._output(m, patches, pool)

        taken, events = named(m, "taken", self.pixels.valid & self.pixels.ready), self.events
        m.d.comb += [
            scale.room.eq(room & summariser.frames.ready),
            summariser.frames.valid.eq(taken & self.pixels.payload.frame_end),
            summariser.frames.payload.eq(self.pixels.payload.bad),
            events.input_busy.eq(taken),
            events.stalled.eq(self.pixels.valid & ~self.pixels.ready),
            events.ipd_busy.eq(lines.o.valid),
            events.s_busy.eq(pool.busy),
            events.points.eq(pool.o.valid & pool.o.ready & pool.o.payload.last),
        ]
        roomy = patches.room & (points.level <= points.depth - FIFO_MARGIN)
        working = add_gated(m, platform, **self._blocks)
        m.d.comb += self.active.eq(working | register_flags(m, [(room, roomy)]))
        return m

    def _add(self, m: Module, name: str, block: _Added) -> _Added:
        """Note a block, and give it the settings and the geometry that it has inputs for."""
        assert isinstance(block, wiring.Component)
        for port, value in self._shared.items():
            if port in block.signature.members:
                m.d.comb += getattr(block, port).eq(value)
        self._blocks[name] = block
        return block

    def _input(self, m: Module) -> tuple[Scale, Lines]:
        """From the pixels to columns of the scaled grey frame."""
        build = self._build
        scale = self._add(m, "scale", Scale(build))
        lines = Lines(f.PIXEL, Banks.of(build).grey_lines, deep=build.deep_pipelines)
        wiring.connect(m, wiring.flipped(self.pixels), scale.i)
        wiring.connect(m, scale.o, lines.i)
        return scale, self._add(m, "lines", lines)

    def _detector(self, m: Module, lines: Lines) -> Strongest:
        """From the columns to the strongest corner of each tile."""
        harris = self._add(m, "harris", Harris(self._build))
        suppress = self._add(m, "suppress", Suppress(self._build))
        strongest = self._add(m, "strongest", Strongest(self._build))
        m.d.comb += [
            harris.i.valid.eq(lines.o.valid),
            newest_lines(lines.o.payload, harris.i.payload),
        ]
        wiring.connect(m, harris.o, suppress.i)
        wiring.connect(m, suppress.o, strongest.i)
        return strongest

    def _transforms(self, m: Module, setup: FrontSetup, scale: Scale, lines: Lines) -> CellSums:
        """From the columns to the cells' histograms."""
        smooth = self._add(m, "smooth", Smooth(self._build))
        transform = self._add(m, "transform", Transform(self._build))
        cells = self._add(m, "cell_sums", CellSums(self._build))
        wiring.connect(m, setup.taps, smooth.table)
        wiring.connect(m, smooth.o, transform.i)
        wiring.connect(m, transform.o, cells.i)
        m.d.comb += [
            smooth.coming.eq(scale.o.valid),
            newest_lines(lines.o.payload, smooth.column),
            self.events.g_busy.eq(smooth.busy),
            self.events.t_busy.eq(smooth.o.valid),
        ]
        return cells

    def _colours(self, m: Module, scale: Scale, pool: Pool) -> None:
        """From the sampled pixels to the cells' colours."""
        sums = self._add(m, "colour_sums", ColourSums(self._build))
        wiring.connect(m, sums.o, pool.colours)
        m.d.comb += [
            sums.i.valid.eq(scale.o.valid & scale.patch_colour),
            sums.i.payload.eq(marks_of(scale.o.payload)),
            sums.sample.eq(scale.sample),
        ]

    def _pooling(
        self, m: Module, setup: FrontSetup, corners: Strongest, cells: CellSums
    ) -> tuple[RamFifo, Patches, Pool]:
        """From the corners and the cells to the sums of each point's regions."""
        build = self._build
        points = RamFifo(point_layout(build), build.point_fifo, ram=RamGrid(Banks.of(build).points))
        self._blocks["point_fifo"] = points
        patches, pool = self._add(m, "patches", Patches(build)), self._add(m, "pool", Pool(build))
        wiring.connect(m, points.o, patches.i)
        wiring.connect(m, patches.o, pool.i)
        wiring.connect(m, cells.o, pool.cells)
        wiring.connect(m, setup.table, pool.table)
        m.d.comb += [
            points.i.valid.eq(corners.o.valid),
            points.i.payload.eq(corners.o.payload),
            patches.cell_written.eq(cells.o.valid & cells.o.payload.cell_end),
            patches.row_written.eq(patches.cell_written & cells.o.payload.line_end),
        ]
        return points, patches, pool

    def _output(self, m: Module, patches: Patches, pool: Pool) -> Summariser:
        """From the sums to the descriptors and the frame's summary."""
        describe = self._add(m, "describe", Describe())
        summariser = Summariser(traced=self._build.trace, deep=self._build.deep_pipelines)
        wiring.connect(m, pool.o, describe.i)
        wiring.connect(m, describe.o, summariser.i)
        wiring.connect(m, patches.corner, summariser.corners)
        wiring.connect(m, summariser.o, wiring.flipped(self.descriptors))
        wiring.connect(m, summariser.summary, wiring.flipped(self.summary))
        for source, sink in zip(summariser.trace, self.trace, strict=True):
            wiring.connect(m, source, wiring.flipped(sink))
        m.d.comb += [
            describe.samples.eq(pool.samples),
            describe.x.eq(patches.o.payload.x),
            describe.y.eq(patches.o.payload.y),
            summariser.placing.eq(describe.placing),
            summariser.points.eq(patches.points),
            patches.frame_in.eq(summariser.frame_in),
        ]
        return self._add(m, "summariser", summariser)
