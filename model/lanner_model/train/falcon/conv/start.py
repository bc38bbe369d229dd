"""A network's first weights, from a shipped model."""

import torch

from lanner_model.train.falcon.conv.network import Network
from lanner_model.train.falcon.conv.shapes import shipped_convolutions

_BIAS = -0.3
"""After normalisation. It leaves about as many zeros as a trained layer has."""


@torch.no_grad()
def start_from(network: Network, name: str) -> None:
    """Give it the convolutions of the shipped model `name`, whose shape it has.

    Normalisation follows each, so the integer weights' own scales do not matter.
    """
    for block, layer in zip(network.blocks, shipped_convolutions(name), strict=True):
        weights = torch.tensor(layer.weights, dtype=torch.float32).permute(3, 2, 0, 1)
        lengths = weights.flatten(1).norm(dim=1).clamp(min=1)
        block.conv.weight.copy_(weights / lengths.view(-1, 1, 1, 1))
        block.norm.bias.fill_(_BIAS)
