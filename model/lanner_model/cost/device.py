"""The energy of a whole camera, radio included: SAPPHIRE's eq. 13 and 14."""

import math
from dataclasses import asdict, dataclass

from lanner_spec.errors import InputError

_JOULES_PER_MAH = 3.6 * 3.7  # A lithium-ion cell gives 3.7 V.


@dataclass(frozen=True)
class SystemEnergy:
    """Estimates per frame, for a camera that streams every frame and for one that filters."""

    streaming_mj: float
    filtering_mj: float
    gain: float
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

    def energy(self, core_uj: float, sent: float) -> SystemEnergy:
        """Eq. 13 and 14, for a core that takes `core_uj` a frame and passes the share `sent`."""
        sending = self.encoder_mj + self.radio_mj
        streaming = self.sensor_mj + sending
        filtering = self.sensor_mj + core_uj / 1000 + sent * sending
        millijoule_hours = 1000 * self.battery_mah * _JOULES_PER_MAH / self.fps / 3600
        return SystemEnergy(
            streaming_mj=streaming,
            filtering_mj=filtering,
            gain=streaming / filtering,
            streaming_battery_hours=millijoule_hours / streaming,
            filtering_battery_hours=millijoule_hours / filtering,
        )
