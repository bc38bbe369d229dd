"""Images in raster order, as the front end's blocks pass them on.

A block takes a value in any cycle and answers a fixed time later, so there is no `ready`: the
front end stops its input instead. A block with a window drops the border where the window leaves
the image, so its output is simply a smaller image. Every image has an even width.
"""

from typing import NamedTuple

from amaranth import Cat, Module, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data
from amaranth.lib.wiring import In, Member, Signature

from lanner_hw.lib.idioms import named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.ports import Records
from lanner_spec.sapphire.front_load import SETTINGS


class Raster(Records):
    """An image. `last_line` is high for all of that line, since it completes tiles and cells."""

    @classmethod
    def of(cls, shape: ShapeLike) -> Signature:
        fields = {"value": shape, "line_end": 1, "last_line": 1}
        return cls.signature(payload=data.StructLayout(fields))


def setting_ports(*names: str) -> dict[str, Member]:
    """Inputs for some of the model's settings, which are stable while frames are in flight."""
    return {name: In(SETTINGS[name]) for name in names}


def marks_of(source: Raster) -> Value:
    """The flags that travel beside a value."""
    return Cat(source.payload.line_end, source.payload.last_line)


def follow(
    m: Module, name: str, source: Raster, only: Value | None = None, **values: Value
) -> Pipeline:
    """A pipeline of a raster's values, or of those for which `only` holds, with their marks."""
    valid = source.valid if only is None else named(m, f"{name}_valid", source.valid & only)
    return Pipeline(m, name, valid, marks=marks_of(source), **values)


def emit(m: Module, sink: Raster, pipeline: Pipeline, value: Value) -> None:
    """Drive a raster from the last row of a pipeline that carries `marks`."""
    m.d.comb += [sink.valid.eq(pipeline.valid), sink.payload.eq(Cat(value, pipeline["marks"]))]


def past_border(m: Module, source: Raster, border: Value | int) -> Signal:
    """Whether `border` columns and `border` lines have gone before the raster's current value."""
    x, y = (Signal(len(Value.cast(border)), name=f"border_{axis}") for axis in "xy")
    past_left, past_top = named(m, "past_left", x == border), named(m, "past_top", y == border)
    with m.If(source.valid & source.payload.line_end):
        m.d.sync += x.eq(0)
        with m.If(source.payload.last_line):
            m.d.sync += y.eq(0)
        with m.Elif(~past_top):
            m.d.sync += y.eq(y + 1)
    with m.Elif(source.valid & ~past_left):
        m.d.sync += x.eq(x + 1)
    return named(m, "past_border", past_left & past_top)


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


class Edges(NamedTuple):
    """Which edges of its square a value lies on, and the square's place along the line."""

    left: Signal
    right: Signal
    top: Signal
    bottom: Signal
    place: Signal


def grid_edges(m: Module, source: Raster, last: Value, place_bits: int) -> Edges:
    """Lay a grid of squares, `last` + 1 a side, on a raster. Its edges cut the last ones short."""
    marks = source.payload
    left, right, top, bottom = (Signal(name=f"at_{edge}") for edge in Edges._fields[:-1])
    across = count(m, "across", len(last), step=source.valid, restart=right)
    down = count(m, "down", len(last), step=source.valid & marks.line_end, restart=bottom)
    m.d.comb += [
        left.eq(across == 0),
        right.eq((across == last) | marks.line_end),
        top.eq(down == 0),
        bottom.eq((down == last) | marks.last_line),
    ]
    place = count(m, "place", place_bits, step=source.valid & right, restart=marks.line_end)
    return Edges(left, right, top, bottom, place)
