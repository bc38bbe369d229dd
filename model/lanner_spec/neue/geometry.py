"""The kinds of layer: which inputs each output sees, and how it combines them."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Geometry:
    """A kind of layer. The shape of a layer's weights tells which it is; outputs come last."""

    name: str
    windowed: bool
    """A kernel slides over the input. Otherwise there is one output position, which sees all."""
    channelwise: bool = False
    """Output channel c sees only channel c of the one input."""
    weighted: bool = True
    """`total` sums input times weight. Otherwise it is the largest input; padding is no input."""

    def fan_in(self, shape: tuple[int, ...]) -> int:
        """The inputs to one output, given the shape of the weights."""
        return math.prod(shape[:2] if self.channelwise else shape[:-1])


DENSE = Geometry("dense", windowed=False)
"""Weights [inputs, outputs]. Its input tensors are flattened and joined."""
CONVOLUTION = Geometry("conv", windowed=True)
"""Weights [height, width, channels, outputs]. Its input tensors are joined channel by channel."""
DEPTHWISE = Geometry("depthwise", windowed=True, channelwise=True)
"""Weights [height, width, channels]. Equal weights make it an average."""
MAXIMUM = Geometry("max pool", windowed=True, channelwise=True, weighted=False)
"""Weights [height, width, 0, channels], which is to say none. It hands on its input's values."""

GEOMETRIES = (DENSE, CONVOLUTION, DEPTHWISE, MAXIMUM)


def geometry_of(shape: tuple[int, ...]) -> Geometry:
    """The kind of layer whose weights have this shape. Raises ValueError if there is none."""
    match shape:
        case (_, _):
            return DENSE
        case (_, _, _):
            return DEPTHWISE
        case (_, _, 0, _):
            return MAXIMUM
        case (_, _, _, _):
            return CONVOLUTION
    raise ValueError("weights must have 2 to 4 dimensions")
