"""The input: colour to grey, and scaling down."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL
from lanner_hw.lib.idioms import held, named, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.lines import RowStore
from lanner_hw.sapphire.front.raster import Raster, count, emit, setting_ports
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import BEAT, g_steps
from lanner_spec.streams import SIZE_BITS

SAMPLE = data.StructLayout(dict.fromkeys(("luma", "red", "blue"), f.PIXEL.shape))

_SHIFTS = range(f.MAX_SCALE.bit_length())


class Scale(wiring.Component):
    """Luma, then the mean of each block of 2^`scale_shift` squared pixels; both round half up.

    Only scaled pixels up to `last_x` and `last_y` come out, and none unless `fits`. One pixel per
    cycle while there is `room`, except that outputs are kept `last_in_beat` + 1 cycles apart.
    Latency 2, or 4 with `deep_pipelines`. With `patch_colour`, `sample` is the last pixel of the
    newest block whose x and y are even.

    This is the only logic that works on every pixel. One register sums each block: it starts from
    the sum of the block's lines above, which a RAM keeps for a pair of blocks in each word.
    """

    i: stream.Interface
    o: Raster
    sample: data.View
    room: Signal
    fits: Signal
    last_x: Signal
    last_y: Signal
    grey: Signal
    scale_shift: Signal
    last_in_beat: Signal
    patch_colour: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._deep = build.deep_pipelines
        self._longest_beat = max(BEAT, g_steps(build.g_columns, build))
        self._sums = RowStore(Banks.of(build).scale_sums, deep=self._deep)
        super().__init__(
            {
                "i": In(stream.Signature(PIXEL)),
                "o": Out(Raster.of(f.PIXEL.shape)),
                "sample": Out(SAMPLE),
                "room": In(1),
                "fits": In(1),
                "last_x": In(self._sums.place_bits + 1),
                "last_y": In(SIZE_BITS),
                **setting_ports("grey", "scale_shift", "last_in_beat", "patch_colour"),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sums = sums = self._sums
        taken = named(m, "taken", self.i.valid & self.i.ready)
        pixels, pausing = self._accept(m, taken)
        self._weigh_colours(pixels)
        total = self._sum_blocks(m, pixels)

        # The rest works once for each line of a block, when `total` holds its sum.
        edges = {key: pixels[key] for key in ("right", "odd", "bottom", "line_end", "frame_end")}
        ending = named(m, "ending", pixels.valid & (pixels["right"] | pixels["line_end"]))
        ends = Pipeline(m, "ends", ending)
        ends.stage(**edges)
        pair, last_pair, inside, y = self._locate(m, ends)
        kept = named(m, "kept", ends.valid & ends["right"] & inside)
        unfinished = named(m, "unfinished", kept & ~ends["bottom"])
        # The next pair's word is read when this one's has been used up.
        used_up = pixels.valid & pixels["left"] & pixels["odd"] & inside
        m.d.comb += [
            sums.read.eq(used_up & ~Mux(last_pair, pixels["bottom"], pixels["top"])),
            sums.read_place.eq(Mux(last_pair, 0, pair + 1)),
            sums.write.eq(unfinished & ends["odd"]),
            sums.write_place.eq(pair),
            sums.value.eq(Cat(held(m, "even_total", total, unfinished & ~ends["odd"]), total)),
        ]

        marks = Cat(last_pair & ends["odd"], y == self.last_y)
        means = Pipeline(m, "means", named(m, "whole", kept & ends["bottom"]), marks=marks)
        emit(m, self.o, means, (total >> Cat(0, self.scale_shift))[: f.PIXEL.bits])
        self._take_sample(m, pixels, y)
        m.d.comb += self.active.eq(
            Cat(taken, pausing, pixels.busy, ends.busy, means.busy, sums.active).any()
        )
        return m

    def _accept(self, m: Module, taken: Signal) -> tuple[Pipeline, Signal]:
        """The pixels with their places in their blocks, and whether a beat is still running."""
        pixel = self.i.payload
        last = named(m, "last_in_block", Cat(self.scale_shift != 0, self.scale_shift[1]))
        right, bottom, odd = Signal(name="at_right"), Signal(name="at_bottom"), Signal()
        across = count(m, "across", len(last), step=taken, restart=right | pixel.line_end)
        down = count(
            m, "down", len(last), step=taken & pixel.line_end, restart=bottom | pixel.frame_end
        )
        m.d.comb += [right.eq(across == last), bottom.eq(down == last)]
        with m.If(taken):
            m.d.sync += odd.eq((odd ^ right) & ~pixel.line_end)

        pause = Signal(range(self._longest_beat), name="pause")
        block_end, pausing = named(m, "block_end", right & bottom), named(m, "pausing", pause != 0)
        with m.If(taken & block_end):
            m.d.sync += pause.eq(self.last_in_beat)
        with m.Elif(pausing):
            m.d.sync += pause.eq(pause - 1)
        m.d.comb += self.i.ready.eq(self.room & ~(block_end & pausing))
        edges = {"left": across == 0, "right": right, "top": down == 0, "bottom": bottom}
        fields = {key: pixel[key] for key in ("r", "b", "line_end", "frame_end")}
        return Pipeline(m, "pixels", taken, odd=odd, **edges, **fields), pausing

    def _weigh_colours(self, p: Pipeline) -> None:
        """Add the stages that give `luma`."""
        pixel, (red, green, blue) = self.i.payload, f.LUMA
        terms = {"red": pixel.r * red, "green": pixel.g * green, "blue": pixel.b * blue}
        p.stage_if(self._deep, **terms)
        total = p["red"] + p["green"] + p["blue"] + f.LUMA_WEIGHT.one // 2
        luma = total[f.LUMA_WEIGHT.frac :][: f.PIXEL.bits]
        p.stage_if(self._deep, luma=Mux(self.grey, p["r"], luma))

    def _sum_blocks(self, m: Module, pixels: Pipeline) -> Signal:
        """The sum of the current block so far, with the half that will round its mean."""
        total = register("total", f.SCALE_SUM.shape)
        half = Array((1 << 2 * shift) // 2 for shift in _SHIFTS)[self.scale_shift]
        above = self._sums.stored.word_select(pixels["odd"], len(total))
        before = Mux(pixels["left"], Mux(pixels["top"], half, above), total)
        with m.If(pixels.valid):
            m.d.sync += total.eq(before + pixels["luma"])
        return total

    def _locate(self, m: Module, ends: Pipeline) -> tuple[Signal, Signal, Signal, Signal]:
        """The pair of blocks, whether it is the last, whether it is in the frame, and its line."""
        line_end = named(m, "line_end", ends.valid & ends["line_end"])
        pair_end = named(m, "pair_end", ends.valid & ends["right"] & ends["odd"])
        frame_end = ends["frame_end"]
        pair = count(m, "pair", self._sums.place_bits, step=pair_end | line_end, restart=line_end)
        # Lines below `last_y` are too few to complete a block, so they need no test.
        y = count(
            m, "y", SIZE_BITS, step=line_end & (ends["bottom"] | frame_end), restart=frame_end
        )
        last_pair, beyond = named(m, "last_pair", pair == self.last_x[1:]), Signal()
        with m.If(line_end | (pair_end & last_pair)):
            m.d.sync += beyond.eq(~line_end)
        return pair, last_pair, named(m, "inside", self.fits & ~beyond), y

    def _take_sample(self, m: Module, pixels: Pipeline, y: Value) -> None:
        block_end = pixels.valid & pixels["right"] & pixels["bottom"]
        wanted = block_end & ~pixels["odd"] & ~y[0] & self.patch_colour
        pixel = Cat(pixels["luma"], pixels["r"], pixels["b"])
        m.d.comb += self.sample.eq(held(m, "sampled", pixel, wanted))
