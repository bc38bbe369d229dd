"""Half of a lane's accumulator, arranged to toggle little."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import follower, named
from lanner_hw.lib.ports import Port
from lanner_spec.neue.formats import HALF_SUM, HALF_SUM_START, Precision
from lanner_spec.neue.weights import PAIRED_MAGNITUDE_BITS

NEAR_BITS = Precision.INT4.values().bits + PAIRED_MAGNITUDE_BITS
"""Those of a paired layer's product."""
_LOOKAHEAD_BITS = 4
"""Carries ripple between groups of this size. A faster adder would toggle more."""


class Steps(Port):
    """What a half does in a cycle."""

    add: Signal
    first: Signal
    """The next term opens a window. It is high after a reset."""
    closed: Signal
    """A cycle after a window's last term."""


STEPS = Steps.signature(add=1, first=1, closed=1)


class HalfSum(wiring.Component):
    """Adds up magnitudes from `HALF_SUM_START`, each one `term` up or `down`. One per cycle.

    `last` keeps `running` as it was when `closed`. If the latest term took the sum past either end,
    `wrapped` is high, and `wrapped_down` tells which. `small` promises a term of `NEAR_BITS` bits.
    The bits above those are clocked only if they may change, and the others only if it `moves`,
    which may be low for a term of zero. With `dsp`, the adder is one that suits a carry chain.
    """

    steps: Steps
    term: Signal
    down: Signal
    small: Signal
    moves: Signal
    running: Signal
    last: Signal
    wrapped: Signal
    wrapped_down: Signal

    def __init__(self, *, dsp: bool, term_bits: int = HALF_SUM.bits) -> None:
        self._dsp = dsp
        super().__init__(
            {
                "steps": In(STEPS),
                "term": In(term_bits),
                "down": In(1),
                "small": In(1),
                "moves": In(1),
                "running": Out(HALF_SUM.bits),
                "last": Out(HALF_SUM.bits),
                "wrapped": Out(1),
                "wrapped_down": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, steps = Module(), self.steps
        before = named(m, "before", Mux(steps.first, HALF_SUM_START, self.running))
        term = Cat(self.term, Const(0, len(before) - len(self.term)))
        near_changes: Value = steps.add
        far_changes: Value = steps.add
        if self._dsp:
            total = named(m, "total", before + (term ^ self.down.replicate(len(term))) + self.down)
            after, wraps = total[: len(before)], total[len(before)] ^ self.down
        else:
            after, carries = _add_or_subtract(m, before, term, self._directions(m, before))
            wraps, reaches = carries[-1], carries[NEAR_BITS] | term[NEAR_BITS:].any()
            near_changes = steps.add & (steps.first | self.moves)
            far_changes = steps.add & (steps.first | reaches | self.wrapped)

        near = follower(m, "near", after[:NEAR_BITS], near_changes)
        far = follower(m, "far", Cat(after[NEAR_BITS:], wraps, self.down), far_changes)
        m.d.comb += Cat(self.running, self.wrapped, self.wrapped_down).eq(Cat(near, far))
        # The mask keeps every term's toggles from the flip-flops' inputs.
        closing = Mux(steps.closed, self.running, 0)
        m.d.comb += self.last.eq(follower(m, "kept", closing, steps.closed))
        return m

    def _directions(self, m: Module, before: Value) -> Value:
        """For each bit, whether it subtracts. Where they can, the upper ones ignore the sign.

        Past a small term, a carry passes only a one and a borrow only a zero. So the first such
        bit, which seldom changes, gives the direction of whatever gets further.
        """
        above = named(m, "far_down", Mux(self.small, ~before[NEAR_BITS], self.down))
        signed_bits = NEAR_BITS + 1
        return Cat(self.down.replicate(signed_bits), above.replicate(len(before) - signed_bits))


def _add_or_subtract(m: Module, before: Value, term: Value, down: Value) -> tuple[Value, Value]:
    """`before` ± `term`, and the carry or borrow into each bit and out of the last.

    Adding a two's complement would turn over every upper bit's adder with each change of sign.
    Here the sign only decides which bits pass a carry on, so bits that none reaches rest.
    """
    differ = named(m, "differ", before ^ term)
    propagate = named(m, "propagate", differ ^ down)
    generate = named(m, "generates", term & ~propagate)
    carry: Value = Const(0)
    into = []
    for low in range(0, len(before), _LOOKAHEAD_BITS):
        passes, makes = (bits[low : low + _LOOKAHEAD_BITS] for bits in (propagate, generate))
        # An addition with just these carries. The bit below the group brings the carry in.
        group = named(m, f"group_{low}", Cat(carry, makes | passes) + Cat(carry, makes))
        into.append(group[1:-1] ^ passes)
        carry = group[-1]
    carries = named(m, "carries", Cat(*into, carry))
    return named(m, "after", differ ^ carries[:-1]), carries
