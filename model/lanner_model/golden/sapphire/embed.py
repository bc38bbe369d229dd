"""The E-block: project each descriptor, most often onto fewer dimensions."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.embedding import Embedding
from lanner_spec.sapphire import formats as f


def embed(embedding: Embedding | None, descriptors: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """[T, inputs] to [T, outputs]. With no embedding, the descriptors go on as they are."""
    if embedding is None:
        return descriptors
    # Every sum is far below 2^53, so a double holds it exactly.
    sums = (descriptors @ embedding.weights.T.astype(np.float64)).astype(np.int64)
    scaled = (sums + embedding.biases) >> embedding.shifts
    return np.clip(scaled, 0, f.CLIP_LEVEL).astype(np.uint8)
