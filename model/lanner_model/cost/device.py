"""The energy of a whole camera, radio included: SAPPHIRE's eq. 13 and 14."""

import math
from dataclasses import asdict, dataclass

from lanner_spec.errors import InputError

_JOULES_PER_MAH = 3.6 * 3.7  # A lithium-ion cell gives 3.7 V.


@dataclass(frozen=True)
class CoreLoad:
    """What a core takes for a frame, and between frames."""

    energy_uj: float = 0
    busy_seconds: float = 0
    idle_power_uw: float = 0

    def idle_uj(self, fps: float) -> float:
        """From the end of one frame's work to the start of the next."""
        return self.idle_power_uw * max(1 / fps - self.busy_seconds, 0)

    def average_power_uw(self, fps: float) -> float:
        return (self.energy_uj + self.idle_uj(fps)) * fps

    def too_slow_for(self, fps: float) -> str | None:
        """Why the core cannot follow a camera at this rate, if it cannot."""
        if fps * self.busy_seconds <= 1:
            return None
        return f"the core keeps up with {1 / self.busy_seconds:,.4g} frames/s, not with {fps:,g}"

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

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            may_be_free = name in ("sensor_mj", "encoder_mj")
            if not math.isfinite(value) or value < 0 or (value == 0 and not may_be_free):
                least = "0 or more" if may_be_free else "above 0"
                raise InputError(f"{name.replace('_', '-')} must be {least}, not {value:g}")

    def energy(self, core: CoreLoad, sent: float) -> SystemEnergy:
        """Eq. 13 and 14, for a core that passes the share `sent` of the frames."""
        sending = self.encoder_mj + self.radio_mj
        streaming = self.sensor_mj + sending
        filtering = self.sensor_mj + core.energy_uj / 1000 + sent * sending
        idle = core.idle_uj(self.fps) / 1000
        millijoule_hours = 1000 * self.battery_mah * _JOULES_PER_MAH / self.fps / 3600
        return SystemEnergy(
            streaming_mj=streaming,
            filtering_mj=filtering,
            gain=streaming / filtering,
            idle_mj=idle,
            streaming_battery_hours=millijoule_hours / streaming,
            filtering_battery_hours=millijoule_hours / (filtering + idle),
        )
