"""Makes a block a power domain of its own."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar, cast

from amaranth import Cat, Fragment, Instance, Module, Signal, Value
from amaranth.lib import wiring

from lanner_hw.lib.clocking import Asic, add_block
from lanner_hw.lib.idioms import named
from lanner_hw.power.switch import Control

Block = TypeVar("Block", bound=wiring.Component)


def add_domain(
    m: Module,
    platform: object,
    name: str,
    block: Block,
    control: Control,
    *,
    unisolated: Collection[str] = (),
) -> Block:
    """Add `block`, which has an `active` output, and return its ports as they are seen outside.

    Unless the domain is awake, those outputs are zero and its RAMs sleep. The `unisolated` ports
    lead only to domains that are off whenever this one is.
    """
    if not isinstance(platform, Asic):
        raise TypeError("a power domain needs clock gates")
    outside = block.signature.create(path=(name,))
    inner: list[Value] = []
    outer: list[Value] = []
    ports = zip(block.signature.flatten(block), block.signature.flatten(outside), strict=True)
    for (path, member, own), (_, _, seen) in ports:
        if member.flow == wiring.In:
            m.d.comb += own.eq(seen)
        elif path[0] in unisolated:
            m.d.comb += seen.eq(own)
        else:
            inner.append(Value.cast(own))
            outer.append(Value.cast(seen))
    clamped = Signal(len(Cat(inner)), name=f"{name}_outputs")
    m.d.comb += Cat(outer).eq(clamped)
    m.submodules[f"{name}_isolation"] = Instance(
        "lanner_isolation",
        p_WIDTH=len(clamped),
        i_awake=control.awake,
        i_inner=Cat(inner),
        o_outer=clamped,
    )
    sleep = ~control.awake if platform.sleep is None else ~control.awake | platform.sleep
    domain = Fragment.get(block, replace(platform, sleep=named(m, f"{name}_sleep", sleep)))
    active = cast(Signal, outside.active)
    add_block(m, platform, name, domain, active=active, reset=control.reset)
    return cast(Block, outside)
