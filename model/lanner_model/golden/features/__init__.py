"""NeuE's features in integers, bit for bit as the hardware computes them.

Images are held as int16 planes [y, x, image], a few at a time: every step is then a long
contiguous vector operation that stays in the cache.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.features.colour import Plane, colours, grey_plane
from lanner_model.golden.features.gabor import responses, shrink
from lanner_model.golden.features.pool import cell_sums, narrow
from lanner_spec.neue.features import PARTS, Feature, Geometry

_CHUNK_PIXELS = 1 << 16
_CHUNK_IMAGES = 32


def extract(images: NDArray[np.uint8], names: Iterable[str]) -> dict[str, NDArray[np.uint8]]:
    """Each named feature of images [N, H, W, 3], as uint8 [N, grid x, grid y, channel]."""
    count, height, width, _ = images.shape
    size = width, height
    features = {name: Feature.parse(name) for name in names}
    found = {name: np.empty((count, *f.shape(size)), np.uint8) for name, f in features.items()}
    step = max(_CHUNK_IMAGES, _CHUNK_PIXELS // (width * height))
    for first in range(0, count if features else 0, step):
        rgb = images[first : first + step].transpose(3, 1, 2, 0).astype(np.int16, order="C")
        for name, feature in features.items():
            at = feature.geometry(size)
            sums = _sums(rgb, feature, at)
            found[name][first : first + step] = narrow(sums, feature, at).T
    return found


def _sums(rgb: Plane, feature: Feature, at: Geometry) -> NDArray[np.int32]:
    """The accumulators, as [channel, grid y, grid x, image]."""
    rows = at.grid_y * at.cell_height << feature.level
    columns = at.grid_x * at.cell_width << feature.level
    rgb = rgb[:, at.y :: feature.stride, at.x :: feature.stride][:, :rows, :columns]
    if feature.kind == "pooled":
        planes = [rgb[k] if k < 3 else grey_plane(rgb, "luma") for k in feature.channels]
        return np.stack([cell_sums(plane, at) for plane in planes])
    if feature.kind == "colour":
        return np.stack([cell_sums(plane, at) for plane in colours(rgb, feature.channels)])

    plane = shrink(grey_plane(rgb, feature.plane), feature.level)
    orientations = sorted({channel // PARTS for channel in feature.channels})
    sums = []
    for pair in responses(plane, orientations, even=not feature.odd):
        if feature.kind == "magnitude":
            sums.append(cell_sums(np.abs(pair[0]) + np.abs(pair[1]), at))
            continue
        for response in pair:
            signed, total = cell_sums(response, at), cell_sums(np.abs(response), at)
            sums += [(total + signed) >> 1, (total - signed) >> 1]
    return np.stack(sums)
