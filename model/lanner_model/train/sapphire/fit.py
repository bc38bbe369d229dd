"""One object's SVMs, biased to a coverage on the integer scores of held-out frames."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from lanner_model.evaluate.detection import at_coverage, field_mean, operating_point
from lanner_model.golden.sapphire import svm as golden
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_model.reference.sapphire.svm import Machine
from lanner_model.train.sapphire.encode import Encoded
from lanner_model.train.sapphire.settings import Kernel, SvmSettings
from lanner_model.train.threshold import Scores, band_for, threshold_for
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet
from lanner_spec.sapphire import formats as f

MIN_FRAMES = 5
"""Of each kind: with the object, and without."""
MIN_PENALTY, MAX_PENALTY = 0.001, 1000

_FOLDS = 10
_NEGATIVE_RUNS = 5
_BETA = 1.0
_RIDGE = 1e-6
_ONE = f.SCORE.one

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A data set's own validation frames."""

    vectors: NDArray[np.int8]
    positive: NDArray[np.bool_]


@dataclass(frozen=True)
class Validation:
    """Figures from frames that the SVMs had not seen. They set the threshold, so lean hopeful."""

    coverage: float
    frames_transmitted: float
    frames_transmitted_at_90: float
    polynomial_share: float


@dataclass(frozen=True)
class Detector:
    """A trained model, and its machines before rounding."""

    model: SapphireModel
    validation: Validation
    linear: Machine
    polynomial: Machine | None
    sent: NDArray[np.bool_]
    """The decision on each validation frame."""


def check(settings: SvmSettings) -> None:
    """Refuse settings that no model can hold."""
    allowed = {
        "coverage": (0 < settings.coverage <= 1, "a share above 0 and at most 1, such as 0.9"),
        "kernel": (settings.kernel in get_args(Kernel), f"one of {get_args(Kernel)}"),
        "degree": (2 <= settings.degree <= f.MAX_DEGREE, f"2 to {f.MAX_DEGREE}"),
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


def fit(
    encoded: Encoded,
    positive: NDArray[np.bool_],
    label: str,
    settings: SvmSettings,
    progress: Progress = quiet,
    held_out: HeldOut | None = None,
) -> Detector:
    """Train on all the encoded frames. Each bias is shifted so that the threshold is zero.

    The `held_out` frames set the threshold. Without any, cross-validation does.
    """
    check(settings)
    degrees = [1] if settings.kernel == "linear" else [1, settings.degree]
    truth = positive if held_out is None else held_out.positive
    machines, rounded, scores_by_degree = [], [], []
    for degree in degrees:
        machine = _train(encoded, positive, np.arange(len(positive)), degree, settings)
        if held_out:
            scores = golden.score(_quantise(machine, settings), held_out.vectors)
        else:
            scores = _cross_validate(encoded, positive, degree, settings, progress)
        threshold = threshold_for(scores, truth, settings.coverage)
        scores_by_degree.append(scores - threshold)
        machines.append(machine._replace(bias=machine.bias - threshold / _ONE))
        rounded.append(_quantise(machines[-1], settings))

    first, last = scores_by_degree[0], scores_by_degree[-1]
    bands = {"linear": 0, "polynomial": f.BAND_EVERYWHERE, "band": band_for(first, last)}
    band = bands[settings.kernel]
    near = golden.in_band(first, 0, band)
    scores = np.where(near, last, first)
    own = operating_point(scores, truth, 0)
    validation = Validation(
        coverage=own.coverage,
        frames_transmitted=own.frames_transmitted,
        frames_transmitted_at_90=at_coverage(scores, truth, 0.9).frames_transmitted,
        polynomial_share=field_mean(near, truth),
    )
    model = SapphireModel(
        encoded.size, label, encoded.front, encoded.normalisation, encoded.mixture, rounded[0]
    )
    if settings.kernel == "linear":
        return Detector(model, validation, machines[0], None, scores >= 0)
    model = replace(model, polynomial=rounded[1], band=band)
    return Detector(model, validation, machines[0], machines[1], scores >= 0)


def _cross_validate(
    encoded: Encoded,
    positive: NDArray[np.bool_],
    degree: int,
    settings: SvmSettings,
    progress: Progress,
) -> Scores:
    """Each frame's integer score, from an SVM that did not learn from its fold."""
    folds, scores = _folds(positive), np.zeros(len(positive), np.int64)
    for fold in np.unique(folds).tolist():
        progress(f"Fitting the SVM of degree {degree}", fold, _FOLDS)
        machine = _train(encoded, positive, np.flatnonzero(folds != fold), degree, settings)
        unseen = encoded.vectors[folds == fold]
        scores[folds == fold] = golden.score(_quantise(machine, settings), unseen)
    return scores


def _folds(positive: NDArray[np.bool_]) -> Rows:
    """Each frame's fold. Folds are runs of frames, since neighbours in a video are near copies.

    Negatives are dealt in shorter runs, so that a fold does not take a whole class folder.
    """
    folds = np.zeros(len(positive), np.intp)
    for chosen, runs in ((positive, _FOLDS), (~positive, _FOLDS * _NEGATIVE_RUNS)):
        count = int(chosen.sum())
        folds[chosen] = np.arange(count) * min(runs, count) // count % _FOLDS
    return folds


def _train(
    encoded: Encoded, positive: NDArray[np.bool_], rows: Rows, degree: int, settings: SvmSettings
) -> Machine:
    """Fit an SVM to `rows`. Its kernel is scaled to 1 on the diagonal: one penalty suits all."""
    beta = _BETA if degree > 1 else 0.0
    gain = (1 + beta) ** -degree
    kernel = encoded.gram[np.ix_(rows, rows)].astype(np.float64)
    kernel += beta
    kernel **= degree
    kernel *= gain
    fitted = SVC(C=settings.penalty, kernel="precomputed").fit(kernel, positive[rows])
    support, alphas, bias = fitted.support_, fitted.dual_coef_[0], float(fitted.intercept_[0])
    if degree == 1:
        return Machine(alphas[None] @ encoded.unit_vectors(rows[support]), np.ones(1), 0.0, 1, bias)
    if len(support) > settings.max_vectors:
        # Keep the weightiest vectors, and project the whole machine onto their span.
        target = kernel[:, support] @ alphas
        support = support[np.argsort(-np.abs(alphas), kind="stable")[: settings.max_vectors]]
        among = kernel[np.ix_(support, support)] + _RIDGE * np.eye(len(support))
        alphas = np.linalg.solve(among, target[support])
        bias += float(np.mean(target - kernel[:, support] @ alphas))
    return Machine(encoded.unit_vectors(rows[support]), alphas * gain, beta, degree, bias)


def _quantise(machine: Machine, settings: SvmSettings) -> Svm:
    bits = f.LINEAR.bits if machine.degree == 1 else settings.vector_bits
    return Svm.quantise(**machine._asdict(), bits=bits)
