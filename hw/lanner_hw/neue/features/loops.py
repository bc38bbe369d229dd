"""The nested loops in which the feature unit walks the image."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named, register
from lanner_hw.neue.features.formats import DESCRIPTOR, PLACE, WINDOW_SIDE, is_texture
from lanner_spec.neue.features import CHANNELS, LEVELS

MOVE = data.StructLayout(
    dict.fromkeys(
        (
            "new_row",  # of pixels
            "new_sample",
            "new_line",  # of samples
            "new_strip",
            "first_strip",
            "same_column",  # a new row of pixels starts where the last one did
            "same_row",  # a new sample starts in the row in which the last one did
        ),
        1,
    )
)
"""How a pixel's column and row follow from the last one's."""

_LEAD_IN = WINDOW_SIDE - 1
"""Samples and lines that fill the window before it gives anything."""


class _Loop:
    """Counts `limit` + 1 steps, over and over. `first` and `last` are registers."""

    def __init__(self, m: Module, name: str, limit: Value, start: Value) -> None:
        left = Signal(len(limit), name=f"{name}_left")
        self.first, self.last = Signal(name=f"{name}_first"), Signal(name=f"{name}_last")
        self.step = Signal(name=f"{name}_step")
        with m.If(start | self.step):
            with m.If(start | self.last):
                m.d.sync += [left.eq(limit), self.first.eq(1), self.last.eq(limit == 0)]
            with m.Else():
                m.d.sync += [left.eq(left - 1), self.first.eq(0), self.last.eq(left == 1)]


class _LeadIn:
    """The steps that a texture's loop takes before its first. `pending` is high during them."""

    def __init__(self, m: Module, name: str, steps: Value, restart: Value, step: Value) -> None:
        left = Signal(_LEAD_IN, name=f"{name}_lead_in")  # a bit for each step
        self.pending, self.first = left[0], left[-1]
        with m.If(restart):
            m.d.sync += left.eq(steps.replicate(_LEAD_IN))
        with m.Elif(step):
            m.d.sync += left.eq(left.shift_right(1))


class Loops(wiring.Component):
    """Walks the grid in vertical strips, one cell wide, so that one cell is open at a time.

    From the inside out: the pixels of a sample, the samples of a line, the lines of a cell, the
    cells of a strip, the strips. For texture, a strip starts two samples and two lines early, to
    fill the window; at the grid's border the outermost sample is read twice.

    `move` and `place` describe a pixel in each cycle with `advance` high, but for a pause after
    each cell, of a cycle per channel, in which the accumulators drain, and one after each
    single-pixel texture sample, for the line buffer. Neither is registered.
    """

    start: Signal
    descriptor: data.View
    advance: Signal
    move: data.View
    place: data.View

    def __init__(self) -> None:
        super().__init__(
            {
                "start": In(1),
                "descriptor": In(DESCRIPTOR),
                "advance": In(1),
                "move": Out(MOVE),
                "place": Out(PLACE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        d, start, place, move = self.descriptor, self.start, self.place, self.move
        texture = named(m, "texture", is_texture(d))
        last_pixel = named(m, "last_pixel", Cat(d.level > k for k in range(LEVELS - 1)))
        pixel_x, pixel_y = (_Loop(m, name, last_pixel, start) for name in ("pixel_x", "pixel_y"))
        x, y = _Loop(m, "x", d.cell_width, start), _Loop(m, "y", d.cell_height, start)
        cell, strip = _Loop(m, "cell", d.grid_y, start), _Loop(m, "strip", d.grid_x, start)

        go, sample_end, line_end, cell_end, strip_end = (
            Signal(name=name) for name in ("go", "sample_end", "line_end", "cell_end", "strip_end")
        )
        lead_x = _LeadIn(m, "x", texture, restart=start | go & line_end, step=go & sample_end)
        lead_y = _LeadIn(m, "y", texture, restart=start | go & strip_end, step=go & line_end)
        m.d.comb += [
            sample_end.eq(pixel_x.last & pixel_y.last),
            line_end.eq(sample_end & x.last & ~lead_x.pending),
            cell_end.eq(line_end & y.last & ~lead_y.pending),
            strip_end.eq(cell_end & cell.last),
            go.eq(self._pace(m, texture)),
            pixel_x.step.eq(go),
            pixel_y.step.eq(go & pixel_x.last),
            x.step.eq(go & sample_end & ~lead_x.pending),
            y.step.eq(go & line_end & ~lead_y.pending),
            cell.step.eq(go & cell_end),
            strip.step.eq(go & strip_end),
        ]

        at_side = Mux(lead_x.pending, strip.first, x.last & strip.last)
        at_top_or_bottom = lead_y.pending | y.last & cell.last
        m.d.comb += [
            place.valid.eq(go),
            place.sample_end.eq(sample_end),
            place.leftmost.eq(lead_x.first),
            place.live.eq(~lead_x.pending & ~lead_y.pending),
            place.cell_end.eq(cell_end),
            place.last.eq(strip_end & strip.last),
        ]
        new_sample = named(m, "new_sample", pixel_x.first & pixel_y.first)
        new_line = named(m, "new_line", new_sample & Mux(texture, lead_x.first, x.first))
        m.d.comb += [
            move.new_row.eq(pixel_x.first),
            move.new_sample.eq(new_sample),
            move.new_line.eq(new_line),
            move.new_strip.eq(new_line & Mux(texture, lead_y.first, y.first & cell.first)),
            move.first_strip.eq(strip.first),
            move.same_column.eq(~pixel_y.first | texture & at_side),
            move.same_row.eq(~new_line | texture & at_top_or_bottom),
        ]
        return m

    def _pace(self, m: Module, texture: Value) -> Value:
        """Whether the walk takes a step in this cycle."""
        d, place = self.descriptor, self.place
        running, paused, pause_left = (
            Signal(),
            Signal(),
            register("pause_left", range(CHANNELS + 1)),
        )
        half_rate = held(m, "half_rate", texture & (d.level == 0), self.start)
        with m.If(self.start):
            m.d.sync += [running.eq(1), paused.eq(0)]
        with m.Elif(place.valid):
            m.d.sync += [running.eq(~place.last), paused.eq(place.cell_end | half_rate)]
            m.d.sync += pause_left.eq(Mux(place.cell_end, d.channels + half_rate, 0))
        with m.Elif(self.advance & running):
            m.d.sync += [pause_left.eq(pause_left - 1), paused.eq(pause_left != 0)]
        return self.advance & running & ~paused
