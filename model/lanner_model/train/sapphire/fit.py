"""A detector's machines, each biased to a coverage on the integer scores of held-out frames."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace

import numpy as np
from sklearn.metrics import average_precision_score

from lanner_model.data import Dataset
from lanner_model.evaluate.coverage import check_supported
from lanner_model.evaluate.detection import at_coverage, field_mean, operating_point
from lanner_model.evaluate.truth import both_kinds
from lanner_model.golden.sapphire.svm import in_band
from lanner_model.models.sapphire import SapphireModel
from lanner_model.ops.threads import one_blas_thread
from lanner_model.train.sapphire.encode import Encoded, Encoder
from lanner_model.train.sapphire.machines import (
    Fitted,
    Flags,
    KernelLearner,
    Learner,
    LinearLearner,
    RealMachine,
    check,
    quantise,
)
from lanner_model.train.sapphire.settings import SvmSettings
from lanner_model.train.threshold import Scores, band_for, threshold_for
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet
from lanner_spec.sapphire import formats as f

MIN_FRAMES = 5
"""Of each kind: with the object, and without."""

Shown = Mapping[str, Flags]
"""For each object, the frames that show it."""


@dataclass(frozen=True)
class Validation:
    """Figures from frames that the SVMs had not seen. They set the threshold, so lean hopeful."""

    coverage: float
    frames_transmitted: float
    frames_transmitted_at_90: float
    polynomial_share: float
    """The share of frames on which the support vectors' machine runs, whatever its kernel."""


@dataclass(frozen=True)
class Detector:
    """A trained model, and its parts before rounding."""

    model: SapphireModel
    encoder: Encoder
    linear: dict[str, RealMachine]
    polynomial: RealMachine | None
    objects: dict[str, Validation]
    fired: dict[str, Flags]
    """Each object's decision on each validation frame."""

    @property
    def validation(self) -> Validation:
        """The mean over the objects."""
        return Validation(*np.mean([*map(astuple, self.objects.values())], axis=0).tolist())

    def noted(self, settings: SvmSettings, seed: int) -> SapphireModel:
        """The model, with how it was trained and how it validated in its notes."""
        notes = {"seed": seed, **settings.notes, "validation": asdict(self.validation)}
        return replace(self.model, notes=notes)


def shown_in(frames: Dataset, objects: Sequence[str]) -> Shown:
    return {name: both_kinds(frames, name) for name in objects}


def check_enough(
    frames: Dataset, validating: Dataset, objects: Sequence[str], coverage: float
) -> None:
    """Refuse an object with too few `frames` to learn, or too few to set its threshold on."""
    for name, truth in shown_in(validating, objects).items():
        source = f"{validating.source}, for {name!r}" if objects[1:] else validating.source
        check_supported(coverage, int(truth.sum()), source)
        shown = frames.positives(name)
        if min(shown.sum(), (~shown).sum()) < MIN_FRAMES:
            raise InputError(
                f"{frames.source}: has {shown.sum()} image(s) of {name!r} and {(~shown).sum()} "
                f"without; training needs at least {MIN_FRAMES} of each"
            )


@one_blas_thread
def fit(
    encodings: Sequence[Encoded],
    shown: Shown,
    settings: SvmSettings,
    progress: Progress = quiet,
    held_out: Shown | None = None,
) -> Detector:
    """Train on all the frames, in the encoding whose linear machines validate best.

    Each bias is shifted so that the threshold is zero. The `held_out` frames set the thresholds.
    Without any, cross-validation does.
    """
    check(settings, len(shown))
    truth = held_out or shown

    def machines(learner: Learner) -> dict[str, Fitted]:
        found: dict[str, Fitted] = {}
        for name, positive in shown.items():
            progress("Fitting the SVMs", len(found), len(shown))
            found[name] = _biased(learner.fit(positive), truth[name], settings.coverage)
        return found

    tried = [(encoded, machines(LinearLearner(encoded, settings))) for encoded in encodings]
    encoded, linear = max(tried, key=lambda each: _mean_precision(each[1], truth))
    model = _linear_model(encoded.encoder, linear, settings)
    deciding, polynomial = linear, None
    if settings.kernel != "linear":
        deciding = machines(KernelLearner(encoded, settings))
        polynomial, dear_scores = deciding[model.positive]
        band = f.BAND_EVERYWHERE
        if settings.kernel == "band":
            band = band_for(linear[model.positive].scores, dear_scores)
        model = replace(model, polynomial=quantise(polynomial, settings), band=band)

    objects, fired = {}, {}
    for name, (_, linear_scores) in linear.items():
        near = in_band(linear_scores, 0, model.band if polynomial else 0)
        scores = np.where(near, deciding[name].scores, linear_scores)
        objects[name], fired[name] = _validation(scores, near, truth[name]), scores >= 0
    real = {name: fitted.machine for name, fitted in linear.items()}
    return Detector(model, encoded.encoder, real, polynomial, objects, fired)


def _biased(fitted: Fitted, truth: Flags, coverage: float) -> Fitted:
    """The machine and its scores, with the threshold for `coverage` moved to zero."""
    machine, threshold = fitted.machine, threshold_for(fitted.scores, truth, coverage)
    bias = machine.bias - threshold / f.SCORE.one
    return Fitted(machine._replace(bias=bias), fitted.scores - threshold)


def _mean_precision(machines: Mapping[str, Fitted], truth: Shown) -> float:
    """Every positive frame counts in it, so it is steadier than the share sent at one coverage."""
    each = [average_precision_score(truth[name], machines[name].scores) for name in machines]
    return float(np.mean(each))


def _linear_model(
    encoder: Encoder, machines: Mapping[str, Fitted], settings: SvmSettings
) -> SapphireModel:
    first, *others = ((name, quantise(each.machine, settings)) for name, each in machines.items())
    return SapphireModel(
        size=encoder.size,
        positive=first[0],
        front=encoder.front,
        normalisation=encoder.normalisation,
        embedding=encoder.embedding,
        mixture=encoder.mixture,
        linear=first[1],
        others=dict(others),
    )


def _validation(scores: Scores, polynomial_ran: Flags, truth: Flags) -> Validation:
    own = operating_point(scores, truth, 0)
    return Validation(
        coverage=own.coverage,
        frames_transmitted=own.frames_transmitted,
        frames_transmitted_at_90=at_coverage(scores, truth, 0.9).frames_transmitted,
        polynomial_share=field_mean(polynomial_ran, truth),
    )
