"""Which of a model's objects fired on a frame."""

from typing import NamedTuple

from lanner_model.golden.sapphire import Frame
from lanner_model.models.falcon import FalconModel
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_spec.sapphire.formats import SCORE


class Sighting(NamedTuple):
    """Both parts are empty for a tree that is no filter."""

    fired: list[str]
    """The objects whose scores reach the threshold, in the model's order."""
    scores: dict[str, float]
    """Of every object."""


def objects_of(model: Model) -> tuple[str, ...]:
    """What the model looks for."""
    if isinstance(model, FalconModel):
        return () if model.positive is None else (model.positive,)
    return detector_of(model).positives


def detector_of(model: SapphireModel | SystemModel) -> SapphireModel:
    return model.sapphire if isinstance(model, SystemModel) else model


def by_detector(model: SapphireModel, frame: Frame) -> Sighting:
    scores = dict(zip(model.positives, (frame.scores / SCORE.one).tolist(), strict=True))
    fired = [name for name, fires in zip(model.positives, frame.fired, strict=True) if fires]
    return Sighting(fired, scores)


def by_tree(model: FalconModel, label: int, score: float) -> Sighting:
    objects = objects_of(model)
    return Sighting(list(objects) if label == 1 else [], dict.fromkeys(objects, score))
