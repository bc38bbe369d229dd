"""Each patch's mean luma and two opponent colours, in the hardware's integers."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.sapphire import daisy, ipd
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.front import FrontConfig


def samples(config: FrontConfig, image: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """[rows, columns, 4]: a count of one, luma, red and blue, for each pixel that is sampled.

    Those are the last pixels of every other block of scale × scale, on every other line of blocks.
    They start with the block that completes the T-block's first window.
    """
    width, height = config.scaled_size((image.shape[1], image.shape[0]))
    step = config.scale
    first, pitch = (2 * config.margin + 1) * step - 1, f.COLOUR_PITCH * step
    chosen = image[first : height * step : pitch, first : width * step : pitch]
    luma = ipd.luma(config, chosen)
    red, blue = (chosen[..., 0], chosen[..., 2]) if config.colour == "rgb" else (luma, luma)
    return np.stack([np.ones_like(luma), luma, red, blue], axis=-1)


def colour_sums(sampled: NDArray[np.uint16], cell: int) -> NDArray[np.uint16]:
    """The samples' sums over each cell."""
    for axis in (0, 1):
        starts = np.arange(0, sampled.shape[axis], cell // f.COLOUR_PITCH)
        sampled = np.add.reduceat(sampled, starts, axis, np.uint16)
    return sampled


def colours(
    config: FrontConfig, image: NDArray[np.uint8], corners: NDArray[np.int32]
) -> NDArray[np.uint8]:
    """[points, 3], or [points, 0] without `patch_colour`. Means round down; opponents saturate."""
    if not config.patch_colour:
        return np.zeros((len(corners), 0), np.uint8)
    cells = colour_sums(samples(config, image), config.cell)
    sums = daisy.patches(config, cells, corners).sum((2, 3), dtype=np.int32)
    means = sums[:, 1:] // sums[:, :1]
    means[:, 1:] = f.NEUTRAL + f.OPPONENT_GAIN * (means[:, 1:] - means[:, :1])
    return means.clip(*f.PIXEL.limits).astype(np.uint8)
