"""What `simulate_soc` and `build_bitstream` return."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class SocFrame:
    image: str
    expected: str
    """The golden model's label, for the pixels that the camera sent."""
    label: str | None
    """The firmware's, if it printed one."""


@dataclass(frozen=True)
class SocRun:
    """What `simulate_soc` found. It passed if `failure` is None."""

    core: str
    build: str
    input: str
    frames: list[SocFrame]
    cycles: int
    asleep_share: float
    """Of the processor's cycles from the first frame on, those that it spent in WFI."""
    failure: str | None


@dataclass(frozen=True)
class Bitstream:
    """A bitstream that meets its clocks."""

    core: str
    build: str
    board: str
    path: Path
    clock_mhz: float
    fmax_mhz: float
    luts: int
    dsps: int
    brams: int
