"""The choices behind a SAPPHIRE detector. The defaults are the one benchmarked configuration."""

import math
from dataclasses import dataclass
from typing import Literal

from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.formats import KernelChoice

Colour = Literal["rgb", "grey"]
Transform = f.Transform
Pattern = Literal["Rect", "S1", "S2", "S3", "S4", "1r8s", "2r8s"]
Kernel = KernelChoice

# The lengths that validation chose, and the scaled frame that it chose them for: VGA at scale 4.
_PIXELS, _TILE, _PATCH = 160 * 120, 10, 32
_SCALES = (1, 2, 4)
_FINE_CELL, _COARSE_CELL = 4, 8
_LEAST_PATCH = 16


@dataclass(frozen=True)
class FeatureSettings:
    """From a frame to its Fisher vector. Lengths are in pixels of the scaled frame.

    Left at 0, `scale` brings the frame nearest to 160×120, and `tile`, `patch` and `cell` grow or
    shrink with the scaled frame from 10, 32 and 8. Frames of any size then give about as many
    points, each of which describes the same share of the scene.
    """

    size: tuple[int, int] = (640, 480)
    colour: Colour = "rgb"
    scale: int = 0
    corner_threshold: int = 16
    tile: int = 0
    max_points: int = f.MAX_POINTS
    smoothing: float = 0.7
    smoothing_size: int = 3
    transform: Transform = "T1b"
    pattern: Pattern = "S1"
    patch: int = 0
    cell: int = 0
    grid: int = 2
    root: bool = True
    clip: float = 1.6
    passes: int = 1
    position: bool | None = None
    """Whether a descriptor has its point's x and y. With None, validation decides."""
    components: int = 40
    max_frames: int = 5000
    patch_colour: bool = True
    """Whether a descriptor has its patch's mean luma and two opponent colours."""
    embedding: int = 20
    """A descriptor's length after the E-block, with colours and position. With 0 there is none."""

    def __post_init__(self) -> None:
        scale = self.scale or self._usual_scale()
        zoom = self._zoom(scale)
        tile = self.tile or _multiple(2, _TILE * zoom, f.MIN_TILE, f.MAX_TILE)
        cell = self.cell or _usual_cell(self.patch or _multiple(_COARSE_CELL, _PATCH * zoom))
        patch = self.patch or _multiple(cell, _PATCH * zoom, _LEAST_PATCH, cell * f.MAX_PATCH_CELLS)
        for name, value in {"scale": scale, "tile": tile, "cell": cell, "patch": patch}.items():
            object.__setattr__(self, name, value)

    def _zoom(self, scale: int) -> float:
        """The scaled frame's side, over that of the frame for which the lengths were chosen."""
        return math.sqrt(max(math.prod(self.size), 1) / _PIXELS) / scale

    def _usual_scale(self) -> int:
        """A `tile` that is given may need a larger scale: the core drops points past its limit."""

        def tiles(scale: int) -> int:
            return math.prod(-(-side // (scale * self.tile)) for side in self.size)

        possible = [s for s in _SCALES if min(self.size) >= s * f.MIN_SCALED_SIDE] or [1]
        roomy = [s for s in possible if not self.tile or tiles(s) <= f.MAX_POINTS]
        return min(roomy or possible[-1:], key=lambda scale: abs(math.log(self._zoom(scale))))


def _usual_cell(patch: int) -> int:
    return _COARSE_CELL if patch >= _PATCH and patch % _COARSE_CELL == 0 else _FINE_CELL


def _multiple(step: int, near: float, least: int = 0, most: float = math.inf) -> int:
    return int(min(max(step * round(near / step), least), most))


@dataclass(frozen=True)
class SvmSettings:
    """From a Fisher vector to the decision.

    `degree` is the polynomial's, and `gamma` the RBF kernel's. `max_vectors` and `vector_bits`
    apply to both, and not to a linear machine.
    """

    coverage: float = 0.9
    kernel: Kernel = "linear"
    degree: int = 3
    penalty: float = 4.0
    max_vectors: int = 448
    vector_bits: int = 4
    gamma: float = 1.0

    @property
    def notes(self) -> dict[str, float]:
        """The settings that a model's tables do not show, for training it again."""
        return {
            "coverage": float(self.coverage),
            "penalty": float(self.penalty),
            "max_vectors": self.max_vectors,
            "gamma": float(self.gamma),
        }


DEFAULT_FEATURES = FeatureSettings()
DEFAULT_SVM = SvmSettings()
