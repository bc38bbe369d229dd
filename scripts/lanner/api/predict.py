"""Label images with the golden model."""

from collections.abc import Iterable

from lanner.results.predict import Prediction
from lanner_model import kinds
from lanner_model.data import Fit, Images, Reading
from lanner_model.data.given import GIVEN, Given, pictures
from lanner_model.io.files import StrPath
from lanner_model.models.file import as_model
from lanner_model.models.model import Model, label_name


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
    answers: list[tuple[int, float]] = []
    for batch in given.batches(loaded.size):
        labels, scores = kinds.kind_of(loaded).predict(loaded, batch)
        answers += zip(labels.tolist(), scores.tolist(), strict=True)
    return [
        Prediction(name, label_name(loaded, label), score)
        for (name, _), (label, score) in zip(named, answers, strict=True)
    ]
