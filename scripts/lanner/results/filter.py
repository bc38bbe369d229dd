"""The result of `filter`."""

from dataclasses import dataclass
from pathlib import Path

from lanner.results.power import Power
from lanner_model.cost.device import Device, SystemEnergy
from lanner_model.evaluate.detection import Persistence
from lanner_spec.camera import ChangeGate


@dataclass(frozen=True)
class ObjectFiltering:
    frames_fired: int
    persistence: Persistence | None
    """Of its own events, caught when it fires itself. None unless the labels name it."""


@dataclass(frozen=True)
class Filtering:
    """A run's summary. Shares, cycles and energy are over the frames examined."""

    output: Path
    build: str
    rtl: bool
    frames: int
    frames_examined: int
    frames_computed: int
    """The others repeated an answer, because the change gate found them unchanged."""
    computed_share: float
    frames_sent: int
    frames_transmitted: float
    cycles_per_image: float
    energy_uj: float
    """The engine's. `power` counts the camera input too."""
    average_power_uw: float
    """At the rate that is examined, idle time included."""
    power: Power
    system_energy_gain: float
    system: SystemEnergy
    device: Device
    gate: ChangeGate | None
    persistence: Persistence | None
    """Of the events of any object, caught by any frame that is sent."""
    objects: dict[str, ObjectFiltering]
    truncated: bool
    warnings: list[str]
