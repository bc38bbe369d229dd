"""Registers, flags and small expressions that are too slight to be blocks of their own."""

from collections.abc import Iterable
from functools import reduce
from operator import or_

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data


def named(m: Module, name: str, value: Value) -> Signal:
    """A wire for an expression that is used twice. Make it outside any `If`."""
    wire = Signal(value.shape(), name=name)
    m.d.comb += wire.eq(value)
    return wire


def register(name: str, shape: ShapeLike) -> Signal:
    """A data register, which is clocked only under the `If` that assigns it.

    It has a reset although its value is not used before it is written. In a gate-level simulation,
    an unknown value gets past a mask wherever synthesis has made two of its paths meet again.
    """
    return Signal(shape, name=name)


def struct_register(name: str, layout: data.StructLayout) -> data.View:
    """A `register` with fields."""
    return layout(register(name, layout.size))


def hold(m: Module, name: str, value: Value) -> Signal:
    """A `register` that loads `value` under the enclosing `If`."""
    kept = register(name, value.shape())
    m.d.sync += kept.eq(value)
    return kept


def held(m: Module, name: str, value: Value, when: Value) -> Signal:
    """`value` as it was in the last cycle in which `when` was high."""
    with m.If(when):
        return hold(m, name, value)


def held_in_parts(m: Module, name: str, value: Value, when: Value, fine_bits: int) -> Value:
    """As `held`, but the bits above `fine_bits` are clocked only when they change."""
    coarse = register(f"coarse_{name}", len(value[fine_bits:]))
    with m.If(when & (coarse != value[fine_bits:])):
        m.d.sync += coarse.eq(value[fine_bits:])
    return Cat(held(m, f"fine_{name}", value[:fine_bits], when), coarse)


def follower(m: Module, name: str, value: Value, when: Value) -> Signal:
    """As `held`, but with no gate for the reset in each bit: it loads `value` during a reset.

    A reset lasts two cycles. So this too ends up known, if `value` follows only from registers that
    have a reset of their own.
    """
    kept = Signal(value.shape(), name=name, reset_less=True)
    with m.If(when | ResetSignal()):
        m.d.sync += kept.eq(value)
    return kept


def delayed(m: Module, name: str, flag: Value, cycles: int = 1, rare: bool = False) -> list[Value]:
    """The flag, then the flag one cycle later, and so on. A `rare` one is clocked only when set."""
    chain = Signal(cycles, name=name)
    with m.If(flag | chain.any() if rare else 1):
        m.d.sync += chain.eq(Cat(flag, chain[:-1]))
    return [flag, *(chain[n] for n in range(cycles))]


def until_taken(m: Module, name: str, offered: Value, ready: Value) -> Value:
    """A pulse that lasts until `ready`, for a value that stays in its register meanwhile."""
    waiting = Signal(name=name)
    pending = named(m, f"{name}_or_new", offered | waiting)
    m.d.sync += waiting.eq(pending & ~ready)
    return pending


def one_of(choices: Iterable[tuple[Value, Value]]) -> Value:
    """The value whose flag is set, or zero. At most one is."""
    return reduce(or_, (Mux(flag, value, 0) for flag, value in choices))


def lowest_bit(bits: Value) -> Value:
    """`bits` with only the lowest of its ones left."""
    return Cat(bits[0], *(bits[n] & ~bits[:n].any() for n in range(1, len(bits))))


def tree_sum(values: list[Value]) -> Value:
    """The sum of the values, by a balanced tree."""
    half = len(values) // 2
    return tree_sum(values[:half]) + tree_sum(values[half:]) if half else values[0]


def square(value: Value) -> Value:
    """An unsigned value's square, in half the adders: each product of two bits is added once."""
    bits = len(value)
    rows = [Mux(value[n], Cat(1, 0, value[n + 1 :]), 0).shift_left(2 * n) for n in range(bits)]
    return sum(rows[1:], rows[0])[: 2 * bits]


def trim(value: Value, bits: int) -> Value:
    """A value in the fewer bits that its range is known to need."""
    return value[:bits].as_signed() if value.shape().signed else value[:bits]


def saturate(value: Value, bits: int) -> Value:
    """An unsigned value in `bits` bits, all of them ones if it does not fit."""
    return value[:bits] | value[bits:].any().replicate(bits)


def bit_length(m: Module, name: str, value: Value) -> Signal:
    """The place of an unsigned value's highest one, counted from 1; zero has none."""
    length = Signal(range(len(value) + 1), name=name)
    for place in range(len(value)):
        with m.If(value[place]):
            m.d.comb += length.eq(place + 1)
    return length
