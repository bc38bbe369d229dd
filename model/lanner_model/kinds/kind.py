"""What every kind of model provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from lanner_model.cost.runs import Run
from lanner_model.golden.expected import Expected
from lanner_model.models.model import Model
from lanner_spec.build import Build
from lanner_spec.image import MemoryImage

M = TypeVar("M", bound=Model)
B = TypeVar("B", bound=Build)
Pixels = NDArray[np.uint8]


@dataclass(frozen=True, kw_only=True)
class Kind(Generic[M, B]):
    """The code for one kind of model, and for the core that runs it. Images are [N, H, W, 3]."""

    model_class: type[M]
    build_class: type[B]

    predict: Callable[[M, Pixels], tuple[NDArray[np.int64], NDArray[np.float64]]]
    """The golden model's class (-1 for NOT FOUND) and score for each image."""
    expected: Callable[[M, Pixels], list[Expected]]
    """What the RTL must trace and send for each image."""
    stage_names: Callable[[M], dict[int, str]]
    stage_errors: Callable[[M, Pixels], dict[str, float]]
    """Each stage's largest distance from the float reference, as a share of full scale."""

    compile: Callable[[M, B], MemoryImage]
    """Raises Misfit if the build is too small."""
    enlarge: Callable[[M, B], B]
    """The build, raised no further than it must be to hold the model."""

    run: Callable[[M, Pixels], Run]
    """The golden model's work on some images, to be priced on any build."""
    idle_power_uw: Callable[[B], float]
    leakage_mw: Callable[[B], float]
    """Of the logic and the SRAM: what is left of the idle power with the clock stopped."""
    logic_um2: Callable[[B], float]
    ram_shapes: Callable[[B], list[tuple[int, int]]]
    """The depth and width of every SRAM bank."""

    @property
    def core(self) -> str:
        return self.build_class.core
