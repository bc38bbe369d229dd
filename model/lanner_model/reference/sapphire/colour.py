"""Each patch's mean luma and two opponent colours, in floating point."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.reference.sapphire.daisy import patch_starts
from lanner_model.reference.sapphire.ipd import Floats, luma
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.front import FrontConfig


def colours(config: FrontConfig, image: NDArray[np.uint8], corners: NDArray[np.integer]) -> Floats:
    """[points, 3], patch by patch, over the sampled pixels that lie in the frame.

    The square that is averaged lies `margin` scaled pixels right of the patch, and as far below.
    """
    width, height = config.scaled_size((image.shape[1], image.shape[0]))
    step, skipped = config.scale, 2 * config.margin
    grey = luma(config, image)[..., None]
    red_and_blue = image[..., ::2] if config.colour == "rgb" else grey.repeat(2, axis=2)
    planes = np.dstack([grey, f.NEUTRAL + f.OPPONENT_GAIN * (red_and_blue - grey)])
    blocks = planes[step - 1 :: step, step - 1 :: step][skipped:height, skipped:width]
    means = []
    for x, y in patch_starts(config, corners):
        patch = blocks[max(y, 0) : y + config.patch, max(x, 0) : x + config.patch]
        means.append(patch[:: f.COLOUR_PITCH, :: f.COLOUR_PITCH].mean((0, 1)))
    return np.reshape(means, (-1, f.COLOURS)).clip(*f.PIXEL.limits)[:, : config.colours]
