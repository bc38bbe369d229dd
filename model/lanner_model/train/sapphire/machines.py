"""Support-vector machines on Fisher vectors, and their integer scores on frames not learnt."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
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

Function = Literal["linear", "polynomial", "rbf"]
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


class Learner:
    """Fits machines with one kernel function to one set of Fisher vectors, for any labels."""

    def __init__(self, encoded: Encoded, function: Function, settings: SvmSettings) -> None:
        self._encoded, self._function, self._settings = encoded, function, settings
        self._unit = encoded.encoder.mixture.fisher_unit
        # These dot products are exact, so alike on every machine.
        exact = encoded.vectors.astype(np.float32)
        self._gram = exact @ exact.T / np.float32(self._unit**2)

    def fit(self, positive: Flags) -> Fitted:
        """The scores are the held-out frames'. Without any, they come from cross-validation."""
        machine = self._train(positive, np.arange(len(positive)))
        if self._encoded.held_out is not None:
            return Fitted(machine, self._scores(machine, self._encoded.held_out))
        folds, scores = _folds(positive), np.zeros(len(positive), np.int64)
        for fold in np.unique(folds):
            partial = self._train(positive, np.flatnonzero(folds != fold))
            scores[folds == fold] = self._scores(partial, self._encoded.vectors[folds == fold])
        return Fitted(machine, scores)

    def _scores(self, machine: RealMachine, vectors: NDArray[np.int8]) -> Scores:
        return golden.score(quantise(machine, self._settings), vectors)

    def _train(self, positive: Flags, rows: Rows) -> RealMachine:
        settings, kernel = self._settings, self._kernel(rows)
        fitted = SVC(C=settings.penalty, kernel="precomputed").fit(kernel, positive[rows])
        support, alphas, bias = fitted.support_, fitted.dual_coef_[0], float(fitted.intercept_[0])
        if self._function != "linear" and len(support) > settings.max_vectors:
            # Keep the weightiest vectors, and project the whole machine onto their span.
            target = kernel[:, support] @ alphas
            support = support[np.argsort(-np.abs(alphas), kind="stable")[: settings.max_vectors]]
            among = kernel[np.ix_(support, support)] + _RIDGE * np.eye(len(support))
            alphas = np.linalg.solve(among, target[support])
            bias += float(np.mean(target - kernel[:, support] @ alphas))
        vectors = self._encoded.vectors[rows[support]] / self._unit
        if self._function == "linear":
            return Machine(alphas[None] @ vectors, np.ones(1), 0.0, 1, bias)
        if self._function == "rbf":
            return RadialMachine(vectors, alphas, settings.gamma, bias)
        gain = (1 + _BETA) ** -settings.degree
        return Machine(vectors, alphas * gain, _BETA, settings.degree, bias)

    def _kernel(self, rows: Rows) -> NDArray[np.float64]:
        """Among the frames `rows`. Each function is 1 on the diagonal: one penalty suits all."""
        kernel = self._gram[np.ix_(rows, rows)].astype(np.float64)
        if self._function == "polynomial":
            kernel += _BETA
            kernel /= 1 + _BETA
            kernel **= self._settings.degree
        elif self._function == "rbf":
            half_lengths = kernel.diagonal() / 2
            kernel -= half_lengths
            kernel -= half_lengths[:, None]
            kernel *= 2 * self._settings.gamma
            np.exp(kernel, out=kernel)
        return kernel


def quantise(machine: RealMachine, settings: SvmSettings) -> Svm:
    if isinstance(machine, RadialMachine):
        return Svm.radial(**machine._asdict(), bits=settings.vector_bits)
    bits = f.LINEAR.bits if machine.degree == 1 else settings.vector_bits
    return Svm.quantise(**machine._asdict(), bits=bits)


def _folds(positive: Flags) -> Rows:
    """Each frame's fold. Folds are runs of frames, since neighbours in a video are near copies.

    Negatives are dealt in shorter runs, so that a fold does not take a whole class folder.
    """
    folds = np.zeros(len(positive), np.intp)
    for chosen, runs in ((positive, _FOLDS), (~positive, _FOLDS * _NEGATIVE_RUNS)):
        count = int(chosen.sum())
        folds[chosen] = np.arange(count) * min(runs, count) // count % _FOLDS
    return folds
