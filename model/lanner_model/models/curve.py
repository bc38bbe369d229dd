"""The activation functions that NeuE runs as a loaded piecewise-linear curve."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Curve:
    """A function of one real value. An integer layer holds it sampled, as knots."""

    function: Literal["hard_swish", "silu", "leaky_relu", "gelu"]
    slope: float = 0.0
    """Of `leaky_relu`, below zero."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        from scipy.special import expit, ndtr  # Slow to load, and no integer model needs it.

        match self.function:
            case "hard_swish":
                return x * np.clip(x / 6 + 0.5, 0, 1)
            case "silu":
                return x * expit(x)
            case "leaky_relu":
                return np.where(x < 0, self.slope * x, x)
            case "gelu":
                return x * ndtr(x)
