"""What SAPPHIRE keeps of a model in flip-flops, and so loses with its supply."""

from lanner_spec.sapphire import front_load, layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region


def volatile(build: SapphireBuild) -> list[range]:
    """The load addresses of those words."""
    tap_rows = (
        front_load.TAPS_BASE + row * front_load.TAP_STRIDE for row in range(build.g_columns)
    )
    runs = [
        (front_load.SETTINGS_BASE, len(front_load.SETTINGS)),
        (Region.SETTINGS.base, len(layout.SETTINGS)),
    ]
    runs += [(first, build.g_columns) for first in tap_rows]
    return [range(first, first + words) for first, words in runs]
