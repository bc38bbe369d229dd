"""Label images with the golden model."""

from collections.abc import Iterable

from lanner.results.predict import Prediction
from lanner_model.data import Fit, Images, Pixels, Reading
from lanner_model.data.given import GIVEN, Given, pictures
from lanner_model.evaluate.sightings import Sighting, by_detector, by_tree, detector_of
from lanner_model.golden import falcon, sapphire, system
from lanner_model.io.files import StrPath
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import as_model
from lanner_model.models.model import Model, label_name
from lanner_model.models.system import SystemModel
from lanner_spec.sapphire.formats import SCORE


def predict(
    model: StrPath | Model,
    images: Given | Iterable[Given],
    *,
    bit_depth: int | None = None,
    fit: Fit | None = None,
) -> list[Prediction]:
    """What the hardware answers for each image: a file, a PIL image or an RGB or grey array.

    An array is one image or a stack, in the layouts and ranges that an `.npz` may have.
    """
    loaded, reading = as_model(model), Reading(bit_depth, fit)
    named = pictures(images, bit_depth)
    if not named:
        return []
    given = Images(GIVEN, [picture for _, picture in named], reading).for_model(loaded)
    answers = [each for batch in given.batches(loaded.size) for each in _answers(loaded, batch)]
    return [
        Prediction(name, label_name(loaded, label), score, *sighting)
        for (name, _), (label, score, sighting) in zip(named, answers, strict=True)
    ]


def _answers(model: Model, images: Pixels) -> Iterable[tuple[int, float, Sighting]]:
    if isinstance(model, FalconModel):
        labels, scores = falcon.predict(model, images)
        pairs = zip(labels.tolist(), scores.tolist(), strict=True)
        return [(label, score, by_tree(model, label, score)) for label, score in pairs]
    frames = list(sapphire.run(detector_of(model), images))
    sightings = [by_detector(detector_of(model), frame) for frame in frames]
    if isinstance(model, SystemModel):
        labels, scores = system.answers(model, images, frames)
        return zip(labels.tolist(), scores.tolist(), sightings, strict=True)
    return [(f.label, f.score / SCORE.one, seen) for f, seen in zip(frames, sightings, strict=True)]
