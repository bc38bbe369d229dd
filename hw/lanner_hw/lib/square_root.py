"""⌊√x⌋, digit by digit: a bit per cycle, or a result per cycle."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.pipeline import Pipeline


def _digit(remainder: Value, root: Value, pair: Value) -> tuple[Value, Value]:
    """The remainder and the root after two more bits. A remainder is at most twice its root."""
    grown = Cat(pair, remainder)
    less = grown - Cat(Const(1, 2), root)
    short = less[-1]
    return Mux(short, grown, less)[: len(root) + 2], Cat(~short, root)


class SquareRoot(wiring.Component):
    """`start` samples the radicand; `done` pulses `root_bits` + 1 cycles later; the root holds.

    `busy` is high from the cycle after `start` to that of `done`.
    """

    start: Signal
    radicand: Signal
    busy: Signal
    done: Signal
    root: Signal

    def __init__(self, *, root_bits: int) -> None:
        super().__init__(
            {
                "start": In(1),
                "radicand": In(2 * root_bits),
                "busy": Out(1),
                "done": Out(1),
                "root": Out(root_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width = len(self.root)
        rest = Signal(2 * width)
        root = Signal(width)
        remainder = Signal(width)  # the last, which is wider, is not needed
        steps = Signal(range(width + 1))
        next_remainder, next_root = _digit(remainder, root[:-1], rest[-2:])
        m.d.comb += [self.root.eq(root), self.busy.eq((steps != 0) | self.done)]
        m.d.sync += self.done.eq((steps == 1) & ~self.start)
        with m.If(self.start):
            m.d.sync += [rest.eq(self.radicand), root.eq(0), remainder.eq(0), steps.eq(width)]
        with m.Elif(steps != 0):
            m.d.sync += [remainder.eq(next_remainder[:width]), root.eq(next_root)]
            m.d.sync += [rest.eq(rest.shift_left(2)[: len(rest)]), steps.eq(steps - 1)]
        return m


def pipeline_square_root(pipeline: Pipeline, radicand: str, root: str) -> None:
    """Add the stages that turn the value named `radicand`, of an even width, into `root`.

    There is a stage for each two bits of the root.
    """
    rest = pipeline[radicand]
    remainder: Value = Const(0, 1)
    found: Value = Const(0, 0)
    while len(rest):
        for _ in range(min(2, len(rest) // 2)):
            remainder, found = _digit(remainder, found, rest[-2:])
            rest = rest[:-2]
        if len(rest):
            pipeline.stage(**{root: found}, root_remainder=remainder, root_rest=rest)
            found, remainder = pipeline[root], pipeline["root_remainder"]
            rest = pipeline["root_rest"]
    pipeline.stage(**{root: found})
