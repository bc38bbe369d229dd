"""What all of NeuE's blocks have in common."""

from collections.abc import Mapping

from amaranth import Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Member, Out


class Block(wiring.Component):
    """A component that says when it needs its clock; see `lanner_hw.lib.clocking.add_block`."""

    active: Signal

    def __init__(self, members: Mapping[str, Member]) -> None:
        super().__init__({**members, "active": Out(1)})
