"""Support-vector machines on Fisher vectors, and their integer scores on frames not learnt."""

from abc import ABC, abstractmethod
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.svm import SVC

from lanner_model.golden.sapphire import svm as golden
from lanner_model.models.svm import Svm
from lanner_model.reference.sapphire.svm import Machine, RadialMachine
from lanner_model.train.sapphire.encode import Encoded
from lanner_model.train.sapphire.settings import Kernel, SvmSettings
from lanner_model.train.threshold import Scores
from lanner_spec.errors import InputError
from lanner_spec.sapphire import formats as f

MIN_PENALTY, MAX_PENALTY = 0.001, 1000
MIN_GAMMA = 0.01

_FOLDS = 10
_NEGATIVE_RUNS = 5
_BETA = 1.0
_RIDGE = 1e-6
_SQUARED_GAP = 4
"""Squared errors count as shares of the gap from -1 to 1. One penalty then suits both losses."""

RealMachine = Machine | RadialMachine
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]


class Fitted(NamedTuple):
    """A machine that has learnt every training frame, and the validation frames' scores."""

    machine: RealMachine
    scores: Scores


def check(settings: SvmSettings, objects: int = 1) -> None:
    """Refuse settings that no model of so many objects can hold."""
    allowed = {
        "coverage": (0 < settings.coverage <= 1, "a share above 0 and at most 1, such as 0.9"),
        "kernel": (settings.kernel in get_args(Kernel), f"one of {get_args(Kernel)}"),
        "degree": (2 <= settings.degree <= f.MAX_DEGREE, f"2 to {f.MAX_DEGREE}"),
        "gamma": (MIN_GAMMA <= settings.gamma <= f.MAX_GAMMA, f"{MIN_GAMMA} to {f.MAX_GAMMA}"),
        "penalty": (
            MIN_PENALTY <= settings.penalty <= MAX_PENALTY,
            f"{MIN_PENALTY} to {MAX_PENALTY}",
        ),
        "max_vectors": (
            2 <= settings.max_vectors <= f.MAX_SUPPORT_VECTORS,
            f"2 to {f.MAX_SUPPORT_VECTORS}",
        ),
        "vector_bits": (settings.vector_bits in f.VECTOR_BITS, f"one of {f.VECTOR_BITS}"),
    }
    for name, (valid, rule) in allowed.items():
        if not valid:
            value = getattr(settings, name)
            raise InputError(f"{name.replace('_', '-')} must be {rule}, not {value}")
    if not 1 <= objects <= f.MAX_OBJECTS:
        raise InputError(f"a detector has 1 to {f.MAX_OBJECTS} positive labels, not {objects}")
    if objects > 1 and settings.kernel != "linear":
        raise InputError(
            f"a detector of several objects has only linear machines, not {settings.kernel}; "
            "give one --positive, or --kernel linear"
        )


class Learner(ABC):
    """Fits machines of one kind to one set of Fisher vectors, for any labels."""

    def __init__(self, encoded: Encoded, settings: SvmSettings) -> None:
        self._encoded, self._settings = encoded, settings
        self._unit = encoded.encoder.mixture.fisher_unit

    def fit(self, positive: Flags) -> Fitted:
        """The scores are the held-out frames'. Without any, they come from cross-validation."""
        machine = self._train(positive, np.zeros_like(positive))
        if self._encoded.held_out is not None:
            return Fitted(machine, self._scores(machine, self._encoded.held_out))
        folds, scores = folds_of(positive), np.zeros(len(positive), np.int64)
        for fold in np.unique(folds):
            partial = self._train(positive, folds == fold)
            scores[folds == fold] = self._scores(partial, self._encoded.vectors[folds == fold])
        return Fitted(machine, scores)

    @abstractmethod
    def _train(self, positive: Flags, left_out: Flags) -> RealMachine: ...

    def _scores(self, machine: RealMachine, vectors: NDArray[np.int8]) -> Scores:
        return golden.score(quantise(machine, self._settings), vectors)

    def _dot_products(self) -> NDArray[np.float32]:
        """Of every two unit vectors. They are exact, so alike on every machine."""
        exact = self._encoded.vectors.astype(np.float32)
        products = exact @ exact.T
        products /= self._unit**2
        return products


class LinearLearner(Learner):
    """A least-squares SVM: ridge regression onto ±1, whose bias is one more weight.

    It validates better than the hinge loss does, and one inverse serves every object and fold.
    """

    def __init__(self, encoded: Encoded, settings: SvmSettings) -> None:
        super().__init__(encoded, settings)
        kernel = self._dot_products().astype(np.float64)
        kernel += 1
        kernel[np.diag_indices_from(kernel)] += _SQUARED_GAP / settings.penalty
        # The transpose of this symmetric matrix has the order in which LAPACK needs no copy.
        self._inverse = linalg.inv(kernel.T, overwrite_a=True).T
        self._vectors = encoded.vectors / self._unit

    def _train(self, positive: Flags, left_out: Flags) -> Machine:
        alphas = self._inverse @ np.where(positive, 1.0, -1.0)
        if left_out.any():
            # By the block inverse, this leaves the alphas of a fit without those frames.
            theirs = self._inverse[left_out]
            alphas -= linalg.solve(theirs[:, left_out], alphas[left_out], assume_a="pos") @ theirs
        return Machine(alphas[None] @ self._vectors, np.ones(1), 0.0, 1, float(alphas.sum()))


class KernelLearner(Learner):
    """scikit-learn's SVM, with the RBF kernel if the settings name it and else the polynomial."""

    def __init__(self, encoded: Encoded, settings: SvmSettings) -> None:
        super().__init__(encoded, settings)
        self._gram = self._dot_products()

    def _train(self, positive: Flags, left_out: Flags) -> RealMachine:
        settings, rows = self._settings, np.flatnonzero(~left_out)
        kernel = self._kernel(rows)
        fitted = SVC(C=settings.penalty, kernel="precomputed").fit(kernel, positive[rows])
        support, alphas, bias = fitted.support_, fitted.dual_coef_[0], float(fitted.intercept_[0])
        if len(support) > settings.max_vectors:
            # Keep the weightiest vectors, and project the whole machine onto their span.
            target = kernel[:, support] @ alphas
            support = support[np.argsort(-np.abs(alphas), kind="stable")[: settings.max_vectors]]
            among = kernel[np.ix_(support, support)] + _RIDGE * np.eye(len(support))
            alphas = np.linalg.solve(among, target[support])
            bias += float(np.mean(target - kernel[:, support] @ alphas))
        vectors = self._encoded.vectors[rows[support]] / self._unit
        if settings.kernel == "rbf":
            return RadialMachine(vectors, alphas, settings.gamma, bias)
        gain = (1 + _BETA) ** -settings.degree
        return Machine(vectors, alphas * gain, _BETA, settings.degree, bias)

    def _kernel(self, rows: Rows) -> NDArray[np.float64]:
        """Among the frames `rows`. It is 1 on the diagonal, so one penalty suits every kernel."""
        kernel = self._gram[np.ix_(rows, rows)].astype(np.float64)
        if self._settings.kernel == "rbf":
            half_lengths = kernel.diagonal() / 2
            kernel -= half_lengths
            kernel -= half_lengths[:, None]
            kernel *= 2 * self._settings.gamma
            return np.exp(kernel, out=kernel)
        kernel += _BETA
        kernel /= 1 + _BETA
        kernel **= self._settings.degree
        return kernel


def quantise(machine: RealMachine, settings: SvmSettings) -> Svm:
    if isinstance(machine, RadialMachine):
        return Svm.radial(**machine._asdict(), bits=settings.vector_bits)
    bits = f.LINEAR.bits if machine.degree == 1 else settings.vector_bits
    return Svm.quantise(**machine._asdict(), bits=bits)


def folds_of(positive: Flags) -> Rows:
    """Each frame's fold. Folds are runs of frames, since neighbours in a video are near copies.

    Negatives are dealt in shorter runs, so that a fold does not take a whole class folder.
    """
    folds = np.zeros(len(positive), np.intp)
    for chosen, runs in ((positive, _FOLDS), (~positive, _FOLDS * _NEGATIVE_RUNS)):
        count = int(chosen.sum())
        folds[chosen] = np.arange(count) * min(runs, count) // count % _FOLDS
    return folds
