"""The order in which the feature unit reads the image."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import hold, trim
from lanner_hw.neue.features.formats import DESCRIPTOR, PLACE, is_texture
from lanner_spec.neue.features import CHANNELS, INDEX_BITS, LEVELS, MAX_SIDE, STRIDES

_PITCH_BITS = (MAX_SIDE * STRIDES[-1]).bit_length()


class _Loop:
    """Counts `limit` + 1 steps, over and over. `first` and `last` are registers."""

    def __init__(self, m: Module, name: str, limit: Value, start: Value) -> None:
        self._left = Signal(len(limit), name=f"{name}_left", reset_less=True)
        self.first = Signal(name=f"{name}_first", reset_less=True)
        self.last = Signal(name=f"{name}_last", reset_less=True)
        self.step = Signal(name=f"{name}_step")
        with m.If(start | self.step):
            with m.If(start | self.last):
                m.d.sync += [self._left.eq(limit), self.first.eq(1), self.last.eq(limit == 0)]
            with m.Else():
                m.d.sync += self._left.eq(self._left - 1)
                m.d.sync += [self.first.eq(0), self.last.eq(self._left == 1)]


class Walker(wiring.Component):
    """Walks the grid in vertical strips, one cell wide, so that one cell is open at a time.

    From the inside out: the pixels of a sample, the samples of a line, the lines of a cell, the
    cells of a strip, the strips. For texture, a strip starts two samples and two lines early, to
    fill the window; at the grid's border the outermost sample is read twice.

    One read per cycle, but for a pause after each cell, of a cycle per channel, in which the
    accumulators drain, and one after each single-pixel texture sample, for the line buffer.
    `place` goes with `read`.
    """

    start: Signal
    descriptor: data.View
    read: stream.Interface
    place: data.View

    def __init__(self) -> None:
        super().__init__(
            {
                "start": In(1),
                "descriptor": In(DESCRIPTOR),
                "read": Out(stream.Signature(INDEX_BITS)),
                "place": Out(PLACE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        d, start = self.descriptor, self.start
        with m.If(start):
            texture = hold(m, "texture", is_texture(d))
            slow = hold(m, "slow", is_texture(d) & (d.level == 0))
            step = hold(m, "step", Const(1) << d.stride)
            pitch = hold(m, "pitch", trim(d.width << d.stride, _PITCH_BITS))

        block = Cat(d.level > k for k in range(LEVELS - 1))
        block_x, block_y = (_Loop(m, name, block, start) for name in ("block_x", "block_y"))
        x, y, cell, strip = (
            _Loop(m, name, d[field], start)
            for name, field in (
                ("x", "cell_width"),
                ("y", "cell_height"),
                ("cell", "grid_y"),
                ("strip", "grid_x"),
            )
        )
        # 0b11, 0b01, then 0b00 once the window is full.
        early_x, early_y = (
            Signal(2, name=name, reset_less=True) for name in ("early_x", "early_y")
        )
        sample_end = block_x.last & block_y.last
        line_end = sample_end & x.last & ~early_x[0]
        cell_end = line_end & y.last & ~early_y[0]
        strip_end = cell_end & cell.last
        last = strip_end & strip.last

        running, paused = Signal(), Signal()
        pause = Signal(range(CHANNELS + 1), reset_less=True)
        advance = self.read.ready | ~self.read.valid
        go = Signal()
        m.d.comb += [
            go.eq(advance & running & ~paused),
            block_x.step.eq(go),
            block_y.step.eq(go & block_x.last),
            x.step.eq(go & sample_end & ~early_x[0]),
            y.step.eq(go & line_end & ~early_y[0]),
            cell.step.eq(go & cell_end),
            strip.step.eq(go & strip_end),
        ]
        with m.If(start):
            m.d.sync += [running.eq(1), paused.eq(0)]
            m.d.sync += [early.eq(is_texture(d).replicate(2)) for early in (early_x, early_y)]
        with m.Elif(go):
            m.d.sync += [running.eq(~last), paused.eq(cell_end | slow)]
            m.d.sync += pause.eq(Mux(cell_end, d.channels + slow, 0))
            with m.If(sample_end):
                m.d.sync += early_x.eq(Mux(line_end, texture.replicate(2), early_x >> 1))
            with m.If(line_end):
                m.d.sync += early_y.eq(Mux(strip_end, texture.replicate(2), early_y >> 1))
        with m.Elif(advance & running):
            m.d.sync += [pause.eq(pause - 1), paused.eq(pause != 0)]

        # First stage: how this pixel's column and row follow from the last one's.
        sample_start = block_x.first & block_y.first
        line_start = sample_start & Mux(texture, early_x[1], x.first)
        strip_start = line_start & Mux(texture, early_y[1], y.first & cell.first)
        at_side = Mux(early_x[0], strip.first, x.last & strip.last)
        at_end = early_y[0] | (y.last & cell.last)
        with m.If(go):
            new_row = hold(m, "new_row", block_x.first)
            new_sample = hold(m, "new_sample", sample_start)
            new_line = hold(m, "new_line", line_start)
            new_strip = hold(m, "new_strip", strip_start)
            first_strip = hold(m, "first_strip", strip.first)
            same_column = hold(m, "same_column", ~block_y.first | (texture & at_side))
            same_row = hold(m, "same_row", ~line_start | (texture & at_end))
            place = hold(
                m, "place", Cat(sample_end, early_x[1], ~early_x[0] & ~early_y[0], cell_end, last)
            )

        # Second stage: the column and the row's address, and where the sample and strip began.
        column, sample_column, previous_column, strip_column = (
            Signal(range(MAX_SIDE + 1), name=f"{name}column", reset_less=True)
            for name in ("", "sample_", "previous_", "strip_")
        )
        row, sample_row = (
            Signal(INDEX_BITS, name=f"{name}row", reset_less=True) for name in ("", "sample_")
        )
        stepped = column + step
        restart = Mux(first_strip, 0, Mux(texture, previous_column, stepped))
        onward = Mux(new_row & same_column, sample_column, stepped)
        next_column = Mux(new_line, Mux(new_strip, restart, strip_column), onward)
        next_row = Mux(
            new_strip | (new_sample & same_row), Mux(new_strip, d.origin, sample_row), row + pitch
        )
        valid = Signal(2)
        with m.If(advance):
            m.d.sync += Cat(valid, self.read.valid).eq(Cat(go, valid))
            with m.If(valid[0]):
                place = hold(m, "place_1", place)
                m.d.sync += column.eq(next_column)
                with m.If(new_row):
                    m.d.sync += row.eq(next_row)
                with m.If(new_sample):
                    m.d.sync += [sample_column.eq(next_column), previous_column.eq(sample_column)]
                with m.If(new_line):
                    m.d.sync += sample_row.eq(next_row)
                with m.If(new_strip):
                    m.d.sync += strip_column.eq(next_column)
            with m.If(valid[1]):
                place = hold(m, "place_2", place)
                index = hold(m, "index", trim(row + column, INDEX_BITS))
        m.d.comb += self.read.payload.eq(index)
        m.d.comb += self.place.eq(Cat(self.read.valid & self.read.ready, place))
        return m
