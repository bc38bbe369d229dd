"""SAPPHIRE's front end, from a frame's pixels to its pooled descriptors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.sapphire import colour, daisy, ipd
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.front import FrontConfig


@dataclass(frozen=True)
class FrontResult:
    """A frame's points, in the raster order of their tiles. There may be none."""

    #: [points, 3]: x and y in the scaled frame, and the response.
    corners: NDArray[np.int32]
    #: [points, dimensions], before normalisation.
    pooled: NDArray[np.uint16]
    #: [points, 2]: x and y in 256ths of the scaled frame's width and height, rounded down.
    positions: NDArray[np.uint8]
    #: [points, 3]: each patch's mean luma, 128 + 2·(red - luma) and 128 + 2·(blue - luma).
    #: Without `patch_colour` it is [points, 0].
    colours: NDArray[np.uint8]

    @property
    def stages(self) -> dict[int, NDArray[np.int64]]:
        """The values of the trace, by stage."""
        return {
            f.CORNER_STAGE: self.corners.ravel().astype(np.int64),
            f.POOLED_STAGE: np.hstack([self.pooled, self.colours]).ravel().astype(np.int64),
        }

    @property
    def checksums(self) -> tuple[int, int]:
        """Of the corners, and of the pooled descriptors with their colours."""
        return checksum(self.corners), checksum(self.stages[f.POOLED_STAGE])


def front_end(config: FrontConfig, image: NDArray[np.uint8]) -> FrontResult:
    """Run every front-end stage on one [H, W, 3] frame."""
    grey = ipd.scale(config, image)
    peaks = ipd.suppress(ipd.harris(grey), config.threshold)
    corners = ipd.strongest(peaks, config.tile)[: config.max_points]
    axes = daisy.transform(daisy.smooth(grey, config.taps), config.transform)
    pooled = daisy.pool(config, daisy.cell_sums(axes, config.cell), corners)
    positions = (corners[:, :2] << f.POSITION.frac) // grey.shape[::-1]
    colours = colour.colours(config, image, corners)
    return FrontResult(corners, pooled, positions.astype(np.uint8), colours)


def checksum(values: NDArray[np.integer]) -> int:
    """Fletcher's sums modulo 2^16, the sum of sums above, of values folded to 16 bits by XOR."""
    words = values.ravel().astype(np.uint32)
    sums = np.cumsum((words ^ words >> f.FLETCHER_SUM.bits).astype(np.uint16), dtype=np.uint16)
    return int(sums.sum(dtype=np.uint16)) << f.FLETCHER_SUM.bits | int(sums[-1:].sum())
