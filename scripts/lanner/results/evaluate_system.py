"""The figures of a system, and of the cameras that its parts would make."""

from dataclasses import dataclass
from typing import ClassVar

from lanner.results.power import Power
from lanner.results.priced_in import PricedIn
from lanner_model.cost.device import Device


@dataclass(frozen=True)
class Camera:
    """Eq. 14 for one way of choosing the frames to send."""

    coverage: float
    frames_transmitted: float
    energy_uj: float
    """Of the cores alone."""
    system_energy_mj: float
    """With sensor, encoder and radio."""
    system_energy_gain: float
    idle_mj: float
    """What the cores take until the next frame. The battery's life counts it."""
    battery_hours: float


@dataclass(frozen=True)
class SystemEvaluation:
    """Shares sent, cycles and energy are means for a scene in which 5% of frames are positive."""

    kind: ClassVar[str] = "system"
    positive: str
    build: str
    images: int
    training_copies: int
    """Images left out as copies of training images."""
    on_training_set: bool
    positives: int
    coverage: float
    coverage_interval: tuple[float, float]
    """At 95% confidence."""
    frames_transmitted: float
    accuracy: float | None
    """The tree's, on the `named` kept frames whose true class it knows."""
    named: int
    cycles_per_image: float
    neue_awake_share: float
    energy_uj: float
    energy_parts_uj: dict[str, float]
    priced_in: PricedIn
    idle_power_uw: float
    average_power_uw: float
    """At `device.fps`, idle time included."""
    power: Power
    system_energy_gain: float
    cameras: dict[str, Camera]
    """`streaming` has no core. `neue_alone` sends what the tree gives the detector's label, or
    everything if it has no such class. `both` sends what SAPPHIRE keeps, and `both_agree`, if the
    tree has that class, only what NeuE then confirms."""
    device: Device
