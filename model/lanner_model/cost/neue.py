"""NeuE's cycles and estimated energy for a FALCON tree, from the golden model's activations."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner_model.compiler.neue.passes import Pass
from lanner_model.compiler.neue.plan import Plan, Step, make_plan, smallest_build
from lanner_model.compiler.neue.tensors import stored_bytes
from lanner_model.cost import neue_events
from lanner_model.cost.neue_area import logic_um2
from lanner_model.cost.neue_events import Amount, Events, feature_events, pass_events
from lanner_model.cost.neue_serial import serial_events
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.ops.walk import Walk
from lanner_model.prices.logic import (
    FEATURE_PJ,
    NEUE_IDLE_PJ,
    NEUE_LEAKAGE_MW_PER_UM2,
    NEUE_PJ,
    NEUE_UNGATED_PJ,
)
from lanner_model.prices.neue import Access, Prices
from lanner_spec.neue import layout
from lanner_spec.neue.build import PARTIAL_BYTES, NeueBuild

__all__ = [
    "PARTS",
    "Cost",
    "estimate",
    "idle_power_uw",
    "leakage_mw",
    "smallest_build",
    "ungated_pj",
]

PARTS = ("logic", "weights", "activations", "features", "loading", "leakage")
LOADING = "(loading)"
"""The stage that stores the image, decides the path and sends the result."""
_PORT_USERS = ("input_reads", "side_reads", "spills", "output_writes", "feature_reads")


@dataclass(frozen=True)
class Cost:
    """Means per image, for images that come back to back."""

    images: int
    macs: float
    """Those executed, after zero skipping."""
    cycles: float
    latency: float
    """Cycles from the first pixel to the last word of the result, for an image on its own."""
    energy_uj: float
    parts: dict[str, float]
    """`energy_uj` by `PARTS`. The features' logic and memory accesses are both in `features`."""
    stages: dict[str, float]
    """`energy_uj` by layer or feature, with its share of the leakage."""
    events: dict[str, float]
    """All that was counted. The RTL's counters are here under their own names."""
    each_energy_uj: NDArray[np.float64]
    """For every image."""


def estimate(
    model: FalconModel,
    build: NeueBuild,
    walks: Iterable[Walk],
    *,
    zero_skipping: bool = True,
    t_buffer: bool = True,
) -> Cost:
    """The cost of the images in `walks`, which `golden.falcon.run` gives.

    The switches ask what it would cost to multiply every zero, or to spill every partial sum.
    Raises InputError if the model does not fit the build.
    """
    plan = make_plan(model, build)
    ledgers = [_Ledger(plan, walk, zero_skipping, t_buffer) for walk in walks]
    images = sum(len(ledger.energy) for ledger in ledgers)
    if not images:
        raise ValueError("a cost needs at least one image")

    def mean(tables: Iterable[dict[str, float]], unit: float = 1) -> dict[str, float]:
        total: dict[str, float] = defaultdict(float)
        for table in tables:
            for name, value in table.items():
                total[name] += value * unit / images
        return dict(total)

    events = mean(ledger.events for ledger in ledgers)
    parts = dict.fromkeys(PARTS, 0.0) | mean((ledger.parts for ledger in ledgers), 1e-6)
    return Cost(
        images=images,
        macs=events["macs"],
        cycles=events["cycles"],
        latency=events["cycles"] + events["hidden_cycles"] + neue_events.BUS,
        energy_uj=sum(parts.values()),
        parts=parts,
        stages=mean((ledger.stages for ledger in ledgers), 1e-6),
        events=events,
        each_energy_uj=np.concatenate([ledger.energy for ledger in ledgers]) * 1e-6,
    )


def idle_power_uw(build: NeueBuild) -> float:
    """Between frames, with the supply on and the core's clock running."""
    return 1000 * leakage_mw(build) + (NEUE_IDLE_PJ + ungated_pj(build)) * build.clock_mhz


def leakage_mw(build: NeueBuild) -> float:
    """Of the logic and of every bank."""
    return NEUE_LEAKAGE_MW_PER_UM2 * logic_um2(build) + Prices(build).sram_leakage_mw


def ungated_pj(build: NeueBuild) -> float:
    """What every cycle, busy or idle, costs more for want of the blocks' clock gates."""
    return 0 if build.gate_clock else NEUE_UNGATED_PJ


class _Ledger:
    """Follows a batch through the program, and adds up its events and their energy in pJ."""

    def __init__(self, plan: Plan, walk: Walk, zero_skipping: bool, t_buffer: bool) -> None:
        self._plan, self._walk, self._prices = plan, walk, Prices(plan.build)
        self._leakage_pj = 1000 * leakage_mw(plan.build) / plan.build.clock_mhz
        self._zero_skipping, self._t_buffer = zero_skipping, t_buffer
        images = len(walk.labels)
        self.energy = np.zeros(images)
        self.events: dict[str, float] = defaultdict(float)
        self.parts: dict[str, float] = defaultdict(float)
        self.stages: dict[str, float] = defaultdict(float)
        self._idle, self._log = np.zeros(images), np.zeros(images)
        self._made = {name: np.zeros(images, bool) for name in plan.model.features}
        self._weights_at, self._fetch = 0, neue_events.fetch_cycles(plan.build)
        for number, steps in enumerate(plan.steps):
            rows = np.flatnonzero(walk.visited[:, number])
            for step in steps:
                self._run(step, rows)
            self._charge(LOADING, rows, {"cycles": self._fetch + neue_events.DECIDE})
        self._finish(np.arange(images))

    def _run(self, step: Step, rows: np.ndarray) -> None:
        plan = self._plan
        for name in step.features:
            self._charge(name, rows, {"cycles": self._fetch})
            fresh = rows[~self._made[name][rows]]
            self._made[name][fresh] = True
            self._log[fresh] += 1
            events = feature_events(plan, name)
            self._charge(name, fresh, events, features=self._feature_energy(name, events))
        for one in step.passes:
            if len(rows):
                tensors = {name: self._walk.tensors[name][rows] for name in one.sources}
                events = self._pass_events(one, tensors)
                self._charge(step.layer.name, rows, events, **self._pass_energy(step, one, events))
            self._weights_at += one.groups * one.fan_in
        output = plan.model.tensors[step.layer.name]
        self._log[rows] += 1 + output.size * output.scores

    def _pass_events(self, one: Pass, tensors: Mapping[str, np.ndarray]) -> Events:
        if self._plan.build.serial:
            return serial_events(self._plan, one, tensors, self._zero_skipping)
        return pass_events(self._plan, one, tensors, self._zero_skipping, self._t_buffer)

    def _finish(self, rows: np.ndarray) -> None:
        """Send the result; then store what was left of the next image for want of free cycles."""
        plan, prices = self._plan, self._prices
        cycles = neue_events.PACKET + neue_events.PACKET_WORD * self._log
        packet = self._log * prices.access("activations", 0, 1).read
        self._charge(LOADING, rows, {"cycles": cycles, "input_reads": self._log}, loading=packet)
        pixels = plan.model.size[0] * plan.model.size[1]
        hidden = np.minimum(self._idle, pixels) * (len(plan.frames) - 1)
        writes = -(-stored_bytes(plan.model, PIXELS, plan.build) // plan.build.activation_bytes)
        energy = writes * self._frame_access().write
        events: Events = {"cycles": pixels - hidden, "hidden_cycles": hidden, "pixels": pixels}
        self._charge(LOADING, rows, events | {"frame_writes": writes}, loading=energy)

    def _charge(self, stage: str, rows: np.ndarray, events: Events, **parts: Amount) -> None:
        cycles = events["cycles"]
        port = sum(events.get(name, 0) for name in _PORT_USERS)
        # The loader asks every other cycle, so a lone access stops it only half the time.
        blocked = events.get("blocked_cycles", port * (1 + port / np.maximum(cycles, 1)) / 2)
        self._idle[rows] += cycles - blocked
        parts["leakage"] = cycles * self._leakage_pj
        events = events | {"activation_accesses": port + events.get("frame_writes", 0)}
        parts["logic"] = _priced(events, NEUE_PJ) + cycles * ungated_pj(self._plan.build)
        for name, count in events.items():
            self.events[name] += _total(count, rows)
        for part, energy in parts.items():
            self.energy[rows] += energy
            self.parts[part] += _total(energy, rows)
            self.stages[stage] += _total(energy, rows)

    def _pass_energy(self, step: Step, one: Pass, events: Events) -> dict[str, Amount]:
        build, access = self._plan.build, self._prices.access
        memory = access("weights", self._weights_at, one.groups * one.fan_in)
        spill = self._activation_access(step.spill, PARTIAL_BYTES)
        source, target = (self._tensor_access(name) for name in (one.sources[0], one.layer.name))
        neurons = access("table", self._plan.neuron_addresses[one.layer.name], one.layer.outputs)
        others = events["table_reads"] - events["sums"] + layout.layer_pass(build).words
        table = events["sums"] * neurons.read + others * access("table", 0, 1).read
        weights = events["weight_reads"] * memory.read + table
        activations = (
            events["input_reads"] * source.read
            + events["output_writes"] * target.write
            + events["side_reads"] * spill.read
            + events["spills"] * spill.write
            + _moved(events, "t_buffer", access("t_buffer"))
        )
        if not build.serial:
            weights = weights + _moved(events, "weight_fifo", access("weight_fifo", 0, one.held))
        return {"weights": weights, "activations": activations}

    def _feature_energy(self, name: str, events: Events) -> Amount:
        reads = events["feature_reads"] * self._frame_access().read
        writes = events["output_writes"] * self._tensor_access(name).write
        return _priced(events, FEATURE_PJ) + reads + writes

    def _frame_access(self) -> Access:
        return self._activation_access(
            self._plan.frames[-1], stored_bytes(self._plan.model, PIXELS, self._plan.build)
        )

    def _tensor_access(self, name: str) -> Access:
        if name == PIXELS:
            return self._frame_access()
        address = self._plan.addresses.get(name, 0)
        return self._activation_access(
            address, stored_bytes(self._plan.model, name, self._plan.build)
        )

    def _activation_access(self, address: int, size: int) -> Access:
        word = self._plan.build.activation_bytes
        return self._prices.access("activations", address // word, -(-size // word))


def _moved(events: Events, store: str, price: Access) -> Amount:
    return events[f"{store}_reads"] * price.read + events[f"{store}_writes"] * price.write


def _priced(events: Events, prices: dict[str, float]) -> Amount:
    return sum(events.get(name, 0) * price for name, price in prices.items())


def _total(amount: Amount, rows: np.ndarray) -> float:
    return float(amount.sum() if isinstance(amount, np.ndarray) else amount * len(rows))
