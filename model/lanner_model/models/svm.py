"""A support-vector machine over unit Fisher vectors, in the hardware's formats."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_model.models.checks import check_array, check_integer
from lanner_spec.sapphire import formats as f

if TYPE_CHECKING:
    from sklearn.svm import SVC

# Rounding can take the dot product of two unit vectors a little past 1.
_HEADROOM = 1.25
# Candidate steps for rounding a vector, as shares of the step that clips nothing.
_STEP_SHARES = 0.8 ** np.arange(10)


@dataclass(frozen=True, eq=False)
class Svm:
    """score = Σ alpha·(scale·(x·vector) + beta)^degree + bias, which is eq. 11–12.

    A linear machine is folded into one vector, with degree 1. An RBF machine has the degree
    `RBF_DEGREE`, and `length_scale`·‖x‖² is added to its beta. Every field holds integers.
    """

    vectors: NDArray[np.int8]
    """[count, length], each element of `bits` bits."""
    scales: NDArray[np.int32]
    """[count]: from an integer dot product to the kernel's argument."""
    alphas: NDArray[np.int32]
    """[count], in the score's format."""
    bits: int
    degree: int
    beta: int
    bias: int
    length_scale: int = 0

    def __post_init__(self) -> None:
        check_integer("bits", self.bits, min(f.VECTOR_BITS), max(f.VECTOR_BITS))
        if self.bits not in f.VECTOR_BITS:
            raise ValueError(f"bits must be one of {f.VECTOR_BITS}, not {self.bits}")
        half = 1 << self.bits - 1
        check_array("vectors", self.vectors, np.int8, (None, None), low=-half, high=half - 1)
        check_integer("the count of support vectors", self.count, 1, f.MAX_SUPPORT_VECTORS)
        check_array("scales", self.scales, np.int32, (self.count,))
        check_array("alphas", self.alphas, np.int32, (self.count,))
        degrees = (f.RBF_DEGREE,) * 2 if self.is_radial else (1, f.MAX_DEGREE)
        check_integer("degree", self.degree, *degrees)
        check_integer("length_scale", self.length_scale, f.SCALE.min * self.is_radial, 0)
        check_integer("beta", self.beta, -f.KERNEL.max, f.KERNEL.max)
        check_integer("bias", self.bias, -f.SCORE.max, f.SCORE.max)

    @classmethod
    def quantise(
        cls,
        vectors: ArrayLike,
        alphas: ArrayLike,
        *,
        degree: int,
        beta: float,
        bias: float,
        bits: int,
    ) -> Self:
        """Round Σ alpha·(x·vector + beta)^degree + bias, where x is a unit vector."""
        real = np.asarray(vectors, np.float64)
        codes, steps = _round_rows(real, bits)
        span = _HEADROOM * float(np.linalg.norm(real, axis=1).max()) + abs(beta) or 1.0
        fraction = f.KERNEL.frac + f.SCALE.frac - f.fisher_fraction(real.shape[1])
        return cls(
            codes,
            _fixed("a vector's scale", steps / span, fraction),
            _fixed("a dual coefficient", np.asarray(alphas) * span**degree, f.SCORE.frac),
            bits,
            degree,
            round(beta / span * f.KERNEL.max),
            to_score(bias),
        )

    @classmethod
    def linear(cls, weights: ArrayLike, bias: float) -> Self:
        """Round x·weights + bias. From scikit-learn: `linear(m.coef_, m.intercept_[0])`."""
        vector = np.reshape(weights, (1, -1))
        return cls.quantise(vector, [1.0], degree=1, beta=0.0, bias=bias, bits=f.LINEAR.bits)

    @classmethod
    def radial(
        cls, vectors: ArrayLike, alphas: ArrayLike, *, gamma: float, bias: float, bits: int
    ) -> Self:
        """Round Σ alpha·exp(−gamma·‖x − vector‖²) + bias, for vectors of about unit length.

        The kernel's argument is 1 − gamma·(‖x‖² + 1 − 2·x·vector)/`RBF_DEGREE`. How far each
        ‖vector‖² is from 1 goes into its alpha.
        """
        if not 0 < gamma <= f.MAX_GAMMA:
            raise ValueError(f"gamma must be above 0 and at most {f.MAX_GAMMA}, not {gamma}")
        real = np.asarray(vectors, np.float64)
        codes, steps = _round_rows(real, bits)
        rate, unit_bits = gamma / f.RBF_DEGREE, f.fisher_fraction(real.shape[1])
        fraction = f.KERNEL.frac + f.SCALE.frac - unit_bits
        length_scale = int(_fixed("gamma", -rate, fraction - unit_bits))
        # ‖x‖² is near 1, so beta can make up for the rounding of its scale.
        beta = 1 - 2 * rate - length_scale / 2 ** (fraction - unit_bits)
        at_own_vector = (1 - rate * (1 - (real * real).sum(axis=1))) ** f.RBF_DEGREE
        folded = np.asarray(alphas) / at_own_vector
        return cls(
            codes,
            _fixed("a vector's scale", 2 * rate * steps, fraction),
            _fixed("a dual coefficient", folded, f.SCORE.frac),
            bits,
            f.RBF_DEGREE,
            min(round(beta * f.KERNEL.one), f.KERNEL.max),
            to_score(bias),
            length_scale,
        )

    @classmethod
    def from_sklearn(cls, fitted: "SVC", *, bits: int) -> Self:
        """Round a polynomial or RBF `SVC` that was fitted to unit vectors."""
        known = fitted.kernel in ("poly", "rbf")
        if not known or isinstance(fitted.gamma, str) or len(fitted.classes_) != 2:
            raise ValueError(
                "the SVC needs two classes, a polynomial or RBF kernel and a numeric gamma"
            )
        if fitted.kernel == "rbf":
            vectors, alphas = fitted.support_vectors_, fitted.dual_coef_[0]
            bias = fitted.intercept_[0]
            return cls.radial(vectors, alphas, gamma=fitted.gamma, bias=bias, bits=bits)
        return cls.quantise(
            fitted.support_vectors_,
            fitted.dual_coef_[0] * fitted.gamma**fitted.degree,
            degree=fitted.degree,
            beta=fitted.coef0 / fitted.gamma,
            bias=fitted.intercept_[0],
            bits=bits,
        )

    @property
    def is_radial(self) -> bool:
        return self.degree == f.RBF_DEGREE

    @property
    def raisings(self) -> int:
        """The multiplications that make the kernel's power."""
        return f.RBF_SQUARINGS if self.is_radial else self.degree - 1

    @property
    def count(self) -> int:
        return int(self.vectors.shape[0])

    @property
    def length(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def matrix(self) -> NDArray[np.float32]:
        """`vectors` in a type that BLAS multiplies."""
        return self.vectors.astype(np.float32)


def to_score(value: float) -> int:
    """A real score, threshold or bias in the score's format."""
    return int(_fixed("a score", value, f.SCORE.frac))


def _fixed(name: str, values: ArrayLike, fraction: int) -> NDArray[np.int32]:
    raw = np.rint(np.asarray(values, np.float64) * 2.0**fraction)
    if not (np.abs(raw) < 2 ** (f.ALPHA.bits - 1)).all():
        raise ValueError(f"{name} does not fit {f.ALPHA.bits} bits")
    return raw.astype(np.int32)


def _round_rows(
    rows: NDArray[np.float64], bits: int
) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """Codes and a step for each row, such that codes × step points as nearly along it as can be."""
    limit = (1 << bits - 1) - 1
    codes = np.zeros(rows.shape, np.int8)
    steps = np.zeros(len(rows))
    for index in np.flatnonzero(rows.any(axis=1)):
        row = rows[index]
        trials = np.rint(row * (limit / np.abs(row).max() / _STEP_SHARES[:, None]))
        np.clip(trials, -limit, limit, out=trials)
        along = trials @ row
        best = np.argmax(along / np.linalg.norm(trials, axis=1))
        codes[index] = trials[best]
        # A least-squares step would shrink every dot product; this one leaves them unbiased.
        steps[index] = row @ row / along[best]
    return codes, steps
