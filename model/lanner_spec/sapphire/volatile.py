"""What SAPPHIRE keeps of a model in flip-flops, and so loses with its supply."""

from lanner_spec.sapphire import front_load, layout
from lanner_spec.sapphire.layout import Region


def volatile() -> list[range]:
    """The load addresses of those words."""
    runs = [
        (front_load.SETTINGS_BASE, len(front_load.SETTINGS)),
        (Region.SETTINGS.base, len(layout.SETTINGS)),
    ]
    return [range(first, first + words) for first, words in runs]
