"""The figures of a system, and of the cameras that its parts would make."""

from dataclasses import dataclass
from typing import ClassVar

from lanner.results.detector import DetectorEvaluation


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
class SystemEvaluation(DetectorEvaluation):
    """The shares caught and sent are the detector's. Cycles and energy are of both cores."""

    kind: ClassVar[str] = "system"
    accuracy: float | None
    """The tree's, on the `named` kept frames whose true class it knows."""
    named: int
    neue_awake_share: float
    cameras: dict[str, Camera]
    """`streaming` has no core. `neue_alone` sends what the tree gives one of the detector's labels,
    or everything if it lacks any of them. `both` sends what SAPPHIRE keeps, and `both_agree`, if
    the tree has them all, only what NeuE then confirms. A frame with any object is positive."""
