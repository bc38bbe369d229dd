"""Images in raster order, as the front end's blocks pass them on.

A block takes a value in any cycle and answers a fixed time later, so there is no `ready`: the
front end stops its input instead. A block with a window drops the border where the window leaves
the image, so its output is simply a smaller image. Every image has an even width.
"""

from typing import Any, NamedTuple

from amaranth import Cat, Module, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data
from amaranth.lib.wiring import In, Member, Signature

from lanner_hw.lib.idioms import flow
from lanner_hw.lib.pipeline import Pipeline
from lanner_spec.sapphire.front_load import SETTINGS


def raster(shape: ShapeLike) -> Signature:
    """An image. `last_line` is high for all of that line, since it completes tiles and cells."""
    return flow(payload=data.StructLayout({"value": shape, "line_end": 1, "last_line": 1}))


def setting_ports(*names: str) -> dict[str, Member]:
    """Inputs for some of the model's settings, which are stable while frames are in flight."""
    return {name: In(SETTINGS[name]) for name in names}


def follow(m: Module, name: str, source: Any, valid: Value | int = 1, **values: Value) -> Pipeline:
    """A pipeline of those values of a raster for which `valid` holds, with their marks."""
    marks = Cat(source.payload.line_end, source.payload.last_line)
    return Pipeline(m, name, source.valid & valid, marks=marks, **values)


def emit(m: Module, sink: Any, pipeline: Pipeline, value: Value) -> None:
    """Drive a raster from the last row of a pipeline that `follow` made."""
    m.d.comb += [sink.valid.eq(pipeline.valid), sink.payload.eq(Cat(value, pipeline["marks"]))]


def past_border(m: Module, source: Any, border: Value | int) -> Value:
    """Whether `border` columns and `border` lines have gone before the raster's current value."""
    x, y = (Signal(len(Value.cast(border)), name=f"border_{axis}") for axis in "xy")
    with m.If(source.valid):
        with m.If(source.payload.line_end):
            m.d.sync += x.eq(0)
        with m.Elif(x != border):
            m.d.sync += x.eq(x + 1)
        with m.If(source.payload.line_end & source.payload.last_line):
            m.d.sync += y.eq(0)
        with m.Elif(source.payload.line_end & (y != border)):
            m.d.sync += y.eq(y + 1)
    return (x == border) & (y == border)


def count(
    m: Module, name: str, bits: int, *, step: Value, restart: Value, first: int = 0
) -> Signal:
    """A counter that moves on `step`: back to `first` with `restart`, else up by one."""
    counter = Signal(bits, init=first, name=name)
    with m.If(step):
        m.d.sync += counter.eq(counter + 1)
        with m.If(restart):
            m.d.sync += counter.eq(first)
    return counter


class Edges(NamedTuple):
    """Which edges of its square a value lies on, and the square's place along the line."""

    left: Value
    right: Value
    top: Value
    bottom: Value
    place: Value


def grid_edges(m: Module, source: Any, last: Value, place_bits: int) -> Edges:
    """Lay a grid of squares, `last` + 1 a side, on a raster. Its edges cut the last ones short."""
    marks = source.payload
    right, bottom = Signal(), Signal()
    across = count(m, "across", len(last), step=source.valid, restart=right)
    down = count(m, "down", len(last), step=source.valid & marks.line_end, restart=bottom)
    m.d.comb += [
        right.eq((across == last) | marks.line_end),
        bottom.eq((down == last) | marks.last_line),
    ]
    place = count(m, "place", place_bits, step=source.valid & right, restart=marks.line_end)
    return Edges(across == 0, right, down == 0, bottom, place)
