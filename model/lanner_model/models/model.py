"""A model of any kind."""

from lanner_model.models.falcon import FalconModel
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel

Model = FalconModel | SapphireModel | SystemModel

NOT_FOUND = "NOT FOUND"
"""The label of an image that a tree with no fallback is unsure of."""


def label_name(model: Model, label: int) -> str:
    return NOT_FOUND if label < 0 else model.classes[label]
