"""The SVM in floating point: eq. 11–12."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Machine(NamedTuple):
    """`alphas` is the paper's α·y, and `bias` its −b."""

    vectors: NDArray[np.float64]
    alphas: NDArray[np.float64]
    beta: float
    degree: int
    bias: float


def score(machine: Machine, fisher: NDArray[np.float64]) -> NDArray[np.float64]:
    """[..., length] unit Fisher vectors to [...] scores."""
    kernel = (fisher @ machine.vectors.T + machine.beta) ** machine.degree
    return kernel @ machine.alphas + machine.bias
