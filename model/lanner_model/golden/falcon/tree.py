"""A whole tree in integers: its answers, every stage's values and the result packet."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.expected import Expected
from lanner_model.golden.falcon.layer import run_layer
from lanner_model.golden.features import extract
from lanner_model.models.falcon import FalconModel
from lanner_model.ops.threads import in_threads, one_blas_thread
from lanner_model.ops.walk import Walk, walk
from lanner_spec.neue import formats
from lanner_spec.streams import NOT_FOUND

_BATCH_VALUES = 1 << 21
"""Of the largest tensor."""
_BATCH_IMAGES = 1024


def run(model: FalconModel, images: np.ndarray) -> Iterator[Walk]:
    """The images' paths and tensors, in batches small enough to keep memory low."""
    return (walk(model, batch, extract, run_layer) for batch in _batches(model, images))


@one_blas_thread
def predict(
    model: FalconModel, images: np.ndarray
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each image's class (-1 for NOT FOUND) and its score, as a logit or a sigmoid."""
    labels, scores = [np.zeros(0, np.int64)], [np.zeros(0)]
    run_batch = partial(walk, model, extract=extract, run_layer=run_layer)
    for batch in in_threads(run_batch, _batches(model, images)):
        labels.append(batch.labels)
        scores.append(batch.scores / formats.SCORE_ONE)
    return np.concatenate(labels), np.concatenate(scores)


def expected(model: FalconModel, images: np.ndarray) -> list[Expected]:
    """What NeuE must trace and send for each image."""
    return [one for batch in run(model, images) for one in _expect(model, batch)]


def stage_names(model: FalconModel) -> dict[int, str]:
    return {t.stage: name for name, t in model.tensors.items() if t.stage is not None}


def checksums(values: np.ndarray) -> NDArray[np.int64]:
    """The checksum of each row of `values`, as `formats.CHECKSUM_PHASES` defines it."""
    flat = values.reshape(len(values), -1).astype(np.int32)
    index = np.arange(flat.shape[1], dtype=np.int32)
    terms = ((flat ^ index) & 0xFFFF) << index % formats.CHECKSUM_PHASES
    return terms.sum(axis=1, dtype=np.int64) % (1 << formats.CHECKSUM.bits)


def _batches(model: FalconModel, images: np.ndarray) -> Iterator[np.ndarray]:
    widest = max(tensor.size for tensor in model.tensors.values())
    step = min(max(_BATCH_VALUES // widest, 1), _BATCH_IMAGES)
    return (images[start : start + step] for start in range(0, len(images), step))


def _expect(model: FalconModel, batch: Walk) -> Iterator[Expected]:
    stage = {name: number for number, name in stage_names(model).items()}
    sums = {name: checksums(batch.tensors[name]) for name in stage if name in batch.tensors}
    for row, label in enumerate(batch.labels):
        stages: dict[int, np.ndarray] = {}
        words = [NOT_FOUND if label < 0 else label]
        path = (model.groups[number] for number in np.flatnonzero(batch.visited[row]))
        for layer in (layer for group in path for node in group for layer in node.layers):
            for name in (*layer.reads, layer.name):
                if name not in stage or stage[name] in stages:
                    continue
                values = batch.tensors[name][row].ravel()
                stages[stage[name]] = values
                if model.tensors[name].scores:
                    words.extend(values.view(np.uint16))
                words.append(stage[name] << formats.CHECKSUM.bits | sums[name][row])
        yield Expected(stages=stages, packet=np.array(words, np.uint32))
