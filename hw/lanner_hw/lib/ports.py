"""Ports whose members a type checker knows."""

import typing

from amaranth import Signal
from amaranth.hdl import ShapeLike
from amaranth.lib.wiring import In, Member, Out, Signature


class Port:
    """A subclass names a port's members and their types; `signature` gives them their shapes.

    class Lookup(Port):
        address: Signal
        word: Signal

    class Table(wiring.Component):
        read: Lookup

        def __init__(self) -> None:
            super().__init__({"read": In(Lookup.signature(address=8, word=In(32)))})
    """

    @classmethod
    def signature(cls, **members: Member | ShapeLike) -> Signature:
        """A bare shape is an output. The names must be those of the class."""
        declared = typing.get_type_hints(cls).keys()
        if members.keys() != declared:
            raise TypeError(f"{cls.__name__} has {sorted(declared)}, not {sorted(members)}")
        return Signature(
            {
                name: each if isinstance(each, Member) else Out(each)
                for name, each in members.items()
            }
        )


class Flow(Port):
    """A stream with no back-pressure."""

    valid: Signal

    @classmethod
    def signature(cls, **members: Member | ShapeLike) -> Signature:
        return super().signature(valid=1, **members)


class PowerPins(Port):
    """A power switch. `good` follows `on` once the supply has settled, and needs no clock."""

    on: Signal
    good: Signal


POWER_PINS = PowerPins.signature(on=1, good=In(1))
