"""What SAPPHIRE's detectors catch and send, for every object.

Each detector is the one that `lanner train sapphire` writes, and its figures are those of
`lanner evaluate`. What does not depend on the object is computed once per data set.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from bench.common import EXAMPLES, Bench, heading, main, row
from bench.filtering import show_means
from lanner_model.cost.device import CoreLoad, Device
from lanner_model.cost.sapphire import estimate, worst_case
from lanner_model.data import Pixels
from lanner_model.evaluate.detection import at_coverage, field_mean, field_shares, operating_point
from lanner_model.golden.sapphire import back_end
from lanner_model.golden.sapphire.front import front_end
from lanner_model.models.sapphire import NEGATIVE
from lanner_model.reference.sapphire import fisher, front, normalise, svm
from lanner_model.train.sapphire.encode import Encoded, encode
from lanner_model.train.sapphire.fit import Detector, fit
from lanner_model.train.sapphire.settings import FeatureSettings, SvmSettings
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import SCORE
from lanner_spec.sapphire.layout import POSITION_ELEMENTS

COLUMNS = {
    "Coverage": ".3f",
    "Sent": ".3f",
    "Sent at 90": ".3f",
    "Float": ".3f",
    "Linear only": ".3f",
    "Vectors": ".0f",
    "In band": ".2f",
    "Cycles": ",.0f",
    "µJ": ".1f",
    "Gain": ".1f",
}


def float_vector(encoded: Encoded, image: Pixels) -> NDArray[np.float64]:
    """A frame's Fisher vector with no rounding anywhere, under the unrounded mixture."""
    _, pooled, positions = front.front_end(encoded.front, image)
    n = encoded.normalisation
    values = normalise.normalise(pooled, n.clip, n.passes, root=n.root) * n.unit
    padding = np.zeros((len(values), POSITION_ELEMENTS - positions.shape[1]))
    return fisher.encode(encoded.gaussians, np.hstack([values, positions, padding]))


def float_scores(detector: Detector, vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    assert detector.polynomial is not None
    linear = svm.score(detector.linear, vectors)
    near = np.abs(linear) < detector.model.band / SCORE.one
    return np.where(near, svm.score(detector.polynomial, vectors), linear)


def measure(bench: Bench, task: str) -> None:
    train, test = bench.open(task, "train"), bench.open(task)
    encoded = encode(train, FeatureSettings())
    fronts = list(test.map(lambda image: front_end(encoded.front, image), encoded.size))
    exact = np.stack(list(test.map(lambda image: float_vector(encoded, image), encoded.size)))
    heading(task, *COLUMNS)
    rows = []
    for label in train.classes:
        if label == NEGATIVE:
            continue
        detector = fit(encoded, train.positives(label), label, SvmSettings())
        model, shown = detector.model, test.positives(label)
        frames = [back_end(model, found) for found in fronts]
        scores = np.array([frame.score for frame in frames])
        linear = np.array([frame.linear_score for frame in frames])
        own = operating_point(scores, shown, model.threshold)
        cost = estimate(model, SapphireBuild.preset("default"), frames, field_shares(shown))
        ranked = (scores, float_scores(detector, exact), linear)
        rows.append(
            [
                own.coverage,
                own.frames_transmitted,
                *(at_coverage(each, shown, 0.9).frames_transmitted for each in ranked),
                model.describe()["svm"]["support_vectors"],
                field_mean(np.array([frame.polynomial_ran for frame in frames]), shown),
                cost.cycles,
                cost.energy_uj,
                Device().energy(CoreLoad(cost.energy_uj), own.frames_transmitted).gain,
            ]
        )
        show(label, rows[-1])
    show("**mean**", np.mean(rows, axis=0).tolist())
    show_means(f"SAPPHIRE, `{task}`", *np.transpose(rows)[:3])


def show(name: str, values: list[float]) -> None:
    row(name, *map(format, values, COLUMNS.values()))


def tiles(bench: Bench) -> None:
    """What smaller tiles gain on CamVid, by cross-validation, and what they cost at worst."""
    train = bench.open("camvid", "train")
    heading("Tile", "Sent at 90", "Worst cycles")
    for tile in (FeatureSettings().tile, 12):
        encoded = encode(train, FeatureSettings(tile=tile))
        found = [fit(encoded, train.positives(c), c, SvmSettings()) for c in train.classes]
        sent = np.mean([detector.validation.frames_transmitted_at_90 for detector in found])
        row(tile, f"{sent:.3f}", f"{worst_case(found[0].model, SapphireBuild.preset()).cycles:,}")


if __name__ == "__main__":
    main(tiles, **{task: functools.partial(measure, task=task) for task in EXAMPLES})
