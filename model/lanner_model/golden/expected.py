"""What a golden model expects of the RTL."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Expected:
    """Everything that a core puts out for one image."""

    stages: dict[int, NDArray[np.integer]]
    """The trace: each stage's values, in index order."""
    packet: NDArray[np.uint32]
    """The words of the result packet."""
