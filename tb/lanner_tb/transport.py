"""What the host driver needs of a simulator."""

import enum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lanner_spec.errors import CheckError
from lanner_spec.streams import PIXEL_BITS

Words = NDArray[np.uint32]

FIRST = 1 << PIXEL_BITS
LAST = 2 << PIXEL_BITS
"""A beat is one word: TDATA, then TUSER (`FIRST`), then TLAST (`LAST`)."""

BUS_TIMEOUT = 10_000
"""Cycles to wait for one register access."""
STREAM_TIMEOUT = 20_000_000
"""Cycles to wait while neither stream moves; far more than any frame takes."""
MEMORY_LATENCY = 20
"""Cycles from a read address to its first data, unless a test asks for more."""


LATE_CYCLES = 50
WHOLE_WORD = 0b1111


class Late(enum.IntEnum):
    """Which channel of a register access holds back for `LATE_CYCLES`."""

    NONE = 0
    ADDRESS = 1
    DATA = 2
    ANSWER = 3


class Hang(CheckError):
    """The core stopped answering."""


class Transport(Protocol):
    """The pins of one simulated core, just out of reset. Time passes only inside these calls."""

    stressed: bool
    """Whether the buses have random gaps and stalls."""

    @property
    def cycles(self) -> int:
        """Clock cycles simulated so far."""

    @property
    def irq(self) -> bool: ...

    def write(
        self, address: int, words: Words, strobe: int = WHOLE_WORD, late: Late = Late.NONE
    ) -> bool:
        """Write each word to one address; `strobe` marks adjacent bytes. True if all are OKAY."""

    def read(self, address: int, late: Late = Late.NONE) -> int | None:
        """Read a register. None if the answer was an error."""

    def exchange(self, beats: Words, packets: int, timeout: int) -> list[Words]:
        """Send all the beats and take that many result packets; TREADY is low otherwise."""

    def idle(self, cycles: int) -> None: ...

    def reset(self) -> None: ...

    def set_test_enable(self, level: bool) -> None:
        """Drive `test_en`, which holds every clock gate open. A core with no gates ignores it."""

    def attach_memory(self, contents: bytes, latency: int, base: int = 0) -> None:
        """Answer the read port from `contents` at address `base`, and with SLVERR elsewhere."""

    def take_trace(self) -> NDArray[np.uint64]:
        """The trace events since the last call."""


def beats_of(images: NDArray[np.uint8]) -> Words:
    """RGB images, [N, H, W, 3], as one well-formed video stream."""
    beats = np.zeros((*images.shape[:3], 4), np.uint8)
    beats[..., :3] = images
    words = beats.view("<u4")[..., 0]
    words[:, 0, 0] |= FIRST
    words[:, :, -1] |= LAST
    return words.reshape(-1)
