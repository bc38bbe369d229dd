"""The input: colour to grey, and scaling down."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL
from lanner_hw.lib.idioms import held
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import count, emit, raster, setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_banks import front_banks
from lanner_spec.streams import SIZE_BITS

_SHIFTS = range(f.MAX_SCALE.bit_length())


class Scale(wiring.Component):
    """Luma, then the mean of each block of 2^`scale_shift` squared pixels; both round half up.

    Only scaled pixels up to `last_x` and `last_y` come out, and none unless `fits`. One pixel per
    cycle while there is `room`, except that outputs are kept `last_pass` + 1 cycles apart for the
    G-block. Latency 6.
    """

    i: stream.Interface
    o: Any
    room: Signal
    fits: Signal
    last_x: Signal
    last_y: Signal
    grey: Signal
    scale_shift: Signal
    last_pass: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._bank = front_banks(build)["scale_sums"]
        super().__init__(
            {
                "i": In(stream.Signature(PIXEL)),
                "o": Out(raster(f.PIXEL.bits)),
                "room": In(1),
                "fits": In(1),
                "last_x": In(SIZE_BITS),
                "last_y": In(SIZE_BITS),
                **setting_ports("grey", "scale_shift", "last_pass"),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pixel = self.i.payload
        taken = self.i.valid & self.i.ready
        last = Cat(self.scale_shift != 0, self.scale_shift[1])
        right, bottom = Signal(), Signal()
        across = count(m, "across", len(last), step=taken, restart=right | pixel.line_end)
        down = count(
            m, "down", len(last), step=taken & pixel.line_end, restart=bottom | pixel.frame_end
        )
        m.d.comb += [right.eq(across == last), bottom.eq(down == last)]

        wait = Signal.like(self.last_pass)
        with m.If(taken & right & bottom):
            m.d.sync += wait.eq(self.last_pass)
        with m.Elif(wait != 0):
            m.d.sync += wait.eq(wait - 1)
        m.d.comb += self.i.ready.eq(self.room & ~(right & bottom & (wait != 0)))

        p = Pipeline(m, "luma", taken, left=across == 0, right=right, top=down == 0, bottom=bottom)
        p.stage(
            red=Mux(self.grey, pixel.r << f.LUMA_WEIGHT.frac, pixel.r * f.LUMA[0]),
            green=Mux(self.grey, 0, pixel.g * f.LUMA[1]),
            blue=Mux(self.grey, 0, pixel.b * f.LUMA[2]),
            line_end=pixel.line_end,
            frame_end=pixel.frame_end,
        )
        total = p["red"] + p["green"] + p["blue"] + f.LUMA_WEIGHT.one // 2
        p.stage(luma=total[f.LUMA_WEIGHT.frac :][: f.PIXEL.bits])
        run = Signal(f.PIXEL.bits + len(last))
        grown = (Mux(p["left"], 0, run) + p["luma"])[: len(run)]
        m.d.comb += run.eq(held(m, "run_sum", grown, p.valid))
        self._add_lines(m, p, run)
        return m

    def _add_lines(self, m: Module, pixels: Pipeline, run: Signal) -> None:
        """Crop, and add each block's lines. `run`, one line of a block, comes a cycle late."""
        m.submodules.sums = sums = RowStore(self._bank)
        line_end, frame_end = pixels.valid & pixels["line_end"], pixels["frame_end"]
        block = pixels.valid & pixels["right"]
        x = count(m, "x", SIZE_BITS, step=block | line_end, restart=line_end)
        y = count(
            m, "y", SIZE_BITS, step=line_end & (pixels["bottom"] | frame_end), restart=frame_end
        )
        at_right, at_bottom = x == self.last_x, y == self.last_y
        beyond = Signal()
        with m.If(line_end | (block & at_right)):
            m.d.sync += beyond.eq(~line_end)

        # Lines below `last_y` are too few to complete a block, so they need no test.
        p = Pipeline(m, "blocks", block & self.fits & ~beyond, top=pixels["top"])
        p.stage(x=x, bottom=pixels["bottom"], marks=Cat(at_right, at_bottom))
        m.d.comb += [sums.visit.eq(p.valid), sums.place.eq(p["x"]), sums.fetch.eq(~p["top"])]
        p.stage(run=run)
        p.stage()
        half = Array((1 << 2 * shift) // 2 for shift in _SHIFTS)[self.scale_shift]
        total = (Mux(p["top"], half, sums.stored) + p["run"])[: f.SCALE_SUM.bits]
        m.d.comb += [sums.keep.eq(~p["bottom"]), sums.value.eq(total)]

        out = Pipeline(m, "means", p.valid & p["bottom"], marks=p["marks"])
        out.stage(mean=(total >> Cat(0, self.scale_shift))[: f.PIXEL.bits])
        emit(m, self.o, out, out["mean"])
