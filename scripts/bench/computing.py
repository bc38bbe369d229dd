"""A scenario that times a backend, in a module that the simulator's process can import."""

import time

import numpy as np

from lanner_spec.image import MemoryImage
from lanner_tb.host import Host
from lanner_tb.transport import beats_of


def computing_speed(host: Host, image: MemoryImage, frames: np.ndarray) -> float:
    """Cycles per second between each frame's last pixel and its result."""
    host.load(image)
    cycles, seconds = 0, 0.0
    for frame in frames:
        host.pins.exchange(beats_of(frame[None]), 0, host.timeout)
        before, began = host.pins.cycles, time.process_time()
        host.pins.exchange(np.empty(0, np.uint32), 1, host.timeout)
        cycles, seconds = cycles + host.pins.cycles - before, seconds + time.process_time() - began
    return cycles / seconds
