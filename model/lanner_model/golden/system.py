"""The system in integers: SAPPHIRE and the downscaler on every frame, FALCON on those kept."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden import falcon, sapphire
from lanner_model.golden.expected import Expected
from lanner_model.models.system import SystemModel
from lanner_spec.streams import CHANNEL_BITS, WORD_BITS
from lanner_spec.system import KEPT_BIT, SAPPHIRE_STAGES, THUMBNAIL_STAGE


def downscale(images: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """[N, H, W, 3] at `size`: each pixel is the rounded mean of those whose centres it covers."""
    columns, rows = (
        (2 * large * np.arange(small + 1) + small) // (2 * small)
        for large, small in zip(images.shape[2:0:-1], size, strict=True)
    )
    # A band of rows at a time: reduceat is slow on any axis but a short one.
    bands = [part.sum(1, np.uint16) for part in np.split(images, rows[1:-1], axis=1)]
    sums = np.add.reduceat(np.stack(bands, 1), columns[:-1], axis=2, dtype=np.int32)
    areas = np.outer(np.diff(rows), np.diff(columns))[..., None]
    return ((2 * sums + areas) // (2 * areas)).astype(np.uint8)


def predict(
    model: SystemModel, images: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each frame's class (-1 for NOT FOUND) and score, which is the detector's if dropped."""
    verdicts, scores = sapphire.predict(model.sapphire, images)
    kept, labels = verdicts == 1, np.full(len(images), model.dropped)
    thumbnails = downscale(images[kept], model.falcon.size)
    labels[kept], scores[kept] = falcon.predict(model.falcon, thumbnails)
    return labels, scores


def expected(model: SystemModel, images: NDArray[np.uint8]) -> list[Expected]:
    """What the system must trace and send for each frame."""
    verdicts = sapphire.expected(model.sapphire, images)
    kept = np.array([verdict.packet[0] for verdict in verdicts]) == 1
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
