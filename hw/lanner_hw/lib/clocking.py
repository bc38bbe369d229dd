"""Gives a block a clock that stops while it has nothing to do, and a reset of its own."""

import itertools
from dataclasses import dataclass

from amaranth import (
    ClockDomain,
    ClockSignal,
    DomainRenamer,
    Elaboratable,
    Fragment,
    Instance,
    Module,
    ResetInserter,
    ResetSignal,
    Signal,
    Value,
)

_DOMAINS = itertools.count()
"""Amaranth lets no clock domain hide an outer one of the same name."""


@dataclass(frozen=True)
class Asic:
    """The platform on which clocks are gated. On any other, every block has the core's clock."""

    test_enable: Signal
    """Opens every clock gate, for scan."""
    sleep: Signal | None = None
    """Inside a power domain: high unless that is awake."""


def add_block(
    m: Module,
    platform: object,
    name: str,
    block: Elaboratable | Fragment,
    *,
    active: Value | None = None,
    reset: Value | None = None,
) -> None:
    """Add `block` to `m`. Its clock runs only in cycles with `active` high, or in reset.

    A gate saves power and changes nothing else: `active` must be high in every cycle at whose end a
    register or a RAM in the block could change. Gates nest, so a parent is active whenever one of
    its blocks is. `reset` resets the block, as its parent's reset does. Use it in place of
    `ResetInserter`, which would not open the gates inside the block.
    """
    if not isinstance(platform, Asic):
        m.submodules[name] = block if reset is None else ResetInserter(reset)(block)
        return

    domain = f"block{next(_DOMAINS)}"
    m.domains += (own := ClockDomain(domain, local=True))
    clock, in_reset = own.clk, own.rst  # type: ignore[attr-defined]
    clock.name, in_reset.name = f"{name}_clk", f"{name}_rst"
    m.d.comb += in_reset.eq(ResetSignal() if reset is None else ResetSignal() | reset)
    if active is None:
        m.d.comb += clock.eq(ClockSignal())
    else:
        m.submodules[f"{name}_gate"] = Instance(
            "lanner_clock_gate",
            i_clk=ClockSignal(),
            i_en=active | in_reset,
            i_test_en=platform.test_enable,
            o_gated=clock,
        )
    m.submodules[name] = DomainRenamer(domain)(block)
