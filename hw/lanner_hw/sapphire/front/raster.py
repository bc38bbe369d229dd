"""Images in raster order, as the front end's blocks pass them on.

Values come at least a BEAT of four cycles apart, and each holds until the next. So a block can use
one multiplier or RAM port several times for a value, and needs no copy of its input. It answers a
fixed time later, and there is no `ready`: the front end stops its input instead.

A block with a window drops the border where the window leaves the image, so its output is simply a
smaller image. Every image has an even width.
"""

from typing import NamedTuple

from amaranth import Cat, Module, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.hdl._ast import Assign
from amaranth.lib import data
from amaranth.lib.wiring import In, Member, Signature

from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.ports import Records
from lanner_spec.sapphire.front_load import BEAT, SETTINGS


class Raster(Records):
    """An image. `last_line` is high for all of that line, since it completes tiles and cells."""

    @classmethod
    def of(cls, shape: ShapeLike) -> Signature:
        return cls.signature(payload=marked(shape))


def marked(shape: ShapeLike) -> data.StructLayout:
    """A raster's payload."""
    return data.StructLayout({"value": shape, "line_end": 1, "last_line": 1})


class BeatPipeline(Pipeline):
    """A pipeline whose values come a BEAT apart."""

    PERIOD = BEAT


def setting_ports(*names: str) -> dict[str, Member]:
    """Inputs for some of the model's settings, which are stable while frames are in flight."""
    return {name: In(SETTINGS[name]) for name in names}


def marks_of(payload: data.View) -> Value:
    """The flags that travel beside a value."""
    return Cat(payload.line_end, payload.last_line)


def follow(m: Module, name: str, source: Raster, only: Value | None = None) -> Pipeline:
    """A pipeline of a raster's values, or of those for which `only` holds, with their marks."""
    valid = source.valid if only is None else named(m, f"{name}_valid", source.valid & only)
    return BeatPipeline(m, name, valid, marks=marks_of(source.payload))


def branch(m: Module, name: str, trunk: Pipeline, only: Value) -> Pipeline:
    """A pipeline of those of `trunk`'s values for which `only` holds. Its first stage is due."""
    p = BeatPipeline(m, name, named(m, f"{name}_valid", trunk.valid & only))
    p.stage_if(False, marks=trunk["marks"])
    return p


def emit(m: Module, sink: Raster, p: Pipeline, value: Value) -> None:
    """End a pipeline that carries `marks` with the register that drives a raster."""
    p.stage(result=value, marks=p["marks"])
    m.d.comb += [sink.valid.eq(p.valid), sink.payload.eq(Cat(p["result"], p["marks"]))]


def past_border(m: Module, step: Value, marks: data.View, border: Value | int) -> Signal:
    """Whether `border` columns and lines have gone before a raster's value. `step` passes one."""
    x, y = (Signal(len(Value.cast(border)), name=f"border_{axis}") for axis in "xy")
    past_left, past_top = named(m, "past_left", x == border), named(m, "past_top", y == border)
    with m.If(step & marks.line_end):
        m.d.sync += x.eq(0)
        with m.If(marks.last_line):
            m.d.sync += y.eq(0)
        with m.Elif(~past_top):
            m.d.sync += y.eq(y + 1)
    with m.Elif(step & ~past_left):
        m.d.sync += x.eq(x + 1)
    return named(m, "past_border", past_left & past_top)


def on_first_line(m: Module, step: Value, marks: data.View) -> Signal:
    """Whether a raster's value has no line above it. `step` passes one."""
    first_line = Signal(init=1)
    with m.If(step & marks.line_end):
        m.d.sync += first_line.eq(marks.last_line)
    return first_line


def count(
    m: Module, name: str, bits: int, *, step: Value, restart: Value, first: int = 0
) -> Signal:
    """A counter that moves on `step`: back to `first` with `restart`, else up by one."""
    counter = Signal(bits, init=first, name=name)
    with m.If(step):
        with m.If(restart):
            m.d.sync += counter.eq(first)
        with m.Else():
            m.d.sync += counter.eq(counter + 1)
    return counter


class Square(NamedTuple):
    """Where a value lies in a grid: in which square along the line, and where in that square."""

    place: Signal
    across: Signal
    down: Signal
    first: Signal
    last: Signal


def grid(m: Module, step: Value, marks: data.View, last: Value, place_bits: int) -> Square:
    """Lay a grid of squares, `last` + 1 a side, on a raster. Its edges cut the last ones short."""
    right, bottom = Signal(name="at_right"), Signal(name="at_bottom")
    across = count(m, "across", len(last), step=step, restart=right)
    down = count(m, "down", len(last), step=step & marks.line_end, restart=bottom)
    m.d.comb += [
        right.eq((across == last) | marks.line_end),
        bottom.eq((down == last) | marks.last_line),
    ]
    place = count(m, "place", place_bits, step=step & right, restart=marks.line_end)
    first = named(m, "first_in_square", (across == 0) & (down == 0))
    return Square(place, across, down, first, named(m, "last_in_square", right & bottom))


def newest_lines(column: data.View, reader: data.View) -> Assign:
    """Give a block as many of a column's pixels as it takes."""
    newest = column.value.as_value()[: len(reader.value.as_value())]
    return reader.eq(Cat(newest, marks_of(column)))
