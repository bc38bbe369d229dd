"""Gathers elements into words, so that a RAM is written once for each."""

from amaranth import Cat, Module, Mux, Signal, Value

from lanner_hw.lib.idioms import named, register


def gather(m: Module, valid: Value, element: Value, lanes: int) -> tuple[Signal, Signal]:
    """A pulse in the cycle after each word's last element, and the word, first lowest."""
    word, whole = register("word", lanes * len(element)), Signal()
    lane = Signal(range(max(2, lanes)))
    last_lane = named(m, "last_lane", lane == lanes - 1)
    m.d.sync += whole.eq(valid & last_lane)
    with m.If(valid):
        m.d.sync += word.eq(Cat(word[len(element) :], element))
        m.d.sync += lane.eq(Mux(last_lane, 0, lane + 1))
    return whole, word
