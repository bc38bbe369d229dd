"""A tree whose every weight is 127 or -128."""

import numpy as np

from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import Layer
from lanner_model.models.node import Node, Route


def extreme_model(size=(75, 50)):
    """With white images, the sums are the largest of either sign. No score saturates."""
    weights = np.tile(np.array([127, -128, 127, -128], np.int8), (size[0] * size[1] * 3, 1))
    layer = Layer(
        name="extreme",
        inputs=(PIXELS,),
        weights=weights,
        bias=np.array([0, 0, (1 << 23) - 1, -(1 << 23)], np.int32),
        multiplier=np.array([1, 1, 15, 15], np.uint8),
        shift=np.array([14, 14, 18, 18], np.uint8),
    )
    node = Node((layer,), tuple(Route(n) for n in range(4)))
    return FalconModel(size=size, classes=tuple("abcd"), groups=((node,),))
