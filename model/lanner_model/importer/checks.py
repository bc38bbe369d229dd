"""Whether an import is right: the scaling, the order of the classes, and the integer model.

Every judgement rests on the source in its own runtime. A failed check raises `Unsupported`, whose
message names the likely cause.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from lanner_model.importer import evidence
from lanner_model.importer.evidence import Answers
from lanner_model.importer.network import Network, is_symmetric
from lanner_model.importer.pixels import SIGNED_BYTES, Layout, Scaling, usual_scalings
from lanner_model.importer.values import Unsupported

MAX_DISAGREEMENT = 0.05
"""Of the clear cases."""
_TRIED_IMAGES = 256
"""On which other scalings are tried."""
_SMALL_SPREAD, _LARGE_SPREAD, _HUGE_SPREAD = 0.5, 8.0, 25.0
"""Of logits. MLPerf Tiny's networks have 0.7 to 5 on the right inputs; ResNet-8 has 0.05 on inputs
255 times too small, and the wake-word network 6 to 16 on inputs 255 times too large."""
_CURE = 8
"""The factor by which the other white must change the spread to be the likelier one."""
_SAME_RANGE, _OTHER_RANGE = 0.05, 0.25
"""How far apart the ends of two input ranges are, as a share of the file's range."""
_ASK = "state how its input is scaled, with --white 1 or --white 255 and any --mean and --std"


@dataclass(frozen=True)
class Trials:
    """A network's answers on some images, under any scaling."""

    network: Network
    layout: Layout
    classes: Sequence[str]
    images: np.ndarray
    labels: np.ndarray | None
    _answers: dict[Scaling, Answers] = field(default_factory=dict, init=False)

    def answers(self, scaling: Scaling) -> Answers:
        if scaling not in self._answers:
            starts = range(0, len(self.images), _TRIED_IMAGES)
            batches = (self.images[start : start + _TRIED_IMAGES] for start in starts)
            outputs = [self.network.run(self.layout.tensor(batch, scaling)) for batch in batches]
            self._answers[scaling] = Answers.of(np.concatenate(outputs))
        return self._answers[scaling]

    def few(self) -> "Trials":
        if len(self.images) <= _TRIED_IMAGES:
            return self
        labels = None if self.labels is None else self.labels[:_TRIED_IMAGES]
        return replace(self, images=self.images[:_TRIED_IMAGES], labels=labels)

    def scalings(self) -> list[Scaling]:
        """The usual scalings; or if the file's input range is that of one of them, that one.

        In a symmetric file the range says only how large the inputs are, so several may fit.
        """
        usual = usual_scalings(self.images, self.layout.channels)
        same = [each for each in (*usual, SIGNED_BYTES) if self.range_gap(each) < _SAME_RANGE][:1]
        return (
            list(dict.fromkeys(self.inside() + same)) if self.network.symmetric else same
        ) or usual

    def inside(self) -> list[Scaling]:
        """The usual scalings for which a symmetric quantiser might have chosen the input range."""
        return [s for s in usual_scalings(self.images, self.layout.channels) if self.may_hold(s)]

    def may_hold(self, scaling: Scaling) -> bool:
        """Some quantisers round a symmetric range up to a power of two."""
        stated = self.network.input_range
        if stated is None or not is_symmetric(*stated):
            return False
        share = np.abs(scaling.input_range).max() / stated[1]
        return bool(1 / 2 - _SAME_RANGE < share < 1 + _SAME_RANGE)

    def range_gap(self, scaling: Scaling) -> float:
        if self.network.input_range is None:
            return np.inf
        stated = np.array(self.network.input_range)
        return float(np.abs(scaling.input_range - stated).max() / np.ptp(stated))

    @property
    def has_several_classes(self) -> bool:
        return self.labels is not None and len(set(self.labels)) > 1


def choose_scaling(trials: Trials) -> Scaling:
    """The scaling that the file's input range or the labels settle."""
    trials = trials.few()
    scalings, labels = trials.scalings(), trials.labels
    if len(scalings) == 1:
        return scalings[0]
    if labels is None or not trials.has_several_classes:
        raise Unsupported(f"without images labelled with its classes, {_ASK}")
    answers = {scaling: trials.answers(scaling) for scaling in scalings}
    classes = len(trials.classes)
    skilled = [s for s in scalings if not evidence.near_chance(answers[s].labels, labels, classes)]
    if not skilled:
        advice = _better_options(trials, labels, None) or f"check the labels, and {_ASK}"
        raise Unsupported(f"its accuracy is near chance under every usual scaling; {advice}")
    losses = {scaling: answers[scaling].losses(labels) for scaling in skilled}
    right = {scaling: (answers[scaling].labels == labels).sum() for scaling in skilled}
    best = min(skilled, key=lambda scaling: (-right[scaling], losses[scaling].mean()))
    # Larger inputs only sharpen some networks, which lowers the loss and proves nothing.
    as_good = [
        scaling
        for scaling in skilled
        if right[scaling] == right[best]
        or not (
            evidence.clearly_positive(losses[scaling] - losses[best], errors=2)
            or evidence.clearly_more_accurate(answers[best].labels, answers[scaling].labels, labels)
        )
    ]
    for rival in as_good:
        if answers[best].disagreement(answers[rival].labels) > MAX_DISAGREEMENT:
            raise Unsupported(f"the labels fit both {best} and {rival}; {_ASK}")
    return next(scaling for scaling in skilled if right[scaling] == right[best])


def check_options(trials: Trials, scaling: Scaling) -> None:
    """Refuse a scaling or an order of classes under which the source itself does not work."""
    few, labels = trials.few(), trials.labels
    scalings = few.scalings()
    excused = trials.may_hold(scaling) and (trials.network.symmetric or trials.has_several_classes)
    if len(scalings) == 1 and trials.range_gap(scaling) > _OTHER_RANGE and not excused:
        ranges = (*(trials.network.input_range or ()), *scaling.input_range)
        cause = "its input holds {:.3g} to {:.3g}, not {:.3g} to {:.3g}".format(*ranges)
        raise Unsupported(f"{cause}; try {replace(scalings[0], bgr=scaling.bgr)}")
    if not trials.has_several_classes and len(scalings) > 1:
        _check_white(few, scaling)
    if labels is None or few.labels is None:
        return
    answers, classes = trials.answers(scaling).labels, len(trials.classes)
    scored = f"with {scaling}, {trials.network.runtime} scores {(answers == labels).mean():.1%}"
    advice = _better_options(few, few.labels, scaling)
    if evidence.near_chance(answers, labels, classes):
        blind = evidence.chance(answers, labels, classes)
        advice = advice or "check the labels, --classes, --white, --mean and --std"
        raise Unsupported(f"{scored}, and chance is {blind:.1%}; {advice}")
    if advice:
        raise Unsupported(f"{scored}; {advice}")


def check_agreement(
    source: Answers, runtime: str, whole: np.ndarray, real: Callable[[], np.ndarray]
) -> None:
    """`whole` is the integer model's answers. `real` gives its float form's, to find the cause."""
    if not source.clear.any():
        raise Unsupported(f"{runtime} gives no image a best class, so nothing can be checked")
    if (share := source.disagreement(whole)) > MAX_DISAGREEMENT:
        if source.disagreement(real()) > MAX_DISAGREEMENT:
            cause = (
                "so does its float form: the file's own rounding or clipping decides its answers, "
                "which suggests a wrong --white, --mean or --std"
            )
        else:
            cause = "its float form agrees, so 8 bits are too few for its weights or activations"
        raise Unsupported(
            f"the integer model disagrees with {runtime} on {share:.1%} of {source.clear.sum()} "
            f"clear cases, and {MAX_DISAGREEMENT:.0%} is the limit; {cause}"
        )


def _check_white(trials: Trials, scaling: Scaling) -> None:
    """Without labels: inputs far too small give one answer, and far too large, huge logits."""
    answers = trials.answers(scaling)
    if answers.spread < _SMALL_SPREAD and answers.one_sided:
        symptom, other = "gives nearly every image the same answer", Scaling(white=255)
    elif answers.spread > _LARGE_SPREAD:
        symptom, other = "gives unusually large scores", Scaling(white=1)
    else:
        return
    found = trials.answers(other)
    cured = _SMALL_SPREAD <= found.spread <= _HUGE_SPREAD and len(set(found.labels)) > 1
    if cured and max(found.spread, answers.spread) > _CURE * min(found.spread, answers.spread):
        raise Unsupported(
            f"with {scaling} it {symptom}; try --white {other.white:g} and any --mean and --std "
            "that it was trained with, or calibrate on labelled images"
        )


def _better_options(trials: Trials, labels: np.ndarray, used: Scaling | None) -> str | None:
    """Advice, if another scaling, order of classes or both is clearly more accurate."""
    scalings = list(dict.fromkeys(trials.scalings() + trials.inside()))
    if trials.layout.channels > 1:
        scalings += [replace(scaling, bgr=not scaling.bgr) for scaling in scalings]
    first, classes = used or scalings[0], len(trials.classes)
    # Each option is weighed against the best before it, so the smallest change that serves wins.
    best, advice = trials.answers(first).labels, None
    for reorder in (False, True)[: 1 + trials.has_several_classes]:
        for scaling in (first, *scalings):
            answers = trials.answers(scaling).labels
            options = [] if scaling == used else [str(scaling)]
            if reorder:
                order = _best_order(answers, labels, classes)
                answers = order[answers]
                options.append("--classes " + ",".join(trials.classes[n] for n in order))
            better = evidence.clearly_more_accurate(answers, best, labels)
            if better and not evidence.near_chance(answers, labels, classes):
                best = answers
                advice = f"try {' '.join(options)}, which scores {(best == labels).mean():.1%}"
    return advice


def _best_order(answers: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """The class of each output that makes the most answers right. Ties move nothing."""
    counts = np.eye(classes) / (classes + 1)
    np.add.at(counts, (answers, labels), 1)
    return linear_sum_assignment(counts, maximize=True)[1]
