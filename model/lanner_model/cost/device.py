"""The energy of a whole camera, radio included: SAPPHIRE's eq. 13 and 14."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from lanner_spec.camera import Camera
from lanner_spec.errors import InputError

_JOULES_PER_MAH = 3.6 * 3.7  # A lithium-ion cell gives 3.7 V.


@dataclass(frozen=True)
class CoreLoad:
    """What a core takes for a frame, and between frames."""

    energy_uj: float = 0
    busy_seconds: float = 0
    idle_power_uw: float = 0
    frame_uj: Mapping[str, float] = field(default_factory=dict)
    """What a frame adds to the idle power, by part."""
    standing_uw: Mapping[str, float] = field(default_factory=dict)
    """The idle power, by part."""

    @classmethod
    def of_parts(
        cls, frame_uj: Mapping[str, float], standing_uw: Mapping[str, float], busy_seconds: float
    ) -> Self:
        idle_uw = sum(standing_uw.values())
        energy_uj = sum(frame_uj.values()) + idle_uw * busy_seconds
        return cls(energy_uj, busy_seconds, idle_uw, frame_uj, standing_uw)

    def parts_uw(self, fps: float) -> dict[str, float]:
        return {name: uj * fps for name, uj in self.frame_uj.items()} | dict(self.standing_uw)

    def idle_uj(self, fps: float) -> float:
        """From the end of one frame's work to the start of the next."""
        return self.idle_power_uw * max(1 / fps - self.busy_seconds, 0)

    def average_power_uw(self, fps: float) -> float:
        return (self.energy_uj + self.idle_uj(fps)) * fps

    def too_slow_for(self, fps: float) -> str | None:
        """Why the core cannot follow a camera at this rate, if it cannot."""
        if fps * self.busy_seconds <= 1:
            return None
        most = 1 / self.busy_seconds
        return f"the core and its camera keep up with {most:,.4g} frames/s, not with {fps:,g}"

    def check_rate(self, fps: float) -> None:
        if cause := self.too_slow_for(fps):
            raise InputError(f"{cause}; lower --fps")


@dataclass(frozen=True)
class SystemEnergy:
    """Estimates per frame, for a camera that streams every frame and for one that filters."""

    streaming_mj: float
    filtering_mj: float
    gain: float
    """Eq. 13 over eq. 14, which know no idle time."""
    idle_mj: float
    """What the core takes until the next frame. The battery's life counts it."""
    streaming_battery_hours: float
    filtering_battery_hours: float


@dataclass(frozen=True)
class Device:
    """The camera round the core. The defaults are the paper's, for VGA frames."""

    sensor_mj: float = 1.7
    encoder_mj: float = 8.0
    radio_mj: float = 66.0
    battery_mah: float = 500.0
    fps: float = 10.0
    camera: Camera | None = None
    """With one, the core has a camera input, and switches its domains off between frames."""
    off_leakage: float = 0.02
    """The share of its leakage that a domain keeps while it is off."""

    def __post_init__(self) -> None:
        if not 0 <= self.off_leakage <= 1:
            raise InputError(f"off-leakage is a share from 0 to 1, not {self.off_leakage:g}")
        for name in ("sensor_mj", "encoder_mj", "radio_mj", "battery_mah", "fps"):
            value = getattr(self, name)
            may_be_free = name in ("sensor_mj", "encoder_mj")
            if not math.isfinite(value) or value < 0 or (value == 0 and not may_be_free):
                least = "0 or more" if may_be_free else "above 0"
                raise InputError(f"{name.replace('_', '-')} must be {least}, not {value:g}")

    def battery_hours(self, frame_mj: float) -> float:
        return 1000 * self.battery_mah * _JOULES_PER_MAH / (frame_mj * self.fps) / 3600

    def energy(self, core: CoreLoad, sent: float) -> SystemEnergy:
        """Eq. 13 and 14, for a core that passes the share `sent` of the frames."""
        sending = self.encoder_mj + self.radio_mj
        streaming = self.sensor_mj + sending
        filtering = self.sensor_mj + core.energy_uj / 1000 + sent * sending
        idle = core.idle_uj(self.fps) / 1000
        return SystemEnergy(
            streaming_mj=streaming,
            filtering_mj=filtering,
            gain=streaming / filtering,
            idle_mj=idle,
            streaming_battery_hours=self.battery_hours(streaming),
            filtering_battery_hours=self.battery_hours(filtering + idle),
        )
