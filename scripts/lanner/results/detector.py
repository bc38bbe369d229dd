"""The figures of any model that decides which frames to send."""

from dataclasses import dataclass

from lanner.results.power import Power
from lanner.results.priced_in import PricedIn
from lanner_model.cost.device import Device, SystemEnergy


@dataclass(frozen=True)
class CurvePoint:
    """The filter with another threshold, chosen on the very frames that it is measured on."""

    threshold: float
    coverage: float
    frames_transmitted: float
    system_energy_gain: float


@dataclass(frozen=True)
class Detection:
    """What is caught and what is sent, in a scene in which 5% of frames are positive."""

    positives: int
    coverage: float
    coverage_interval: tuple[float, float]
    """At 95% confidence."""
    false_positive_rate: float
    frames_transmitted: float
    frames_transmitted_at_90: float
    system_energy_gain: float
    curve: list[CurvePoint]


@dataclass(frozen=True)
class DetectorEvaluation(Detection):
    """Cycles and energy are means for a scene in which 5% of frames are positive.

    With several objects, the shares are means over `objects`, the gains follow from those means,
    and `positives` counts the frames that show any object.
    """

    positive: str
    """The object. Several are joined by commas."""
    objects: dict[str, Detection]
    """Each object, as if only the frames for which it fires were sent."""
    any_object: Detection | None
    """Sending a frame when any object fires. None if every frame of the data shows one."""
    build: str
    images: int
    training_copies: int
    """Images left out as copies of training images."""
    on_training_set: bool
    cycles_per_image: float
    energy_uj: float
    energy_parts_uj: dict[str, float]
    priced_in: PricedIn
    idle_power_uw: float
    average_power_uw: float
    """At `device.fps`, idle time included."""
    power: Power
    system: SystemEnergy
    device: Device
