"""How SAPPHIRE's blocks stop their clocks.

Every block has an output `active`, which is high in each cycle at whose end one of its registers
or RAMs could change. A parent's is the OR of its blocks' and its own.
"""

from collections.abc import Iterable
from typing import Protocol

from amaranth import Cat, Elaboratable, Module, Signal, Value

from lanner_hw.lib.clocking import add_block
from lanner_hw.lib.idioms import named


class Block(Protocol):
    active: Signal

    def elaborate(self, platform: object) -> Module: ...


def add_gated(m: Module, platform: object, **blocks: Block) -> Value:
    """Add each block behind a clock gate of its own. Returns whether any is active."""
    for name, block in blocks.items():
        assert isinstance(block, Elaboratable)
        add_block(m, platform, name, block, active=block.active)
    return Cat(block.active for block in blocks.values()).any()


def register_flags(m: Module, flags: Iterable[tuple[Signal, Value]]) -> Value:
    """Make each flag its value of the cycle before. Returns whether any is about to change."""
    registers, values = zip(*flags, strict=True)
    upcoming = named(m, "next_flags", Cat(*values))
    m.d.sync += Cat(*registers).eq(upcoming)
    return Cat(*registers) != upcoming
