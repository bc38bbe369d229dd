"""The system in integers: SAPPHIRE and the downscaler on every frame, FALCON on those kept."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden import falcon, sapphire
from lanner_model.golden.expected import Expected
from lanner_model.models.system import SystemModel
from lanner_model.ops.downscale import downscale
from lanner_spec.sapphire.formats import SCORE
from lanner_spec.streams import CHANNEL_BITS, WORD_BITS
from lanner_spec.system import KEPT_BIT, SAPPHIRE_STAGES, THUMBNAIL_STAGE


def predict(
    model: SystemModel, images: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each frame's class (-1 for NOT FOUND) and score, which is the detector's if dropped."""
    return answers(model, images, list(sapphire.run(model.sapphire, images)))


def answers(
    model: SystemModel, images: NDArray[np.uint8], frames: Sequence[sapphire.Frame]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """As `predict`, once the detector has run."""
    kept = np.array([frame.positive for frame in frames], bool)
    scores = np.array([frame.score for frame in frames]) / SCORE.one
    labels = np.full(len(images), model.dropped)
    thumbnails = downscale(images[kept], model.falcon.size)
    labels[kept], scores[kept] = falcon.predict(model.falcon, thumbnails)
    return labels, scores


def expected(model: SystemModel, images: NDArray[np.uint8]) -> list[Expected]:
    """What the system must trace and send for each frame."""
    verdicts = sapphire.expected(model.sapphire, images)
    kept = np.array([verdict.packet[0] for verdict in verdicts]) > 0
    thumbnails = downscale(images, model.falcon.size)
    labels = iter(falcon.expected(model.falcon, thumbnails[kept]))
    found = []
    for verdict, keep, thumbnail in zip(verdicts, kept, thumbnails, strict=True):
        pixels = thumbnail.reshape(-1, 3) @ (1 << CHANNEL_BITS * np.arange(3))
        stages = {SAPPHIRE_STAGES + stage: values for stage, values in verdict.stages.items()}
        stages[THUMBNAIL_STAGE] = pixels
        packet = [model.dropped, *verdict.packet, pixels.cumsum().sum() % (1 << WORD_BITS)]
        if keep:
            label = next(labels)
            stages |= label.stages
            packet = [label.packet[0] | 1 << KEPT_BIT, *packet[1:], *label.packet]
        found.append(Expected(stages, np.array(packet, np.uint32)))
    return found


def stage_names(model: SystemModel) -> dict[int, str]:
    detector, tree = sapphire.stage_names(model.sapphire), falcon.stage_names(model.falcon)
    return (
        {SAPPHIRE_STAGES + stage: f"sapphire.{name}" for stage, name in detector.items()}
        | {THUMBNAIL_STAGE: "thumbnail"}
        | {stage: f"neue.{name}" for stage, name in tree.items()}
    )
