"""A level of the pyramid, made on the fly, and the 3×3 window that slides over it."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, hold, trim
from lanner_hw.lib.ram import Ram
from lanner_hw.neue.features.formats import PLACE, WINDOW, WINDOW_SIDE
from lanner_spec.neue.features import LEVELS, MAX_SIDE, SAMPLE

_LINE_WORDS = 1 << (MAX_SIDE + WINDOW_SIDE - 1).bit_length()


class Window(wiring.Component):
    """Averages each sample's pixels, and keeps the strip's last two lines in a buffer.

    `full` rises three cycles after the last pixel of a live sample. One pixel per cycle, and a
    sample every two cycles at most: the buffer is read in one and written in the next.
    """

    LATENCY = 3

    level: Signal
    place: data.View
    grey: Signal
    full: Signal
    pixels: data.View

    def __init__(self) -> None:
        super().__init__(
            {
                "level": In(range(LEVELS)),
                "place": In(PLACE),
                "grey": In(SAMPLE.bits),
                "full": Out(1),
                "pixels": Out(WINDOW),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.lines = lines = Ram(depth=_LINE_WORDS, width=2 * SAMPLE.bits)
        place = self.place
        ended = delayed(m, "ended", place.valid & place.sample_end, 2)
        live = delayed(m, "live", ended[0] & place.live, self.LATENCY)

        total = Signal(SAMPLE.bits + 2 * (LEVELS - 1))
        mid_sample = Signal()
        with m.If(place.valid):
            m.d.sync += total.eq(Mux(mid_sample, total, 0) + self.grey)
            m.d.sync += mid_sample.eq(~place.sample_end)

        column = Signal(range(_LINE_WORDS))
        with m.If(ended[0] & place.leftmost):
            m.d.sync += column.eq(0)
        with m.Elif(ended[0]):
            m.d.sync += column.eq(column + 1)
        # The write follows the read by a cycle, and `column` moves only at that cycle's end.
        with m.If(ended[1]):
            sample = hold(m, "sample", trim(total >> Cat(0, self.level), SAMPLE.bits))
        top, middle = lines.rdata[: SAMPLE.bits], lines.rdata[SAMPLE.bits :]
        m.d.comb += [
            lines.en.eq(ended[1] | ended[2]),
            lines.we.eq(ended[2]),
            lines.addr.eq(column),
            lines.wdata.eq(Cat(middle, sample)),
        ]
        for y, newest in enumerate((top, middle, sample)):
            row = Signal(WINDOW_SIDE * SAMPLE.bits, name=f"row_{y}")
            with m.If(ended[2]):
                m.d.sync += row.eq(Cat(row[SAMPLE.bits :], newest))
            m.d.comb += self.pixels[y].eq(row)
        m.d.comb += self.full.eq(live[-1])
        return m
