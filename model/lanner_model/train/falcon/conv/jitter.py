"""Random views of images, which let a few dozen pictures of an object stand for many."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

_ZOOM, _STRETCH, _CONTRAST = 0.2, 0.1, 0.4
"""The largest changes, as natural logarithms."""
_TURN_RADIANS = 0.25
_SHIFT = 0.15
"""As a share of half a side."""
_BRIGHTNESS, _GREY = 0.15, 0.5
_SATURATION = 0, 1.7
"""The least and the greatest gain."""


def jittered(
    images: NDArray[np.uint8], mirrored: NDArray[np.bool_], rng: np.random.Generator
) -> Tensor:
    """Pixels / 256: zoomed, turned, shifted and lit anew. Hues stay, as they may tell the class."""

    def within(most: float, *shape: int) -> Tensor:
        return torch.from_numpy(rng.uniform(-most, most, (len(images), *shape))).float()

    zoom, turn = (within(_ZOOM, 1) + within(_STRETCH, 2)).exp(), within(_TURN_RADIANS)
    zoom[torch.from_numpy(mirrored), 0] *= -1
    rotation = torch.stack([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], 1).view(-1, 2, 2)
    affine = torch.cat([rotation * zoom[:, None], within(_SHIFT, 2, 1)], 2)
    pixels = torch.from_numpy(images).permute(0, 3, 1, 2).float().div_(256)
    grid = functional.affine_grid(affine, list(pixels.shape), align_corners=False)
    pixels = functional.grid_sample(pixels, grid, padding_mode="reflection", align_corners=False)
    gain, level = within(_CONTRAST, 1, 1, 1).exp(), _GREY + within(_BRIGHTNESS, 1, 1, 1)
    lit = pixels.sub_(_GREY).mul_(gain).add_(level)
    saturation = torch.from_numpy(rng.uniform(*_SATURATION, gain.shape)).float()
    lit = torch.lerp(lit.mean(1, keepdim=True), lit, saturation).clamp_(0, 1)
    return lit.contiguous(memory_format=torch.channels_last)
