"""A camera's frames on either of a core's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cocotb
import numpy as np
from cocotb.task import resume
from cocotb.triggers import RisingEdge
from numpy.typing import NDArray

from lanner_spec.streams import CHANNEL_BITS
from lanner_tb.board import TAPE_FILE
from lanner_tb.buses import Buses
from lanner_tb.cocotb_transport import CocotbTransport
from lanner_tb.host import Host
from lanner_tb.simulate import PERIOD_NS
from lanner_tb.transport import Words, beats_of

Raw = NDArray[np.uint8]
"""[H, W, bytes of a pixel], or several such frames."""
Lines = Sequence[NDArray[np.uint8]]
"""One frame, whose lines need not be of one length."""

_HREF, _VSYNC, _PERIODS = (1 << CHANNEL_BITS + n for n in range(3))
_VSYNC_CYCLES = 24
_WAKING_CYCLES = 400
"""From VSYNC to the first line: time for the input side and the engine to be switched on."""


@dataclass(frozen=True)
class Timing:
    """Of a DVP camera."""

    half_period_ns: int
    blanking_cycles: int
    """After each frame, in cycles of the core's clock."""
    line_gap: int = 3
    """In periods of PCLK."""
    vsync_low: bool = False

    def periods(self, cycles: int) -> int:
        """At least four, which the receiver needs after VSYNC."""
        return 4 + cycles * PERIOD_NS // (2 * self.half_period_ns)


def raw_beats(raw: Raw) -> Words:
    """Frames as a video stream, with each pixel's first byte lowest."""
    return beats_of(np.pad(raw, [(0, 0)] * 3 + [(0, 3 - raw.shape[-1])]))


def film(host: Host, frames: Sequence[Lines], timing: Timing) -> list[Words]:
    """Play the frames on the DVP pins, and return every packet that the core sends for them."""
    assert isinstance(host.pins, CocotbTransport), "a camera's own clock needs cocotb"
    # VSYNC may be resting at either level, so the first stretch takes it to its idle one.
    tape = [np.array([timing.periods(_VSYNC_CYCLES) * _PERIODS])]
    for lines in frames:
        tape.append(np.array([timing.periods(_VSYNC_CYCLES) * _PERIODS | _VSYNC]))
        tape.append(np.array([timing.periods(_WAKING_CYCLES) * _PERIODS]))
        for line in lines:
            tape += [
                line.ravel().astype(int) | _HREF | _PERIODS,
                np.array([timing.line_gap * _PERIODS]),
            ]
        tape.append(np.array([timing.periods(timing.blanking_cycles) * _PERIODS]))
    words = np.concatenate(tape) ^ _VSYNC * timing.vsync_low
    np.savetxt(Path(TAPE_FILE), [timing.half_period_ns, *words], "%x")

    packets: list[Words] = []
    receiving = resume(_play)(host.pins.buses, packets)
    for _ in range(host.timeout // _WAKING_CYCLES):
        host.pins.idle(_WAKING_CYCLES)
        if not host.get("common.status.busy"):
            break
    resume(_stop)(host.pins.buses, receiving)
    return packets


async def _play(buses: Buses, packets: list[Words]) -> cocotb.task.Task[None]:
    async def receive() -> None:
        while True:
            packets.append(np.array(list((await buses.packets.recv()).tdata), np.uint32))

    buses.packets.pause = False
    receiving = cocotb.start_soon(receive())
    buses.port("camera_play").value = 1
    await RisingEdge(buses.port("camera_done"))
    await RisingEdge(buses.clock)
    buses.port("camera_play").value = 0
    return receiving


async def _stop(buses: Buses, receiving: cocotb.task.Task[None]) -> None:
    receiving.cancel()
    buses.packets.pause = True
