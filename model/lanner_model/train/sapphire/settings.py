"""The choices behind a SAPPHIRE detector. The defaults are the one benchmarked configuration."""

import math
from dataclasses import dataclass
from typing import Literal

from lanner_spec.sapphire.front_formats import MAX_POINTS, MAX_TILE, MIN_SCALED_SIDE

Colour = Literal["rgb", "grey"]
Transform = Literal["T1a", "T1b", "T2a", "T2b"]
Pattern = Literal["Rect", "S1", "S2", "S3", "S4", "1r8s", "2r8s"]
Kernel = Literal["linear", "polynomial", "band"]

_TILE = 16


@dataclass(frozen=True)
class FeatureSettings:
    """From a frame to its Fisher vector. Lengths are in pixels of the scaled frame.

    Left at 0, `scale` and `tile` are 2 and 16, or more if a frame would have over `MAX_POINTS`
    tiles: the core drops the corners past that, and would be blind to the bottom of the frame.
    A frame that is too small to halve has scale 1.
    """

    size: tuple[int, int] = (640, 480)
    colour: Colour = "rgb"
    scale: int = 0
    corner_threshold: int = 16
    tile: int = 0
    max_points: int = MAX_POINTS
    smoothing: float = 0.7
    smoothing_size: int = 3
    transform: Transform = "T1b"
    pattern: Pattern = "S1"
    patch: int = 48
    cell: int = 4
    grid: int = 2
    root: bool = True
    clip: float = 2.5
    passes: int = 1
    position: bool = True
    components: int = 56
    max_frames: int = 5000

    def __post_init__(self) -> None:
        def fits(scale: int, tile: int) -> bool:
            return math.prod(-(-side // (scale * tile)) for side in self.size) <= MAX_POINTS

        tiny = min(self.size) < 2 * MIN_SCALED_SIDE
        scale = self.scale or (1 if tiny else 2 if fits(2, self.tile or _TILE) else 4)
        tile = self.tile or next((t for t in range(_TILE, MAX_TILE, 2) if fits(scale, t)), MAX_TILE)
        object.__setattr__(self, "scale", scale)
        object.__setattr__(self, "tile", tile)


@dataclass(frozen=True)
class SvmSettings:
    """From a Fisher vector to the decision."""

    coverage: float = 0.9
    kernel: Kernel = "band"
    degree: int = 3
    penalty: float = 10.0
    max_vectors: int = 448
    vector_bits: int = 4

    @property
    def notes(self) -> dict[str, float]:
        """The settings that a model's tables do not show, for training it again."""
        return {
            "coverage": float(self.coverage),
            "penalty": float(self.penalty),
            "max_vectors": self.max_vectors,
        }


DEFAULT_FEATURES = FeatureSettings()
DEFAULT_SVM = SvmSettings()
