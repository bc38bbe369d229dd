"""Random features, and images that reach their extremes."""

import numpy as np

from lanner_spec.neue.features import (
    COLOURS,
    KINDS,
    ORIENTATIONS,
    PLANES,
    POOLED,
    STRIDES,
    Feature,
)


def random_feature(rng, size, kind=None):
    def pick(options):
        return options[rng.integers(len(options))]

    kind = kind or pick(KINDS)
    texture = kind in ("gabor", "magnitude")
    choices = ORIENTATIONS if texture else COLOURS if kind == "colour" else POOLED
    while True:
        feature = Feature(
            kind,
            grid=pick((1, 2, 3, 4, 7, 32)),
            level=pick(range(4)) * texture,
            stride=pick((1, 1, *STRIDES)),
            plane=pick(PLANES) if texture else "luma",
            only=pick((None, pick(choices))),
            odd=kind == "gabor" and pick((False, True)),
        )
        if feature.stride << feature.level <= min(size):
            return feature


def varied_images(rng, size, count):
    """In turn: noise, corners of the RGB cube, faint texture, black and white, and ties."""
    shape = size[1], size[0], 3
    makers = (
        lambda: rng.integers(0, 256, shape),
        lambda: 255 * rng.integers(0, 2, shape),
        lambda: rng.integers(0, 240, 3) + rng.integers(0, 16, shape),
        lambda: 255 * rng.integers(0, 2, (*shape[:2], 1)).repeat(3, 2),
        lambda: 85 * rng.integers(0, 4, shape),
    )
    return np.stack([makers[k % len(makers)]() for k in range(count)]).astype(np.uint8)
