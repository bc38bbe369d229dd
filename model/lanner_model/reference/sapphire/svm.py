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


class RadialMachine(NamedTuple):
    """As `Machine`, with the RBF kernel exp(−gamma·‖x − vector‖²)."""

    vectors: NDArray[np.float64]
    alphas: NDArray[np.float64]
    gamma: float
    bias: float


def score(machine: Machine | RadialMachine, fisher: NDArray[np.float64]) -> NDArray[np.float64]:
    """[..., length] unit Fisher vectors to [...] scores."""
    dots = fisher @ machine.vectors.T
    if isinstance(machine, RadialMachine):
        lengths = (fisher**2).sum(axis=-1, keepdims=True) + (machine.vectors**2).sum(axis=1)
        kernel = np.exp(-machine.gamma * (lengths - 2 * dots))
    else:
        kernel = (dots + machine.beta) ** machine.degree
    return kernel @ machine.alphas + machine.bias
