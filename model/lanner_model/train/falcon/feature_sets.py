"""The sets of features that dense nodes may read."""

from dataclasses import replace

import numpy as np

from lanner_spec.neue.features import Feature

_FULL_RATE_PIXELS = 6400
"""In a larger image, features read every other pixel."""
_LEAST_SAMPLES = 4
"""A feature's samples along the image's shorter side."""


def is_grey(images: np.ndarray) -> bool:
    return all((image == image[..., :1]).all() for image in images)


def feature_sets(size: tuple[int, int], grey: bool = False) -> list[tuple[str, ...]]:
    """Five sets of features, from the cheapest to the richest.

    The colour differences of `grey` images are constant, so finer texture takes their place.
    """
    colour = Feature("colour", 4, stride=2)
    plain = [colour, Feature("gabor", 4)]
    opponent = [Feature("gabor", 2, level=1, plane=plane) for plane in ("redgreen", "blueyellow")]
    richer = plain + ([Feature("magnitude", 8)] if grey else opponent)
    pooled = Feature("pooled", 4, stride=2, only="grey" if grey else None)
    sets = [
        [Feature("colour", 2, stride=4), Feature("gabor", 2, stride=4)],
        [colour, Feature("gabor", 4, stride=2)],
        plain,
        richer,
        [*richer, pooled, Feature("gabor", 4, level=1), Feature("gabor", 2, level=2)],
    ]
    return [tuple(dict.fromkeys(_suited(one, size).name for one in each)) for each in sets]


def _suited(feature: Feature, size: tuple[int, int]) -> Feature:
    """`feature`, sampled more coarsely in a large image and more finely in a tiny one."""
    stride = feature.stride * (1 if size[0] * size[1] <= _FULL_RATE_PIXELS else 2)
    level = feature.level
    while stride << level > max(min(size) // _LEAST_SAMPLES, 1):
        stride, level = (stride // 2, level) if stride > 1 else (1, level - 1)
    return replace(feature, stride=stride, level=level)
