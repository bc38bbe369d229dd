"""What a tower learns from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner_model.train.falcon.loss import Floats
from lanner_model.train.falcon.split import Indices


@dataclass(frozen=True, eq=False)
class Lesson:
    """Labelled images, and what towers that are trained already pass on."""

    images: NDArray[np.uint8]
    labels: NDArray[np.int64]
    classes: int
    teacher: Floats | None = None
    """A stronger tower's logits for each image."""
    rows: Indices | None = None
    """The images to learn from, if not all. The classes' weights still follow from all."""
    resumed: Mapping[str, np.ndarray] | None = None
    """The arrays of a tower of the same form, to start from."""

    def arrays(self) -> Iterator[np.ndarray]:
        """All that it holds."""
        yield from (self.images, self.labels)
        yield from (array for array in (self.teacher, self.rows) if array is not None)
        yield from (self.resumed or {}).values()
