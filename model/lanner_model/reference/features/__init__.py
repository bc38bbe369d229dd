"""NeuE's features in floating point, in the units of the golden model's bytes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from lanner_model.reference.features.colour import Floats, colours, grey_plane
from lanner_model.reference.features.gabor import rectified
from lanner_spec.neue.features import (
    COLOUR_MEAN,
    PARTS,
    TEXTURE_MEAN,
    Feature,
)


def extract(images: NDArray[np.uint8], names: Iterable[str]) -> dict[str, Floats]:
    """Each named feature of images [N, H, W, 3], as [N, grid x, grid y, channel]."""
    return {name: _feature(images, Feature.parse(name)) for name in names}


def _feature(images: NDArray[np.uint8], feature: Feature) -> Floats:
    at = feature.geometry((images.shape[2], images.shape[1]))
    block = 1 << feature.level
    read = images[:, at.y :: feature.stride, at.x :: feature.stride].astype(np.float64)
    read = read[:, : at.grid_y * at.cell_height * block, : at.grid_x * at.cell_width * block]
    rgb = _means(read, block, block)
    grey = grey_plane(rgb, feature.plane)
    if feature.texture:
        maps = rectified(grey)
        if feature.kind == "magnitude":
            maps[..., ::PARTS] = maps.reshape(*grey.shape, -1, PARTS).sum(-1)
    elif feature.kind == "colour":
        maps = colours(rgb)
    else:
        maps = np.concatenate([rgb, grey[..., None]], -1)
    means = _means(maps[..., feature.channels], at.cell_height, at.cell_width).swapaxes(1, 2)
    means *= at.samples / 2**at.shift
    if feature.kind == "pooled":
        return means
    fixed = TEXTURE_MEAN if feature.texture else COLOUR_MEAN
    return np.sqrt(np.minimum(means * fixed.one, fixed.max))


def _means(maps: Floats, height: int, width: int) -> Floats:
    count, rows, columns, channels = maps.shape
    blocks = maps.reshape(count, rows // height, height, columns // width, width, channels)
    return np.einsum("nyaxbc->nyxc", blocks) / (height * width)  # Much faster than `mean`.
