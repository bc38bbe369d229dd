"""Clock gates. A flip-flop or gate whose clock runs costs as much as ten gates that switch."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from lanner.synth.elaborate import Register
from lanner_tb.mutation.aig import FALSE, TRUE, Aig

_FEWEST = 3
"""A gate pays in front of this many flip-flops. In front of other gates it takes one more."""
_MOST_WATCHED, _MOST_GATES = 8, 12
_BLOCK_DEPTH = 2
_SPARE_LEVELS = 4
"""Time that an added enable must leave over: in a clock tree, its gate's clock comes early."""


@dataclass
class ClockGate:
    """`gated` repeats the pulses of `clock` that follow a cycle with `enable` set."""

    name: str
    clock: int
    enable: int
    gated: int


Clocked = TypeVar("Clocked", Register, ClockGate)


def gate_clocks(aig: Aig, registers: list[Register], reset: int, cycle: float) -> list[ClockGate]:
    """Move `registers` to gated clocks, and return the gates, each after the one that feeds it.

    A register that keeps its `enable` still needs a multiplexer.
    """

    def gate(group: Sequence[Register | ClockGate], enable: int) -> ClockGate:
        name = re.sub(r"(\[\d+\])?( \(clock gate\))?$", "", group[0].name) + " (clock gate)"
        made = ClockGate(name, group[0].clock, enable, aig.input(0))
        for member in group:
            member.clock = made.gated
        return made

    # Registers that share an enable.
    sharing: dict[tuple[int, int], list[Register]] = defaultdict(list)
    for register in registers:
        sharing[register.clock, register.enable].append(register)
    gates, rest = [], []
    for (_, enable), group in sharing.items():
        if enable == TRUE or len(group) < _FEWEST:
            rest += group
        else:
            gates.append(gate(group, enable))
            for register in group:
                register.enable = TRUE

    # The others are mostly flags and states, which seldom change: clock them only when one does.
    # Reset opens these gates too, so that a four-state simulation can leave its unknown state.
    changes = {r.value: aig.both(r.enable, aig.differ(r.value, r.next)) for r in rest}
    latest = cycle - _SPARE_LEVELS - math.log2(_MOST_WATCHED)
    early = [r for r in rest if aig.time(changes[r.value]) < latest]
    for group in _neighbours(early, _FEWEST, _MOST_WATCHED):
        gates.append(gate(group, _any(aig, [reset, *(changes[r.value] for r in group)])))

    # A shut gate's own clock pin still costs, so the gates of a block get one in front of them.
    latest = cycle - _SPARE_LEVELS - math.log2(_MOST_GATES)
    early_gates = [g for g in gates if aig.time(g.enable) < latest]
    parents = [
        gate(children, _any(aig, [child.enable for child in children]))
        for children in _neighbours(early_gates, _FEWEST + 1, _MOST_GATES)
    ]
    return parents + gates


def _neighbours(members: list[Clocked], fewest: int, most: int) -> Iterator[list[Clocked]]:
    """Groups of one clock and one block, since the parts of a block tend to work at once."""
    blocks: dict[tuple[int, str], list[Clocked]] = defaultdict(list)
    for member in sorted(members, key=lambda member: member.name):
        path = member.name.split(".")[:-1][:_BLOCK_DEPTH]
        blocks[member.clock, ".".join(path)].append(member)
    for block in blocks.values():
        parts = -(-len(block) // most)
        for k in range(parts if len(block) >= fewest else 0):
            yield block[k * len(block) // parts : (k + 1) * len(block) // parts]


def _any(aig: Aig, literals: list[int]) -> int:
    """An OR tree that joins the earliest literals first."""
    while len(literals) > 1:
        first, second, *literals = sorted(literals, key=aig.time)
        literals.append(aig.either(first, second))
    return literals[0] if literals else FALSE
