"""SAPPHIRE's front end in floating point, and how far the golden model is from it."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.sapphire import daisy as golden_daisy
from lanner_model.golden.sapphire import front as golden
from lanner_model.golden.sapphire import ipd as golden_ipd
from lanner_model.reference.sapphire import colour, daisy, ipd
from lanner_model.reference.sapphire.ipd import Floats
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.front import FrontConfig

#: Golden units in a grey level: of smoothed pixels and bins, and of cells and pooled values.
SMOOTH_UNIT = f.SMOOTH.one
POOLED_UNIT = f.POOLED.one

_WHITE = f.PIXEL.max


def front_end(config: FrontConfig, image: NDArray[np.uint8]) -> tuple[Floats, Floats, Floats]:
    """Corners, pooled descriptors and positions, in the units of the golden `FrontResult`."""
    grey = ipd.scale(config, image)
    peaks = ipd.suppress(ipd.harris(grey), config.threshold)
    corners = ipd.strongest(peaks, config.tile)[: config.max_points]
    bins = daisy.transform(daisy.smooth(grey, config.taps), config.transform)
    pooled = daisy.pool(config, bins, corners.astype(int)) * POOLED_UNIT
    return corners, pooled, corners[:, :2] * f.POSITION.one / grey.shape[::-1]


def as_bins(axes: NDArray[np.int16]) -> Floats:
    """The golden T-block's signed axes as [h, w, bins], in grey levels."""
    parts = np.maximum(np.stack([-axes, axes], 1), 0).reshape(-1, *axes.shape[1:])
    return np.moveaxis(parts, 0, -1) / SMOOTH_UNIT


def front_errors(config: FrontConfig, image: NDArray[np.uint8]) -> dict[str, float]:
    """Each stage's largest error on the golden model's own input, as a share of full scale."""
    result = golden.front_end(config, image)
    grey = golden_ipd.scale(config, image)
    smoothed = golden_daisy.smooth(grey, config.taps)
    bins = as_bins(golden_daisy.transform(smoothed, config.transform))
    longest = _WHITE * np.sqrt(2)
    heaviest = config.weights.sum((1, 2)).max() / f.WEIGHT.one
    pooled = daisy.pool(config, bins, result.corners)
    errors = {
        "scale": (grey - ipd.scale(config, image)) / _WHITE,
        "harris": (golden_ipd.harris(grey) - ipd.harris(grey)) / (9 * _WHITE**2),
        "smooth": (smoothed / SMOOTH_UNIT - daisy.smooth(grey, config.taps)) / _WHITE,
        "transform": (bins - daisy.transform(smoothed / SMOOTH_UNIT, config.transform)) / longest,
        "pooled": (result.pooled / POOLED_UNIT - pooled) / (longest * heaviest),
        "colours": (result.colours - colour.colours(config, image, result.corners)) / _WHITE,
    }
    return {stage: float(np.abs(error).max(initial=0)) for stage, error in errors.items()}
