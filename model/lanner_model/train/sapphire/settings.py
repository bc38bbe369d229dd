"""The choices behind a SAPPHIRE detector. The defaults are the one benchmarked configuration."""

from dataclasses import dataclass
from typing import Literal

Colour = Literal["rgb", "grey"]
Transform = Literal["T1a", "T1b", "T2a", "T2b"]
Pattern = Literal["Rect", "S1", "S2", "S3", "S4", "1r8s", "2r8s"]
Kernel = Literal["linear", "polynomial", "band"]


@dataclass(frozen=True)
class FeatureSettings:
    """From a frame to its Fisher vector. Lengths are in pixels of the scaled frame."""

    size: tuple[int, int] = (640, 480)
    colour: Colour = "rgb"
    scale: int = 2
    corner_threshold: int = 16
    tile: int = 16
    max_points: int = 1024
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


@dataclass(frozen=True)
class SvmSettings:
    """From a Fisher vector to the decision."""

    coverage: float = 0.9
    kernel: Kernel = "band"
    degree: int = 3
    penalty: float = 10.0
    max_vectors: int = 448
    vector_bits: int = 4


DEFAULT_FEATURES = FeatureSettings()
DEFAULT_SVM = SvmSettings()
