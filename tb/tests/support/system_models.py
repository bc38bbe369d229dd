"""A small system model, and frames on both sides of its threshold."""

import functools

from lanner_model.golden import sapphire
from lanner_model.models.system import SystemModel
from lanner_model.ops.downscale import downscale
from lanner_tb.cores.neue import trees as neue_models
from lanner_tb.cores.sapphire import detectors


@functools.cache
def system_case(seed=0, size=(96, 96), thumbnail=(21, 17), count=8):
    detector = detectors.random_model(seed, size)
    frames = detectors.random_frames(seed, count, size)
    verdicts, _ = sapphire.predict(detector, frames)
    assert 0 < verdicts.sum() < count
    tree = neue_models.tree_model(seed, downscale(frames, thumbnail))
    return SystemModel(detector, tree), frames
