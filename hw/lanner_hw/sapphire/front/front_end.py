"""SAPPHIRE's front end: pixels in, pooled descriptors out."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import LOAD, PIXEL, TRACE
from lanner_hw.lib.fifo import Fifo
from lanner_hw.lib.idioms import held
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ram_fifo import RamFifo
from lanner_hw.lib.skid import Skid
from lanner_hw.sapphire import tap
from lanner_hw.sapphire.front.cell_sums import CellSums
from lanner_hw.sapphire.front.harris import Harris
from lanner_hw.sapphire.front.lines import Lines
from lanner_hw.sapphire.front.patches import Patches
from lanner_hw.sapphire.front.pool import Pool
from lanner_hw.sapphire.front.ports import DESCRIPTOR, EVENTS, SUMMARY, TRACE_CHANNELS
from lanner_hw.sapphire.front.scale import Scale
from lanner_hw.sapphire.front.setup import GEOMETRY, FrontSetup
from lanner_hw.sapphire.front.smooth import Smooth
from lanner_hw.sapphire.front.strongest import POINT, Strongest
from lanner_hw.sapphire.front.suppress import Suppress
from lanner_hw.sapphire.front.transform import Transform
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_banks import front_banks
from lanner_spec.sapphire.front_load import FIFO_MARGIN, SETTINGS
from lanner_spec.streams import SIZE_BITS

_FRAMES_IN_FLIGHT = 2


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
    load: stream.Interface
    descriptors: stream.Interface
    summary: stream.Interface
    events: Any
    trace: list[Any]

    def __init__(self, build: SapphireBuild) -> None:
        self._build = build
        super().__init__(
            {
                "pixels": In(stream.Signature(PIXEL)),
                "width": In(SIZE_BITS),
                "height": In(SIZE_BITS),
                "load": In(stream.Signature(LOAD)),
                "descriptors": Out(stream.Signature(DESCRIPTOR)),
                "summary": Out(stream.Signature(SUMMARY)),
                "events": Out(EVENTS),
                "trace": Out(TRACE).array(TRACE_CHANNELS if build.trace else 0),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, build = Module(), self._build
        m.submodules.setup = setup = FrontSetup(build)
        m.submodules.scale = scale = Scale(build)
        m.submodules.lines = lines = Lines(bits=f.PIXEL.bits, bank=front_banks(build)["grey_lines"])
        m.submodules.harris = harris = Harris()
        m.submodules.suppress = suppress = Suppress(build)
        m.submodules.strongest = strongest = Strongest(build)
        m.submodules.point_fifo = points = RamFifo(POINT, build.point_fifo)
        m.submodules.smooth = smooth = Smooth(build)
        m.submodules.transform = transform = Transform(build)
        m.submodules.cell_sums = cells = CellSums(build)
        m.submodules.patches = patches = Patches(build)
        m.submodules.pool = pool = Pool(build)
        m.submodules.frames = frames = Fifo(1, _FRAMES_IN_FLIGHT)

        for block in (scale, suppress, strongest, smooth, transform, cells, patches, pool):
            for name in (*SETTINGS, *GEOMETRY, "taps"):
                if name in block.signature.members:
                    m.d.comb += getattr(block, name).eq(getattr(setup, name))
        for source, sink in (
            (wiring.flipped(self.load), setup.load),
            (setup.table, pool.table),
            (wiring.flipped(self.pixels), scale.i),
            (scale.o, lines.i),
            (harris.o, suppress.i),
            (suppress.o, strongest.i),
            (points.o, patches.i),
            (smooth.o, transform.i),
            (transform.o, cells.i),
            (patches.o, pool.i),
        ):
            wiring.connect(m, source, sink)
        column = lines.o.payload
        for reader in (harris.i, smooth.i):
            newest = column.value.as_value()[: len(reader.payload.value.as_value())]
            m.d.comb += [
                reader.valid.eq(lines.o.valid),
                reader.payload.eq(Cat(newest, column.line_end, column.last_line)),
            ]

        room = Signal()
        m.d.sync += room.eq(patches.room & (points.level <= build.point_fifo - FIFO_MARGIN))
        taken = self.pixels.valid & self.pixels.ready
        m.d.comb += [
            setup.width.eq(self.width),
            setup.height.eq(self.height),
            scale.room.eq(room & frames.i.ready),
            points.i.valid.eq(strongest.o.valid),
            points.i.payload.eq(strongest.o.payload),
            frames.i.valid.eq(taken & self.pixels.payload.frame_end),
            frames.i.payload.eq(self.pixels.payload.bad),
            patches.frame_in.eq(frames.o.valid),
            patches.cell_written.eq(cells.o.valid),
            patches.row_written.eq(cells.o.valid & cells.o.payload.line_end),
            pool.cells.valid.eq(cells.o.valid),
            pool.cells.payload.eq(cells.o.payload.value),
        ]
        m.d.sync += [
            self.events.input_busy.eq(taken),
            self.events.stalled.eq(self.pixels.valid & ~self.pixels.ready),
            self.events.ipd_busy.eq(lines.o.valid),
            self.events.g_busy.eq(smooth.busy),
            self.events.t_busy.eq(smooth.o.valid),
            self.events.s_busy.eq(pool.i.valid & (pool.o.ready | ~pool.o.valid)),
            self.events.points.eq(pool.o.valid & pool.o.ready & pool.o.payload.last),
        ]
        self._report(m, patches, pool.o, frames.o)
        return m

    def _report(self, m: Module, patches: Patches, pooled: Any, frames: Any) -> None:
        """Pass the descriptors on, and sum each frame up."""
        m.submodules.out = out = Skid(DESCRIPTOR)
        wiring.connect(m, out.o, wiring.flipped(self.descriptors))
        beat = pooled.payload
        value = Pipeline(m, "values", pooled.valid & pooled.ready & ~beat.frame_end)
        value.stage(value=beat.value)
        corner = Pipeline(m, "corners", patches.corner.valid)
        corner.stage(value=patches.corner.payload)

        # The checksums are long settled by a frame's end, which comes through `patches`.
        free = ~beat.frame_end | ~self.summary.valid
        closing = pooled.valid & pooled.ready & beat.frame_end
        m.d.comb += [
            out.i.payload.eq(beat),
            out.i.valid.eq(pooled.valid & free),
            pooled.ready.eq(out.i.ready & free),
            frames.ready.eq(closing),
        ]
        closed = Signal()
        m.d.sync += [
            closed.eq(closing),
            self.summary.valid.eq(closing | (self.summary.valid & ~self.summary.ready)),
        ]
        stages = {f.CORNER_STAGE: corner, f.POOLED_STAGE: value}
        checksums = [
            tap.checksum(m, f.STAGE_NAMES[stage], p.valid, p["value"], closed)
            for stage, p in stages.items()
        ]
        summary = Cat(frames.payload, ~patches.fits, patches.points, *checksums)
        m.d.comb += self.summary.payload.eq(held(m, "summary", summary, closing))
        for channel, (stage, p) in zip(self.trace, stages.items(), strict=False):
            tap.trace(m, channel, stage, p.valid, p["value"], closed)
