"""The input: colour to grey, and scaling down."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL
from lanner_hw.lib.idioms import named, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import Raster, count, emit, setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import SIZE_BITS

_SHIFTS = range(f.MAX_SCALE.bit_length())


class Scale(wiring.Component):
    """Luma, then the mean of each block of 2^`scale_shift` squared pixels; both round half up.

    Only scaled pixels up to `last_x` and `last_y` come out, and none unless `fits`. One pixel per
    cycle while there is `room`, except that outputs are kept `last_pass` + 1 cycles apart for the
    G-block. Latency 6 with `deep_pipelines`, else 5.
    """

    i: stream.Interface
    o: Raster
    room: Signal
    fits: Signal
    last_x: Signal
    last_y: Signal
    grey: Signal
    scale_shift: Signal
    last_pass: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank, self._deep = Banks.of(build).scale_sums, build.deep_pipelines
        super().__init__(
            {
                "i": In(stream.Signature(PIXEL)),
                "o": Out(Raster.of(f.PIXEL.shape)),
                "room": In(1),
                "fits": In(1),
                "last_x": In(SIZE_BITS),
                "last_y": In(SIZE_BITS),
                **setting_ports("grey", "scale_shift", "last_pass"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        taken = named(m, "taken", self.i.valid & self.i.ready)
        pixels, pausing = self._accept(m, taken)
        self._weigh_colours(pixels)
        run = register("run", range(f.MAX_SCALE * f.PIXEL.max + 1))
        with m.If(pixels.valid):
            m.d.sync += run.eq(Mux(pixels["left"], 0, run) + pixels["luma"])
        blocks = self._crop(m, pixels)
        adding = self._add_lines(m, blocks, run)
        m.d.comb += self.active.eq(taken | pausing | pixels.busy | adding)
        return m

    def _accept(self, m: Module, taken: Signal) -> tuple[Pipeline, Signal]:
        """The pixels with the edges of their blocks, and whether the G-block is given time."""
        pixel = self.i.payload
        last = named(m, "last_in_block", Cat(self.scale_shift != 0, self.scale_shift[1]))
        right, bottom = Signal(name="at_right"), Signal(name="at_bottom")
        across = count(m, "across", len(last), step=taken, restart=right | pixel.line_end)
        down = count(
            m, "down", len(last), step=taken & pixel.line_end, restart=bottom | pixel.frame_end
        )
        m.d.comb += [right.eq(across == last), bottom.eq(down == last)]

        pause = Signal.like(self.last_pass, name="pause")
        block_end, pausing = named(m, "block_end", right & bottom), named(m, "pausing", pause != 0)
        with m.If(taken & block_end):
            m.d.sync += pause.eq(self.last_pass)
        with m.Elif(pausing):
            m.d.sync += pause.eq(pause - 1)
        m.d.comb += self.i.ready.eq(self.room & ~(block_end & pausing))
        edges = {"left": across == 0, "right": right, "top": down == 0, "bottom": bottom}
        return Pipeline(m, "pixels", taken, **edges), pausing

    def _weigh_colours(self, p: Pipeline) -> None:
        """Add the stages that give `luma`."""
        pixel, (red, green, blue) = self.i.payload, f.LUMA
        p.stage_if(
            self._deep,
            red=Mux(self.grey, pixel.r << f.LUMA_WEIGHT.frac, pixel.r * red),
            green=Mux(self.grey, 0, pixel.g * green),
            blue=Mux(self.grey, 0, pixel.b * blue),
            line_end=pixel.line_end,
            frame_end=pixel.frame_end,
        )
        total = p["red"] + p["green"] + p["blue"] + f.LUMA_WEIGHT.one // 2
        p.stage(luma=total[f.LUMA_WEIGHT.frac :][: f.PIXEL.bits])

    def _crop(self, m: Module, pixels: Pipeline) -> Pipeline:
        """A step for each line of each block that lies in the scaled frame."""
        line_end = named(m, "line_end", pixels.valid & pixels["line_end"])
        run_end = named(m, "run_end", pixels.valid & pixels["right"])
        frame_end = pixels["frame_end"]
        x = count(m, "x", SIZE_BITS, step=run_end | line_end, restart=line_end)
        y = count(
            m, "y", SIZE_BITS, step=line_end & (pixels["bottom"] | frame_end), restart=frame_end
        )
        last_column, beyond = named(m, "last_column", x == self.last_x), Signal()
        with m.If(line_end | (run_end & last_column)):
            m.d.sync += beyond.eq(~line_end)

        # Lines below `last_y` are too few to complete a block, so they need no test.
        kept = named(m, "kept", run_end & self.fits & ~beyond)
        p = Pipeline(m, "blocks", kept, top=pixels["top"])
        p.stage(x=x, bottom=pixels["bottom"], marks=Cat(last_column, y == self.last_y))
        return p

    def _add_lines(self, m: Module, p: Pipeline, run: Signal) -> Value:
        """Add each block's lines, which come on `run`. Returns whether any is on its way."""
        m.submodules.sums = sums = RowStore(self._bank)
        m.d.comb += [sums.visit.eq(p.valid), sums.place.eq(p["x"]), sums.fetch.eq(~p["top"])]
        p.stage(run=run)
        p.stage()
        half = Array((1 << 2 * shift) // 2 for shift in _SHIFTS)[self.scale_shift]
        m.d.comb += [
            sums.keep.eq(~p["bottom"]),
            sums.value.eq(Mux(p["top"], half, sums.stored) + p["run"]),
        ]
        whole = named(m, "whole", p.valid & p["bottom"])
        means = Pipeline(m, "means", whole, marks=p["marks"])
        means.stage(mean=(sums.value >> Cat(0, self.scale_shift))[: f.PIXEL.bits])
        emit(m, self.o, means, means["mean"])
        return sums.active | means.busy
