"""When a player shows each frame of a video."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

MAX_REORDER = 16
"""The furthest that H.264 or HEVC stores a frame from where it is shown."""


def timed(
    stamped: Iterable[tuple[float | None, T]], fps: float, reorder: int
) -> Iterator[tuple[float, T]]:
    """Frames in display order, each with its time from 0 in place of its stamp.

    AVI stamps frames in the order of storage, so stamps up to `reorder` frames apart are sorted.
    A stamp that is missing, or steps further back, as where two recordings were joined, follows on
    from the latest.
    """
    waiting: deque[T] = deque()
    times: list[float] = []
    latest, offset, origin = -math.inf, 0.0, None

    def earliest() -> tuple[float, T]:
        nonlocal origin
        time = heapq.heappop(times)
        origin = time if origin is None else origin
        return time - origin, waiting.popleft()

    shown = -math.inf
    for stamp, frame in stamped:
        following = latest + 1 / fps if math.isfinite(latest) else 0.0
        time = following if stamp is None else stamp + offset
        if time < shown or (reorder and any(math.isclose(time, each) for each in times)):
            offset, time = offset + following - time, following
        latest = max(latest, time)
        heapq.heappush(times, time)
        waiting.append(frame)
        if len(waiting) > reorder:
            shown = times[0]
            yield earliest()
    while waiting:
        yield earliest()
