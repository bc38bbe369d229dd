"""The registers that follow a pass's window, which both datapaths move in the same order."""

from dataclasses import dataclass

from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.lib import data

from lanner_hw.lib.idioms import named
from lanner_hw.neue.shapes import Move, column_bytes
from lanner_spec.neue import layout

_LOOPS = ("pool_column", "pool_row", "column", "row", "group")
"""From the innermost out, in the order of `Move`: each wraps on the moves after its own."""


@dataclass(frozen=True)
class Loops:
    """Where the window is among all those of a pass."""

    next_move: Value
    in_last_group: Value
    group: Value
    next_group: Value
    """The group after the step that is being made."""


def count_loops(m: Module, layer: data.View, moving: Value, step: Value) -> Loops:
    """Make the `Move` that is `step` in each cycle with `moving` high. `END` starts a pass."""
    at_end: list[Value] = []
    for loop, name in enumerate(_LOOPS):
        last = layer[f"last_{name}"]
        count = Signal(len(last), name=name)
        at_end.append(named(m, f"at_last_{name}", count == last))
        after = named(m, f"next_{name}", Mux(step > loop, 0, count + (step == loop))[: len(last)])
        with m.If(moving):
            m.d.sync += count.eq(after)
    next_move = Value.cast(Move.END)
    for loop in reversed(range(len(_LOOPS))):
        next_move = Mux(at_end[loop], next_move, loop)
    return Loops(next_move, in_last_group=at_end[-1], group=count, next_group=after)


def place_across(m: Module, layer: data.View, moving: Value, sliding: Value, step: Value) -> Signal:
    """The byte in a line at which the window begins. `sliding` moves it on by one column."""
    x = Signal(signed(len(layer.x_first)), name="x")
    new_row = named(m, "new_row", moving & (step >= Move.ROW))
    along = Mux(step == Move.DOWN, layer.x_back, layer.x_step)
    stride = Mux(sliding, column_bytes(layer, layer.pixels), along)
    with m.If(moving | sliding):
        m.d.sync += x.eq(Mux(new_row, layer.x_first, x + stride))
    return x


def place_down(
    m: Module, layer: data.View, moving: Value, step: Value, origin: Value
) -> tuple[Signal, Signal]:
    """The address of the group's first input in the window's top line, and that line's number.

    A new group starts at `layer.y_first`, counted from `origin`.
    """
    y, line = Signal(len(layer.y_first)), Signal(layout.LINE_BITS)
    to_top = named(m, "to_top", step >= Move.GROUP)

    def stride(first: Value, *by_move: Value | int) -> Value:
        return Mux(to_top, first, Array(by_move)[step[: (len(by_move) - 1).bit_length()]])

    dy = stride(layer.y_first, 0, layer.y_step, layer.y_back, layer.y_step)
    lines = stride(layer.line_first, 0, layer.line_step, layer.line_back, layer.line_step)
    with m.If(moving):
        m.d.sync += [y.eq(Mux(to_top, origin, y) + dy), line.eq(Mux(to_top, 0, line) + lines)]
    return y, line


def follow_residual(
    m: Module, layer: data.View, frame: Value, start: Value, moving: Value, move: Value
) -> Signal:
    """The address of the residual's channel 0 at the window."""
    base = Signal(len(frame), name="residual_base")
    right = column_bytes(layer, layer.residual_pixels)
    strides = Array([right, layer.residual_down, layer.residual_next, layer.residual_row])
    stride = strides[move[: Move.ROW.bit_length()]]
    new_group = named(m, "new_group", start | (move >= Move.GROUP))
    origin = Mux(new_group, Mux(layer.residual_pixels, frame, 0), base)
    with m.If((start | moving) & layer.residual):
        m.d.sync += base.eq(origin + Mux(new_group, layer.residual_first, stride))
    return base
