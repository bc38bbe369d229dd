"""The change gate in integers: which frames are computed, and which repeat the last answer."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.ops.downscale import downscale
from lanner_spec.camera import GATE_GRID, ChangeGate


def luma_cells(frame: NDArray[np.uint8]) -> NDArray[np.int32]:
    """The mean of (R + 2G + B) / 4 over each cell of a frame of the model's size."""
    luma = (frame @ np.array([1, 2, 1], np.uint16) >> 2).astype(np.uint8)
    grid = min(GATE_GRID[0], frame.shape[1]), min(GATE_GRID[1], frame.shape[0])
    return downscale(luma[None, ..., None], grid)[0, ..., 0].astype(np.int32)


class Gate:
    """Follows a sequence of frames.

    A core with no frame buffer must decide before it has seen the frame. So it is `late`: the frame
    that shows a change still repeats the last answer, and the next one is computed.
    """

    def __init__(self, settings: ChangeGate, *, late: bool) -> None:
        self._settings, self._late = settings, late
        self._reference: NDArray[np.int32] | None = None
        self._repeats_left = 0

    def computes(self, frame: NDArray[np.uint8]) -> bool:
        cells, due = luma_cells(frame), self._repeats_left == 0
        changed = (
            self._reference is not None
            and np.abs(cells - self._reference).max() >= self._settings.threshold
        )
        computed = due or (changed and not self._late)
        if computed:
            self._reference, self._repeats_left = cells, self._settings.refresh - 1
        else:
            self._repeats_left = 0 if changed else self._repeats_left - 1
        return bool(computed)
