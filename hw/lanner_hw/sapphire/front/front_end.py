"""SAPPHIRE's front end: pixels in, pooled descriptors out."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL, TRACE, Trace
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ram_fifo import RamFifo
from lanner_hw.sapphire.front.cell_sums import CellSums
from lanner_hw.sapphire.front.harris import Harris
from lanner_hw.sapphire.front.lines import Lines
from lanner_hw.sapphire.front.patches import Patches
from lanner_hw.sapphire.front.pool import Pool
from lanner_hw.sapphire.front.ports import DESCRIPTOR, EVENTS, SUMMARY, TRACE_CHANNELS, Events
from lanner_hw.sapphire.front.raster import Raster, marks_of
from lanner_hw.sapphire.front.scale import Scale
from lanner_hw.sapphire.front.setup import FrontSetup
from lanner_hw.sapphire.front.smooth import Smooth
from lanner_hw.sapphire.front.strongest import POINT, Strongest
from lanner_hw.sapphire.front.summary import Summariser
from lanner_hw.sapphire.front.suppress import Suppress
from lanner_hw.sapphire.front.transform import Transform
from lanner_hw.sapphire.gating import add_gated, register_flags
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import FIFO_MARGIN
from lanner_spec.streams import SIZE_BITS


class FrontEnd(wiring.Component):
    """Input, interest-point detection (IPD), and the G, T and S blocks, in one pass.

        pixels - scale - lines -+- harris - suppress - strongest - point FIFO - patches -+
                                +- smooth - transform - cell sums ------------- pool <---+

    Everything up to the point FIFO and the ring of cells has a fixed latency. The input stops when
    either is nearly full, so nothing is lost however long `descriptors` stalls. A frame's `summary`
    is offered with the beat that ends it.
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
        wiring.connect(m, wiring.flipped(self.load), setup.load)
        m.d.comb += [setup.width.eq(self.width), setup.height.eq(self.height)]
        scale, lines = self._input(m, setup)
        harris, suppress, strongest = self._detector(m, setup, lines)
        smooth, transform, cells = self._gradients(m, setup, lines)
        points, patches, pool = self._pooling(m, setup, strongest, cells)
        summariser = self._output(m, setup, patches, pool)

        taken, events = named(m, "taken", self.pixels.valid & self.pixels.ready), self.events
        m.d.comb += [
            scale.room.eq(room & summariser.frames.ready),
            summariser.frames.valid.eq(taken & self.pixels.payload.frame_end),
            summariser.frames.payload.eq(self.pixels.payload.bad),
        ]
        flags: list[tuple[Signal, Value]] = [
            (room, patches.room & (points.level <= points.depth - FIFO_MARGIN)),
            (events.input_busy, taken),
            (events.stalled, self.pixels.valid & ~self.pixels.ready),
            (events.ipd_busy, lines.o.valid),
            (events.g_busy, smooth.busy),
            (events.t_busy, smooth.o.valid),
            (events.s_busy, pool.i.valid & (pool.o.ready | ~pool.o.valid)),
            (events.points, pool.o.valid & pool.o.ready & pool.o.payload.last),
        ]
        working = add_gated(
            m,
            platform,
            setup=setup,
            scale=scale,
            lines=lines,
            harris=harris,
            suppress=suppress,
            strongest=strongest,
            smooth=smooth,
            transform=transform,
            cell_sums=cells,
            point_fifo=points,
            patches=patches,
            pool=pool,
            summariser=summariser,
        )
        m.d.comb += self.active.eq(working | register_flags(m, flags))
        return m

    def _input(self, m: Module, setup: FrontSetup) -> tuple[Scale, Lines]:
        """From the pixels to columns of the scaled grey frame."""
        scale, lines = Scale(self._build), Lines(f.PIXEL, Banks.of(self._build).grey_lines)
        wiring.connect(m, wiring.flipped(self.pixels), scale.i)
        wiring.connect(m, scale.o, lines.i)
        m.d.comb += [
            scale.grey.eq(setup.settings.grey),
            scale.scale_shift.eq(setup.settings.scale_shift),
            scale.last_pass.eq(setup.settings.last_pass),
            scale.fits.eq(setup.geometry.fits),
            scale.last_x.eq(setup.geometry.last_x),
            scale.last_y.eq(setup.geometry.last_y),
        ]
        return scale, lines

    def _detector(
        self, m: Module, setup: FrontSetup, lines: Lines
    ) -> tuple[Harris, Suppress, Strongest]:
        """From the columns to the strongest corner of each tile."""
        build = self._build
        harris, suppress, strongest = Harris(build), Suppress(build), Strongest(build)
        _newest_lines(m, lines.o, harris.i)
        wiring.connect(m, harris.o, suppress.i)
        wiring.connect(m, suppress.o, strongest.i)
        m.d.comb += [
            suppress.threshold.eq(setup.settings.threshold),
            strongest.last_in_tile.eq(setup.settings.last_in_tile),
        ]
        return harris, suppress, strongest

    def _gradients(
        self, m: Module, setup: FrontSetup, lines: Lines
    ) -> tuple[Smooth, Transform, CellSums]:
        """From the columns to the cells' histograms of gradients."""
        smooth, transform = Smooth(self._build), Transform(self._build)
        cells = CellSums(self._build)
        _newest_lines(m, lines.o, smooth.i)
        wiring.connect(m, smooth.o, transform.i)
        wiring.connect(m, transform.o, cells.i)
        m.d.comb += [
            smooth.taps.eq(setup.taps),
            smooth.kernel_radius.eq(setup.settings.kernel_radius),
            smooth.last_pass.eq(setup.settings.last_pass),
            transform.rectify.eq(setup.settings.rectify),
            transform.diagonals.eq(setup.settings.diagonals),
            cells.large_cells.eq(setup.settings.large_cells),
        ]
        return smooth, transform, cells

    def _pooling(
        self, m: Module, setup: FrontSetup, corners: Strongest, cells: CellSums
    ) -> tuple[RamFifo, Patches, Pool]:
        """From the corners and the cells to a descriptor for each point."""
        build, settings, geometry = self._build, setup.settings, setup.geometry
        points = RamFifo(POINT, build.point_fifo, ram=RamGrid(Banks.of(build).points))
        patches, pool = Patches(build), Pool(build)
        wiring.connect(m, points.o, patches.i)
        wiring.connect(m, patches.o, pool.i)
        wiring.connect(m, setup.table, pool.table)
        m.d.comb += [
            points.i.valid.eq(corners.o.valid),
            points.i.payload.eq(corners.o.payload),
            patches.cell_written.eq(cells.o.valid),
            patches.row_written.eq(cells.o.valid & cells.o.payload.line_end),
            patches.fits.eq(geometry.fits),
            patches.scaled_width.eq(geometry.scaled_width),
            patches.scaled_height.eq(geometry.scaled_height),
            patches.cells_across.eq(geometry.cells_across),
            patches.cells_down.eq(geometry.cells_down),
            patches.last_in_tile.eq(settings.last_in_tile),
            patches.max_points.eq(settings.max_points),
            patches.large_cells.eq(settings.large_cells),
            patches.patch_cells.eq(settings.patch_cells),
            patches.patch_offset.eq(settings.patch_offset),
            pool.cells.valid.eq(cells.o.valid),
            pool.cells.payload.eq(cells.o.payload.value),
            pool.cells_across.eq(geometry.cells_across),
            pool.diagonals.eq(settings.diagonals),
            pool.last_entry.eq(settings.last_entry),
        ]
        return points, patches, pool

    def _output(self, m: Module, setup: FrontSetup, patches: Patches, pool: Pool) -> Summariser:
        summariser = Summariser(traced=self._build.trace)
        wiring.connect(m, pool.o, summariser.i)
        wiring.connect(m, patches.corner, summariser.corners)
        wiring.connect(m, summariser.o, wiring.flipped(self.descriptors))
        wiring.connect(m, summariser.summary, wiring.flipped(self.summary))
        for source, sink in zip(summariser.trace, self.trace, strict=True):
            wiring.connect(m, source, wiring.flipped(sink))
        m.d.comb += [
            summariser.fits.eq(setup.geometry.fits),
            summariser.points.eq(patches.points),
            patches.frame_in.eq(summariser.frame_in),
        ]
        return summariser


def _newest_lines(m: Module, columns: Raster, reader: Raster) -> None:
    """Give a block as many of each column's pixels as it takes."""
    newest = columns.payload.value.as_value()[: len(reader.payload.value.as_value())]
    m.d.comb += [reader.valid.eq(columns.valid), reader.payload.eq(Cat(newest, marks_of(columns)))]
