"""What the C driver must know of a model to read its result packets."""

import numpy as np

from lanner_model import kinds
from lanner_model.models.falcon import FalconModel
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_spec.streams import NOT_FOUND

_SYSTEM_WORDS = 2
"""A system's own first word, and the thumbnail's checksum."""


def node_table(model: Model) -> list[list[int]]:
    """For each node of a tree: its last stage, whether it leads its group, and its classes.

    The classes, one for each output, follow their count. An output with none has NOT_FOUND.
    """
    tree = model.falcon if isinstance(model, SystemModel) else model
    if not isinstance(tree, FalconModel):
        return []
    stages = {name: stage for stage, name in kinds.kind_of(tree).stage_names(tree).items()}
    return [
        [stages[node.layers[-1].name], int(node is group[0]), len(node.routes)]
        + [NOT_FOUND if route.label is None else route.label for route in node.routes]
        for group in tree.groups
        for node in group
    ]


def detected_objects(model: Model) -> tuple[str, ...]:
    """What SAPPHIRE scores, in the order of its packet."""
    detector = model.sapphire if isinstance(model, SystemModel) else model
    return detector.positives if isinstance(detector, SapphireModel) else ()


def longest_packet(model: Model) -> int:
    """In words. For a tree it is a bound: that of a path through every node."""
    if isinstance(model, SystemModel):
        return _SYSTEM_WORDS + longest_packet(model.sapphire) + longest_packet(model.falcon)
    kind = kinds.kind_of(model)
    if isinstance(model, FalconModel):
        return 1 + len(kind.stage_names(model)) + sum(len(node.routes) for node in model.nodes)
    width, height = model.size
    (blank,) = kind.expected(model, np.zeros((1, height, width, 3), np.uint8))
    return len(blank.packet)
