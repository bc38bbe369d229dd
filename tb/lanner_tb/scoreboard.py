"""Checks a Lanner core against the golden model from your own cocotb test, and drives nothing."""

from collections import deque

import cocotb
import numpy as np
from cocotb.handle import LogicObject
from cocotb.triggers import FallingEdge, First, ReadOnly

from lanner_model import kinds
from lanner_model.io.files import StrPath
from lanner_model.kinds.kind import Pixels
from lanner_model.models.file import as_model
from lanner_model.models.model import Model
from lanner_spec.errors import CheckError
from lanner_spec.streams import BAD_FRAME_BIT
from lanner_tb.compare import compare
from lanner_tb.simulate import Dut, port_of
from lanner_tb.transport import Words


class Scoreboard:
    """Watches the pixels and the results of a core that has `model` loaded.

    It reads the ports of `dut` whose names start with `prefix`, so `dut` may be the core's own
    instance, deep in a design. The test fails at the first packet that is not the golden model's.
    Set `counted` if the core counts pixels into frames, and ignores TUSER and TLAST.
    """

    def __init__(
        self,
        dut: Dut,
        model: StrPath | Model,
        *,
        prefix: str = "",
        clock: LogicObject | None = None,
        reset: LogicObject | None = None,
        reset_low: bool = False,
        counted: bool = False,
    ) -> None:
        self.model = as_model(model)
        """Replace it, between frames, when the test loads another."""
        self.checked = 0
        """Packets that have matched."""
        self._clock = dut.clk if clock is None else clock
        self._reset = dut.rst if reset is None else reset
        self._out_of_reset, self._counted = int(reset_low), counted
        self._pixels = _Stream(dut, f"{prefix}s_axis", "tdata", "tuser", "tlast")
        self._results = _Stream(dut, f"{prefix}m_axis", "tdata", "tlast")
        self.forget()
        cocotb.start_soon(self._watch())

    def forget(self) -> None:
        """Drop the frames in flight, as the core does at a reset or an abort."""
        self._frames = Frames()
        self._packet: list[int] = []

    def finish(self) -> None:
        """Fail unless there has been a frame, and every frame has had its result."""
        if unanswered := len(self._frames.finished) + self._frames.is_open:
            raise CheckError(f"{unanswered} frames have had no result")
        if not self.checked:
            raise CheckError("the scoreboard saw no frame")

    async def _watch(self) -> None:
        while True:
            await self._next_sample()
            if self._reset.value != self._out_of_reset:
                self.forget()
                continue
            if beat := self._pixels.beat():
                rgb, *marks = beat
                first, last = self._frames.next_marks(self.model.size) if self._counted else marks
                self._frames.add(rgb, first, last, self.model.size)
            if beat := self._results.beat():
                word, last = beat
                self._packet.append(word)
                if last:
                    self._check(np.array(self._packet, np.uint32))
                    self._packet.clear()

    async def _next_sample(self) -> None:
        """Half a cycle on, the pins show what the next rising edge will see, on any simulator.

        While neither stream is valid it sleeps, as waking Python costs more than a cycle does.
        """
        flags = self._pixels.valid, self._results.valid
        if all(flag.value == 0 for flag in flags) and self._reset.value == self._out_of_reset:
            await First(*(pin.value_change for pin in (*flags, self._reset)))
            await ReadOnly()
            if self._clock.value == 0:  # A driver that acts on the falling edge.
                return
        await FallingEdge(self._clock)
        await ReadOnly()

    def _check(self, packet: Words) -> None:
        is_bad = packet[0] >> BAD_FRAME_BIT & 1
        if is_bad and not self._frames.finished:  # the host may have cut the frame off
            self._frames.cut()
        if not self._frames.finished:
            raise CheckError(f"result {self.checked} came with no frame before it")
        if (image := self._frames.finished.popleft()) is None:
            if not is_bad:
                raise CheckError(f"frame {self.checked} was malformed, yet is not marked bad")
        else:
            expected = kinds.kind_of(self.model).expected(self.model, image[None])
            for mismatch in compare(expected, [packet], None, {}):
                raise CheckError(f"frame {self.checked}, {mismatch}")
        self.checked += 1


class Frames:
    """Gathers pixels into frames by the core's own rules."""

    def __init__(self) -> None:
        self.finished: deque[Pixels | None] = deque()
        """The oldest first. None stands for a malformed frame."""
        self._open: list[int] = []

    @property
    def is_open(self) -> bool:
        return bool(self._open)

    def cut(self) -> None:
        """End any open frame, as malformed."""
        if self._open:
            self.finished.append(None)
            self._open = []

    def next_marks(self, size: tuple[int, int]) -> tuple[int, int]:
        """TUSER and TLAST, as a core that counts pixels gives them to the next one."""
        return not self._open, (len(self._open) + 1) % size[0] == 0

    def add(self, rgb: int, first: int, last: int, size: tuple[int, int]) -> None:
        if first:
            self.cut()
        elif not self._open:
            return
        self._open.append(rgb)
        width, height = size
        if bool(last) != (len(self._open) % width == 0):
            self.cut()
        elif len(self._open) == width * height:
            words = np.array(self._open, "<u4").reshape(height, width, 1)
            self.finished.append(words.view(np.uint8)[..., :3])
            self._open = []


class _Stream:
    def __init__(self, dut: Dut, name: str, *payload: str) -> None:
        ports = (port_of(dut, f"{name}_{signal}") for signal in ("tvalid", "tready", *payload))
        self.valid, self._ready, *self._payload = ports

    def beat(self) -> list[int] | None:
        """The payload, if one moves in this cycle."""
        if self.valid.value == 1 and self._ready.value == 1:
            return [int(signal.value) for signal in self._payload]
        return None
