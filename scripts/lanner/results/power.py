"""A core's average power at a frame rate."""

from dataclasses import dataclass
from typing import Self

from lanner_model.cost.device import CoreLoad, Device

_RATES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120)


@dataclass(frozen=True)
class Power:
    """An estimate over whole frame periods. The sensor and the radio are left out."""

    fps: float
    camera: str | None
    """Its size and format. With none, frames come at the model's size and no domain is off."""
    average_uw: float
    parts_uw: dict[str, float]
    battery_hours: float
    """If the battery feeds nothing but the core."""
    curve: list[tuple[float, float]]
    """Frame rates that the core can follow, each with its average power."""

    @classmethod
    def of(cls, load: CoreLoad, device: Device) -> Self:
        camera, average_uw = device.camera, load.average_power_uw(device.fps)
        rates = (rate for rate in sorted({*_RATES, device.fps}) if not load.too_slow_for(rate))
        return cls(
            fps=device.fps,
            camera="{}x{} {}".format(*camera.size, camera.format) if camera else None,
            average_uw=average_uw,
            parts_uw=load.parts_uw(device.fps),
            battery_hours=device.battery_hours(average_uw / 1000 / device.fps),
            curve=[(rate, load.average_power_uw(rate)) for rate in rates],
        )
