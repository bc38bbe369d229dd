"""What the C driver must know of a model to read its result packets."""

from lanner_model.evaluate.sightings import detector_of
from lanner_model.golden.falcon import stage_names
from lanner_model.models.falcon import FalconModel
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_spec.sapphire.layout import packet_words
from lanner_spec.streams import NOT_FOUND
from lanner_spec.system import OWN_PACKET_WORDS


def node_table(model: Model) -> list[list[int]]:
    """For each node of a tree: its last stage, whether it leads its group, and its classes.

    The classes, one for each output, follow their count. An output with none has NOT_FOUND.
    """
    tree = model.falcon if isinstance(model, SystemModel) else model
    if not isinstance(tree, FalconModel):
        return []
    stages = {name: stage for stage, name in stage_names(tree).items()}
    return [
        [stages[node.layers[-1].name], int(node is group[0]), len(node.routes)]
        + [NOT_FOUND if route.label is None else route.label for route in node.routes]
        for group in tree.groups
        for node in group
    ]


def detected_objects(model: Model) -> tuple[str, ...]:
    """What SAPPHIRE scores, in the order of its packet."""
    return () if isinstance(model, FalconModel) else detector_of(model).positives


def longest_packet(model: Model) -> int:
    """In words. For a tree it is a bound: that of a path through every node."""
    if isinstance(model, SystemModel):
        return OWN_PACKET_WORDS + longest_packet(model.sapphire) + longest_packet(model.falcon)
    if isinstance(model, SapphireModel):
        return packet_words(len(model.positives))
    checksums, scores = len(stage_names(model)), sum(len(node.routes) for node in model.nodes)
    return 1 + checksums + scores
