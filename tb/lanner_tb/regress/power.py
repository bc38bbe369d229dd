"""Tests of power management. The board scrambles each domain while it is off."""

import numpy as np

from lanner_spec.power import RESUME_CYCLES
from lanner_spec.registers import Kind
from lanner_tb.host import Host
from lanner_tb.regress.case import AnyCase
from lanner_tb.regress.steps import require, require_errors, require_exact, require_next_frame

ASLEEP = 400
"""Idle cycles after which every domain is off."""
_AWAKE_READ = 20
"""More cycles than a read takes while the core is on."""
_UNMAPPED = 0xFFC


def asleep_between_frames(host: Host, case: AnyCase) -> None:
    """Frames come at any moment of switching off, and the model comes back from SRAM."""
    random = case.random()
    host.set("power.enable")
    for each in (case, case.following()):
        host.load(each.image)
        for image in each.images[:3]:
            host.pins.idle(int(random.integers(1, ASLEEP)))
            require_exact(host, each.model, image[None])
    for cycles in random.integers(1, ASLEEP // 2, 30).tolist():
        host.pins.idle(cycles)
        require(host.get("common.status.loaded"), f"a model after {cycles} idle cycles")
    host.pins.idle(ASLEEP)
    require_next_frame(host, case.following())
    case.covered.add("power: model restored")


def registers_outlive_the_supply(host: Host, case: AnyCase) -> None:
    random = case.random()
    host.load(case.image)
    host.classify(case.images)
    host.pins.read(_UNMAPPED)
    for name, field in host.fields.items():
        if field.kind is Kind.SETTING and name != "camera.control.source":
            host.set(name, field.reset ^ int(random.integers(1, 1 << field.width)))
    for name in ("common.irq_enable.error", "power.enable"):
        host.set(name)
    timed = case.core.counters_in_reset
    stored = [name for name, field in host.fields.items() if field.stored and name not in timed]
    host.set("power.enable", 0)
    before = {name: host.get(name) for name in stored} | {"power.enable": 1}
    host.set("power.enable")

    host.pins.idle(ASLEEP)
    require(host.pins.irq, "the interrupt to stay high while the core is off")
    began = host.pins.cycles
    host.get("common.id.core")
    took = host.pins.cycles - began
    require(took > _AWAKE_READ, "the core to have been off")
    require(took <= RESUME_CYCLES or host.pins.stressed, f"a quick resume, not {took} cycles")
    lost = [name for name in stored if host.get(name) != before[name]]
    require(not lost, f"every register to be restored, but not {lost}")
    require_errors(host, "bus")
    host.pins.idle(ASLEEP)
    require(
        not host.pins.irq or before["common.irq_enable.done"], "no interrupt once it is cleared"
    )
    case.covered.add("power: registers restored")


def reset_while_switching(host: Host, case: AnyCase) -> None:
    for cycles in np.linspace(1, ASLEEP, 12).astype(int).tolist():
        host.set("common.width", 5)
        host.set("power.enable")
        host.pins.idle(cycles + case.seed % 32)
        host.pins.reset()
        require(not host.get("common.width") and not host.get("power.enable"), "a cold start")
    host.load(case.image)
    require_next_frame(host, case)


TESTS = (asleep_between_frames, registers_outlive_the_supply, reset_while_switching)
BINS = frozenset({"power: model restored", "power: registers restored"})
