"""The E-block's projection of descriptors, in the hardware's formats."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_model.models.checks import check_array
from lanner_spec.sapphire import formats as f

if TYPE_CHECKING:
    from sklearn.decomposition import PCA

CENTRE = (f.CLIP_LEVEL + 1) // 2


@dataclass(frozen=True, eq=False)
class Embedding:
    """y = (weights·x + bias) / 2^shift for each output, rounded down and clipped to 0..255."""

    weights: NDArray[np.int8]
    """[outputs, inputs]."""
    biases: NDArray[np.int32]
    """[outputs], with the half step that makes the rounding one to nearest."""
    shifts: NDArray[np.uint8]
    """[outputs]: the fraction bits of each output's weights and bias."""

    def __post_init__(self) -> None:
        check_array("the embedding's weights", self.weights, np.int8, (None, None))
        rows, (least, most) = (self.outputs,), f.EMBEDDING_BIAS.limits
        check_array("biases", self.biases, np.int32, rows, low=least, high=most)
        shifts = f.EMBEDDING_SHIFTS
        check_array("shifts", self.shifts, np.uint8, rows, low=shifts[0], high=shifts[-1])
        if not 1 <= self.inputs <= f.MAX_DIMENSIONS or self.weights.size > f.MAX_EMBEDDING_WEIGHTS:
            raise ValueError(
                f"an embedding has 1 to {f.MAX_DIMENSIONS} inputs and at most "
                f"{f.MAX_EMBEDDING_WEIGHTS} weights, not {self.inputs} and {self.weights.size}"
            )

    @classmethod
    def quantise(cls, matrix: ArrayLike, offsets: ArrayLike) -> Self:
        """Round y = matrix·x + offsets, where x and y are in descriptor units."""
        real = np.asarray(matrix, np.float64)
        offset = np.broadcast_to(np.asarray(offsets, np.float64), len(real))
        steps = 2.0 ** np.array(f.EMBEDDING_SHIFTS)
        fits = np.abs(real).max(axis=1)[:, None] * steps <= f.EMBEDDING_WEIGHT.max
        if not fits[:, 0].all():
            most = f.EMBEDDING_WEIGHT.max / steps[0]
            raise ValueError(f"an embedding's weights must lie within ±{most:.2f}")
        finest = fits.sum(axis=1) - 1
        weights = np.rint(real * steps[finest, None])
        # The bias takes up what rounding the weights does to a descriptor in mid-range.
        drift = CENTRE * (real * steps[finest, None] - weights).sum(axis=1)
        biases = np.rint((offset + 0.5) * steps[finest] + drift)
        if not (np.abs(biases) <= f.EMBEDDING_BIAS.max).all():
            raise ValueError(f"an embedding's offset does not fit {f.EMBEDDING_BIAS.bits} bits")
        shifts = finest + f.EMBEDDING_SHIFTS[0]
        return cls(weights.astype(np.int8), biases.astype(np.int32), shifts.astype(np.uint8))

    @classmethod
    def from_sklearn(cls, fitted: "PCA", gains: ArrayLike) -> Self:
        """Round y = gains·fitted.transform(x) + 128, for a `PCA` fitted to integer descriptors."""
        origin = fitted.transform(np.zeros((1, fitted.n_features_in_)))
        columns = fitted.transform(np.eye(fitted.n_features_in_)) - origin
        gain = np.asarray(gains, np.float64)
        return cls.quantise((columns * gain).T, origin[0] * gain + CENTRE)

    @property
    def outputs(self) -> int:
        return int(self.weights.shape[0])

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[1])

    @cached_property
    def spans(self) -> list[range]:
        """The inputs that each output reads: from its first weight that is not zero to its last."""
        used = (np.flatnonzero(row) for row in self.weights)
        return [range(at[0], at[-1] + 1) if len(at) else range(1) for at in used]

    @property
    def products(self) -> int:
        """Multiplications for each descriptor."""
        return sum(map(len, self.spans))
